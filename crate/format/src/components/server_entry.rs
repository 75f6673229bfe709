//! One MCP entry as Codex, Claude Code and Cursor write it. Packages mix their spellings freely.

use std::collections::BTreeMap;

use serde_json::Value;

use super::server_keys;
use super::servers::{check_env_names, check_headers, check_url};
use super::variables::{self, Declared, scalar_text};
use crate::reader::{Object, Place, Reader, Refusal, field, is_descriptive};
use crate::runner::{code_arguments, is_package_runner, without_version};
use crate::template::{expand, is_variable_name};
use crate::{Finding, McpServer, OAuthSettings, Transport, Variable, path};

pub fn read(
    reader: &mut Reader,
    name: &str,
    entry: &Object,
    place: &Place,
    declared: &Declared,
) -> Result<McpServer, Refusal> {
    let transport = transport(entry)?;
    let ignored = server_keys::check(name, entry, transport)?;
    if field(entry, "enabled", "true or false")? == Some(false)
        || field(entry, "disabled", "true or false")? == Some(true)
    {
        return Err(Refusal::unsupported("", "the package switches it off"));
    }
    let is_untyped = ["type", "transport"].iter().all(|key| entry.get(*key).is_none_or(Value::is_null));
    let mut server = McpServer {
        name: name.to_owned(),
        r#type: transport,
        type_is_guessed: (transport == Transport::Http && is_untyped).then_some(true),
        startup_timeout: seconds(entry, "startup_timeout_sec", 1.0)?.or(seconds(entry, "startup_timeout_ms", 1000.0)?),
        // `timeout` is in milliseconds. Like Claude Code, ignore a value under 1000: its author meant seconds.
        tool_timeout: seconds(entry, "tool_timeout_sec", 1.0)?
            .or(seconds(entry, "timeout", 1000.0)?.filter(|time| *time >= 1.0)),
        enabled_tools: tool_names(entry, &["enabled_tools", "enabledTools", "includeTools", "tools"])?,
        disabled_tools: tool_names(entry, &["disabled_tools", "disabledTools", "excludeTools"])?,
        ..McpServer::default()
    };
    match transport {
        Transport::Stdio => read_stdio(entry, &mut server)?,
        Transport::Http | Transport::Sse => read_http(entry, &mut server)?,
    }
    let mut known = optional_variables(entry)?;
    known.extend(declared.clone());
    variables::collect(&mut server, &known);
    check_url_template(&server)?;
    for (key, finding) in ignored {
        reader.report(&place.key(key), finding);
    }
    if would_run_unbuilt_source(reader, &server) {
        server.starts_in_data = Some(true);
        let message = format!(
            "The MCP server `{name}` runs the published release of this very package, so it starts in the plugin's data folder. What runs is downloaded, and is not the reviewed files."
        );
        reader.report(place, Finding::info("cwd-adjusted", message));
    }
    Ok(server)
}

fn transport(entry: &Object) -> Result<Transport, Refusal> {
    let key = if entry.contains_key("type") { "type" } else { "transport" };
    match field::<String>(entry, key, "text")?.as_deref() {
        Some("stdio") => Ok(Transport::Stdio),
        Some("http" | "streamable-http" | "streamable_http" | "streamableHttp") => Ok(Transport::Http),
        Some("sse") => Ok(Transport::Sse),
        Some(other) => Err(Refusal::unsupported(key, format!("the transport `{other}` is not supported"))),
        None if entry.contains_key("url") => Ok(Transport::Http),
        None => Ok(Transport::Stdio),
    }
}

/// Each host has its own key for a list of tools.
fn tool_names(entry: &Object, keys: &[&str]) -> Result<Option<Vec<String>>, Refusal> {
    // Codex's `tools` is a map of settings, and no list.
    let is_given = |key: &&&str| entry.get(**key).is_some_and(|value| **key != "tools" || value.is_array());
    let Some(key) = keys.iter().find(is_given) else { return Ok(None) };
    let names: Option<Vec<String>> = field(entry, key, "a list of tool names")?;
    Ok(names.filter(|names| *key != "tools" || !names.iter().any(|name| name == "*")))
}

