//! The values that come with a pasted or imported server. They are saved in the transaction that installs it.

use std::collections::HashMap;
use std::sync::Arc;

use ape_format::{PluginId, Result, Selection};
use ape_mcp::{Credentials, binding};
use ape_secrets::{Asker, PendingValues, given_texts};
use ape_store::ServerRecord;

use super::loader::Loader;
use super::plugin::Plugin;
use crate::review::prepared::PreparedPackage;

#[derive(Default)]
pub struct SuppliedSetup {
    /// By binding.
    pending: Vec<(String, Arc<Credentials>, PendingValues)>,
}

impl SuppliedSetup {
    /// Encrypts the values of `new`, merged into those that `existing` has under the same bindings.
    pub async fn prepare(
        loader: &Loader,
        plugin_id: &PluginId,
        new: &PreparedPackage,
        existing: &HashMap<String, Arc<Credentials>>,
        asker: Asker,
    ) -> Result<Self> {
        let mut pending = Vec::new();
        for (server, values) in new.supplied_values() {
            let binding = binding(server, new.source.origin());
            let credentials = existing
                .get(&binding)
                .cloned()
                .unwrap_or_else(|| Credentials::new(loader.secrets(plugin_id, binding.clone(), None)));
            let (values, _) = credentials.prepare_values(server, &given_texts(values.clone()), asker).await?;
            pending.push((binding, credentials, values));
        }
        Ok(Self { pending })
    }

    pub fn records(&self) -> HashMap<String, ServerRecord> {
        self.pending.iter().map(|(binding, _, values)| (binding.clone(), values.record())).collect()
    }

    /// Call this once the store has [`Self::records`].
    pub fn mark_saved(self, credentials_by_binding: &mut HashMap<String, Arc<Credentials>>) {
        for (binding, credentials, values) in self.pending {
            values.mark_saved();
            credentials_by_binding.insert(binding, credentials);
        }
    }
}

/// Whether installing `new` would only give a second copy of `plugin`, with the same values.
pub fn is_copy_of(plugin: &Plugin, new: &PreparedPackage, selection: &Selection, asker: Asker) -> bool {
    let state = plugin.state();
    let current = &state.current.revision;
    let has_values = |(server, values)| {
        state
            .setups
            .servers
            .get(&binding(server, new.source.origin()))
            .is_some_and(|saved| saved.has_values_now(server.variables(), values, asker))
    };
    new.source.is_config()
        && (&current.digest, &current.package.name, &current.selection) == (&new.digest, &new.package.name, selection)
        && current.source.is_config()
        && new.supplied_values().all(has_values)
}
