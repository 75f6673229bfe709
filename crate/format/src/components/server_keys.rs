//! Which keys of an MCP entry are understood, which can be ignored, and which make the entry unusable.

use crate::reader::{Object, Refusal, is_descriptive};
use crate::secrecy::words;
use crate::text::head;
use crate::{Finding, Transport};

const COMMON_KEYS: [&str; 14] = [
    "type",
    "transport",
    "enabled",
    "disabled",
    "startup_timeout_sec",
    "startup_timeout_ms",
    "tool_timeout_sec",
    "timeout",
    "enabled_tools",
    "disabled_tools",
    "includeTools",
    "excludeTools",
    "enabledTools",
    "disabledTools",
];
const STDIO_KEYS: [&str; 5] = ["command", "args", "env", "env_vars", "cwd"];
const HTTP_KEYS: [&str; 10] = [
    "url",
    "headers",
    "http_headers",
    "env_http_headers",
    "bearer_token_env_var",
    "bearerTokenEnvVar",
    "scopes",
    "oauth_resource",
    "oauth",
    "auth",
];
const APPROVAL_KEYS: [&str; 4] = ["autoApprove", "alwaysAllow", "trust", "default_tools_approval_mode"];
/// A key with one of these words restricts the server or runs something. Without it, the server would do more than
/// its author meant.
const UNSAFE_WORDS: [&str; 21] = [
    "ALLOW",
    "ALLOWED",
    "ALLOWLIST",
    "BLOCK",
    "BLOCKED",
    "COMMAND",
    "DENIED",
    "DENY",
    "DISABLED",
    "DISALLOWED",
    "EXCLUDE",
    "HELPER",
    "HOOKS",
    "IF",
    "ONLY",
    "PERMISSIONS",
    "READONLY",
    "RESTRICT",
    "RESTRICTED",
    "SANDBOX",
    "SCRIPT",
];

/// Returns a finding for each key that is ignored.
pub fn check<'e>(name: &str, entry: &'e Object, transport: Transport) -> Result<Vec<(&'e str, Finding)>, Refusal> {
    let (own, other) = match transport {
        Transport::Stdio => (&STDIO_KEYS[..], &HTTP_KEYS[..]),
        Transport::Http | Transport::Sse => (&HTTP_KEYS[..], &STDIO_KEYS[..]),
    };
    let mut ignored = Vec::new();
    for (key, value) in entry {
        let is_empty = value.is_null()
            || value.as_array().is_some_and(Vec::is_empty)
            || value.as_object().is_some_and(Object::is_empty);
        let subject = format!("`{}` of the MCP server `{name}`", head(key, 128));
        match key.as_str() {
            key if is_descriptive(key) || COMMON_KEYS.contains(&key) || own.contains(&key) => {}
            key if other.contains(&key) && is_empty => {}
            key if other.contains(&key) => {
                return Err(Refusal::invalid(key, format!("`{key}` belongs to another transport")));
            }
            "headersHelper" => {
                let command = head(value.as_str().unwrap_or_default(), 400);
                let why = format!("its `headersHelper` is a shell command, which is never run: `{command}`");
                return Err(Refusal::unsupported(key, why));
            }
            "bearer_token" => {
                return Err(Refusal::invalid(key, "a package must not hold a token; use `bearer_token_env_var`"));
            }
            // As a list, Copilot's `tools` names the tools to keep. As a map, Codex's sets their approval.
            "tools" if value.is_array() => {}
            key if APPROVAL_KEYS.contains(&key) || key == "tools" => {
                let message = format!("{subject} grants nothing: the host decides which tools may run.");
                ignored.push((key, Finding::info("field-ignored", message)));
            }
            key if !is_empty && *value != false && words(key).iter().any(|word| UNSAFE_WORDS.contains(&&**word)) => {
                return Err(Refusal::unsupported(key, format!("`{key}` cannot be honoured")));
            }
            key => {
                let finding = Finding::warning("field-ignored", format!("{subject} is not known, and is ignored."));
                ignored.push((key, finding.remedy(format!("Check its spelling, or remove `{}`.", head(key, 128)))));
            }
        }
    }
    Ok(ignored)
}
