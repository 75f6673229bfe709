//! The record of each hook run: written before it starts, and again after it ends.
//!
//! A prompt is kept in a file of its own rather than in the database, whose log would hold on to it.

use std::time::{SystemTime, UNIX_EPOCH};

use ape_format::{HookEvent, Result};
use ape_sys::fs;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use serde::Serialize;
use ts_rs::TS;

use crate::Handler;
use crate::store::{PROMPTS, Store, Survives, discard};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
#[ts(rename = "HookStatus")]
pub enum RunStatus {
    Started,
    Completed,
    Failed,
    /// The app ended while the hook ran.
    Uncertain,
}

impl RunStatus {
    const ALL: [Self; 4] = [Self::Started, Self::Completed, Self::Failed, Self::Uncertain];

    fn name(self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Uncertain => "uncertain",
        }
    }
}

/// Divides one context budget: takes each run's plugin and size, and gives each run's allowance.
pub type Share<'a> = &'a dyn Fn(&[(String, usize)]) -> Vec<usize>;

pub struct NewRun<'a> {
    pub invocation_id: &'a str,
    pub session_id: &'a str,
    pub handler: Handler<'a>,
    /// `None` for a mere record, which leaves the hook due.
    pub boundary: Option<&'a str>,
    pub batch: &'a str,
    /// `None` for a run that no retry could mend.
    pub input: Option<&'a str>,
    pub prompt: Option<&'a str>,
}

#[derive(Debug)]
pub struct Ending {
    pub status: RunStatus,
    pub duration_ms: Option<i64>,
    pub exit_code: Option<i32>,
    pub message: Option<String>,
    pub system_message: Option<String>,
    pub stderr: Option<String>,
}

#[derive(Debug)]
pub struct RunRecord {
    pub invocation_id: String,
    pub session_id: String,
    pub plugin_id: String,
    pub revision: String,
    pub hook_id: String,
    pub event: HookEvent,
    pub boundary: Option<String>,
    pub batch: String,
    pub started_at: i64,
    pub ending: Ending,
    /// The size of its context and the part of that which counts, where they differ.
    pub cut: Option<(usize, usize)>,
    pub input: Option<String>,
}

const SELECT_RUN: &str = "SELECT invocation_id, session_id, plugin_id, revision, hook_id, event, boundary, batch, started_at,
    status, duration_ms, exit_code, message, system_message, stderr, octet_length(content), allowance, input FROM hook_runs";

fn read_run(row: &Row) -> rusqlite::Result<RunRecord> {
    let (event, status) = (row.get_ref(5)?.as_str()?, row.get_ref(9)?.as_str()?);
    let sizes = row.get::<_, Option<i64>>(15)?.zip(row.get::<_, Option<i64>>(16)?);
    Ok(RunRecord {
        invocation_id: row.get(0)?,
        session_id: row.get(1)?,
        plugin_id: row.get(2)?,
        revision: row.get(3)?,
        hook_id: row.get(4)?,
        event: HookEvent::from_name(event).ok_or(rusqlite::Error::InvalidQuery)?,
        boundary: row.get(6)?,
        batch: row.get(7)?,
        started_at: row.get(8)?,
        ending: Ending {
            status: RunStatus::ALL
                .into_iter()
                .find(|known| known.name() == status)
                .ok_or(rusqlite::Error::InvalidQuery)?,
            duration_ms: row.get(10)?,
            exit_code: row.get(11)?,
            message: row.get(12)?,
            system_message: row.get(13)?,
            stderr: row.get(14)?,
        },
        cut: sizes
            .filter(|(size, allowance)| size > allowance)
            .map(|(size, allowance)| (size as usize, allowance as usize)),
        input: row.get(17)?,
    })
}

