//! Tokens that the app gets with no browser: the client credentials and enterprise authorization extensions of MCP.
//!
//! They can be fetched again at any time, so they are kept only in memory.

use ape_format::{Error, ErrorCode, Result, Secret};
use ape_net::HttpClient;
use serde_json::json;
use url::Url;

use super::authorization::without_keys;
use super::discovery::Discovery;

use super::token::{Failure, TokenClient};

use crate::declared::Declared;
use crate::host::{HostClient, IdentityProvider};
use crate::setup::{Grant, SecretIn};

impl Declared {
    pub(crate) fn unattended_client(&self, server_url: &Url) -> Option<&HostClient> {
        self.host.oauth_clients.for_server(server_url).filter(|client| client.is_unattended())
    }

    /// The first request goes without a token, because the server's refusal says where to get one.
    pub(crate) async fn unattended_bearer(
        &self,
        client: &HostClient,
        http: &HttpClient,
        server_url: &Url,
        keys: &[String],
        rejected: Option<&str>,
    ) -> Result<Option<String>> {
        let slot = self.unattended_token.0.lock().clone();
        let mut held = slot.lock().await;
        held.take_if(|grant| !grant.is_for(server_url));
        let needs_token = match &*held {
            Some(grant) => rejected == Some(&grant.access_token) || grant.is_due(),
            None => rejected.is_some(),
        };
        if needs_token {
            let grant = self.fetch_token(client, http, server_url, keys).await.map_err(|failure| match failure {
                Failure::Other(why) => {
                    Error::new(ErrorCode::ServerUnavailable, format!("The app could not get a token just now ({why})."))
                }
                Failure::Grant(why) | Failure::Client(why) => Error::new(
                    ErrorCode::AuthRequired,
                    format!("The app was refused a token ({why}). See `oauth.clients`."),
                ),
            })?;
            self.credentials.hide_token(&grant.access_token);
            *held = Some(grant);
        }
        Ok(held.as_ref().map(|grant| grant.access_token.clone()))
    }

    async fn fetch_token(
        &self,
        client: &HostClient,
        http: &HttpClient,
        server_url: &Url,
        keys: &[String],
    ) -> Result<Grant, Failure> {
        let discovery = Discovery::new(http.clone(), server_url, Some(client));
        let challenge = self.credentials.renewal.challenge();
        let (manager, metadata) =
            discovery.run(client.metadata_url.as_deref(), challenge.as_deref()).await.map_err(Failure::Other)?;
        let scopes = match &client.scopes {
            Some(scopes) => scopes.clone(),
            None => {
                manager.select_initial_scopes(&[]).await.into_iter().filter(|scope| scope != "offline_access").collect()
            }
        };
        let base = Grant::requested(scopes, without_keys(&discovery.resource(), keys), server_url);
        let issuer = metadata.issuer.as_deref().unwrap_or(&metadata.token_endpoint);
        let client_id = client.client_id.as_deref().unwrap_or_default();

        let mut fields = match &client.identity_provider {
            None => vec![("grant_type", "client_credentials".to_owned())],
            Some(provider) => vec![
                ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer".to_owned()),
                ("assertion", self.exchange_identity(provider, http, issuer, &base).await?),
            ],
        };
        if !base.scopes.is_empty() {
            fields.push(("scope", base.scopes.join(" ")));
        }
        if let Some(key) = &client.private_key {
            fields.push(("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer".to_owned()));
            fields.push((
                "client_assertion",
                key.assertion(client_id, issuer)
                    .ok_or_else(|| Failure::Client("`privateKey` cannot sign".to_owned()))?,
            ));
        }
        let secret = client.client_secret.as_ref().filter(|_| client.private_key.is_none()).map(Secret::expose);
        let assertions = fields.iter().filter(|(name, _)| name.ends_with("assertion")).map(|(_, value)| value.as_str());
        assertions.chain(secret).for_each(|secret| self.credentials.hide_token(secret));
        let fields: Vec<_> = fields.iter().map(|(name, value)| (*name, value.as_str())).collect();
        let token_client = TokenClient { id: client_id, secret, secret_in: SecretIn::supported_by(&metadata) };
        token_client.request_tokens(http, &metadata.token_endpoint, &fields, &base).await
    }

    /// Trades the user's ID token for a grant that names this one server (RFC 8693). Only the identity provider that
    /// the app names ever sees the ID token.
    async fn exchange_identity(
        &self,
        provider: &IdentityProvider,
        http: &HttpClient,
        audience: &str,
        base: &Grant,
    ) -> Result<String, Failure> {
        let no_token = || Failure::Grant("`handlers.identityToken` gave no token".to_owned());
        let ask = self.host.identity_token.as_ref().ok_or_else(no_token)?;
        let answer =
            ask(json!({ "serverName": self.id, "tokenEndpoint": provider.token_endpoint })).await.unwrap_or_default();
        let id_token = answer.as_str().ok_or_else(no_token)?;
        let secret = provider.client_secret.as_ref().map(Secret::expose);
        secret.into_iter().chain([id_token]).for_each(|secret| self.credentials.hide_token(secret));
        let scope = base.scopes.join(" ");
        let mut fields = vec![
            ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
            ("requested_token_type", "urn:ietf:params:oauth:token-type:id-jag"),
            ("subject_token_type", "urn:ietf:params:oauth:token-type:id_token"),
            ("subject_token", id_token),
            ("audience", audience),
            ("scope", &scope),
        ];
        fields.retain(|(_, value)| !value.is_empty());
        let client = TokenClient { id: &provider.client_id, secret, secret_in: SecretIn::Header };
        Ok(client.request_tokens(http, &provider.token_endpoint, &fields, base).await?.access_token)
    }
}
