//! What passes between the agent kit's JavaScript and the engine.

use std::num::NonZeroU32;

use ape_fit::ToolResult;
use ape_format::{HostId, PluginId, Sandbox, SessionId};
use ape_rules::Json;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use ts_rs::TS;

use super::replies::replies;
use super::requests::requests;
use super::{AppLink, HookMessage, ListSkillsRequest, OfferedTool, TokenUsage};

requests! {
    pub struct KitBeginRequest {
        #[ts(type = "string")]
        pub turn_id: HostId,
        pub session_id: SessionId,
        pub parent_session_id: Option<SessionId>,
        pub cwd: Option<String>,
        #[ts(type = "string", optional)]
        pub agent_id: Option<HostId>,
        pub model: Option<String>,
        #[ts(type = "string")]
        pub message_id: HostId,
        pub text: String,
        pub is_resume: Option<bool>,
        /// The `callId` of the app that wrote `text`.
        #[ts(type = "string", optional)]
        pub from_app: Option<HostId>,
        /// The app's own tools.
        pub tools: Vec<OfferedTool>,
        #[ts(type = "readonly string[]", optional)]
        pub allowed_tools: Option<Vec<String>>,
        #[ts(type = "readonly string[]", optional)]
        pub disallowed_tools: Option<Vec<String>>,
        #[ts(type = "number", optional)]
        pub max_tools: Option<NonZeroU32>,
        pub server_wait_ms: Option<u32>,
        pub output_style: Option<String>,
        pub permission_mode: Option<String>,
        pub transcript_path: Option<String>,
        pub workspace: Option<WorkspaceOptions>,
        pub project: Option<ProjectOptions>,
        pub can_run_agents: bool,
        pub can_ask_user: bool,
        /// The session is one that a step's `spawn` has named.
        pub is_subagent: bool,
    }

    pub struct WorkspaceOptions {
        /// Confines the shell, and keeps the file tools to the same paths.
        pub sandbox: Option<Sandbox>,
        /// Gives only these of `Bash`, `Read`, `Write`, `Edit`, `Glob`, `Grep`, `TodoWrite` and `LSP`.
        #[ts(type = "readonly string[]", optional)]
        pub tools: Option<Vec<String>>,
    }

    #[derive(Clone, Copy, Default)]
    pub struct ProjectOptions {
        /// Puts the project's `AGENTS.md`, `CLAUDE.md` and `.claude/CLAUDE.md` into the system text.
        pub rules: Option<bool>,
        /// Offers the skills in its `.agents/skills` and `.claude/skills`.
        pub skills: Option<bool>,
    }

    pub struct KitMenuRequest {
        pub place: ListSkillsRequest,
        pub project: Option<ProjectOptions>,
    }

    pub struct KitTicketRequest {
        pub turn_id: String,
        pub ticket: u32,
    }

    #[derive(Default)]
    pub struct KitApproval {
        pub allow: bool,
        pub always: bool,
        pub message: Option<String>,
    }

    pub struct KitTurnRequest {
        pub turn_id: String,
    }

    pub struct KitCallRequest {
        pub turn_id: String,
        /// Names the call within its turn, since a model's own IDs need not be unique.
        pub ticket: u32,
        #[ts(type = "string")]
        pub id: HostId,
        pub name: String,
        #[ts(type = "unknown", optional)]
        pub input: Option<Box<RawValue>>,
        /// The app makes this call from `approve`, so a session with a workspace refuses it.
        pub is_from_approval: Option<bool>,
    }

    /// It has the answer to what the last step asked for, if that asked for anything.
    pub struct KitAnswerRequest {
        pub turn_id: String,
        pub ticket: u32,
        pub approval: Option<KitApproval>,
        #[ts(type = "unknown", optional)]
        pub output: Option<Box<RawValue>>,
        /// The message of what the app's code threw.
        pub error: Option<String>,
    }

    pub struct KitStopRequest {
        pub turn_id: String,
        pub last_message: Option<String>,
        pub usage: Option<TokenUsage>,
    }
}

