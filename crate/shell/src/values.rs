//! Keeps a setting or an argument from becoming shell syntax.
//!
//! Such a value reaches the shell in a variable, which the shell does not parse. That leaves the lines which hand text
//! to a shell a second time, or to another language as its code. They get only values that hold no syntax.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::programs::{expects_script, is_shell, program_name};
use crate::script::{Command, Script};

/// These run or evaluate their arguments.
const EVALUATORS: [&str; 9] = ["declare", "eval", "let", "source", "ssh", "su", "trap", "typeset", "watch"];

/// These give a shell the text that follows their `-c`.
const SHELL_STARTERS: [&str; 4] = ["flock", "runuser", "script", "sg"];
/// An interpreter's options that take a value, which is then not the name of its script.
const VALUE_OPTIONS: [&str; 7] = ["--import", "--input-type", "--require", "-I", "-W", "-X", "-d"];

/// Without the version that may end their names.
const INTERPRETERS: [&str; 11] =
    ["bun", "deno", "node", "nodejs", "osascript", "perl", "php", "pwsh", "python", "ruby", "sqlite"];
/// These take a program as their first argument.
const TEXT_TOOLS: [&str; 6] = ["awk", "gawk", "gsed", "mawk", "nawk", "sed"];
/// What stands between the words of a command that is itself an argument.
const SEPARATORS: [char; 11] = [' ', '\t', '\n', ';', '&', '|', '(', ')', '"', '\'', '`'];

/// Fails with a phrase about one of `values` if `line` could read it as code.
pub fn check<'a>(line: &str, values: impl IntoIterator<Item = &'a str>) -> Result<(), &'static str> {
    // Wherever Bash expects a number or a variable's name, it runs the commands in a subscript: `a[$(command)]`.
    static CODE_IN_SUBSCRIPT: LazyLock<Result<Regex, regex_lite::Error>> =
        LazyLock::new(|| Regex::new(r#"(?s)\w\[[^\]]*(?:["'\\\[].*)?(?:\$[({]|`|[<>]\().*\]"#));
    let is_plain = |value: &&str| value.chars().all(|c| c.is_alphanumeric() || " -_./:,@+=%".contains(c));
    let with_punctuation: Vec<_> = values.into_iter().filter(|value| !is_plain(value)).collect();
    if with_punctuation.is_empty() {
        Ok(())
    } else if reads_text_as_code(line) {
        Err("has punctuation that this command would read as code")
    } else if with_punctuation
        .iter()
        .any(|value| CODE_IN_SUBSCRIPT.as_ref().map_or(true, |pattern| pattern.is_match(value)))
    {
        Err("has a command inside square brackets, which Bash might run")
    } else {
        Ok(())
    }
}

fn reads_text_as_code(line: &str) -> bool {
    let Some(script) = Script::parse(line) else { return true };
    if let Some(inner) = only_nested_script(line, &script) {
        return reads_text_as_code(inner);
    }
    let mut has_written_file = false;
    for command in &script.commands {
        // Programs such as `xargs`, `sudo` and `tmux` run their arguments, so a program may stand anywhere in them.
        let words: Vec<_> =
            command.words.iter().flat_map(|word| word.text.split(SEPARATORS)).filter(|word| !word.is_empty()).collect();
        // The file that was written may be the script that is now run.
        let runs_written_file =
            has_written_file && words.iter().any(|word| is_shell(word) || program_name(word) == "chmod");
        if runs_written_file || gives_text_to_a_shell(&words) || gives_text_to_another_language(command, &words) {
            return true;
        }
        has_written_file |=
            words.contains(&"tee") || command.written_files.iter().any(|file| !file.text.starts_with("/dev/"));
    }
    script.evaluates_values
}

/// The script of a line that is just `sh -c "script"`. Variables in that script are left for the inner shell to fill.
fn only_nested_script<'a>(line: &str, script: &'a Script) -> Option<&'a str> {
    let [command] = &script.commands[..] else { return None };
    let (words, texts) = (&command.words, command.texts());
    let position = (1..words.len()).find(|position| expects_script(&texts[..*position]))?;
    // `Variables::quote` finds such a script only if the words before it are written plainly, with nothing between.
    let rest = texts[..position].iter().try_fold(line, |rest, text| {
        rest.trim_start().strip_prefix(text).filter(|after| after.starts_with([' ', '\t']))
    })?;
    let is_simple = is_shell(texts[0]) && !script.evaluates_values && rest.trim_start().starts_with(['"', '\'']);
    (is_simple && !texts[position + 1..].iter().any(|word| word.contains('$'))).then_some(texts[position])
}

fn gives_text_to_a_shell(words: &[&str]) -> bool {
    let is_c_flag = |word: &&str| word.starts_with('-') && word.ends_with('c');
    let is_tracing_flag = |word: &&&str| {
        word.strip_prefix('-').is_some_and(|flags| !flags.is_empty() && flags.chars().all(|c| "euxv".contains(c)))
    };
    let sources_file = words.iter().find(|word| !matches!(**word, "builtin" | "command")) == Some(&".");
    sources_file
        || words.iter().enumerate().any(|(position, word)| {
            let after = &words[position + 1..];
            // A shell that is not given a script's path takes its code from an option or from stdin.
            let has_script_file = || {
                after
                    .iter()
                    .find(|word| !is_tracing_flag(word))
                    .is_some_and(|operand| !operand.starts_with(['-', '+']) && !operand.starts_with("/dev/"))
            };
            let names_a_shell = is_shell(word) || word.trim_end_matches('}').ends_with("SHELL");
            EVALUATORS.contains(&program_name(word))
                || (names_a_shell && !has_script_file())
                || (SHELL_STARTERS.contains(&program_name(word)) && after.iter().any(is_c_flag))
                || (word.contains('$') && after.first().is_some_and(is_c_flag))
        })
}

fn gives_text_to_another_language(command: &Command, words: &[&str]) -> bool {
    // Any variable counts, since the value may have been copied to another one.
    let has_variable = |text: &str| {
        text.split('$')
            .skip(1)
            .any(|after| after.trim_start_matches('{').starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'))
    };
    let has_substitution = command.words.iter().any(|word| word.text.contains("$(") || word.text.contains('`'));
    words.iter().enumerate().any(|(position, word)| {
        let (name, after) = (program_name(word), &words[position + 1..]);
        let is_given_a_value = || has_substitution || after.iter().any(|word| has_variable(word));
        if TEXT_TOOLS.contains(&name) {
            return is_given_a_value();
        }
        if !INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')) {
            return false;
        }
        let is_code_flag = |flag: &&str| {
            matches!(*flag, "--eval" | "--print" | "-Command")
                || (!flag.starts_with("--") && flag.ends_with(['c', 'e', 'E', 'p', 'r']))
        };
        let is_option =
            |index: &usize| after[*index].starts_with('-') || VALUE_OPTIONS.contains(&words[position + index]);
        let flags = &after[..(0..after.len()).take_while(is_option).count()];
        if flags.iter().any(is_code_flag) {
            return is_given_a_value();
        }
        let reads_code_from_stdin = flags.len() == after.len() || flags.contains(&"-");
        reads_code_from_stdin
            && (command.follows_pipe
                || command.input_texts.iter().any(|text| text.has_expansion || has_variable(&text.text)))
    })
}
