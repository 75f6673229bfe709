//! The packs of one inspection, on disk until it ends.
//!
//! They are indexed here, in one streaming pass, because gix's indexer holds each object in memory
//! and has no bound on what a pack inflates to. Every object is hashed, so an ID vouches for its bytes.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use ape_format::text::{head, size, visible};
use ape_format::{Error, ErrorCode, Result};
use ape_sys::fs::{self, Context};
use gix::odb::pack::data::decode::entry::{Outcome, ResolvedBase};
use gix::odb::pack::data::entry::Header;
use gix::odb::pack::{self, data::Entry};
use gix::zlib::{Decompress, Inflate};
use gix::{ObjectId, objs};

use super::HASH;
use crate::Job;

/// The repository around a package may inflate to this many times the package's own limit.
const REPOSITORY_FACTOR: u64 = 8;
/// What one step of a delta chain counts for at least, so that long chains of tiny objects are bounded too.
const DELTA_STEP_BYTES: u64 = 1024;
const CHUNK_BYTES: usize = 64 * 1024;

struct Pack {
    reader: BufReader<File>,
    /// For resolving deltas. Whole blobs go through `reader`, which keeps their pages out of our memory.
    mapped: pack::data::File,
    /// Each object's entry and size.
    objects: HashMap<ObjectId, (Entry, u64)>,
}

pub struct Packs {
    folder: PathBuf,
    packs: Vec<Pack>,
    /// For one object. A file outside the package may be larger than any that could be inside it.
    max_object: u64,
    inflated: u64,
    buffer: Vec<u8>,
    inflate: Inflate,
    stream: Decompress,
}

pub fn damaged(error: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorCode::SourceUnavailable,
        format!("The repository's data is damaged or incomplete: {}", head(&visible(&error.to_string()), 500)),
    )
}

impl Pack {
    fn decode(&self, entry: Entry, buffer: &mut Vec<u8>, inflate: &mut Inflate) -> gix::Result<Outcome> {
        let base = |id: &gix::oid, _: &mut Vec<u8>| {
            Ok(self.objects.get(id).map(|(entry, _)| ResolvedBase::InPack(entry.clone())))
        };
        self.mapped.decode_entry(entry, buffer, inflate, &base, &mut pack::cache::Never)
    }
}

impl Packs {
    pub fn new(job: &Job) -> Self {
        Self {
            folder: job.scratch.join("packs"),
            packs: Vec::new(),
            max_object: job.limits.extracted_bytes.max(job.limits.file_bytes).max(job.limits.archive_bytes),
            inflated: 0,
            buffer: Vec::new(),
            inflate: Inflate::default(),
            stream: Decompress::new(),
        }
    }

    pub fn receive(&mut self, stream: &mut dyn BufRead, job: &Job) -> Result<()> {
        fs::create_folders(&self.folder)?;
        let path = self.folder.join(format!("{}.pack", self.packs.len()));
        save(stream, &path)?;
        let mut pack = Pack {
            reader: BufReader::with_capacity(CHUNK_BYTES, File::open(&path).context("read", &path)?),
            mapped: pack::data::File::at(&path, HASH)
                .map_err(damaged)?
                .with_alloc_limit_bytes(Some(self.max_object as usize)),
            objects: HashMap::new(),
        };
        let deltas = self.index_whole_objects(&mut pack, job)?;
        self.index_deltas(&mut pack, deltas, job)?;
        self.packs.push(pack);
        Ok(())
    }

