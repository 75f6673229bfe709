//! Events wait here until the host takes them, so a slow listener never blocks the engine.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use ape_format::PluginId;
use parking_lot::Mutex;

use crate::api::{Event, PluginChange};

const MAX_WAITING_LOGS: usize = 1_000;

#[derive(Default)]
struct Queue {
    waiting: Vec<Event>,
    /// Where each subject's latest progress stands in `waiting`.
    progress: HashMap<String, usize>,
    logs: usize,
}

#[derive(Default)]
pub struct Events {
    queue: Mutex<Queue>,
    wake: Mutex<Option<Box<dyn Fn() + Send>>>,
    is_opening: AtomicBool,
}

impl Events {
    /// `wake` is called when the queue stops being empty. It must not block.
    pub fn new(wake: impl Fn() + Send + 'static) -> Self {
        Self { wake: Mutex::new(Some(Box::new(wake))), ..Self::default() }
    }

    /// Nobody can listen to an engine until it has opened. So meanwhile only logs are kept, for the first listener.
    pub(crate) async fn while_opening<T>(&self, open: impl Future<Output = T>) -> T {
        self.is_opening.store(true, Ordering::Relaxed);
        let opened = open.await;
        self.is_opening.store(false, Ordering::Relaxed);
        opened
    }

    pub(crate) fn emit(&self, event: Event) {
        if self.is_opening.load(Ordering::Relaxed) && !matches!(event, Event::Log { .. }) {
            return;
        }
        // A newer event about the same subject replaces one that is still waiting.
        let subject = match &event {
            Event::SourceProgress { request_id, phase, .. } => Some(format!("{phase:?} {request_id}")),
            Event::McpProgress { server_name, call_id, .. } => Some(format!("{server_name} {call_id}")),
            Event::McpListChanged { server_name, list, .. } => Some(format!("{list:?} {server_name}")),
            _ => None,
        };
        let mut queue = self.queue.lock();
        if matches!(event, Event::Log { .. }) {
            queue.logs += 1;
            if queue.logs > MAX_WAITING_LOGS {
                return;
            }
        }
        let end = queue.waiting.len();
        let position = subject.map_or(end, |subject| *queue.progress.entry(subject).or_insert(end));
        match queue.waiting.get_mut(position) {
            Some(earlier) => *earlier = event,
            None => queue.waiting.push(event),
        }
        drop(queue);
        if end == 0
            && let Some(wake) = &*self.wake.lock()
        {
            wake();
        }
    }

    pub(crate) fn plugin_changed(&self, plugin_id: &PluginId, change: PluginChange) {
        tracing::info!("the plugin {plugin_id} was {}", format!("{change:?}").to_lowercase());
        self.emit(Event::PluginChanged { plugin_id: plugin_id.clone(), change });
    }

    pub fn take(&self) -> Vec<Event> {
        std::mem::take(&mut *self.queue.lock()).waiting
    }

    /// Releases the host's callback.
    pub fn disconnect(&self) {
        self.wake.lock().take();
    }
}
