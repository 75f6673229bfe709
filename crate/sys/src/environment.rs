use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use crate::lent_node::{LentNode, PROGRAM_VARIABLE, RUN_AS_NODE};
use crate::process::{self, Arguments, Command};

const EVERYWHERE: &[&str] = &[
    "PATH",
    "HOME",
    "LANG",
    "LANGUAGE",
    "TZ",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
];
const UNIX: &[&str] = &[
    "USER",
    "LOGNAME",
    "SHELL",
    "TERM",
    "TMPDIR",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_RUNTIME_DIR",
    "__CF_USER_TEXT_ENCODING",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
];
const WINDOWS: &[&str] = &[
    "ALLUSERSPROFILE",
    "APPDATA",
    "COMMONPROGRAMFILES",
    "COMMONPROGRAMFILES(X86)",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "NUMBER_OF_PROCESSORS",
    "OS",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "PROGRAMFILES(X86)",
    "PROGRAMW6432",
    "PSMODULEPATH",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "USERDOMAIN",
    "USERNAME",
    "USERPROFILE",
    "WINDIR",
];

/// These let a program open a window. The session bus also leads to the keyring.
const DESKTOP: [&str; 4] = ["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS"];

fn is_allowed(name: &str, windows: bool) -> bool {
    match windows {
        true => EVERYWHERE.iter().chain(WINDOWS).any(|allowed| allowed.eq_ignore_ascii_case(name)),
        false => EVERYWHERE.contains(&name) || UNIX.contains(&name) || name.starts_with("LC_"),
    }
}

