//! Stands between a transport and rmcp. rmcp's result types drop unknown fields, fail a whole list
//! for one odd tool, and are slow on large values, so the results of our calls go around them as
//! text. Notifications are taken here too, which keeps them in order and bounded.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use ape_format::text::{mend_json, size};
use ape_format::{Error, ErrorCode};
use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, GetExtensions, GetMeta, JsonRpcMessage};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::{ListKind, OnProgress, Progress};

/// A server that asks faster than it reads our answers is ignored, so that they do not pile up.
const MAX_UNANSWERED: usize = 64;

/// Travels with a request, and receives its result and progress.
#[derive(Default)]
pub struct Reply {
    pub result: Mutex<Option<Result<Box<RawValue>, Error>>>,
    pub progressed: Notify,
    pub on_progress: Option<OnProgress>,
}

struct Waiting {
    reply: Weak<Reply>,
    progress_token: Value,
    lists_tools: bool,
}

pub struct Wire {
    pub max_bytes: usize,
    waiting: Mutex<HashMap<String, Waiting>>,
    unanswered: AtomicUsize,
    changed: Mutex<Vec<ListKind>>,
    change: Notify,
    end: CancellationToken,
    end_cause: OnceLock<Error>,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    id: Option<Value>,
    method: Option<String>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

/// Some servers answer the number 7 with the string "7".
fn key(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), str::to_owned)
}

impl Wire {
    pub fn new(max_bytes: usize) -> Arc<Self> {
        Arc::new(Self {
            max_bytes,
            waiting: Mutex::default(),
            unanswered: AtomicUsize::new(0),
            changed: Mutex::default(),
            change: Notify::new(),
            end: CancellationToken::new(),
            end_cause: OnceLock::new(),
        })
    }

    pub fn sending(&self, message: &ClientJsonRpcMessage) {
        let JsonRpcMessage::Request(request) = message else { return };
        let Some(reply) = request.request.extensions().get::<Arc<Reply>>() else { return };
        let mut waiting = self.waiting.lock();
        if waiting.len().is_power_of_two() {
            waiting.retain(|_, call| call.reply.strong_count() > 0);
        }
        let lists_tools =
            matches!(&request.request, ClientRequest::CustomRequest(custom) if custom.method == "tools/list");
        let progress_token = json!(request.request.get_meta().get_progress_token());
        waiting.insert(key(&json!(request.id)), Waiting { reply: Arc::downgrade(reply), progress_token, lists_tools });
    }

    pub fn sent(&self, message: &ClientJsonRpcMessage) {
        if matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)) {
            let _ = self.unanswered.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| count.checked_sub(1));
        }
    }

    /// The text that rmcp should see in place of `text`, if any.
    pub fn received<'t>(&self, text: &'t str) -> Option<Cow<'t, str>> {
        let Envelope { id, method, result, params, error } = serde_json::from_str(text).ok()?;
        match (id, method.as_deref()) {
            (Some(_), Some(_)) => {
                let has_room = |count: usize| (count < MAX_UNANSWERED).then_some(count + 1);
                self.unanswered.fetch_update(Ordering::Relaxed, Ordering::Relaxed, has_room).ok()?;
            }
            (Some(id), None) => {
                let outcome = error.map_or(Ok(result.unwrap_or(RawValue::NULL)), |error| Err(rpc_error(&read(error))));
                if let Some(stand_in) = self.answer(&id, outcome) {
                    return Some(stand_in.into());
                }
            }
            (None, Some("notifications/cancelled" | "notifications/subscriptions/acknowledged") | None) => {}
            (None, Some(method)) => {
                self.notified(method, params);
                return None;
            }
        }
        Some(mend_json(text))
    }

    /// Keeps the result of one of our calls, and gives the message that ends that call in rmcp.
    pub fn answer(&self, id: &Value, result: Result<&RawValue, Error>) -> Option<String> {
        let call = self.waiting.lock().remove(&key(id))?;
        // rmcp needs the input schemas, to copy `x-mcp-header` arguments into headers.
        let stand_in = match &result {
            Ok(page) if call.lists_tools => schemas_only(page),
            _ => json!({}),
        };
        if let Some(reply) = call.reply.upgrade() {
            *reply.result.lock() = Some(result.map(RawValue::to_owned));
        }
        Some(json!({ "jsonrpc": "2.0", "id": id, "result": stand_in }).to_string())
    }

    fn notified(&self, method: &str, params: Option<&RawValue>) {
        let list = match method {
            "notifications/tools/list_changed" => ListKind::Tools,
            "notifications/resources/list_changed" => ListKind::Resources,
            "notifications/prompts/list_changed" => ListKind::Prompts,
            "notifications/progress" => return params.and_then(|params| self.progressed(params)).unwrap_or_default(),
            _ => return,
        };
        self.note_change(list);
    }

    pub fn note_change(&self, list: ListKind) {
        let mut changed = self.changed.lock();
        if !changed.contains(&list) {
            changed.push(list);
        }
        self.change.notify_one();
    }

    fn progressed(&self, params: &RawValue) -> Option<()> {
        let progress: Progress = serde_json::from_value(read(params)).ok()?;
        let reply = self
            .waiting
            .lock()
            .values()
            .find(|call| key(&call.progress_token) == key(&progress.progress_token))?
            .reply
            .upgrade()?;
        reply.progressed.notify_one();
        reply.on_progress.as_ref().map(|on_progress| on_progress(progress))
    }

    /// The lists that changed since the last call. A burst counts once.
    pub async fn changes(&self) -> Vec<ListKind> {
        self.change.notified().await;
        std::mem::take(&mut self.changed.lock())
    }

    /// Gives the connection up. The first cause stands.
    pub fn end(&self, cause: Error) {
        let _ = self.end_cause.set(cause);
        self.end.cancel();
    }

    pub fn has_calls_under_way(&self) -> bool {
        self.waiting.lock().values().any(|call| call.reply.strong_count() > 0)
    }

    pub fn end_cause(&self) -> Option<Error> {
        self.end_cause.get().cloned()
    }

    pub async fn ended(&self) -> Error {
        self.end.cancelled().await;
        self.end_cause().unwrap_or_else(|| Error::new(ErrorCode::ServerUnavailable, "The connection ended."))
    }

    pub fn too_large(&self) -> Error {
        let max = self.max_bytes as u64;
        Error::limit_exceeded(format!("The server sent a message larger than {}", size(max)), "mcpMessageBytes", max)
    }
}

fn read(json: &RawValue) -> Value {
    serde_json::from_str(&mend_json(json.get())).unwrap_or_default()
}

/// A JSON-RPC error, however loosely it is written.
pub fn rpc_error(error: &Value) -> Error {
    let message = error["message"].as_str().or(error.as_str()).unwrap_or_default();
    let code = error["code"].as_i64();
    Error::new(
        ErrorCode::McpError,
        format!("The server answered with the error {}: {message}", code.unwrap_or_default()),
    )
    .with("rpcCode", code)
}

fn schemas_only(page: &RawValue) -> Value {
    let page = read(page);
    let tools = page.get("tools").and_then(Value::as_array).into_iter().flatten();
    let schemas = tools.filter_map(|tool| {
        Some(json!({ "name": tool.get("name")?.as_str()?, "inputSchema": tool.get("inputSchema")?.as_object()? }))
    });
    json!({ "tools": schemas.collect::<Vec<_>>() })
}
