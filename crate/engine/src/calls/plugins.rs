//! Listing and changing installed plugins.

use std::collections::HashSet;
use std::sync::Arc;

use ape_format::Result;
use tokio_util::sync::CancellationToken;

use crate::api::*;
use crate::consent::{Consent, facts};
use crate::plugins::lifecycle::{Lifecycle, previous_revision};
use crate::plugins::registry::Registry;
use crate::status::Statuses;

pub struct PluginCalls {
    pub(crate) registry: Arc<Registry>,
    pub(crate) lifecycle: Arc<Lifecycle>,
    pub(crate) statuses: Statuses,
}

impl PluginCalls {
    pub async fn list(&self, _: EmptyRequest, _: CancellationToken) -> Result<PluginsReply> {
        tokio::join!(self.registry.after_earlier_installs(), self.registry.after_earlier_changes());
        Ok(PluginsReply { plugins: self.statuses.of(&self.registry.all()).await? })
    }

    pub async fn get(&self, request: PluginRequest, _: CancellationToken) -> Result<PluginReply> {
        let plugin = self.registry.get_in_order(&request.plugin_id).await.ok();
        Ok(PluginReply { plugin: self.statuses.of(plugin.as_slice()).await?.pop() })
    }

    pub async fn install(
        &self,
        request: InstallRequest,
        _: CancellationToken,
        consent: Consent,
    ) -> Result<ResultReply> {
        let InstallRequest { operation_id, selection, plugin_id } = request;
        let change = match plugin_id {
            Some(plugin_id) => self.lifecycle.update(&plugin_id, &operation_id, selection, &consent).await,
            None => self.lifecycle.install(&operation_id, selection).await,
        };
        self.statuses.reply_to(change).await
    }

    pub async fn describe_install(&self, request: InstallRequest) -> Result<Option<Confirmation>> {
        let Some(plugin_id) = &request.plugin_id else { return Ok(None) };
        // If the keyring is not available, the update itself will say so.
        let _ = self.lifecycle.unlock_for(&request.operation_id).await;
        let plugin = self.registry.get_in_order(plugin_id).await?;
        self.lifecycle.update_facts(&plugin, &request.operation_id, request.selection).map(Some)
    }

    pub async fn rollback(
        &self,
        request: PluginRequest,
        _: CancellationToken,
        consent: Consent,
    ) -> Result<ResultReply> {
        self.statuses.reply_to(self.lifecycle.rollback(&request.plugin_id, &consent).await).await
    }

    pub async fn describe_rollback(&self, request: PluginRequest) -> Result<Option<Confirmation>> {
        let plugin = self.registry.get_in_order(&request.plugin_id).await?;
        Ok(Some(facts::rollback(&plugin.id, &*previous_revision(&plugin)?)))
    }

    pub async fn enable(&self, request: PluginRequest, _: CancellationToken, consent: Consent) -> Result<ResultReply> {
        self.statuses.reply_to(self.lifecycle.enable(&request.plugin_id, &consent).await).await
    }

    pub async fn describe_enable(&self, request: PluginRequest) -> Result<Option<Confirmation>> {
        let plugin = self.registry.get_in_order(&request.plugin_id).await?;
        Ok(Some(facts::enable(&plugin.id, &plugin.current().revision)))
    }

    pub async fn disable(&self, request: PluginRequest, _: CancellationToken) -> Result<ResultReply> {
        self.statuses.reply_to(self.lifecycle.disable(&request.plugin_id).await).await
    }

    pub async fn uninstall(&self, request: PluginRequest, _: CancellationToken) -> Result<ResultReply> {
        self.statuses.reply_to(self.lifecycle.uninstall(&request.plugin_id).await).await
    }

    pub async fn configure_hooks(
        &self,
        request: ConfigureHooksRequest,
        _: CancellationToken,
        consent: Consent,
    ) -> Result<ResultReply> {
        self.statuses.reply_to(self.lifecycle.configure_hooks(&request.plugin_id, request.values, &consent).await).await
    }

    pub async fn describe_configure_hooks(&self, request: ConfigureHooksRequest) -> Result<Option<Confirmation>> {
        let loaded = self.registry.get_in_order(&request.plugin_id).await?.current();
        let settings = loaded.hook_settings()?;
        self.lifecycle.closing.run_until_cancelled(settings.credentials.load_key()).await;
        facts::configure_hooks(
            &request.plugin_id,
            &loaded.revision,
            &settings.config,
            &settings.credentials,
            &request.values,
        )
        .map(Some)
    }

    pub async fn assign_skill(&self, request: AssignRequest, _: CancellationToken) -> Result<ResultReply> {
        let AssignRequest { plugin_id, name, agent_ids } = request;
        let without_repeats = |ids: Vec<HostId>| {
            let mut seen = HashSet::new();
            ids.into_iter().map(|id| id.0).filter(|id| seen.insert(id.clone())).collect()
        };
        self.statuses.reply_to(self.lifecycle.assign(&plugin_id, name, agent_ids.map(without_repeats)).await).await
    }
}
