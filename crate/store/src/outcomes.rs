//! The history of hooks that are not journalled, such as tool hooks. Nobody waits for it to be written, and it holds
//! nothing that a hook was shown or printed.

use std::collections::HashSet;

use ape_format::{HookEvent, PluginId, RunId, SessionId};
use rusqlite::{Connection, params};

use crate::RunResult;
use crate::database::to_json;
use crate::store::{Store, Survives};

pub struct NewOutcome {
    pub id: RunId,
    pub session_id: SessionId,
    pub plugin_id: PluginId,
    pub revision: String,
    pub hook_id: String,
    pub event: HookEvent,
    pub started_at: i64,
    pub result: RunResult,
    /// How many outcomes of this plugin are kept.
    pub most: u64,
}

impl Store {
    /// This does not block. It returns true if no outcome was waiting, so that [`Self::save_outcomes`] is now needed.
    pub fn note_outcome(&self, outcome: NewOutcome) -> bool {
        let mut unsaved = self.unsaved_outcomes.lock();
        unsaved.push(outcome);
        unsaved.len() == 1
    }

    /// Whatever reads or deletes runs calls this first. A failure is only logged, since no decision depends on it.
    pub fn save_outcomes(&self) {
        let _one_at_a_time = self.saving_outcomes.lock();
        let outcomes = std::mem::take(&mut *self.unsaved_outcomes.lock());
        if !outcomes.is_empty()
            && let Err(error) = self.write(Survives::Crash, |db| insert(db, &outcomes))
        {
            tracing::warn!("{error}");
        }
    }
}

fn insert(db: &Connection, outcomes: &[NewOutcome]) -> rusqlite::Result<()> {
    const INSERT: &str = "INSERT INTO hook_runs (invocation_id, session_id, plugin_id, revision, hook_id, event, batch,
        started_at, status, duration_ms, exit_code, message, verdict, allowance) VALUES (?, ?, ?, ?, ?, ?, '', ?, ?, ?, ?, ?, ?, 0)";
    const TRIM: &str = "DELETE FROM hook_runs WHERE seq IN (SELECT seq FROM hook_runs INDEXED BY outcomes_by_plugin
        WHERE plugin_id = ? AND batch = '' ORDER BY seq DESC LIMIT -1 OFFSET ?)";
    let mut plugins = HashSet::new();
    for NewOutcome { id, session_id, plugin_id, revision, hook_id, event, started_at, result, most } in outcomes {
        db.prepare_cached(INSERT)?.execute(params![
            id.as_str(),
            session_id.as_str(),
            plugin_id.as_str(),
            revision,
            hook_id,
            event.name(),
            started_at,
            result.status.name(),
            result.duration_ms,
            result.exit_code,
            result.message,
            result.verdict.as_ref().map(to_json).transpose()?,
        ])?;
        plugins.insert((plugin_id.as_str(), *most as i64));
    }
    for plugin_and_most in plugins {
        db.prepare_cached(TRIM)?.execute(plugin_and_most)?;
    }
    Ok(())
}
