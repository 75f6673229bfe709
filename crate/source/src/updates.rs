//! Tells whether packages have changed in their repository, without staging any of them.

use std::collections::BTreeSet;

use ape_format::{Contents, Error, ErrorCode, Location, Result, Source, fingerprint};
use gix::ObjectId;

use crate::Job;
use crate::git::{GitTree, Remote, parse_commit_id};
use crate::locate::Located;
use crate::tree::{Explorer, Node};

pub struct Installed {
    /// With the commit that was installed.
    pub source: Source,
    /// `None` for a revision from a release that did not record them.
    pub contents: Option<Contents>,
    /// The commit that a catalogue now gives. Without one, the source's ref decides.
    pub target: Option<String>,
}

/// `None` if the package is not in a Git repository.
pub(crate) fn contents_of(located: &Located, link_targets: &[(String, Node)]) -> Option<Contents> {
    let folder = (located.path.clone(), located.folder.node.clone());
    let objects = link_targets.iter().chain([&folder]).map(|(path, node)| Some((path.clone(), object_id(node)?)));
    Some(Contents { objects: objects.collect::<Option<_>>()?, entry: entry_fingerprint(located) })
}

fn object_id(node: &Node) -> Option<String> {
    match node {
        Node::Object(id) => Some(id.to_string()),
        Node::Path(_) | Node::Index(_) => None,
    }
}

fn entry_fingerprint(located: &Located) -> Option<String> {
    located.stand_in.as_ref().map(|entry| fingerprint(&[&serde_json::json!(entry.fields).to_string()]))
}

/// Gives an answer for each of `packages`, which all come from the repository at `url`. It asks for their refs in one
/// request. Only if a ref has moved does it fetch commits, and then without files where the server allows.
pub fn have_changed(url: &str, packages: &[Installed], job: &Job) -> Result<Vec<Result<bool>>> {
    let mut remote = Remote::connect(url, job)?;
    let names: Vec<_> = packages.iter().map(|package| ref_of(&package.source)).collect();
    let mut moves = Vec::new();
    for (package, tip) in packages.iter().zip(remote.resolve_each(&names)?) {
        let installed = parse_commit_id(package.source.version().unwrap_or_default());
        let newest = package.target.as_deref().map_or(tip, parse_commit_id);
        moves.push(installed.and_then(|installed| Ok((installed, newest?))));
    }

    let mut wanted = BTreeSet::new();
    for (package, commits) in packages.iter().zip(&moves) {
        if let Ok((installed, newest)) = commits
            && installed != newest
        {
            wanted.insert(*newest);
            wanted.extend(package.contents.is_none().then_some(*installed));
        }
    }
    if wanted.is_empty() {
        return Ok(moves.into_iter().map(|commits| commits.map(|_| false)).collect());
    }
    let fetched = GitTree::at_commits(remote, &Vec::from_iter(wanted), job);
    // One pin that names no commit fails the whole fetch, so each pin is then tried by itself.
    let is_refused = fetched.as_ref().is_err_and(|error| error.code == ErrorCode::SourceUnavailable);
    if is_refused && packages.len() > 1 && packages.iter().any(|package| package.target.is_some()) {
        return packages.chunks(1).map(|one| Ok(have_changed(url, one, job)?.remove(0))).collect();
    }
    let mut commits = fetched.map(|tree| Commits { tree, job });
    let has_changed = |(package, moved): (&Installed, Result<(ObjectId, ObjectId)>)| {
        let (installed, newest) = moved?;
        Ok(installed != newest
            && commits.as_mut().map_err(|error| error.clone())?.differ(package, installed, newest)?)
    };
    Ok(packages.iter().zip(moves).map(has_changed).collect())
}

fn ref_of(source: &Source) -> &str {
    match &source.location {
        Location::Git { r#ref: Some(name), .. } => name,
        _ => "HEAD",
    }
}

struct Commits<'a> {
    tree: GitTree<'a>,
    job: &'a Job<'a>,
}

impl Commits<'_> {
    fn at(&mut self, commit: ObjectId) -> Result<Explorer<'_>> {
        self.tree.move_to(commit)?;
        Ok(Explorer::new(Box::new(&mut self.tree), self.job))
    }

    fn differ(&mut self, package: &Installed, installed: ObjectId, newest: ObjectId) -> Result<bool> {
        let source = &package.source;
        let before = match &package.contents {
            Some(contents) => contents.clone(),
            None => contents_of(&self.at(installed)?.locate(source)?, &[]).ok_or_else(|| Error::internal("no tree"))?,
        };
        let mut explorer = self.at(newest)?;
        // A folder that is gone is an error, since an update could not be reviewed.
        explorer.requested_folder(source)?;
        for (path, id) in &before.objects {
            if explorer.find(path)?.and_then(|entry| object_id(&entry.node)).as_ref() != Some(id) {
                return Ok(true);
            }
        }
        Ok(before.entry.is_some() && entry_fingerprint(&explorer.locate(source)?) != before.entry)
    }
}
