//! Keeps saved secrets out of the conversation. A secret can be hidden only once it has been decrypted, and a tool may
//! well print one that no server has needed yet. So all of them are read before the first text is masked.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ape_format::{PluginId, Result};
use ape_secrets::{Masker, Vault};

use crate::plugins::registry::Registry;

/// A keyring that is locked may wait for the user for a minute, and a conversation must not.
const KEYRING_PATIENCE: Duration = Duration::from_secs(2);

pub struct Masking {
    vault: Arc<Vault>,
    registry: Arc<Registry>,
    has_waited_for_keyring: AtomicBool,
    /// What is saved later becomes known as it is saved.
    has_read_all: AtomicBool,
}

impl Masking {
    pub fn new(vault: Arc<Vault>, registry: Arc<Registry>) -> Arc<Self> {
        Arc::new(Self {
            vault,
            registry,
            has_waited_for_keyring: AtomicBool::new(false),
            has_read_all: AtomicBool::new(false),
        })
    }

    /// Hides every plugin's secrets.
    pub async fn masker(&self) -> Arc<Masker> {
        self.read_once().await;
        self.vault.known.masker()
    }

    /// Hides the secrets of all other plugins.
    pub async fn masker_for(&self, reader: &PluginId) -> Arc<Masker> {
        self.read_once().await;
        self.vault.known.masker_for(reader)
    }

    async fn read_once(&self) {
        if self.has_read_all.load(Ordering::Relaxed) {
            return;
        }
        let has_read_all = if self.vault.has_key() {
            self.read_all().await.is_ok()
        } else {
            let patience =
                if self.has_waited_for_keyring.load(Ordering::Relaxed) { Duration::ZERO } else { KEYRING_PATIENCE };
            let read = tokio::time::timeout(patience, self.read_all()).await;
            self.has_waited_for_keyring.store(true, Ordering::Relaxed);
            read.is_ok_and(|read| read.is_ok())
        };
        self.has_read_all.store(has_read_all, Ordering::Relaxed);
    }

    /// The keyring is asked only if something is saved.
    async fn read_all(&self) -> Result<()> {
        for plugin in self.registry.all() {
            let (revisions, setups) = {
                let state = plugin.state();
                ([Some(state.current.revision.clone()), state.previous.clone()], state.setups.clone())
            };
            for revision in revisions.iter().flatten() {
                setups.read_secrets(revision).await?;
            }
        }
        Ok(())
    }
}
