//! What both HTTP transports share: configured headers, the live bearer and the meaning of a refusal.

use std::sync::Arc;

use ape_format::text::decode_lossy;
use ape_format::{Error, ErrorCode, Result};
use ape_net::HttpClient;
use http::header::{AUTHORIZATION, CONTENT_TYPE, LOCATION, WWW_AUTHENTICATE};
use http::{HeaderMap, Method, StatusCode};
use reqwest::Response;
use rmcp::transport::auth::WWWAuthenticateParams;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::Wire;
use crate::declared::Declared;
use crate::message::{KEY_REFUSED, read_body, unreachable};
use crate::oauth;
use crate::setup::Filler;

/// The protocol's own, and those that frame a request. A package cannot set them.
const RESERVED: [&str; 9] = [
    "accept",
    "connection",
    "content-length",
    "content-type",
    "host",
    "last-event-id",
    "mcp-protocol-version",
    "mcp-session-id",
    "transfer-encoding",
];

pub struct Remote {
    pub url: Url,
    pub server: Arc<Declared>,
    client: HttpClient,
    wire: Arc<Wire>,
    configured: HeaderMap,
    /// Whether a header or the address carries a key.
    sends_key: bool,
    keys: Vec<String>,
}

impl Remote {
    pub async fn new(server: Arc<Declared>, filler: &Filler<'_>, wire: Arc<Wire>) -> Result<Arc<Self>> {
        let (url, mut configured) = (filler.url()?, filler.headers()?);
        for name in RESERVED {
            configured.remove(name);
        }
        let sends_key = filler.sends_key(&url, &configured);
        Ok(Arc::new(Self {
            client: server.host.network.mcp_client().await?,
            url,
            server,
            wire,
            configured,
            sends_key,
            keys: filler.keys(),
        }))
    }

    /// A 401 means that nothing ran, so the request is repeated once with a renewed token. A request that is
    /// `abandoned` while it waits for its turn or for a token is not sent.
    pub async fn send(
        &self,
        method: Method,
        url: &Url,
        generated: HeaderMap,
        body: Option<Vec<u8>>,
        abandoned: &CancellationToken,
    ) -> Result<Response> {
        // rmcp's worker outlives a handshake that is given up, and would otherwise go on with it.
        let sent = self.wire.closed.run_until_cancelled(self.send_with_bearer(method, url, generated, body, abandoned));
        sent.await.unwrap_or_else(|| Err(Error::new(ErrorCode::ServerUnavailable, "The connection is closed.")))
    }

    async fn send_with_bearer(
        &self,
        method: Method,
        url: &Url,
        generated: HeaderMap,
        body: Option<Vec<u8>>,
        abandoned: &CancellationToken,
    ) -> Result<Response> {
        let mut bearer = self.bearer(None).await?;
        let mut may_renew = bearer.is_some() || self.server.unattended_client(&self.url).is_some();
        loop {
            if abandoned.is_cancelled() {
                return Err(Error::cancelled());
            }
            let mut headers = self.configured.clone();
            headers.extend(generated.clone());
            let mut request = self.client.request(method.clone(), url.clone());
            if let Some(token) = &bearer {
                headers.remove(AUTHORIZATION);
                request = request.bearer_auth(token);
            }
            if let Some(body) = &body {
                request = request.header(CONTENT_TYPE, "application/json").body(body.clone());
            }
            let response = self.client.send(request.headers(headers)).await;
            self.wire.note_status(response.as_ref().ok().map(|response| response.status().as_u16()));
            let response = response.map_err(unreachable)?;
            let values = response.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
            let challenge = values.collect::<Vec<_>>().join(", ");
            if response.status() == StatusCode::UNAUTHORIZED && std::mem::take(&mut may_renew) {
                self.server.credentials.renewal.note_challenge(&challenge);
                bearer = self.bearer(Some(bearer.as_deref().unwrap_or_default())).await?;
                continue;
            }
            let Some(denial) = self.denial(response.status(), &challenge, bearer.is_some()) else {
                return Ok(response);
            };
            self.server.credentials.renewal.note_challenge(&challenge);
            return Err(denial);
        }
    }

    /// `rejected` is the token that the server has just refused. It is empty if none was sent.
    async fn bearer(&self, rejected: Option<&str>) -> Result<Option<String>> {
        match self.server.host.oauth_clients.for_server(&self.url) {
            Some(client) if client.is_unattended() => {
                self.server.unattended_bearer(client, &self.client, &self.url, &self.keys, rejected).await
            }
            client => oauth::bearer(&self.server.credentials, &self.client, &self.url, client, rejected).await,
        }
    }

    /// The error for an answer that only the user can change.
    fn denial(&self, status: StatusCode, challenge: &str, sent_bearer: bool) -> Option<Error> {
        let denied = |why: String| Error::new(ErrorCode::AuthRequired, why);
        let params = WWWAuthenticateParams::parse(challenge, &self.url);
        // A 403 to one call may be about that call alone. To the handshake, it can only be about the caller.
        let refuses_caller =
            status == StatusCode::UNAUTHORIZED || (status == StatusCode::FORBIDDEN && !self.wire.has_shaken_hands());
        match status {
            StatusCode::FORBIDDEN if params.is_insufficient_scope() => {
                let scope = params.scope.unwrap_or_default();
                Some(denied(format!("The server needs more permission ({scope}). Sign in again to grant it.")))
            }
            _ if refuses_caller && self.sends_key && !sent_bearer => {
                let why = format!(
                    "The server refused the saved key (HTTP {}). Check it, and save it again.",
                    status.as_u16()
                );
                Some(denied(why).with(KEY_REFUSED, true))
            }
            StatusCode::UNAUTHORIZED if self.server.unattended_client(&self.url).is_some() => {
                Some(denied("The server refused the app's token. See `oauth.clients`.".to_owned()))
            }
            StatusCode::UNAUTHORIZED => Some(denied("The server needs you to sign in.".to_owned())),
            _ => None,
        }
    }
}

pub fn has_media_type(response: &Response, expected: &str) -> bool {
    let value = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    value.is_some_and(|value| value.trim().eq_ignore_ascii_case(expected))
}

/// An answer that is not a success, and its body.
pub async fn refusal(response: Response) -> (Error, String) {
    let status = response.status();
    let target = response.headers().get(LOCATION).and_then(|value| response.url().join(value.to_str().ok()?).ok());
    let is_page = has_media_type(&response, "text/html");
    let body = decode_lossy(&read_body(response, 64 * 1024).await.ok().flatten().unwrap_or_default()).trim().to_owned();
    let message = match target.filter(|_| status.is_redirection()) {
        Some(target) => format!(
            "The server redirects to {} (HTTP {}). Only a 307 or 308 within the same origin is followed, so that no credential leaves it.",
            target.origin().ascii_serialization(),
            status.as_u16()
        ),
        None if is_page || body.is_empty() => format!("The server answered HTTP {status}."),
        None => format!("The server answered HTTP {status}: {body}"),
    };
    (Error::new(ErrorCode::ServerUnavailable, message).with("status", status.as_u16()), body)
}
