//! Newline-delimited JSON over a child's pipes. Noise is skipped, and stderr is always drained.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use ape_format::text::{decode_lossy, tail};
use ape_format::{Error, ErrorCode, Result};
use ape_sys::process::{self, Command, Tree, describe_exit};
use parking_lot::Mutex;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::Wire;
use crate::mask::Mask;

/// More than is shown, so that a secret of any allowed length is still whole when it is masked.
const STDERR_KEPT: usize = 64 * 1024;
const STDERR_SHOWN: usize = 2_048;
/// For each stage of a stop.
const PATIENCE: Duration = Duration::from_secs(1);
/// How much of each end of an oversized line is searched for its ID.
const EDGE: usize = 128;
/// A line that goes on for this many times the limit is taken to have no end.
const ENDLESS_FACTOR: usize = 4;

pub struct Process {
    tree: Tree,
    stderr: Arc<Mutex<VecDeque<u8>>>,
    drain: AbortOnDropHandle<()>,
}

pub struct Stdio {
    wire: Arc<Wire>,
    stdin: Arc<tokio::sync::Mutex<Option<ChildStdin>>>,
    /// Ends a write to a server that has stopped reading.
    closing: CancellationToken,
    stdout: BufReader<ChildStdout>,
    /// Kept here, as rmcp may drop a `receive` halfway.
    line: Vec<u8>,
    /// How much was dropped from the middle of `line`.
    dropped: usize,
}

impl Stdio {
    pub async fn spawn(command: Command, wire: Arc<Wire>) -> Result<(Self, Process)> {
        let (tree, pipes) = process::spawn(command)
            .await
            .map_err(|error| Error::new(ErrorCode::ServerUnavailable, format!("{error}.")))?;
        let stderr = Arc::default();
        let drain = AbortOnDropHandle::new(tokio::spawn(keep_tail(pipes.stderr, Arc::clone(&stderr))));
        let (stdin, stdout) = (Arc::new(Some(pipes.stdin).into()), BufReader::with_capacity(64 * 1024, pipes.stdout));
        Ok((
            Self { wire, stdin, closing: CancellationToken::new(), stdout, line: Vec::new(), dropped: 0 },
            Process { tree, stderr, drain },
        ))
    }

    /// False at the end of the output.
    async fn read_line(&mut self) -> bool {
        loop {
            let room = (self.wire.max_bytes.max(4 * EDGE) + 2 - self.line.len()) as u64;
            if !(&mut self.stdout).take(room).read_until(b'\n', &mut self.line).await.is_ok_and(|count| count > 0) {
                return false;
            }
            if self.line.ends_with(b"\n") {
                return true;
            }
            if self.line.len() > self.wire.max_bytes.max(4 * EDGE) {
                self.dropped += self.line.drain(EDGE..self.line.len() - EDGE).len();
                if self.dropped / ENDLESS_FACTOR > self.wire.max_bytes.max(16 << 20) {
                    self.wire.end(self.wire.too_large());
                    return false;
                }
            }
        }
    }

    fn parse_line(&mut self) -> Option<ServerJsonRpcMessage> {
        let line = std::mem::take(&mut self.line);
        if std::mem::take(&mut self.dropped) > 0 {
            return serde_json::from_str(&self.wire.answer(&id_at_edges(&line)?, Err(self.wire.too_large()))?).ok();
        }
        let line = decode_lossy(&line);
        // A banner or a progress bar without a newline may come before the message.
        let starts = line.match_indices('{').take(8).map(|(start, _)| &line[start..]);
        let message = starts.filter(|text| text.contains("\"jsonrpc\"")).find(|text| !is_noise(text, line.len()))?;
        serde_json::from_str(&self.wire.received(message)?).ok()
    }
}

/// A whole line is left for the wire to judge, which saves reading a large one twice.
fn is_noise(text: &str, line_length: usize) -> bool {
    !(text.len() == line_length && text.starts_with("{\""))
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_err()
}

/// SDKs write a response's ID first or last.
fn id_at_edges(line: &[u8]) -> Option<Value> {
    let (head, end) = (decode_lossy(&line[..EDGE]), decode_lossy(&line[line.len() - EDGE..]));
    let before_result = head.split("\"result\"").next()?;
    let (_, rest) = before_result.split_once("\"id\":").or_else(|| end.rsplit_once("\"id\":"))?;
    serde_json::from_str(rest.split([',', '}']).next()?).ok()
}

impl Transport<RoleClient> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.wire.sending(&message);
        let (wire, stdin, closing) = (self.wire.clone(), self.stdin.clone(), self.closing.clone());
        async move {
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            let write = async {
                let mut stdin = stdin.lock().await;
                let stdin = stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
                stdin.write_all(&line).await.and(stdin.flush().await)
            };
            let written = closing.run_until_cancelled(write).await;
            wire.sent(&message);
            written.ok_or(io::ErrorKind::BrokenPipe)?
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while self.read_line().await {
            if let Some(message) = self.parse_line() {
                return Some(message);
            }
            tokio::task::consume_budget().await;
        }
        self.wire.end(Error::new(ErrorCode::ServerUnavailable, "The server closed its output."));
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        self.closing.cancel();
        self.stdin.lock().await.take();
        Ok(())
    }
}

async fn keep_tail(mut pipe: ChildStderr, kept: Arc<Mutex<VecDeque<u8>>>) {
    let mut chunk = vec![0; 16 * 1024];
    while let Ok(count @ 1..) = pipe.read(&mut chunk).await {
        let mut kept = kept.lock();
        kept.extend(&chunk[..count]);
        let excess = kept.len().saturating_sub(STDERR_KEPT);
        kept.drain(..excess);
    }
}

impl Process {
    pub async fn exited(&mut self) {
        self.tree.exited().await;
    }

    /// Adds the exit status, if the process has one, and the end of its stderr.
    pub async fn explain(&mut self, mut error: Error, mask: &Mask) -> Error {
        const MOMENT: Duration = Duration::from_millis(250);
        if let Ok(status) = tokio::time::timeout(MOMENT, self.tree.exited()).await {
            if error.code == ErrorCode::ServerUnavailable {
                error.message = format!("The server {}.", describe_exit(status));
            }
            if !self.drain.is_finished() {
                let _ = tokio::time::timeout(MOMENT, &mut self.drain).await;
            }
        }
        let stderr = mask.text(decode_lossy(self.stderr.lock().make_contiguous()).trim());
        if !stderr.is_empty() {
            error.message = format!("{} The end of its stderr:\n{}", error.message, tail(&stderr, STDERR_SHOWN));
        }
        error
    }

    pub async fn stop(self) {
        self.tree.stop(PATIENCE).await;
    }
}
