//! Lists and checks everything in the package before a byte is written.

use std::collections::HashMap;

use ape_format::text::{some_of, visible};
use ape_format::{Dialect, Error, ErrorCode, Finding, Result, path};

use crate::links::Resolved;
use crate::locate::Located;
use crate::tree::{Entry, Explorer, Kind, Node, fault};

/// macOS allows 1,024 bytes for a whole path, which includes the data folder.
const MAX_PATH_BYTES: usize = 768;
/// Beyond this, a path under a typical data folder passes the 260 characters that many Windows programs allow.
const LONG_PATH_CHARS: usize = 160;

pub struct PlannedFile {
    pub path: String,
    pub node: Node,
    pub executable: Option<bool>,
}

#[derive(Default)]
pub struct Plan {
    /// The files, sorted by path.
    pub files: Vec<PlannedFile>,
    pub findings: Vec<Finding>,
    /// A bundle that was packed on Windows has modes, but none of them is executable.
    pub distrusts_modes: bool,
    /// What the copied links point to, by each link's path in the source.
    pub link_targets: Vec<(String, Node)>,
}

/// An entry that is waiting to be checked and added to the plan.
struct Visit {
    /// The entry's path in the package.
    path: String,
    /// The entry's path in the source.
    origin: String,
    entry: Entry,
    /// The source paths of the links that were followed to reach this entry.
    links: Vec<String>,
}

pub fn plan(explorer: &mut Explorer, package: &Located) -> Result<Plan> {
    let job = explorer.job;
    let mut plan = Plan { distrusts_modes: package.dialect == Some(Dialect::Mcpb), ..Plan::default() };
    let mut visits = vec![Visit {
        path: String::new(),
        origin: package.path.clone(),
        entry: package.folder.clone(),
        links: Vec::new(),
    }];
    let (mut entries, mut copied) = (0, Vec::new());
    while !visits.is_empty() {
        let mut links = Vec::new();
        while let Some(visit) = visits.pop() {
            match visit.entry.kind {
                Kind::File { executable } => {
                    plan.files.push(PlannedFile { path: visit.path, node: visit.entry.node, executable })
                }
                Kind::Link => links.push(visit),
                Kind::Special => {
                    return Err(fault(
                        ErrorCode::UnsafePath,
                        &visit.path,
                        "is a special file, such as a pipe or a device. Remove it from the package.",
                    ));
                }
                Kind::Submodule => plan.findings.push(left_out(
                    &visit,
                    "submodule-skipped",
                    "is a Git submodule, which is not fetched",
                )),
                Kind::Folder => {
                    let children = children(explorer, &visit)?;
                    entries += children.len() as u64;
                    if entries > job.limits.entries {
                        let problem = format!(
                            "The package has more than {} files and folders, counting up to `{}`",
                            job.limits.entries,
                            visible(&children[0].path)
                        );
                        return Err(Error::limit_exceeded(problem, "entries", job.limits.entries)
                            .with("path", children[0].path.as_str()));
                    }
                    visits.extend(children.into_iter().rev());
                }
            }
        }
        if !links.is_empty() && !job.copy_links {
            return Err(links_rejected(links.into_iter().map(|link| link.path).collect()));
        }
        let needed = plan.files.iter().map(|file| &file.node).chain(links.iter().map(|link| &link.entry.node));
        explorer.tree.prefetch(&needed.collect::<Vec<_>>())?;
        for link in links {
            let origin = link.origin.clone();
            if let Some(target) = follow(explorer, link, &mut plan.findings, &mut copied)? {
                plan.link_targets.push((origin, target.entry.node.clone()));
                visits.push(target);
            }
        }
    }
    if !copied.is_empty() {
        plan.findings.push(Finding::info(
            "links-copied",
            format!("These links are installed as plain copies of their targets: {}.", some_of(&copied)),
        ));
    }
    plan.files.sort_by(|one, other| one.path.cmp(&other.path));
    let long: Vec<_> =
        plan.files.iter().map(|file| &file.path).filter(|path| path.chars().count() > LONG_PATH_CHARS).collect();
    if let Some(first) = long.first() {
        let message = format!("Some Windows programs cannot open paths as long as these: {}.", some_of(&long));
        plan.findings.push(
            Finding::warning("path-long", message)
                .in_file(first)
                .remedy(format!("Keep paths under {LONG_PATH_CHARS} characters.")),
        );
    }
    Ok(plan)
}

