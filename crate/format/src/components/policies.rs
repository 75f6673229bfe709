//! Gemini CLI's `excludeTools` and `policies/`. Only what they forbid is loaded.
//!
//! A rule that cannot be read, or that has a condition which cannot be judged here, must not let its calls through. So
//! the user is asked about every call that it may cover.

use regex_lite::RegexBuilder;
use serde_json::Value;

use crate::bounds::parse_toml;
use crate::reader::{Object, Place, Reader, text_of};
use crate::text::head;
use crate::{Decision, Finding, Package, ToolRestriction};

const MAX_COMBINATIONS: usize = 1_000;
const MAX_PATTERN_BYTES: usize = 1 << 18;
/// The keys of a rule that are understood, or that matter only to one which allows.
const KNOWN_KEYS: [&str; 16] = [
    "allowCommandSubstitution",
    "allowRedirection",
    "allow_command_substitution",
    "allow_redirection",
    "argsPattern",
    "commandPrefix",
    "commandRegex",
    "decision",
    "denyMessage",
    "deny_message",
    "interactive",
    "mcpName",
    "modes",
    "priority",
    "subagent",
    "toolName",
];
/// Gemini CLI's approval modes, and the permission mode that each is here.
const MODES: [(&str, &str); 4] =
    [("default", "default"), ("autoEdit", "acceptEdits"), ("yolo", "bypassPermissions"), ("plan", "plan")];

pub fn load(reader: &mut Reader, excluded: Option<&Value>, excluded_place: &Place) -> Vec<ToolRestriction> {
    let mut read = Vec::new();
    if let Some(excluded) = excluded.filter(|excluded| !excluded.is_null()) {
        read.push((excluded_place.clone(), read_excluded(excluded)));
    }
    for file in reader.view.files_under("policies").filter(|file| file.ends_with(".toml")) {
        let place = Place::file(file);
        match reader.text(file).and_then(|text| parse_toml(&text)).map(|table| serde_json::json!(table)) {
            Ok(policy) => {
                for (rule, place) in
                    policy.get("rule").map(|rules| reader.items(rules, &place.key("rule"))).unwrap_or_default()
                {
                    read.push((
                        place,
                        rule.as_object().map_or_else(|| Err(Unclear::everything("it is not a table")), read_rule),
                    ));
                }
                if policy.get("safety_checker").is_some() {
                    let message =
                        format!("The safety checkers of `{file}` are parts of Gemini CLI, and do not run here.");
                    reader.report(&place, Finding::warning("component-unsupported", message));
                }
            }
            Err((why, _)) => read.push((place, Err(Unclear::everything(&format!("its file {why}"))))),
        }
    }
    let mut restrictions = Vec::new();
    for (place, restriction) in read {
        if restrictions.len() == reader.limits.entries as usize {
            restrictions.push(Unclear::everything("there are more rules than `limits.entries`").report(reader, &place));
            break;
        }
        restrictions.extend(restriction.unwrap_or_else(|unclear| Some(unclear.report(reader, &place))));
    }
    restrictions
}

/// Whether the review of `package` passed over such rules.
pub fn were_left_out(package: &Package) -> bool {
    let is_ignored = |finding: &Finding| match finding.code.as_str() {
        "field-ignored" => finding.field.as_deref() == Some("excludeTools"),
        "component-unsupported" => finding.file.as_deref() == Some("policies"),
        _ => false,
    };
    package.finding_details.iter().any(is_ignored)
}

struct Unclear {
    tools: Vec<String>,
    why: String,
}

impl Unclear {
    fn everything(why: &str) -> Self {
        Self { tools: vec!["*".to_owned()], why: why.to_owned() }
    }

    fn report(self, reader: &mut Reader, place: &Place) -> ToolRestriction {
        let message = format!(
            "A rule against tool calls cannot be applied exactly, because {}. You will be asked about each call that it may cover.",
            self.why
        );
        reader.report(place, Finding::warning("restriction-unclear", message).remedy("Correct or simplify the rule."));
        ToolRestriction { decision: Decision::Ask, tools: self.tools, ..ToolRestriction::default() }
    }
}

