//! Windows has no way to confine an ordinary program without an administrator's help.

use std::io;

use super::paths::Paths;
use crate::process::Command;

pub const ENFORCES: &[&str] = &[];
pub const REMEDY: &str = "Run the plugin unconfined only if you trust it.";

pub enum Mechanism {}
pub enum Restrictions {}

impl Mechanism {
    pub fn new() -> Result<Self, String> {
        Err(format!("Plugins can be confined only on Linux and macOS. {REMEDY}"))
    }

    pub fn confine(&self, _command: Command, Paths { read: _read, write: _write }: &Paths, _network: bool) -> io::Result<Command> {
        match *self {}
    }
}
