use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use ape_format::text::{size, visible};
use ape_format::{Error, ErrorCode, Result, path};
use ape_sys::fs;
use zip::read::{Config, OwnedZipFileEntry};
// `ZipArchive` would silently keep one of two entries that have the same name.
use zip::unstable::read::ZipIterable;
use zip::{System, ZipReadOptions};

use crate::Job;
use crate::stage::unavailable;
use crate::tree::{Entry, Kind, Node, Tree, fault};

/// A file's node is an index into `members`, and a folder's into `folders`.
pub struct ZipTree {
    reader: Buffered,
    members: Vec<OwnedZipFileEntry>,
    folders: Vec<Vec<Entry>>,
}

impl ZipTree {
    /// Errors name the archive as `shown`.
    pub fn open(archive: &Path, shown: &str, job: &Job) -> Result<Self> {
        let file = fs::open_regular(archive).map_err(|error| unavailable(shown, &error))?;
        let (length, max) = (file.metadata()?.len(), job.limits.archive_bytes);
        if length > max {
            let problem = format!("`{}` is {}; the limit is {}", visible(shown), size(length), size(max));
            return Err(Error::limit_exceeded(problem, "archiveBytes", max).with("path", shown));
        }
        let invalid = |error| {
            fault(
                ErrorCode::InvalidArchive,
                shown,
                &format!("is not a readable ZIP file ({error}). Download or create it again."),
            )
        };
        let mut reader = Buffered { inner: BufReader::with_capacity(64 * 1024, file), position: 0 };
        let mut directory = ZipIterable::try_new(&mut reader, Config::default()).map_err(invalid)?;

        let max = job.limits.source_entries.max(job.limits.entries);
        let too_many = || {
            Error::limit_exceeded(format!("`{}` has over {max} entries", visible(shown)), "sourceEntries", max)
                .with("path", shown)
        };
        if directory.len() as u64 > max {
            return Err(too_many());
        }
        let (mut members, mut index) = (Vec::new(), Index { folders: vec![Vec::new()], by_name: HashMap::new() });
        for member in directory.files().map_err(invalid)? {
            job.check_cancelled()?;
            let member = OwnedZipFileEntry::from(member.map_err(invalid)?);
            index.add(&member, members.len())?;
            members.push(member);
            if (members.len().max(index.folders.len() - 1)) as u64 > max {
                return Err(too_many());
            }
        }
        Ok(Self { reader, members, folders: index.folders })
    }
}

struct Index {
    folders: Vec<Vec<Entry>>,
    by_name: HashMap<(usize, Vec<u8>), usize>,
}

impl Index {
    /// Adds a member and its parent folders. A name that is absolute or contains `..` cannot be assigned to
    /// any one package, so it makes the whole archive invalid.
    fn add(&mut self, member: &OwnedZipFileEntry, position: usize) -> Result<()> {
        // Use the raw name, because Finder writes UTF-8 without setting the UTF-8 flag. Accept backslashes as
        // separators, because PowerShell writes them.
        let name = member.name_raw();
        let is_separator = |byte: &u8| matches!(byte, b'/' | b'\\');
        let mut parts: Vec<_> = name.split(is_separator).filter(|part| !matches!(*part, b"" | b".")).collect();
        let shown = String::from_utf8_lossy(name);
        if path::is_absolute(&shown) || parts.contains(&&b".."[..]) {
            return Err(fault(
                ErrorCode::UnsafePath,
                &shown,
                "would be written outside the package. Do not use this archive.",
            ));
        }
        let kind = if name.last().is_some_and(is_separator) { Kind::Folder } else { kind_of(member) };
        let leaf = if kind == Kind::Folder { None } else { parts.pop() };
        let mut folder = 0;
        for part in parts {
            let parent = folder;
            folder = *self.by_name.entry((parent, part.to_vec())).or_insert_with(|| {
                let created = self.folders.len();
                self.folders.push(Vec::new());
                self.folders[parent].push(Entry::new(part, Kind::Folder, Node::Index(created)));
                created
            });
        }
        if let Some(leaf) = leaf {
            self.folders[folder].push(Entry::new(leaf, kind, Node::Index(position)));
        }
        Ok(())
    }
}

fn kind_of(member: &OwnedZipFileEntry) -> Kind {
    const DOS_FOLDER: u32 = 0x10;
    const DARWIN: u8 = 19;
    let attributes = member.external_attributes();
    let has_modes = (member.system() == System::Unix || member.system() as u8 == DARWIN) && attributes >> 16 != 0;
    let mode = attributes >> 16;
    match mode & 0o170_000 {
        // Check for a link first, so that it is never treated as a file, whichever system wrote the archive.
        0o120_000 => Kind::Link,
        _ if !has_modes && attributes & DOS_FOLDER != 0 => Kind::Folder,
        _ if !has_modes => Kind::File { executable: None },
        0 | 0o100_000 => Kind::File { executable: Some(mode & 0o100 != 0) },
        0o040_000 => Kind::Folder,
        _ => Kind::Special,
    }
}

fn position(node: &Node) -> Result<usize> {
    match node {
        Node::Index(position) => Ok(*position),
        Node::Path(_) | Node::Object(_) => Err(Error::internal("a node of another source")),
    }
}

impl Tree for ZipTree {
    fn root(&self) -> Node {
        Node::Index(0)
    }

    fn list(&mut self, folder: &Node, _max: usize) -> Result<Vec<Entry>> {
        Ok(self.folders[position(folder)?].clone())
    }

    fn open(&mut self, file: &Node, path: &str, consume: &mut dyn FnMut(&mut dyn Read) -> Result<()>) -> Result<()> {
        match self.members[position(file)?].as_ref().with_reader(&mut self.reader, ZipReadOptions::new()) {
            Ok(mut member) => consume(&mut member),
            Err(error) => Err(damaged(path, &error)),
        }
    }

    fn unreadable(&self, path: &str, error: io::Error) -> Error {
        damaged(path, &error)
    }
}

fn damaged(path: &str, error: &dyn std::fmt::Display) -> Error {
    let problem = format!(
        "cannot be read from the archive ({error}). Use an undamaged ZIP with Deflate or no compression, and no password."
    );
    fault(ErrorCode::InvalidArchive, path, &problem)
}

/// A reader that keeps its buffer across the short seeks between small members. `BufReader::seek` would discard
/// the buffer each time.
struct Buffered {
    inner: BufReader<File>,
    position: u64,
}

impl Read for Buffered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Buffered {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(target) => target.checked_signed_diff(self.position),
            SeekFrom::Current(offset) => Some(offset),
            SeekFrom::End(_) => None,
        };
        if let Some(offset) = offset
            && let Some(target) = self.position.checked_add_signed(offset)
        {
            self.inner.seek_relative(offset)?;
            self.position = target;
        } else {
            self.position = self.inner.seek(to)?;
        }
        Ok(self.position)
    }
}
