//! Typed IDs, so that one kind of ID cannot be passed where another is expected.

use std::fmt;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

macro_rules! text_ids {
    ($($(#[$attribute:meta])* $name:ident;)*) => {
        $(
            #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
            $(#[$attribute])*
            #[ts(type = "string")]
            pub struct $name(String);

            impl $name {
                /// Wraps an ID that was stored, or that the engine's own code chose.
                pub fn new(text: impl Into<String>) -> Self {
                    Self(text.into())
                }

                pub fn as_str(&self) -> &str {
                    &self.0
                }
            }

            impl fmt::Display for $name {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    f.write_str(&self.0)
                }
            }
        )*
    };
}

text_ids! {
    /// Names an installed plugin, as `user.<uuid>`.
    PluginId;
    /// Names a conversation. The host chooses it, as 1 to 1024 bytes of text.
    #[serde(try_from = "HostId")]
    SessionId;
    /// Names one run of a hook.
    RunId;
}

/// Any other ID that the host chooses. Its length is limited to keep journal rows and events small.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct HostId(pub String);

impl TryFrom<String> for HostId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if (1..=1024).contains(&text.len()) { Ok(Self(text)) } else { Err("expected 1 to 1024 bytes of text") }
    }
}

impl From<HostId> for SessionId {
    fn from(id: HostId) -> Self {
        Self(id.0)
    }
}

const USER_PREFIX: &str = "user.";

impl PluginId {
    pub fn from_uuid(uuid: impl fmt::Display) -> Self {
        Self(format!("{USER_PREFIX}{uuid}"))
    }

    pub fn uuid(&self) -> &str {
        self.0.strip_prefix(USER_PREFIX).unwrap_or(&self.0)
    }

    /// Enough of the ID to tell apart two plugins that have the same name.
    pub fn short(&self) -> String {
        self.uuid().chars().take(8).collect()
    }

    /// The public ID of this plugin's server with the declared name `name`.
    pub fn server_id(&self, name: &str) -> String {
        format!("{self}.{name}")
    }

    /// Splits the result of [`Self::server_id`] into the plugin and the declared name.
    pub fn split_server_id(server_id: &str) -> Option<(Self, &str)> {
        let (uuid, name) = server_id.strip_prefix(USER_PREFIX)?.split_once('.')?;
        Some((Self::from_uuid(uuid), name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_id_splits_even_if_its_name_has_dots() {
        let plugin = PluginId::from_uuid("0123-abcd");
        assert_eq!(PluginId::split_server_id(&plugin.server_id("a.b")), Some((plugin, "a.b")));
        assert_eq!(PluginId::split_server_id("notes"), None);
    }
}
