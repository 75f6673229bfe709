use std::collections::{BTreeMap, BTreeSet};

use super::{disclosures, embedded};
use crate::front_matter::{self, Fields, FrontMatter, Header, Restrictions};
use crate::identity::is_usable_name;
use crate::reader::{Place, Reader};
use crate::text::head;
use crate::{Finding, Skill, path};

pub const SKILL_FILE: &str = "SKILL.md";

#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// Loads only skills that follow the Agent Skills specification exactly.
    Spec,
    /// Also loads a skill that lacks a name or description, or whose YAML is valid once its values are quoted.
    Tolerant,
}

/// The skill files at or under `root`, which may be one skill's file or folder. With `deep`, skills
/// in category folders count too.
pub fn find(reader: &Reader, root: &str, deep: bool) -> Vec<String> {
    if reader.view.is_file(root) {
        return vec![root.to_owned()];
    }
    let is_skill = |folder: &str| reader.view.is_file(&path::join(folder, SKILL_FILE));
    let deep = deep && !is_skill(root);
    let is_included = |file: &&str| {
        // Any folder between `root` and the skill's own must be a category folder, not another skill.
        let mut ancestor = path::parent(path::parent(file));
        while ancestor.len() > root.len() {
            if !deep || is_skill(ancestor) {
                return false;
            }
            ancestor = path::parent(ancestor);
        }
        true
    };
    reader.view.files_named(root, SKILL_FILE).filter(is_included).map(str::to_owned).collect()
}

/// Loads `files`, and names every other skill file under `skills/` or `roots` in a finding.
pub fn load(
    reader: &mut Reader,
    files: &[String],
    roots: &[String],
    strictness: Strictness,
    package: &str,
) -> Vec<Skill> {
    let mut seen = BTreeSet::new();
    let mut owners = BTreeMap::new();
    let mut skills = Vec::new();
    for file in files {
        if !seen.insert(file.as_str()) {
            continue;
        }
        let skill = read(reader, file, strictness, package).and_then(|skill| match owners.get(&skill.name) {
            Some(owner) => {
                Err(Finding::error("skill-duplicate", format!("`{owner}` already has the name `{}`", skill.name))
                    .remedy("Give each skill its own name."))
            }
            None => Ok(skill),
        });
        match skill {
            Ok(skill) => {
                owners.insert(skill.name.clone(), file);
                skills.push(skill);
            }
            Err(mut finding) => {
                reader.embedded_commands.retain(|command| command.path != *file);
                finding.message = format!("The skill `{file}` is not loaded: {}.", finding.message);
                reader.report(&Place::file(file), finding);
            }
        }
    }
    let view = reader.view;
    let searched: BTreeSet<&str> = roots.iter().map(String::as_str).chain(["skills"]).collect();
    let is_searched =
        |file: &str| searched.contains("") || file.match_indices('/').any(|(end, _)| searched.contains(&file[..end]));
    for file in view.files_under("").filter(|file| path::file_name(file).eq_ignore_ascii_case(SKILL_FILE)) {
        if !seen.contains(file) && (is_searched(file) || !file.contains('/')) {
            let why = match path::file_name(file) {
                SKILL_FILE => "it is inside another skill, or not where this manifest's skills are looked for",
                _ => "the file must be named `SKILL.md`, in that case",
            };
            let finding = Finding::info("skill-not-declared", format!("`{file}` is not loaded as a skill: {why}."));
            reader.report(&Place::file(file), finding.remedy("If it is a skill, make it `skills/<name>/SKILL.md`."));
        }
    }
    skills
}

