//! Sends rmcp's OAuth requests through the engine's HTTP client, so that the host's network policy applies.

use std::sync::{Arc, OnceLock};

use ape_format::{check_url, with_causes};
use ape_net::HttpClient;
use rmcp::transport::auth::{
    AuthorizationManager, AuthorizationMetadata, OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientError,
    OAuthHttpClientFuture, OAuthHttpRequest,
};
use url::Url;

use super::token::{MAX_BODY, REQUEST_TIMEOUT};

use crate::host::HostClient;
use crate::message::read_body;
use crate::setup::SecretIn;

pub struct Discovery {
    http: HttpClient,
    server_url: Url,
    policy: OAuthAddressPolicy,
    /// The one issuer that the app accepts, if it names one.
    issuer: Option<String>,
    /// Whether the app's client has a secret, which a document must not get merely by claiming that issuer.
    has_secrets: bool,
    /// What has passed through that rmcp does not hand back: a document of that issuer and where it came from, the
    /// resource that the server says it is, and how a registered client must prove itself.
    issuer_metadata: OnceLock<AuthorizationMetadata>,
    issuer_origin: OnceLock<url::Origin>,
    resource: OnceLock<String>,
    registered_method: OnceLock<SecretIn>,
}

impl Discovery {
    /// Private addresses are allowed, because a company's sign-in service may be on its own network.
    /// Loopback addresses are allowed only if the MCP server is itself on this machine.
    pub fn new(http: HttpClient, server_url: &Url, host_client: Option<&HostClient>) -> Arc<Self> {
        Arc::new(Self {
            http,
            server_url: server_url.clone(),
            policy: OAuthAddressPolicy::new(server_url).allowing_private_addresses(),
            issuer: host_client.and_then(|client| client.issuer.clone()),
            has_secrets: host_client.is_some_and(HostClient::has_secrets),
            issuer_metadata: OnceLock::new(),
            issuer_origin: OnceLock::new(),
            resource: OnceLock::new(),
            registered_method: OnceLock::new(),
        })
    }

    /// Finds the authorization server, unless `metadata_url` names it. The error is a clause.
    pub async fn run(
        self: &Arc<Self>,
        metadata_url: Option<&str>,
        challenge: Option<&str>,
    ) -> Result<(AuthorizationManager, AuthorizationMetadata), String> {
        let manager = AuthorizationManager::new_with_oauth_http_client(self.server_url.clone(), self.clone()).await;
        let mut manager = manager.map_err(|error| with_causes(&error))?;
        let mut found = match metadata_url {
            Some(address) => self.metadata_at(address).await,
            None => match manager.resolve_metadata_from_challenge(challenge).await {
                Ok(resolved) => Ok(resolved.metadata),
                Err(error) => self.legacy_metadata().await.ok_or_else(|| with_causes(&error)),
            },
        };
        if let Some(issuer) = &self.issuer {
            // rmcp refuses metadata whose issuer is not the address that it was found at, as RFC 8414 demands.
            let why = found.err().unwrap_or_else(|| "the server names another".to_owned());
            found = self
                .issuer_metadata
                .get()
                .cloned()
                .ok_or_else(|| format!("the app accepts only the issuer {issuer}, but {why}"));
        }
        let metadata = found?;
        if let Some(issuer) = self.issuer.as_deref().filter(|_| self.has_secrets && metadata_url.is_none()) {
            let origin = |address: &str| Url::parse(address).ok().map(|url| url.origin());
            if ![origin(issuer), Some(self.server_url.origin())].contains(&origin(&metadata.token_endpoint))
                && self.issuer_origin.get() != origin(issuer).as_ref()
            {
                return Err(format!(
                    "a document that is not served by {issuer} claims to be that issuer's; to trust it, name it in `metadataUrl`"
                ));
            }
        }
        self.check(&metadata.token_endpoint)?;
        manager.set_metadata(metadata.clone());
        Ok((manager, metadata))
    }

