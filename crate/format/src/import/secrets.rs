//! Takes the values out of an imported server, and leaves a variable in the place of each.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::respell::variable_name;
use crate::components::variables::{self, Declared};
use crate::reader::Refusal;
use crate::runner::code_arguments;
use crate::secrecy::{last_word, looks_like_a_token, names_a_secret, pattern, secret_parts, words};
use crate::template::{expand, is_variable_name, placeholders, starts_at_home};
use crate::{McpServer, Secret, ValueType, Variable};

/// The last words of names whose values may be shown again.
const HARMLESS_WORDS: [&str; 27] = [
    "BUCKET",
    "DATABASE",
    "DEBUG",
    "DIR",
    "DIRECTORY",
    "ENDPOINT",
    "ENV",
    "FILE",
    "FOLDER",
    "FORMAT",
    "HOST",
    "LANG",
    "LANGUAGE",
    "LEVEL",
    "LOCALE",
    "MODE",
    "MODEL",
    "PATH",
    "PORT",
    "PROFILE",
    "REGION",
    "TIMEOUT",
    "TIMEZONE",
    "TRANSPORT",
    "TZ",
    "URL",
    "VERSION",
];
/// Variables that decide which code runs, or whom it trusts. The review must show their values.
const CODE_VARIABLES: [&str; 25] = [
    "BASH_ENV",
    "BUN_",
    "CLASSPATH",
    "COMSPEC",
    "DENO_",
    "DOCKER_HOST",
    "DOTNET_",
    "DYLD_",
    "GIT_SSH",
    "HOME",
    "JAVA_",
    "LD_",
    "NODE_EXTRA",
    "NODE_OPTIONS",
    "NODE_PATH",
    "NODE_TLS",
    "NPM_CONFIG_",
    "PATH",
    "PERL5",
    "PIP_",
    "PYTHON",
    "RUBY",
    "SSL_CERT",
    "UV_",
    "ZDOTDIR",
];

/// What a README prints where the reader must put a value of their own.
static BLANK_TO_FILL: LazyLock<Regex> = LazyLock::new(|| {
    let your = r"(?:[\w-]{0,12}[-_ ])?(?:your|insert|replace|paste|enter)[-_ ][a-z_ -]+|[a-z_ -]+[-_ ]here";
    pattern(&format!(
        r"(?i)^(?:<[^<>]+>|\{{\{{?[a-z_ -]+\}}?\}}|\[[a-z_ -]+\]|{your}|[\w-]{{0,12}}(?:x{{6,}}|\.\.\.|\*{{3,}}))$"
    ))
});
static PATH_TO_FILL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^(?:[a-z]:)?[/\\]?(?:absolute[/\\])?path[/\\]to[/\\]"));
static SCHEME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^(?:Bearer|Basic|Token) +"));

/// Returns the values by variable. A blank that was left for the user becomes a variable with no value.
pub fn take_out(server: &mut McpServer) -> Result<BTreeMap<String, Secret>, Refusal> {
    let declared = server.variables().iter().map(|variable| (variable.name.clone(), variable.clone())).collect();
    let mut taken = Taken { declared, values: BTreeMap::new() };
    for (name, value) in server.env.iter_mut().flatten() {
        *value = taken.environment_variable(name, value);
    }
    for (name, value) in server.headers.iter_mut().flatten() {
        *value = taken.header(name, value);
    }
    if let Some(url) = &mut server.url {
        *url = taken.parts(url, true);
    }
    if let Some(secret) = server.oauth.as_mut().and_then(|oauth| oauth.client_secret.as_mut()) {
        *secret = taken.whole("CLIENT_SECRET", secret);
    }
    if let Some((command, args)) = server.command.as_mut().zip(server.args.as_mut()) {
        *args = taken.arguments(command, args);
    }
    if let Some(command) = &mut server.command {
        *command = taken.parts(command, false);
    }
    if let Some((name, _)) = taken.values.iter().find(|(_, value)| !Variable::can_hold(value.expose())) {
        return Err(Refusal::invalid("", format!("the value of `{name}` is over 16 KiB, or has a NUL character")));
    }
    variables::collect(server, &taken.declared);
    Ok(taken.values)
}

struct Taken {
    declared: Declared,
    values: BTreeMap<String, Secret>,
}

impl Taken {
    /// Returns the placeholder of a new variable that holds `value`.
    fn variable(&mut self, wanted_name: &str, value: &str) -> String {
        let base = variable_name(wanted_name);
        let is_free = |name: &String| {
            let is_a_folder =
                placeholders(&format!("${{{name}}}")).any(|found| found.is_folder() || found.user_folder().is_some());
            let is_taken = self.values.get(name).is_some_and(|other| other.expose() != value);
            !is_a_folder && !is_taken
        };
        let numbered = (self.values.len() + 1..).map(|number| format!("{base}_{number}"));
        let name = [base.clone(), format!("{base}_2")].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        let is_path_to_fill = PATH_TO_FILL.is_match(value);
        let is_blank = is_path_to_fill || BLANK_TO_FILL.is_match(value);
        let variable = Variable {
            name: name.clone(),
            required: is_blank || !value.is_empty(),
            sensitive: !is_path_to_fill && !is_harmless(wanted_name, value),
            r#type: is_path_to_fill.then_some(ValueType::File),
            description: is_path_to_fill.then(|| format!("Replaces the example `{value}`.")),
            ..Variable::default()
        };
        self.declared.insert(name.clone(), variable);
        if !is_blank && !value.is_empty() {
            self.values.insert(name.clone(), Secret::new(value));
        }
        format!("${{{name}}}")
    }