    /// Gives the entries that are deltas.
    fn index_whole_objects(&mut self, pack: &mut Pack, job: &Job) -> Result<Vec<Entry>> {
        let (count, max) = (pack.mapped.num_objects(), job.limits.source_entries.max(job.limits.entries));
        if u64::from(count) > max {
            let problem = format!("The repository has {count} objects; the limit is {max}");
            return Err(Error::limit_exceeded(problem, "sourceEntries", max));
        }
        let (mut deltas, mut chunk) = (Vec::new(), Vec::with_capacity(CHUNK_BYTES));
        pack.reader.seek(SeekFrom::Start(pack::data::header::SIZE as u64)).map_err(damaged)?;
        for _ in 0..count {
            let offset = pack.reader.stream_position().map_err(damaged)?;
            let entry = Entry::from_read(&mut pack.reader, offset, HASH.len_in_bytes()).map_err(damaged)?;
            let (kind, declared) = (entry.header.as_kind(), entry.decompressed_size);
            self.weigh(declared, declared, job)?;
            let mut hasher = gix::hash::hasher(HASH);
            kind.inspect(|kind| hasher.update(&objs::encode::loose_header(*kind, declared)));
            let mut inflater = Inflater::new(&mut pack.reader, &mut self.stream).take(declared + 1);
            let mut result_size = None;
            while inflater.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk).map_err(damaged)? > 0 {
                job.check_cancelled()?;
                match kind {
                    Some(_) => hasher.update(&chunk),
                    None => result_size = result_size.or_else(|| Some(delta_result_size(&chunk))),
                }
                chunk.clear();
            }
            if inflater.limit() != 1 {
                return Err(damaged("an object does not have the size that it declares"));
            }
            if kind.is_some() {
                pack.objects.insert(hasher.try_finalize().map_err(damaged)?, (entry, declared));
            } else {
                let size = result_size.unwrap_or_default();
                self.weigh(size, size, job)?;
                deltas.push(entry);
            }
        }
        Ok(deltas)
    }

    /// A delta may name its base by an ID that only a later delta yields, so it is tried again until nothing changes.
    fn index_deltas(&mut self, pack: &mut Pack, mut deltas: Vec<Entry>, job: &Job) -> Result<()> {
        while !deltas.is_empty() {
            let (before, mut failure) = (deltas.len(), None);
            for entry in std::mem::take(&mut deltas) {
                job.check_cancelled()?;
                match pack.decode(entry.clone(), &mut self.buffer, &mut self.inflate) {
                    Ok(Outcome { kind, num_deltas, object_size, .. }) => {
                        // Its own size is counted already, but not the chain below it.
                        self.weigh(
                            0,
                            u64::from(num_deltas.saturating_sub(1)) * object_size.max(DELTA_STEP_BYTES),
                            job,
                        )?;
                        pack.objects.insert(
                            objs::compute_hash(HASH, kind, &self.buffer).map_err(damaged)?,
                            (entry, object_size),
                        );
                    }
                    Err(error) => {
                        self.weigh(0, CHUNK_BYTES as u64, job)?;
                        failure = Some(error);
                        deltas.push(entry);
                    }
                }
            }
            if let Some(error) = failure.filter(|_| deltas.len() == before) {
                return Err(damaged(error));
            }
        }
        Ok(())
    }

    /// Refuses an `object` that is too large, and counts `work` towards what all the packs may inflate to.
    fn weigh(&mut self, object: u64, work: u64, job: &Job) -> Result<()> {
        let max_total = self.max_object.saturating_mul(REPOSITORY_FACTOR);
        self.inflated = self.inflated.saturating_add(work);
        let problem = match () {
            () if object > self.max_object => format!("The repository has a file of {}", size(object)),
            () if self.inflated > max_total => format!("The repository inflates to more than {}", size(max_total)),
            () => return Ok(()),
        };
        Err(Error::limit_exceeded(problem, "extractedBytes", job.limits.extracted_bytes))
    }

    pub fn contains(&self, id: &ObjectId) -> bool {
        self.packs.iter().any(|pack| pack.objects.contains_key(id))
    }

    pub fn size(&mut self, id: &ObjectId) -> Result<u64> {
        find(&mut self.packs, id).map(|(_, _, size)| size)
    }

    pub fn read(&mut self, id: &ObjectId) -> Result<(objs::Kind, &[u8])> {
        let (pack, entry, _) = find(&mut self.packs, id)?;
        Ok((pack.decode(entry, &mut self.buffer, &mut self.inflate).map_err(damaged)?.kind, &self.buffer))
    }

    /// Streams a blob that is stored whole. Only one stored as a delta is held in memory.
    pub fn open(&mut self, id: &ObjectId, consume: &mut dyn FnMut(&mut dyn Read) -> Result<()>) -> Result<()> {
        let (pack, entry, _) = find(&mut self.packs, id)?;
        if entry.header == Header::Blob {
            pack.reader.seek(SeekFrom::Start(entry.data_offset)).map_err(damaged)?;
            return consume(&mut Inflater::new(&mut pack.reader, &mut self.stream));
        }
        match self.read(id)? {
            (objs::Kind::Blob, mut data) => consume(&mut data),
            _ => Err(damaged(format!("{id} is not a file"))),
        }
    }
}

impl Drop for Packs {
    fn drop(&mut self) {
        // Windows cannot remove a file that is still mapped.
        self.packs.clear();
        let _ = fs::remove(&self.folder);
    }
}

fn save(stream: &mut dyn BufRead, path: &Path) -> Result<()> {
    fs::remove(path)?;
    let mut file = io::BufWriter::with_capacity(4 * CHUNK_BYTES, fs::create_file(path, false)?);
    loop {
        let chunk = stream.fill_buf().map_err(damaged)?;
        let length = chunk.len();
        if length == 0 {
            return Ok(file.flush().context("write", path)?);
        }
        file.write_all(chunk).context("write", path)?;
        stream.consume(length);
    }
}

fn find<'p>(packs: &'p mut [Pack], id: &ObjectId) -> Result<(&'p mut Pack, Entry, u64)> {
    let found =
        packs.iter_mut().find_map(|pack| pack.objects.get(id).cloned().map(|(entry, size)| (pack, entry, size)));
    found.ok_or_else(|| damaged(format!("the object {id} was not sent")))
}

/// A delta starts with two sizes, its base's and its result's, in groups of seven bits.
fn delta_result_size(delta: &[u8]) -> u64 {
    let result = delta.split_inclusive(|byte| byte & 0x80 == 0).nth(1).unwrap_or_default();
    result.iter().rev().fold(0, |size: u64, byte| size.saturating_mul(128).saturating_add(u64::from(byte & 0x7f)))
}

/// Reads one zlib stream, and no further.
struct Inflater<'a, R> {
    source: &'a mut R,
    state: &'a mut Decompress,
}

impl<'a, R> Inflater<'a, R> {
    fn new(source: &'a mut R, state: &'a mut Decompress) -> Self {
        state.reset();
        Self { source, state }
    }
}

impl<R: BufRead> Read for Inflater<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        gix::zlib::stream::inflate::read(self.source, self.state, buffer)
    }
}
