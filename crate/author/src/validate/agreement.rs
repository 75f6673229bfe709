//! Mistakes that this engine puts up with, but that would show in another host or store.

use ape_format::template::{FOLDER_VARIABLES, Folder};
use ape_format::text::{head, some_of};
use ape_format::{Dialect, Finding, Package, PackageView, hook_script, path};

use super::hosts::json_file;
use crate::init::is_portable_name;

/// Each host reads its own manifest, so one that is not kept in step hides a release from that host's users.
pub fn versions(view: &PackageView, dialects: &[Dialect]) -> Option<Finding> {
    let files = dialects.iter().chain([&Dialect::Gemini]).map(|dialect| dialect.manifest_path());
    let versions: Vec<_> =
        files.filter_map(|file| Some((file, head(json_file(view, file)["version"].as_str()?.trim(), 64)))).collect();
    let (differing, _) = versions.iter().find(|(_, version)| *version != versions[0].1)?;
    let listed: Vec<_> = versions.iter().map(|(file, version)| format!("{version} in {file}")).collect();
    let message = format!("The manifests disagree on the version: {}.", some_of(&listed));
    Some(
        Finding::error("version-mismatch", message)
            .in_file(differing)
            .at("version")
            .remedy("Give them all the same one."),
    )
}

/// The review names only a script that a hook plainly starts. This also finds one behind a runner, an option or another
/// command, by its place in the package and its ending.
pub fn missing_scripts(view: &PackageView, package: &Package) -> Vec<Finding> {
    const ENDINGS: [&str; 9] = [".bash", ".cjs", ".js", ".mjs", ".ps1", ".py", ".rb", ".sh", ".ts"];
    let roots = FOLDER_VARIABLES.iter().filter(|variable| variable.folder == Folder::Root);
    let prefixes: Vec<_> =
        roots.flat_map(|root| [format!("${{{}}}/", root.name), format!("${}/", root.name)]).collect();
    let mut findings = Vec::new();
    for hook in &package.hooks {
        let line = hook.command_line().replace(['"', '\''], "");
        // A line that tests for a file expects that it may be missing.
        if ["[ -", "test -"].iter().any(|test| line.contains(test)) {
            continue;
        }
        let words = line.split(|c: char| c.is_whitespace() || ";&|()".contains(c));
        let files = words.filter_map(|word| prefixes.iter().find_map(|prefix| word.strip_prefix(prefix)));
        let scripts =
            files.filter(|file| ENDINGS.iter().any(|ending| file.ends_with(ending)) && !file.contains(['$', '*']));
        for script in scripts.filter_map(|script| path::resolve("", script)) {
            if !view.is_file(&script) && hook_script::script_in_root(hook).as_ref() != Some(&script) {
                let message = format!("A {} hook runs `{script}`, which is not in the package.", hook.event.name());
                findings
                    .push(Finding::error("hook-script-missing", message).remedy("Add the file, or correct its path."));
            }
        }
    }
    findings
}

/// https://agentskills.io/specification#name-field
pub fn skill_names(package: &Package) -> Vec<Finding> {
    let mut findings = Vec::new();
    for skill in &package.skills {
        let name = &skill.name;
        let (rule, remedy) = if !is_portable_name(name) {
            ("takes only up to 64 lower-case letters, digits and single hyphens", "Rename the skill and its folder.")
        } else if skill.path != "." && path::file_name(&skill.path) != name {
            ("needs it to be the name of the skill's folder", "Rename the skill or its folder.")
        } else if name.contains("claude") || name.contains("anthropic") {
            ("at Anthropic refuses a name that has `claude` or `anthropic` in it", "Rename the skill and its folder.")
        } else {
            continue;
        };
        let message = format!("The skill name `{name}` loads here, but a store of Agent Skills {rule}.");
        findings.push(
            Finding::warning("skill-name-unportable", message)
                .in_file(&skill.file("SKILL.md"))
                .at("name")
                .remedy(remedy),
        );
    }
    findings
}
