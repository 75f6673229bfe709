//! Tells whether new values would send a server's secrets somewhere else.

use ape_format::runner::code_arguments;
use ape_format::{McpServer, Variable};
use ape_secrets::addresses::{hosts, is_address, without_secrets};
use ape_secrets::{Recipient, Values};

use super::filler::Filler;

pub struct ServerRecipient<'a>(pub &'a McpServer);

impl Recipient for ServerRecipient<'_> {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn variables(&self) -> &[Variable] {
        self.0.variables()
    }

    /// The destination is the remote server's origin, or a local server's program and the hosts that it is given.
    fn has_moved(&self, before: &Values, after: &Values) -> bool {
        let server = self.0;
        let (old, new) = (Filler::without_folders(server, before), Filler::without_folders(server, after));
        let differs =
            |template: &str, essence: fn(&str) -> String| essence(&old.fill(template)) != essence(&new.fill(template));
        let args = server.args.as_deref().unwrap_or_default();
        let code = code_arguments(&new.fill(server.command.as_deref().unwrap_or_default()), args);
        let mut program = server.command.iter().chain(&server.cwd).chain(code.iter().map(|position| &args[*position]));

        // An argument's name is the option before it, or the one that it starts with.
        let options =
            std::iter::once("").chain(args.iter().map(|word| if word.starts_with('-') { word.as_str() } else { "" }));
        let named_args =
            options.zip(args).map(|(option, word)| (word.split_once('=').map_or(option, |(own, _)| own), word));
        let named_env = server.env.iter().flatten().map(|(name, template)| (name.as_str(), template));
        let addresses = named_args.chain(named_env).filter(|(name, template)| {
            is_address(name, template, &old.fill(template)) || is_address(name, template, &new.fill(template))
        });
        program.any(|template| differs(template, without_secrets))
            || server.url.iter().chain(addresses.map(|(_, template)| template)).any(|template| differs(template, hosts))
    }
}
