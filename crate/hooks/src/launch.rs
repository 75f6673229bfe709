//! Turns a declared hook into a program and its arguments.

use std::io;
use std::path::{Path, PathBuf};

use ape_format::{Hook, Shell, template};
use ape_sys::Environment;
use ape_sys::process::Arguments;
use ape_sys::shell;

/// The variables that hold paths.
pub const FOLDERS: [&str; 5] =
    ["PLUGIN_ROOT", "PLUGIN_DATA", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_PROJECT_DIR"];

/// The line that runs on this platform, and its shell if it has one.
pub fn line_and_shell(hook: &Hook, windows: bool) -> (&str, Option<shell::Shell>) {
    let (line, shell) = match windows {
        true => (hook.command_windows.as_ref().unwrap_or(&hook.command), hook.shell_windows),
        false => (&hook.command, hook.shell),
    };
    let shell = shell.map(|shell| match shell {
        Shell::Sh => shell::Shell::Sh,
        Shell::Bash => shell::Shell::Bash,
        Shell::Cmd => shell::Shell::Cmd,
        Shell::Powershell => shell::Shell::PowerShell,
    });
    (line, shell)
}

pub fn program_and_arguments(hook: &Hook, environment: &Environment, root: &Path) -> io::Result<(PathBuf, Arguments)> {
    let (line, shell) = line_and_shell(hook, cfg!(windows));
    if let Some(shell) = shell {
        return Ok((shell.program(environment)?, shell.arguments(line, &FOLDERS)));
    }
    let expand = |text: &str| {
        template::expand(text, |found| {
            Some(environment.get(found.name).filter(|_| FOLDERS.contains(&found.name))?.to_string_lossy().into_owned())
        })
    };
    let arguments = hook.args.iter().flatten().map(|argument| expand(argument)).collect();
    Ok((environment.find_program(&expand(line), root)?, Arguments::List(arguments)))
}
