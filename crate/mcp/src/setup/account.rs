//! What a sign-in leaves: a client at the authorization server, and its tokens.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use rmcp::transport::auth::AuthorizationMetadata;
use serde::{Deserialize, Serialize};
use url::Url;

/// A client at one authorization server, and its tokens. Stored encrypted, so a new field needs a default.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    pub client_id: String,
    pub client_secret: Option<String>,
    pub secret_in: SecretIn,
    /// Whether we registered it, and so may replace it.
    pub is_dynamic: bool,
    /// Its last sign-in never came back, which is all that we see of a server that has forgotten the client.
    pub is_in_doubt: bool,
    pub redirect_uri: String,
    pub token_endpoint: String,
    pub revocation_endpoint: Option<String>,
    pub grant: Option<Grant>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SecretIn {
    Header,
    Body,
    Nowhere,
}

impl SecretIn {
    pub fn supported_by(metadata: &AuthorizationMetadata) -> Self {
        let methods = metadata
            .additional_fields
            .get("token_endpoint_auth_methods_supported")
            .and_then(|methods| methods.as_array());
        let supports = |method: &str| methods.is_none_or(|methods| methods.contains(&method.into()));
        if supports("client_secret_basic") {
            Self::Header
        } else if supports("client_secret_post") {
            Self::Body
        } else {
            Self::Nowhere
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// In milliseconds since 1970, a little before the access token expires.
    pub renew_at: Option<u64>,
    pub scopes: Vec<String>,
    /// A refresh names the same resource as the sign-in did.
    pub resource: String,
    /// The address of the server that the grant was given for. A stored grant may lack it, and no migration can
    /// add it without the key. Such a grant is still dropped when the address changes.
    #[serde(default)]
    pub server_url: Option<String>,
}

impl Grant {
    /// What is about to be asked for. It has no tokens yet.
    pub fn requested(scopes: Vec<String>, resource: String, server_url: &Url) -> Self {
        let server_url = Some(server_url.to_string());
        Self { access_token: String::new(), refresh_token: None, renew_at: None, scopes, resource, server_url }
    }

    pub fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|time| time <= now_ms())
    }

    /// Whether its tokens may be sent to `server_url`. They never leave the origin that they were given for.
    pub fn is_for(&self, server_url: &Url) -> bool {
        let Some(granted) = &self.server_url else { return true };
        Url::parse(granted).is_ok_and(|granted| {
            granted.origin() == server_url.origin() && (granted.path() == server_url.path() || self.covers(server_url))
        })
    }

    /// Whether `server_url` lies within the resource that was granted.
    pub fn covers(&self, server_url: &Url) -> bool {
        Url::parse(&self.resource).is_ok_and(|resource| {
            let rest = server_url.path().strip_prefix(resource.path().trim_end_matches('/'));
            resource.origin() == server_url.origin()
                && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        })
    }
}

impl Account {
    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        let tokens = self.grant.iter().flat_map(|grant| grant.refresh_token.iter().chain([&grant.access_token]));
        self.client_secret.iter().chain(tokens)
    }
}

/// The lock is held during a fetch, so that all who wait share it.
#[derive(Default)]
pub struct UnattendedToken(pub parking_lot::Mutex<Arc<tokio::sync::Mutex<Option<Grant>>>>);

impl UnattendedToken {
    /// A fetch under way is forgotten too, as the app's user may have changed since it began.
    pub fn forget(&self) {
        *self.0.lock() = Arc::default();
    }
}

pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as u64)
}
