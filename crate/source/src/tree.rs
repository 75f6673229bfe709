//! Presents a source as a tree of folders. They are listed on demand, so that a problem elsewhere in the
//! source does not affect the chosen package.

use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;
use std::rc::Rc;

use ape_format::text::{self, visible};
use ape_format::{Error, ErrorCode, Result, path};

use crate::Job;

/// Where a source keeps an entry.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Path(PathBuf),
    Index(usize),
    Object(gix::ObjectId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Folder,
    /// `executable` is unknown where the source has no Unix modes.
    File {
        executable: Option<bool>,
    },
    Link,
    Submodule,
    Special,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    /// False if the original name is not UTF-8, in which case `name` is a lossy conversion of it.
    pub is_utf8: bool,
    pub kind: Kind,
    pub node: Node,
}

impl Entry {
    pub fn new(name: &[u8], kind: Kind, node: Node) -> Self {
        let text = String::from_utf8_lossy(name);
        Self { is_utf8: matches!(text, std::borrow::Cow::Borrowed(_)), name: path::normalize(&text), kind, node }
    }

    pub fn is_file(&self) -> bool {
        matches!(self.kind, Kind::File { .. })
    }
}

pub trait Tree {
    fn root(&self) -> Node;

    /// Lists a folder, including any duplicate names. An implementation may stop after `max` entries.
    fn list(&mut self, folder: &Node, max: usize) -> Result<Vec<Entry>>;

    /// Says that these files and links are about to be read, so that a remote source fetches them together.
    fn prefetch(&mut self, _nodes: &[&Node]) -> Result<()> {
        Ok(())
    }

    /// Hands the file's bytes to `consume`. `path` is used only in error messages.
    fn open(&mut self, file: &Node, path: &str, consume: &mut dyn FnMut(&mut dyn Read) -> Result<()>) -> Result<()>;

    /// Builds the error to report when a reader from `open` fails.
    fn unreadable(&self, path: &str, error: std::io::Error) -> Error;

    fn link_target(&mut self, link: &Node, path: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&read_up_to(self, link, path, 4096)?).into_owned())
    }
}

impl<T: Tree> Tree for &mut T {
    fn root(&self) -> Node {
        T::root(self)
    }

    fn list(&mut self, folder: &Node, max: usize) -> Result<Vec<Entry>> {
        T::list(self, folder, max)
    }

    fn prefetch(&mut self, nodes: &[&Node]) -> Result<()> {
        T::prefetch(self, nodes)
    }

    fn open(&mut self, file: &Node, path: &str, consume: &mut dyn FnMut(&mut dyn Read) -> Result<()>) -> Result<()> {
        T::open(self, file, path, consume)
    }

    fn unreadable(&self, path: &str, error: std::io::Error) -> Error {
        T::unreadable(self, path, error)
    }

    fn link_target(&mut self, link: &Node, path: &str) -> Result<String> {
        T::link_target(self, link, path)
    }
}

fn read_up_to<T: Tree + ?Sized>(tree: &mut T, file: &Node, path: &str, max: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut outcome = Ok(0);
    tree.open(file, path, &mut |reader| {
        outcome = reader.take(max).read_to_end(&mut bytes);
        Ok(())
    })?;
    outcome.map_err(|error| tree.unreadable(path, error))?;
    Ok(bytes)
}

pub fn fault(code: ErrorCode, path: &str, problem: &str) -> Error {
    Error::new(code, format!("`{}` {problem}", text::head(&visible(path), 1_024))).with("path", path)
}

/// Wraps a tree to sort, filter and cache its listings, and to count their entries against the limit.
pub struct Explorer<'a> {
    pub tree: Box<dyn Tree + 'a>,
    pub job: &'a Job<'a>,
    listings: HashMap<Node, Rc<[Entry]>>,
    /// The number of entries visited. Repeated visits count too, because a Git tree can name one folder many times.
    visited: u64,
}

impl<'a> Explorer<'a> {
    pub fn new(tree: Box<dyn Tree + 'a>, job: &'a Job<'a>) -> Self {
        Self { tree, job, listings: HashMap::new(), visited: 0 }
    }

    pub fn root(&self) -> Entry {
        Entry::new(b"", Kind::Folder, self.tree.root())
    }

    pub fn list(&mut self, folder: &Node) -> Result<Rc<[Entry]>> {
        self.job.check_cancelled()?;
        if let Some(listing) = self.listings.get(folder) {
            return Ok(listing.clone());
        }
        let mut entries = self.tree.list(folder, self.job.limits.source_entries as usize + 1)?;
        self.count(entries.len())?;
        // Drop these from every kind of source, so that a package has the same digest wherever it comes from.
        entries.retain(|entry| {
            !matches!(entry.name.as_str(), ".DS_Store" | "__MACOSX") && !entry.name.eq_ignore_ascii_case(".git")
        });
        entries.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(self.listings.entry(folder.clone()).or_insert(entries.into()).clone())
    }

    pub fn count(&mut self, entries: usize) -> Result<()> {
        self.visited += entries as u64;
        let max = self.job.limits.source_entries.max(self.job.limits.entries);
        if self.visited > max {
            return Err(Error::limit_exceeded(
                format!("The source has over {max} entries to look through"),
                "sourceEntries",
                max,
            ));
        }
        Ok(())
    }

    pub fn child(&mut self, folder: &Entry, name: &str) -> Result<Option<Entry>> {
        if folder.kind != Kind::Folder {
            return Ok(None);
        }
        let listing = self.list(&folder.node)?;
        Ok(listing.binary_search_by(|entry| entry.name.as_str().cmp(name)).ok().map(|index| listing[index].clone()))
    }

    /// Reads a manifest, and refuses one that is over the size limit.
    pub fn read_config(&mut self, file: &Entry, path: &str) -> Result<Vec<u8>> {
        self.read_within(file, path, "configBytes", self.job.limits.config_bytes)
    }

    pub fn read_catalogue(&mut self, file: &Entry, path: &str) -> Result<Vec<u8>> {
        let limits = self.job.limits;
        match limits.catalogue_bytes {
            max if max > limits.config_bytes => self.read_within(file, path, "catalogueBytes", max),
            _ => self.read_config(file, path),
        }
    }

    fn read_within(&mut self, file: &Entry, path: &str, limit: &str, max: u64) -> Result<Vec<u8>> {
        let bytes = read_up_to(self.tree.as_mut(), &file.node, path, max + 1)?;
        if bytes.len() as u64 > max {
            return Err(Error::limit_exceeded(
                format!("`{}` is larger than {}", visible(path), text::size(max)),
                limit,
                max,
            )
            .with("path", path));
        }
        Ok(bytes)
    }
}
