//! The seam between a transport and rmcp. Every message from a server passes through [`Wire::received`].
//!
//! rmcp's types drop unknown fields, fail a whole list for one odd tool, and are slow on large values. So rmcp keeps
//! the handshake, the IDs and the HTTP session, and the contents of every other message go around it:
//!
//! | The server sends | Who gets it | What rmcp gets |
//! | --- | --- | --- |
//! | The answer to one of our calls | The caller, as the text that was sent | An empty result, so that it ends the call |
//! | A damaged answer to one of them | The caller, as an error | The same |
//! | The answer to a request of rmcp's own, such as the handshake | rmcp | The answer |
//! | A request | [`Wire::take_request`] | Its ID alone, so that it asks us for an answer and sends that |
//! | Progress, a log message, a changed list or a withdrawal | Whoever waits for it here | Nothing |
//! | The start or end of a subscription | rmcp | The notice |
//! | Anything else | Nobody | Nothing |
//!
//! A transport's part is to call [`Wire::sending`] and [`Wire::sent`] around each message that goes out, to pass each
//! that comes in to [`Wire::received`], and to call [`Wire::end`] when the connection is lost.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use ape_format::text::{head, mend_json, size};
use ape_format::{Error, ErrorCode};
use ape_rpc::Envelope;
use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage, ServerResult};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::calls::{Calls, Waiting};
use super::header_tools::HeaderTools;
use super::outline::Outline;

use super::requests::{Request, Requests};
use crate::log::Log;
use crate::message::{Progress, is_outage_status, is_web_page};
use crate::state::ListKind;

/// rmcp reads what it is given on the engine's thread, so it is given nothing larger than this.
pub const MAX_FOR_RMCP: usize = 1 << 20;
/// Far more than is shown, so that a secret in the part that is shown is still whole when it is masked.
const MAX_ERROR_MESSAGE: usize = 64 * 1024;
/// The error of a server that will not run a call until the user has visited an address.
const VISIT_REQUIRED: i64 = -32042;

pub struct Wire {
    pub max_bytes: usize,
    calls: Mutex<Calls>,
    /// `None` unless the transport copies arguments into HTTP headers.
    header_tools: Option<HeaderTools>,
    requests: Mutex<Requests>,
    pub log: Arc<Log>,
    /// The latest line on a local server's stdout that was no message. It may say why the server then exited.
    pub last_stray_line: Mutex<String>,
    /// The IDs of the questions that the user has finished in a browser.
    completions: (mpsc::Sender<String>, tokio::sync::Mutex<mpsc::Receiver<String>>),
    has_shaken_hands: AtomicBool,
    /// Whether an HTTP server has given the connection a session.
    pub has_session: AtomicBool,
    /// Whether the handshake of 2025-11-25 has said that a tool can be called as a task. rmcp drops that field.
    pub takes_task_calls: AtomicBool,
    /// How many tasks have neither ended nor been told to.
    pub open_tasks: watch::Sender<usize>,
    /// The latest HTTP status, or 0.
    status: AtomicU16,
    /// Notified when an HTTP request fails as it would if the service were down.
    pub outage_suspected: Notify,
    /// One for each [`ListKind`].
    list_changes: [Notify; 3],
    /// How often the server has said that its tools changed.
    tool_notices: AtomicU64,
    /// Cancelled once nothing more may be sent, not even the end of the session.
    pub closed: CancellationToken,
    end: CancellationToken,
    end_cause: OnceLock<Error>,
}

impl Wire {
    pub fn new(max_bytes: usize, uses_headers: bool, log: Arc<Log>) -> Arc<Self> {
        let (completed, completions) = mpsc::channel(16);
        Arc::new(Self {
            max_bytes,
            calls: Mutex::default(),
            header_tools: uses_headers.then(HeaderTools::default),
            requests: Mutex::default(),
            log,
            last_stray_line: Mutex::default(),
            completions: (completed, completions.into()),
            has_shaken_hands: AtomicBool::new(false),
            has_session: AtomicBool::new(false),
            takes_task_calls: AtomicBool::new(false),
            open_tasks: watch::Sender::default(),
            status: AtomicU16::new(0),
            outage_suspected: Notify::new(),
            list_changes: Default::default(),
            tool_notices: AtomicU64::new(0),
            closed: CancellationToken::new(),
            end: CancellationToken::new(),
            end_cause: OnceLock::new(),
        })
    }

