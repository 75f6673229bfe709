//! HTTP with SSE: https://modelcontextprotocol.io/specification/2024-11-05/basic/transports
//!
//! The stream is the session. When it ends, so does the connection, and a new one shakes hands anew.

use std::sync::Arc;

use ape_format::{Error, ErrorCode, Result};
use futures::StreamExt;
use http::header::ACCEPT;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::events::{Events, events};
use super::remote::{has_media_type, refusal};
use super::{Remote, Wire};

pub struct LegacySse {
    remote: Arc<Remote>,
    wire: Arc<Wire>,
    endpoint: Url,
    events: Events,
}

fn unavailable(why: &str) -> Error {
    Error::new(ErrorCode::ServerUnavailable, why)
}

impl LegacySse {
    pub async fn connect(remote: Arc<Remote>, wire: Arc<Wire>) -> Result<Self> {
        let accept = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("text/event-stream"))]);
        let response = remote.send(Method::GET, &remote.url, accept, None, &CancellationToken::new()).await?;
        if !response.status().is_success() {
            return Err(refusal(response).await.0);
        }
        if !has_media_type(&response, "text/event-stream") {
            return Err(unavailable("The server's answer is not an event stream. Check its address and transport."));
        }
        let (base, ending) = (response.url().clone(), wire.clone());
        let mut events = events(response.bytes_stream(), wire.clone(), None, move |error| ending.end(error));
        while let Some(Ok(event)) = events.next().await {
            if event.event.as_deref() == Some("endpoint") {
                let endpoint = base
                    .join(event.data.unwrap_or_default().trim())
                    .ok()
                    .filter(|url| url.origin() == remote.url.origin());
                let endpoint = endpoint.ok_or_else(|| {
                    unavailable("The server names an endpoint on another origin, where no credential may go.")
                })?;
                return Ok(Self { remote, wire, endpoint, events });
            }
        }
        Err(wire
            .end_cause()
            .unwrap_or_else(|| unavailable("The server's event stream ended before it named an endpoint.")))
    }
}

impl Transport<RoleClient> for LegacySse {
    type Error = Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<()>> + Send + 'static {
        let abandoned = self.wire.sending(&message);
        let (remote, wire, endpoint) = (self.remote.clone(), self.wire.clone(), self.endpoint.clone());
        async move {
            let body = serde_json::to_vec(&message).map_err(Error::internal)?;
            let response = remote.send(Method::POST, &endpoint, HeaderMap::new(), Some(body), &abandoned).await;
            wire.sent(&message);
            let (error, ends_session) = match response {
                Ok(response) if response.status().is_success() => return Ok(()),
                Ok(response) if response.status() == StatusCode::NOT_FOUND => (refusal(response).await.0, true),
                Ok(response) => (refusal(response).await.0, false),
                Err(error) => (error.clone(), error.code == ErrorCode::AuthRequired),
            };
            if ends_session {
                wire.end(error.clone());
            }
            Err(error)
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while let Some(Ok(event)) = self.events.next().await {
            let data = event.data.filter(|_| event.event.as_deref().is_none_or(|kind| kind == "message"));
            if let Some(message) = data.and_then(|data| serde_json::from_str(&data).ok()) {
                return Some(message);
            }
        }
        self.wire.end(unavailable("The server's event stream ended."));
        None
    }

    async fn close(&mut self) -> Result<()> {
        self.events = futures::stream::empty().boxed();
        Ok(())
    }
}
