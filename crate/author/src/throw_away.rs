//! The real engine, on a store that does not outlive the command.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ape_engine::api::{Compatibility, Event, McpStart, NetworkOptions, Options, Preset};
use ape_engine::{Engine, Events};
use ape_format::text::size;
use ape_format::{LimitOverrides, Result};
use ape_source::Phase;

use crate::Context;
use crate::context::{Notice, read_ca_file};

const POLL: Duration = Duration::from_millis(50);

impl Context {
    /// The engine is closed however `work` ends.
    pub(crate) async fn with_engine<T>(
        &self,
        options: &Options,
        work: impl AsyncFnOnce(&Arc<Engine>) -> Result<T>,
    ) -> Result<T> {
        let events = Arc::new(Events::default());
        let engine =
            Engine::open(options.clone(), throw_away_key(), self.environment.clone(), events.clone(), Arc::default())
                .await?;
        let report_progress = async {
            loop {
                tokio::time::sleep(POLL).await;
                if let Some(text) = events.take().iter().rev().find_map(progress_text) {
                    (self.notify)(Notice::Progress { text });
                }
            }
        };
        let outcome = tokio::select! {
            outcome = work(&engine) => outcome,
            never = report_progress => never,
        };
        engine.close().await;
        outcome
    }
}

pub fn throw_away_key() -> Option<[u8; 32]> {
    [uuid::Uuid::new_v4().into_bytes(), uuid::Uuid::new_v4().into_bytes()].concat().try_into().ok()
}

/// An author wants to see the first failure, not wait through restarts.
pub fn impatient() -> ape_format::Limits {
    ape_format::Limits { mcp_restarts: 0, ..Default::default() }
}

pub fn options(
    store: &Path,
    ca_file: Option<&str>,
    preset: Option<Preset>,
    compatibility: Compatibility,
) -> Result<Options> {
    Ok(Options {
        data_dir: store.to_string_lossy().into_owned(),
        app_name: Some("agent-plugin".to_owned()),
        network: Some(NetworkOptions { extra_ca_pem: Some(read_ca_file(ca_file)?), ..NetworkOptions::default() }),
        compatibility: Some(compatibility),
        limits: Some(LimitOverrides { mcp_restarts: Some(impatient().mcp_restarts), ..LimitOverrides::default() }),
        preset,
        mcp_start: Some(McpStart::Eager),
        ..Options::default()
    })
}

fn progress_text(event: &Event) -> Option<String> {
    let Event::SourceProgress { phase, done, total, .. } = event else { return None };
    Some(match phase {
        Phase::Connecting => "Connecting".to_owned(),
        Phase::Downloading => format!("Downloading: {}", size(*done)),
        Phase::Extracting => format!("Extracting: {done} of {} files", total.unwrap_or_default()),
        Phase::Reading => "Reading".to_owned(),
    })
}
