//! Finishes the migration to schema 4, whose store had no key with which to encrypt the queries of downloads.

use std::sync::Arc;

use ape_format::Result;
use ape_store::{PluginRecord, Store};

use crate::marketplaces::Marketplaces;
use crate::review::signed_addresses::{SignedAddresses, has_plain_secret};
use crate::task::Storage;

/// Without a keyring, the queries are hidden only in memory, and the next start tries again.
pub async fn encrypt(
    records: &mut [PluginRecord],
    marketplaces: &Marketplaces,
    signed: &SignedAddresses,
    storage: &Storage,
) -> Result<()> {
    let mut changed = Vec::new();
    for revision in records.iter_mut().flat_map(|record| record.previous.iter_mut().chain([&mut record.current])) {
        if has_plain_secret(&revision.source) {
            Arc::make_mut(revision).source = signed.seal(revision.source.clone()).await?;
            changed.push(revision.clone());
        }
    }
    let catalogues = marketplaces.all().await?;
    if signed.is_lasting() {
        let save = move |store: &Store| {
            changed.iter().try_for_each(|revision| store.replace_source(revision, &revision.source))?;
            catalogues.iter().try_for_each(|record| store.save_marketplace(record))?;
            store.mark_queries_encrypted()
        };
        storage.tidy(save).await;
    }
    Ok(())
}