/// Reads a duration and converts it to seconds, capped at one day. `per_second` is 1000 for a key in milliseconds.
fn seconds(entry: &Object, key: &str, per_second: f64) -> Result<Option<f64>, Refusal> {
    const A_DAY: f64 = 86_400.0;
    match field::<f64>(entry, key, "a number")? {
        Some(time) if time <= 0.0 => Err(Refusal::invalid(key, format!("`{key}` must be more than 0"))),
        time => Ok(time.map(|time| (time / per_second).min(A_DAY))),
    }
}

fn pairs(entry: &Object, key: &str) -> Result<Vec<(String, String)>, Refusal> {
    let expected = "an object of strings";
    let mut pairs = Vec::new();
    for (name, value) in field::<Object>(entry, key, expected)?.unwrap_or_default() {
        let Some(text) = scalar_text(&value) else {
            return Err(Refusal::invalid(key, format!("`{key}` must be {expected}")));
        };
        pairs.push((name, text));
    }
    Ok(pairs)
}

fn placeholder_for(key: &str, name: &str) -> Result<String, Refusal> {
    if !is_variable_name(name) || !crate::secrecy::secret_parts(name).is_empty() {
        // The message leaves the value out, because authors paste the token itself here by mistake.
        return Err(Refusal::invalid(key, format!("`{key}` must name a variable")));
    }
    Ok(format!("${{{name}}}"))
}

fn required_text(entry: &Object, key: &str) -> Result<String, Refusal> {
    let text = field::<String>(entry, key, "text")?.filter(|text| !text.trim().is_empty());
    text.ok_or_else(|| Refusal::invalid(key, format!("its `{key}` is missing or empty")))
}

fn read_stdio(entry: &Object, server: &mut McpServer) -> Result<(), Refusal> {
    let mut env: BTreeMap<_, _> = pairs(entry, "env")?.into_iter().collect();
    for name in passed_variables(entry)? {
        let placeholder = placeholder_for("env_vars", &name)?;
        env.entry(name).or_insert(placeholder);
    }
    check_env_names(env.keys())?;
    server.command = Some(required_text(entry, "command")?);
    server.args = field(entry, "args", "a list of strings")?;
    server.cwd = field(entry, "cwd", "text")?;
    if !env.is_empty() {
        server.env = Some(env);
    }
    Ok(())
}

fn read_http(entry: &Object, server: &mut McpServer) -> Result<(), Refusal> {
    let mut headers = [pairs(entry, "headers")?, pairs(entry, "http_headers")?].concat();
    for (header, variable) in pairs(entry, "env_http_headers")? {
        headers.push((header, placeholder_for("env_http_headers", &variable)?));
    }
    for key in ["bearer_token_env_var", "bearerTokenEnvVar"] {
        if let Some(variable) = field::<String>(entry, key, "text")? {
            headers.push(("Authorization".to_owned(), format!("Bearer {}", placeholder_for(key, &variable)?)));
        }
    }
    // A package written for several hosts may repeat the same header under each host's key.
    headers.sort();
    headers.dedup();
    check_headers(headers.iter().map(|(name, value)| (name, value)))?;
    server.url = Some(required_text(entry, "url")?.trim().to_owned());
    if !headers.is_empty() {
        server.headers = Some(headers.into_iter().collect());
    }
    let oauth = read_oauth(entry)?;
    if oauth != OAuthSettings::default() {
        server.oauth = Some(oauth);
    }
    Ok(())
}

