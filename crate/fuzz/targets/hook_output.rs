#![no_main]

use ape_format::HookEvent;
use ape_hooks::{budget, output};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(Some(context)) = output::read(data, HookEvent::SessionStart, true).context {
        let allowance = data.len() / 3;
        assert!(budget::cut(context, allowance).len() <= allowance);
    }
});
