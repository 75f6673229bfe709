//! OAuth 2.1 for remote servers. rmcp discovers, registers and builds the authorization request.
//! Token requests are made here, because recovery depends on their exact errors.

mod authorization;
mod callback;
mod discovery;
mod host_client;
mod renewal;
mod sign_in;
mod token;
mod unattended;

pub use host_client::{HostClient, HostClients};
pub use renewal::{AccountLock, Renewal, bearer};
use rmcp::transport::auth::AuthorizationMetadata;
use serde::{Deserialize, Serialize};
pub use sign_in::{NoSignIn, SignIns};
pub use unattended::UnattendedToken;
use url::Url;

/// A client at one authorization server, and its tokens. Stored encrypted, so a new field needs a default.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    client_id: String,
    client_secret: Option<String>,
    secret_in: SecretIn,
    /// Whether we registered it, and so may replace it.
    is_dynamic: bool,
    /// Its last sign-in never came back, which is all that we see of a server that has forgotten the client.
    is_in_doubt: bool,
    redirect_uri: String,
    token_endpoint: String,
    revocation_endpoint: Option<String>,
    pub grant: Option<Grant>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum SecretIn {
    Header,
    Body,
    Nowhere,
}

impl SecretIn {
    fn supported_by(metadata: &AuthorizationMetadata) -> Self {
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
    access_token: String,
    refresh_token: Option<String>,
    /// In milliseconds since 1970, a little before the access token expires.
    renew_at: Option<u64>,
    scopes: Vec<String>,
    /// A refresh names the same resource as the sign-in did.
    resource: String,
    /// The address of the server that the grant was given for. A grant from the first release has none, and relies on
    /// being dropped when the address changes.
    #[serde(default)]
    server_url: Option<String>,
}

impl Grant {
    /// What is about to be asked for. It has no tokens yet.
    fn requested(scopes: Vec<String>, resource: String, server_url: &Url) -> Self {
        let server_url = Some(server_url.to_string());
        Self { access_token: String::new(), refresh_token: None, renew_at: None, scopes, resource, server_url }
    }

    fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|time| time <= token::now_ms())
    }

    /// Whether its tokens may be sent to `server_url`. They never leave the origin that they were given for.
    fn is_for(&self, server_url: &Url) -> bool {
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
