//! A hook's stdout, read as each kind of hook. No hook may get a power that it was not given.
#![no_main]

use ape_format::{Decision, Dialect, Hook, HookSupport};
use ape_hooks::budget;
use ape_hooks::output::{self, Ended, Rules};

fn hook(event: &str, can: &[&str]) -> Hook {
    let fields = serde_json::json!({ "id": "", "event": event, "can": can, "sees": [], "command": "", "timeout": 1 });
    serde_json::from_value(fields).expect("the fields are those of a hook")
}

libfuzzer_sys::fuzz_target!(|stdout: &[u8]| {
    let read = |hook: &Hook, dialect, powers| {
        let ended = Ended { exit_code: Some(0), how: "", stdout, stderr: "" };
        output::read(&ended, hook, Rules { dialect, powers, accept_plain_text: true })
    };
    let context_hook = hook("UserPromptSubmit", &["context"]);
    let guard = hook("PreToolUse", &["context", "block", "rewrite", "approve"]);
    let (masked, all) = (HookSupport::default().powers, HookSupport::full().powers);
    for (dialect, powers) in [(Dialect::Claude, masked), (Dialect::Claude, all), (Dialect::Cursor, all)] {
        let answer = read(&context_hook, dialect, powers);
        assert!(answer.decision == Decision::Pass && answer.rewrite.is_none() && !answer.halts);
        let allowance = stdout.len() / 3;
        assert!(budget::cut(answer.context.unwrap_or_default(), allowance).len() <= allowance);
        let answer = read(&guard, dialect, powers);
        assert!(answer.failure.is_none() || (answer.decision == Decision::Pass && answer.rewrite.is_none()));
    }
});