replies! {
    /// What the app must hear of with any reply.
    #[derive(Default)]
    pub struct KitNews {
        pub messages: Vec<HookMessage>,
        /// A hook's reason for ending the turn.
        pub halted: Option<String>,
    }

    pub struct KitBeginReply {
        #[serde(flatten)]
        pub news: KitNews,
        pub blocked: Option<String>,
    }

    pub struct KitPromptReply {
        #[serde(flatten)]
        pub view: KitView,
        pub prompt: String,
        /// The command is followed by a subagent. Go on with this under the ticket 0, and add its result to `prompt`.
        pub fork: Option<KitStep>,
    }

    pub struct KitTool {
        pub name: String,
        pub description: String,
        #[ts(type = "object")]
        pub input_schema: Box<RawValue>,
    }

    pub struct KitView {
        #[serde(flatten)]
        pub news: KitNews,
        pub system: String,
        /// Those of the app's own tools that the model is offered.
        pub own_tools: Vec<String>,
        pub tools: Vec<KitTool>,
    }

    pub struct KitToolUse {
        pub name: String,
        #[ts(type = "Record<string, unknown>")]
        pub input: Json,
    }

    pub struct ApprovalRequest {
        pub call_id: String,
        /// The name under which the model is offered the tool.
        pub name: String,
        /// A few plain words on what the call does. For a file, they name the one that its path really leads to.
        pub title: String,
        /// The input that would run, after any hook's rewrite.
        #[ts(type = "Record<string, unknown>")]
        pub input: Json,
        /// Why a hook wants the user to be asked.
        pub reason: Option<String>,
        /// The plugin whose hook asks, or else the one whose tool it is.
        pub plugin_id: Option<PluginId>,
        /// The server whose tool it is, as `<pluginId>.<declared name>`.
        pub server_name: Option<String>,
        /// What that server says of its tool, such as `readOnlyHint`. Nothing checks that it is true.
        #[ts(type = "Record<string, unknown>", optional)]
        pub annotations: Option<Value>,
        /// The subagent that makes the call.
        pub agent_id: Option<String>,
        /// The `callId` of the MCP App that makes the call, if the model does not.
        pub from_app: Option<String>,
        /// What the answer `always` saves for this project. Absent if no rule could spare the question.
        pub rule: Option<String>,
    }

    pub struct KitSpawn {
        pub session_id: SessionId,
        pub agent_id: String,
        pub prompt: String,
        pub instructions: String,
        pub model: Option<String>,
        pub max_turns: Option<u32>,
    }

    /// Without the call's `result`, do what it asks for, if anything, and go on.
    #[derive(Default)]
    pub struct KitStep {
        #[serde(flatten)]
        pub news: KitNews,
        #[ts(type = "McpToolResult", optional)]
        pub result: Option<ToolResult>,
        /// It comes with a `result` that has a page.
        pub app: Option<AppLink>,
        /// It takes the place of `result` for an app's call.
        #[ts(type = "McpToolResult", optional)]
        pub whole_result: Option<Json>,
        pub ask: Option<ApprovalRequest>,
        /// Run this tool of the app's.
        pub execute: Option<KitToolUse>,
        pub spawn: Option<KitSpawn>,
        pub questions: Option<Vec<UserQuestion>>,
    }

    #[derive(Deserialize)]
    pub struct UserQuestion {
        pub question: String,
        /// A label of a word or two.
        #[serde(default)]
        pub header: String,
        #[serde(default)]
        pub options: Vec<UserChoice>,
        #[serde(default)]
        pub multi_select: bool,
    }

    #[derive(Deserialize)]
    pub struct UserChoice {
        pub label: String,
        #[serde(default)]
        pub description: String,
    }

    pub struct KitStopReply {
        #[serde(flatten)]
        pub news: KitNews,
        /// The next message for the model.
        pub prompt: Option<String>,
    }

    pub struct KitAgent {
        pub plugin_id: PluginId,
        pub name: String,
        pub description: String,
        pub instructions: String,
        pub tools: Option<Vec<String>>,
        pub disallowed_tools: Option<Vec<String>>,
        #[ts(type = "Record<string, unknown>")]
        pub front_matter: std::sync::Arc<Map<String, Value>>,
    }

    pub struct KitAgentsReply {
        pub agents: Vec<KitAgent>,
    }
}
