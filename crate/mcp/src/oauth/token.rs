//! Requests to the token and revocation endpoints: RFC 6749 and RFC 7009.

use std::time::Duration;

use ape_format::check_url;
use ape_net::HttpClient;
use http::header::{ACCEPT, CONTENT_TYPE};
use reqwest::Response;
use serde_json::Value;
use url::form_urlencoded;

use crate::message::read_body;
use crate::setup::{Account, Grant, SecretIn, now_ms};

pub const MAX_BODY: usize = 1 << 20;
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

pub enum Failure {
    /// The grant is dead.
    Grant(String),
    /// The client is dead, and its grant with it.
    Client(String),
    /// Says nothing about either, as in an outage.
    Other(String),
}

/// A client, and how it proves itself.
pub(super) struct TokenClient<'a> {
    pub id: &'a str,
    pub secret: Option<&'a str>,
    pub secret_in: SecretIn,
}

impl TokenClient<'_> {
    async fn post(
        &self,
        http: &HttpClient,
        endpoint: &str,
        fields: &[(&str, &str)],
        patience: Duration,
    ) -> Result<Response, String> {
        let url = check_url(endpoint).map_err(|why| format!("its address {why}"))?;
        let mut request = http
            .request(http::Method::POST, url)
            .timeout(patience)
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let mut fields = fields.to_vec();
        let encode = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        match (self.secret, self.secret_in) {
            (Some(secret), SecretIn::Header) => request = request.basic_auth(encode(self.id), Some(encode(secret))),
            (Some(secret), SecretIn::Body) => fields.extend([("client_id", self.id), ("client_secret", secret)]),
            (None, _) | (_, SecretIn::Nowhere) => fields.push(("client_id", self.id)),
        }
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        http.send(request.body(body)).await
    }

    /// `base` supplies the resource, and whatever the answer leaves out.
    pub async fn request_tokens(
        &self,
        http: &HttpClient,
        endpoint: &str,
        fields: &[(&str, &str)],
        base: &Grant,
    ) -> Result<Grant, Failure> {
        let fields = [fields, &[("resource", base.resource.as_str())]].concat();
        let response = self.post(http, endpoint, &fields, REQUEST_TIMEOUT).await.map_err(Failure::Other)?;
        let status = response.status();
        let body =
            read_body(response, MAX_BODY).await.map_err(|error| Failure::Other(error.message))?.unwrap_or_default();
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let text = |key: &str| answer.get(key).and_then(Value::as_str).filter(|text| !text.is_empty());

        if let Some(access_token) = text("access_token").filter(|_| status.is_success()) {
            let lifetime = answer["expires_in"]
                .as_f64()
                .or_else(|| text("expires_in")?.parse().ok())
                .map(|seconds: f64| (seconds * 1000.0) as u64);
            return Ok(Grant {
                access_token: access_token.to_owned(),
                refresh_token: text("refresh_token").map(str::to_owned).or_else(|| base.refresh_token.clone()),
                renew_at: lifetime.map(|lifetime| now_ms().saturating_add(lifetime - (lifetime / 10).min(30_000))),
                scopes: text("scope")
                    .map_or_else(|| base.scopes.clone(), |scope| scope.split_whitespace().map(str::to_owned).collect()),
                resource: base.resource.clone(),
                server_url: base.server_url.clone(),
            });
        }
        let why = [Some(format!("HTTP {status}").as_str()), text("error"), text("error_description")]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(", ");
        Err(match text("error").filter(|_| !status.is_server_error()) {
            Some("invalid_client" | "unauthorized_client") => Failure::Client(why),
            Some("invalid_grant" | "invalid_scope" | "invalid_target" | "access_denied") => Failure::Grant(why),
            // Some servers answer a dead refresh token with `invalid_request`, or with no code at all.
            _ if matches!(status.as_u16(), 400 | 401) => Failure::Grant(why),
            _ => Failure::Other(why),
        })
    }
}

impl Account {
    fn client(&self) -> TokenClient<'_> {
        TokenClient { id: &self.client_id, secret: self.client_secret.as_deref(), secret_in: self.secret_in }
    }

    pub(super) async fn request_tokens(
        &self,
        http: &HttpClient,
        fields: &[(&str, &str)],
        base: &Grant,
    ) -> Result<Grant, Failure> {
        self.client().request_tokens(http, &self.token_endpoint, fields, base).await
    }

    /// Does nothing if the server offers no revocation. The error is a clause.
    pub(crate) async fn revoke(&self, http: &HttpClient) -> Result<(), String> {
        let Some((endpoint, grant)) = self.revocation_endpoint.as_ref().zip(self.grant.as_ref()) else { return Ok(()) };
        let token = grant.refresh_token.as_ref().unwrap_or(&grant.access_token);
        let status = self.client().post(http, endpoint, &[("token", token)], Duration::from_secs(5)).await?.status();
        if status.is_success() { Ok(()) } else { Err(format!("HTTP {status}")) }
    }

    /// What is left of the account after `failure`.
    pub(super) fn after(self, failure: &Failure) -> Option<Self> {
        match failure {
            Failure::Client(_) => None,
            Failure::Grant(_) => Some(Self { grant: None, ..self }),
            Failure::Other(_) => Some(self),
        }
    }
}
