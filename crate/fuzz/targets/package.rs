//! Manifests, hooks, MCP configuration and catalogues. NUL separates the files.
#![no_main]

use std::collections::BTreeMap;

use ape_format::{Dialect, ErrorCode, HookSupport, Limits, PackageView, ReadOptions, catalogue, read_package};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut parts = data.split(|byte| *byte == 0);
    let [manifest, hooks, servers] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let skill: &[u8] = b"---\nname: a\ndescription: b\n---\n";
    for dialect in Dialect::ALL.into_iter().chain([Dialect::Mcpb]) {
        let files = BTreeMap::from([
            (dialect.manifest_path(), manifest),
            ("hooks/hooks.json", hooks),
            (".mcp.json", servers),
            ("mcp.json", servers),
            ("skills/a/SKILL.md", skill),
        ]);
        let sizes = files.iter().map(|(path, bytes)| (*path, bytes.len() as u64));
        let view = PackageView::new(sizes, |path| Ok(files[path].to_vec()));
        let bundle = Some(dialect).filter(|dialect| *dialect == Dialect::Mcpb);
        let options = ReadOptions { dialect: bundle, entry: None, folder_name: "folder", limits: &Limits::default(), hook_support: &HookSupport::full() };
        match read_package(&view, options) {
            Ok(package) => assert!(package.hooks.iter().all(|hook| hook.timeout > 0.0 && hook.timeout <= 30.0)),
            Err(error) => assert!(matches!(error.code, ErrorCode::InvalidManifest | ErrorCode::PackageNotFound)),
        }
    }
    let _ = catalogue::read_catalogue("marketplace.json", Dialect::Claude, manifest);
});
