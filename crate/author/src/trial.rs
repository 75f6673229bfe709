//! `inspect` and `try`: the real engine, on a store that is thrown away.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ape_engine::api::{self, Compatibility, Event, Id, NetworkOptions, Options, Plugin, ResultReply};
use ape_engine::{Engine, Events};
use ape_format::text::{size, some_of, visible};
use ape_format::{Error, ErrorCode, HookEvent, Location, McpServer, Result, Secret, Selection, Source};
use ape_mcp::ServerState;
use ape_source::Phase;
use serde_json::{Value, json};

use crate::api::{Connect, InspectReport, InspectRequest, StartSource, TryReport, TryRequest};
use crate::context::{Notice, existing_folder, folder_source, read_ca_file, temporary_folder};
use crate::{Context, problems};

const SESSION: &str = "trial";
const POLL: Duration = Duration::from_millis(50);

fn id(text: &str) -> Id {
    Id(text.to_owned())
}

/// For a store that does not outlive the command.
pub fn throw_away_key() -> Option<[u8; 32]> {
    [uuid::Uuid::new_v4().into_bytes(), uuid::Uuid::new_v4().into_bytes()].concat().try_into().ok()
}

fn succeeded(reply: ResultReply) -> Result<Plugin> {
    let api::Outcome { status, error, code, .. } = reply.result;
    status.ok_or_else(|| Error::new(code.unwrap_or(ErrorCode::Internal), error.unwrap_or_default()))
}

impl Connect {
    pub(crate) fn choose<'s>(&self, servers: &'s [McpServer]) -> Result<Vec<&'s McpServer>> {
        let chosen: Vec<_> =
            servers.iter().filter(|server| self.server.as_ref().is_none_or(|name| *name == server.name)).collect();
        let names: Vec<_> = servers.iter().map(|server| &server.name).collect();
        match chosen.is_empty() {
            true if servers.is_empty() => {
                Err(Error::not_found("The package has no MCP server that can be loaded. Run `validate`."))
            }
            true => Err(Error::invalid_request("server", format!("the package's servers are {}", some_of(&names)))),
            false => Ok(chosen),
        }
    }

    /// Each server's share of `--set`.
    pub(crate) fn values(&self, servers: &[&McpServer]) -> Result<Vec<BTreeMap<String, Secret>>> {
        let mut shares = vec![BTreeMap::new(); servers.len()];
        for setting in self.set.iter().flatten() {
            let (name, value) = setting
                .split_once('=')
                .map_or((setting.as_str(), None), |(name, value)| (name, Some(value.to_owned())));
            let declares = |server: &McpServer| server.variables().iter().any(|variable| variable.name == name);
            if !servers.iter().any(|server| declares(server)) {
                // Not quoted, as a value given without its name would be shown.
                return Err(Error::invalid_request("set", "one of them names no variable that the server declares"));
            }
            let value = value
                .or_else(|| std::env::var(name).ok())
                .ok_or_else(|| Error::invalid_request("set", format!("`{name}` is not in the environment")))?;
            for (share, _) in shares.iter_mut().zip(servers).filter(|(_, server)| declares(server)) {
                share.insert(name.to_owned(), Secret::new(&value));
            }
        }
        Ok(shares)
    }
}

/// Why a server that is not running cannot be used, in the command line's terms.
pub fn not_running(name: &str, state: ServerState, last_error: Option<String>, missing: &[String]) -> Error {
    let (code, why) = match state {
        ServerState::NeedsSetup => {
            (ErrorCode::ServerUnavailable, format!("needs {}. Give each with --set.", some_of(missing)))
        }
        ServerState::NeedsAuth => {
            (ErrorCode::AuthRequired, format!("was not reached: {} Use --sign-in.", last_error.unwrap_or_default()))
        }
        _ => (ErrorCode::ServerUnavailable, format!("did not start: {}", last_error.unwrap_or_default())),
    };
    Error::new(code, format!("The MCP server `{name}` {why}"))
}

