//! What the journal knows a revision, a hook and a run by.

use ape_format::{Hook, HookEvent, PluginId, SessionId, fingerprint};
use serde::Serialize;
use serde_json::Value;

/// Names a revision in the journal. The digest alone will not do, because the same files give different hooks in
/// different dialects. Stored runs are found by this, so the way it is computed must never change.
pub(crate) fn journal_key(digest: &str, hooks: &[Hook]) -> String {
    key_of(digest, hooks.iter().map(|hook| (&hook.id, &hook.matcher, &hook.command, &hook.args)))
}

/// The same for a migration, whose hooks are not yet in the shape of a [`Hook`].
pub(crate) fn journal_key_of_json(digest: &str, hooks: &Value) -> String {
    let hooks = hooks.as_array().into_iter().flatten();
    key_of(digest, hooks.map(|hook| ["id", "matcher", "command", "args"].map(|key| &hook[key])))
}

fn key_of(digest: &str, definitions: impl Iterator<Item = impl Serialize>) -> String {
    fingerprint(&[digest, &serde_json::to_string(&definitions.collect::<Vec<_>>()).unwrap_or_default()])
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_has_the_key_that_a_migration_gives_its_runs() -> serde_json::Result<()> {
        let stored = serde_json::json!([
            { "id": "a", "event": "Stop", "can": [], "sees": [], "timeout": 5, "command": "echo \"é\"" },
            { "id": "b", "event": "Stop", "can": [], "sees": [], "timeout": 5, "command": "node", "matcher": "x", "args": ["-v"] },
        ]);
        let hooks: Vec<Hook> = serde_json::from_value(stored.clone())?;
        assert_eq!(journal_key("digest", &hooks), journal_key_of_json("digest", &stored));
        Ok(())
    }
}
