//! Takes the values out of an imported server, and leaves a variable in the place of each.
//!
//! A saved value is not in the review. So whatever chooses the code that runs is left where it is, and loses only the
//! parts that are certain to be secrets.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::kinds::{chooses_code, is_blank, is_example_path, is_harmless, is_one_word, variables_that_choose};
use super::respell::variable_name;
use crate::components::variables::{self, Declared};
use crate::reader::Refusal;
use crate::runner::{code_arguments, program_name};
use crate::secrecy::{looks_like_a_token, names_a_secret, pattern, secret_parts, words};
use crate::template::{expand, is_variable_name, placeholders, starts_at_home};
use crate::{McpServer, Secret, ValueType, Variable};

static SCHEME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^(?:Bearer|Basic|Token) +"));

#[derive(Clone, Copy, PartialEq)]
enum Text {
    /// The command, or an argument that is or names the program.
    Code,
    /// The value of a variable that chooses code.
    CodeVariable,
    Data,
}

/// Returns the values by variable. A blank that was left for the user becomes a variable with no value.
pub fn take_out(server: &mut McpServer) -> Result<BTreeMap<String, Secret>, Refusal> {
    let declared = server.variables().iter().map(|variable| (variable.name.clone(), variable.clone())).collect();
    let mut taken = Taken { declared, values: BTreeMap::new(), shown: variables_that_choose(server) };
    taken.declared_defaults();
    for (name, value) in server.env.iter_mut().flatten() {
        *value = taken.environment_variable(name, value);
    }
    for (name, value) in server.headers.iter_mut().flatten() {
        *value = taken.header(name, value);
    }
    if let Some(url) = &mut server.url {
        *url = taken.parts(url, Text::Data);
    }
    if let Some(secret) = server.oauth.as_mut().and_then(|oauth| oauth.client_secret.as_mut()) {
        *secret = taken.whole("CLIENT_SECRET", secret);
    }
    if let Some((command, args)) = server.command.as_mut().zip(server.args.as_mut()) {
        *args = taken.arguments(command, args);
    }
    if let Some(command) = &mut server.command {
        *command = taken.parts(command, Text::Code);
    }
    if let Some((name, _)) = taken.values.iter().find(|(_, value)| !Variable::can_hold(value.expose())) {
        return Err(Refusal::invalid("", format!("the value of `{name}` is over 16 KiB, or has a NUL character")));
    }
    variables::collect(server, &taken.declared);
    if let Some(name) =
        in_scripts(server).find(|name| taken.values.get(*name).is_some_and(|value| !is_one_word(value.expose())))
    {
        return Err(Refusal::invalid(
            "",
            format!("the value of `{name}` would become part of a script, where it could be read as code"),
        ));
    }
    Ok(taken.values)
}

/// The supplied variables that stand in the command, in its script, or in an argument that names the program.
pub fn hidden_in_code<'a>(server: &McpServer, values: &'a BTreeMap<String, Secret>) -> Vec<&'a String> {
    let args = server.args.as_deref().unwrap_or_default();
    let code = code_arguments(server.command.as_deref().unwrap_or_default(), args);
    let texts: Vec<_> = server.command.iter().chain(code.iter().map(|position| &args[*position])).collect();
    let is_used = |name: &&String| {
        texts.iter().any(|text| text.contains(&format!("${name}")) || text.contains(&format!("${{{name}")))
    };
    values.keys().filter(is_used).collect()
}

/// The variables that are filled into a line of code, such as the one after `sh -c`.
fn in_scripts(server: &McpServer) -> impl Iterator<Item = &str> {
    let args = server.args.as_deref().unwrap_or_default();
    let code = code_arguments(server.command.as_deref().unwrap_or_default(), args).into_iter();
    let scripts = code
        .map(|position| &args[position])
        .filter(|argument| !is_one_word(&expand(argument, |_| Some(String::new()))));
    scripts.flat_map(|script| placeholders(script)).map(|found| found.name)
}

