//! Looking at sources and plugins. Nothing here changes what runs.

use std::sync::Arc;

use ape_format::{Error, Location, Result, path};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use tokio_util::sync::CancellationToken;

use crate::api::*;
use crate::changes::{self, Side};
use crate::{Engine, blocking};

const MAX_ICON_BYTES: u64 = 2 << 20;

impl Engine {
    pub async fn inspect_source(
        self: &Arc<Self>,
        request: SourceRequest,
        cancel: CancellationToken,
    ) -> Result<PreparedReply> {
        Ok(PreparedReply { prepared: self.prepare(request.source, &request.request_id.0, cancel).await?.reply() })
    }

    pub async fn discard_prepared(
        self: &Arc<Self>,
        request: DiscardRequest,
        _: CancellationToken,
    ) -> Result<EmptyReply> {
        self.shelf.discard(&request.operation_id).await;
        Ok(EmptyReply {})
    }

    pub async fn browse_source(
        self: &Arc<Self>,
        request: SourceRequest,
        cancel: CancellationToken,
    ) -> Result<BrowseReply> {
        let SourceRequest { source, request_id } = request;
        let (entries, scratch) =
            self.on_source(&request_id.0, cancel, move |_, job| ape_source::browse(&source, job)).await?;
        blocking(move || {
            drop(scratch);
            Ok(BrowseReply { entries })
        })
        .await
    }

    pub async fn review_update(
        self: &Arc<Self>,
        request: ReviewUpdateRequest,
        cancel: CancellationToken,
    ) -> Result<ReviewUpdateReply> {
        let plugin = self.plugin(&request.plugin_id)?;
        let source = request.source.unwrap_or_else(|| {
            let mut saved = plugin.current().revision.source.clone();
            if let Location::Git { commit, .. } = &mut saved.location {
                *commit = None;
            }
            saved
        });
        let new = self.prepare(source, &request.request_id.0, cancel).await?;
        let (operation_id, old, credentials) =
            (new.operation_id.clone(), plugin.current().revision.clone(), plugin.state.lock().credentials.clone());
        let compared = self.with_store(move |store| {
            let before = Side {
                source: &old.source,
                package: &old.package,
                files: store.files(&old.snapshot)?,
                root: old.snapshot.root(),
            };
            let after = Side { source: &new.source, package: &new.package, files: &new.files, root: &new.root };
            Ok(ReviewUpdateReply {
                changes: changes::between(&before, &after, &plugin.id, &credentials),
                prepared: new.reply(),
            })
        });
        let reply = compared.await;
        if reply.is_err() {
            self.shelf.discard(&operation_id).await;
        }
        reply
    }

    pub async fn list_plugins(self: &Arc<Self>, _: EmptyRequest, _: CancellationToken) -> Result<PluginsReply> {
        Ok(PluginsReply { plugins: self.statuses(self.all_plugins()).await? })
    }

    pub async fn get_plugin(self: &Arc<Self>, request: PluginRequest, _: CancellationToken) -> Result<PluginReply> {
        Ok(PluginReply { plugin: self.statuses(self.plugin(&request.plugin_id).into_iter().collect()).await?.pop() })
    }

    pub async fn read_icon(self: &Arc<Self>, request: IconRequest, _: CancellationToken) -> Result<IconReply> {
        let (package, files, root) = match (request.plugin_id, request.operation_id) {
            (Some(plugin_id), None) => {
                let revision = self.plugin(&plugin_id)?.current().revision.clone();
                let (package, root) = (revision.package.clone(), revision.snapshot.root().to_owned());
                (package, self.with_store(move |store| store.files(&revision.snapshot).cloned()).await?, root)
            }
            (None, Some(operation_id)) => {
                self.shelf.get(&operation_id).map(|new| (new.package.clone(), new.files.clone(), new.root.clone()))?
            }
            _ => return Err(Error::invalid_request("pluginId", "give either `pluginId` or `operationId`")),
        };
        blocking(move || {
            let icon = package
                .display
                .icon
                .as_deref()
                .filter(|icon| files.get(icon).is_some_and(|file| file.size <= MAX_ICON_BYTES));
            let Some((icon, kind)) = icon.and_then(|icon| Some((icon, path::image_type(icon)?))) else {
                return Ok(IconReply { data_url: None });
            };
            Ok(IconReply {
                data_url: Some(format!("data:{kind};base64,{}", BASE64_STANDARD.encode(files.read(&root, icon)?))),
            })
        })
        .await
    }
}
