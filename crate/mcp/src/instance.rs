//! One process or session of a server: when it starts, when it stops, and what it shows meanwhile.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::declared::NEEDS_PROJECT;
use crate::task::{Task, wait_for};
use crate::tools::Tools;
use crate::{Declared, Notice, ServerState, Status};

#[derive(Default)]
struct Tasks {
    /// The task that keeps the connection up.
    current: Option<Task>,
    /// The latest task that was cancelled. It ends only after all those before it have.
    ending: Option<Task>,
}

pub struct Instance {
    pub server: Arc<Declared>,
    /// The one project that it was made for, if any.
    pub project: Option<PathBuf>,
    /// The folder that the server is told when it asks for roots.
    pub root: Mutex<Option<PathBuf>>,
    pub status: watch::Sender<Status>,
    /// The latest list under the present setup. It outlasts a connection.
    pub known_tools: Mutex<Option<Arc<Tools>>>,
    /// How many calls and open questions need it.
    users: watch::Sender<usize>,
    /// How many of its questions the user has yet to answer.
    pub open_questions: watch::Sender<usize>,
    tasks: Mutex<Tasks>,
    /// Cuts short the pause before the next attempt to connect.
    pub retry_now: Notify,
    pub relisting: tokio::sync::Mutex<()>,
    /// Calls that wait for a start queue here, so that they are then sent in the order they were made.
    pub awaiting_start: tokio::sync::Mutex<()>,
}

/// While this is held, the instance does not stop for being quiet.
pub struct Use(watch::Sender<usize>);

impl Use {
    /// Adds one to `count` until it is dropped.
    pub fn of(count: &watch::Sender<usize>) -> Self {
        count.send_modify(|count| *count += 1);
        Self(count.clone())
    }
}

impl Drop for Use {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

impl Instance {
    pub fn new(server: Arc<Declared>, project: Option<PathBuf>) -> Arc<Self> {
        Arc::new(Self {
            server,
            root: Mutex::new(project.clone()),
            project,
            status: watch::Sender::default(),
            known_tools: Mutex::default(),
            users: watch::Sender::default(),
            open_questions: watch::Sender::default(),
            tasks: Mutex::default(),
            retry_now: Notify::new(),
            relisting: Default::default(),
            awaiting_start: Default::default(),
        })
    }

    pub fn status(&self) -> Status {
        self.status.borrow().clone()
    }

    pub async fn wait_for(&self, is_reached: impl FnMut(&Status) -> bool) -> Status {
        self.status.subscribe().wait_for(is_reached).await.map_or_else(|_| self.status(), |status| status.clone())
    }

    pub fn begin_use(&self) -> Use {
        Use::of(&self.users)
    }

    pub fn is_in_use(&self) -> bool {
        *self.users.borrow() > 0
    }

    /// Whether it has a user, or a connection that is not yet closed.
    pub fn is_busy(&self) -> bool {
        let tasks = self.tasks.lock();
        self.is_in_use() || tasks.current.iter().chain(&tasks.ending).any(|task| !task.has_ended())
    }

    /// Projects come and go, so their instances stop when they are quiet even under a host that is not lazy.
    fn stops_when_quiet(&self) -> bool {
        self.server.host.is_lazy || self.project.is_some()
    }

    fn lacks_project(&self) -> bool {
        self.project.is_none() && self.server.names_project(true)
    }

    /// Gives up the current connection, and begins again with the setup as it is now.
    pub fn reset(self: &Arc<Self>) {
        self.end_current_task();
        if self.server.running().is_err() {
            return;
        }
        let saved_tools = self.server.saved_tools(self.project.as_deref());
        let can_wait = saved_tools.is_some() && !self.is_in_use();
        *self.known_tools.lock() = saved_tools.filter(|_| !self.lacks_project());
        if !self.server.missing_variables().is_empty() {
            self.publish(Status::of(ServerState::NeedsSetup));
        } else if self.lacks_project() {
            // A host that is not lazy knows no idle state.
            let state = if self.server.host.is_lazy { ServerState::Idle } else { ServerState::NeedsSetup };
            self.publish(Status { last_error: Some(NEEDS_PROJECT.to_owned()), ..Status::of(state) });
        } else if can_wait {
            self.publish(Status::of(ServerState::Idle));
        } else {
            self.launch();
        }
    }

