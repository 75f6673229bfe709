//! Reads a hook's answer for a host that obeys decisions.
//!
//! A denial counts however it is written, since its author's intent is plain. Everything else must be well formed.

use ape_format::text::decode_lossy;
use ape_format::{Decision, Dialect, Hook, HookEvent, Power};
use serde_json::Value;

use super::envelope::{self, Object};
use super::{Answer, Ended, Rules, context_only, failed_exit};

pub fn read(ended: &Ended, hook: &Hook, can: &[Power], rules: Rules) -> Answer {
    let stdout = decode_lossy(ended.stdout);
    // Plain context may quote JSON as an example, so less of what it holds is taken for an answer.
    let may_be_prose = rules.accept_plain_text
        && !matches!(rules.dialect, Dialect::Cursor | Dialect::Gemini)
        && hook.event.is_of_an_input()
        && !stdout.trim_start().starts_with('{');
    let found =
        envelope::find(&stdout, if may_be_prose { &envelope::INPUT_ANSWER_KEYS } else { &envelope::ANSWER_KEYS });
    let answers = || found.answers.iter().rev().map(|object| Written { object, dialect: rules.dialect });
    if hook.async_rewake == Some(true) && ended.exit_code == Some(2) {
        let stated = answers().find_map(|written| written.reason());
        let text = stated.or(non_blank(ended.stderr)).or(non_blank(&stdout));
        let parts: Vec<_> = [hook.rewake_message.clone(), text].into_iter().flatten().collect();
        let note = Some("It asked to wake the agent.".to_owned());
        return Answer { wake: Some(parts.join("\n")), note, ..Answer::default() };
    }
    if can.contains(&Power::Block) {
        let refusal = answers().find(|written| written.refuses(hook.event));
        let is_gemini = rules.dialect == Dialect::Gemini;
        // Gemini CLI also blocks for a higher code. From 126 on, a shell is saying that the hook itself is broken.
        let exits_to_block = ended.exit_code.is_some_and(|code| code == 2 || (is_gemini && (3..126).contains(&code)));
        if refusal.is_some() || exits_to_block {
            let mut answer = denial(refusal.or(answers().next()), ended.stderr, can);
            // A hook that removes a secret from a result may also object to that result.
            if hook.event == HookEvent::PostToolUse && can.contains(&Power::Rewrite) {
                answer.rewrite = answers().find_map(|written| written.rewrite(hook.event).ok().flatten());
                // In Gemini CLI, the reason takes the place of the result.
                if is_gemini {
                    answer.rewrite = Some(answer.reason.as_deref().unwrap_or("A hook withheld this result.").into());
                }
            }
            return answer;
        }
    }
    if ended.exit_code != Some(0) {
        return failed_exit(ended);
    }
    let is_guard =
        can.contains(&Power::Block) && matches!(hook.event, HookEvent::PreToolUse | HookEvent::PermissionRequest);
    if let Some(question) = answers().find(|written| is_guard && written.decisions().contains(&Ok(Decision::Ask))) {
        let stray_text = found.before_final_answer.as_deref().and_then(non_blank);
        return Answer { stray_text, ..question.answer(hook, can).unwrap_or_else(Answer::failed) };
    }
    let (Some(stray_text), Some(written)) = (&found.before_final_answer, answers().next()) else {
        return match &found.syntax_error {
            Some(error) if !can.is_empty() => {
                Answer::failed(format!("Its output starts like JSON but is not valid JSON ({error})."))
            }
            None if !can.is_empty() && !may_be_prose && !found.answers.is_empty() => {
                Answer::failed("Its JSON must start on a line of its own and end the output. Send logs to stderr.")
            }
            _ => without_json(stdout.trim(), hook, can, rules),
        };
    };
    let is_for_context_only = hook.event.is_of_an_input() && !can.contains(&Power::Block);
    let answer = if is_for_context_only && !matches!(rules.dialect, Dialect::Cursor | Dialect::Gemini) {
        context_only::read_envelope(written.object, hook.event)
    } else {
        written.answer(hook, can).unwrap_or_else(Answer::failed)
    };
    Answer { stray_text: non_blank(stray_text), ..answer }
}

