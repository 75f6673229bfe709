//! The packs of one inspection, on disk until it ends.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use ape_format::text::{head, size, visible};
use ape_format::{Error, ErrorCode, Result};
use ape_sys::fs::{self, Context};
use gix::odb::pack::data::entry::Header;
use gix::odb::pack::{self, Bundle};
use gix::zlib::{Decompress, Inflate};
use gix::{ObjectId, objs};

use super::HASH;
use crate::Job;

/// The repository around a package may inflate to this many times the package's own limit.
const REPOSITORY_FACTOR: u64 = 8;

pub struct Packs {
    folder: PathBuf,
    bundles: Vec<Bundle>,
    /// For one object. A file outside the package may be larger than any that could be inside it.
    max_object: usize,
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

impl Packs {
    pub fn new(job: &Job) -> Self {
        let max_object = job.limits.extracted_bytes.max(job.limits.file_bytes).max(job.limits.archive_bytes) as usize;
        Self {
            folder: job.scratch.join("packs"),
            bundles: Vec::new(),
            max_object,
            inflated: 0,
            buffer: Vec::new(),
            inflate: Inflate::default(),
            stream: Decompress::new(),
        }
    }

    pub fn receive(&mut self, stream: &mut dyn BufRead, job: &Job) -> Result<()> {
        fs::create_folders(&self.folder)?;
        let data = self.folder.join(format!("{}.pack", self.bundles.len()));
        fs::remove(&data)?;
        let mut file = io::BufWriter::with_capacity(256 * 1024, fs::create_file(&data, false)?);
        loop {
            let chunk = stream.fill_buf().map_err(damaged)?;
            if chunk.is_empty() {
                break;
            }
            let length = chunk.len();
            file.write_all(chunk).context("write", &data)?;
            stream.consume(length);
        }
        file.flush().context("write", &data)?;
        drop(file);
        self.weigh(&data, job)?;
        self.index(&data, job)?;
        let mut bundle = Bundle::at(&data, HASH).map_err(damaged)?;
        bundle.pack = bundle.pack.with_alloc_limit_bytes(Some(self.max_object));
        self.bundles.push(bundle);
        Ok(())
    }

    /// Refuses a pack that would inflate hugely, before gix spends memory and time on resolving it.
    fn weigh(&mut self, data: &Path, job: &Job) -> Result<()> {
        let limits = job.limits;
        let max_total = (self.max_object as u64).saturating_mul(REPOSITORY_FACTOR);
        let mut reader = BufReader::with_capacity(256 * 1024, File::open(data).context("read", data)?);
        let mut header = [0; 12];
        reader.read_exact(&mut header).map_err(damaged)?;
        let (_, objects) = pack::data::header::decode(&header).map_err(damaged)?;
        let max_objects = limits.source_entries.max(limits.entries);
        if u64::from(objects) > max_objects {
            return Err(Error::limit_exceeded(
                format!("The repository has {objects} objects; the limit is {max_objects}"),
                "sourceEntries",
                max_objects,
            ));
        }
        let mut sink = vec![0; 64 * 1024];
        for _ in 0..objects {
            job.check_cancelled()?;
            let offset = reader.stream_position().context("read", data)?;
            let entry = pack::data::Entry::from_read(&mut reader, offset, HASH.len_in_bytes()).map_err(damaged)?;
            let mut inflater = Inflater::new(&mut reader, &mut self.stream);
            let mut start = Vec::new();
            inflater.by_ref().take(20).read_to_end(&mut start).map_err(damaged)?;
            let object =
                if entry.header.is_delta() { delta_result_size(&start) } else { 0 }.max(entry.decompressed_size);
            self.inflated = self.inflated.saturating_add(object);
            if object > self.max_object as u64 || self.inflated > max_total {
                let problem = match object > self.max_object as u64 {
                    true => format!("The repository has a file of {}", size(object)),
                    false => format!("The repository inflates to more than {}", size(max_total)),
                };
                return Err(Error::limit_exceeded(problem, "extractedBytes", limits.extracted_bytes));
            }
            let mut inflated = start.len() as u64;
            while let count @ 1.. = inflater.read(&mut sink).map_err(damaged)? {
                inflated += count as u64;
                if inflated > entry.decompressed_size {
                    return Err(damaged("an object is larger than it says"));
                }
            }
        }
        Ok(())
    }

