//! Server-sent events and the messages in them. How the bytes are chunked must not matter.
#![no_main]

use ape_mcp::fuzzing::read_event_stream;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let in_chunks = |size: usize| read_event_stream(data.chunks(size).map(<[u8]>::to_vec).collect());
    let (whole, split) = (in_chunks(4_000), in_chunks(7));
    // A fault takes the rest of its chunk with it.
    assert!(whole <= split || data.len() > 4_000);
});
