//! One call from the host, and the hooks that it concerns.

use std::sync::Arc;

use ape_format::{Error, Hook, HookEvent, Result};
use ape_hooks::Occasion;
use tokio_util::sync::CancellationToken;

use crate::resolver::Allowed;
use crate::sessions::{Scope, Session, Sessions};
use crate::task::new_id;

#[derive(Clone)]
pub struct HookCall {
    /// Names its runs in the journal, where they share one budget for context.
    pub batch_id: String,
    pub session: Arc<Session>,
    pub scope: Arc<Scope>,
    /// What its hooks are told of the session.
    pub facts: Arc<ape_hooks::Session>,
    pub prompt: Option<Arc<str>>,
    /// Cancelled when the host aborts the call.
    pub cancel: CancellationToken,
    /// Cancelled when the session is cleared or deleted.
    pub cleared: CancellationToken,
}

/// A hook that an occasion concerns.
#[derive(Clone)]
pub struct Task {
    pub allowed: Allowed,
    pub hook: Hook,
    pub occasion: Occasion,
}

impl HookCall {
    /// `scope` must be that of a session.
    pub fn new(sessions: &Sessions, scope: Arc<Scope>, cancel: CancellationToken) -> Result<Self> {
        let session = scope.session().cloned().ok_or_else(|| Error::internal("hooks need a session"))?;
        let facts = Arc::new(sessions.facts(&session, &scope));
        let cleared = session.state().history.cleared.clone();
        Ok(Self { batch_id: new_id(), session, scope, facts, prompt: None, cancel, cleared })
    }

    /// For an async hook, which outlives the call and so is not stopped by its abort.
    pub fn in_background(&self) -> Self {
        Self { batch_id: new_id(), cancel: CancellationToken::new(), ..self.clone() }
    }

    /// In order of installation, then of declaration. A command that a plugin declares twice is there once.
    pub fn tasks(&self, plugins: &[Allowed], occasion: &Occasion) -> Vec<Task> {
        let mut tasks: Vec<Task> = Vec::new();
        for allowed in plugins {
            let first = tasks.len();
            for hook in allowed.hooks().filter(|hook| occasion.concerns(hook, allowed.dialect(), &self.facts)) {
                if !tasks[first..].iter().any(|earlier| earlier.hook.is_copy_of(hook)) {
                    tasks.push(Task { allowed: allowed.clone(), hook: hook.clone(), occasion: occasion.clone() });
                }
            }
        }
        tasks
    }

    /// Only a prompt hook is shown the prompt.
    pub fn prompt_for(&self, hook: &Hook) -> Option<Arc<str>> {
        self.prompt.clone().filter(|_| hook.event == HookEvent::UserPromptSubmit)
    }

    pub fn is_stopped(&self) -> bool {
        self.cancel.is_cancelled() || self.cleared.is_cancelled()
    }

    /// Runs `work` unless the call is aborted or the session is cleared first.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.cleared.run_until_cancelled(self.cancel.run_until_cancelled(work)).await.flatten()
    }
}
