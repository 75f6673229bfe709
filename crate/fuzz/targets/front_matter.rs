#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let text = ape_format::text::decode_lossy(data);
    assert!(text.ends_with(ape_format::front_matter::split(&text).1));
});