fn has_placeholder(text: &str) -> bool {
    placeholders(text).next().is_some()
}

struct Taken {
    declared: Declared,
    values: BTreeMap<String, Secret>,
    /// The variables that get no saved value, because the review must show theirs.
    shown: BTreeSet<String>,
}

impl Taken {
    /// Returns the placeholder of a variable that holds `value`. Other uses of `wanted_name` get that value too.
    fn variable(&mut self, wanted_name: &str, value: &str) -> String {
        let base = variable_name(wanted_name);
        let is_free = |name: &String| {
            let is_a_folder =
                placeholders(&format!("${{{name}}}")).any(|found| found.is_folder() || found.user_folder().is_some());
            let is_taken = self.values.get(name).is_some_and(|other| other.expose() != value);
            !is_a_folder && !is_taken && !self.shown.contains(name)
        };
        let name = numbered(&base).find(is_free).unwrap_or_default();
        let is_path = is_example_path(value);
        let is_to_fill = is_path || is_blank(value);
        let variable = Variable {
            name: name.clone(),
            required: !value.is_empty(),
            sensitive: !is_path && !is_harmless(wanted_name, value),
            r#type: is_path.then_some(ValueType::File),
            description: is_path.then(|| format!("Replaces the example `{value}`.")),
            ..Variable::default()
        };
        self.declared.insert(name.clone(), variable);
        if !is_to_fill {
            self.values.insert(name.clone(), Secret::new(value));
        }
        format!("${{{name}}}")
    }

    /// Like [`Self::variable`], for a value that no other placeholder of the server can be meant to share.
    fn unshared_variable(&mut self, wanted_name: &str, value: &str) -> String {
        let base = variable_name(&words(wanted_name).join("_"));
        let name = numbered(&base).find(|name| !self.declared.contains_key(name));
        self.variable(&name.unwrap_or_default(), value)
    }

    /// Takes all of a literal value. One that has placeholders or blanks keeps its form, and loses only its secret parts.
    fn whole(&mut self, name: &str, value: &str) -> String {
        if is_a_form(value) { self.parts(value, Text::Data) } else { self.unshared_variable(name, value) }
    }

    fn environment_variable(&mut self, name: &str, value: &str) -> String {
        if self.shown.contains(name) {
            let kept = self.parts(value, Text::CodeVariable);
            // Its other uses get the same value, from a default that the review shows.
            if let Some(variable) = self.declared.get_mut(name).filter(|_| !has_placeholder(&kept)) {
                *variable = Variable { name: name.to_owned(), default: Some(kept.clone()), ..Variable::default() };
            }
            return kept;
        }
        if (chooses_code(name) && !looks_like_a_token(value)) || starts_at_home(value) {
            return self.parts(value, Text::CodeVariable);
        }
        if is_a_form(value) { self.parts(value, Text::Data) } else { self.variable(name, value) }
    }

    fn header(&mut self, name: &str, value: &str) -> String {
        let (scheme, rest) = value.split_at(SCHEME.find(value).map_or(0, |found| found.end()));
        let name = if scheme.is_empty() { name } else { "TOKEN" };
        format!("{scheme}{}", self.whole(name, rest))
    }

    /// Takes the secrets inside `text`.
    fn parts(&mut self, text: &str, kind: Text) -> String {
        let text = self.without_secret_defaults(text);
        let (mut kept, mut copied) = (String::new(), 0);
        for part in secret_parts(&text) {
            let value = &text[part.span.clone()];
            let is_taken = match kind {
                Text::Data => true,
                Text::CodeVariable => part.name.is_some(),
                // What merely looks random may be the name of what runs, and so may the first word of a script.
                Text::Code => {
                    let is_later_word = text[..part.span.start].ends_with(' ') && value.len() >= 20;
                    (part.name.is_some() || is_later_word)
                        && part.span.start > 0
                        && (is_one_word(value) || is_blank(value))
                }
            };
            if is_taken {
                kept.push_str(&text[copied..part.span.start]);
                kept.push_str(&self.unshared_variable(part.name.as_deref().unwrap_or("TOKEN"), value));
                copied = part.span.end;
            }
        }
        kept + &text[copied..]
    }

