//! What the journal knows a revision, a hook and a run by.

use ape_format::{HookEvent, PluginId, SessionId, fingerprint};
use serde_json::Value;

/// Names a revision in the journal. The digest alone will not do, because the same files give different hooks in
/// different dialects. Stored runs are found by this, so the way it is computed must never change.
pub(crate) fn journal_key(digest: &str, hooks: &Value) -> String {
    let hooks = hooks.as_array().into_iter().flatten();
    let definitions: Vec<_> = hooks.map(|hook| ["id", "matcher", "command", "args"].map(|key| &hook[key])).collect();
    fingerprint(&[digest, &serde_json::json!(definitions).to_string()])
}

/// One hook of one revision of one plugin.
#[derive(Clone, Copy, Debug)]
pub struct Handler<'a> {
    pub plugin_id: &'a PluginId,
    pub revision: &'a str,
    pub hook_id: &'a str,
    pub event: HookEvent,
}

/// What the journal knows a run by. A hook runs once for each key, unless it is retried or was interrupted.
#[derive(Clone, Copy, Debug)]
pub struct RunKey<'a> {
    pub session_id: &'a SessionId,
    pub trigger: &'a str,
    pub handler: Handler<'a>,
}

impl<'a> RunKey<'a> {
    pub(crate) const CONDITION: &'static str =
        "session_id = ? AND boundary = ? AND plugin_id = ? AND revision = ? AND hook_id = ?";

    /// The values for [`Self::CONDITION`].
    pub(crate) fn values(&self) -> [&'a str; 5] {
        let Handler { plugin_id, revision, hook_id, .. } = self.handler;
        [self.session_id.as_str(), self.trigger, plugin_id.as_str(), revision, hook_id]
    }
}
