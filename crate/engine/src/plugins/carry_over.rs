//! What the user's choices become when a plugin moves to another revision.

use ape_format::{ComponentId, Package, Result, Selection};
use ape_store::{Assignments, Revision};

/// An update that gives no `off`, or gives the current one back, keeps the same components off. Any other `off` is
/// about the new package. One that gives no `sandbox` keeps the current one, so that no update lifts it by oversight.
pub fn selection_for_update(current: &Revision, new: &Package, given: &Selection) -> Result<Selection> {
    let given = &if given.sandbox.is_some() { given.clone() } else { with_sandbox_kept(given, current) };
    if given.off.is_none() || given.switched_off() == current.selection.switched_off() {
        return Ok(given.with_off(current.selection.switches_carried(&current.package, new)));
    }
    given.check(new, &current.selection).map(|()| given.clone())
}

/// A rollback restores the kinds that were allowed then, and keeps the switches and the sandbox that the user
/// has set since.
pub fn selection_for_rollback(current: &Revision, previous: &Revision) -> Selection {
    if current.fault.is_some() {
        return with_sandbox_kept(&previous.selection, current);
    }
    let mut off = current.selection.switches_carried(&current.package, &previous.package);
    // The user has had no way to switch on a hook that the current revision lacks.
    let (were_off, current_ids) =
        (previous.selection.components_off(&previous.package), ComponentId::of_hooks(&current.package.hooks));
    for (hook, id) in previous.package.hooks.iter().zip(ComponentId::of_hooks(&previous.package.hooks)) {
        if were_off.contains(&id) && !current_ids.contains(&id) {
            off.push(hook.switch_name());
        }
    }
    with_sandbox_kept(&previous.selection.with_off(off), current)
}

/// `selection` with the sandbox of `current`, if that has one.
pub fn with_sandbox_kept(selection: &Selection, current: &Revision) -> Selection {
    Selection { sandbox: current.selection.sandbox.clone().or_else(|| selection.sandbox.clone()), ..selection.clone() }
}

/// The assignments for the skills that `new` adds. Such a skill may be any of the old ones under another name, so it is
/// only for the agents that had all of those.
pub fn assignments_for_new_skills(old: &Package, new: &Package, assignments: &Assignments) -> Assignments {
    let has = |package: &Package, name: &str| package.skills.iter().any(|skill| skill.name == name);
    // A package whose record is unreadable has no skills, and then every assignment counts.
    let mut lists =
        assignments.iter().filter(|(name, _)| old.skills.is_empty() || has(old, name)).map(|(_, agents)| agents);
    let Some(mut agents) = lists.next().cloned() else { return Assignments::new() };
    for list in lists {
        agents.retain(|agent| list.contains(agent));
    }
    let narrowed = |name: &String| {
        // The skill may have an assignment from an earlier revision.
        let is_allowed = |agent: &&String| assignments.get(name).is_none_or(|earlier| earlier.contains(agent));
        agents.iter().filter(is_allowed).cloned().collect()
    };
    new.skills
        .iter()
        .filter(|skill| !has(old, &skill.name))
        .map(|skill| (skill.name.clone(), narrowed(&skill.name)))
        .collect()
}
