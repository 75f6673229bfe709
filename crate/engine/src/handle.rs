//! Drives an engine from a thread that must never wait, such as JavaScript's.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use ape_format::{Error, ErrorCode, Result};
use ape_sys::Environment;
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::api::parse;
use crate::channels::invoke;
use crate::consent::Consent;
use crate::engine::Engine;
use crate::events::Events;
use crate::handlers::Handlers;
use crate::logging::LogEvents;

/// Takes a value as JSON, or `!` and then an error as JSON. A value may be large, and wrapping it would copy it. A
/// reply that is dropped unanswered says that the engine is closed.
pub struct Reply(Option<Box<dyn FnOnce(String) + Send>>);

impl Reply {
    pub fn new(send: impl FnOnce(String) + Send + 'static) -> Self {
        Self(Some(Box::new(send)))
    }

    pub fn send(mut self, outcome: Result<String>) {
        if let Some(send) = self.0.take() {
            send(outcome.unwrap_or_else(marked));
        }
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        if let Some(send) = self.0.take() {
            send(marked(Error::closed()));
        }
    }
}

fn marked(error: Error) -> String {
    format!("!{}", serde_json::json!(error))
}

/// Turns a panic into an error.
pub async fn guarded<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|panic| Err(Error::internal(panic_text(&*panic))))
}

fn panic_text(panic: &(dyn std::any::Any + Send)) -> &str {
    panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("a panic")
}

/// Runs `work` on a new thread with its own runtime, and gives it `reply`. If the thread or the runtime cannot be
/// made, `reply` gets the cause instead. The reply that `work` returns is sent once the runtime is gone.
///
/// The returned channel disconnects when the thread ends.
pub fn run_on_thread<F: Future<Output = Option<(Reply, Result<String>)>>>(
    reply: Reply,
    work: impl FnOnce(Reply) -> F + Send + 'static,
) -> mpsc::Receiver<()> {
    let (running, ended) = mpsc::channel::<()>();
    // The reply is handed over only after the thread has started, so that it is still here if that fails.
    let (hand_over, handed_over) = mpsc::channel::<Reply>();
    let thread = std::thread::Builder::new().name("plugin-engine".into()).stack_size(8 << 20).spawn(move || {
        let _running = running;
        let Ok(reply) = handed_over.recv() else { return };
        let runtime = match new_runtime() {
            Ok(runtime) => runtime,
            Err(cause) => return reply.send(Err(cannot_start(&cause))),
        };
        let last = runtime.block_on(work(reply));
        // A name lookup cannot be interrupted, and must not hold up a close.
        runtime.shutdown_timeout(Duration::from_millis(500));
        if let Some((reply, outcome)) = last {
            reply.send(outcome);
        }
    });
    match thread {
        Ok(_) => drop(hand_over.send(reply)),
        Err(cause) => reply.send(Err(cannot_start(&cause.to_string()))),
    }
    ended
}

fn new_runtime() -> Result<Runtime, String> {
    // Tokio panics if it cannot open the socket pair through which it hears of signals.
    match std::panic::catch_unwind(|| Builder::new_current_thread().enable_all().thread_name("plugin-worker").build()) {
        Ok(built) => built.map_err(|error| error.to_string()),
        Err(panic) => Err(panic_text(&*panic).to_owned()),
    }
}

fn cannot_start(cause: &str) -> Error {
    let message = format!("The engine could not start: {cause}. Close some files or programs, then try again.");
    Error::new(ErrorCode::IoError, message)
}

/// One call from the host.
pub struct Call {
    /// Names the call, so that it can be cancelled.
    pub id: i64,
    pub channel: String,
    /// JSON.
    pub request: String,
    pub consent: Consent,
}

enum Message {
    Invoke(Call, Reply),
    Cancel(i64),
    Close(Option<Reply>),
}

/// Dropping it closes the engine.
pub struct Handle {
    messages: UnboundedSender<Message>,
    ended: Mutex<mpsc::Receiver<()>>,
}

impl Handle {
    /// `settings` is JSON.
    pub fn open(
        settings: String,
        secret_key: Option<[u8; 32]>,
        events: Arc<Events>,
        handlers: Arc<Handlers>,
        opened: Reply,
    ) -> Self {
        // Read here, because the host may be changing its environment while another thread reads it.
        let environment = Environment::from_host();
        let (messages, inbox) = unbounded_channel();
        let ended = run_on_thread(opened, move |opened| async move {
            let _logging = tracing::subscriber::set_default(LogEvents(events.clone()));
            let open = async {
                Engine::open(parse("options", &settings)?, secret_key, environment, events.clone(), handlers.clone())
                    .await
            };
            let last = match events.while_opening(guarded(open)).await {
                Ok(engine) => {
                    opened.send(Ok("null".to_owned()));
                    serve(engine, inbox).await.map(|closed| (closed, Ok("null".to_owned())))
                }
                Err(error) => Some((opened, Err(error))),
            };
            events.disconnect();
            handlers.disconnect();
            last
        });
        Self { messages, ended: Mutex::new(ended) }
    }

    pub fn invoke(&self, call: Call, reply: Reply) {
        let _ = self.messages.send(Message::Invoke(call, reply));
    }

    pub fn cancel(&self, call_id: i64) {
        let _ = self.messages.send(Message::Cancel(call_id));
    }

    pub fn close(&self, closed: Option<Reply>) {
        let _ = self.messages.send(Message::Close(closed));
    }

    /// This blocks, so it is only for a host that is exiting.
    pub fn wait_until_closed(&self, limit: Duration) {
        let _ = self.ended.lock().recv_timeout(limit);
    }
}

async fn serve(engine: Arc<Engine>, mut inbox: UnboundedReceiver<Message>) -> Option<Reply> {
    let calls = TaskTracker::new();
    let cancels: Arc<Mutex<HashMap<i64, CancellationToken>>> = Arc::default();
    let closed = loop {
        match inbox.recv().await.unwrap_or(Message::Close(None)) {
            Message::Close(closed) => break closed,
            Message::Cancel(call_id) => {
                if let Some(cancel) = cancels.lock().get(&call_id) {
                    cancel.cancel();
                }
            }
            // Tasks are first polled in the order they are spawned. Each call takes its place in a queue before it
            // first waits, so calls take effect in the order they were made.
            Message::Invoke(Call { id, channel, request, consent }, reply) => {
                let (engine, cancels, cancel) = (engine.clone(), cancels.clone(), engine.closing().child_token());
                cancels.lock().insert(id, cancel.clone());
                calls.spawn(async move {
                    let outcome = match guarded(invoke(&engine, &channel, &request, cancel, consent)).await {
                        Err(error) if error.code == ErrorCode::Cancelled && engine.closing().is_cancelled() => {
                            Err(Error::closed())
                        }
                        outcome => outcome,
                    };
                    cancels.lock().remove(&id);
                    reply.send(outcome);
                });
            }
        }
    };
    engine.closing().cancel();
    calls.close();
    calls.wait().await;
    let _ = guarded(engine.close().map(Ok)).await;
    closed
}
