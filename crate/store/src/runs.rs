//! The record of each hook run: written before it starts, and again after it ends.
//!
//! A prompt is kept in a file of its own rather than in the database, whose log would keep a copy after deletion.

use std::time::{SystemTime, UNIX_EPOCH};

use ape_format::{Decision, HookEvent, PluginId, Result, RunId, SessionId};
use ape_sys::fs;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::database::{json_column, to_json};
use crate::folders::{PROMPTS, discard};
use crate::run_keys::{Handler, RunKey};
use crate::store::{Store, Survives};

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

    pub(crate) fn name(self) -> &'static str {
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
    pub id: &'a RunId,
    pub key: RunKey<'a>,
    /// False if the hook will not start. The run is then only a record, and the hook stays due.
    pub will_start: bool,
    pub batch: &'a str,
    /// `None` for a run that would fail in the same way if it were retried.
    pub input: Option<&'a str>,
    pub prompt: Option<&'a str>,
}

/// What a hook that can decide has decided.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Verdict {
    pub decision: Decision,
    pub reason: Option<String>,
    /// It also ends the turn.
    pub halts: bool,
}

#[derive(Debug)]
pub struct RunResult {
    pub status: RunStatus,
    pub duration_ms: Option<i64>,
    pub exit_code: Option<i32>,
    pub message: Option<String>,
    pub system_message: Option<String>,
    pub stderr: Option<String>,
    pub verdict: Option<Verdict>,
}

#[derive(Debug)]
pub struct RunRecord {
    pub id: RunId,
    pub session_id: SessionId,
    pub plugin_id: PluginId,
    pub revision: String,
    pub hook_id: String,
    pub event: HookEvent,
    pub trigger: Option<String>,
    pub batch: String,
    pub started_at: i64,
    pub result: RunResult,
    /// The size of its context and the part of that which counts, where they differ.
    pub cut: Option<(usize, usize)>,
    pub input: Option<String>,
}

const SELECT_RUN: &str =
    "SELECT invocation_id, session_id, plugin_id, revision, hook_id, event, boundary, batch, started_at,
    status, duration_ms, exit_code, message, system_message, stderr, octet_length(content), allowance, input, verdict
    FROM hook_runs WHERE is_expired = 0";

/// `None` for a row that cannot be read, such as one with an unknown event. It must not hide the other rows.
fn read_run(row: &Row) -> Option<RunRecord> {
    let text = |column| row.get::<_, String>(column).ok();
    let status = text(9)?;
    let cut = match (row.get::<_, i64>(15), row.get::<_, i64>(16)) {
        (Ok(size), Ok(allowance)) if size > allowance => Some((size as usize, allowance as usize)),
        _ => None,
    };
    Some(RunRecord {
        id: RunId::new(text(0)?),
        session_id: SessionId::new(text(1)?),
        plugin_id: PluginId::new(text(2)?),
        revision: text(3)?,
        hook_id: text(4)?,
        event: HookEvent::from_name(&text(5)?)?,
        trigger: text(6),
        batch: text(7)?,
        started_at: row.get(8).ok()?,
        result: RunResult {
            status: RunStatus::ALL.into_iter().find(|known| known.name() == status)?,
            duration_ms: row.get(10).ok(),
            exit_code: row.get(11).ok(),
            message: text(12),
            system_message: text(13),
            stderr: text(14),
            verdict: json_column(row, 18).ok(),
        },
        cut,
        input: text(17),
    })
}

/// Milliseconds since 1970.
pub fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as i64)
}

impl Store {
    /// Records that a run is about to start. The record is flushed before this returns, so that the hook cannot run
    /// a second time unnoticed, even after a power cut.
    pub fn start_run(&self, run: &NewRun) -> Result<()> {
        self.save_outcomes();
        let recorded = self.save_prompt(run).and_then(|()| self.write(Survives::PowerCut, |db| insert_run(db, run)));
        match &recorded {
            Ok(replaced) => self.remove_prompts(replaced),
            Err(_) => discard(&self.prompt_file(run.id)),
        }
        recorded.map(drop)
    }

    fn save_prompt(&self, run: &NewRun) -> Result<()> {
        let Some(prompt) = run.prompt else { return Ok(()) };
        self.folder_to_write_in(PROMPTS)?;
        Ok(fs::write_new(&self.prompt_file(run.id), serde_json::json!(prompt).to_string().as_bytes())?)
    }

