//! Loads the shell commands that a skill or command embeds, or says why they will not run.

use crate::body::embedded_commands;
use crate::front_matter::FrontMatter;
use crate::reader::{Place, Reader};
use crate::text::{head, some_of};
use crate::{EmbeddedCommand, Finding, Package};

/// A confirmation shows each command whole.
const MAX_BYTES: usize = 8 * 1024;
const NEVER_RUN: &str = "embeds shell commands, which are never run";

/// `name` is that of a skill or command. It is `None` for an agent or a rule, whose commands no host runs.
pub fn load(reader: &mut Reader, name: Option<&str>, file: &str, header: &FrontMatter, body: &str) {
    let body = body.replace("\r\n", "\n");
    let lines = embedded_commands(&body).into_iter().map(|found| &body[found.line]);
    load_lines(reader, name, file, header.shell.as_ref().is_none_or(|shell| shell == "bash"), lines);
}

pub fn load_lines<'a>(
    reader: &mut Reader,
    name: Option<&str>,
    file: &str,
    is_for_bash: bool,
    lines: impl Iterator<Item = &'a str>,
) {
    let mut refused = Vec::new();
    let mut why = NEVER_RUN.to_owned();
    let first = reader.embedded_commands.len();
    for command in lines {
        let Some(name) = name.filter(|_| reader.hook_support.features.embedded_commands) else {
            refused.push(head(command, 160));
            continue;
        };
        let obstacle = if !is_for_bash {
            "they are not written for Bash"
        } else if command.len() > MAX_BYTES {
            "they are longer than 8 KiB"
        } else if reader.embedded_commands[first..].iter().any(|earlier| earlier.command == command) {
            continue;
        } else if reader.embedded_commands.len() as u64 >= reader.limits.components {
            "the package has more than `limits.components`"
        } else {
            let (name, path, command) = (name.to_owned(), file.to_owned(), command.to_owned());
            reader.embedded_commands.push(EmbeddedCommand { name, path, command });
            continue;
        };
        why = format!("embeds shell commands that are not run, because {obstacle}");
        refused.push(head(command, 160));
    }
    if !refused.is_empty() {
        let finding = Finding::warning("embedded-command", format!("`{file}` {why}: {}.", some_of(&refused)));
        reader.report(&Place::file(file), finding.remedy("Tell the agent to run the command instead."));
    }
}

/// Whether the review of `package` left out a skill's or command's embedded commands for want of a host that runs them.
pub fn were_left_out(package: &Package) -> bool {
    let is_skill_or_command = |file: &String| {
        package.skills.iter().any(|skill| skill.file("SKILL.md") == *file)
            || package.prompts.iter().any(|prompt| prompt.kind == crate::PromptKind::Command && prompt.path == *file)
    };
    package.finding_details.iter().any(|finding| {
        finding.code == "embedded-command"
            && finding.message.contains(NEVER_RUN)
            && finding.file.as_ref().is_some_and(is_skill_or_command)
    })
}
