//! Runs a command line so that each variable that holds a folder stays one word, whatever is in the
//! path and whether or not the author quoted it. Paths travel in the environment, never in the line.

mod windows;

use std::io;
use std::path::{Path, PathBuf};

use ape_shell::Variables;

use crate::Environment;
use crate::process::Arguments;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    Sh,
    Bash,
    Cmd,
    PowerShell,
}

impl Shell {
    /// `folders` names the variables that must each stay one word.
    pub fn arguments(self, line: &str, folders: &[&str], environment: &Environment) -> io::Result<Arguments> {
        Ok(match self {
            Self::Sh | Self::Bash => posix_arguments(Variables::new(folders).quote(line))?,
            Self::Cmd => {
                let line = windows::with_closing_quotes_kept(&windows::for_cmd(line, folders), folders, environment);
                Arguments::Raw(format!("/d /s /c \"{line}\""))
            }
            Self::PowerShell => {
                const UTF8: &str = "$OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)";
                // PowerShell would otherwise turn a program's exit code 2, which is a denial, into 1.
                const PASS_ON_EXIT_CODE: &str = "if (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit 1 }";
                let flags = ["-NoLogo", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-Command"];
                let script = format!("{UTF8}; {}\n{PASS_ON_EXIT_CODE}", windows::for_powershell(line, folders));
                Arguments::List(flags.into_iter().map(String::from).chain([script]).collect())
            }
        })
    }

    pub fn program(self, environment: &Environment) -> io::Result<PathBuf> {
        let find = |name| environment.find_program(name, Path::new(""));
        let system32 = |file| {
            Path::new(environment.get("SystemRoot").unwrap_or(r"C:\Windows".as_ref())).join("System32").join(file)
        };
        match self {
            Self::Sh if cfg!(unix) => Ok("/bin/sh".into()),
            Self::Bash if cfg!(unix) => find("bash"),
            // The `bash` on a Windows PATH is usually WSL's, which cannot see Windows paths.
            Self::Sh | Self::Bash => {
                let git = find("git")
                    .map_err(|error| io::Error::new(error.kind(), format!("Git Bash is needed, and {error}")))?;
                let bash = git.ancestors().map(|folder| folder.join(r"bin\bash.exe")).find(|bash| bash.is_file());
                bash.ok_or_else(|| {
                    io::Error::new(io::ErrorKind::NotFound, "Git Bash was not found; install Git for Windows")
                })
            }
            Self::Cmd => Ok(system32("cmd.exe")),
            Self::PowerShell if cfg!(unix) => find("pwsh"),
            Self::PowerShell => Ok(find("pwsh").unwrap_or_else(|_| system32(r"WindowsPowerShell\v1.0\powershell.exe"))),
        }
    }
}

/// The arguments that make `sh` or Bash run `line` as it is.
pub fn posix_arguments(line: String) -> io::Result<Arguments> {
    // Git Bash cuts an argument a little past this length, and runs what is left without a word.
    const MAX_GIT_BASH_BYTES: usize = 8_000;
    if !cfg!(windows) {
        return Ok(Arguments::List(vec!["-c".into(), line]));
    }
    let quoted = windows::for_git_bash(&line);
    if quoted.len() > MAX_GIT_BASH_BYTES {
        let message = format!("Git Bash cannot run a line of over {MAX_GIT_BASH_BYTES} bytes; move it into a script");
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }
    Ok(Arguments::Raw(format!("-c {quoted}")))
}
