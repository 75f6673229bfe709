//! What each session has seen. Every query here is an index lookup, so its cost ignores history.

use ape_format::{HookEvent, Result};
use rusqlite::{Connection, OptionalExtension, params};

use crate::store::{Store, Survives};

/// One hook of one revision of one plugin.
#[derive(Clone, Copy, Debug)]
pub struct Handler<'a> {
    pub plugin_id: &'a str,
    pub revision: &'a str,
    pub hook_id: &'a str,
    pub event: HookEvent,
}

pub struct Input<'a> {
    pub session_id: &'a str,
    pub message_id: &'a str,
    /// Names this message with this prompt.
    pub boundary: &'a str,
    pub is_child: bool,
    /// Names this run of the app.
    pub boot: &'a str,
}

pub struct Admission {
    /// False for a retry.
    pub is_new: bool,
    /// For each revision, whether the session met it in an earlier run of the app.
    pub met_before_restart: Vec<bool>,
}

pub struct Context {
    pub invocation_id: String,
    pub content: String,
    /// How many of its bytes count.
    pub allowance: usize,
}

impl Store {
    /// Records an input, and that the session has now met each `(plugin ID, revision)`.
    pub fn admit(&self, input: &Input, revisions: &[(&str, &str)]) -> Result<Admission> {
        let Input { session_id, message_id, boundary, is_child, boot } = *input;
        let (admission, superseded) = self.write(Survives::Crash, |db| {
            let key = (session_id, message_id, boundary);
            let earlier = current_boundary(db, session_id, message_id)?.filter(|earlier| earlier != boundary);
            let is_new = db.prepare_cached("INSERT OR IGNORE INTO inputs VALUES (?, ?, ?, 1)")?.execute(key)? == 1;
            let mut superseded = Vec::new();
            if let Some(earlier) = earlier {
                db.execute(
                    "UPDATE inputs SET is_current = (boundary = ?3) WHERE session_id = ?1 AND message_id = ?2",
                    key,
                )?;
                superseded = crate::runs::drop_inputs(db, "session_id = ? AND boundary = ?", (session_id, &earlier))?;
                // What can no longer be retried is due again if the message returns to that text.
                const RELEASE: &str = "UPDATE hook_runs SET boundary = NULL
                    WHERE session_id = ? AND boundary = ? AND status <> 'completed'";
                db.execute(RELEASE, (session_id, &earlier))?;
            }
            if is_child {
                db.prepare_cached("INSERT OR IGNORE INTO child_sessions VALUES (?)")?.execute([session_id])?;
            }
            let mut meet = db.prepare_cached("INSERT OR IGNORE INTO starts VALUES (?, ?, ?, ?)")?;
            let mut met = db.prepare_cached(
                "SELECT boot <> ?4 FROM starts WHERE session_id = ?1 AND plugin_id = ?2 AND revision = ?3",
            )?;
            let met_before_restart = revisions.iter().map(|(plugin_id, revision)| {
                let row = (session_id, plugin_id, revision, boot);
                Ok(meet.execute(row)? == 0 && met.query_row(row, |row| row.get(0))?)
            });
            Ok((
                Admission { is_new, met_before_restart: met_before_restart.collect::<rusqlite::Result<_>>()? },
                superseded,
            ))
        })?;
        self.remove_prompts(&superseded);
        Ok(admission)
    }

    pub fn is_child(&self, session_id: &str) -> Result<bool> {
        self.read(|db| db.prepare_cached("SELECT 1 FROM child_sessions WHERE session_id = ?")?.exists([session_id]))
    }

    pub fn has_run(&self, session_id: &str, boundary: &str, handler: Handler) -> Result<bool> {
        const QUERY: &str = "SELECT 1 FROM hook_runs INDEXED BY runs_by_boundary
            WHERE session_id = ? AND boundary = ? AND plugin_id = ? AND revision = ? AND hook_id = ?";
        self.read(|db| {
            db.prepare_cached(QUERY)?.exists((
                session_id,
                boundary,
                handler.plugin_id,
                handler.revision,
                handler.hook_id,
            ))
        })
    }

