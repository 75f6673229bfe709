#![no_main]

use ape_format::body::{self, Arguments};
use ape_format::front_matter::{self, Fields};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let text = ape_format::text::decode_lossy(data);
    assert!(text.ends_with(front_matter::split(&text).1));
    let Ok((fields, body)) = Fields::split(&text) else { return };
    body::parts(body, &fields, true);
    Arguments::new(body);
});
