//! The replies of the calls that run hooks.

use ape_format::{Decision, PluginId};
use serde::Serialize;

use ts_rs::TS;

use super::Contribution;
use super::replies::replies;

replies! {
    /// Text for the user: a hook's `systemMessage`, or word of a hook that failed. Show it as plain text.
    pub struct HookMessage {
        pub plugin_id: PluginId,
        pub text: String,
    }

    /// A hook asks for the turn to end.
    pub struct Halt {
        pub plugin_id: PluginId,
        pub reason: Option<String>,
    }

    pub struct HookReason {
        pub plugin_id: PluginId,
        pub reason: String,
    }

    #[derive(Default)]
    #[ts(rename = "Outcome")]
    pub struct HookOutcome {
        /// For the model.
        pub contributions: Vec<Contribution>,
        pub messages: Vec<HookMessage>,
        pub halt: Option<Halt>,
    }

    #[derive(Default)]
    pub struct InputReply {
        /// For the model.
        pub contributions: Vec<Contribution>,
        /// Without `hookEvents` or `preset: 'full'`, it is present only if there is one.
        pub messages: Option<Vec<HookMessage>>,
        pub halt: Option<Halt>,
        /// Do not send the prompt to the model. Show the user the reason.
        pub blocked: Option<HookReason>,
        /// Present, and true, if a hook that could have refused the prompt could not decide. `messages` says which, and
        /// why.
        pub guard_failed: Option<bool>,
    }

    pub struct DecisionReply {
        #[serde(flatten)]
        pub outcome: HookOutcome,
        pub decision: Decision,
        /// The input to run the tool with, and to show when you ask the user.
        #[ts(type = "Record<string, unknown>")]
        pub input: ape_rules::Json,
        pub reason: Option<String>,
        /// Whose decision it is. Absent if the request's own lists of tools refuse the call.
        pub plugin_id: Option<PluginId>,
        /// Present, and true, if a guard could not decide. `messages` says which, and why.
        pub guard_failed: Option<bool>,
    }

    pub struct AfterToolReply {
        #[serde(flatten)]
        pub outcome: HookOutcome,
        /// Give this to the model in place of the tool's own output.
        #[ts(type = "unknown", optional)]
        pub output: Option<ape_rules::Json>,
        /// Give this to the model in place of the tool's own error, which holds a saved secret.
        pub error: Option<String>,
        /// Present, and true, if a hook that could have changed the output has failed. `messages` says which, and why.
        pub guard_failed: Option<bool>,
    }

    pub struct FilterToolsReply {
        /// The names of the tools that the model must not be offered.
        pub withheld: Vec<String>,
    }

    pub struct MaskReply {
        #[ts(type = "unknown")]
        pub value: ape_rules::Json,
    }

    pub struct StopReply {
        #[serde(flatten)]
        pub outcome: HookOutcome,
        /// Go on, with `reason` as the next message.
        pub resume: Option<HookReason>,
    }

    pub struct NotifyReply {
        #[serde(flatten)]
        pub outcome: HookOutcome,
        /// A `PreCompact` hook asks you not to compact.
        pub blocked: Option<HookReason>,
    }
}
