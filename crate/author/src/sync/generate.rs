//! Generates each store's files from the project's source. This module does no I/O.

use std::sync::LazyLock;

use ape_format::text::{decode, some_of};
use ape_format::{AGENT_PLUGINS_SCHEMAS, Dialect, Finding, front_matter};
use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

use super::project::Project;
use crate::writing::{Content, Tree};

/// Matches `{{ name }}`. A backslash before the braces escapes them, so that they stay in the output.
static PLACEHOLDER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(\\)?\{\{\s*([A-Za-z_][\w.-]*)\s*\}\}").ok());

/// Generates the files of one package. `templates` holds the files under the project's `skills/` folder.
pub fn package(project: &Project, dialect: Dialect, templates: &Tree, findings: &mut Vec<Finding>) -> Tree {
    let skills = templates.iter().map(|(path, content)| {
        let path = format!("skills/{path}");
        if !path.ends_with(".md") {
            return (path, content.clone());
        }
        let Some(text) = decode(&content.bytes) else {
            let finding = Finding::error("template-invalid", format!("`{path}` is not UTF-8 text."));
            findings.push(finding.in_file(&path).remedy("Save it as UTF-8."));
            return (path, content.clone());
        };
        let bytes = fill(project, dialect, &path, &text.replace("\r\n", "\n"), findings).into_bytes();
        (path, Content { bytes, executable: content.executable })
    });
    let mut files: Tree = skills.collect();
    files.insert(dialect.manifest_path().to_owned(), manifest(project, dialect, !templates.is_empty()).into());
    if let Some(mcp) = &project.mcp {
        let (file, schema, kind) = match dialect {
            Dialect::Codex | Dialect::Claude | Dialect::Mcpb | Dialect::Gemini | Dialect::Skills => {
                (".mcp.json", None, "http")
            }
            Dialect::Cursor => ("mcp.json", None, "http"),
            Dialect::AgentPlugins => {
                ("mcp.json", Some(format!("{AGENT_PLUGINS_SCHEMAS}1.0.0/mcp.schema.json")), "streamable-http")
            }
        };
        let servers = json!({ mcp.name.as_ref().unwrap_or(&project.name): { "type": kind, "url": mcp.url } });
        files.insert(file.to_owned(), json!({ "$schema": schema, "mcpServers": servers }).into());
    }
    files
}

fn fill(project: &Project, dialect: Dialect, path: &str, template: &str, findings: &mut Vec<Finding>) -> String {
    let Some(pattern) = &*PLACEHOLDER else { return template.to_owned() };
    let values = project.placeholders(dialect);
    let header = &template[..template.len() - front_matter::split(template).1.len()];
    let header_lines = header.lines().count() as u32;
    let mut fill_text = |text: &str, number: u32| {
        let filled = pattern.replace_all(text, |found: &Captures| match values.get(&found[2]) {
            _ if found.get(1).is_some() => found[0][1..].to_owned(),
            Some(value) => (*value).clone(),
            None => {
                let known: Vec<_> = project.placeholders(Dialect::Codex).into_keys().collect();
                let remedy = format!(
                    "Use one of {}, define it under `placeholders` for every store, or put a backslash before it.",
                    some_of(&known)
                );
                let finding =
                    Finding::error("placeholder-unknown", format!("The placeholder `{}` is not defined.", &found[0]));
                findings.push(finding.in_file(path).on_line(Some(number)).remedy(remedy));
                String::new()
            }
        });
        filled.into_owned()
    };
    let lines = template.split_inclusive('\n').zip(1..).map(|(line, number)| {
        // A filled-in value in the front matter is quoted where needed, so that YAML reads it as plain text.
        if number <= header_lines
            && pattern.is_match(line)
            && let Some((key, value)) = line.split_once(": ")
            && !key.starts_with([' ', '#'])
            && !value.trim().starts_with(['[', '|', '>'])
        {
            let value = value.trim();
            let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
            format!("{key}: {}\n", yaml_text(&fill_text(unquoted.unwrap_or(value), number)))
        } else {
            fill_text(line, number)
        }
    });
    lines.collect()
}