    fn index(&self, data: &Path, job: &Job) -> Result<()> {
        let path = data.with_extension("idx");
        fs::remove(&path)?;
        let pack = pack::data::File::at(data, HASH).map_err(damaged)?;
        let mut entries = pack.streaming_iter().map_err(damaged)?.take_while(|_| !job.cancel.is_cancelled());
        let interrupt = std::sync::Arc::new(AtomicBool::new(false));
        let (flag, cancel) = (interrupt.clone(), job.cancel.clone());
        let _watcher = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(async move {
            cancel.cancelled().await;
            flag.store(true, Ordering::Relaxed);
        }));
        let mut index = Vec::new();
        let written = pack::index::write_data_iter_to_stream(
            pack::index::Version::default(),
            || Ok((entry_bytes, &pack)),
            &mut entries,
            Some(2),
            &mut gix::progress::Discard,
            &mut index,
            &interrupt,
            HASH,
            Some(self.max_object),
            pack.version(),
        );
        job.check_cancelled()?;
        written.map_err(damaged)?;
        Ok(fs::write_new(&path, &index)?)
    }

    pub fn contains(&self, id: &ObjectId) -> bool {
        self.bundles.iter().any(|bundle| bundle.index.lookup(id).is_some())
    }

    pub fn read(&mut self, id: &ObjectId) -> Result<(objs::Kind, &[u8])> {
        let (bundle, _) = find(&self.bundles, id)?;
        let found = bundle.find(id, &mut self.buffer, &mut self.inflate, &mut pack::cache::Never).map_err(damaged)?;
        found.map(|(object, _)| (object.kind, object.data)).ok_or_else(|| missing(id))
    }

    pub fn size(&mut self, id: &ObjectId) -> Result<u64> {
        let (bundle, entry) = find(&self.bundles, id)?;
        if !entry.header.is_delta() {
            return Ok(entry.decompressed_size);
        }
        let mut start = Vec::new();
        Inflater::new(&mut compressed(bundle, &entry)?, &mut self.stream)
            .take(20)
            .read_to_end(&mut start)
            .map_err(damaged)?;
        Ok(delta_result_size(&start))
    }

    /// Streams a blob that is stored whole. Only one stored as a delta is held in memory.
    pub fn open(&mut self, id: &ObjectId, consume: &mut dyn FnMut(&mut dyn Read) -> Result<()>) -> Result<()> {
        let (bundle, entry) = find(&self.bundles, id)?;
        if entry.header == Header::Blob {
            return consume(&mut Inflater::new(&mut compressed(bundle, &entry)?, &mut self.stream));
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
        self.bundles.clear();
        let _ = fs::remove(&self.folder);
    }
}

fn entry_bytes<'p>(range: pack::data::EntryRange, pack: &'p &pack::data::File) -> Option<&'p [u8]> {
    pack.entry_slice(range)
}

fn missing(id: &ObjectId) -> Error {
    damaged(format!("the object {id} was not sent"))
}

fn find<'b>(bundles: &'b [Bundle], id: &ObjectId) -> Result<(&'b Bundle, pack::data::Entry)> {
    let (bundle, index) =
        bundles.iter().find_map(|bundle| Some((bundle, bundle.index.lookup(id)?))).ok_or_else(|| missing(id))?;
    Ok((bundle, bundle.pack.entry(bundle.index.pack_offset_at_index(index)).map_err(damaged)?))
}

fn compressed<'b>(bundle: &'b Bundle, entry: &pack::data::Entry) -> Result<&'b [u8]> {
    bundle
        .pack
        .entry_slice(entry.data_offset..bundle.pack.pack_end() as u64)
        .ok_or_else(|| damaged("an object lies outside its pack"))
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
