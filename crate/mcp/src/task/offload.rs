//! All servers share the engine's thread. No server may hold it, however much it sends.

use ape_format::{Error, Result};

/// Reading this much takes about as long as handing it to another thread.
const INLINE_BYTES: usize = 16 * 1024;

/// Runs `work`, which reads `bytes` of a server's output. Unless that is little, it runs on a pool thread.
pub async fn offload<T: Send + 'static>(bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    if bytes <= INLINE_BYTES {
        return Ok(work());
    }
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)
}
