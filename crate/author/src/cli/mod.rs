//! Parses the command line, runs the command, and returns the text to print and an exit code.

mod page;
mod reports;

use ape_format::{Error, ErrorCode, Result};
use clap::{Parser, Subcommand};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use self::page::Page;
use self::reports::Report;
use crate::Context;
use crate::api::*;

/// Write one agent plugin, check it, and ship it to every store.
#[derive(Parser)]
#[command(name = "agent-plugin", version, after_help = AFTER_HELP)]
struct Cli {
    /// Print the result, or the error, as JSON.
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str =
    "Example:\n  agent-plugin init my-plugin --hooks\n\nExit codes: 0 success, 1 problems found, 2 a wrong call.";

#[derive(Subcommand)]
enum Command {
    /// Write a working package. Never overwrites.
    #[command(after_help = "Example:\n  agent-plugin init my-plugin --hooks --mcp local")]
    Init(InitRequest),
    /// Check a package or a marketplace, without running anything.
    #[command(after_help = "Example:\n  agent-plugin validate my-plugin --strict --store claude")]
    Validate {
        #[command(flatten)]
        request: ValidateRequest,
        /// Another way to give the folder.
        #[arg(long, value_name = "DIR", conflicts_with = "dir")]
        plugin_root: Option<String>,
    },
    /// Show the review that a user would see.
    #[command(after_help = "Example:\n  agent-plugin inspect https://github.com/owner/repository --ref v1.0.0")]
    Inspect(InspectRequest),
    /// Install into a throw-away store, and fire a hook event or call a tool.
    #[command(
        after_help = "Examples:\n  agent-plugin try my-plugin --event SessionStart\n  agent-plugin try my-plugin --tool count_words --arguments '{\"text\":\"a b\"}'"
    )]
    Try(Box<TryRequest>),
    /// Make a reproducible ZIP, without credentials or dependencies.
    #[command(after_help = "Example:\n  agent-plugin pack my-plugin --out my-plugin.zip")]
    Pack(PackRequest),
    /// Generate every store's package from one source.
    #[command(after_help = "Example:\n  agent-plugin sync --check")]
    Sync(SyncRequest),
    /// Check the skills and the tools' annotations against the live MCP server.
    #[command(after_help = "Example:\n  agent-plugin check-tools packages/claude --prefix notes__ --sign-in")]
    CheckTools(CheckToolsRequest),
}

/// Parses an enum value from the name that it has in the JSON API.
pub fn named<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_value(text.into()).map_err(|error| error.to_string())
}

pub fn json_object(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text).map_err(|error| format!("expected a JSON object: {error}"))
}

#[derive(Default, Serialize)]
pub struct Printed {
    pub code: u8,
    pub stdout: String,
    pub stderr: String,
}

/// Runs one command. `arguments` must not include the program's name.
pub async fn main(arguments: Vec<String>, color: bool, context: Context) -> Printed {
    let wants_json = arguments.iter().any(|argument| argument == "--json");
    let Cli { json, command } = match Cli::try_parse_from(["agent-plugin".to_owned()].into_iter().chain(arguments)) {
        Ok(cli) => cli,
        Err(error) => {
            let text = Page::verbatim(&error.to_string());
            // clap reports `--help` and `--version` as errors that belong on stdout.
            if !error.use_stderr() {
                return Printed { stdout: text, ..Printed::default() };
            }
            if wants_json {
                return failure(&Error::new(ErrorCode::InvalidRequest, text.trim()), true);
            }
            return Printed { code: 2, stderr: text, ..Printed::default() };
        }
    };
    let page = if json { None } else { Some(Page::new(color)) };
    let printed = match command {
        Command::Init(request) => print(context.init(request).await, page),
        Command::Validate { request, plugin_root } => {
            print(context.validate(ValidateRequest { dir: plugin_root.unwrap_or(request.dir), ..request }).await, page)
        }
        Command::Inspect(request) => print(context.inspect(request).await, page),
        Command::Try(request) => print(context.try_plugin(*request).await, page),
        Command::Pack(request) => print(context.pack(request).await, page),
        Command::Sync(request) => print(context.sync(request).await, page),
        Command::CheckTools(request) => print(context.check_tools(request).await, page),
    };
    printed.unwrap_or_else(|error| failure(&error, json))
}

fn print(report: Result<impl Report>, page: Option<Page>) -> Result<Printed> {
    let report = report?;
    let value = json!(report);
    let stdout = match page {
        Some(mut page) => {
            report.write(&mut page);
            page.into_text()
        }
        None => Page::json(&value),
    };
    let code = if value["ok"] == true { 0 } else { 1 };
    Ok(Printed { code, stdout, stderr: String::new() })
}

fn failure(error: &Error, json: bool) -> Printed {
    let code = if error.code == ErrorCode::InvalidRequest { 2 } else { 1 };
    if json {
        return Printed { code, stdout: Page::json(&json!({ "ok": false, "error": error })), stderr: String::new() };
    }
    Printed {
        code,
        stdout: String::new(),
        stderr: Page::verbatim(&format!("error: {error} [{}]", json!(error.code).as_str().unwrap_or_default())),
    }
}
