//! Finds the entries of MCP configuration, and holds the checks that every dialect shares.

use std::collections::BTreeSet;

use serde_json::Value;
use url::{Host, Url};

use super::server_entry;
use super::variables::Declared;
use crate::identity::is_usable_name;
use crate::reader::{Configs, Object, Place, Reader, Refusal, is_descriptive, text_of};
use crate::text::some_of;
use crate::{Finding, McpServer};

pub const DEFAULT_FILES: [&str; 2] = [".mcp.json", "mcp.json"];

/// Loads servers as Codex, Claude Code and Cursor write them. `declared` holds the manifest's own variables.
pub fn load(reader: &mut Reader, configs: &Configs, declared: &Declared) -> Vec<McpServer> {
    let mut servers = Vec::new();
    for (config, place) in &configs.values {
        for (name, entry, place) in entries(reader, config, place) {
            let server = entry.as_object().ok_or_else(|| Refusal::invalid("", "it must be an object"));
            let server = server.and_then(|entry| server_entry::read(reader, name, entry, &place, declared));
            add(reader, &mut servers, name, server, &place);
        }
    }
    report_unused_defaults(reader, &configs.files, &servers);
    servers
}

/// Adds `server` to `servers`, or reports why it is not loaded.
pub fn add(
    reader: &mut Reader,
    servers: &mut Vec<McpServer>,
    name: &str,
    server: Result<McpServer, Refusal>,
    place: &Place,
) {
    let refusal = match server {
        Err(refusal) => refusal,
        // Some manifests repeat their default file inline, so an identical entry is not an error.
        Ok(server) if servers.contains(&server) => return,
        Ok(_) if !is_usable_name(name) => Refusal::invalid("", "its name is blank, too long or has control characters"),
        Ok(_) if servers.iter().any(|server| server.name == name) => {
            Refusal::invalid("", "another server has that name")
        }
        Ok(_) if servers.len() as u64 == reader.limits.components => {
            Refusal::invalid("", format!("a package may have {} servers (`limits.components`)", servers.len()))
        }
        Ok(server) if server.templates().any(|text| text.contains('\0')) => {
            Refusal::invalid("", "it has a NUL character")
        }
        Ok(server) => {
            servers.push(server);
            return;
        }
    };
    refusal.report(reader, place, "mcp", &format!("The MCP server `{name}`"));
}

fn entries<'c>(reader: &mut Reader, config: &'c Value, place: &Place) -> Vec<(&'c str, &'c Value, Place)> {
    // When servers are given as a list, each item is a single entry with its own `name`.
    if let Some(name) = config.as_object().filter(|entry| is_entry(entry)).and_then(|entry| text_of(entry, "name")) {
        return vec![(name, config, place.clone())];
    }
    let wrapped = ["mcp_servers", "mcpServers"].into_iter().filter_map(|key| Some((config.get(key)?, place.key(key))));
    let mut maps: Vec<_> = wrapped.collect();
    if maps.is_empty() {
        maps.push((config, place.clone()));
    } else {
        let beside = config.as_object().into_iter().flatten();
        for (name, _) in beside.filter(|(_, entry)| entry.as_object().is_some_and(is_entry)) {
            let why = "it stands beside the `mcpServers` or `mcp_servers` wrapper, not inside it";
            add(reader, &mut Vec::new(), name, Err(Refusal::invalid("", why)), &place.key(name));
        }
    }
    let mut entries = Vec::new();
    for (map, place) in maps {
        let Some(map) = map.as_object() else {
            reader.wrong_type(&place, "an object that maps names to MCP servers");
            continue;
        };
        let is_note = |name: &str, entry: &Value| is_descriptive(name) && !entry.as_object().is_some_and(is_entry);
        entries.extend(
            map.iter()
                .filter(|(name, entry)| !is_note(name, entry))
                .map(|(name, entry)| (name.as_str(), entry, place.key(name))),
        );
    }
    entries
}

fn is_entry(object: &Object) -> bool {
    ["command", "url"].iter().any(|key| object.get(*key).is_some_and(Value::is_string))
}

/// Names the servers of a well-known file that the chosen manifest does not use.
pub fn report_unused_defaults(reader: &mut Reader, used: &BTreeSet<String>, loaded: &[McpServer]) {
    let view = reader.view;
    for file in DEFAULT_FILES.into_iter().filter(|file| view.is_file(file) && !used.contains(*file)) {
        let config = reader.try_json(file).unwrap_or_default();
        let found = entries(&mut Reader::new(view, reader.limits), &config, &Place::file(file));
        let names: Vec<_> = found
            .into_iter()
            .map(|(name, ..)| name)
            .filter(|name| loaded.iter().all(|server| server.name != *name))
            .collect();
        if !names.is_empty() {
            let message =
                format!("This manifest does not use `{file}`, so its MCP servers are not loaded: {}.", some_of(&names));
            reader.report(&Place::file(file), Finding::info("file-not-declared", message));
        }
    }
}

/// Parses an MCP or OAuth address. The error completes the sentence "the address ...". It never
/// quotes the address, which may hold a secret.
pub fn check_url(text: &str) -> Result<Url, String> {
    check_url_with(text, false)
}

impl McpServer {
    /// As [`check_url`]. Agent Plugins also allows plain HTTP to the rest of 127.0.0.0/8.
    pub fn check_url(&self, text: &str) -> Result<Url, String> {
        check_url_with(text, self.literal == Some(true))
    }
}

fn check_url_with(text: &str, any_loopback: bool) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|error| format!("is not a valid URL ({error})"))?;
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => {
            address == std::net::Ipv4Addr::LOCALHOST || (any_loopback && address.is_loopback())
        }
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    if url.scheme() != "https" && !(url.scheme() == "http" && is_loopback) {
        return Err("must use HTTPS; plain HTTP is only for localhost, 127.0.0.1 and [::1]".to_owned());
    }
    if !url.username().is_empty() || url.password().is_some() || url.fragment().is_some() {
        return Err("must have no user name, password or fragment".to_owned());
    }
    Ok(url)
}

pub fn check_headers<'h>(headers: impl IntoIterator<Item = (&'h String, &'h String)>) -> Result<(), Refusal> {
    let mut seen = BTreeSet::new();
    for (name, value) in headers {
        let why = match (http::HeaderName::try_from(name), http::HeaderValue::try_from(value)) {
            (Err(_), _) => "is not a valid header name",
            (_, Err(_)) => "has a line break, or another character that a header cannot hold",
            (Ok(name), Ok(_)) => {
                if seen.insert(name.to_string()) {
                    continue;
                }
                "is given twice"
            }
        };
        return Err(Refusal::invalid("headers", format!("the header `{}` {why}", without_value(name))));
    }
    Ok(())
}

/// People write a whole `Name: value` or `NAME=value` as the name, and its value may be a token.
fn without_value(name: &str) -> String {
    name.find([':', '=']).map_or_else(|| name.to_owned(), |end| format!("{}…", &name[..=end]))
}

pub fn check_env_names<'e>(mut names: impl Iterator<Item = &'e String>) -> Result<(), Refusal> {
    match names.find(|name| name.is_empty() || name.contains(['=', '\0'])) {
        Some(name) => {
            Err(Refusal::invalid("env", format!("`{}` cannot name an environment variable", without_value(name))))
        }
        None => Ok(()),
    }
}
