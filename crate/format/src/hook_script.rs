//! Finds the scripts that a hook's line runs.

use ape_shell::{Script, program_name};

use crate::template::{Folder, placeholders};
use crate::{Hook, path};

/// Programs whose first operand is the script that they run.
const INTERPRETERS: [&str; 10] = ["bash", "bun", "node", "nodejs", "perl", "python", "python3", "ruby", "sh", "zsh"];
/// The word that names the file which a command runs: its program, or its interpreter's first operand.
pub fn script<'a>(words: &[&'a str]) -> Option<&'a str> {
    let program = *words.first()?;
    if !INTERPRETERS.contains(&program_name(program)) {
        return Some(program);
    }
    words.get(1).copied().filter(|operand| !operand.starts_with('-'))
}

/// The path in the package of the script that `hook` runs, if it is a single command that names one. A longer line may
/// well expect its script to be missing.
pub fn script_in_root(hook: &Hook) -> Option<String> {
    if !hook.is_command() {
        return None;
    }
    let parsed = if hook.args.is_none() { Script::parse(&hook.command)? } else { Script::default() };
    let words = match (&hook.args, &parsed.commands[..]) {
        (Some(args), _) => [&hook.command].into_iter().chain(args).map(String::as_str).collect(),
        (None, [only]) => only.texts(),
        (None, _) => return None,
    };
    let script = script(&words)?;
    let root = placeholders(script).next().filter(|found| found.folder() == Some(Folder::Root));
    let relative = match root {
        Some(root) => script.strip_prefix(root.text)?.strip_prefix('/')?,
        None => script.strip_prefix("./").filter(|_| hook.starts_in_root == Some(true))?,
    };
    // Node adds a missing extension by itself.
    if relative.contains(['$', '*', '?', '<', '>']) || !path::file_name(relative).contains('.') {
        return None;
    }
    path::resolve("", relative)
}
