//! Writes the planned files, and measures and hashes them in the same pass.

use std::io::{self, Read, Write};
use std::path::Path;

use ape_format::text::{size, some_of, visible};
use ape_format::{Error, Finding, PackageFile, Result, path};
use ape_sys::Stamp;
use ape_sys::fs::{self, Context};
use sha2::{Digest, Sha256};

use crate::plan::{Plan, PlannedFile};
use crate::tree::Explorer;
use crate::{Job, Phase};

const CHUNK_BYTES: usize = 128 * 1024;
/// The first bytes of an ELF file, of a 64-bit Mach-O file, and of a universal one.
const PROGRAM_STARTS: [&[u8]; 3] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];

pub struct Extracted {
    pub files: Vec<PackageFile>,
    pub stamps: Vec<Stamp>,
    pub findings: Vec<Finding>,
}

pub fn extract(explorer: &mut Explorer, plan: Plan, root: &Path) -> Result<Extracted> {
    let job = explorer.job;
    let mut extractor = Extractor {
        job,
        root,
        chunk: Vec::with_capacity(CHUNK_BYTES),
        total: 0,
        distrusts_modes: plan.distrusts_modes,
        made_executable: Vec::new(),
        findings: plan.findings,
    };
    let (mut files, mut stamps) = (Vec::new(), Vec::new());
    let count = Some(plan.files.len() as u64);
    let mut current_folder = "";
    fs::create_folders(root)?;
    (job.progress)(Phase::Extracting, 0, count);
    for planned in &plan.files {
        let folder = path::parent(&planned.path);
        if path::within(folder, current_folder).is_none() {
            fs::create_folders(&fs::under(root, folder))?;
            current_folder = folder;
        }
        let mut unreadable = None;
        explorer.tree.open(&planned.node, &planned.path, &mut |reader| {
            match extractor.copy(planned, reader)? {
                Ok((file, stamp)) => {
                    files.push(file);
                    stamps.push(stamp);
                }
                Err(error) => unreadable = Some(error),
            }
            Ok(())
        })?;
        if let Some(error) = unreadable {
            return Err(explorer.tree.unreadable(&planned.path, error));
        }
        (job.progress)(Phase::Extracting, files.len() as u64, count);
    }
    let Extractor { made_executable, mut findings, .. } = extractor;
    if !made_executable.is_empty() {
        let message = format!(
            "The source has no Unix modes, so these scripts are marked executable: {}.",
            some_of(&made_executable)
        );
        findings.push(Finding::info("executable-guessed", message));
    }
    Ok(Extracted { files, stamps, findings })
}

struct Extractor<'a> {
    job: &'a Job<'a>,
    root: &'a Path,
    chunk: Vec<u8>,
    total: u64,
    distrusts_modes: bool,
    made_executable: Vec<String>,
    findings: Vec<Finding>,
}

impl Extractor<'_> {
    /// Copies one file. A failure to read from the source is returned as the inner error, so that the caller
    /// can let `Tree::unreadable` describe it.
    fn copy(&mut self, planned: &PlannedFile, reader: &mut dyn Read) -> Result<io::Result<(PackageFile, Stamp)>> {
        if let Err(error) = self.read_chunk(reader) {
            return Ok(Err(error));
        }
        let executable = self.inspect_first_chunk(planned);
        let target = fs::under(self.root, &planned.path);
        let mut file = fs::create_file(&target, executable)?;
        let (mut hasher, mut written) = (Sha256::new(), 0);
        loop {
            self.job.check_cancelled()?;
            written += self.chunk.len() as u64;
            self.total += self.chunk.len() as u64;
            self.check_sizes(&planned.path, written)?;
            hasher.update(&self.chunk);
            file.write_all(&self.chunk).context("write", &target)?;
            if self.chunk.len() < CHUNK_BYTES {
                break;
            }
            if let Err(error) = self.read_chunk(reader) {
                return Ok(Err(error));
            }
        }
        let stamp = Stamp::of(&file).context("write", &target)?;
        Ok(Ok((
            PackageFile { path: planned.path.clone(), size: written, executable, sha256: hasher.finalize().into() },
            stamp,
        )))
    }

    fn read_chunk(&mut self, reader: &mut dyn Read) -> io::Result<usize> {
        self.chunk.clear();
        reader.take(CHUNK_BYTES as u64).read_to_end(&mut self.chunk)
    }

    /// Records any findings about the file's first chunk, and returns whether the file should be executable.
    fn inspect_first_chunk(&mut self, planned: &PlannedFile) -> bool {
        let path = &planned.path;
        // Rust's inner attributes start with `#!` too.
        let is_script = self.chunk.starts_with(b"#!") && !self.chunk.starts_with(b"#![");
        if is_script && planned.executable.is_none() {
            self.made_executable.push(path.clone());
        }
        let is_program = is_script || PROGRAM_STARTS.iter().any(|start| self.chunk.starts_with(start));
        let executable = planned.executable.unwrap_or(is_script) || (self.distrusts_modes && is_program);
        if is_script && self.chunk.split(|byte| *byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r")) {
            let message = format!(
                "The `#!` line of `{path}` ends in CR (Windows line endings), so Linux and macOS cannot run the script directly."
            );
            self.findings.push(
                Finding::warning("script-crlf", message)
                    .in_file(path)
                    .on_line(Some(1))
                    .remedy("Save it with LF line endings."),
            );
        }
        if self.chunk.starts_with(b"version https://git-lfs.github.com/spec/") {
            let message = format!("`{path}` is only a Git LFS pointer. Its content is not fetched.");
            self.findings
                .push(Finding::warning("lfs-pointer", message).in_file(path).remedy("Commit the file itself."));
        }
        executable
    }

    fn check_sizes(&self, path: &str, written: u64) -> Result<()> {
        let limits = self.job.limits;
        if written > limits.file_bytes {
            return Err(file_too_large(path, limits.file_bytes));
        }
        if self.total > limits.extracted_bytes {
            let problem = format!(
                "The package is larger than {}, counting up to `{}`",
                size(limits.extracted_bytes),
                visible(path)
            );
            return Err(Error::limit_exceeded(problem, "extractedBytes", limits.extracted_bytes).with("path", path));
        }
        Ok(())
    }
}

pub fn file_too_large(path: &str, max: u64) -> Error {
    Error::limit_exceeded(format!("`{}` is larger than {}", visible(path), size(max)), "fileBytes", max)
        .with("path", path)
}
