//! Who is using one instance of a server. That decides when it may stop.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

/// A session, as the servers that it has called know it. A server may hold state for it, such as an open page.
#[derive(Default)]
pub struct Conversation {
    in_use: Mutex<InUse>,
    /// For each server's ID and project, the connection that answered the session's latest call.
    connections: Mutex<HashMap<(String, Option<PathBuf>), u64>>,
}

#[derive(Default)]
enum InUse {
    #[default]
    No,
    Until(Instant),
    Yes,
}

impl Conversation {
    /// With `None`, it is in use until further notice.
    pub fn use_until(&self, end: Option<Instant>) {
        *self.in_use.lock() = end.map_or(InUse::Yes, InUse::Until);
    }

    pub fn end(&self) {
        *self.in_use.lock() = InUse::No;
        self.connections.lock().clear();
    }

    fn is_in_use(&self) -> bool {
        match *self.in_use.lock() {
            InUse::No => false,
            InUse::Until(end) => Instant::now() < end,
            InUse::Yes => true,
        }
    }

    /// Says whether another connection answered the call before.
    pub(crate) fn note_answer(&self, server_id: &str, project: Option<PathBuf>, connection: u64) -> bool {
        let earlier = self.connections.lock().insert((server_id.to_owned(), project), connection);
        earlier.is_some_and(|earlier| earlier != connection)
    }
}

pub struct Activity {
    /// The one project that the instance was made for, if any.
    pub project: Option<PathBuf>,
    /// The folder that the server is told when it asks for roots.
    pub root: Mutex<Option<PathBuf>>,
    /// How many calls and open questions need it.
    pub users: watch::Sender<usize>,
    /// How many of its questions the user has yet to answer.
    pub open_questions: watch::Sender<usize>,
    /// Since when it has had no user, if it could stop now and start again for a call.
    pub resting_since: Mutex<Option<Instant>>,
    /// Tells a resting instance to stop, because another needs its place.
    pub make_room: Notify,
    pub is_kept_running: Arc<AtomicBool>,
    conversations: Mutex<Vec<Weak<Conversation>>>,
}

impl Activity {
    pub fn new(project: Option<PathBuf>, is_kept_running: Arc<AtomicBool>) -> Arc<Self> {
        Arc::new(Self {
            root: Mutex::new(project.clone()),
            project,
            users: watch::Sender::default(),
            open_questions: watch::Sender::default(),
            resting_since: Mutex::default(),
            make_room: Notify::new(),
            is_kept_running,
            conversations: Mutex::default(),
        })
    }

    pub fn add_conversation(&self, conversation: &Arc<Conversation>) {
        let (mut known, new) = (self.conversations.lock(), Arc::downgrade(conversation));
        known.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&new));
        known.push(new);
    }

    pub fn forget_conversations(&self) {
        self.conversations.lock().clear();
    }

    /// Whether a session that has called it is still in use.
    pub fn is_in_a_conversation(&self) -> bool {
        self.conversations.lock().iter().filter_map(Weak::upgrade).any(|conversation| conversation.is_in_use())
    }
}