fn read(reader: &mut Reader, file: &str, strictness: Strictness, package: &str) -> Result<Skill, Finding> {
    let invalid = |why: &str| Finding::error("skill-invalid", why);
    if path::file_name(file) != SKILL_FILE {
        return Err(invalid("a skill's file must be named `SKILL.md`").remedy("Rename the file."));
    }
    let text = reader.text(file).map_err(|(why, _)| invalid(&format!("it {why}")).remedy("Correct the file."))?;
    let place = Place::file(file);
    let (header, body) = front_matter::split(&text);
    let bad_yaml = "Correct the YAML. Put a value that has `: ` or starts with a bracket in quotes.";
    let header = match (header, strictness) {
        (Header::Code, _) => {
            return Err(Finding::error(
                "skill-code-front-matter",
                "its front matter is JavaScript or other code, which is never run",
            )
            .on_line(Some(1))
            .remedy("Write the front matter as plain YAML between `---` lines."));
        }
        (Header::Valid(header), _) => header,
        (Header::Missing, _) => FrontMatter::default(),
        (Header::Loose(header, fault), Strictness::Tolerant) => {
            let message = format!(
                "The front matter of `{file}` is not valid YAML ({}). Its values are read as plain text.",
                fault.message
            );
            reader.report(&place, Finding::warning("skill-loose-yaml", message).on_line(fault.line).remedy(bad_yaml));
            header
        }
        (Header::Loose(_, fault) | Header::Invalid(fault), _) => {
            let why = format!("its front matter is not valid YAML ({})", fault.message);
            return Err(invalid(&why).on_line(fault.line).remedy(bad_yaml));
        }
    };

    if let Err(why) = Fields::split(&text).and_then(|(fields, _)| Restrictions::of(&fields, false)) {
        return Err(invalid(&why).remedy("Correct its front matter."));
    }
    let folder = path::parent(file);
    let folder_name = if folder.is_empty() { package } else { path::file_name(folder) };
    let (name, description) = (non_blank(&header.name), non_blank(&header.description));
    if strictness == Strictness::Spec
        && let Some(why) = spec_violation(&header, folder_name)
    {
        return Err(invalid(why).remedy("Follow the Agent Skills specification, as Agent Plugins requires."));
    }
    if !is_usable_name(name.unwrap_or(folder_name)) {
        return Err(invalid("its name is too long or has control characters").remedy("Use a short, plain name."));
    }
    if name.is_none() {
        let message = format!("`{file}` has no `name`, so the skill is called `{folder_name}`.");
        reader.report(&place, Finding::info("skill-name-missing", message).remedy("Add `name` to its front matter."));
    }
    if description.is_none() {
        let message = format!("`{file}` has no `description`, so its first line is used.");
        let remedy = "Add a `description` that says when to use the skill.";
        reader.report(&place, Finding::warning("skill-description-missing", message).remedy(remedy));
    }
    embedded::load(reader, Some(name.unwrap_or(folder_name)), file, &header, body);
    disclosures::front_matter_parts(reader, file, &header);
    Ok(Skill {
        name: name.unwrap_or(folder_name).to_owned(),
        path: if folder.is_empty() { "." } else { folder }.to_owned(),
        description: describe(&header, body),
    })
}

fn non_blank(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// The description from the front matter, or else the first line of the body.
pub fn describe(header: &FrontMatter, body: &str) -> String {
    if let Some(description) = non_blank(&header.description) {
        return head(description, 8_192);
    }
    let first_line = body.lines().map(|line| line.trim_start_matches('#').trim()).find(|line| !line.is_empty());
    head(first_line.unwrap_or_default(), 256)
}

/// The first rule of https://agentskills.io/specification that the front matter breaks.
fn spec_violation(header: &FrontMatter, folder: &str) -> Option<&'static str> {
    let Some(name) = non_blank(&header.name) else { return Some("it has no `name`") };
    let Some(description) = non_blank(&header.description) else { return Some("it has no `description`") };
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() && !c.is_uppercase());
    if name.chars().count() > 64 || !name.split('-').all(is_word) {
        return Some("its `name` must be up to 64 lower-case letters, digits and single inner hyphens");
    }
    if path::normalize(name) != folder {
        return Some("its `name` differs from its folder's");
    }
    if description.chars().count() > 1_024 {
        return Some("its `description` is longer than 1,024 characters");
    }
    if let Some(compatibility) = &header.compatibility
        && compatibility.as_str().is_none_or(|text| text.chars().count() > 500)
    {
        return Some("its `compatibility` must be text of up to 500 characters");
    }
    None
}
