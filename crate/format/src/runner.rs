//! Programs that run other code, and which of their arguments choose that code.

use crate::secrecy::names_a_secret;

const PACKAGE_RUNNERS: [&str; 6] = ["bun", "bunx", "npm", "npx", "pnpm", "pnpx"];
const OTHER_RUNNERS: [&str; 23] = [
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
/// A container's options whose value only sets it up.
const CONTAINER_OPTIONS: [&str; 9] =
    ["--env", "--env-file", "--mount", "--name", "--network", "--user", "--volume", "-e", "-v"];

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
        let takes_a_secret = argument.starts_with("--") && !argument.contains('=') && names_a_secret(argument);
        let is_assignment = program_name(command) == "env" && positions.is_empty() && argument.contains('=');
        if is_assignment {
            continue;
        }
        if takes_a_secret || (is_container && CONTAINER_OPTIONS.contains(&argument)) {
            rest.next();
        } else if CODE_OPTIONS.contains(&argument) {
            positions.extend(rest.next().map(|(position, _)| position));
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
