//! What each session has seen. Every query here is an index lookup, so a long history does not slow it.
//!
//! A trigger is a moment at which hooks run, such as a session's start or a prompt. The column that holds a
//! trigger's key is named `boundary`.

use std::collections::HashMap;

use ape_format::{HookEvent, PluginId, Result, RunId, SessionId};
use rusqlite::{Connection, OptionalExtension, params};

use crate::database::{json_column, to_json};
use crate::run_keys::{Handler, RunKey};
use crate::runs::{RunStatus, Verdict, drop_inputs};
use crate::store::{Store, Survives};

pub struct Input<'a> {
    pub session_id: &'a SessionId,
    pub message_id: &'a str,
    /// The trigger's key, which names this message together with this prompt.
    pub trigger: &'a str,
    pub is_child: bool,
    /// Names this run of the app.
    pub boot: &'a str,
}

pub struct Admission {
    /// False if the same message was sent before with the same prompt.
    pub is_new: bool,
    /// One for each revision that was passed in.
    pub starts: Vec<SessionStart>,
}

/// What a session and a revision have been through together.
pub struct SessionStart {
    /// They first met in an earlier run of the app.
    pub met_before_restart: bool,
    /// The trigger of the session's latest compaction, if the revision was running then.
    pub compaction: Option<String>,
}

pub struct Context {
    pub run_id: RunId,
    pub content: Option<String>,
    pub verdict: Option<Verdict>,
    /// Present if the run did not complete. It says why, unless that text has expired.
    pub failure: Option<String>,
    /// How many of its bytes count.
    pub allowance: usize,
    /// It ran because the app had restarted.
    pub is_resume: bool,
}

impl Store {
    /// Records an input, and that the session has now met each `(plugin ID, revision)`.
    pub fn admit(&self, input: &Input, revisions: &[(&PluginId, &str)]) -> Result<Admission> {
        let Input { session_id, message_id, trigger, is_child, boot } = *input;
        let session_id = session_id.as_str();
        let (admission, unneeded_prompts) = self.write(Survives::Crash, |db| {
            let key = (session_id, message_id, trigger);
            let before_edit = current_trigger(db, session_id, message_id)?.filter(|earlier| earlier != trigger);
            let is_new = db.prepare_cached("INSERT OR IGNORE INTO inputs VALUES (?, ?, ?, 1)")?.execute(key)? == 1;
            let mut unneeded_prompts = Vec::new();
            if let Some(before_edit) = before_edit {
                const SWITCH: &str =
                    "UPDATE inputs SET is_current = (boundary = ?3) WHERE session_id = ?1 AND message_id = ?2";
                db.execute(SWITCH, key)?;
                unneeded_prompts = drop_inputs(db, "session_id = ? AND boundary = ?", (session_id, &before_edit))?;
                // Release the old prompt's unfinished runs, so their hooks run again if the user undoes the edit.
                const RELEASE: &str = "UPDATE hook_runs SET boundary = NULL
                    WHERE session_id = ? AND boundary = ? AND status <> 'completed'";
                db.execute(RELEASE, (session_id, &before_edit))?;
            }
            if is_child {
                db.prepare_cached("INSERT OR IGNORE INTO child_sessions VALUES (?)")?.execute([session_id])?;
            }
            let mut starts = Vec::new();
            for (plugin_id, revision) in revisions {
                starts.push(record_start(db, [session_id, plugin_id.as_str(), revision, boot])?);
            }
            Ok((Admission { is_new, starts }, unneeded_prompts))
        })?;
        self.remove_prompts(&unneeded_prompts);
        Ok(admission)
    }

    /// Remembers the compaction for each `(plugin ID, revision)`, in case its hooks are interrupted.
    pub fn note_compaction(&self, session: &SessionId, trigger: &str, revisions: &[(&PluginId, &str)]) -> Result<()> {
        const UPDATE: &str = "UPDATE starts SET compaction = ? WHERE session_id = ? AND plugin_id = ? AND revision = ?";
        self.write(Survives::Crash, |db| {
            for (plugin_id, revision) in revisions {
                db.prepare_cached(UPDATE)?.execute([trigger, session.as_str(), plugin_id.as_str(), revision])?;
            }
            Ok(())
        })
    }

    pub fn is_child(&self, session_id: &SessionId) -> Result<bool> {
        const QUERY: &str = "SELECT 1 FROM child_sessions WHERE session_id = ?";
        self.read(|db| db.prepare_cached(QUERY)?.exists([session_id.as_str()]))
    }

    /// A hook is due until it has a run that was not interrupted, whether that run succeeded or failed.
    pub fn is_due(&self, key: RunKey) -> Result<bool> {
        let query = format!(
            "SELECT 1 FROM hook_runs INDEXED BY runs_by_boundary WHERE {} AND NOT stays_due",
            RunKey::CONDITION
        );
        let has_run = self.read(|db| db.prepare_cached(&query)?.exists(key.values()))?;
        Ok(!has_run)
    }

