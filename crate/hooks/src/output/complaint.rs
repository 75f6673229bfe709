//! Python and the shells also exit with 2 when they cannot read a script, and that must not pass for a denial.

use std::path::Path;

use ape_format::Hook;
use ape_shell::{is_shell, program_name};

const SHELL_PHRASES: [&str; 9] = [
    "Syntax error",
    "syntax error",
    "unexpected EOF",
    "Illegal option",
    "Bad substitution",
    "0: cannot open",
    "0: Can't open",
    ".: cannot open",
    ".: Can't open",
];

/// Whether `stderr` ends with such a complaint. After an earlier one, the hook went on and chose its exit code itself.
///
/// A guard may print the command that it refuses. So a complaint that is also in its input does not count, or a
/// command could get past the guard by containing one.
pub fn could_not_start(stderr: &str, stdin: &str, hook: &Hook, root: &Path) -> bool {
    let mut lines = stderr.lines().rev().map(|line| line.split_once(": "));
    let Some(Some((program, mut complaint))) = lines.next() else { return false };
    // Bash follows a syntax error with the line at fault.
    if let Some(Some((same_program, earlier))) = lines.next()
        && same_program == program
        && complaint.contains(": `")
    {
        complaint = earlier;
    }
    let name = program_name(program);
    // A hook that checks the syntax of the user's script prints the same words, but with that script's name.
    let is_own_script =
        Path::new(program).starts_with(root) || hook.command_line().split([' ', '"', '\'']).any(|word| word == program);
    let phrases: &[&str] = if name.starts_with("python") || name == "Python" {
        &["can't open file"]
    } else if is_shell(name) || is_own_script {
        &SHELL_PHRASES
    } else {
        &[]
    };
    phrases.iter().any(|phrase| complaint.contains(phrase) && !stdin.contains(phrase))
}