    /// With `stays_due`, the hook runs again the next time that its trigger is looked at.
    pub fn finish_run(&self, id: &RunId, result: &RunResult, content: Option<&str>, stays_due: bool) -> Result<()> {
        const UPDATE: &str =
            "UPDATE hook_runs SET status = ?1, duration_ms = ?2, exit_code = ?3, message = ?4, system_message = ?5,
            stderr = ?6, content = ?7, stays_due = ?8, input = iif(?1 = 'completed', NULL, input), verdict = ?10
            WHERE invocation_id = ?9";
        let RunResult { status, duration_ms, exit_code, message, system_message, stderr, verdict } = result;
        self.write(Survives::Crash, |db| {
            let (status, id, verdict) = (status.name(), id.as_str(), verdict.as_ref().map(to_json).transpose()?);
            let row =
                (status, duration_ms, exit_code, message, system_message, stderr, content, stays_due, id, verdict);
            db.prepare_cached(UPDATE)?.execute(row)
        })?;
        if *status == RunStatus::Completed {
            discard(&self.prompt_file(id));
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

    pub fn run(&self, id: &RunId) -> Result<Option<RunRecord>> {
        let query = format!("{SELECT_RUN} AND invocation_id = ?");
        let found =
            self.read(|db| db.prepare_cached(&query)?.query_row([id.as_str()], |row| Ok(read_run(row))).optional());
        Ok(found?.flatten())
    }

    /// Newest first.
    pub fn runs_of_plugin(&self, plugin_id: &PluginId, most: u32) -> Result<Vec<RunRecord>> {
        self.runs("plugin_id", plugin_id.as_str(), most)
    }

    /// Newest first.
    pub fn runs_of_session(&self, session_id: &SessionId, most: u32) -> Result<Vec<RunRecord>> {
        self.runs("session_id", session_id.as_str(), most)
    }

    fn runs(&self, column: &str, id: &str, most: u32) -> Result<Vec<RunRecord>> {
        self.save_outcomes();
        let query = format!("{SELECT_RUN} AND {column} = ? ORDER BY seq DESC LIMIT {most}");
        self.read(|db| {
            let mut statement = db.prepare_cached(&query)?;
            statement.query_map([id], |row| Ok(read_run(row)))?.filter_map(rusqlite::Result::transpose).collect()
        })
    }

    /// `None` if the prompt was not kept, or was lost in a power cut. It is stored as a JSON string, so a file that
    /// was cut short fails to parse.
    pub fn prompt(&self, id: &RunId) -> Option<String> {
        serde_json::from_slice(&std::fs::read(self.prompt_file(id)).ok()?).ok()
    }

    fn prompt_file(&self, id: &RunId) -> std::path::PathBuf {
        self.root.join(PROMPTS).join(id.as_str())
    }

    pub(crate) fn remove_prompts(&self, ids: &[RunId]) {
        for id in ids {
            discard(&self.prompt_file(id));
        }
    }
}

/// The new run replaces any earlier one with the same key, which can then no longer be retried. Returns those.
fn insert_run(db: &Connection, run: &NewRun) -> rusqlite::Result<Vec<RunId>> {
    const INSERT: &str =
        "INSERT INTO hook_runs (invocation_id, session_id, plugin_id, revision, hook_id, event, boundary, batch,
        started_at, status, input) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'started', ?)";
    let RunKey { session_id, trigger, handler: Handler { plugin_id, revision, hook_id, event } } = run.key;
    let same_key = format!("SELECT seq FROM hook_runs INDEXED BY runs_by_boundary WHERE {}", RunKey::CONDITION);
    let (trigger, mut replaced) = (run.will_start.then_some(trigger), Vec::new());
    // There is seldom an earlier run, and looking for one costs much less than an update that changes nothing.
    if run.will_start && db.prepare_cached(&same_key)?.exists(run.key.values())? {
        replaced = drop_inputs(db, &format!("seq IN ({same_key})"), run.key.values())?;
    }
    let (id, session_id, plugin_id) = (run.id.as_str(), session_id.as_str(), plugin_id.as_str());
    let row =
        params![id, session_id, plugin_id, revision, hook_id, event.name(), trigger, run.batch, now_ms(), run.input];
    db.prepare_cached(INSERT)?.execute(row)?;
    Ok(replaced)
}

/// Ends the chance to retry the runs that `condition` picks. Returns them, so that their prompts can be removed.
pub(crate) fn drop_inputs(db: &Connection, condition: &str, values: impl Params) -> rusqlite::Result<Vec<RunId>> {
    let query =
        format!("UPDATE hook_runs SET input = NULL WHERE {condition} AND input IS NOT NULL RETURNING invocation_id");
    db.prepare_cached(&query)?.query_map(values, |row| row.get::<_, String>(0).map(RunId::new))?.collect()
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
    for (seq, allowance) in runs.into_iter().zip(share(&sizes)) {
        update.execute([allowance as i64, seq])?;
    }
    Ok(())
}
