//! Finds out whether an HTTP server that has accepted `initialize` also speaks 2026-07-28.
//!
//! Without a session, the older protocol gives a server no way to ask the user or to announce a change, so such a
//! server is better spoken to in the newer one. `server/discover` would say so, but an unknown method breaks some old
//! servers for good. Every server knows `tools/list`, and only a newer one marks its result with a `resultType`.

use std::time::Duration;

use ape_format::text::decode_lossy;
use http::header::ACCEPT;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Remote;
use crate::message::read_body;

const VERSION: &str = "2026-07-28";
const PATIENCE: Duration = Duration::from_secs(5);

/// Adds the `_meta` that 2026-07-28 wants in every request, and returns the headers that go with it.
pub fn label(
    request: &mut Value,
    version: &str,
    client: &Value,
    capabilities: &Value,
) -> Vec<(HeaderName, HeaderValue)> {
    request["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientInfo": client,
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    });
    let headers = [("mcp-protocol-version", version), ("mcp-method", request["method"].as_str().unwrap_or_default())];
    headers
        .into_iter()
        .filter_map(|(name, value)| Some((HeaderName::from_static(name), value.try_into().ok()?)))
        .collect()
}

impl Remote {
    pub async fn speaks_newer_protocol(&self) -> bool {
        let host = &self.server.host;
        let mut request = json!({ "jsonrpc": "2.0", "id": "version", "method": "tools/list" });
        let client = json!({ "name": host.app_name, "version": env!("CARGO_PKG_VERSION") });
        let mut headers = HeaderMap::from_iter(label(&mut request, VERSION, &client, &json!({})));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        let answer = async {
            let response = self
                .send(Method::POST, &self.url, headers, Some(request.to_string().into()), &CancellationToken::new())
                .await;
            read_body(response.ok()?, host.limits.mcp_message_bytes as usize).await.ok()?
        };
        let body = tokio::time::timeout(PATIENCE, answer).await.ok().flatten().unwrap_or_default();
        // The answer may be JSON or an event stream, and a wrong yes costs only a handshake that is refused.
        let is_marked = move || decode_lossy(&body).replace(' ', "").contains(r#""resultType":"complete""#);
        tokio::task::spawn_blocking(is_marked).await.unwrap_or_default()
    }
}
