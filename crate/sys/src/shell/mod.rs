//! Runs a command line so that each variable that holds a folder stays one word, whatever is in the
//! path and whether or not the author quoted it. Paths travel in the environment, never in the line.

mod posix;
mod windows;

use std::io;
use std::path::{Path, PathBuf};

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
    /// `folders` names the variables that hold paths.
    pub fn arguments(self, line: &str, folders: &[&str]) -> Arguments {
        match self {
            Self::Sh | Self::Bash => Arguments::List(vec!["-c".into(), posix::quote_variables(line, folders)]),
            Self::Cmd => Arguments::Raw(format!("/d /s /c \"{}\"", windows::for_cmd(line, folders))),
            Self::PowerShell => {
                const UTF8: &str = "$OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)";
                let flags = ["-NoLogo", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-Command"];
                let script = format!("{UTF8}; {}", windows::for_powershell(line, folders));
                Arguments::List(flags.into_iter().map(String::from).chain([script]).collect())
            }
        }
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
