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
    /// The reason of the latest stop's `resume`, unless a turn has begun or ended since.
    pub awaited: Option<String>,
    /// The reason of a wake that no input has followed yet.
    awaited_wake: Option<String>,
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
        self.awaited_wake = Some(reason.to_owned());
        true
    }

    /// Whether the session's next input is a hook going on. A host may report a resume's reason as it is, and may put
    /// words of its own around a wake's. A prompt that merely contains a resume's reason is the user's, and must not
    /// make a stop hook stand down.
    pub fn is_continued_by(&mut self, prompt: &str) -> bool {
        let is_wake = self.awaited_wake.take().is_some_and(|reason| prompt.contains(reason.trim()));
        is_wake || self.awaited.as_ref().is_some_and(|reason| reason.trim() == prompt.trim())
    }
}
