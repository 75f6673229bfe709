//! Programs that run other code, and which of their arguments choose that code.

use crate::secrecy::{looks_like_a_token, names_a_secret};
use crate::template::placeholders;

const PACKAGE_RUNNERS: [&str; 6] = ["bun", "bunx", "npm", "npx", "pnpm", "pnpx"];
const OTHER_RUNNERS: [&str; 25] = [
    "bash",
    "cmd",
    "deno",
    "dnx",
    "docker",
    "dotnet",
    "env",
    "go",
    "java",
    "node",
    "nodejs",
    "perl",
    "php",
    "pipx",
    "podman",
    "powershell",
    "pwsh",
    "py",
    "ruby",
    "sh",
    "uv",
    "uvx",
    "wsl",
    "yarn",
    "zsh",
];
const SUBCOMMANDS: [&str; 6] = ["/c", "dlx", "exec", "run", "tool", "x"];
/// Options whose value chooses code or where it comes from.
const CODE_OPTIONS: [&str; 14] = [
    "--directory",
    "--entrypoint",
    "--from",
    "--import",
    "--index",
    "--index-url",
    "--package",
    "--project",
    "--python",
    "--registry",
    "--require",
    "--with",
    "-p",
    "-r",
];
/// A container's options that take no value. All its others do.
const CONTAINER_SWITCHES: [&str; 11] =
    ["--detach", "--init", "--interactive", "--privileged", "--read-only", "--rm", "--tty", "-d", "-i", "-it", "-t"];
/// Other runners' options whose value only sets them up.
const SETUP_OPTIONS: [&str; 5] = ["--cache", "--cache-dir", "--distribution", "--env-file", "--loglevel"];

/// The command without its folder and its Windows extension, in lower case.
pub fn program_name(command: &str) -> String {
    let name = command.rsplit(['/', '\\']).next().unwrap_or_default().to_ascii_lowercase();
    name.trim_end_matches(".exe").trim_end_matches(".cmd").to_owned()
}

/// Whether `command` fetches and runs npm packages.
pub fn is_package_runner(command: &str) -> bool {
    PACKAGE_RUNNERS.contains(&program_name(command).as_str())
}

pub fn is_runner(command: &str) -> bool {
    let name = program_name(command);
    is_package_runner(command) || OTHER_RUNNERS.contains(&name.as_str()) || name.starts_with("python")
}

/// The positions of the arguments that choose the code. The last is the script, the package or the image.
pub fn code_arguments(command: &str, args: &[String]) -> Vec<usize> {
    let mut positions = Vec::new();
    if !is_runner(command) {
        return positions;
    }
    let is_container = matches!(program_name(command).as_str(), "docker" | "podman");
    let mut rest = args.iter().map(String::as_str).enumerate();
    while let Some((position, argument)) = rest.next() {
        let is_option = argument.starts_with('-') && !argument.contains('=');
        // An unknown option may be a switch, and then the next word is the program. So only a token is passed over.
        let is_token = |next: &String| {
            looks_like_a_token(next) || placeholders(next).any(|found| found.text == next && names_a_secret(found.name))
        };
        let takes_a_secret = is_option && names_a_secret(argument) && args.get(position + 1).is_some_and(is_token);
        if program_name(command) == "env" && positions.is_empty() && argument.contains('=') {
            continue;
        }
        if CODE_OPTIONS.contains(&argument) && !(is_container && argument == "-p") {
            positions.extend(rest.next().map(|(position, _)| position));
        } else if takes_a_secret
            || SETUP_OPTIONS.contains(&argument)
            || (is_container && is_option && !CONTAINER_SWITCHES.contains(&argument))
        {
            rest.next();
        } else if argument.split_once('=').is_some_and(|(option, _)| CODE_OPTIONS.contains(&option)) {
            positions.push(position);
        } else if !argument.starts_with('-') && !SUBCOMMANDS.contains(&argument) {
            positions.push(position);
            // As in `cmd /c npx server`, one runner may start another.
            if !is_runner(argument) {
                break;
            }
        }
    }
    positions
}

/// `@scope/name@1.2.3` gives `@scope/name`.
pub fn without_version(package: &str) -> &str {
    package.rfind('@').filter(|at| *at > 0).map_or(package, |at| &package[..at])
}