fn denial(written: Option<Written>, stderr: &str, can: &[Power]) -> Answer {
    let written = written.as_ref();
    Answer {
        decision: Decision::Deny,
        reason: written.and_then(Written::reason).or(non_blank(stderr)),
        halts: written.is_some_and(Written::halts),
        context: written.and_then(Written::context).filter(|_| can.contains(&Power::Context)),
        system_message: written.and_then(Written::message_for_user),
        ..Answer::default()
    }
}

fn without_json(text: &str, hook: &Hook, can: &[Power], rules: Rules) -> Answer {
    let is_stop = matches!(hook.event, HookEvent::Stop | HookEvent::SubagentStop);
    let must_be_json = match rules.dialect {
        Dialect::Cursor => hook.event == HookEvent::PreToolUse || hook.fail_closed == Some(true),
        Dialect::Codex => is_stop,
        _ => false,
    };
    if rules.dialect == Dialect::Gemini {
        Answer { system_message: non_blank(text), ..Answer::default() }
    } else if text.is_empty() || can.is_empty() {
        Answer::default()
    } else if must_be_json {
        Answer::failed("Its output is plain text, and this event takes only JSON.")
    } else if hook.event.is_of_an_input() {
        context_only::plain_text(text, rules.accept_plain_text)
    } else {
        Answer::default()
    }
}

fn non_blank(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// One JSON object from a hook. Scripts that serve several hosts mix their forms, so Claude Code's is read for all.
struct Written<'a> {
    object: &'a Object,
    dialect: Dialect,
}

