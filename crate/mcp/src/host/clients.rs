//! The OAuth clients that the app has registered itself.

use std::collections::BTreeMap;

use ape_format::{Error, Result, Secret, check_url};
use jsonwebtoken::{Algorithm, AlgorithmFamily, EncodingKey};
use serde::Deserialize;
use ts_rs::TS;
use url::Url;

const ASSERTION_LIFETIME_SECONDS: u64 = 300;

/// It is used ahead of a client that the package names.
#[derive(Clone, Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[ts(optional_fields, rename = "OAuthClient")]
pub struct HostClient {
    pub client_id: Option<String>,
    #[ts(type = "string", optional)]
    pub client_secret: Option<Secret>,
    /// The redirect address is then `http://localhost:<port>/callback`.
    pub callback_port: Option<u16>,
    /// The one issuer to accept, even if its metadata is found at another address.
    pub issuer: Option<String>,
    /// The authorization server's metadata document, where discovery would not find it.
    pub metadata_url: Option<String>,
    pub scopes: Option<Vec<String>>,
    /// Gets tokens as the app itself, with no user and no browser. It needs `clientSecret` or `privateKey`.
    pub client_credentials: Option<bool>,
    /// Proves the client with a signed assertion, where tokens are got without a browser.
    pub private_key: Option<PrivateKey>,
    /// Gets tokens with no browser, for the user whose ID token `handlers.identityToken` gives.
    pub identity_provider: Option<IdentityProvider>,
}

#[derive(Clone, Debug, Deserialize, TS)]
#[serde(deny_unknown_fields)]
#[ts(rename = "OAuthPrivateKey")]
pub struct PrivateKey {
    /// In PKCS #8.
    #[ts(type = "string")]
    pub pem: Secret,
    #[ts(type = "'ES256' | 'ES384' | 'RS256' | 'RS384' | 'RS512' | 'PS256' | 'PS384' | 'PS512' | 'EdDSA'")]
    pub algorithm: Algorithm,
}

#[derive(Clone, Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[ts(optional_fields, rename = "OAuthIdentityProvider")]
pub struct IdentityProvider {
    pub token_endpoint: String,
    /// The app's client at the identity provider.
    pub client_id: String,
    #[ts(type = "string", optional)]
    pub client_secret: Option<Secret>,
}

impl PrivateKey {
    /// RFC 7523, section 2.2. `None` if the key does not suit its algorithm.
    pub(crate) fn assertion(&self, client_id: &str, audience: &str) -> Option<String> {
        let now = jsonwebtoken::get_current_timestamp();
        let claims = serde_json::json!({ "iss": client_id, "sub": client_id, "aud": audience, "iat": now,
            "exp": now + ASSERTION_LIFETIME_SECONDS, "jti": uuid::Uuid::new_v4().to_string() });
        jsonwebtoken::encode(&jsonwebtoken::Header::new(self.algorithm), &claims, &self.signing_key()?).ok()
    }

    fn signing_key(&self) -> Option<EncodingKey> {
        let pem = self.pem.expose().trim_start_matches('\u{feff}').as_bytes();
        match self.algorithm.family() {
            AlgorithmFamily::Ec => EncodingKey::from_ec_pem(pem).ok(),
            AlgorithmFamily::Rsa => EncodingKey::from_rsa_pem(pem).ok(),
            AlgorithmFamily::Ed => EncodingKey::from_ed_pem(pem).ok(),
            _ => None,
        }
    }
}

impl HostClient {
    pub(crate) fn is_unattended(&self) -> bool {
        self.client_credentials == Some(true) || self.identity_provider.is_some()
    }

    /// Whether the authorization server is sent something that must not reach another.
    pub(crate) fn has_secrets(&self) -> bool {
        self.client_secret.is_some() || self.is_unattended()
    }

    /// The field at fault, and what is wrong with it.
    fn fault(&self, has_identity_handler: bool) -> Option<(&'static str, String)> {
        let provider = self.identity_provider.as_ref();
        let addresses = [
            ("issuer", self.issuer.as_ref()),
            ("metadataUrl", self.metadata_url.as_ref()),
            ("identityProvider.tokenEndpoint", provider.map(|provider| &provider.token_endpoint)),
        ];
        for (field, address) in addresses {
            if let Some(Err(why)) = address.map(|address| check_url(address)) {
                return Some((field, format!("the address {why}")));
            }
        }
        let has_proof = self.client_secret.is_some() || self.private_key.is_some();
        let (field, why) = match &self.private_key {
            _ if self.client_id.as_ref().is_some_and(|id| id.trim().is_empty()) => ("clientId", "it is empty"),
            _ if self.client_id.is_none() && (has_proof || self.is_unattended()) => ("clientId", "it is needed here"),
            _ if self.client_credentials == Some(true) && !has_proof => {
                ("clientCredentials", "it needs `clientSecret` or `privateKey`")
            }
            _ if provider.is_some() && self.client_credentials == Some(true) => {
                ("identityProvider", "give either this or `clientCredentials`")
            }
            _ if provider.is_some() && !has_identity_handler => {
                ("identityProvider", "it needs `handlers.identityToken`")
            }
            Some(_) if !self.is_unattended() => ("privateKey", "it needs `clientCredentials` or `identityProvider`"),
            Some(key) if key.assertion("", "").is_none() => {
                ("privateKey", "expected a PKCS #8 key, in PEM, for its algorithm")
            }
            _ => return None,
        };
        Some((field, why.to_owned()))
    }
}

/// By the origin of the MCP server that each is for.
#[derive(Default)]
pub struct HostClients(BTreeMap<String, HostClient>);

impl HostClients {
    pub fn new(clients: BTreeMap<String, HostClient>, has_identity_handler: bool) -> Result<Self> {
        let mut by_origin = BTreeMap::new();
        for (address, client) in clients {
            let url = check_url(&address).ok().filter(|url| url.path() == "/" && url.query().is_none());
            let expected = "each key must be a server's origin, such as https://mcp.example";
            let origin =
                url.ok_or_else(|| Error::invalid_request("oauth.clients", expected))?.origin().ascii_serialization();
            if let Some((field, why)) = client.fault(has_identity_handler) {
                return Err(Error::invalid_request(&format!("oauth.clients.{origin}.{field}"), why));
            }
            by_origin.insert(origin, client);
        }
        Ok(Self(by_origin))
    }

    pub(crate) fn for_server(&self, server_url: &Url) -> Option<&HostClient> {
        self.0.get(&server_url.origin().ascii_serialization())
    }
}
