//! Tells whether a local server's arguments name folders, as those of a server that is limited to some files do.

use std::path::Path;

use ape_format::runner::code_arguments;

/// The options with which a runner such as `uv` or `npm` is told where the server's own code is.
const CODE_FOLDER_OPTIONS: [&str; 6] = ["--cwd", "--dir", "--directory", "--prefix", "--project", "-C"];

/// `root` holds the server's code. `project` does not count, since it is the very folder that a root would name.
/// This blocks.
pub fn names_folders(program: &str, arguments: &[String], cwd: &Path, root: &Path, project: Option<&Path>) -> bool {
    let code = code_arguments(program, arguments);
    arguments.iter().enumerate().any(|(position, argument)| {
        let is_code_option = |word: &String| CODE_FOLDER_OPTIONS.contains(&word.split('=').next().unwrap_or_default());
        let may_be_code =
            code.contains(&position) || arguments[position.saturating_sub(1)..=position].iter().any(is_code_option);
        // A path may follow an option's name, or stand in a list or in a container's mount.
        argument.split(['=', ',']).filter(|part| !part.is_empty()).any(|part| {
            let path = cwd.join(part);
            // A folder that is missing, as on a drive that is not mounted, was still meant as a limit.
            let is_folder =
                if Path::new(part).is_absolute() || part.starts_with("~/") { !path.is_file() } else { path.is_dir() };
            is_folder && Some(path.as_path()) != project && !(may_be_code && path.starts_with(root))
        })
    })
}
