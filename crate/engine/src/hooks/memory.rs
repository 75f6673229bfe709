//! What the engine remembers of each session between calls. None of it outlasts the engine.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use ape_format::{HookEvent, HookSupport, Limits, PluginId, SessionId};
use ape_hooks::transcript::Row;
use ape_hooks::{Json, Session};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::finished::Finished;
use super::transcripts::{Change, Transcripts};

/// A host need not delete its sessions, so the one that was used longest ago makes room.
const MAX_SESSIONS: usize = 10_000;
/// For each session.
const MAX_OPEN_CALLS: usize = 64;
const MAX_LATE_RUNS: usize = 64;

/// How often stop hooks have made the agent go on for the current input.
#[derive(Default)]
pub struct Resumes {
    pub in_a_row: u64,
    pub total: u64,
    /// By plugin and hook ID.
    pub by_hook: HashMap<(PluginId, String), u32>,
    pub wakes: u64,
    /// The reason of the latest stop's `resume`, if it had one, or of a later wake.
    pub latest_reason: Option<String>,
    /// A hook has ended the turn, so none may prolong it.
    pub is_halted: bool,
}

/// A tool call whose result has not been reported yet.
pub struct OpenCall {
    pub id: String,
    /// What the model asked for, if a hook rewrote it.
    pub original_input: Option<Json>,
    pub guard_failed: bool,
    pub decided_at: Instant,
}

pub struct Remembered {
    /// As the last input described it.
    pub session: Session,
    /// False if the host keeps its own transcript, and from a clear until the next input.
    writes_transcript: bool,
    /// The trigger of the last prompt that went into the transcript.
    pub recorded_prompt: Option<String>,
    pub was_compaction_manual: bool,
    pub resumes: Resumes,
    open_calls: VecDeque<OpenCall>,
    /// The runs of async hooks that no reply has carried yet.
    late_runs: VecDeque<Finished>,
    /// Cancelled when the session is cleared.
    pub cleared: CancellationToken,
    used_at: Instant,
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
        self.latest_reason = Some(reason.to_owned());
        true
    }
}

pub type Memory = Arc<Mutex<Remembered>>;

impl Remembered {
    pub fn open_call(&mut self, call: OpenCall) {
        if self.open_calls.len() == MAX_OPEN_CALLS {
            self.open_calls.pop_front();
        }
        self.open_calls.push_back(call);
    }

    pub fn close_call(&mut self, id: &str) -> Option<OpenCall> {
        self.open_calls.remove(self.open_calls.iter().rposition(|call| call.id == id)?)
    }

    pub fn add_late_run(&mut self, run: Finished) {
        if self.late_runs.len() == MAX_LATE_RUNS {
            self.late_runs.pop_front();
        }
        self.late_runs.push_back(run);
    }

    pub fn take_late_runs(&mut self) -> Vec<Finished> {
        self.late_runs.drain(..).collect()
    }
}

pub struct Sessions {
    remembered: Mutex<HashMap<SessionId, Memory>>,
    /// Kept for every host, because servers need it too.
    last_folders: Mutex<HashMap<SessionId, (String, Instant)>>,
    hook_support: Arc<HookSupport>,
    pub transcripts: Arc<Transcripts>,
}

impl Sessions {
    pub fn new(hook_support: Arc<HookSupport>, transcripts: Arc<Transcripts>) -> Self {
        Self { remembered: Mutex::default(), last_folders: Mutex::default(), hook_support, transcripts }
    }

    /// For a host with neither decisions nor transcripts, nothing is kept and each call gets an empty memory.
    pub fn of(&self, id: &SessionId) -> Memory {
        if !self.hook_support.has_decisions() && !self.hook_support.transcripts {
            return self.empty(id);
        }
        let mut all = self.remembered.lock();
        if all.len() >= MAX_SESSIONS && !all.contains_key(id) {
            let idle = all.iter().filter(|(_, memory)| Arc::strong_count(memory) == 1);
            if let Some(oldest) = idle.min_by_key(|(_, memory)| memory.lock().used_at).map(|(id, _)| id.clone()) {
                all.remove(&oldest);
            }
        }
        let memory = all.entry(id.clone()).or_insert_with(|| self.empty(id));
        memory.lock().used_at = Instant::now();
        memory.clone()
    }

