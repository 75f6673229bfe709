//! Tells whether new values would send a server's secrets somewhere else.

use ape_format::runner::code_arguments;
use ape_format::secrecy::{last_word, names_a_secret, secret_parts, words};
use ape_format::template::placeholders;
use ape_format::{McpServer, Secret};
use url::{Host, Url};

use crate::resolve::{Filler, Values};

/// The last words of names that hold an address or a part of one, as in `API_URL` and `DB_PORT`.
const ADDRESS_WORDS: [&str; 22] = [
    "ADDR", "ADDRESS", "BASE", "BROKERS", "DOMAIN", "DSN", "ENDPOINT", "GATEWAY", "HOSTADDR", "HOSTNAME", "HOSTS",
    "INSTANCE", "ORIGIN", "PGPORT", "PORT", "PROXY", "REGISTRY", "SERVER", "SERVERS", "SITE", "SOCKET", "TARGET",
];
/// These count even at the end of a longer word, as in `PGHOST` and `BASEURL`.
const ADDRESS_ENDINGS: [&str; 3] = ["HOST", "URI", "URL"];
/// The last words of names whose values often look like hosts, and are none.
const OTHER_WORDS: [&str; 12] =
    ["ACCOUNT", "DIR", "EMAIL", "FILE", "ID", "LOGIN", "MODEL", "PATH", "TIME", "USER", "USERNAME", "VERSION"];
const FILE_ENDINGS: [&str; 10] = ["conf", "csv", "db", "json", "log", "pem", "toml", "txt", "yaml", "yml"];
/// A value with a single dot is more often a file or a version than a host, unless it ends in one of these.
const COMMON_DOMAINS: [&str; 9] = ["ai", "app", "com", "dev", "internal", "io", "local", "net", "org"];

/// The destination is the remote server's origin, or a local server's program and the hosts that it is given.
pub fn has_changed(server: &McpServer, before: &Values, after: &Values) -> bool {
    // Giving a required value for the first time completes the destination, and does not change it. One that is
    // removed could later be given as anything, so it counts as changed.
    let (mut before, mut after) = (before.clone(), after.clone());
    for name in &server.required_variables {
        match (before.get(name), after.get(name)) {
            (None, Some(first)) => drop(before.insert(name.clone(), first.clone())),
            (Some(_), None) => drop(after.insert(name.clone(), Secret::new("removed.invalid"))),
            _ => {}
        }
    }
    let (old, new) = (Filler::without_folders(server, &before), Filler::without_folders(server, &after));
    let differs =
        |template: &str, essence: fn(&str) -> String| essence(&old.fill(template)) != essence(&new.fill(template));
    let args = server.args.as_deref().unwrap_or_default();
    let code = code_arguments(&new.fill(server.command.as_deref().unwrap_or_default()), args);
    let mut program = server.command.iter().chain(&server.cwd).chain(code.iter().map(|position| &args[*position]));

    // An argument's name is the option before it, or the one that it starts with.
    let options =
        std::iter::once("").chain(args.iter().map(|word| if word.starts_with('-') { word.as_str() } else { "" }));
    let named_args =
        options.zip(args).map(|(option, word)| (word.split_once('=').map_or(option, |(own, _)| own), word));
    let named_env = server.env.iter().flatten().map(|(name, template)| (name.as_str(), template));
    let addresses = named_args.chain(named_env).filter(|(name, template)| {
        is_address(name, template, &old.fill(template)) || is_address(name, template, &new.fill(template))
    });
    program.any(|template| differs(template, without_secrets))
        || server.url.iter().chain(addresses.map(|(_, template)| template)).any(|template| differs(template, hosts))
}

fn without_secrets(text: &str) -> String {
    let mut rest = text.to_owned();
    for part in secret_parts(text).into_iter().rev().filter(|part| part.name.is_some()) {
        rest.replace_range(part.span, "");
    }
    rest
}

/// The part of an address, or of a list of them, that decides who is reached.
fn hosts(text: &str) -> String {
    let of_one = |address: &str| {
        let address = address.trim();
        let bare =
            address.split_once('=').filter(|(option, _)| option.starts_with('-')).map_or(address, |(_, value)| value);
        match Url::parse(bare).ok().filter(Url::has_host) {
            Some(url) if url.origin().is_tuple() => url.origin().ascii_serialization(),
            Some(url) => {
                // A database's address may name another host in its query.
                let others: Vec<_> = url.query_pairs().filter(|(key, _)| names_an_address(key)).collect();
                format!("{}://{:?}:{:?}?{others:?}", url.scheme(), url.host(), url.port())
            }
            None => without_secrets(address),
        }
    };
    if text.matches("://").count() > 1 { text.split([',', ' ']).map(of_one).collect() } else { of_one(text) }
}

/// Whether every required variable in `template` has a value.
pub fn is_complete(server: &McpServer, template: &str, values: &Values) -> bool {
    let missing = server.missing_variables(|name| values.contains_key(name));
    !placeholders(template).any(|found| missing.iter().any(|name| name == found.name))
}

pub fn names_an_address(name: &str) -> bool {
    let word = last_word(name);
    ADDRESS_WORDS.contains(&word.as_str()) || ADDRESS_ENDINGS.iter().any(|ending| word.ends_with(ending))
}

/// A package does not say which of a server's values is an address, so its name and its look decide.
fn is_address(name: &str, template: &str, value: &str) -> bool {
    let names: Vec<_> = placeholders(template).map(|found| found.name).chain([name]).collect();
    // A connection string may be a list such as `host=db.example user=app`.
    let mut own_names = value.split([' ', ';']).filter_map(|pair| Some(pair.split_once('=')?.0));
    if value.contains("://")
        || name == "-h"
        || names.iter().any(|name| names_an_address(name))
        || own_names.any(names_an_address)
    {
        return true;
    }
    // Many tokens have dots, and would otherwise be taken for host names.
    let is_secret = names.iter().flat_map(|name| words(name)).any(|word| names_a_secret(&word));
    let is_something_else = names.iter().any(|name| OTHER_WORDS.contains(&last_word(name).as_str()));
    let value = value.rsplit('=').next().unwrap_or_default();
    !is_secret && !is_something_else && value.split(',').any(|item| looks_like_a_host(item.trim()))
}

fn looks_like_a_host(value: &str) -> bool {
    let Ok(url) = Url::parse(&format!("any://{value}")) else { return false };
    let Some(Host::Domain(name)) = url.host() else { return url.host().is_some() };
    let is_an_email = !url.username().is_empty() && url.port().is_none();
    if is_an_email || name.chars().all(|c| c.is_ascii_digit()) {
        return false;
    }
    if url.port().is_some() || name.parse::<std::net::Ipv4Addr>().is_ok() {
        return true;
    }
    let Some((rest, last_label)) = name.rsplit_once('.') else { return false };
    COMMON_DOMAINS.contains(&last_label)
        || (rest.contains('.')
            && !FILE_ENDINGS.contains(&last_label)
            && last_label.chars().all(|c| c.is_ascii_lowercase()))
}
