//! The tool calls of one session that have passed their guards, and whose results have not been reported.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use ape_rules::{Json, ToolName};

use crate::api::HookReason;

/// A host reports no result for a call that the user refused, so the oldest calls must make room at some point.
const MAX_OPEN_CALLS: usize = 4_096;

#[derive(Clone)]
pub struct OpenCall {
    /// `None` if it was called by an alias whose tool could not be found out.
    pub name: Option<Arc<ToolName>>,
    /// What the model asked for, if a hook rewrote it.
    pub original_input: Option<Json>,
    pub guard_failed: bool,
    /// A guard wants the user to be asked. No other hook may answer in the user's place.
    pub question: Option<HookReason>,
    pub decided_at: Instant,
}

#[derive(Default)]
pub struct OpenCalls {
    by_id: HashMap<String, OpenCall>,
    /// Once a call has had to make room, one that is not found may be that call, whose guard may have failed or asked.
    pub has_lost_calls: bool,
}

impl OpenCalls {
    pub fn add(&mut self, id: String, call: OpenCall) {
        if self.by_id.len() >= MAX_OPEN_CALLS
            && let Some(oldest) = self.by_id.iter().min_by_key(|(_, call)| call.decided_at).map(|(id, _)| id.clone())
            && let Some(lost) = self.by_id.remove(&oldest)
        {
            self.has_lost_calls |= lost.guard_failed || lost.question.is_some();
        }
        self.by_id.insert(id, call);
    }

    pub fn get(&self, id: &str) -> Option<&OpenCall> {
        self.by_id.get(id)
    }

    pub fn take(&mut self, id: &str) -> Option<OpenCall> {
        self.by_id.remove(id)
    }
}
