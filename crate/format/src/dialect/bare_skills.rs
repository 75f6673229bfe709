//! A folder of skills with no manifest. Nothing but its skills is loaded, since nothing says what else is meant.

use crate::components::skills::{self, SKILL_FILE, Strictness};
use crate::identity::{identify, is_usable_name};
use crate::reader::{Object, Place, Reader};
use crate::{Dialect, Finding, Package, path};

pub fn read(reader: &mut Reader, folder_name: &str) -> Package {
    let name = if is_usable_name(folder_name) { folder_name } else { "skills" };
    let mut package = identify(reader, Dialect::Skills, name, &Object::new(), None);
    let mut files = skills::find(reader, "skills", true);
    if reader.view.is_file(SKILL_FILE) {
        files.insert(0, SKILL_FILE.to_owned());
    } else if files.is_empty() {
        files = skills::find(reader, "", true);
        files.retain(|file| path::parts(file).all(|part| part != "node_modules"));
    }
    package.skills = skills::load(reader, &files, &[String::new()], Strictness::Tolerant, name);
    let message = "The source has no manifest, so it is named after its folder and only its skills are loaded.";
    let finding = Finding::info("manifest-missing", message).remedy("Add a manifest to give it a name and a version.");
    reader.report(&Place::file(files.first().map_or(SKILL_FILE, String::as_str)), finding);
    package
}
