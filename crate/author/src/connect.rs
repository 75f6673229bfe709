//! Gets a package's MCP server running, with the values and the sign-in that the author gives.

use std::collections::BTreeMap;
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