impl Context {
    /// The engine is closed however `work` ends.
    async fn with_engine<T>(&self, options: &Options, work: impl AsyncFnOnce(&Arc<Engine>) -> Result<T>) -> Result<T> {
        let events = Arc::new(Events::default());
        let engine = Engine::open(options.clone(), throw_away_key(), self.environment.clone(), events.clone()).await?;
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

    pub(crate) async fn inspect(&self, request: InspectRequest) -> Result<InspectReport> {
        let InspectRequest { source, r#ref, subdirectory, dialect, copy_links, ca_file } = request;
        let location = match ape_sys::fs::real_path(source.as_ref())
            .map(|path| (path.is_dir(), path.to_string_lossy().into_owned()))
        {
            Ok(_) if r#ref.is_some() => return Err(Error::invalid_request("ref", "only a Git address has refs")),
            Ok((true, path)) => Location::Directory { path },
            Ok((false, path)) => Location::Zip { path },
            // A mistyped folder must not become a request to some host.
            Err(_) if source.contains("://") || source.starts_with("git@") || source.starts_with("github.com/") => {
                Location::Git { url: source, r#ref, commit: None }
            }
            Err(_) => {
                return Err(Error::invalid_request(
                    "source",
                    format!("`{}` is no file, folder or https:// address", visible(&source)),
                ));
            }
        };
        let store = temporary_folder()?;
        let options = options(
            store.path(),
            ca_file.as_deref(),
            Compatibility { copy_links: Some(copy_links), plain_text_context: None },
        )?;
        let request = api::SourceRequest {
            source: Source { location, subdirectory, dialect, entry: None },
            request_id: id("inspect"),
        };
        (self.notify)(Notice::Progress { text: "Inspecting".to_owned() });
        let prepared = self
            .with_engine(&options, async |engine| engine.inspect_source(request, self.cancel.clone()).await)
            .await?
            .prepared;
        Ok(InspectReport { ok: true, source: prepared.source, digest: prepared.digest, package: prepared.package })
    }

    pub(crate) async fn try_plugin(&self, request: TryRequest) -> Result<TryReport> {
        let event = chosen_event(&request)?;
        let dir = existing_folder(&request.dir)?;
        let origin = dir.clone();
        // What is tried is what `pack` would ship.
        let shipped =
            self.blocking(move |context| context.ship(&origin, &folder_source(&origin), &|_, _| None)).await?;
        let compatibility = Compatibility { copy_links: None, plain_text_context: Some(request.plain_text) };
        let options =
            options(&shipped.scratch.path().join("store"), request.connect.ca_file.as_deref(), compatibility)?;
        let (cancel, cwd) = (|| self.cancel.clone(), shipped.origin.to_string_lossy().into_owned());
        let input = |message: &str| api::AcceptInputRequest {
            session_id: id(SESSION),
            message_id: id(message),
            prompt: request.prompt.clone().unwrap_or_else(|| "Hello.".to_owned()),
            cwd: Some(cwd.clone()),
            model: Some("trial".to_owned()),
            parent_session_id: (event == Some(HookEvent::SubagentStart)).then(|| id("parent")),
            agent_id: Some(id(request.agent_type.as_deref().unwrap_or("general"))),
        };

        let mut report = TryReport {
            ok: true,
            duration_ms: 0.0,
            contributions: Vec::new(),
            diagnostics: Vec::new(),
            result: None,
            problems: Vec::new(),
        };
        let needs_history = request.source.is_some_and(|source| source != StartSource::Startup);
        let install = async |engine: &Arc<Engine>| {
            let source = api::SourceRequest { source: folder_source(&shipped.staged.root), request_id: id("try") };
            let prepared = engine.inspect_source(source, cancel()).await?.prepared;
            let selection = Selection { skills: true, hooks: request.tool.is_none(), mcp: request.tool.is_some() };
            let plugin = succeeded(
                engine
                    .install_user(
                        api::InstallRequest { operation_id: prepared.operation_id, selection, plugin_id: None },
                        cancel(),
                    )
                    .await?,
            )?;
            let plugin = succeeded(engine.enable(api::PluginRequest { plugin_id: plugin.id }, cancel()).await?)?;
            if let Some(tool) = &request.tool {
                self.call_tool(engine, &plugin, tool, &request, &mut report).await?;
            } else if needs_history {
                engine.accept_input(input("earlier"), cancel()).await?;
            }
            Ok(plugin)
        };
        let plugin = self.with_engine(&options, install).await?;

        // A second engine on the same store is a restart, which is what `resume` needs.
        let fire = async |engine: &Arc<Engine>| {
            let runs = async || {
                Ok::<_, Error>(engine.list_runs(api::SessionRequest { session_id: id(SESSION) }, cancel()).await?.runs)
            };
            let (earlier, started) = (runs().await?.len(), Instant::now());
            let compacted = api::CompactedRequest {
                session_id: id(SESSION),
                boundary_id: id("trial"),
                cwd: Some(cwd.clone()),
                model: Some("trial".to_owned()),
            };
            report.contributions = match request.source {
                Some(StartSource::Compact) => engine.compacted(compacted, cancel()).await?.contributions,
                _ => engine.accept_input(input("message"), cancel()).await?.contributions,
            };
            report.duration_ms = milliseconds(started);
            report.diagnostics = runs()
                .await?
                .into_iter()
                .rev()
                .skip(earlier)
                .filter(|run| event.is_none_or(|event| event == run.event))
                .collect();
            report
                .contributions
                .retain(|context| report.diagnostics.iter().any(|run| run.invocation_id == context.invocation_id));
            report.ok =
                !report.diagnostics.is_empty() && report.diagnostics.iter().all(|run| json!(run.status) == "completed");
            Ok(())
        };
        if request.tool.is_none() {
            self.with_engine(&options, fire).await?;
        }
        let folder = shipped.staged.source.subdirectory.as_deref().unwrap_or_default();
        report.problems =
            problems::locate(&dir, folder, problems::worth_showing(&plugin.user_plugin.package.finding_details));
        // With nothing asked for, a package that has no hooks has passed by installing.
        report.ok |= event.is_none() && request.tool.is_none() && report.diagnostics.is_empty();
        report.ok &= problems::passes(&report.problems, false);
        Ok(report)
    }

    async fn call_tool(
        &self,
        engine: &Arc<Engine>,
        plugin: &Plugin,
        tool: &str,
        request: &TryRequest,
        report: &mut TryReport,
    ) -> Result<()> {
        let cancel = || self.cancel.clone();
        let servers = request.connect.choose(&plugin.user_plugin.package.mcp_servers)?;
        let mut outcome = Err(Error::not_found(format!("No server offers the tool `{}`.", visible(tool))));
        for (server, values) in servers.iter().zip(request.connect.values(&servers)?) {
            let server_name = format!("{}.{}", plugin.id, server.name);
            if !values.is_empty() {
                succeeded(
                    engine
                        .configure_mcp(
                            api::ConfigureRequest {
                                plugin_id: plugin.id.clone(),
                                server_name: server_name.clone(),
                                values,
                            },
                            cancel(),
                        )
                        .await?,
                )?;
            }
            let called = async {
                self.await_running(&engine.server(&server_name)?, request.connect.sign_in).await?;
                let call = api::CallToolRequest {
                    server_name: Some(server_name),
                    name: Some(tool.to_owned()),
                    alias: None,
                    arguments: request.arguments.clone(),
                    call_id: None,
                };
                let started = Instant::now();
                engine.call_tool(call, cancel()).await.map(|reply| (reply.result, milliseconds(started)))
            };
            match called.await {
                Err(error) if error.code == ErrorCode::NotFound && servers.len() > 1 => {}
                Err(error) if error.details.contains_key("notStarted") => outcome = Err(error),
                called => {
                    outcome = called;
                    break;
                }
            }
        }
        let (result, duration_ms) = outcome?;
        let result: Value = serde_json::from_str(result.get())
            .map_err(|error| Error::new(ErrorCode::McpError, format!("The result cannot be shown: {error}.")))?;
        (report.ok, report.duration_ms, report.result) = (result["isError"] != true, duration_ms, Some(result));
        Ok(())
    }

    /// Signs in on the way, if that is allowed and needed.
    pub(crate) async fn await_running(&self, server: &Arc<ape_mcp::Server>, may_sign_in: bool) -> Result<()> {
        let wait = async {
            let mut status = server.settled().await;
            if status.state == ServerState::NeedsAuth && may_sign_in {
                (self.notify)(Notice::SignIn { url: server.sign_in().await? });
                server.sign_in_ended().await;
                status = server.settled().await;
            }
            match status.state {
                ServerState::Running => Ok(()),
                state => Err(not_running(&server.config.name, state, status.last_error, &server.missing_variables())
                    .with("notStarted", true)),
            }
        };
        self.cancel.run_until_cancelled(wait).await.ok_or_else(Error::cancelled)?
    }
}

fn milliseconds(since: Instant) -> f64 {
    (since.elapsed().as_secs_f64() * 10_000.0).round() / 10.0
}

fn chosen_event(request: &TryRequest) -> Result<Option<HookEvent>> {
    let implied = [
        request.event,
        request.source.map(|_| HookEvent::SessionStart),
        request.agent_type.as_ref().map(|_| HookEvent::SubagentStart),
    ];
    let event = implied.into_iter().flatten().next();
    if implied.iter().flatten().any(|other| Some(*other) != event) {
        return Err(Error::invalid_request(
            "event",
            "`source` goes with SessionStart, and `agentType` with SubagentStart",
        ));
    }
    match (&request.tool, &request.arguments) {
        (Some(_), _) if event.is_some() => Err(Error::invalid_request("tool", "either call a tool or fire an event")),
        (None, Some(_)) => Err(Error::invalid_request("arguments", "name the `tool` that they are for")),
        _ => Ok(event),
    }
}

/// An author wants to see the first failure, not wait through restarts.
pub fn impatient() -> ape_format::Limits {
    ape_format::Limits { mcp_restarts: 0, ..Default::default() }
}

fn options(store: &Path, ca_file: Option<&str>, compatibility: Compatibility) -> Result<Options> {
    Ok(Options {
        data_dir: store.to_string_lossy().into_owned(),
        app_name: Some("agent-plugin".to_owned()),
        network: Some(NetworkOptions { extra_ca_pem: Some(read_ca_file(ca_file)?), ..NetworkOptions::default() }),
        compatibility: Some(compatibility),
        limits: Some(impatient()),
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
