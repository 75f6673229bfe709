//! Reads and checks `plugin.source.json`, from which every store's package is generated.

use std::collections::BTreeMap;

use ape_format::{Dialect, Error, ErrorCode, Result, check_url, path, text};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::init::is_portable_name;

pub const SOURCE_FILE: &str = "plugin.source.json";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Project {
    pub name: String,
    pub version: String,
    pub description: String,
    pub author: Author,
    pub display_name: Option<String>,
    pub license: Option<String>,
    pub keywords: Option<Vec<String>>,
    /// A path inside each package.
    pub icon: Option<String>,
    #[serde(default)]
    pub links: Links,
    pub mcp: Option<Mcp>,
    #[serde(default)]
    pub placeholders: BTreeMap<String, String>,
    /// The marketplace's name. It defaults to the plugin's name.
    pub marketplace: Option<String>,
    /// Codex's listing block, for the `codex` and `agent-plugins` packages.
    #[serde(default)]
    pub interface: Map<String, Value>,
    pub release_notes: Option<String>,
    #[serde(default)]
    stores: Stores,
}

#[derive(Deserialize, serde::Serialize)]
#[serde(deny_unknown_fields)]
pub struct Author {
    pub name: String,
    pub email: Option<String>,
    pub url: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Links {
    pub homepage: Option<String>,
    pub repository: Option<String>,
    pub documentation: Option<String>,
    pub support: Option<String>,
    pub privacy_policy: Option<String>,
    pub terms_of_service: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mcp {
    pub url: String,
    /// The server's name. It defaults to the plugin's name.
    pub name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
struct Stores {
    codex: Wording,
    agent_plugins: Wording,
    claude: Wording,
    cursor: Wording,
}

/// The settings that one store overrides.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Wording {
    out: Option<String>,
    pub description: Option<String>,
    pub display_name: Option<String>,
    pub keywords: Option<Vec<String>>,
    pub placeholders: BTreeMap<String, String>,
}

fn invalid(field: &str, why: &str) -> Error {
    Error::new(ErrorCode::InvalidManifest, format!("In `{SOURCE_FILE}`, `{field}` {why}. Correct the file."))
        .with("path", SOURCE_FILE)
        .with("field", field)
}

impl Project {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = text::decode_lossy(bytes);
        if let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(&text) {
            return Err(invalid("the text", &format!("is not valid JSON: {error}")).with("line", error.line()));
        }
        let project: Self = ape_engine::api::parse("the top level", text.trim_start()).map_err(|error| {
            let field = error.details.get("field").and_then(Value::as_str).unwrap_or_default();
            invalid(field, &format!("is wrong: {}", error.message.split_once(": ").map_or("", |(_, why)| why)))
        })?;
        project.check()?;
        Ok(project)
    }

    fn check(&self) -> Result<()> {
        for (field, name) in [("name", &self.name), ("marketplace", self.marketplace.as_ref().unwrap_or(&self.name))] {
            if !is_portable_name(name) {
                return Err(invalid(field, "must be up to 64 lower-case letters, digits and single inner hyphens"));
            }
        }
        semver::Version::parse(&self.version).map_err(|_| invalid("version", "must be a version such as 1.0.0"))?;
        let Links { homepage, repository, documentation, support, privacy_policy, terms_of_service } = &self.links;
        let links = [homepage, repository, documentation, support, privacy_policy, terms_of_service];
        if links.into_iter().flatten().any(|link| !link.starts_with("https://") && !link.starts_with("http://")) {
            return Err(invalid("links", "must hold web addresses"));
        }
        if let Some(mcp) = &self.mcp {
            check_url(&mcp.url).map_err(|why| invalid("mcp.url", &why))?;
            // Some hosts expand variables in the address and others do not, so it would not be portable.
            if mcp.url.contains("${") {
                return Err(invalid("mcp.url", "must have no variables"));
            }
        }
        for dialect in Dialect::ALL {
            let out = path::collision_key(&self.out(dialect));
            let others = Dialect::ALL
                .into_iter()
                .filter(|other| *other != dialect)
                .map(|other| path::collision_key(&self.out(other)))
                .chain(["skills".to_owned()]);
            let is_apart = others.into_iter().all(|other| {
                other.is_empty() || (path::within(&other, &out).is_none() && path::within(&out, &other).is_none())
            });
            if out.is_empty()
                || !is_apart
                || path::parts(&out).any(|name| name.starts_with('.') || path::unportable(name).is_some())
            {
                return Err(invalid(
                    &format!("stores.{}.out", dialect.name()),
                    "must be a folder of its own inside the project",
                ));
            }
        }
        Ok(())
    }

    pub fn wording(&self, dialect: Dialect) -> &Wording {
        match dialect {
            Dialect::Codex => &self.stores.codex,
            Dialect::AgentPlugins => &self.stores.agent_plugins,
            Dialect::Claude | Dialect::Mcpb | Dialect::Gemini | Dialect::Skills => &self.stores.claude,
            Dialect::Cursor => &self.stores.cursor,
        }
    }

    /// Returns the package's folder in the project, or an empty string if the configured folder is outside it.
    pub fn out(&self, dialect: Dialect) -> String {
        let default = || format!("packages/{}", dialect.name());
        self.wording(dialect).out.as_deref().map_or_else(default, |out| path::resolve("", out).unwrap_or_default())
    }

    pub fn description(&self, dialect: Dialect) -> &String {
        self.wording(dialect).description.as_ref().unwrap_or(&self.description)
    }

    pub fn display_name(&self, dialect: Dialect) -> Option<&String> {
        self.wording(dialect).display_name.as_ref().or(self.display_name.as_ref())
    }

    pub fn placeholders(&self, dialect: Dialect) -> BTreeMap<&str, &String> {
        let links = &self.links;
        let built_in = [
            ("name", Some(&self.name)),
            ("version", Some(&self.version)),
            ("description", Some(self.description(dialect))),
            ("display_name", self.display_name(dialect).or(Some(&self.name))),
            ("mcp_url", self.mcp.as_ref().map(|mcp| &mcp.url)),
            ("homepage", links.homepage.as_ref()),
            ("repository", links.repository.as_ref()),
            ("documentation", links.documentation.as_ref()),
            ("support", links.support.as_ref()),
            ("privacy_policy", links.privacy_policy.as_ref()),
            ("terms_of_service", links.terms_of_service.as_ref()),
        ];
        let own = self
            .placeholders
            .iter()
            .chain(&self.wording(dialect).placeholders)
            .map(|(name, value)| (name.as_str(), value));
        built_in.into_iter().filter_map(|(name, value)| Some((name, value?))).chain(own).collect()
    }
}
