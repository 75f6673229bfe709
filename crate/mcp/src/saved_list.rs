//! The list of a lazy server's tools, kept so that they can be offered while it is not running.

use std::sync::Arc;

use ape_format::{Error, Result, fingerprint};
use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::Declared;
use crate::tools::Tools;

type Persist = Box<dyn Fn(String) -> BoxFuture<'static, Result<()>> + Send + Sync>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Entry {
    /// A fingerprint of everything under which the list was made.
    key: String,
    tools: Arc<Tools>,
}

pub struct SavedList {
    entry: Mutex<Option<Entry>>,
    persist: Persist,
}

impl SavedList {
    /// A text that cannot be read counts as none, so the server is started to list its tools again.
    pub fn new(saved: Option<&str>, persist: Persist) -> Self {
        Self { entry: Mutex::new(saved.and_then(|text| serde_json::from_str(text).ok())), persist }
    }

    pub fn in_memory() -> Self {
        Self::new(None, Box::new(|_| async { Ok(()) }.boxed()))
    }
}

impl Declared {
    /// A server may offer other tools after an update, with other values, to another user, or to a client that can
    /// do more.
    pub(crate) fn list_key(&self) -> String {
        let client = (self.host.elicit.is_some(), self.host.offers_roots);
        let circumstances = serde_json::json!([self.config, client]).to_string();
        fingerprint(&[&self.context.digest, &circumstances, &self.credentials.setup_version()])
    }

    pub(crate) fn saved_tools(&self) -> Option<Arc<Tools>> {
        let entry = self.context.saved_list.entry.lock().clone().filter(|_| self.host.is_lazy)?;
        (entry.key == self.list_key()).then_some(entry.tools)
    }

    /// `key` is the [`Self::list_key`] from when the connection was made. A failure only costs a start later on.
    pub(crate) async fn save_tools(&self, key: &str, tools: &Arc<Tools>) {
        if !self.host.is_lazy {
            return;
        }
        let (saved, credentials) = (self.context.saved_list.clone(), self.credentials.clone());
        let entry = Entry { key: key.to_owned(), tools: tools.clone() };
        let encode = move || {
            let earlier = saved.entry.lock().replace(entry.clone());
            let text = serde_json::to_string(&entry).ok().filter(|_| earlier != Some(entry))?;
            // The list is not encrypted, so that it can be read without the keyring. The empty text is no list.
            Some(if credentials.mask.has_long_secret(&text) { String::new() } else { text })
        };
        let outcome = match tokio::task::spawn_blocking(encode).await {
            Ok(Some(text)) => (self.context.saved_list.persist)(text).await,
            Ok(None) => Ok(()),
            Err(error) => Err(Error::internal(error)),
        };
        if let Err(error) = outcome {
            tracing::warn!("the tools of {} could not be saved: {error}", self.id);
        }
    }
}