    /// The resource that the server says it is, or else its address without the query.
    pub fn resource(&self) -> String {
        let is_own =
            |resource: &&String| Url::parse(resource).is_ok_and(|url| url.origin() == self.server_url.origin());
        let resource = self.resource.get().filter(is_own).map_or(self.server_url.as_str(), String::as_str);
        resource.split('?').next().unwrap_or_default().to_owned()
    }

    /// Checks an address that the server supplied. Each must pass before it is requested or shown to the user.
    pub fn check(&self, address: &str) -> Result<Url, String> {
        let url = check_url(address).map_err(|why| format!("an address of its authorization server {why}"))?;
        let is_allowed = match url.host_str() {
            Some("localhost") => self.policy.allows_resolved_ip(std::net::Ipv4Addr::LOCALHOST.into()),
            _ => self.policy.allows_url(&url),
        };
        if is_allowed { Ok(url) } else { Err("a remote server may not name a local address for signing in".to_owned()) }
    }

    async fn metadata_at(&self, address: &str) -> Result<AuthorizationMetadata, String> {
        let request = reqwest::Request::new(http::Method::GET, self.check(address)?);
        let response = self.send(request).await.map_err(|error| error.to_string())?;
        serde_json::from_slice(response.body())
            .map_err(|_| format!("the configured address gave no metadata (HTTP {})", response.status()))
    }

    /// The authentication method that client registration returned. It is recorded here because rmcp drops it.
    pub(super) fn registered_method(&self) -> Option<SecretIn> {
        self.registered_method.get().copied()
    }

    /// Fetches the metadata at the server's root, for a server that has no resource metadata, as in
    /// MCP 2025-03-26. That document may name any issuer on the server's own origin.
    async fn legacy_metadata(&self) -> Option<AuthorizationMetadata> {
        let server = &self.server_url;
        if self.resource.get().is_some() {
            return None;
        }
        let address = server.join("/.well-known/oauth-authorization-server").ok()?;
        let metadata = self.metadata_at(address.as_str()).await.ok()?;
        let issuer = Url::parse(metadata.issuer.as_deref()?).ok()?;
        if issuer.origin() == server.origin() { Some(metadata) } else { None }
    }

    async fn send(&self, mut request: reqwest::Request) -> Result<http::Response<Vec<u8>>, OAuthHttpClientError> {
        self.check(request.url().as_str())?;
        let origin = request.url().origin();
        *request.timeout_mut() = Some(REQUEST_TIMEOUT);
        let response = self.http.execute(request).await?;
        let mut answer = http::Response::new(Vec::new());
        *answer.status_mut() = response.status();
        *answer.headers_mut() = response.headers().clone();
        // Discovery also asks the MCP address itself, which may answer with a stream that never ends.
        let is_event_stream = response
            .headers()
            .get("content-type")
            .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        if !is_event_stream {
            *answer.body_mut() = read_body(response, MAX_BODY).await?.ok_or("the answer is larger than 1 MiB")?;
        }
        let document: serde_json::Value = serde_json::from_slice(answer.body()).unwrap_or_default();
        let method = match document["token_endpoint_auth_method"].as_str() {
            Some("client_secret_basic") => Some(SecretIn::Header),
            Some("client_secret_post") => Some(SecretIn::Body),
            _ => None,
        };
        if let Some(method) = method {
            let _ = self.registered_method.set(method);
        }
        if let Some(resource) = document.get("resource") {
            let _ = self.resource.set(resource.as_str().unwrap_or_default().to_owned());
        }
        if let Some((accepted, named)) = self.issuer.as_deref().zip(document["issuer"].as_str())
            && accepted.trim_end_matches('/') == named.trim_end_matches('/')
            && let Ok(metadata) = serde_json::from_value(document)
        {
            let _ = self.issuer_metadata.set(metadata);
            let _ = self.issuer_origin.set(origin);
        }
        Ok(answer)
    }
}

impl OAuthHttpClient for Discovery {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move { self.send(reqwest::Request::try_from(request.request).map_err(ape_net::explain)?).await })
    }
}
