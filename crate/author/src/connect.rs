//! Gets a package's MCP server running, with the values and the sign-in that the author gives.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use ape_format::text::some_of;
use ape_format::{Error, ErrorCode, McpServer, Result, Secret};
use ape_mcp::ServerState;

use crate::Context;
use crate::api::Connect;
use crate::context::Notice;

impl Connect {
    pub(crate) fn choose<'s>(&self, servers: &'s [McpServer]) -> Result<Vec<&'s McpServer>> {
        let chosen: Vec<_> =
            servers.iter().filter(|server| self.server.as_ref().is_none_or(|name| *name == server.name)).collect();
        let names: Vec<_> = servers.iter().map(|server| &server.name).collect();
        if servers.is_empty() {
            return Err(Error::not_found("The package has no MCP server that can be loaded. Run `validate`."));
        }
        if chosen.is_empty() {
            return Err(Error::invalid_request("server", format!("the package's servers are {}", some_of(&names))));
        }
        Ok(chosen)
    }

    /// Returns, for each server, the `--set` values of the variables that it declares.
    pub(crate) fn values(&self, servers: &[&McpServer]) -> Result<Vec<BTreeMap<String, Secret>>> {
        let mut values_by_server = vec![BTreeMap::new(); servers.len()];
        for setting in self.set.iter().flatten() {
            let (name, value) = match setting.split_once('=') {
                Some((name, value)) => (name, Some(value.to_owned())),
                None => (setting.as_str(), None),
            };
            let declares = |server: &McpServer| server.variables().iter().any(|variable| variable.name == name);
            if !servers.iter().any(|server| declares(server)) {
                // Do not quote the setting. If the author forgot the name, the message would show the secret value.
                return Err(Error::invalid_request("set", "one of them names no variable that the server declares"));
            }
            let value = value
                .or_else(|| std::env::var(name).ok())
                .ok_or_else(|| Error::invalid_request("set", format!("`{name}` is not in the environment")))?;
            for (values, _) in values_by_server.iter_mut().zip(servers).filter(|(_, server)| declares(server)) {
                values.insert(name.to_owned(), Secret::new(&value));
            }
        }
        Ok(values_by_server)
    }
}

/// Builds the error for a server that is not running. It names the command-line option that would help.
fn not_running(name: &str, state: ServerState, last_error: Option<String>, missing: &[String]) -> Error {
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
    /// Waits until the server is running. Signs in first if the server requires it and `may_sign_in` is set.
    pub(crate) async fn await_running(
        &self,
        server: &Arc<ape_mcp::Server>,
        project: &Path,
        may_sign_in: bool,
    ) -> Result<()> {
        let wait = async {
            server.listed(Some(project)).await;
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