    /// A transport calls this before it sends a message. The token is cancelled if the caller gives up.
    pub fn sending(&self, message: &ClientJsonRpcMessage) -> CancellationToken {
        match message {
            JsonRpcMessage::Request(request) => self.calls.lock().add(request),
            _ => CancellationToken::new(),
        }
    }

    /// A transport calls this once it has sent a message, or has failed to.
    pub fn sent(&self, message: &ClientJsonRpcMessage) {
        let answered = match message {
            JsonRpcMessage::Response(response) => json!(response.id),
            JsonRpcMessage::Error(error) => json!(error.id),
            _ => return,
        };
        self.requests.lock().mark_answered(&answered);
    }

    pub fn handshake_ended(&self) {
        self.has_shaken_hands.store(true, Ordering::Relaxed);
        // rmcp ignores most requests that arrive during the handshake, so they must not keep their places.
        self.requests.lock().free_places();
    }

    pub fn has_shaken_hands(&self) -> bool {
        self.has_shaken_hands.load(Ordering::Relaxed)
    }

    /// An HTTP transport calls this with each response's status, or with `None` if no response came.
    pub fn note_status(&self, status: Option<u16>) {
        self.status.store(status.unwrap_or_default(), Ordering::Relaxed);
        if status.is_none_or(|status| is_outage_status(status.into())) {
            self.outage_suspected.notify_one();
        }
    }

    /// The latest HTTP status, if it was no success.
    pub fn refusal_status(&self) -> Option<u16> {
        Some(self.status.load(Ordering::Relaxed)).filter(|status| *status >= 300)
    }

    /// Takes one message from the server, and returns what rmcp should see in its place, if anything. `answering` is
    /// the ID of the call in whose HTTP response it came.
    pub fn received(&self, text: &str, answering: Option<&Value>) -> Option<ServerJsonRpcMessage> {
        let Envelope { id, method, result, params, error } = match ape_rpc::split(text) {
            Ok(envelope) => envelope,
            Err(fault) => return self.damaged(text, &fault, answering),
        };
        match (id.map(read), method) {
            (Some(id), Some(method)) => self.requested(&id, method, params, answering),
            (None, Some(method)) => self.notified(&method, params, text),
            (Some(id), None) => {
                let waiting = self.calls.lock().take(&id)?;
                match (waiting, error) {
                    (Waiting::Rmcp { .. }, _) if text.len() > MAX_FOR_RMCP => refuse_large_answer(&id),
                    (Waiting::Rmcp { .. }, _) => {
                        let tool_tasks = result
                            .map(read)
                            .unwrap_or_default()
                            .pointer("/capabilities/tasks/requests/tools/call")
                            .is_some();
                        self.takes_task_calls.fetch_or(tool_tasks, Ordering::Relaxed);
                        for_rmcp(text)
                    }
                    (ours, Some(error)) => self.deliver(&id, ours, Err(rpc_error(&read(error)))),
                    (ours, None) => self.deliver(&id, ours, Ok(result.unwrap_or(RawValue::NULL))),
                }
            }
            // A server that cannot read a request's ID answers with an error that has none.
            (None, None) => for_rmcp(text),
        }
    }

    /// Ends one of our calls with `error`, and returns the stand-in for rmcp. `None` if `id` is not such a call.
    pub fn fail_call(&self, id: &Value, error: Error) -> Option<ServerJsonRpcMessage> {
        let waiting = self.calls.lock().take(id)?;
        self.deliver(id, waiting, Err(error))
    }