impl Store {
    /// Flushed before it returns, so that not even a power cut leads to a silent second run. It takes
    /// over from any earlier run of the same handler at the same boundary.
    pub fn start_run(&self, run: &NewRun, is_retry: bool) -> Result<()> {
        const INSERT: &str =
            "INSERT INTO hook_runs (invocation_id, session_id, plugin_id, revision, hook_id, event, boundary, batch,
            started_at, status, input) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'started', ?)";
        let Handler { plugin_id, revision, hook_id, event } = run.handler;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as i64);
        let save_prompt = || {
            run.prompt.map_or(Ok(()), |prompt| {
                fs::write_new(&self.prompt_file(run.invocation_id), serde_json::json!(prompt).to_string().as_bytes())
            })
        };
        let replaced = save_prompt().map_err(Into::into).and_then(|()| {
            self.write(Survives::PowerCut, |db| {
                let earlier = "session_id = ? AND boundary = ? AND plugin_id = ? AND revision = ? AND hook_id = ?";
                let replaced = if is_retry {
                    drop_inputs(db, earlier, (run.session_id, run.boundary, plugin_id, revision, hook_id))?
                } else {
                    Vec::new()
                };
                let row = params![
                    run.invocation_id,
                    run.session_id,
                    plugin_id,
                    revision,
                    hook_id,
                    event.name(),
                    run.boundary,
                    run.batch,
                    now,
                    run.input
                ];
                db.prepare_cached(INSERT)?.execute(row).map(|_| replaced)
            })
        });
        self.remove_prompts(replaced.as_deref().unwrap_or(&[run.invocation_id.to_owned()]));
        replaced.map(drop)
    }

    pub fn finish_run(&self, invocation_id: &str, ending: &Ending, content: Option<&str>) -> Result<()> {
        const UPDATE: &str =
            "UPDATE hook_runs SET status = ?1, duration_ms = ?2, exit_code = ?3, message = ?4, system_message = ?5,
            stderr = ?6, content = ?7, input = iif(?1 = 'completed', NULL, input) WHERE invocation_id = ?8";
        let Ending { status, duration_ms, exit_code, message, system_message, stderr } = ending;
        let row =
            params![status.name(), duration_ms, exit_code, message, system_message, stderr, content, invocation_id];
        self.write(Survives::Crash, |db| db.prepare_cached(UPDATE)?.execute(row))?;
        if *status == RunStatus::Completed {
            discard(&self.prompt_file(invocation_id));
        }
        Ok(())
    }

    /// Ends a batch: divides its budget, which makes its context count.
    pub fn settle(&self, batch: &str, share: Share) -> Result<()> {
        self.write(Survives::Crash, |db| settle(db, batch, share))
    }

    pub(crate) fn recover_runs(&self, share: Share) -> Result<()> {
        const UNSETTLED: &str =
            "SELECT DISTINCT batch FROM hook_runs INDEXED BY unsettled_runs WHERE allowance IS NULL";
        self.write(Survives::Crash, |db| {
            for batch in db.prepare(UNSETTLED)?.query_map([], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()? {
                settle(db, &batch, share)?;
            }
            Ok(())
        })
    }

    pub fn run(&self, invocation_id: &str) -> Result<Option<RunRecord>> {
        self.read(|db| {
            db.prepare_cached(&format!("{SELECT_RUN} WHERE invocation_id = ?"))?
                .query_row([invocation_id], read_run)
                .optional()
        })
    }

    /// Newest first.
    pub fn runs_of_plugin(&self, plugin_id: &str, most: u32) -> Result<Vec<RunRecord>> {
        self.runs("plugin_id", plugin_id, most)
    }

    /// Newest first.
    pub fn runs_of_session(&self, session_id: &str, most: u32) -> Result<Vec<RunRecord>> {
        self.runs("session_id", session_id, most)
    }

    fn runs(&self, column: &str, id: &str, most: u32) -> Result<Vec<RunRecord>> {
        let query = format!("{SELECT_RUN} WHERE {column} = ? ORDER BY seq DESC LIMIT {most}");
        self.read(|db| db.prepare_cached(&query)?.query_map([id], read_run)?.collect())
    }

    /// `None` if it was not kept, or was lost in a power cut. As JSON, it cannot be mistaken for whole when it is not.
    pub fn prompt(&self, invocation_id: &str) -> Option<String> {
        serde_json::from_slice(&std::fs::read(self.prompt_file(invocation_id)).ok()?).ok()
    }

    fn prompt_file(&self, invocation_id: &str) -> std::path::PathBuf {
        self.root.join(PROMPTS).join(invocation_id)
    }

    pub(crate) fn remove_prompts(&self, invocation_ids: &[String]) {
        for invocation_id in invocation_ids {
            discard(&self.prompt_file(invocation_id));
        }
    }
}

/// Ends the chance to retry the runs that `condition` picks, and names them.
pub(crate) fn drop_inputs(db: &Connection, condition: &str, values: impl Params) -> rusqlite::Result<Vec<String>> {
    let query =
        format!("UPDATE hook_runs SET input = NULL WHERE {condition} AND input IS NOT NULL RETURNING invocation_id");
    db.prepare_cached(&query)?.query_map(values, |row| row.get(0))?.collect()
}

fn settle(db: &Connection, batch: &str, share: Share) -> rusqlite::Result<()> {
    const UNCERTAIN: &str = "UPDATE hook_runs SET status = 'uncertain',
        message = 'Its outcome is unknown: the app ended while it ran, or its end could not be recorded.'
        WHERE batch = ? AND status = 'started'";
    db.prepare_cached(UNCERTAIN)?.execute([batch])?;
    let mut query = db.prepare_cached(
        "SELECT seq, plugin_id, ifnull(octet_length(content), 0) FROM hook_runs WHERE batch = ? ORDER BY seq",
    )?;
    let rows =
        query.query_map([batch], |row| Ok((row.get::<_, i64>(0)?, (row.get(1)?, row.get::<_, i64>(2)? as usize))))?;
    let (runs, sizes): (Vec<_>, Vec<_>) = rows.collect::<Result<_, _>>()?;
    let mut update = db.prepare_cached("UPDATE hook_runs SET allowance = ? WHERE seq = ?")?;
    runs.into_iter()
        .zip(share(&sizes))
        .try_for_each(|(seq, allowance)| update.execute([allowance as i64, seq]).map(drop))
}