/// One text, or a list of them.
fn texts(value: &Value) -> Option<Vec<String>> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().map(|item| Some(item.as_str()?.trim().to_owned())).collect()
}

fn read_excluded(excluded: &Value) -> Result<Option<ToolRestriction>, Unclear> {
    let tools = texts(excluded).ok_or_else(|| Unclear::everything("`excludeTools` is not a list of names"))?;
    // What stands in parentheses is the start of a command.
    let with_any_ending = |tool: String| {
        tool.strip_suffix(')').filter(|start| !start.ends_with('*')).map(|start| format!("{start} *)")).unwrap_or(tool)
    };
    let tools: Vec<_> = tools.into_iter().map(with_any_ending).collect();
    Ok((!tools.is_empty()).then(|| ToolRestriction { decision: Decision::Deny, tools, ..ToolRestriction::default() }))
}

/// `None` for a rule that allows, or that holds only where there is no user to ask.
fn read_rule(rule: &Object) -> Result<Option<ToolRestriction>, Unclear> {
    if text_of(rule, "decision") == Some("allow") || rule.get("interactive") == Some(&Value::Bool(false)) {
        return Ok(None);
    }
    let mut tools = rule
        .get("toolName")
        .map_or(Some(vec!["*".to_owned()]), texts)
        .ok_or_else(|| Unclear::everything("its `toolName` is not text"))?;
    if let Some(server) = text_of(rule, "mcpName") {
        tools = tools
            .into_iter()
            .map(|tool| if tool.starts_with("mcp_") { tool } else { format!("mcp_{server}_{tool}") })
            .collect();
    }
    let unclear = |why: String| Unclear { tools: tools.clone(), why };
    let decision = match text_of(rule, "decision") {
        Some("deny") => Decision::Deny,
        Some("ask_user") => Decision::Ask,
        _ => return Err(unclear("its `decision` is not `allow`, `ask_user` or `deny`".to_owned())),
    };
    if let Some(key) = rule.keys().find(|key| !KNOWN_KEYS.contains(&key.as_str())) {
        return Err(unclear(format!("its `{}` cannot be judged here", head(key, 64))));
    }
    let list = |key: &str| {
        rule.get(key).map(|value| texts(value).ok_or_else(|| unclear(format!("its `{key}` is not text")))).transpose()
    };
    let pattern = |key: &str| {
        let is_supported = |pattern: &&str| RegexBuilder::new(pattern).size_limit(MAX_PATTERN_BYTES).build().is_ok();
        let checked = |value: &Value| {
            value
                .as_str()
                .filter(is_supported)
                .map(str::to_owned)
                .ok_or_else(|| unclear(format!("its `{key}` is not a supported pattern")))
        };
        rule.get(key).map(checked).transpose()
    };
    let own_mode = |mode: String| {
        let known = MODES.iter().find(|(name, _)| *name == mode).map(|(_, own)| (*own).to_owned());
        known.ok_or_else(|| unclear("one of its `modes` is not known".to_owned()))
    };
    let modes = list("modes")?.filter(|modes| !modes.is_empty());
    let prefixes = list("commandPrefix")?;
    if prefixes.as_ref().is_some_and(|prefixes| prefixes.len() * tools.len() > MAX_COMBINATIONS) {
        return Err(unclear("it has too many tools and prefixes".to_owned()));
    }
    let with_prefixes = |prefixes: Vec<String>| {
        tools.iter().flat_map(|tool| prefixes.iter().map(move |prefix| format!("{tool}({prefix} *)"))).collect()
    };
    Ok(Some(ToolRestriction {
        decision,
        tools: prefixes.map_or_else(|| tools.clone(), with_prefixes),
        command_pattern: pattern("commandRegex")?,
        input_pattern: pattern("argsPattern")?,
        modes: modes.map(|modes| modes.into_iter().map(own_mode).collect()).transpose()?,
        agent: text_of(rule, "subagent").map(str::to_owned),
        message: text_of(rule, "denyMessage").or(text_of(rule, "deny_message")).map(|message| head(message, 2_048)),
    }))
}