    fn deliver(&self, id: &Value, waiting: Waiting, result: Result<&RawValue, Error>) -> Option<ServerJsonRpcMessage> {
        let Waiting::Ours { reply, lists_tools, .. } = waiting else { return None };
        let stand_in = match (&result, &self.header_tools) {
            (Ok(page), Some(header_tools)) if lists_tools => Some(header_tools.stand_in(page)),
            _ => None,
        };
        if let Some(reply) = reply.upgrade() {
            reply.is_answered.store(true, Ordering::Relaxed);
            *reply.result.lock() = Some(result.map(RawValue::to_owned));
        }
        // rmcp parses a result by trying each of its kinds in turn, which is slow, so the empty one is built directly.
        let stand_in = stand_in.map_or_else(|| Ok(ServerResult::empty(())), serde_json::from_value).ok()?;
        Some(JsonRpcMessage::response(stand_in, serde_json::from_value(id.clone()).ok()?))
    }

    /// A message that cannot be parsed still ends the call that it answers, which would otherwise wait for a timeout.
    fn damaged(
        &self,
        text: &str,
        fault: &serde_json::Error,
        answering: Option<&Value>,
    ) -> Option<ServerJsonRpcMessage> {
        let is_json_object = text.trim_start().starts_with('{');
        let id = Outline::default().extended(text.as_bytes()).answered_id().or(answering.cloned());
        let id = id.filter(|id| is_json_object && self.calls.lock().is_ours(id))?;
        let rest = text
            .lines()
            .nth(fault.line().saturating_sub(1))
            .and_then(|line| line.get(fault.column().saturating_sub(1)..));
        let why = match rest {
            _ if fault.is_eof() => "it is cut off".to_owned(),
            Some(rest) if rest.starts_with("NaN") || rest.starts_with("Infinity") => {
                "it has NaN or Infinity".to_owned()
            }
            _ => fault.to_string(),
        };
        self.fail_call(
            &id,
            Error::new(
                ErrorCode::McpError,
                format!("The server's answer is not valid JSON: {why}. The call may have run."),
            ),
        )
    }

    fn requested(
        &self,
        id: &Value,
        method: String,
        params: Option<&RawValue>,
        answering: Option<&Value>,
    ) -> Option<ServerJsonRpcMessage> {
        // rmcp answers a ping by itself during the handshake, so that one keeps its name.
        let name = if method == "ping" { "ping" } else { "stand-in" };
        let stand_in = for_rmcp(&json!({ "jsonrpc": "2.0", "id": id, "method": name }).to_string());
        let stand_in = stand_in.filter(|message| matches!(message, JsonRpcMessage::Request(_)))?;
        let params = params.filter(|params| params.get().len() <= MAX_FOR_RMCP).map(read).unwrap_or_default();
        // A server keeps its roots for the whole session, so they concern every call, whichever stream asks for them.
        let asking_call = answering.filter(|_| method != "roots/list");
        let request = Request::new(method, params, self.calls.lock().under_way(asking_call));
        self.requests.lock().add(id, request).then_some(stand_in)
    }

    /// The request for which rmcp was given a stand-in with this ID.
    pub fn take_request(&self, id: &Value) -> Option<Request> {
        self.requests.lock().take(id)
    }

    fn notified(&self, method: &str, params: Option<&RawValue>, text: &str) -> Option<ServerJsonRpcMessage> {
        match method {
            "notifications/tools/list_changed" => self.note_change(ListKind::Tools),
            "notifications/resources/list_changed" => self.note_change(ListKind::Resources),
            "notifications/prompts/list_changed" => self.note_change(ListKind::Prompts),
            "notifications/progress" => self.progressed(read(params?)),
            "notifications/subscriptions/acknowledged" => return for_rmcp(text),
            "notifications/message" => self.logged(&read(params?)),
            "notifications/elicitation/complete" => {
                let _ = self.completions.0.try_send(head(read(params?)["elicitationId"].as_str()?, 256));
            }
            // This is how a server ends a subscription, and also how it withdraws a request of its own.
            "notifications/cancelled" => {
                let id = read(params?).get_mut("requestId")?.take();
                if self.calls.lock().end_subscription(&id) {
                    return for_rmcp(text);
                }
                self.requests.lock().withdraw(&id);
            }
            _ => {}
        }
        None
    }

