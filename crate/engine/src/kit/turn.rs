//! What the calls of one turn share.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use ape_format::HostId;
use ape_rules::ToolLimits;
use ape_workspace::Tool;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{OwnedSemaphorePermit, RwLock};
use tokio_util::either::Either;
use tokio_util::sync::CancellationToken;

use super::builtins::Builtin;
use super::call::{Awaited, Call, PlaceInLine};
use crate::api::{Contribution, Grant, Halt, HookMessage, KitBeginRequest, KitNews, OfferedTool};
use crate::catalogue::Shelf;
use crate::sessions::{App, Asker, Late};
use crate::skills::Agent;

const NO_REASON: &str = "A plugin's hook ended the turn.";

pub struct Turn {
    /// The session's options, and the turn's message.
    pub setup: KitBeginRequest,
    pub subagent: Option<Arc<Subagent>>,
    /// Present if this is no turn of the conversation, and only holds one call of an MCP App.
    pub app: Option<(Arc<App>, OwnedSemaphorePermit)>,
    line: Arc<RwLock<()>>,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub halted: Option<String>,
    /// What the user has not been shown yet.
    pub messages: Vec<HookMessage>,
    /// All that hooks gave for the turn's input, until the prompt is made.
    pub input_context: Vec<Contribution>,
    /// The same for the command that the user has typed. The journal has no record of these.
    pub expansion_context: Vec<Late>,
    /// The full name of the typed command about which those hooks were asked.
    pub announced_command: Option<String>,
    /// From when hooks are told of it until the turn's prompt is made.
    pub typed_prompt: Option<TypedPrompt>,
    /// The rules by which a skill or a command forbids tools for the rest of the turn.
    pub forbidden: Vec<String>,
    /// The `allowed-tools` of the skills and commands that have been invoked.
    pub grants: Vec<Grant>,
    /// For an outermost turn, the subagents that it and they have started.
    pub subagent_count: u64,
    /// The calls that wait for the app, by their tickets.
    waiting: HashMap<u32, (Call, Awaited)>,
}

/// A server's prompt that the user has typed, with its arguments.
pub struct TypedPrompt {
    pub shelf: Arc<Shelf>,
    pub name: String,
    /// What the menu calls it.
    pub command: String,
    pub arguments: BTreeMap<String, String>,
    /// The user's words that are no argument. The model gets them after the prompt.
    pub unused: String,
}

/// What a subagent has from the turn that started it.
pub struct Subagent {
    pub parent: Arc<Turn>,
    /// `None` for one of the kit's own agents.
    pub agent: Option<Agent>,
    pub limits: ToolLimits,
    /// That of the skill which it follows.
    pub grant: Option<Grant>,
    pub model: Option<String>,
    pub ended: CancellationToken,
}

impl Turn {
    pub fn new(setup: KitBeginRequest, subagent: Option<Arc<Subagent>>) -> Self {
        Self { setup, subagent, app: None, line: Arc::default(), state: Mutex::default() }
    }

    /// The turn of one call by an MCP App. Its session does not count it as open, so it holds up no update, and it
    /// leaves no trace in the conversation.
    pub fn for_app(setup: KitBeginRequest, app: Arc<App>, slot: OwnedSemaphorePermit) -> Self {
        Self { app: Some((app, slot)), ..Self::new(setup, None) }
    }

    /// An app's call opens no turn in its session, since an app that polls would then keep every update from happening.
    pub fn id_in_session(&self) -> Option<HostId> {
        self.app.is_none().then(|| self.setup.turn_id.clone())
    }