    /// Starts an idle instance, and has one that waits to reach a remote server try at once.
    pub fn wake(self: &Arc<Self>) {
        let status = self.status();
        match status.state {
            ServerState::Idle if !self.lacks_project() => self.launch(),
            ServerState::Starting | ServerState::Failed if status.is_retrying => {
                self.publish(Status { state: ServerState::Starting, ..status });
                self.retry_now.notify_waiters();
            }
            _ => {}
        }
    }

    fn launch(self: &Arc<Self>) {
        let Ok(run) = self.server.running() else { return };
        self.publish(Status::of(ServerState::Starting));
        let (instance, cancel, earlier) = (self.clone(), run.permit.child_token(), self.earlier_connections_ended());
        self.tasks.lock().current = Some(Task::spawn(cancel.clone(), async move {
            earlier.await;
            run.predecessor.ended().await;
            tokio::select! {
                () = instance.supervise(&cancel) => {}
                never = instance.stop_when_quiet(&cancel) => match never {},
            }
        }));
    }

    async fn stop_when_quiet(&self, cancel: &CancellationToken) -> Infallible {
        if self.stops_when_quiet() && cancel.run_until_cancelled(self.quiet()).await.is_some() && !cancel.is_cancelled()
        {
            self.end_current_task();
            self.root.lock().clone_from(&self.project);
            self.publish(Status::of(ServerState::Idle));
        }
        std::future::pending().await
    }

    /// Returns once nothing has needed the instance for `limits.mcpQuietMs`, if it could then be started for a call.
    async fn quiet(&self) {
        let mut users = self.users.subscribe();
        let can_rest = |status: &Status| {
            let has_had_an_attempt = status.state != ServerState::Starting || status.last_error.is_some();
            let will_go_on = status.is_retrying || matches!(status.state, ServerState::Starting | ServerState::Running);
            has_had_an_attempt && will_go_on && self.known_tools.lock().is_some()
        };
        loop {
            self.wait_for(can_rest).await;
            let _ = users.wait_for(|users| *users == 0).await;
            let was_quiet =
                timeout(Duration::from_millis(self.server.host.limits.mcp_quiet_ms), users.changed()).await.is_err();
            if was_quiet && can_rest(&self.status()) {
                return;
            }
        }
    }

    pub fn stop(&self) {
        self.end_current_task();
        self.root.lock().clone_from(&self.project);
        self.publish(Status::of(ServerState::Stopped));
    }

    /// Gives up the current connection. Calls wait until [`Self::reset`] makes the next.
    pub fn disconnect(&self) {
        let was_idle = self.status().state == ServerState::Idle;
        if (self.end_current_task() || was_idle) && self.server.running().is_ok() {
            self.publish(Status::of(ServerState::Starting));
        }
    }

    /// Says whether there was one.
    fn end_current_task(&self) -> bool {
        let mut tasks = self.tasks.lock();
        let Some(task) = tasks.current.take() else { return false };
        task.cancel();
        tasks.ending = Some(task);
        true
    }

    pub fn earlier_connections_ended(&self) -> impl Future<Output = ()> + Send + use<> {
        wait_for(self.tasks.lock().ending.clone())
    }

    /// Adds the tools that `next` offers, and tells the owner if the state has changed.
    pub fn publish(&self, mut next: Status) {
        let offers_tools = match next.state {
            ServerState::Running | ServerState::Idle => true,
            // A model's list of tools must not change merely because the server is being started for a call.
            ServerState::Starting => self.stops_when_quiet(),
            ServerState::Failed => next.is_retrying && self.stops_when_quiet(),
            ServerState::Stopped | ServerState::NeedsSetup | ServerState::NeedsAuth => false,
        };
        next.tools = self.known_tools.lock().clone().filter(|_| offers_tools);
        let earlier = self.status.send_replace(next.clone());
        if (earlier.state, &earlier.last_error) != (next.state, &next.last_error) {
            self.announce(next.last_error);
        }
    }

    pub fn announce(&self, last_error: Option<String>) {
        let state = match self.status().state {
            // A host that is not lazy knows no idle state.
            ServerState::Idle if !self.server.host.is_lazy => ServerState::Stopped,
            state => state,
        };
        self.server.notify(Notice::State { state, last_error, project: self.project.clone() });
    }
}