    fn progressed(&self, params: Value) {
        let Ok(progress) = serde_json::from_value::<Progress>(params) else { return };
        let Some(reply) = self.calls.lock().by_progress_token(&progress.progress_token) else { return };
        reply.progressed.notify_one();
        *reply.last_progress.lock() = Some((progress.progress, progress.total));
        if let Some(on_progress) = reply.call.as_ref().and_then(|call| call.on_progress.as_ref()) {
            on_progress(progress);
        }
    }

    pub fn note_stray_line(&self, line: &str) {
        if !line.is_empty() {
            let line = head(line, MAX_ERROR_MESSAGE);
            self.log.add_line(&line);
            *self.last_stray_line.lock() = line;
        }
    }

    fn logged(&self, params: &Value) {
        let text = params["data"].as_str().map_or_else(|| params["data"].to_string(), str::to_owned);
        let labels: Vec<_> = ["level", "logger"].iter().filter_map(|key| params[key].as_str()).collect();
        self.log.add_line(&format!("[{}] {text}", labels.join(" ")));
    }

    /// Waits for the ID of the next question that the user has finished in a browser.
    pub async fn completed_elicitation(&self) -> String {
        self.completions.1.lock().await.recv().await.unwrap_or_default()
    }

    pub fn note_change(&self, list: ListKind) {
        self.tool_notices.fetch_add((list == ListKind::Tools).into(), Ordering::Relaxed);
        self.list_changes[list as usize].notify_one();
    }

    pub fn tool_notices(&self) -> u64 {
        self.tool_notices.load(Ordering::Relaxed)
    }

    /// Waits until the server says that `list` changed. All notices since the last wait count as one.
    pub async fn changed(&self, list: ListKind) {
        self.list_changes[list as usize].notified().await;
    }

    /// The tools that rmcp was asked to check. Any of them that it does not return is not callable.
    pub fn header_tool_names(&self) -> HashSet<String> {
        self.header_tools.as_ref().map(HeaderTools::names).unwrap_or_default()
    }

    /// Gives the connection up. If this is called more than once, the first cause is kept.
    pub fn end(&self, cause: Error) {
        let _ = self.end_cause.set(cause);
        self.end.cancel();
    }

    pub fn has_calls_under_way(&self) -> bool {
        self.calls.lock().has_callers()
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

    /// For the fuzzer, which has no rmcp to send a request.
    pub(super) fn expect_listing(&self, id: u32) {
        let waiting = Waiting::Ours { reply: Default::default(), progress_token: String::new(), lists_tools: true };
        self.calls.lock().insert(id.to_string(), waiting);
    }
}

fn for_rmcp(text: &str) -> Option<ServerJsonRpcMessage> {
    if text.len() > MAX_FOR_RMCP {
        return None;
    }
    serde_json::from_str(&mend_json(text)).ok()
}

fn refuse_large_answer(id: &Value) -> Option<ServerJsonRpcMessage> {
    let message = format!("its answer to the handshake is larger than {}", size(MAX_FOR_RMCP as u64));
    for_rmcp(&json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32603, "message": message } }).to_string())
}

fn read(json: &RawValue) -> Value {
    ape_format::bounds::parse_json(json.get()).unwrap_or_default()
}

/// A JSON-RPC error, however loosely it is written.
pub fn rpc_error(error: &Value) -> Error {
    let message = head(error["message"].as_str().or(error.as_str()).unwrap_or_default(), MAX_ERROR_MESSAGE);
    let code = error["code"].as_i64();
    let message = format!("The server answered with the error {}: {message}", code.unwrap_or_default());
    let failure = Error::new(ErrorCode::McpError, message).with("rpcCode", code);
    match error["data"]["elicitations"].as_array().filter(|_| code == Some(VISIT_REQUIRED)) {
        Some(questions) => failure.with(
            "elicitations",
            questions
                .iter()
                .filter(|question| is_web_page(question["url"].as_str().unwrap_or_default()))
                .take(8)
                .cloned()
                .collect::<Vec<_>>(),
        ),
        None => failure,
    }
}
