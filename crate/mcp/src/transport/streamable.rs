//! The HTTP side of rmcp's Streamable HTTP worker, which keeps the session and renews it after a 404.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ape_format::text::{decode_lossy, mend_json};
use ape_format::{Error, ErrorCode};
use futures::StreamExt;
use http::header::ACCEPT;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransport, StreamableHttpClientTransportConfig, StreamableHttpError,
    StreamableHttpPostResponse,
};
use serde_json::json;
use sse_stream::Sse;
use tokio_util::sync::CancellationToken;

use super::events::{Events, events};
use super::newer_protocol::label;
use super::remote::{has_media_type, refusal};
use super::{Remote, Wire};
use crate::message::read_body;
use crate::state::ListKind;
use crate::task::offload;

const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
const EVENT_STREAM: &str = "text/event-stream";

type Outcome<T> = Result<T, StreamableHttpError<Error>>;
type Headers = HashMap<HeaderName, HeaderValue>;

#[derive(Clone)]
pub struct Streamable {
    remote: Arc<Remote>,
    wire: Arc<Wire>,
    was_initialized: Arc<AtomicBool>,
    /// The session that has not been ended yet, and the headers that its handshake has settled on.
    open_session: Arc<parking_lot::Mutex<Option<(String, Headers)>>>,
    labels_initialize: bool,
}

impl Streamable {
    /// With `labels_initialize`, that request states its version and method as 2026-07-28 wants every request to.
    pub fn new(remote: Arc<Remote>, wire: Arc<Wire>, labels_initialize: bool) -> Self {
        Self { remote, wire, was_initialized: Arc::default(), open_session: Arc::default(), labels_initialize }
    }

    pub fn transport(&self) -> StreamableHttpClientTransport<Self> {
        // The real address stays out of rmcp's errors, as it may hold a secret.
        let mut config = StreamableHttpClientTransportConfig::with_uri("server");
        config.max_concurrent_requests = 256;
        config.session_recovery_timeout = Duration::from_secs(30);
        StreamableHttpClientTransport::with_client(self.clone(), config)
    }

    /// rmcp ends a session only if its handshake was finished, and servers cap how many sessions a user may have.
    pub async fn end_open_session(&self) {
        let open = self.open_session.lock().clone();
        if let Some((session, headers)) = open {
            let _ = self.delete_session("".into(), session.into(), None, headers).await;
        }
    }

    async fn send(
        &self,
        method: Method,
        accept: &'static str,
        session: Option<&str>,
        headers: Headers,
        body: Option<Vec<u8>>,
        abandoned: &CancellationToken,
    ) -> Outcome<reqwest::Response> {
        let mut headers = HeaderMap::from_iter(headers);
        headers.insert(ACCEPT, HeaderValue::from_static(accept));
        headers.extend(session.and_then(|id| Some((SESSION, HeaderValue::try_from(id).ok()?))));
        let response = self
            .remote
            .send(method, &self.remote.url, headers, body, abandoned)
            .await
            .map_err(StreamableHttpError::Client)?;
        if session.is_some() && response.status() == StatusCode::NOT_FOUND {
            Err(StreamableHttpError::SessionExpired)
        } else {
            Ok(response)
        }
    }

