//! rmcp's OAuth requests, over the host's network policy.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use ape_format::check_url;
use ape_net::McpClient;
use rmcp::transport::auth::{
    AuthorizationMetadata, OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientError, OAuthHttpClientFuture,
    OAuthHttpRequest,
};
use url::Url;

use super::SecretIn;
use super::token::{MAX_BODY, PATIENCE};
use crate::transport::read_body;

pub struct Discovery {
    http: McpClient,
    policy: OAuthAddressPolicy,
    met_resource_metadata: AtomicBool,
    registered_method: OnceLock<SecretIn>,
}

impl Discovery {
    /// A company's sign-in service may be on its private network. Only a local server may name a local one.
    pub fn new(http: McpClient, server: &Url) -> Self {
        Self {
            http,
            policy: OAuthAddressPolicy::new(server).allowing_private_addresses(),
            met_resource_metadata: AtomicBool::new(false),
            registered_method: OnceLock::new(),
        }
    }

    /// The addresses come from the server, so each is judged before it is used or shown.
    pub fn check(&self, address: &str) -> Result<Url, String> {
        let url = check_url(address).map_err(|why| format!("an address of its authorization server {why}"))?;
        let is_allowed = match url.host_str() {
            Some("localhost") => self.policy.allows_resolved_ip(std::net::Ipv4Addr::LOCALHOST.into()),
            _ => self.policy.allows_url(&url),
        };
        if is_allowed { Ok(url) } else { Err("a remote server may not name a local address for signing in".to_owned()) }
    }

    pub async fn metadata_at(&self, address: &str) -> Result<AuthorizationMetadata, String> {
        let request = reqwest::Request::new(http::Method::GET, self.check(address)?);
        let response = self.send(request).await.map_err(|error| error.to_string())?;
        serde_json::from_slice(response.body())
            .map_err(|_| format!("`authServerMetadataUrl` gave no metadata (HTTP {})", response.status()))
    }

    /// How a registration said that its client authenticates. rmcp does not pass that on.
    pub(super) fn registered_method(&self) -> Option<SecretIn> {
        self.registered_method.get().copied()
    }

    /// MCP 2025-03-26 had no resource metadata, and let the document at the server's root name any issuer there.
    pub async fn legacy_metadata(&self, server: &Url) -> Option<AuthorizationMetadata> {
        let address = server
            .join("/.well-known/oauth-authorization-server")
            .ok()
            .filter(|_| !self.met_resource_metadata.load(Ordering::Relaxed))?;
        let metadata = self.metadata_at(address.as_str()).await.ok()?;
        (Url::parse(metadata.issuer.as_deref()?).ok()?.origin() == server.origin()).then_some(metadata)
    }

    async fn send(&self, mut request: reqwest::Request) -> Result<http::Response<Vec<u8>>, OAuthHttpClientError> {
        self.check(request.url().as_str())?;
        *request.timeout_mut() = Some(PATIENCE);
        let response = self.http.execute(request).await.map_err(ape_net::explain)?;
        let mut answer = http::Response::new(Vec::new());
        (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
        // Discovery also asks the MCP address itself, which may answer with a stream that never ends.
        if !response.headers().get("content-type").is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
        {
            *answer.body_mut() = read_body(response, MAX_BODY).await?.ok_or("the answer is larger than 1 MiB")?;
        }
        let document: serde_json::Value = serde_json::from_slice(answer.body()).unwrap_or_default();
        let _ = match document["token_endpoint_auth_method"].as_str() {
            Some("client_secret_basic") => self.registered_method.set(SecretIn::Header),
            Some("client_secret_post") => self.registered_method.set(SecretIn::Body),
            _ => Ok(()),
        };
        if document.get("resource").is_some() {
            self.met_resource_metadata.store(true, Ordering::Relaxed);
        }
        Ok(answer)
    }
}

impl OAuthHttpClient for Discovery {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move { self.send(reqwest::Request::try_from(request.request).map_err(ape_net::explain)?).await })
    }
}