    /// This turn, and then those that have started it.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |turn| Some(&*turn.subagent.as_ref()?.parent))
    }

    pub fn has_project_skills(&self) -> bool {
        self.setup.project.is_some_and(|options| options.skills == Some(true))
    }

    pub fn has_workspace_tool(&self, tool: Tool) -> bool {
        let is_listed = |names: &Vec<String>| names.iter().any(|name| name == tool.name());
        self.setup.workspace.as_ref().is_some_and(|options| options.tools.as_ref().is_none_or(is_listed))
    }

    /// A model that asks for several calls at once expects a change to be made before the calls that follow it.
    pub async fn place_in_line(&self, name: &str) -> Option<PlaceInLine> {
        let builtin = Builtin::named(name).filter(|_| self.own_tool(name).is_none());
        match builtin {
            Some(Builtin::Workspace(tool)) if self.has_workspace_tool(tool) => match tool {
                Tool::Bash | Tool::Write | Tool::Edit => Some(Either::Right(self.line.clone().write_owned().await)),
                Tool::Read | Tool::Glob | Tool::Grep | Tool::Lsp => {
                    Some(Either::Left(self.line.clone().read_owned().await))
                }
                Tool::TodoWrite => None,
            },
            Some(Builtin::ToolSearch | Builtin::ReadResult | Builtin::AskUserQuestion) => None,
            // A skill may forbid a change that is asked for after it, so that must wait until it has loaded.
            Some(Builtin::Skill) => Some(Either::Left(self.line.clone().read_owned().await)),
            // A subagent or a server may read the files too. It may also take minutes, so it holds up nothing.
            _ => {
                drop(self.line.read().await);
                None
            }
        }
    }

    pub fn grants(&self) -> Vec<Grant> {
        let own = |turn: &Self| {
            [turn.state().grants.clone(), Vec::from_iter(turn.subagent.as_ref().and_then(|own| own.grant.clone()))]
        };
        self.lineage().flat_map(own).flatten().collect()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn asker(&self) -> Asker {
        let KitBeginRequest { session_id, agent_id, cwd, .. } = &self.setup;
        let (turn_id, agent) = (self.id_in_session(), agent_id.clone().map(|id| id.0));
        Asker { turn_id, agent, ..Asker::new(Some(session_id.clone()), cwd.clone()) }
    }

    pub fn own_tool(&self, name: &str) -> Option<&OfferedTool> {
        self.setup.tools.iter().find(|tool| tool.name == name)
    }

    /// The session's own lists. They alone decide what the model is offered, so that this is the same in every turn.
    pub fn session_limits(&self) -> ToolLimits {
        let KitBeginRequest { allowed_tools, disallowed_tools, .. } = &self.setup;
        let mut limits = ToolLimits::new(allowed_tools.clone(), disallowed_tools.clone());
        if let Some(subagent) = &self.subagent {
            limits.narrow(subagent.limits.clone());
            limits.narrow(subagent.parent.session_limits());
        }
        limits
    }

    /// What a call must meet now.
    pub fn limits(&self) -> ToolLimits {
        let mut limits = self.session_limits();
        self.lineage().for_each(|turn| limits.disallowed.extend(turn.state().forbidden.iter().cloned()));
        limits
    }

    pub fn is_halted(&self) -> bool {
        self.lineage().any(|turn| turn.state().halted.is_some())
    }

    pub fn show(&self, messages: impl IntoIterator<Item = HookMessage>) {
        self.state().messages.extend(messages);
    }

    pub fn halt(&self, Halt { plugin_id, reason }: Halt) {
        let state = &mut *self.state();
        if state.halted.is_none() {
            let text = state.halted.insert(reason.unwrap_or_else(|| NO_REASON.to_owned())).clone();
            state.messages.push(HookMessage { plugin_id, text });
        }
    }

    /// Each message is in the news once.
    pub fn news(&self) -> KitNews {
        let halted = self.lineage().find_map(|turn| turn.state().halted.clone());
        KitNews { messages: std::mem::take(&mut self.state().messages), halted }
    }

    /// An app that has aborted the call does not come back for it.
    pub fn wait(&self, call: Call, awaited: Awaited, cancel: &CancellationToken) {
        if !cancel.is_cancelled() {
            self.state().waiting.insert(call.ticket, (call, awaited));
        }
    }

    pub fn drop_calls(&self) {
        self.state().waiting.clear();
    }

    pub fn take(&self, ticket: u32) -> Option<(Call, Awaited)> {
        self.state().waiting.remove(&ticket)
    }
}