/// All that a child process gets. It has no `Debug`, as values may be secret.
#[derive(Clone, Default)]
pub struct Environment {
    /// Every plugin, server and process has its own environment, and most of it is the same. So copies share it.
    variables: Arc<BTreeMap<Arc<str>, Arc<OsStr>>>,
    /// The host's values of [`DESKTOP`], which a process gets only through [`Self::add_desktop`].
    desktop: Vec<(&'static str, OsString)>,
    pub(crate) lent_node: Option<LentNode>,
}

/// Follows the name of a program, in backticks, that is not installed.
pub const NOT_ON_PATH: &str = "was not found on PATH; install it, and then restart the app";

impl Environment {
    /// The allowed part of this process's environment.
    pub fn from_host() -> Self {
        let mut environment = Self::default();
        for (name, value) in std::env::vars_os() {
            if let Some(name) = name.to_str().filter(|name| is_allowed(name, cfg!(windows))) {
                environment.set(name, value);
            }
        }
        if cfg!(unix) && environment.get("PATH").is_none() {
            environment.set("PATH", "/usr/local/bin:/usr/bin:/bin");
        }
        environment.desktop = DESKTOP.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))).collect();
        environment
    }

    pub fn add_desktop(&mut self) {
        for (name, value) in std::mem::take(&mut self.desktop) {
            self.set(name, value);
        }
    }

    /// Makes `node` mean `program`, unless the user has a Node. Its scripts go into the folder `scripts`. This blocks.
    pub fn lend_node(&mut self, program: PathBuf, scripts: PathBuf) -> io::Result<()> {
        if self.find_program("node", Path::new("")).is_err() {
            if cfg!(windows) {
                self.set(PROGRAM_VARIABLE, &program);
            }
            self.lent_node = Some(LentNode::new(program, scripts.clone())?);
            self.append_path([scripts]);
        }
        Ok(())
    }

    /// The lent Node itself in place of its script, since cmd cannot pass on every argument.
    pub(crate) fn without_node_script(&mut self, program: PathBuf) -> PathBuf {
        let Some(lent) = self.lent_node.clone().filter(|lent| program.parent() == Some(&lent.scripts)) else {
            return program;
        };
        self.set(RUN_AS_NODE, "1");
        lent.program
    }

    pub fn home(&self) -> Option<&Path> {
        self.absolute_path(if cfg!(windows) { "USERPROFILE" } else { "HOME" })
    }

    /// The folder in which desktop apps keep their settings.
    pub fn app_settings(&self) -> Option<PathBuf> {
        if cfg!(windows) {
            self.absolute_path("APPDATA").map(Path::to_owned)
        } else if cfg!(target_os = "macos") {
            Some(self.home()?.join("Library/Application Support"))
        } else {
            self.absolute_path("XDG_CONFIG_HOME").map(Path::to_owned).or_else(|| Some(self.home()?.join(".config")))
        }
    }

    /// The value of `name`, if it is an absolute path.
    pub fn absolute_path(&self, name: &str) -> Option<&Path> {
        self.get(name).map(Path::new).filter(|path| path.is_absolute())
    }

    fn key(name: &str) -> Cow<'_, str> {
        if cfg!(windows) { name.to_ascii_uppercase().into() } else { name.into() }
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        Arc::make_mut(&mut self.variables).insert(Self::key(name).into(), value.as_ref().into());
    }

    /// For a process that starts in the user's project. On Windows, cmd looks for a program there before it looks on
    /// `PATH`, so a project's own `node.cmd` would run in place of the command that was reviewed.
    pub fn keep_folder_out_of_program_search(&mut self) {
        if cfg!(windows) {
            self.set("NoDefaultCurrentDirectoryInExePath", "1");
        }
    }

    pub fn remove(&mut self, name: &str) {
        Arc::make_mut(&mut self.variables).remove(&*Self::key(name));
    }

    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(&*Self::key(name)).map(Arc::as_ref)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &OsStr)> {
        self.variables.iter().map(|(name, value)| (name.as_ref(), value.as_ref()))
    }

    /// Also drops relative entries, through which a project folder could supply `node`.
    pub fn prepend_path(&mut self, folders: impl IntoIterator<Item = PathBuf>) -> Result<(), std::env::JoinPathsError> {
        let all = folders.into_iter().chain(std::env::split_paths(self.get("PATH").unwrap_or_default()));
        let path = std::env::join_paths(all.filter(|folder| folder.is_absolute()))?;
        self.set("PATH", path);
        Ok(())
    }

    /// Puts `folders` last on PATH, and leaves each folder there once.
    pub fn append_path(&mut self, folders: impl IntoIterator<Item = PathBuf>) {
        let (mut all, mut seen): (Vec<_>, _) =
            (std::env::split_paths(self.get("PATH").unwrap_or_default()).chain(folders).collect(), HashSet::new());
        all.retain(|folder| {
            folder.is_absolute() && std::env::join_paths([folder]).is_ok() && seen.insert(folder.clone())
        });
        self.set("PATH", std::env::join_paths(all).unwrap_or_default());
    }

    /// The absolute path of `program`, by this PATH (and PATHEXT), or from `folder` if it has a slash.
    pub fn find_program(&self, program: &str, folder: &Path) -> io::Result<PathBuf> {
        which::which_in(program, self.get("PATH"), folder).map_err(|_| {
            let why = match program.contains(['/', '\\']) {
                true => "does not exist or is not executable",
                false => NOT_ON_PATH,
            };
            io::Error::new(io::ErrorKind::NotFound, format!("`{program}` {why}"))
        })
    }

    /// The PATH that the user's shell sets up. An app started from a dock or a menu does not inherit it.
    pub async fn login_shell_path(&self) -> Option<Vec<PathBuf>> {
        const MARK: &str = "login-shell-path";
        // An interactive shell would stop on reaching for a terminal that it does not own.
        let flags = if std::fs::File::open("/dev/tty").is_ok() { "-lc" } else { "-ilc" };
        let command = Command {
            program: PathBuf::from(self.get("SHELL").filter(|_| cfg!(unix))?),
            arguments: Arguments::List(vec![flags.into(), format!("echo {MARK}; printenv PATH")]),
            folder: PathBuf::from(self.get("HOME")?),
            environment: self.clone(),
            restrictions: None,
            mark: None,
        };
        let (tree, mut pipes) = process::spawn(command).await.ok()?;
        drop(pipes.stdin);
        // A profile may print much, and may leave a job behind that holds the pipes open.
        let read_path = async {
            let mut lines = BufReader::new(pipes.stdout.take(1 << 20)).split(b'\n');
            while !lines.next_segment().await.ok()??.ends_with(MARK.as_bytes()) {}
            lines.next_segment().await.ok()?
        };
        let drain = async {
            let _ = tokio::io::copy(&mut pipes.stderr, &mut tokio::io::sink()).await;
            std::future::pending().await
        };
        let path = tokio::select! {
            path = read_path => path,
            never = drain => never,
            () = tokio::time::sleep(Duration::from_secs(5)) => None,
        };
        tree.kill().await;
        Some(std::env::split_paths(&*String::from_utf8_lossy(&path?)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_case_blind_on_windows_only() {
        for name in ["Path", "SystemRoot", "ProgramFiles(x86)", "https_proxy"] {
            assert!(is_allowed(name, true), "{name}");
        }
        assert!(!is_allowed("Path", false));
        for name in ["PYTHONHOME", "LD_LIBRARY_PATH", "NODE_OPTIONS", "ELECTRON_RUN_AS_NODE", "OPENAI_API_KEY"] {
            assert!(!is_allowed(name, true) && !is_allowed(name, false), "{name}");
        }
    }
}
