//! A plugin as the host sees it.

use std::sync::Arc;

use ape_format::{Error, ErrorCode, Result};
use ape_mcp::ServerState;
use ape_store::{Ending, RunRecord};

use crate::Engine;
use crate::api::{self, Diagnostic, McpServerStatus, Outcome, ResultReply, UserPlugin};
use crate::plugin::Plugin;

const RECENT_RUNS: u32 = 50;

/// For a place that has only text.
pub fn coded(error: &Error) -> String {
    format!("{}: {error}", serde_json::json!(error.code).as_str().unwrap_or_default())
}

pub fn diagnostic(run: RunRecord) -> Diagnostic {
    let Ending { status, duration_ms, exit_code, message, system_message, stderr } = run.ending;
    let cut = run.cut.map(|(size, allowance)| {
        format!("Its context was cut from {size} to {allowance} bytes (`limits.contextBytes`).")
    });
    Diagnostic {
        invocation_id: run.invocation_id,
        plugin_id: run.plugin_id,
        hook_id: run.hook_id,
        event: run.event,
        session_id: run.session_id,
        at: run.started_at,
        message: [message, cut, system_message.clone()]
            .into_iter()
            .flatten()
            .reduce(|all, part| format!("{all} {part}")),
        retryable: run.input.is_some() && status != ape_store::RunStatus::Started,
        status,
        duration_ms,
        exit_code,
        system_message,
        stderr,
    }
}

impl Engine {
    pub(crate) async fn statuses(&self, plugins: Vec<Arc<Plugin>>) -> Result<Vec<api::Plugin>> {
        let ids: Vec<_> = plugins.iter().map(|plugin| plugin.id.clone()).collect();
        let runs = self
            .with_store(move |store| {
                ids.iter().map(|id| store.runs_of_plugin(id, RECENT_RUNS)).collect::<Result<Vec<_>>>()
            })
            .await?;
        Ok(plugins.iter().zip(runs).filter_map(|(plugin, runs)| status(plugin, runs)).collect())
    }

    /// A failed operation goes inside the reply. A bad request, and a closed engine, still reject.
    pub(crate) async fn outcome(&self, done: Result<Arc<Plugin>>) -> Result<ResultReply> {
        let result = match done {
            // The change is made, so a fault in reading its history must not say otherwise.
            Ok(plugin) => {
                let read = self.statuses(vec![plugin.clone()]).await;
                Outcome {
                    ok: true,
                    status: read.map_or_else(|_| status(&plugin, Vec::new()), |mut all| all.pop()),
                    error: None,
                    code: None,
                }
            }
            Err(error)
                if matches!(error.code, ErrorCode::InvalidRequest | ErrorCode::EngineClosed | ErrorCode::Cancelled) =>
            {
                return Err(error);
            }
            Err(error) => Outcome { ok: false, status: None, error: Some(error.message), code: Some(error.code) },
        };
        Ok(ResultReply { result })
    }
}

fn status(plugin: &Plugin, runs: Vec<RunRecord>) -> Option<api::Plugin> {
    let state = Some(plugin.state.lock()).filter(|state| !state.removed)?;
    let (revision, servers) = (&state.current.revision, &state.current.servers);
    let package = &revision.package;
    let mcp_servers = servers.iter().map(|server| {
        let status = server.status();
        McpServerStatus {
            server_id: server.id.clone(),
            enabled: state.enabled,
            running: status.state == ServerState::Running,
            state: status.state,
            signed_in: server.credentials.is_signed_in().then_some(true),
            warnings: Some(status.warnings().to_vec()).filter(|warnings| !warnings.is_empty()),
            last_error: status.last_error,
        }
    });
    let is_a_skill = |name: &str| package.skills.iter().any(|skill| skill.name == name);
    Some(api::Plugin {
        id: plugin.id.clone(),
        name: package.name.clone(),
        version: package.version.clone(),
        publisher: package.publisher.clone(),
        installed: true,
        enabled: state.enabled,
        activation_error: state.fault.as_ref().map(coded),
        mcp_servers: mcp_servers.collect(),
        user_plugin: UserPlugin {
            source: revision.source.clone(),
            digest: revision.digest.clone(),
            previous_digest: state.previous.as_ref().map(|previous| previous.digest.clone()),
            package: package.clone(),
            selection: revision.selection,
            setup: servers.iter().map(|server| (server.id.clone(), server.missing_variables())).collect(),
            assignments: state
                .assignments
                .iter()
                .filter(|(name, _)| is_a_skill(name))
                .map(|(name, agents)| (name.clone(), agents.clone()))
                .collect(),
            diagnostics: runs.into_iter().map(diagnostic).collect(),
        },
    })
}
