use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use ts_rs::TS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub enum HookEvent {
    SessionStart,
    UserPromptSubmit,
    SubagentStart,
}

impl HookEvent {
    pub fn name(self) -> &'static str {
        match self {
            Self::SessionStart => "SessionStart",
            Self::UserPromptSubmit => "UserPromptSubmit",
            Self::SubagentStart => "SubagentStart",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        [Self::SessionStart, Self::UserPromptSubmit, Self::SubagentStart].into_iter().find(|event| event.name() == name)
    }
}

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
    pub id: String,
    pub event: HookEvent,
    pub matcher: Option<String>,
    pub command: String,
    pub command_windows: Option<String>,
    /// With `args`, `command` is a program and no shell is used.
    pub args: Option<Vec<String>>,
    /// The shell on Linux and macOS. Absent when none is used.
    pub shell: Option<Shell>,
    /// The shell on Windows. Absent when none is used.
    pub shell_windows: Option<Shell>,
    /// In seconds.
    pub timeout: f64,
    pub status_message: Option<String>,
}

impl Hook {
    /// What it runs on Linux and macOS, for display.
    pub fn command_line(&self) -> String {
        super::command_line(&self.command, self.args.as_deref())
    }

    /// `subject` is the source of a `SessionStart`, or the agent type of a `SubagentStart`.
    pub fn matches(&self, subject: &str) -> bool {
        self.event == HookEvent::UserPromptSubmit
            || Matcher::parse(self.matcher.as_deref().unwrap_or_default()).is_ok_and(|matcher| matcher.matches(subject))
    }
}

/// Codex and Claude Code agree: plain words are an exact list, anything else an unanchored pattern.
pub(crate) enum Matcher<'a> {
    All,
    List(&'a str),
    Pattern(Regex),
}

impl<'a> Matcher<'a> {
    pub fn parse(text: &'a str) -> Result<Self, regex_lite::Error> {
        Ok(match text.trim() {
            "" | "*" => Self::All,
            list if list.chars().all(|c| c.is_ascii_alphanumeric() || "_-,| ".contains(c)) => Self::List(list),
            pattern => Self::Pattern(regex_lite::RegexBuilder::new(pattern).size_limit(1 << 18).build()?),
        })
    }

    pub fn matches(&self, subject: &str) -> bool {
        match self {
            Self::All => true,
            Self::List(list) => list.split(['|', ',']).any(|word| word.trim() == subject),
            Self::Pattern(pattern) => pattern.is_match(subject),
        }
    }
}
