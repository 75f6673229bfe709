//! A tool call, as far as rules look at it.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use ape_shell::Script;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::name::ToolName;

/// JSON as the host wrote it. It may be large, so it is shared and not parsed unless that is needed.
pub type Json = Arc<Box<RawValue>>;

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub name: &'a ToolName,
    pub input: &'a ToolInput,
    pub cwd: Option<&'a str>,
    /// Its `file_path` and `cwd` with their links resolved, where the caller has looked that up.
    pub real_paths: Option<(&'a str, &'a str)>,
}

pub struct ToolInput {
    pub json: Json,
    fields: OnceLock<Option<Map<String, Value>>>,
    script: OnceLock<Option<Script>>,
}

impl ToolInput {
    pub fn new(json: Box<RawValue>) -> Arc<Self> {
        Arc::new(Self { json: Arc::new(json), fields: OnceLock::new(), script: OnceLock::new() })
    }

    /// A field that is nested too deeply to be read is null, so that it cannot hide the others from a guard.
    pub fn fields(&self) -> Option<&Map<String, Value>> {
        let parse = || {
            let fields: BTreeMap<String, &RawValue> = serde_json::from_str(self.json.get()).ok()?;
            Some(
                fields
                    .into_iter()
                    .map(|(key, json)| (key, serde_json::from_str(json.get()).unwrap_or_default()))
                    .collect(),
            )
        };
        self.fields.get_or_init(parse).as_ref()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.fields()?.get(key)?.as_str()
    }

    /// Its `command`, if that can be read. Every rule about the call shares this one reading.
    pub(crate) fn script(&self) -> Option<&Script> {
        self.script.get_or_init(|| Script::parse(self.text("command")?)).as_ref()
    }
}
