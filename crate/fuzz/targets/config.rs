//! A pasted MCP configuration, and the text that is stored in its place.
#![no_main]

use ape_format::import::{ImportOptions, read};
use ape_format::{ErrorCode, Limits};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let options = ImportOptions {
        server: None,
        name: None,
        limits: &Limits::default(),
        folder_of: &|_| None,
        is_cancelled: &|| false,
    };
    match read(text, &options) {
        Ok(imported) => drop(read(&imported.text, &options)),
        Err(error) => assert!(matches!(error.code, ErrorCode::InvalidManifest | ErrorCode::PackageNotFound), "{error}"),
    }
});
