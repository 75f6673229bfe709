//! Runs a shell command that a skill or command embeds.
//!
//! Arguments and folders reach it in environment variables, and never as part of its line.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use ape_format::Limits;
use ape_format::body::{Arguments, Piece, Slot};
use ape_format::template::{FOLDER_VARIABLES, Folder};
use ape_format::text::decode_lossy;
use ape_sys::process::{Command, Launch, Spawner, describe_exit};
use ape_sys::shell::{self, Shell};
use regex_lite::Regex;
use tokio::time::Instant;

use crate::supervise::{End, Ran, supervise};
use crate::values;

const ALL_ARGUMENTS: &str = "PLUGIN_ARGUMENTS";

/// What fills the placeholders of one skill or prompt.
pub struct Filling {
    pub arguments: Arguments,
    /// The value of each `${NAME}` that has one.
    pub variables: Vec<(&'static str, String)>,
    /// Where commands start.
    pub project: PathBuf,
}

pub struct Output {
    /// Its stdout, and then its stderr.
    pub text: String,
    /// A sentence that says how it failed.
    pub failure: Option<String>,
}

/// A command's line, in which each argument is spelled as a variable.
pub fn line_of(pieces: &[Piece], arguments: &Arguments) -> String {
    let mut line = String::new();
    for piece in pieces {
        match piece {
            Piece::Slot(Slot::All, _) => line += &spelled(ALL_ARGUMENTS),
            Piece::Slot(Slot::Word(index) | Slot::Named(index), _) if *index < arguments.words.len() => {
                line += &spelled(&word_variable(*index));
            }
            Piece::Slot(Slot::Named(_), _) => {}
            Piece::Slot(Slot::Dollar, _) => line.push('$'),
            Piece::Text(text) | Piece::Slot(_, text) => line += text,
        }
    }
    line
}

fn word_variable(index: usize) -> String {
    format!("PLUGIN_ARGUMENT_{index}")
}

fn spelled(name: &str) -> String {
    format!("${{{name}}}")
}

/// It fails with the reason if the line may not or cannot run. This blocks, to look Bash up.
pub fn command(line: &str, filling: &Filling, mut launch: Launch) -> Result<Command, String> {
    let Arguments { text, words } = &filling.arguments;
    let mut variables: Vec<_> = filling.variables.iter().map(|(name, value)| ((*name).to_owned(), value)).collect();
    let mut word_list = Vec::new();
    if line.contains("${PLUGIN_ARGUMENT") {
        let uses_all = line.contains(&spelled(ALL_ARGUMENTS));
        let mut used = Vec::from_iter(uses_all.then(|| (ALL_ARGUMENTS.to_owned(), text)));
        for (index, word) in words.iter().enumerate() {
            let name = word_variable(index);
            word_list.push(spelled(&name));
            if uses_all || line.contains(&spelled(&name)) {
                used.push((name, word));
            }
        }
        let values = used.iter().map(|(_, value)| value.as_str());
        values::check(line, values).map_err(|problem| format!("an argument {problem}"))?;
        variables.extend(used);
    }
    for (name, value) in &variables {
        launch.environment.set(name, value);
    }
    // Without a project, `rm -r "${CLAUDE_PROJECT_DIR}/build"` must not start from the root.
    for name in Folder::Project.exported_names() {
        launch.environment.set(name, &filling.project);
    }
    launch.environment.keep_folder_out_of_program_search();
    let mut names: Vec<_> = variables.iter().map(|(name, _)| name.as_str()).collect();
    names.extend(FOLDER_VARIABLES.iter().map(|variable| variable.name));
    let line = shell::quote_with_list(&open_here_documents(line, &names), &names, &spelled(ALL_ARGUMENTS), &word_list);
    // Without the space, Bash would take a line that starts with a dash for an option.
    let arguments = shell::posix_arguments(format!(" {line}")).map_err(|error| error.to_string())?;
    launch.prepare().map_err(|error| error.to_string())?;
    let program = Shell::Bash.program(&launch.environment).map_err(|error| error.to_string())?;
    launch
        .command(program, arguments, filling.project.clone(), Some(&filling.project))
        .map_err(|error| error.to_string())
}

/// Authors put a placeholder in a here-document with a quoted delimiter, where the shell would fill no variable. This
/// takes the quotes off the delimiter, and escapes all else in the document that the shell would then expand.
fn open_here_documents(script: &str, names: &[&str]) -> String {
    static QUOTED: LazyLock<Result<Regex, regex_lite::Error>> =
        LazyLock::new(|| Regex::new(r#"((?:^|[^<])<<-?[ \t]*)(?:'([\w.-]+)'|"([\w.-]+)"|\\([\w.-]+))"#));
    let (mut opened, mut lines) = (String::new(), script.split_inclusive('\n'));
    while let Some(line) = lines.next() {
        let Some((quoted, found)) = QUOTED.as_ref().ok().and_then(|quoted| Some((quoted, quoted.captures(line)?)))
        else {
            opened += line;
            continue;
        };
        let delimiter: String = found.iter().skip(2).flatten().map(|word| word.as_str()).collect();
        let length = lines.clone().position(|line| line.trim_start_matches('\t').trim_end_matches('\n') == delimiter);
        // Without a line that ends it, this was only a mention in a comment or a string.
        let Some(length) = length else {
            opened += line;
            continue;
        };
        opened += &quoted.replace(line, "${1}${2}${3}${4}");
        for line in lines.by_ref().take(length) {
            for (position, c) in line.char_indices() {
                let name = line[position..].strip_prefix("${").and_then(|rest| rest.split_once('}'));
                if "\\$`".contains(c) && !name.is_some_and(|(name, _)| names.contains(&name)) {
                    opened.push('\\');
                }
                opened.push(c);
            }
        }
    }
    opened
}

/// It has a hook's default timeout and a hook's limit on output, and ends by `deadline` at the latest.
pub async fn run(
    command: Command,
    limits: &Limits,
    deadline: Instant,
    stopped: impl Future<Output = &'static str>,
) -> Output {
    let own_limit = Duration::from_millis(limits.hook_timeout_ms.min(limits.hook_max_timeout_ms));
    let deadline = deadline.min(Instant::now() + own_limit);
    let Ran { end, stdout, stderr } =
        match supervise(Spawner::begin(), command, "", limits.hook_output_bytes, deadline, stopped).await {
            Ok(ran) => ran,
            Err(error) => return Output { text: String::new(), failure: Some(format!("{error}.")) },
        };
    let failure = match end {
        End::Exited(Some(status)) if status.success() => None,
        End::Exited(status) => Some(format!("It {}.", describe_exit(status))),
        End::WroteTooMuch(why) => Some(why),
        End::Stopped(why) => Some(format!("It was stopped: {why}.")),
        End::TimedOut => Some("It timed out.".to_owned()),
    };
    let (stdout, stderr) = (decode_lossy(&stdout), decode_lossy(&stderr));
    let texts: Vec<_> = [stdout.trim_end(), stderr.trim()].into_iter().filter(|text| !text.is_empty()).collect();
    Output { text: texts.join("\n"), failure }
}
