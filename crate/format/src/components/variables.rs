//! The variables that a server uses, and what a manifest declares about them.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::reader::{Object, text_of};
use crate::template::placeholders;
use crate::{McpServer, Variable};

pub type Declared = BTreeMap<String, Variable>;

pub fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

fn flag(property: &Object, key: &str) -> Option<bool> {
    property.get(key)?.as_bool()
}

fn number(property: &Object, key: &str) -> Option<f64> {
    scalar_text(property.get(key)?)?.parse().ok().filter(|number: &f64| number.is_finite())
}

fn properties(map: Option<&Value>) -> impl Iterator<Item = (&String, &Object)> {
    let entries = map.and_then(Value::as_object).into_iter().flatten();
    entries.filter_map(|(name, property)| Some((name, property.as_object()?)))
}

/// A variable is required or sensitive only where its flag says so.
fn read(name: &str, property: &Object) -> Variable {
    let default = property.get("default").and_then(scalar_text);
    Variable {
        name: name.to_owned(),
        required: default.is_none() && flag(property, "required") == Some(true),
        sensitive: flag(property, "sensitive") == Some(true),
        title: text_of(property, "title").map(str::to_owned),
        description: text_of(property, "description").map(str::to_owned),
        default,
        ..Variable::default()
    }
}

/// Claude Code's `userConfig`.
pub fn user_config(options: Option<&Value>) -> Declared {
    properties(options).map(|(name, property)| (name.clone(), read(name, property))).collect()
}

/// Cursor's `variables`, a JSON Schema. Without a `required` list, a value that has no default is needed.
pub fn from_schema(schema: &Value) -> Declared {
    let required = schema.get("required").and_then(Value::as_array);
    let variables = properties(schema.get("properties")).map(|(name, property)| {
        let variable = read(name, property);
        let has_no_default = variable.default.is_none();
        let is_listed = required.is_none_or(|names| names.iter().any(|listed| listed == name));
        let sensitive = flag(property, "sensitive").unwrap_or(has_no_default);
        (name.clone(), Variable { required: has_no_default && is_listed, sensitive, ..variable })
    });
    variables.collect()
}

/// A bundle's `user_config`, whose values have types that setup checks.
pub fn typed(options: Option<&Value>) -> Declared {
    let texts = |value: &Value| value.as_array().map(|items| items.iter().filter_map(scalar_text).collect::<Vec<_>>());
    let variables = properties(options).map(|(name, property)| {
        let mut variable = read(name, property);
        if let Some(items) = property.get("default").and_then(texts).filter(|items| !items.is_empty()) {
            (variable.default, variable.required) = (Some(items.join("\n")), false);
        }
        variable.r#type = property.get("type").and_then(|kind| serde::Deserialize::deserialize(kind).ok());
        variable.multiple = flag(property, "multiple").filter(|multiple| *multiple);
        variable.min = number(property, "min");
        variable.max = number(property, "max");
        variable.choices = property.get("choices").and_then(texts).filter(|choices| !choices.is_empty());
        variable.omit_if_unset = flag(property, "omitIfUnset").filter(|omit| *omit);
        (name.clone(), variable)
    });
    variables.collect()
}

/// Lists on `server` the variables that its templates use, and which of them are required.
pub fn collect(server: &mut McpServer, declared: &Declared) {
    let mut variables = BTreeMap::new();
    let outer: Vec<_> = server.templates().flat_map(|template| placeholders(template)).collect();
    // `${A:-${B}}` works with either of the two, so neither is required.
    let inner = outer.iter().filter_map(|found| found.default).flat_map(placeholders).collect::<Vec<_>>();
    let uses =
        outer.iter().map(|found| (found, found.default.is_none())).chain(inner.iter().map(|found| (found, false)));
    for (found, needed) in uses.filter(|(found, _)| !found.is_folder() && found.user_folder().is_none()) {
        let known = declared.get(found.name);
        let variable = variables.entry(found.name).or_insert_with(|| match known {
            Some(known) => Variable { required: false, ..known.clone() },
            None => Variable { name: found.name.to_owned(), sensitive: true, ..Variable::default() },
        });
        // One use without a default makes the variable required, unless the manifest declares it optional.
        if needed && known.is_none_or(|known| known.required) {
            variable.required = true;
        }
    }
    let variables: Vec<_> = variables.into_values().collect();
    server.required_variables =
        variables.iter().filter(|variable| variable.required).map(|variable| variable.name.clone()).collect();
    server.variables = Some(variables).filter(|variables| !variables.is_empty());
}
