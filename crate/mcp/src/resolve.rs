//! Fills a server's placeholders. Values come from setup alone, never from the host's environment.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ape_format::template::{DATA_NAMES, Placeholder, ROOT_NAMES, expand, placeholders};
use ape_format::{Error, ErrorCode, McpServer, Result, Secret};
use ape_sys::fs;
use ape_sys::process::{Arguments, Command};
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::Site;

pub type Values = BTreeMap<String, Secret>;

pub struct Filler<'a> {
    server: &'a McpServer,
    values: &'a Values,
    root: &'a Path,
    data: &'a Path,
}

impl<'a> Filler<'a> {
    pub fn new(server: &'a McpServer, values: &'a Values, site: &'a Site) -> Self {
        Self { server, values, root: &site.root, data: &site.data }
    }

    /// For checks and comparisons, in which the folders play no part.
    fn without_folders(server: &'a McpServer, values: &'a Values) -> Self {
        Self { server, values, root: Path::new("root"), data: Path::new("data") }
    }

    fn is_literal(&self) -> bool {
        self.server.literal == Some(true)
    }

    fn folder(&self, found: &Placeholder) -> Option<String> {
        let folder = match found.name {
            _ if self.is_literal() && !matches!(found.text, "${PLUGIN_ROOT}" | "${PLUGIN_DATA}") => return None,
            name if ROOT_NAMES.contains(&name) => self.root,
            name if DATA_NAMES.contains(&name) => self.data,
            _ => return None,
        };
        Some(folder.to_string_lossy().into_owned())
    }

    fn value(&self, name: &str) -> Option<String> {
        let saved = self.values.get(name).map(Secret::expose).filter(|value| !value.is_empty());
        let declared = || self.server.variables().iter().find(|variable| variable.name == name)?.default.as_deref();
        saved
            .or_else(declared)
            .map(|value| if saved.is_some() { value.to_owned() } else { expand(value, |found| self.folder(found)) })
    }

    /// For `args`, `env` and `cwd`.
    fn fill(&self, template: &str) -> String {
        let simple = |found: &Placeholder| self.folder(found).or_else(|| self.value(found.name));
        expand(template, |found| match self.is_literal() {
            true => self.folder(found),
            false => simple(found).or_else(|| {
                Some(expand(found.default.unwrap_or_default(), |inner| {
                    simple(inner).or(Some(inner.default.unwrap_or_default().to_owned()))
                }))
            }),
        })
    }

    /// For the other fields, in which a literal server expands nothing.
    pub fn fill_unless_literal(&self, template: &str) -> String {
        if self.is_literal() { template.to_owned() } else { self.fill(template) }
    }

    pub fn url(&self) -> Result<Url> {
        let url = self.fill_unless_literal(self.server.url.as_deref().unwrap_or_default());
        self.server
            .check_url(url.trim())
            .map_err(|why| misconfigured(format!("With these values, the server's address {why}")))
    }

    pub fn headers(&self) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        for (name, template) in self.server.headers.iter().flatten() {
            let text = self.fill_unless_literal(template);
            // `Bearer ${OPTIONAL}` with no value would be sent as a broken credential.
            let blank = expand(template, |_| Some(String::new()));
            if text != *template && text == blank {
                continue;
            }
            let invalid = || {
                misconfigured(format!("With these values, the header `{name}` has a line break or a control character"))
            };
            let mut value = HeaderValue::try_from(text.trim()).map_err(|_| invalid())?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
        }
        Ok(headers)
    }

    /// Blocks, to look the program up.
    pub fn command(&self, site: &Site) -> Result<Command> {
        let server = self.server;
        fs::create_folders(self.data)?;
        let mut environment = site.environment.clone();
        for (name, template) in server.env.iter().flatten() {
            environment.set(name, self.fill(template));
        }
        environment.set("PLUGIN_ROOT", self.root);
        environment.set("PLUGIN_DATA", self.data);

        let cwd = server.cwd.as_deref().unwrap_or_default();
        let folder = self.root.join(self.fill(cwd));
        if self.is_literal() && cwd.starts_with("${PLUGIN_DATA}") {
            fs::create_folders(&folder)?;
        }
        let folder =
            fs::real_path(&folder).map_err(|error| misconfigured(format!("Its `cwd` is not usable: {error}")))?;
        let base = if cwd.starts_with("${PLUGIN_DATA}") { self.data } else { self.root };
        if self.is_literal() && !folder.starts_with(fs::real_path(base)?) {
            return Err(misconfigured("Its `cwd` leads out of the plugin's folders".to_owned()));
        }
        let program = self.fill_unless_literal(server.command.as_deref().unwrap_or_default());
        let program = environment.find_program(&program, if self.is_literal() { self.root } else { &folder });
        let arguments = Arguments::List(server.args.iter().flatten().map(|argument| self.fill(argument)).collect());
        Ok(Command {
            program: program.map_err(|error| misconfigured(error.to_string()))?,
            arguments,
            folder,
            environment,
        })
    }
}

fn misconfigured(why: String) -> Error {
    Error::new(ErrorCode::ServerUnavailable, format!("{why}."))
}

fn steering_templates(server: &McpServer) -> impl Iterator<Item = &String> {
    server.url.iter().chain(&server.command).chain(server.args.iter().flatten()).chain(&server.cwd)
}

/// The variables that have a say in where the server's secrets go.
pub fn steering_names(server: &McpServer) -> BTreeSet<&str> {
    steering_templates(server).flat_map(|template| placeholders(template)).map(|found| found.name).collect()
}

fn is_steering_complete(server: &McpServer, values: &Values) -> bool {
    let steering = steering_names(server);
    server.required_variables.iter().all(|name| values.contains_key(name) || !steering.contains(name.as_str()))
}

/// The destination, command and arguments that `values` give. `None` while one of them lacks a value.
pub fn steers(server: &McpServer, values: &Values) -> Option<Vec<String>> {
    let filler = Filler::without_folders(server, values);
    is_steering_complete(server, values)
        .then(|| steering_templates(server).map(|template| filler.fill(template)).collect())
}

/// Refuses values that could never connect, before they replace working ones.
pub fn check_values(server: &McpServer, values: &Values) -> Result<()> {
    let filler = Filler::without_folders(server, values);
    let url = (server.url.is_some() && is_steering_complete(server, values)).then(|| filler.url()).transpose();
    url.and(filler.headers()).map(drop).map_err(|error| Error::invalid_request("values", error))
}