fn children(explorer: &mut Explorer, folder: &Visit) -> Result<Vec<Visit>> {
    let listing = explorer.list(&folder.entry.node)?;
    let mut seen = HashMap::new();
    let mut children = Vec::new();
    for entry in listing.iter() {
        let path = path::join(&folder.path, &entry.name);
        if (explorer.job.leave_out)(&path) {
            continue;
        }
        if let Some(why) = why_unportable(entry, &path) {
            return Err(fault(ErrorCode::UnsafePath, &path, &format!("cannot be installed: {why}. Rename it.")));
        }
        if let Some(other) = seen.insert(path::collision_key(&entry.name), &entry.name) {
            let other = path::join(&folder.path, other);
            let problem = if other == path {
                "is in the package twice, or in two Unicode spellings. Remove one.".to_owned()
            } else {
                format!("and `{}` are the same file on macOS or Windows. Rename one.", visible(&other))
            };
            return Err(fault(ErrorCode::PathCollision, &path, &problem).with("other", other));
        }
        children.push(Visit {
            path,
            origin: path::join(&folder.origin, &entry.name),
            entry: entry.clone(),
            links: folder.links.clone(),
        });
    }
    Ok(children)
}

/// Returns the reason why some platform could not store `entry` at `full_path`, if there is one.
fn why_unportable(entry: &Entry, full_path: &str) -> Option<&'static str> {
    if let Some(why) = path::unportable(&entry.name) {
        return Some(why);
    }
    if !entry.is_utf8 {
        return Some("its name is not UTF-8");
    }
    if full_path.len() > MAX_PATH_BYTES {
        return Some("the path is longer than 768 bytes");
    }
    None
}

/// Returns the link's target to visit in its place, or `None` if the link is left out.
fn follow(
    explorer: &mut Explorer,
    mut link: Visit,
    findings: &mut Vec<Finding>,
    copied: &mut Vec<String>,
) -> Result<Option<Visit>> {
    link.links.push(link.origin.clone());
    match explorer.resolve(&link.origin)? {
        Resolved::Outside => return Err(link_leaves_source(&link.path)),
        Resolved::Missing => findings.push(left_out(&link, "link-broken", "is a link to nothing, and is left out")),
        // The target must not contain any link that was followed to get here, or it would be copied into itself.
        Resolved::Found { path: target, entry, .. }
            if link.links.iter().all(|followed| path::within(&target, followed).is_none()) =>
        {
            if (explorer.job.leave_out)(&target) {
                return Ok(None);
            }
            copied.push(link.path.clone());
            return Ok(Some(Visit { origin: target, entry, ..link }));
        }
        Resolved::Found { .. } | Resolved::Cycle => {
            findings.push(left_out(&link, "link-cycle", "is a link that forms a cycle, and is left out"))
        }
    }
    Ok(None)
}

fn left_out(visit: &Visit, code: &str, why: &str) -> Finding {
    Finding::warning(code, format!("`{}` {why}.", visit.path))
        .in_file(&visit.path)
        .remedy("Replace it with the files themselves, or remove it.")
}

pub fn links_rejected(mut links: Vec<String>) -> Error {
    links.sort();
    let message = format!(
        "The package has links, which are refused: {}. Replace them with files, or turn on `compatibility.copyLinks`.",
        some_of(&links)
    );
    Error::new(ErrorCode::LinkRejected, message).with("path", links.first().cloned()).with("links", links)
}

pub fn link_leaves_source(link: &str) -> Error {
    fault(
        ErrorCode::LinkRejected,
        link,
        "is a link that leads out of the source, which is always refused. Replace it with a file.",
    )
    .with("links", vec![link])
}