    fn is_secret_default(&self, name: &str, default: &str) -> bool {
        let is_secret = names_a_secret(name) || looks_like_a_token(default) || !secret_parts(default).is_empty();
        is_secret && !default.is_empty() && !default.contains("${") && !self.shown.contains(name)
    }

    /// Turns `${TOKEN:-literal}` into `${TOKEN}` with a saved value.
    fn without_secret_defaults(&mut self, text: &str) -> String {
        expand(text, |found| {
            let default = found.default.filter(|default| self.is_secret_default(found.name, default))?;
            Some(self.variable(found.name, default))
        })
    }

    fn declared_defaults(&mut self) {
        let defaults =
            self.declared.values().filter_map(|variable| Some((variable.name.clone(), variable.default.clone()?)));
        let secrets: Vec<_> = defaults.filter(|(name, default)| self.is_secret_default(name, default)).collect();
        for (name, default) in secrets {
            self.variable(&name, &default);
        }
    }

    fn arguments(&mut self, command: &str, args: &[String]) -> Vec<String> {
        let code = code_arguments(command, args);
        let mut kept = Vec::new();
        for (position, argument) in args.iter().enumerate() {
            let earlier = position.checked_sub(1).map(|earlier| args[earlier].as_str());
            let option = earlier.filter(|word| word.starts_with('-') && !word.contains('='));
            let follows_env = program_name(command) == "env" && code.first().is_none_or(|program| position < *program);
            kept.push(if is_example_path(argument) {
                self.unshared_variable("LOCAL_PATH", argument)
            } else if code.contains(&position) {
                self.parts(argument, Text::Code)
            } else if let Some((own, value)) =
                argument.split_once('=').filter(|(own, _)| matches!(*own, "--env" | "--header"))
            {
                format!("{own}={}", self.argument(Some(own), value))
            } else {
                self.argument(if follows_env { Some("--env") } else { option }, argument)
            });
        }
        kept
    }

    /// `option` is the word before, if `argument` may be its value.
    fn argument(&mut self, option: Option<&str>, argument: &str) -> String {
        if let Some((name, value)) =
            argument.split_once('=').filter(|(name, _)| is_variable_name(name.trim_start_matches('-')))
        {
            if chooses_code(name) {
                return format!("{name}={}", self.parts(value, Text::CodeVariable));
            }
            if names_a_secret(name) || is_blank(value) || matches!(option, Some("-e" | "--env")) {
                return format!("{name}={}", self.whole(name, value));
            }
        }
        if let Some((name, value)) = argument.split_once(':').filter(|_| matches!(option, Some("-H" | "--header"))) {
            let space = if value.starts_with(' ') { " " } else { "" };
            return format!("{name}:{space}{}", self.header(name, value.trim()));
        }
        let is_another_option =
            argument.starts_with('-') && (argument.starts_with("--") || !looks_like_a_token(argument));
        let is_secret = option.is_some_and(names_a_secret)
            || (looks_like_a_token(argument) && !argument.trim_end_matches('=').contains('='));
        if !is_another_option && (is_secret || is_blank(argument)) {
            let label = option.filter(|option| option.starts_with("--") && option.len() > 2);
            return self.whole(label.unwrap_or(if is_secret { "TOKEN" } else { "ARGUMENT" }), argument);
        }
        self.parts(argument, Text::Data)
    }
}

/// Whether `value` has places that are yet to be filled, as `db://me:<password>@host` has.
fn is_a_form(value: &str) -> bool {
    has_placeholder(value)
        || secret_parts(value).into_iter().any(|part| part.span.start > 0 && is_blank(&value[part.span]))
}

fn numbered(base: &str) -> impl Iterator<Item = String> {
    std::iter::once(base.to_owned()).chain((2..).map(move |number| format!("{base}_{number}")))
}