impl Written<'_> {
    fn specific(&self) -> Option<&Object> {
        self.object.get("hookSpecificOutput")?.as_object()
    }

    /// The places that may hold a decision's fields, from the most exact to the least.
    fn levels(&self) -> Vec<&Object> {
        let outer = self.specific().into_iter().chain([self.object]);
        outer.flat_map(|level| level.get("decision").and_then(Value::as_object).into_iter().chain([level])).collect()
    }

    fn value(&self, keys: &[&str]) -> Option<&Value> {
        let levels = self.levels();
        keys.iter().find_map(|key| levels.iter().find_map(|level| level.get(*key).filter(|value| !value.is_null())))
    }

    fn text(&self, keys: &[&str]) -> Option<String> {
        keys.iter()
            .find_map(|key| self.value(&[key])?.as_str().filter(|text| !text.trim().is_empty()))
            .map(str::to_owned)
    }

    /// Each decision that the object states. `Err` holds one that is not a known word.
    fn decisions(&self) -> Vec<Result<Decision, &'static str>> {
        let mut decisions = Vec::new();
        for level in self.levels() {
            for key in ["permissionDecision", "permission", "behavior", "decision"] {
                let Some(value) = level.get(key).filter(|value| !value.is_null() && !value.is_object()) else {
                    continue;
                };
                decisions.push(match value.as_str().map(|word| word.trim().to_ascii_lowercase()).as_deref() {
                    Some("deny" | "block") => Ok(Decision::Deny),
                    Some("ask") => Ok(Decision::Ask),
                    Some("allow" | "approve") => Ok(Decision::Allow),
                    Some("defer" | "") => Ok(Decision::Pass),
                    _ => Err(key),
                });
            }
        }
        decisions
    }

    fn says_not_to_continue(&self) -> bool {
        self.value(&["continue"]) == Some(&Value::Bool(false))
    }

    fn refuses(&self, event: HookEvent) -> bool {
        if self.decisions().contains(&Ok(Decision::Deny)) {
            return true;
        }
        match (self.dialect, event) {
            (Dialect::Cursor, HookEvent::Stop | HookEvent::SubagentStop) => self.text(&["followup_message"]).is_some(),
            _ => self.says_not_to_continue(),
        }
    }

    /// In Cursor, `continue: false` refuses only the action in question.
    fn halts(&self) -> bool {
        let interrupts = self.value(&["interrupt"]) == Some(&Value::Bool(true));
        self.dialect != Dialect::Cursor && (self.says_not_to_continue() || interrupts)
    }

    fn reason(&self) -> Option<String> {
        let for_halt = self.text(&["stopReason"]).filter(|_| self.halts());
        for_halt.or_else(|| {
            self.text(&[
                "permissionDecisionReason",
                "reason",
                "message",
                "followup_message",
                "agent_message",
                "agentMessage",
                "user_message",
                "userMessage",
            ])
        })
    }

    fn context(&self) -> Option<String> {
        let specific = self.specific().and_then(|specific| specific.get("additionalContext")?.as_str());
        let own = self.text(&["additional_context"]).filter(|_| self.dialect == Dialect::Cursor);
        own.or(specific.map(str::to_owned)).filter(|text| !text.trim().is_empty())
    }

    fn message_for_user(&self) -> Option<String> {
        self.text(&["systemMessage", "user_message", "userMessage"])
    }

    /// For an object that denies nothing.
    fn answer(&self, hook: &Hook, can: &[Power]) -> Result<Answer, String> {
        let mut answer = Answer { system_message: self.message_for_user(), ..Answer::default() };
        if can.is_empty() {
            return Ok(answer);
        }
        let decisions = self.decisions();
        let is_guard =
            can.contains(&Power::Block) && matches!(hook.event, HookEvent::PreToolUse | HookEvent::PermissionRequest);
        if is_guard && decisions.contains(&Ok(Decision::Ask)) {
            (answer.decision, answer.reason) = (Decision::Ask, self.reason());
        } else {
            self.check_form(hook)?;
            if let Some(Err(key)) = decisions.iter().find(|decision| decision.is_err()).filter(|_| is_guard) {
                return Err(format!("Its `{key}` must be `allow`, `ask` or `deny`."));
            }
            if can.contains(&Power::Approve) && decisions.contains(&Ok(Decision::Allow)) {
                (answer.decision, answer.reason) = (Decision::Allow, self.reason());
            }
        }
        if can.contains(&Power::Context) {
            answer.context =
                self.context().or_else(|| self.text(&["agent_message"]).filter(|_| answer.decision != Decision::Ask));
        }
        if can.contains(&Power::Rewrite) {
            answer.rewrite = self.rewrite(hook.event)?;
        }
        if self.refuses(hook.event) {
            answer.note = Some("Its refusal was ignored: this hook cannot block.".to_owned());
        }
        Ok(answer)
    }

    fn check_form(&self, hook: &Hook) -> Result<(), String> {
        let Some(specific) = self.object.get("hookSpecificOutput").filter(|value| !value.is_null()) else {
            if self.dialect != Dialect::Cursor && self.value(&["additionalContext", "additional_context"]).is_some() {
                return Err("Its `additionalContext` must stand inside `hookSpecificOutput`, beside `hookEventName`."
                    .to_owned());
            }
            return Ok(());
        };
        let stated = specific.get("hookEventName").and_then(Value::as_str);
        // Only an input's events have always needed the name, since one script often serves all three.
        let is_right = match stated {
            Some(name) => name == hook.event.name() || Some(name) == hook.declared_event.as_deref(),
            None => specific.is_object() && (!hook.event.is_of_an_input() || self.dialect == Dialect::Gemini),
        };
        if !is_right {
            return Err(format!("Its `hookSpecificOutput.hookEventName` must be `{}`.", hook.event.name()));
        }
        match specific.get("additionalContext") {
            None | Some(Value::Null | Value::String(_)) => Ok(()),
            Some(_) => Err("Its `hookSpecificOutput.additionalContext` must be a string.".to_owned()),
        }
    }

    fn rewrite(&self, event: HookEvent) -> Result<Option<Value>, String> {
        if event == HookEvent::PostToolUse {
            return Ok(self.value(&["updatedToolOutput", "updatedMCPToolOutput", "updated_mcp_tool_output"]).cloned());
        }
        let own = self.specific().and_then(|specific| specific.get("tool_input"));
        match own.filter(|_| self.dialect == Dialect::Gemini).or(self.value(&["updatedInput", "updated_input"])) {
            Some(input) if !input.is_object() => Err("Its `updatedInput` must be an object.".to_owned()),
            input => Ok(input.cloned()),
        }
    }
}