    /// For each handler, what its latest settled run gave: for the session, or for the message's current prompt.
    pub fn context(
        &self,
        session_id: &str,
        message_id: Option<&str>,
        handlers: &[Handler],
    ) -> Result<Vec<Option<Context>>> {
        const OF_SESSION: &str = "SELECT invocation_id, content, allowance FROM hook_runs INDEXED BY session_context
            WHERE session_id = ? AND plugin_id = ? AND revision = ? AND hook_id = ?
            AND event <> 'UserPromptSubmit' AND boundary IS NOT NULL AND allowance IS NOT NULL ORDER BY seq DESC LIMIT 1";
        const OF_PROMPT: &str = "SELECT invocation_id, content, allowance FROM hook_runs INDEXED BY runs_by_boundary
            WHERE session_id = ? AND plugin_id = ? AND revision = ? AND hook_id = ?
            AND boundary = ? AND allowance IS NOT NULL ORDER BY seq DESC LIMIT 1";
        let read = |row: &rusqlite::Row| {
            let (invocation_id, allowance) = (row.get(0)?, row.get::<_, i64>(2)? as usize);
            Ok(row.get::<_, Option<String>>(1)?.map(|content| Context { invocation_id, content, allowance }))
        };
        self.read(|db| {
            let boundary =
                message_id.map(|message_id| current_boundary(db, session_id, message_id)).transpose()?.flatten();
            let latest = handlers.iter().map(|Handler { plugin_id, revision, hook_id, event }| match event {
                HookEvent::UserPromptSubmit => db
                    .prepare_cached(OF_PROMPT)?
                    .query_row(params![session_id, plugin_id, revision, hook_id, boundary], read),
                _ => db.prepare_cached(OF_SESSION)?.query_row((session_id, plugin_id, revision, hook_id), read),
            });
            latest.map(|found| found.optional().map(Option::flatten)).collect()
        })
    }

    /// Forgets the session's history, prompts and context. With `keep_records`, its runs stay listed.
    pub fn forget_session(&self, session_id: &str, keep_records: bool) -> Result<()> {
        let prompts = self.commit(|db| {
            for table in ["inputs", "starts", "child_sessions"] {
                db.execute(&format!("DELETE FROM {table} WHERE session_id = ?"), [session_id])?;
            }
            let prompts = crate::runs::drop_inputs(db, "session_id = ? AND boundary IS NOT NULL", [session_id])?;
            let forget = match keep_records {
                true => {
                    "UPDATE hook_runs SET boundary = NULL, content = NULL WHERE session_id = ? AND boundary IS NOT NULL"
                }
                false => "DELETE FROM hook_runs WHERE session_id = ?",
            };
            db.execute(forget, [session_id]).map(|_| prompts)
        })?;
        self.remove_prompts(&prompts);
        self.scrub_log();
        Ok(())
    }

    /// For each `(plugin ID, revision)`, ends the chance to retry the runs of that plugin's other revisions.
    pub fn drop_retries(&self, live: &[(&str, &str)]) -> Result<()> {
        let prompts = self.write(Survives::Crash, |db| {
            live.iter()
                .map(|pair| crate::runs::drop_inputs(db, "plugin_id = ? AND revision <> ?", *pair))
                .collect::<Result<Vec<_>, _>>()
        })?;
        self.remove_prompts(&prompts.concat());
        Ok(())
    }

    pub(crate) fn forget_runs_of(&self, plugin_id: &str) -> Result<()> {
        let prompts = self.write(Survives::Crash, |db| {
            let prompts = crate::runs::drop_inputs(db, "plugin_id = ?", [plugin_id])?;
            db.execute("UPDATE hook_runs SET boundary = NULL, content = NULL WHERE plugin_id = ?", [plugin_id])
                .map(|_| prompts)
        })?;
        self.remove_prompts(&prompts);
        Ok(())
    }
}

fn current_boundary(db: &Connection, session_id: &str, message_id: &str) -> rusqlite::Result<Option<String>> {
    let mut query =
        db.prepare_cached("SELECT boundary FROM inputs WHERE session_id = ? AND message_id = ? AND is_current")?;
    query.query_row([session_id, message_id], |row| row.get(0)).optional()
}
