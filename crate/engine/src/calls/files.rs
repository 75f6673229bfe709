//! Showing the user the files of an installed plugin or of a prepared package, and checking them.

use std::path::PathBuf;
use std::sync::Arc;

use ape_format::text::{decode, head, size, visible};
use ape_format::{Error, ErrorCode, Package, PluginId, Result, path};
use ape_store::Files;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use tokio_util::sync::CancellationToken;

use crate::api::*;
use crate::plugins::integrity::Integrity;
use crate::plugins::registry::Registry;
use crate::review::prepared::PreparedPackages;
use crate::task::{Storage, blocking, unless_cancelled};

const MAX_SHOWN_BYTES: u64 = 2 << 20;

pub struct FileCalls {
    pub(crate) registry: Arc<Registry>,
    pub(crate) prepared: Arc<PreparedPackages>,
    pub(crate) storage: Storage,
    pub(crate) integrity: Integrity,
}

struct Shown {
    package: Arc<Package>,
    files: Arc<Files>,
    root: PathBuf,
}

impl FileCalls {
    async fn find(&self, plugin_id: Option<PluginId>, operation_id: Option<String>) -> Result<Shown> {
        match (plugin_id, operation_id) {
            (Some(plugin_id), None) => {
                let revision = self.registry.get_in_order(&plugin_id).await?.current().revision.clone();
                let (package, root) = (revision.package.clone(), revision.snapshot.root().to_owned());
                let files = self.storage.run(move |store| store.files(&revision.snapshot).cloned()).await?;
                Ok(Shown { package, files, root })
            }
            (None, Some(operation_id)) => {
                let new = self.prepared.get(&operation_id)?;
                Ok(Shown { package: new.package.clone(), files: new.files.clone(), root: new.root.clone() })
            }
            _ => Err(Error::invalid_request("pluginId", "give either `pluginId` or `operationId`")),
        }
    }

    /// Without this call, a change is found only when the plugin is next used.
    pub async fn check(&self, _: EmptyRequest, cancel: CancellationToken) -> Result<EmptyReply> {
        let check_each = async {
            self.registry.after_earlier_changes().await;
            for plugin in self.registry.all().into_iter().filter(|plugin| plugin.run().is_some()) {
                self.integrity.stop_if_changed(&plugin).await?;
            }
            Ok(EmptyReply {})
        };
        unless_cancelled(&cancel, check_each).await
    }

    pub async fn read_icon(&self, request: IconRequest, _: CancellationToken) -> Result<IconReply> {
        // A plugin whose record is damaged has no icon, and that is no error.
        if let (Some(plugin_id), None) = (&request.plugin_id, &request.operation_id)
            && self.registry.get_in_order(plugin_id).await?.current().revision.package.display.icon.is_none()
        {
            return Ok(IconReply { data_url: None });
        }
        let Shown { package, files, root } = self.find(request.plugin_id, request.operation_id).await?;
        blocking(move || {
            if let Some(icon) = &package.display.icon
                && let Some(media_type) = path::image_type(icon)
                && files.get(icon).is_some_and(|file| file.size <= MAX_SHOWN_BYTES)
            {
                let encoded = BASE64_STANDARD.encode(files.read(&root, icon)?);
                return Ok(IconReply { data_url: Some(format!("data:{media_type};base64,{encoded}")) });
            }
            Ok(IconReply { data_url: None })
        })
        .await
    }

    pub async fn read_file(&self, request: ReadFileRequest, _: CancellationToken) -> Result<ReadFileReply> {
        let Shown { files, root, .. } = self.find(request.plugin_id.clone(), request.operation_id).await?;
        let Some(given) = request.path else {
            let list = files.list().iter();
            let list = list.map(|file| PackageFileInfo {
                path: file.path.clone(),
                size: file.size,
                executable: file.executable,
            });
            return Ok(ReadFileReply { files: Some(list.collect()), content: None });
        };
        let shown = head(&visible(&given), 256);
        let file = path::resolve("", &given).ok_or_else(|| {
            Error::new(ErrorCode::UnsafePath, format!("`{shown}` is outside the package.")).with("path", given.as_str())
        })?;
        if files.get(&file).is_some_and(|file| file.size > MAX_SHOWN_BYTES) {
            let message = format!("`{shown}` is larger than {}, so it is not shown.", size(MAX_SHOWN_BYTES));
            return Err(Error::new(ErrorCode::LimitExceeded, message).with("path", file));
        }
        let bytes = match request.plugin_id {
            Some(plugin_id) => {
                let plugin = self.registry.get(&plugin_id)?;
                self.integrity.read(&plugin, &plugin.current().revision, file).await?
            }
            None => blocking(move || files.read(&root, &file)).await?,
        };
        blocking(move || {
            let text =
                decode(&bytes).ok_or_else(|| Error::invalid_request("path", format!("`{shown}` is not text")))?;
            Ok(ReadFileReply { files: None, content: Some(text.into_owned()) })
        })
        .await
    }
}
