//! Judges a shell line by a pattern such as `git push *`.

use ape_shell::{Command, Script};

use crate::possible::{Known, possible_commands, takes_variable_names};
use crate::shape::has_shape;

/// Text that is written to these is not kept.
const SINKS: [&str; 3] = ["/dev/null", "/dev/stderr", "/dev/stdout"];

pub struct Pattern(Vec<String>);

impl Pattern {
    /// `git push *` and `git push:*` both mean `git push` with any arguments. `None` if the pattern is more than the
    /// words of one command, since a line is judged command by command.
    pub fn parse(written: &str) -> Option<Self> {
        let start = written.strip_suffix(":*").or(written.strip_suffix(" *"));
        let script = Script::parse(start.unwrap_or(written))?;
        let [command] = &script.commands[..] else { return None };
        let has_redirection =
            !(command.written_files.is_empty() && command.read_files.is_empty() && command.input_texts.is_empty());
        if command.sets_variables || has_redirection {
            return None;
        }
        let words = command.texts().join(" ");
        Some(Self(if start.is_some() { vec![format!("{words} *"), words] } else { vec![words] }))
    }

    /// False only if no command of the line can meet it, whatever its variables hold.
    pub fn may_meet_any(&self, script: &Script) -> bool {
        let may_meet = |known: &Known, shape: &String| {
            has_shape(&known.text, shape) || known.may_go_on_as(shape.split('*').next().unwrap_or_default())
        };
        possible_commands(script)
            .is_none_or(|commands| commands.iter().any(|known| self.0.iter().any(|shape| may_meet(known, shape))))
    }

    /// True only if the command meets it whatever its variables hold.
    fn surely_meets(&self, command: &Command) -> bool {
        let Known { text: known, is_whole } = Known::of(&command.words);
        let has_plain_program =
            command.words.first().is_some_and(|first| first.unknown_from.is_none() && !first.text.contains(' '));
        has_plain_program && self.0.iter().any(|shape| (is_whole || shape.ends_with('*')) && has_shape(&known, shape))
    }
}

/// Whether each command of the line surely meets one of `patterns`, and the line does nothing besides.
///
/// A variable can change what a program does, as `PATH` and `GIT_SSH_COMMAND` do, and a redirection can overwrite any
/// file. No pattern speaks of either, so neither is covered.
pub fn is_covered(script: &Script, patterns: &[Pattern]) -> bool {
    let is_covered = |command: &Command| {
        let keeps_no_output = command.written_files.iter().all(|file| SINKS.contains(&file.text.as_str()));
        // Bash opens a connection for a name such as `/dev/tcp/host/port`.
        let reads_plain_files = command
            .read_files
            .iter()
            .all(|file| file.unknown_from.is_none() && (file.text == "/dev/null" || !file.text.starts_with("/dev/")));
        let has_allowed_words =
            command.words.is_empty() || patterns.iter().any(|pattern| pattern.surely_meets(command));
        !command.sets_variables
            && !takes_variable_names(&command.words)
            && keeps_no_output
            && reads_plain_files
            && has_allowed_words
    };
    !script.evaluates_values && !script.defines_functions && script.commands.iter().all(is_covered)
}
