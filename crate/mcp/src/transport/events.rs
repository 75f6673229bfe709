//! Server-sent events, with a bound on each.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ape_format::{Error, ErrorCode};
use futures::stream::{BoxStream, Stream, StreamExt};
use sse_stream::{Sse, SseStream};
use tokio::task::yield_now;

use super::Wire;
use crate::task::offload;

pub type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;

/// Each message event passes through the wire, and comes out as what rmcp should see. `on_flood` is called when an
/// event is too large. `answering` is the ID of the call that the stream was opened for, if any.
pub fn events<B: AsRef<[u8]> + Send + 'static>(
    body: impl Stream<Item = reqwest::Result<B>> + Send + 'static,
    wire: Arc<Wire>,
    answering: Option<serde_json::Value>,
    on_flood: impl Fn(Error) + Send + 'static,
) -> Events {
    let since_event = Arc::new(AtomicUsize::new(0));
    let (counter, limit) = (since_event.clone(), wire.clone());
    // Other tasks get a turn after each chunk and each event, however fast the server sends them.
    let body = body.then(|chunk| async {
        yield_now().await;
        chunk
    });
    let bounded = body.map(move |chunk| {
        let chunk = chunk.map_err(|error| Error::new(ErrorCode::ServerUnavailable, ape_net::explain(error)))?;
        if counter.fetch_add(chunk.as_ref().len(), Ordering::Relaxed) > limit.max_bytes {
            on_flood(limit.too_large());
            return Err(limit.too_large());
        }
        Ok(std::io::Cursor::new(chunk))
    });
    let filtered = SseStream::from_bytes_stream(bounded).then(move |event| {
        since_event.store(0, Ordering::Relaxed);
        let (wire, answering) = (wire.clone(), answering.clone());
        async move {
            yield_now().await;
            let mut event = event?;
            let is_message = event.event.as_deref().is_none_or(|kind| matches!(kind, "" | "message"));
            if is_message && let Some(data) = event.data.take() {
                let for_rmcp =
                    offload(data.len(), move || serde_json::to_string(&wire.received(&data, answering.as_ref())?).ok());
                event.data = for_rmcp.await.ok().flatten();
            }
            Ok(event)
        }
    });
    filtered.boxed()
}

/// How many events the chunks hold before their first fault.
pub fn read_event_stream(chunks: Vec<Vec<u8>>) -> usize {
    let stream = events(
        futures::stream::iter(chunks.into_iter().map(Ok)),
        Wire::new(4_096, true, Default::default()),
        None,
        drop,
    );
    futures::executor::block_on(stream.take_while(|event| std::future::ready(event.is_ok())).count())
}
