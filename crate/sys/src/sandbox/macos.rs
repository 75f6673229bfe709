//! On macOS the system's own `sandbox-exec` applies a Seatbelt profile, and then becomes the program.

use std::io;

use super::paths::Paths;
use super::seatbelt;
use crate::process::{Arguments, Command};

pub const ENFORCES: &[&str] = &["files", "network", "unix-sockets", "signals", "tracing"];
pub const REMEDY: &str =
    "An app that is itself sandboxed, as those from the App Store are, cannot confine plugins. Use a build that is not.";

pub struct Mechanism;
/// The whole confinement is in the command's arguments.
pub enum Restrictions {}

impl Mechanism {
    pub fn new() -> Result<Self, String> {
        Ok(Self)
    }

    pub fn confine(&self, command: Command, paths: &Paths, network: bool) -> io::Result<Command> {
        let mut arguments = seatbelt::arguments(paths, network);
        arguments.push(command.program.to_string_lossy().into_owned());
        match command.arguments {
            Arguments::List(list) => arguments.extend(list),
            Arguments::Raw(line) => arguments.push(line),
        }
        Ok(Command { program: "/usr/bin/sandbox-exec".into(), arguments: Arguments::List(arguments), ..command })
    }
}
