//! The engine's questions to the host, which its `handlers` answer.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::api::HandlerName;

type Deliver = Box<dyn Fn(String) + Send>;

#[derive(Default)]
pub struct Handlers {
    deliver: Mutex<Option<Deliver>>,
    waiting: Mutex<HashMap<u32, oneshot::Sender<String>>>,
    last_id: AtomicU32,
}

/// Withdraws its question, unless that was answered.
struct OpenQuestion<'a> {
    handlers: &'a Handlers,
    id: u32,
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        if self.handlers.waiting.lock().remove(&self.id).is_some() {
            self.handlers.send(&json!({ "id": self.id }));
        }
    }
}

impl Handlers {
    /// `deliver` gets `{ id, handler, request }` for a question, and `{ id }` when it is withdrawn. It must not block.
    pub fn new(deliver: impl Fn(String) + Send + 'static) -> Self {
        Self { deliver: Mutex::new(Some(Box::new(deliver))), ..Self::default() }
    }

    /// `None` if the host refuses. Dropping the future withdraws the question.
    pub(crate) async fn ask(&self, handler: HandlerName, request: Value) -> Option<Value> {
        let question = OpenQuestion { handlers: self, id: self.last_id.fetch_add(1, Ordering::Relaxed) };
        let (sender, answer) = oneshot::channel();
        self.waiting.lock().insert(question.id, sender);
        if !self.send(&json!({ "id": question.id, "handler": handler, "request": request })) {
            return None;
        }
        serde_json::from_str(&ape_format::text::mend_json(&answer.await.ok()?)).ok()
    }

    /// `answer` is JSON, or `None` for a refusal. An answer to a withdrawn question is ignored.
    pub fn answer(&self, id: u32, answer: Option<String>) {
        if let Some((sender, answer)) = self.waiting.lock().remove(&id).zip(answer) {
            let _ = sender.send(answer);
        }
    }

    /// Releases the host's callback, and refuses every open question.
    pub fn disconnect(&self) {
        self.deliver.lock().take();
        self.waiting.lock().clear();
    }

    fn send(&self, message: &Value) -> bool {
        self.deliver.lock().as_ref().map(|deliver| deliver(message.to_string())).is_some()
    }
}
