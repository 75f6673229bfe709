use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;
use ts_rs::TS;

use super::{Dialect, EventRow, HookEvent, MatcherCache, Power, Sight};
use crate::fingerprint;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Shell {
    Sh,
    Bash,
    Cmd,
    Powershell,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Hook {
    /// It follows what the hook runs, so it stays the same through an update that does not change that.
    pub id: String,
    pub event: HookEvent,
    /// The event's name in the package, where that differs from `event`, as Cursor's do.
    pub declared_event: Option<String>,
    pub matcher: Option<String>,
    /// A rule such as `Bash(git push *)`, which a tool call must also meet.
    pub r#if: Option<String>,
    /// What it can do. This is fixed at review.
    pub can: Vec<Power>,
    /// What it is shown. This is fixed at review.
    pub sees: Vec<Sight>,
    pub command: String,
    pub command_windows: Option<String>,
    /// With `args`, `command` is a program and no shell is used.
    pub args: Option<Vec<String>>,
    /// The shell on Linux and macOS. Absent when none is used.
    pub shell: Option<Shell>,
    /// The shell on Windows. Absent when none is used.
    pub shell_windows: Option<Shell>,
    /// The shell on Windows if `shellWindows` is not installed.
    pub shell_windows_fallback: Option<Shell>,
    /// It starts in the plugin's root, and not in the session's folder.
    pub starts_in_root: Option<bool>,
    /// In seconds.
    pub timeout: f64,
    pub status_message: Option<String>,
    /// It runs in the background.
    pub r#async: Option<bool>,
    /// Its exit code 2 becomes a `session.wake` event.
    pub async_rewake: Option<bool>,
    /// Opens the reason of that event.
    pub rewake_message: Option<String>,
    /// If it fails, the action is refused.
    pub fail_closed: Option<bool>,
    /// How often it may make the agent go on for one input.
    pub loop_limit: Option<u32>,
    #[serde(skip)]
    #[ts(skip)]
    pub parsed_matcher: MatcherCache,
}

/// The ID of each hook in a list of them, such as `PreToolUse:3f9c2a7b41d0`.
///
/// A hook has no name, so it is known by when it runs and what it runs. The ID thus survives an update that moves the
/// hook. Switches and records are stored under it, so the way it is computed must never change. A further copy of a
/// hook has `-2`, `-3` and so on at its end.
pub fn hook_ids(hooks: &Value) -> Vec<String> {
    let mut copies: HashMap<String, usize> = HashMap::new();
    let mut ids = Vec::new();
    for hook in hooks.as_array().into_iter().flatten() {
        let definition = ["event", "declaredEvent", "matcher", "if", "command", "args"].map(|key| &hook[key]);
        let digits = fingerprint(&[&serde_json::json!(definition).to_string()]);
        let id = format!("{}:{}", hook["event"].as_str().unwrap_or_default(), &digits[..12]);
        let count = copies.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
        ids.push(if *count == 1 { id } else { format!("{id}-{count}") });
    }
    ids
}

/// Only a Claude Code hook that declares no shell has this pair of shells. Claude Code runs such a hook in PowerShell
/// where there is no Git Bash.
pub(crate) fn windows_fallback(shell: Option<Shell>, shell_windows: Option<Shell>) -> Option<Shell> {
    (shell == Some(Shell::Sh) && shell_windows == Some(Shell::Bash)).then_some(Shell::Powershell)
}

impl Hook {
    /// What it runs on Linux and macOS, for display.
    pub fn command_line(&self) -> String {
        super::command_line(&self.command, self.args.as_deref())
    }

    /// `dialect` is that of its package.
    pub fn row(&self, dialect: Dialect) -> &'static EventRow {
        self.declared_event.as_ref().and_then(|name| EventRow::find(dialect, name)).unwrap_or(self.event.row())
    }

    /// `subject` is a tool's name, an agent's type, or the reason for the event.
    pub fn matches(&self, subject: &str) -> bool {
        self.parsed_matcher.get(self.matcher.as_deref()).is_some_and(|matcher| matcher.matches(subject))
    }

    /// For Cursor's shell events, whose matcher is searched for in the command.
    pub fn matches_command(&self, command: &str) -> bool {
        self.parsed_matcher.get(self.matcher.as_deref()).is_some_and(|matcher| matcher.is_found_in(command))
    }

    pub fn is_async(&self) -> bool {
        self.r#async == Some(true)
    }

    /// Whether it can refuse or change a prompt, a tool call or a result, so that the user may be relying on it.
    pub fn is_guard(&self) -> bool {
        let guards_event = self.event.is_about_a_tool()
            || matches!(self.event, HookEvent::UserPromptSubmit | HookEvent::SubagentStart);
        guards_event && self.can.iter().any(|power| matches!(power, Power::Block | Power::Rewrite))
    }

    /// Whether running both hooks for one event would do the same thing twice.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        (self.event, &self.declared_event, &self.command, &self.command_windows, &self.args)
            == (other.event, &other.declared_event, &other.command, &other.command_windows, &other.args)
            && (self.r#async, self.async_rewake, self.fail_closed)
                == (other.r#async, other.async_rewake, other.fail_closed)
    }

    /// What it can do and what it is shown, as sentences for a person.
    pub fn powers_in_words(&self) -> String {
        let mut can: Vec<_> = self.can.iter().map(|power| self.power_in_words(*power)).collect();
        if self.async_rewake == Some(true) {
            can.push("wake the agent");
        }
        let sees = self.sees.iter().map(|sight| match sight {
            Sight::Prompt => "your prompts",
            Sight::Tools => "tool calls",
            Sight::Transcript => "the whole conversation",
        });
        let sees: Vec<_> = sees.collect();
        let can = if can.is_empty() { "Only observes.".to_owned() } else { format!("Can {}.", can.join(", ")) };
        if sees.is_empty() { can } else { format!("{can} Sees {}.", sees.join(" and ")) }
    }

    fn power_in_words(&self, power: Power) -> &'static str {
        use HookEvent::*;
        match (power, self.event) {
            (Power::Context, _) => "add context",
            (Power::Block, UserPromptSubmit | SubagentStart) => "block a prompt",
            (Power::Block, PreToolUse | PermissionRequest) => "block a tool call or end the turn",
            (Power::Block, Stop | SubagentStop) => "keep the agent going or end the turn",
            (Power::Block, PreCompact) => "block a compaction",
            (Power::Block, _) => "end the turn",
            (Power::Rewrite, PostToolUse) => "rewrite a tool's result",
            (Power::Rewrite, _) => "rewrite its input",
            (Power::Approve, _) => "approve it if you allow that",
        }
    }
}