/// Formats `text` as a YAML string. It is left unquoted only if every YAML version would read it back unchanged.
pub fn yaml_text(text: &str) -> String {
    let is_keyword =
        ["null", "true", "false", "yes", "no", "on", "off", "y", "n"].contains(&text.to_lowercase().as_str());
    let has_syntax =
        text.contains(": ") || text.contains(" #") || text.ends_with([':', ' ']) || text.contains(char::is_control);
    if text.starts_with(char::is_alphabetic) && !is_keyword && !has_syntax {
        text.to_owned()
    } else {
        json!(text).to_string()
    }
}

fn manifest(project: &Project, dialect: Dialect, has_skills: bool) -> Value {
    let links = &project.links;
    let schema = if dialect == Dialect::AgentPlugins {
        Some(format!("{AGENT_PLUGINS_SCHEMAS}1.0.0/plugin.schema.json"))
    } else {
        None
    };
    let mut manifest = json!({
        "$schema": schema,
        "name": project.name,
        "version": project.version,
        "description": project.description(dialect),
        "author": project.author,
        "homepage": links.homepage,
        "repository": links.repository,
        "license": project.license,
        "keywords": project.wording(dialect).keywords.as_ref().or(project.keywords.as_ref()),
    });
    let icon = project.icon.as_ref().map(|icon| format!("./{}", icon.trim_start_matches("./")));
    let interface = || {
        let listing = json!({
            "displayName": project.display_name(dialect).unwrap_or(&project.name),
            "longDescription": project.description(dialect),
            "developerName": project.author.name,
            "websiteURL": links.homepage,
            "supportURL": links.support,
            "privacyPolicyURL": links.privacy_policy,
            "termsOfServiceURL": links.terms_of_service,
            "logo": icon,
            "composerIcon": icon,
        });
        merged(listing, project.interface.clone().into())
    };
    let dialect_fields = match dialect {
        Dialect::Codex => {
            json!({ "skills": has_skills.then_some("./skills"), "mcpServers": project.mcp.as_ref().map(|_| "./.mcp.json"), "interface": interface() })
        }
        Dialect::AgentPlugins => {
            let publication = project.release_notes.as_ref().map(|notes| json!({ "release_notes": notes }));
            json!({ "extensions": { "com.openai": { "interface": interface(), "publication": publication } } })
        }
        Dialect::Claude | Dialect::Mcpb | Dialect::Gemini | Dialect::Skills => json!({
            "displayName": project.display_name(dialect),
            "icon": icon,
            "documentationUrl": links.documentation,
            "supportUrl": links.support,
            "privacyPolicyUrl": links.privacy_policy,
            "termsOfServiceUrl": links.terms_of_service,
        }),
        Dialect::Cursor => {
            // Cursor's schema rejects unknown fields, and it has no field for the author's URL.
            manifest["author"]["url"] = Value::Null;
            json!({ "displayName": project.display_name(dialect), "logo": icon.as_ref().map(|icon| &icon[2..]) })
        }
    };
    merged(manifest, dialect_fields)
}

fn merged(mut base: Value, more: Value) -> Value {
    if let (Value::Object(base), Value::Object(more)) = (&mut base, more) {
        base.extend(more);
    }
    base
}

pub fn marketplaces(project: &Project) -> Tree {
    let name = project.marketplace.as_ref().unwrap_or(&project.name);
    let folder = |dialect| format!("./{}", project.out(dialect));
    let listing = |dialect| {
        let entry =
            json!({ "name": project.name, "source": folder(dialect), "description": project.description(dialect) });
        let owner = json!({ "name": project.author.name, "email": project.author.email });
        json!({ "name": name, "owner": owner, "metadata": { "description": project.description(dialect) }, "plugins": [entry] })
    };
    // Codex prefers an Agent Plugins manifest, and OpenAI's store takes that form.
    let codex = json!({
        "name": project.name,
        "source": { "source": "local", "path": folder(Dialect::AgentPlugins) },
        "policy": { "installation": "AVAILABLE", "authentication": "ON_INSTALL" },
        "category": project.interface.get("category"),
    });
    let files = [
        (".agents/plugins/marketplace.json", json!({ "name": name, "plugins": [codex] })),
        (".claude-plugin/marketplace.json", listing(Dialect::Claude)),
        (".cursor-plugin/marketplace.json", listing(Dialect::Cursor)),
    ];
    files.into_iter().map(|(path, value)| (path.to_owned(), value.into())).collect()
}