    async fn post(
        &self,
        message: &ClientJsonRpcMessage,
        session: Option<&str>,
        mut headers: Headers,
        abandoned: &CancellationToken,
    ) -> Outcome<StreamableHttpPostResponse> {
        let is_initialize = matches!(message, JsonRpcMessage::Request(request) if matches!(request.request, ClientRequest::InitializeRequest(_)));
        let body = if is_initialize && self.labels_initialize {
            let mut request = serde_json::to_value(message)?;
            let params = request["params"].clone();
            let version = params["protocolVersion"].as_str().unwrap_or_default();
            headers.extend(label(&mut request, version, &params["clientInfo"], &params["capabilities"]));
            serde_json::to_vec(&request)?
        } else {
            serde_json::to_vec(message)?
        };
        if let Some((_, latest)) = self.open_session.lock().as_mut().filter(|_| !self.wire.has_shaken_hands()) {
            latest.clone_from(&headers);
        }
        let response = self
            .send(Method::POST, "application/json, text/event-stream", session, headers, Some(body), abandoned)
            .await?;
        let status = response.status();
        let JsonRpcMessage::Request(request) = message else {
            return if status.is_success() {
                Ok(StreamableHttpPostResponse::Accepted)
            } else {
                Err(StreamableHttpError::Client(refusal(response).await.0))
            };
        };
        let had_session = session.is_some();
        let session = response.headers().get(SESSION).and_then(|id| id.to_str().ok()).map(str::to_owned);
        self.wire.has_session.fetch_or(session.is_some(), Ordering::Relaxed);
        if let Some(session) = session.clone().filter(|_| is_initialize) {
            *self.open_session.lock() = Some((session, Headers::new()));
        }
        if !status.is_success() {
            let (refused, body) = refusal(response).await;
            // Many servers answer 400, not 404, for a session that they have lost. The call is not repeated.
            let is_about_session = body.to_lowercase().contains("session")
                || body.contains("not initialized")
                || !body.contains("\"error\"");
            if had_session && status == StatusCode::BAD_REQUEST && is_about_session {
                self.wire.end(refused.clone());
                return Err(StreamableHttpError::Client(refused));
            }
            let error = serde_json::from_str::<serde_json::Value>(&mend_json(&body))
                .ok()
                .and_then(|mut body| serde_json::from_value(body.get_mut("error")?.take()).ok());
            let error = match error {
                Some(error) if !status.is_server_error() => error,
                _ => return Err(StreamableHttpError::Client(refused)),
            };
            return Ok(StreamableHttpPostResponse::Json(
                ServerJsonRpcMessage::error(error, Some(request.id.clone())),
                None,
            ));
        }
        // A second session may be with a new release of the server.
        if is_initialize && self.was_initialized.swap(true, Ordering::Relaxed) {
            for list in [ListKind::Tools, ListKind::Resources, ListKind::Prompts] {
                self.wire.note_change(list);
            }
        }
        if status == StatusCode::ACCEPTED {
            return Ok(StreamableHttpPostResponse::Accepted);
        }
        if has_media_type(&response, EVENT_STREAM) {
            return Ok(StreamableHttpPostResponse::Sse(self.reply_events(response, json!(request.id)), session));
        }
        let body =
            read_body(response, self.wire.max_bytes).await.and_then(|body| body.ok_or_else(|| self.wire.too_large()));
        let body = body.map_err(StreamableHttpError::Client)?;
        let (wire, id) = (self.wire.clone(), json!(request.id));
        let reply = offload(body.len(), move || wire.received(&decode_lossy(&body), Some(&id))).await;
        let reply = reply.map_err(StreamableHttpError::Client)?;
        let not_mcp = || {
            Error::new(ErrorCode::ServerUnavailable, "The server's answer is not MCP. Check its address and transport.")
        };
        Ok(StreamableHttpPostResponse::Json(reply.ok_or_else(|| StreamableHttpError::Client(not_mcp()))?, session))
    }

    /// An event that is too large fails its own call, and is not asked for again.
    fn reply_events(&self, response: reqwest::Response, id: serde_json::Value) -> Events {
        let stand_in = Arc::new(parking_lot::Mutex::new(None));
        let (wire, slot) = (self.wire.clone(), stand_in.clone());
        let stream = events(response.bytes_stream(), self.wire.clone(), Some(id.clone()), move |error| {
            match wire.fail_call(&id, error.clone()) {
                Some(message) => *slot.lock() = Some(json!(message).to_string()),
                None => wire.end(error),
            }
        });
        stream
            .map(move |event| {
                event.or_else(|error| stand_in.lock().take().map(|text| Sse::default().data(text)).ok_or(error))
            })
            .boxed()
    }
}

impl StreamableHttpClient for Streamable {
    type Error = Error;

    async fn post_message(
        &self,
        _uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _auth: Option<String>,
        headers: Headers,
    ) -> Outcome<StreamableHttpPostResponse> {
        let abandoned = self.wire.sending(&message);
        let outcome = self.post(&message, session.as_deref(), headers, &abandoned).await;
        self.wire.sent(&message);
        if let Err(StreamableHttpError::Client(error @ Error { code: ErrorCode::AuthRequired, .. })) = &outcome {
            self.wire.end(error.clone());
        }
        outcome
    }

    async fn delete_session(
        &self,
        _uri: Arc<str>,
        session: Arc<str>,
        _auth: Option<String>,
        headers: Headers,
    ) -> Outcome<()> {
        self.open_session.lock().take();
        self.send(Method::DELETE, "application/json", Some(&session), headers, None, &CancellationToken::new())
            .await
            .map(drop)
    }

    async fn get_stream(
        &self,
        _uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event_id: Option<String>,
        _auth: Option<String>,
        mut headers: Headers,
    ) -> Outcome<Events> {
        headers.extend(
            last_event_id
                .and_then(|id| Some((HeaderName::from_static("last-event-id"), HeaderValue::try_from(id).ok()?))),
        );
        let was_signed_in = self.remote.server.credentials.is_signed_in();
        let response = match self
            .send(Method::GET, EVENT_STREAM, session.as_deref(), headers, None, &CancellationToken::new())
            .await
        {
            Err(StreamableHttpError::Client(error @ Error { code: ErrorCode::AuthRequired, .. })) => {
                // The stream is optional, so its refusal counts only if the grant itself turned out to be dead.
                if was_signed_in && !self.remote.server.credentials.is_signed_in() {
                    self.wire.end(error);
                }
                return Err(StreamableHttpError::ServerDoesNotSupportSse);
            }
            response => response?,
        };
        if response.status().is_server_error() {
            return Err(StreamableHttpError::Client(refusal(response).await.0));
        }
        if !response.status().is_success() || !has_media_type(&response, EVENT_STREAM) {
            return Err(StreamableHttpError::ServerDoesNotSupportSse);
        }
        let wire = self.wire.clone();
        Ok(events(response.bytes_stream(), self.wire.clone(), None, move |error| wire.end(error)))
    }
}
