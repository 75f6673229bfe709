//! Judges a call by one of a plugin's own rules against tools.

use ape_format::{Decision, ToolRestriction};
use regex_lite::Regex;
use serde_json::Value;

use crate::call::Call;
use crate::name::ToolName;
use crate::possible::{Known, possible_commands};
use crate::rule::Rule;

/// Whether it refuses every call of the tool, so that the model need not be told of that.
pub fn withholds(restriction: &ToolRestriction, name: &ToolName) -> bool {
    let ToolRestriction { decision, tools, command_pattern, input_pattern, modes, agent, message: _ } = restriction;
    let has_conditions = command_pattern.is_some() || input_pattern.is_some() || modes.is_some() || agent.is_some();
    let mut rules = tools.iter().map(|rule| Rule::parse(rule));
    *decision == Decision::Deny
        && !has_conditions
        && rules.any(|rule| rule.is_about_every_call() && rule.may_name(name))
}

/// `agent` is that of a child session.
pub fn restricts(restriction: &ToolRestriction, call: Call, mode: &str, agent: Option<&str>) -> bool {
    let mut rules = restriction.tools.iter().map(|rule| Rule::parse(rule));
    let is_the_agent = |name: &String| agent.is_some_and(|agent| agent == name || agent.ends_with(&format!(":{name}")));
    restriction.modes.as_ref().is_none_or(|modes| modes.iter().any(|own| own == mode))
        && restriction.agent.as_ref().is_none_or(is_the_agent)
        && rules.any(|rule| rule.may_name(call.name) && rule.may_hold_for(call))
        && restriction.command_pattern.as_ref().is_none_or(|pattern| may_start_a_command(pattern, call))
        && restriction.input_pattern.as_ref().is_none_or(|pattern| may_match_input(pattern, call))
}

fn may_start_a_command(pattern: &str, call: Call) -> bool {
    let Some(line) = call.input.text("command") else { return false };
    let (Ok(start), Some(script)) = (Regex::new(&format!("^(?:{pattern})")), call.input.script()) else { return true };
    let fixed_start = pattern.split(|c: char| !c.is_alphanumeric() && !" -_/".contains(c)).next().unwrap_or_default();
    let may_match =
        |known: &Known| start.is_match(&known.text) || (!fixed_start.is_empty() && known.may_go_on_as(fixed_start));
    start.is_match(line)
        || script.commands.iter().any(|command| start.is_match(&command.texts().join(" ")))
        || possible_commands(script).is_none_or(|commands| commands.iter().any(may_match))
}

fn may_match_input(pattern: &str, call: Call) -> bool {
    let (Ok(pattern), Some(fields)) = (Regex::new(pattern), call.input.fields()) else { return true };
    let mut input = Value::Object(fields.clone());
    input.sort_all_objects();
    pattern.is_match(&input.to_string())
}