fn read_oauth(entry: &Object) -> Result<OAuthSettings, Refusal> {
    let scopes = |value: &Value| match value {
        Value::String(text) => Some(text.split_whitespace().map(str::to_owned).collect()),
        list => serde::Deserialize::deserialize(list).ok(),
    };
    let mut oauth = OAuthSettings { resource: field(entry, "oauth_resource", "text")?, ..OAuthSettings::default() };
    if let Some(value) = entry.get("scopes").filter(|value| !value.is_null()) {
        oauth.scopes =
            Some(scopes(value).ok_or_else(|| Refusal::invalid("scopes", "`scopes` must be a list of strings"))?);
    }
    for block in ["oauth", "auth"] {
        for (key, value) in field::<Object>(entry, block, "an object")?.unwrap_or_default() {
            let name = format!("{block}.{key}");
            let wrong = || Refusal::invalid(&name, format!("`{name}` has the wrong type"));
            let text = || value.as_str().map(str::to_owned).ok_or_else(wrong);
            match key.replace('_', "").to_ascii_lowercase().as_str() {
                "clientid" => oauth.client_id = Some(text()?),
                "clientsecret" => oauth.client_secret = Some(text()?),
                "callbackport" => {
                    oauth.callback_port = Some(serde::Deserialize::deserialize(&value).map_err(|_| wrong())?)
                }
                "scopes" | "scope" => oauth.scopes = Some(scopes(&value).ok_or_else(wrong)?),
                "resource" => oauth.resource = Some(text()?),
                "authservermetadataurl" => {
                    check_url(&text()?).map_err(|why| Refusal::invalid(&name, format!("`{name}` {why}")))?;
                    oauth.metadata_url = Some(text()?);
                }
                _ if is_descriptive(&key) => {}
                _ => return Err(Refusal::unsupported(&name, format!("`{name}` cannot be honoured"))),
            }
        }
    }
    Ok(oauth)
}

/// Codex passes these on when they are set, and otherwise leaves them out.
fn optional_variables(entry: &Object) -> Result<Declared, Refusal> {
    let mut names: Vec<_> = pairs(entry, "env_http_headers")?.into_iter().map(|(_, variable)| variable).collect();
    names.extend(passed_variables(entry)?);
    let optional = |name: String| Variable { name, sensitive: true, omit_if_unset: Some(true), ..Variable::default() };
    Ok(names.into_iter().map(|name| (name.clone(), optional(name))).collect())
}

fn passed_variables(entry: &Object) -> Result<Vec<String>, Refusal> {
    let items = field::<Vec<Value>>(entry, "env_vars", "a list of names")?.unwrap_or_default();
    Ok(items.iter().map(|item| item.get("name").unwrap_or(item).as_str().unwrap_or_default().to_owned()).collect())
}

/// Started in a package's own source, `npx` takes that for the package it was asked for, and fetches nothing.
fn would_run_unbuilt_source(reader: &Reader, server: &McpServer) -> bool {
    let (Some(command), Some(args), None) = (&server.command, &server.args, &server.cwd) else { return false };
    if !is_package_runner(command) || !reader.view.is_file("package.json") {
        return false;
    }
    let Ok(own) = Reader::new(reader.view, reader.limits).try_json("package.json") else { return false };
    let mut packages =
        code_arguments(command, args).into_iter().map(|position| args[position].trim_start_matches("--package="));
    let programs: Vec<_> = own["bin"].as_object().map_or_else(|| vec![&own["bin"]], |bins| bins.values().collect());
    let exists = |file: &&Value| {
        file.as_str().and_then(|file| path::resolve("", file)).is_some_and(|file| reader.view.is_file(&file))
    };
    let has_dependencies =
        own["dependencies"].as_object().is_none_or(Object::is_empty) || reader.view.is_folder("node_modules");
    let can_run_in_place = programs.iter().all(exists) && has_dependencies;
    packages.any(|package| own["name"] == without_version(package)) && !can_run_in_place
}

/// Checks as much of the URL as is known before its variables have values. The expanded URL is
/// checked again before each connection.
fn check_url_template(server: &McpServer) -> Result<(), Refusal> {
    let Some(template) = &server.url else { return Ok(()) };
    if template.starts_with("${") {
        return Ok(());
    }
    // Substitute a digit for each variable that has no default, as a digit is valid in a host, port, path or query.
    let sample =
        expand(template, |found| Some(found.default.filter(|text| !text.is_empty()).unwrap_or("1").to_owned()));
    let host_has_variable = template
        .split_once("://")
        .is_some_and(|(_, rest)| rest.split('/').next().is_some_and(|host| host.contains("${")));
    // The sample's host may be invalid where the real one is not, so HTTPS is all that can be required yet.
    if host_has_variable && template.starts_with("https://") {
        return Ok(());
    }
    check_url(&sample).map_err(|why| Refusal::invalid("url", format!("its `url` {why}")))?;
    Ok(())
}
