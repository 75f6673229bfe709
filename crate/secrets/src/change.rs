//! Works out what saving some values would leave.

use ape_format::secrecy::secret_parts;
use ape_format::{Result, Secret, Variable};

use crate::addresses::names_an_address;
use crate::given::{GivenValues, Values, check_given};

/// Stands for a value that must not be compared. It can be no real host's name.
const UNKNOWN: &str = "unknown.invalid";

/// What is given the values: a server, or a plugin's hooks.
pub trait Recipient {
    /// For a message.
    fn name(&self) -> &str;
    fn variables(&self) -> &[Variable];
    /// Whether it would send its secrets somewhere else with the values `after` than with those `before`.
    fn has_moved(&self, before: &Values, after: &Values) -> bool;
}

/// Who gives the values.
#[derive(Clone, Copy, PartialEq)]
pub enum Asker {
    Host,
    /// A page must not be able to test a guess at a value that it cannot read. So whatever it gives in the place of
    /// such a value counts as different from it.
    Page,
}

/// What a change of values takes with it, because it was given for another address.
#[derive(Clone, Default)]
pub struct Losses {
    pub variables: Vec<String>,
    pub sign_in: bool,
}

pub struct Change {
    /// The saved values, with a stand-in for each that the asker gives anew and may not compare.
    pub before: Values,
    pub after: Values,
    pub has_moved: bool,
    /// The saved secrets that `after` lacks, because they were meant for the old destination.
    pub lost_variables: Vec<String>,
}

impl Change {
    pub fn new(recipient: &impl Recipient, saved: &Values, given: &GivenValues, asker: Asker) -> Result<Self> {
        let variables = recipient.variables();
        let (mut before, mut after) = (saved.clone(), saved.clone());
        for (name, value) in check_given(recipient.name(), variables, given)? {
            if asker == Asker::Page && saved.get(&name).is_some_and(|saved| holds_secret(variables, &name, saved)) {
                before.insert(name.clone(), Secret::new(UNKNOWN));
            }
            match value {
                Some(value) => after.insert(name, value),
                None => after.remove(&name),
            };
        }
        let has_moved = [saved, &before].into_iter().any(|earlier| has_moved(recipient, earlier, &after));
        // Dropping a part of the address would send the new secrets to its default instead.
        let is_only_an_address =
            |name: &str, value: &Secret| names_an_address(name) && secret_parts(value.expose()).is_empty();
        let is_lost = |(name, value): &(&String, &Secret)| {
            has_moved
                && !given.contains_key(*name)
                && holds_secret(variables, name, value)
                && !is_only_an_address(name, value)
        };
        let lost_variables: Vec<_> = after.iter().filter(is_lost).map(|(name, _)| name.clone()).collect();
        after.retain(|name, _| !lost_variables.contains(name));
        Ok(Self { before, after, has_moved, lost_variables })
    }
}

/// Giving a required value for the first time completes the destination, and does not change it. One that is removed
/// could later be given as anything, so it counts as changed.
fn has_moved(recipient: &impl Recipient, before: &Values, after: &Values) -> bool {
    let (mut before, mut after) = (before.clone(), after.clone());
    for Variable { name, .. } in recipient.variables().iter().filter(|variable| variable.required) {
        match (before.get(name), after.get(name)) {
            (None, Some(first)) => drop(before.insert(name.clone(), first.clone())),
            (Some(_), None) => drop(after.insert(name.clone(), Secret::new("removed.invalid"))),
            _ => {}
        }
    }
    recipient.has_moved(&before, &after)
}

/// Whether the value can never be read back. An address that is no secret as such may still have a password in it.
pub(crate) fn holds_secret(variables: &[Variable], name: &str, value: &Secret) -> bool {
    let declared = variables.iter().find(|variable| variable.name == name);
    declared.is_none_or(Variable::is_secret) || !secret_parts(value.expose()).is_empty()
}
