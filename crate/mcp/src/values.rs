//! Checks the values that setup is given, and works out what saving them would leave.

use std::collections::BTreeMap;
use std::fmt;

use ape_format::secrecy::secret_parts;
use ape_format::text::some_of;
use ape_format::{Error, McpServer, Result, Secret, ValueType, Variable};
use serde::de::{Deserialize, Deserializer, Error as _};
use serde_json::Value;

use crate::destination::names_an_address;
use crate::oauth::Account;
use crate::resolve::{Filler, Values};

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

/// Returns each value as text, or `None` where it is to be removed.
pub fn check_given(server: &McpServer, given: &GivenValues) -> Result<BTreeMap<String, Option<Secret>>> {
    let mut checked = BTreeMap::new();
    for (name, value) in given {
        let field = format!("values.{name}");
        // The first release had the user type these folders in, and such a value must remain removable.
        let is_folder = server.project_placeholders().any(|found| found.name == name);
        let text = match server.variable(name) {
            Some(_) if value.is_removal() => None,
            None if value.is_removal() && is_folder => None,
            Some(variable) => Some(value.text(variable).map_err(|why| Error::invalid_request(&field, why))?),
            None => return Err(Error::invalid_request(&field, format!("`{}` declares no such variable", server.name))),
        };
        checked.insert(name.clone(), text.map(Secret::new));
    }
    Ok(checked)
}

/// What a change of values takes with it, because it was given for another address.
#[derive(Clone, Default)]
pub struct Losses {
    pub variables: Vec<String>,
    pub sign_in: bool,
}

pub struct Outcome {
    pub values: Values,
    pub losses: Losses,
    /// Also true where there is only a registered client, and no sign-in.
    pub drops_account: bool,
}

pub fn outcome(server: &McpServer, saved: &Values, account: Option<&Account>, given: &GivenValues) -> Result<Outcome> {
    let mut values = saved.clone();
    for (name, value) in check_given(server, given)? {
        match value {
            Some(value) => values.insert(name, value),
            None => values.remove(&name),
        };
    }
    let has_moved = crate::destination::has_changed(server, saved, &values);
    let address = |values| Filler::without_folders(server, values).url().ok();
    let leaves_grant = match (account.and_then(|account| account.grant.as_ref()), address(saved), address(&values)) {
        (Some(grant), Some(old), Some(new)) => old.path() != new.path() && !grant.covers(&new),
        _ => false,
    };
    // Dropping a part of the address would send the new secrets to its default instead.
    let is_only_an_address =
        |name: &str, value: &Secret| names_an_address(name) && secret_parts(value.expose()).is_empty();
    let is_lost = |(name, value): &(&String, &Secret)| {
        has_moved && !given.contains_key(*name) && holds_secret(server, name, value) && !is_only_an_address(name, value)
    };
    let variables: Vec<_> = values.iter().filter(is_lost).map(|(name, _)| name.clone()).collect();
    values.retain(|name, _| !variables.contains(name));
    crate::resolve::check_values(server, &values)?;
    let drops_account = has_moved || leaves_grant;
    let sign_in = drops_account && account.is_some_and(|account| account.grant.is_some());
    Ok(Outcome { values, losses: Losses { variables, sign_in }, drops_account })
}

/// An address that is no secret as such may still have a password in it.
pub fn holds_secret(server: &McpServer, name: &str, value: &Secret) -> bool {
    server.variable(name).is_none_or(Variable::is_secret) || !secret_parts(value.expose()).is_empty()
}
