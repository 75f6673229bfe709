//! What never belongs in a published package.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use ape_format::{PackageFile, path};
use ape_sys::fs;

use crate::api::LeftOut;

pub const CREDENTIALS: &str = "it may hold credentials";
pub const CLUTTER: &str = "it is the file manager's own data";

const SECRET_NAMES: [&str; 16] = [
    ".docker",
    ".kube",
    ".aws",
    ".azure",
    ".dev.vars",
    ".envrc",
    ".git-credentials",
    ".gnupg",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".ssh",
    "credentials",
    "credentials.json",
    "secrets.json",
];
const SECRET_STARTS: [&str; 7] = [".env.", ".env-", ".env_", "id_dsa", "id_ecdsa", "id_ed25519", "id_rsa"];
const SECRET_ENDINGS: [&str; 9] = [".env", ".jks", ".key", ".keystore", ".p12", ".p8", ".pem", ".pfx", ".ppk"];

/// Why `file`, under `root`, must not ship: by its name, or because it is a private key.
pub fn reason_in(root: &Path, file: &str) -> Option<&'static str> {
    reason(file).or_else(|| {
        let mut start = Vec::new();
        fs::open_regular(&fs::under(root, file)).ok()?.take(64).read_to_end(&mut start).ok()?;
        let line = String::from_utf8_lossy(&start).lines().next()?.to_owned();
        (line.contains("-----BEGIN ") && line.contains("PRIVATE KEY")).then_some(CREDENTIALS)
    })
}

fn reason(file: &str) -> Option<&'static str> {
    let name = path::file_name(file).to_ascii_lowercase();
    let is_sample = [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
    let is_cloud_key = name.ends_with(".json")
        && ["client_secret", "service-account", "service_account"].iter().any(|start| name.starts_with(start));
    // A skill may well be called `credentials`.
    let is_skill_folder = path::file_name(path::parent(file)) == "skills" && !name.starts_with('.');
    Some(match name.as_str() {
        "node_modules" | ".venv" | "__pycache__" => "installed dependencies do not ship; bundle them",
        "thumbs.db" | "desktop.ini" => CLUTTER,
        _ if is_sample || (is_skill_folder && !name.contains('.')) => return None,
        name if SECRET_NAMES.contains(&name)
            || SECRET_STARTS.iter().any(|start| name.starts_with(start))
            || is_cloud_key =>
        {
            CREDENTIALS
        }
        name if SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending)) => CREDENTIALS,
        _ => return None,
    })
}

/// The engine drops these from every source without asking, so they are looked for here.
pub fn dropped_by_engine(origin: &Path, files: &[PackageFile]) -> Vec<LeftOut> {
    let above = files.iter().flat_map(|file| file.path.match_indices('/').map(|(end, _)| &file.path[..end]));
    let folders: BTreeSet<_> = above.chain([""]).collect();
    let names = [(".git", "it is version history"), (".DS_Store", CLUTTER), ("__MACOSX", CLUTTER)];
    let all = folders.into_iter().flat_map(|folder| {
        names.map(|(name, reason)| LeftOut { path: path::join(folder, name), reason: reason.to_owned() })
    });
    all.filter(|entry| fs::under(origin, &entry.path).exists()).collect()
}
