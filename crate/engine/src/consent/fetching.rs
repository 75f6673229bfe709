//! Tells whether a command line downloads the code that it runs. A script can fetch code too. That is among the things
//! that any program can do, and this finds only what the line itself shows.

use ape_format::runner::{code_arguments, program_name};

const DOWNLOADERS: [&str; 4] = ["curl", "irm", "iwr", "wget"];
/// A download that is made executable is about to be run, so `chmod` counts too.
const INTERPRETERS: [&str; 12] =
    ["bash", "chmod", "eval", "iex", "node", "nodejs", "perl", "python", "ruby", "sh", "source", "zsh"];
/// Programs that fetch what they run.
const FETCHING_RUNNERS: [&str; 6] = ["bunx", "dnx", "npx", "pipx", "pnpx", "uvx"];
/// Programs that do so with one of these later words.
const FETCHING_COMMANDS: [(&[&str], &[&str]); 7] = [
    (&["bun", "npm", "pnpm", "yarn"], &["add", "ci", "dlx", "exec", "i", "install", "x"]),
    (&["cargo", "gem", "pip", "pip3"], &["install"]),
    (&["docker", "podman"], &["pull", "run"]),
    (&["deno", "uv"], &["run", "sync", "tool"]),
    (&["go"], &["get", "install"]),
    (&["git"], &["clone", "pull"]),
    (&DOWNLOADERS, &INTERPRETERS),
];

pub fn fetches_code(line: &str) -> bool {
    let words = words_of(line);
    let is_followed = |(programs, later): &(&[&str], &[&str])| {
        let mut from_program = words.iter().skip_while(|word| !programs.contains(&word.as_str()));
        from_program.next().is_some() && from_program.any(|word| later.contains(&word.as_str()))
    };
    // An option after the package's name is the package's own, and does not keep the runner from fetching it.
    let is_fetching_runner = |(at, word): (usize, &String)| {
        if !FETCHING_RUNNERS.contains(&word.as_str()) {
            return false;
        }
        let rest = &words[at + 1..];
        let mut options = rest.iter().take(code_arguments(word, rest).last().copied().unwrap_or_default());
        !options.any(|word| word == "--no-install" || word == "--offline")
    };
    let runs_go_module = words.windows(3).any(|next| next[0] == "go" && next[1] == "run" && next[2].contains('@'));
    runs_go_module
        || words.iter().enumerate().any(is_fetching_runner)
        || FETCHING_COMMANDS.iter().any(is_followed)
        || runs_a_download(line)
}

/// Finds `bash -c "$(curl …)"` and `source <(wget …)`, in which the interpreter comes first.
fn runs_a_download(line: &str) -> bool {
    let mut follows_interpreter = false;
    for part in line.split(['(', '`']) {
        let words = words_of(part);
        if follows_interpreter && words.first().is_some_and(|word| DOWNLOADERS.contains(&word.as_str())) {
            return true;
        }
        follows_interpreter |= part.ends_with(". <") || words.iter().any(|word| INTERPRETERS.contains(&word.as_str()));
    }
    false
}

fn words_of(line: &str) -> Vec<String> {
    let words = line.split(|c: char| c.is_whitespace() || "\"'`;|&()".contains(c));
    let any_python = |name: String| if name.starts_with("python") { "python".to_owned() } else { name };
    words.filter(|word| !word.is_empty()).map(program_name).map(any_python).collect()
}
