//! Checks the values that setup is given.

use std::collections::BTreeMap;
use std::fmt;

use ape_format::text::some_of;
use ape_format::{Error, Result, Secret, ValueType, Variable};
use serde::de::{Deserialize, Deserializer, Error as _};
use serde_json::Value;

pub type Values = BTreeMap<String, Secret>;

/// A value as the host gives it. It prints masked.
#[derive(Clone)]
pub struct Given(Value);

pub type GivenValues = BTreeMap<String, Given>;

pub fn given_texts(values: Values) -> GivenValues {
    values.into_iter().map(|(name, value)| (name, Given(value.expose().into()))).collect()
}

impl Given {
    /// Whether it removes the saved value, as `null` and an empty list do.
    pub fn is_removal(&self) -> bool {
        self.0.is_null() || self.0.as_array().is_some_and(Vec::is_empty)
    }

    /// The text to save. The error never quotes the value.
    fn text(&self, variable: &Variable) -> Result<String, String> {
        let item = |value: &Value| match (value, variable.r#type) {
            (Value::String(text), _) => Ok(text.clone()),
            (Value::Number(_), Some(ValueType::Number)) | (Value::Bool(_), Some(ValueType::Boolean)) => {
                Ok(value.to_string())
            }
            _ => Err("expected a string".to_owned()),
        };
        let is_list = variable.multiple == Some(true);
        let items: Vec<String> = match &self.0 {
            Value::Array(items) if is_list => items.iter().map(item).collect::<Result<_, _>>()?,
            Value::String(lines) if is_list => lines.lines().map(str::to_owned).collect(),
            single => vec![item(single)?],
        };
        if is_list && items.iter().any(|item| item.contains('\n')) {
            return Err("an item of a list cannot have a line break".to_owned());
        }
        for item in items.iter().filter(|item| !item.is_empty()) {
            check_type(item, variable)?;
        }
        Some(items.join("\n"))
            .filter(|text| Variable::can_hold(text))
            .ok_or_else(|| "expected at most 16 KiB of text with no NUL character".to_owned())
    }
}

fn check_type(text: &str, variable: &Variable) -> Result<(), String> {
    if let Some(choices) = variable.choices.as_ref().filter(|choices| choices.iter().all(|choice| choice != text)) {
        return Err(format!("expected one of {}", some_of(choices)));
    }
    match variable.r#type {
        Some(ValueType::Boolean) if !matches!(text, "true" | "false") => Err("expected true or false".to_owned()),
        Some(ValueType::Number) => {
            let number = text.parse::<f64>().ok().filter(|number| number.is_finite()).ok_or("expected a number")?;
            match (variable.min, variable.max) {
                (Some(min), _) if number < min => Err(format!("expected a number of at least {min}")),
                (_, Some(max)) if number > max => Err(format!("expected a number of at most {max}")),
                _ => Ok(()),
            }
        }
        _ => Ok(()),
    }
}

impl fmt::Debug for Given {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[hidden]")
    }
}

impl<'de> Deserialize<'de> for Given {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Object(_) => Err(D::Error::custom("expected a string")),
            value => Ok(Self(value)),
        }
    }
}

/// Returns each value as text, or `None` where it is to be removed. `owner` names what declares `variables`.
pub fn check_given(
    owner: &str,
    variables: &[Variable],
    given: &GivenValues,
) -> Result<BTreeMap<String, Option<Secret>>> {
    let mut checked = BTreeMap::new();
    for (name, value) in given {
        let field = format!("values.{name}");
        let text = match variables.iter().find(|variable| variable.name == *name) {
            Some(_) if value.is_removal() => None,
            Some(variable) => Some(value.text(variable).map_err(|why| Error::invalid_request(&field, why))?),
            None => return Err(Error::invalid_request(&field, format!("`{owner}` declares no such variable"))),
        };
        checked.insert(name.clone(), text.map(Secret::new));
    }
    Ok(checked)
}
