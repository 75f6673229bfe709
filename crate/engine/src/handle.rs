//! Drives an engine from a thread that must never wait, such as JavaScript's.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use ape_format::{Error, Result};
use ape_sys::Environment;
use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::logging::LogEvents;
use crate::{Engine, Events, api};

/// Takes `{"value": ...}` or `{"error": ...}`. One that is dropped unanswered says that the engine is closed.
pub struct Reply(Option<Box<dyn FnOnce(String) + Send>>);

impl Reply {
    pub fn new(send: impl FnOnce(String) + Send + 'static) -> Self {
        Self(Some(Box::new(send)))
    }

    pub fn send(mut self, outcome: Result<&RawValue, &Error>) {
        if let Some(send) = self.0.take() {
            send(envelope(outcome));
        }
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        if let Some(send) = self.0.take() {
            send(envelope(Err(&Error::closed())));
        }
    }
}

fn envelope(outcome: Result<&RawValue, &Error>) -> String {
    match outcome {
        Ok(value) => ["{\"value\":", value.get(), "}"].concat(),
        Err(error) => serde_json::json!({ "error": error }).to_string(),
    }
}

/// Turns a panic into an error.
pub async fn guarded<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        Err(Error::internal(text.unwrap_or("a panic")))
    })
}

/// Runs `work` on a new thread with its own runtime. Its last reply is sent once that runtime is gone.
pub fn run_on_thread<F: Future<Output = Option<(Reply, Result<Box<RawValue>>)>>>(
    work: impl FnOnce() -> F + Send + 'static,
) -> std::io::Result<mpsc::Receiver<()>> {
    let (running, ended) = mpsc::channel();
    std::thread::Builder::new().name("plugin-engine".into()).stack_size(8 << 20).spawn(move || {
        let Ok(runtime) =
            tokio::runtime::Builder::new_current_thread().enable_all().thread_name("plugin-worker").build()
        else {
            return;
        };
        let last = runtime.block_on(work());
        // A name lookup cannot be interrupted, and must not hold up a close.
        runtime.shutdown_timeout(Duration::from_millis(500));
        if let Some((reply, outcome)) = last {
            reply.send(outcome.as_deref());
        }
        drop::<mpsc::Sender<()>>(running);
    })?;
    Ok(ended)
}

enum Message {
    Invoke { call_id: i64, channel: String, request: String, reply: Reply },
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
        opened: Reply,
    ) -> std::io::Result<Self> {
        // Read here, because the host may be changing its environment while another thread reads it.
        let environment = Environment::from_host();
        let (messages, inbox) = unbounded_channel();
        let ended = run_on_thread(move || async move {
            let _logging = tracing::subscriber::set_default(LogEvents(events.clone()));
            let open = async {
                Engine::open(api::parse("options", &settings)?, secret_key, environment, events.clone()).await
            };
            let last = match guarded(open).await {
                Ok(engine) => {
                    opened.send(Ok(RawValue::NULL));
                    serve(engine, inbox).await.map(|closed| (closed, Ok(RawValue::NULL.to_owned())))
                }
                Err(error) => Some((opened, Err(error))),
            };
            events.disconnect();
            last
        })?;
        Ok(Self { messages, ended: Mutex::new(ended) })
    }

    pub fn invoke(&self, call_id: i64, channel: String, request: String, reply: Reply) {
        let _ = self.messages.send(Message::Invoke { call_id, channel, request, reply });
    }

    pub fn cancel(&self, call_id: i64) {
        let _ = self.messages.send(Message::Cancel(call_id));
    }

    pub fn close(&self, closed: Option<Reply>) {
        let _ = self.messages.send(Message::Close(closed));
    }

    /// Blocks. For the host's last moments only.
    pub fn wait_until_closed(&self, patience: Duration) {
        let _ = self.ended.lock().recv_timeout(patience);
    }
}

async fn serve(engine: Arc<Engine>, mut inbox: UnboundedReceiver<Message>) -> Option<Reply> {
    let calls = TaskTracker::new();
    let cancels: Arc<Mutex<HashMap<i64, CancellationToken>>> = Arc::default();
    let closed = loop {
        match inbox.recv().await.unwrap_or(Message::Close(None)) {
            Message::Close(closed) => break closed,
            Message::Cancel(call_id) => cancels.lock().get(&call_id).map(CancellationToken::cancel).unwrap_or_default(),
            Message::Invoke { call_id, channel, request, reply } => {
                let (engine, cancels, cancel) = (engine.clone(), cancels.clone(), engine.closing.child_token());
                cancels.lock().insert(call_id, cancel.clone());
                calls.spawn(async move {
                    let outcome = guarded(engine.invoke(&channel, &request, cancel)).await;
                    cancels.lock().remove(&call_id);
                    let is_cut_short =
                        |error: &Error| error.code == ape_format::ErrorCode::Cancelled && engine.closing.is_cancelled();
                    reply.send(
                        outcome.map_err(|error| if is_cut_short(&error) { Error::closed() } else { error }).as_deref(),
                    );
                });
            }
        }
    };
    engine.closing.cancel();
    calls.close();
    calls.wait().await;
    let _ = guarded(engine.close().map(Ok)).await;
    closed
}