    /// Like [`Self::variable`], for a value that no other placeholder of the server can be meant to share.
    fn unshared_variable(&mut self, wanted_name: &str, value: &str) -> String {
        let base = words(wanted_name).join("_");
        let numbered = (2..1_000).map(|number| format!("{base}_{number}"));
        let name = [base.clone()].into_iter().chain(numbered).find(|name| !self.declared.contains_key(name));
        self.variable(&name.unwrap_or_else(|| format!("{base}_{}", self.declared.len())), value)
    }

    /// Takes all of a literal value. One that has placeholders keeps them, and loses only its secret parts.
    fn whole(&mut self, name: &str, value: &str) -> String {
        if placeholders(value).next().is_some() { self.parts(value, true) } else { self.unshared_variable(name, value) }
    }

    fn environment_variable(&mut self, name: &str, value: &str) -> String {
        let upper_case = name.to_ascii_uppercase();
        let chooses_code = CODE_VARIABLES.iter().any(|start| upper_case.starts_with(start)) && !names_a_secret(name);
        if chooses_code || starts_at_home(value) {
            return self.parts(value, false);
        }
        if placeholders(value).next().is_some() { self.parts(value, true) } else { self.variable(name, value) }
    }

    fn header(&mut self, name: &str, value: &str) -> String {
        let (scheme, rest) = value.split_at(SCHEME.find(value).map_or(0, |found| found.end()));
        let name = if scheme.is_empty() { name } else { "TOKEN" };
        format!("{scheme}{}", self.whole(name, rest))
    }

    /// Takes the secrets inside `text`. Without `by_look`, a part must be called a secret, because one that merely
    /// looks random may be the name of what runs.
    fn parts(&mut self, text: &str, by_look: bool) -> String {
        let text = self.without_secret_defaults(text);
        let (mut kept, mut copied) = (String::new(), 0);
        for part in secret_parts(&text) {
            let value = &text[part.span.clone()];
            if (part.name.is_some() || by_look)
                && !value.contains('`')
                && !value.contains("$(")
                && !value.starts_with('$')
            {
                kept.push_str(&text[copied..part.span.start]);
                kept.push_str(&self.unshared_variable(part.name.as_deref().unwrap_or("TOKEN"), value));
                copied = part.span.end;
            }
        }
        kept + &text[copied..]
    }

    /// Turns `${TOKEN:-literal}` into `${TOKEN}` with a saved value.
    fn without_secret_defaults(&mut self, text: &str) -> String {
        expand(text, |found| {
            let default = found.default.filter(|default| !default.is_empty() && !default.contains("${"))?;
            let is_secret =
                names_a_secret(found.name) || looks_like_a_token(default) || !secret_parts(default).is_empty();
            is_secret.then(|| self.variable(found.name, default))
        })
    }

    fn arguments(&mut self, command: &str, args: &[String]) -> Vec<String> {
        let code = code_arguments(command, args);
        let mut kept = Vec::new();
        for (position, argument) in args.iter().enumerate() {
            let earlier = position.checked_sub(1).map(|earlier| args[earlier].as_str());
            let option = earlier.filter(|word| word.starts_with('-') && !word.contains('='));
            kept.push(if PATH_TO_FILL.is_match(argument) {
                self.unshared_variable("LOCAL_PATH", argument)
            } else if code.contains(&position) {
                self.parts(argument, false)
            } else {
                self.argument(option, argument)
            });
        }
        kept
    }

    /// `option` is the word before, if `argument` may be its value.
    fn argument(&mut self, option: Option<&str>, argument: &str) -> String {
        if let Some((name, value)) = argument.split_once('=')
            && is_variable_name(name.trim_start_matches('-'))
            && (names_a_secret(name) || BLANK_TO_FILL.is_match(value) || matches!(option, Some("-e" | "--env")))
        {
            return format!("{name}={}", self.whole(name, value));
        }
        if let Some((name, value)) = argument.split_once(':').filter(|_| matches!(option, Some("-H" | "--header"))) {
            let space = if value.starts_with(' ') { " " } else { "" };
            return format!("{name}:{space}{}", self.header(name, value.trim()));
        }
        let is_secret = option.is_some_and(names_a_secret) || looks_like_a_token(argument);
        if !argument.starts_with('-') && (is_secret || BLANK_TO_FILL.is_match(argument)) {
            let label = option.filter(|option| option.starts_with("--") && option.len() > 2);
            return self.whole(label.unwrap_or(if is_secret { "TOKEN" } else { "ARGUMENT" }), argument);
        }
        self.parts(argument, true)
    }
}

fn is_harmless(name: &str, value: &str) -> bool {
    let is_a_switch = matches!(value.to_ascii_lowercase().as_str(), "true" | "false" | "0" | "1");
    let has_secret_word = words(name).iter().any(|word| names_a_secret(word) || word == "WEBHOOK");
    let has_harmless_name = HARMLESS_WORDS.contains(&last_word(name).as_str()) && !has_secret_word;
    is_a_switch || (has_harmless_name && !looks_like_a_token(value) && secret_parts(value).is_empty())
}
