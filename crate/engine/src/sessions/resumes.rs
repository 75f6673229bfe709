//! Counts how often hooks have made the agent go on, so that they cannot hold it for ever.

use std::collections::HashMap;

use ape_format::{HookEvent, Limits, PluginId};

/// The counts for the current input.
#[derive(Default)]
pub struct Resumes {
    pub in_a_row: u64,
    pub total: u64,
    /// By plugin and hook ID.
    pub by_hook: HashMap<(PluginId, String), u32>,
    wakes: u64,
    /// The latest stop had a `resume`, and no turn has begun since.
    pub is_awaited: bool,
    /// The reason of the latest wake.
    wake_reason: Option<String>,
    /// A hook has ended the turn, so none may prolong it.
    pub is_halted: bool,
}

impl Resumes {
    /// Counts an async hook's wish to wake the agent. It is false if that has happened too often for this input.
    pub fn admit_wake(&mut self, event: HookEvent, reason: &str, limits: &Limits) -> bool {
        let is_stop = matches!(event, HookEvent::Stop | HookEvent::SubagentStop);
        if self.wakes >= limits.stop_resumes_per_input || (is_stop && self.in_a_row >= limits.stop_resumes) {
            return false;
        }
        self.wakes += 1;
        if is_stop {
            self.in_a_row += 1;
            self.total += 1;
        }
        self.wake_reason = Some(reason.to_owned());
        true
    }

    /// A host begins a turn with a wake's reason, word for word. That is the hook going on, and no new input.
    pub fn is_wake(&self, prompt: &str) -> bool {
        self.wake_reason.as_ref().is_some_and(|reason| reason.trim() == prompt.trim())
    }
}