    pub fn note_folder(&self, id: &SessionId, cwd: Option<&str>) {
        let mut folders = self.last_folders.lock();
        folders.remove(id);
        if folders.len() >= MAX_SESSIONS
            && let Some(oldest) = folders.iter().min_by_key(|(_, (_, noted_at))| *noted_at).map(|(id, _)| id.clone())
        {
            folders.remove(&oldest);
        }
        folders.extend(cwd.map(|cwd| (id.clone(), (cwd.to_owned(), Instant::now()))));
    }

    /// The `cwd` of the session's last input.
    pub fn last_folder(&self, id: &SessionId) -> Option<String> {
        self.last_folders.lock().get(id).map(|(cwd, _)| cwd.clone())
    }

    fn empty(&self, id: &SessionId) -> Memory {
        let session = Session {
            id: id.clone(),
            parent_id: None,
            agent_id: None,
            cwd: None,
            model: None,
            message_id: None,
            permission_mode: self.hook_support.has_decisions().then(|| "default".to_owned()),
            transcript: self.hook_support.transcripts.then(|| self.transcripts.path(id)),
            child_transcript: None,
        };
        Arc::new(Mutex::new(Remembered {
            session,
            writes_transcript: true,
            recorded_prompt: None,
            was_compaction_manual: false,
            resumes: Resumes::default(),
            open_calls: VecDeque::new(),
            late_runs: VecDeque::new(),
            cleared: CancellationToken::new(),
            used_at: Instant::now(),
        }))
    }

    /// Works out the transcripts of a session whose parent is known. `own` is the host's file for it, if it has one.
    pub fn locate_transcripts(&self, memory: &Memory, own: Option<String>) {
        let (id, parent_id) = {
            let session = &memory.lock().session;
            (session.id.clone(), session.parent_id.clone())
        };
        let writes_transcript = own.is_none();
        let file = own.or_else(|| self.hook_support.transcripts.then(|| self.transcripts.path(&id)));
        let (transcript, child_transcript) = match parent_id.filter(|parent_id| *parent_id != id) {
            Some(parent_id) => {
                let parent = self.of(&parent_id);
                self.record(&parent, None);
                let parents_file = parent.lock().session.transcript.clone();
                (parents_file, file)
            }
            None => (file, None),
        };
        let mut remembered = memory.lock();
        remembered.writes_transcript = writes_transcript;
        (remembered.session.transcript, remembered.session.child_transcript) = (transcript, child_transcript);
    }

    /// Adds a row to the session's transcript, if the engine keeps one. With `None`, it only makes the file.
    pub fn record(&self, memory: &Memory, row: Option<Row>) {
        let remembered = memory.lock();
        if self.hook_support.transcripts && remembered.writes_transcript && !remembered.cleared.is_cancelled() {
            self.transcripts.add(&remembered.session.id, Change::Append(row));
        }
    }

    /// Stops the session's tool, stop and async hooks, and has its transcript removed. That may be from an earlier run
    /// of the app, so it is done even if transcripts are off.
    pub fn forget(&self, id: &SessionId) {
        self.transcripts.add(id, Change::Remove);
        let forgotten = self.remembered.lock().remove(id);
        if let Some(memory) = forgotten {
            memory.lock().cleared.cancel();
            // A tool that was still running must not bring the file back with its result.
            let fresh = self.of(id);
            let mut fresh = fresh.lock();
            (fresh.writes_transcript, fresh.session.transcript) = (false, None);
        }
    }
}
