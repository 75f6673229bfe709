//! Server-sent events, with a bound on each.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ape_format::{Error, ErrorCode};
use futures::stream::{BoxStream, Stream, StreamExt};
use sse_stream::{Sse, SseStream};

use super::Wire;

pub type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;

/// A message event comes out as the wire wants rmcp to see it. `on_flood` is told of one that is too large.
pub fn events<B: AsRef<[u8]> + Send + 'static>(
    body: impl Stream<Item = reqwest::Result<B>> + Send + 'static,
    wire: Arc<Wire>,
    on_flood: impl Fn(Error) + Send + 'static,
) -> Events {
    let since_event = Arc::new(AtomicUsize::new(0));
    let (counter, limit) = (since_event.clone(), wire.clone());
    let bounded = body.map(move |chunk| {
        let chunk = chunk.map_err(|error| Error::new(ErrorCode::ServerUnavailable, ape_net::explain(error)))?;
        if counter.fetch_add(chunk.as_ref().len(), Ordering::Relaxed) > limit.max_bytes {
            on_flood(limit.too_large());
            return Err(limit.too_large());
        }
        Ok(std::io::Cursor::new(chunk))
    });
    let filtered = SseStream::from_bytes_stream(bounded).map(move |event| {
        since_event.store(0, Ordering::Relaxed);
        let mut event = event?;
        if event.event.as_deref().is_none_or(|kind| matches!(kind, "" | "message")) {
            event.data = event.data.and_then(|data| Some(wire.received(&data)?.into_owned()));
        }
        Ok(event)
    });
    filtered.boxed()
}

/// How many events the chunks hold before their first fault.
pub fn read_event_stream(chunks: Vec<Vec<u8>>) -> usize {
    let stream = events(futures::stream::iter(chunks.into_iter().map(Ok)), Wire::new(4_096), drop);
    futures::executor::block_on(stream.take_while(|event| std::future::ready(event.is_ok())).count())
}