    /// For each handler, what its latest settled run gave: for the session, or for the message's current prompt.
    pub fn context(
        &self,
        session_id: &SessionId,
        message_id: Option<&str>,
        with_resumes: bool,
        handlers: &[Handler],
    ) -> Result<Vec<Option<Context>>> {
        const OF_SESSION: &str =
            "SELECT invocation_id, content, allowance, verdict, status, message, boundary GLOB 'resume:*'
            FROM hook_runs INDEXED BY session_context
            WHERE session_id = ? AND plugin_id = ? AND revision = ? AND hook_id = ?
            AND event <> 'UserPromptSubmit' AND boundary IS NOT NULL AND allowance IS NOT NULL
            AND (? OR boundary NOT GLOB 'resume:*') ORDER BY seq DESC LIMIT 1";
        const OF_PROMPT: &str =
            "SELECT invocation_id, content, allowance, verdict, status, message, boundary GLOB 'resume:*'
            FROM hook_runs INDEXED BY runs_by_boundary
            WHERE session_id = ? AND plugin_id = ? AND revision = ? AND hook_id = ?
            AND boundary = ? AND allowance IS NOT NULL ORDER BY seq DESC LIMIT 1";
        let read = |row: &rusqlite::Row| {
            let (run_id, allowance) = (RunId::new(row.get::<_, String>(0)?), row.get::<_, i64>(2)? as usize);
            // Text that cannot be read is no context. It must not keep other plugins' context from the session.
            let has_completed = row.get::<_, String>(4).is_ok_and(|status| status == RunStatus::Completed.name());
            let failure = (!has_completed).then(|| row.get(5).unwrap_or_default());
            Ok(Context {
                run_id,
                failure,
                content: row.get(1).ok(),
                verdict: json_column(row, 3).ok(),
                allowance,
                is_resume: row.get(6)?,
            })
        };
        let session_id = session_id.as_str();
        self.read(|db| {
            let trigger = match message_id {
                Some(message_id) => current_trigger(db, session_id, message_id)?,
                None => None,
            };
            let mut contexts = Vec::new();
            for Handler { plugin_id, revision, hook_id, event } in handlers {
                let plugin_id = plugin_id.as_str();
                let found = if *event == HookEvent::UserPromptSubmit {
                    let values = params![session_id, plugin_id, revision, hook_id, trigger];
                    db.prepare_cached(OF_PROMPT)?.query_row(values, read)
                } else {
                    db.prepare_cached(OF_SESSION)?
                        .query_row((session_id, plugin_id, revision, hook_id, with_resumes), read)
                };
                contexts.push(found.optional()?);
            }
            Ok(contexts)
        })
    }

    /// Forgets the sessions' history, prompts and context. Without `are_deleted`, their runs stay listed, and their
    /// places and exclusions stay too.
    pub fn forget_sessions(&self, session_ids: &[SessionId], are_deleted: bool) -> Result<()> {
        self.save_outcomes();
        let prompts = self.commit(|db| {
            let mut prompts = Vec::new();
            for session_id in session_ids.iter().map(SessionId::as_str) {
                prompts.extend(release_runs(db, "session_id = ? AND boundary IS NOT NULL", session_id)?);
                let also_deleted =
                    ["hook_runs", "session_exclusions", "session_places"].into_iter().filter(|_| are_deleted);
                for table in ["inputs", "starts", "child_sessions"].into_iter().chain(also_deleted) {
                    db.execute(&format!("DELETE FROM {table} WHERE session_id = ?"), [session_id])?;
                }
            }
            Ok(prompts)
        })?;
        self.remove_prompts(&prompts);
        self.erase_deleted_text();
        self.remove_environments(session_ids)?;
        self.remove_results(session_ids)
    }

    /// For each plugin in `live`, ends the chance to retry the runs of its other revisions.
    pub fn drop_retries(&self, live: &HashMap<&PluginId, &str>) -> Result<()> {
        // This runs at every start. Left to choose an index, SQLite would read all of the plugin's runs.
        const OF_OTHER_REVISIONS: &str = "seq IN (SELECT seq FROM json_each(?) AS live
            CROSS JOIN hook_runs INDEXED BY retryable_runs
            WHERE plugin_id = live.key AND revision <> live.value AND input IS NOT NULL)";
        let prompts = self.write(Survives::Crash, |db| drop_inputs(db, OF_OTHER_REVISIONS, [to_json(live)?]))?;
        self.remove_prompts(&prompts);
        Ok(())
    }

    pub(crate) fn forget_runs_of(&self, plugin_id: &PluginId) -> Result<()> {
        let prompts = self.write(Survives::Crash, |db| release_runs(db, "plugin_id = ?", plugin_id.as_str()))?;
        self.remove_prompts(&prompts);
        Ok(())
    }
}

/// `values` are the session, the plugin, the revision and this run of the app.
fn record_start(db: &Connection, values: [&str; 4]) -> rusqlite::Result<SessionStart> {
    const INSERT: &str = "INSERT OR IGNORE INTO starts (session_id, plugin_id, revision, boot) VALUES (?, ?, ?, ?)";
    const SELECT: &str =
        "SELECT boot <> ?4, compaction FROM starts WHERE session_id = ?1 AND plugin_id = ?2 AND revision = ?3";
    db.prepare_cached(INSERT)?.execute(values)?;
    db.prepare_cached(SELECT)?
        .query_row(values, |row| Ok(SessionStart { met_before_restart: row.get(0)?, compaction: row.get(1)? }))
}

/// Turns the runs that `condition` picks into plain records: they give no context, cannot be retried, and no longer
/// keep a hook from being due. Returns the runs whose saved prompts must be removed.
fn release_runs(db: &Connection, condition: &str, id: &str) -> rusqlite::Result<Vec<RunId>> {
    let prompts = drop_inputs(db, condition, [id])?;
    db.execute(&format!("DELETE FROM hook_runs WHERE {condition} AND is_expired"), [id])?;
    db.execute(&format!("UPDATE hook_runs SET boundary = NULL, content = NULL, verdict = json_remove(verdict, '$.reason') WHERE {condition}"), [id])?;
    Ok(prompts)
}

fn current_trigger(db: &Connection, session_id: &str, message_id: &str) -> rusqlite::Result<Option<String>> {
    let mut query =
        db.prepare_cached("SELECT boundary FROM inputs WHERE session_id = ? AND message_id = ? AND is_current")?;
    query.query_row([session_id, message_id], |row| row.get(0)).optional()
}
