//! Follows links inside a source, one step at a time, without ever asking the file system to.

use ape_format::{Result, path};

use crate::tree::{Entry, Explorer, Kind};

const MAX_LINKS: usize = 32;

pub enum Resolved {
    /// `path` is from the source's root, and has no link in it.
    Found {
        path: String,
        entry: Entry,
        through_link: bool,
    },
    Missing,
    Outside,
    Cycle,
}

impl Explorer<'_> {
    /// `path` is from the source's root.
    pub fn resolve(&mut self, path: &str) -> Result<Resolved> {
        let mut ahead: Vec<String> = path::parts(path).map(str::to_owned).collect();
        ahead.reverse();
        let root = self.root();
        let mut trail: Vec<Entry> = Vec::new();
        let spell = |trail: &[Entry]| trail.iter().map(|entry| entry.name.as_str()).collect::<Vec<_>>().join("/");
        let mut links = 0;
        while let Some(name) = ahead.pop() {
            if name == ".." {
                if trail.pop().is_none() {
                    return Ok(Resolved::Outside);
                }
                continue;
            }
            let Some(entry) = self.child(trail.last().unwrap_or(&root), &name)? else {
                // `missing/../../x` is judged by where it points, not by where the walk stopped.
                ahead.push(name);
                ahead.reverse();
                let stays_inside = path::resolve(&spell(&trail), &ahead.join("/")).is_some();
                return Ok(if stays_inside { Resolved::Missing } else { Resolved::Outside });
            };
            if entry.kind != Kind::Link {
                trail.push(entry);
                continue;
            }
            links += 1;
            if links > MAX_LINKS {
                return Ok(Resolved::Cycle);
            }
            let target = self.tree.link_target(&entry.node, &path::join(&spell(&trail), &name))?;
            if path::is_absolute(&target) {
                return Ok(Resolved::Outside);
            }
            ahead
                .extend(target.split(['/', '\\']).rev().filter(|part| !matches!(*part, "" | ".")).map(path::normalize));
        }
        Ok(Resolved::Found { path: spell(&trail), entry: trail.pop().unwrap_or(root), through_link: links > 0 })
    }

    /// What `path` leads to, if that is inside the source.
    pub fn find(&mut self, path: &str) -> Result<Option<Entry>> {
        Ok(match self.resolve(path)? {
            Resolved::Found { entry, .. } => Some(entry),
            Resolved::Missing | Resolved::Outside | Resolved::Cycle => None,
        })
    }
}
