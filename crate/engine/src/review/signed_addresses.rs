//! Treats the query of a download's address as a secret, since a signature there gives access to anyone who has it.
//!
//! Outside a fetch, the address has `?sealed=` and the encrypted query in its place. That form is what is stored and
//! what replies hold, and a request may give it back. It opens only for the same address.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use ape_format::{CatalogueEntry, Error, Location, Result, Source};
use ape_secrets::Vault;
use tokio::time::timeout;
use url::form_urlencoded;

const SEALED: &str = "sealed";
/// These only choose a file or its form.
const PUBLIC_KEYS: [&str; 10] =
    ["dl", "download", "format", "inline", "path", "raw", "ref", "ref_type", "v", "version"];
/// An install must not hang on a keyring that waits for the user.
const KEYRING_PATIENCE: Duration = Duration::from_secs(5);

pub struct SignedAddresses {
    vault: Arc<Vault>,
    /// Stands in where there is no keyring. What it seals opens only until the engine closes.
    passing_vault: Vault,
}

/// The address and its query, if the source is a download that has one.
fn split(source: &Source) -> Option<(&str, &str)> {
    let Location::Archive { url, .. } = &source.location else { return None };
    url.split_once('?')
}

fn with_query(source: &Source, query: &str) -> Source {
    let mut changed = source.clone();
    if let Location::Archive { url, .. } = &mut changed.location {
        *url = format!("{}?{query}", source.place());
    }
    changed
}

pub fn has_plain_secret(source: &Source) -> bool {
    let is_public = |key: &str| key == SEALED || PUBLIC_KEYS.contains(&key);
    split(source).is_some_and(|(_, query)| form_urlencoded::parse(query.as_bytes()).any(|(key, _)| !is_public(&key)))
}

impl SignedAddresses {
    pub fn new(vault: Arc<Vault>) -> Result<Self> {
        Ok(Self { vault, passing_vault: Vault::with_random_key()? })
    }

    /// Whether what has been sealed so far will open after a restart.
    pub fn is_lasting(&self) -> bool {
        self.vault.has_key()
    }

    pub async fn seal(&self, mut source: Source) -> Result<Source> {
        self.seal_all(vec![&mut source]).await?;
        Ok(source)
    }

    pub async fn seal_entries(&self, entries: &mut [CatalogueEntry]) -> Result<()> {
        self.seal_all(entries.iter_mut().filter_map(|entry| entry.source.as_mut()).collect()).await
    }

    /// Sources with the same address stay equal. A keyring that fails is not waited for a second time.
    async fn seal_all(&self, sources: Vec<&mut Source>) -> Result<()> {
        let (mut done, mut has_keyring_failed) = (HashMap::new(), false);
        for source in sources.into_iter().filter(|source| has_plain_secret(source)) {
            let Some((address, query)) = split(source) else { continue };
            let key = (address.to_owned(), query.to_owned());
            if !done.contains_key(&key) {
                let lasting = if has_keyring_failed {
                    None
                } else {
                    timeout(KEYRING_PATIENCE, self.vault.seal(address, query.into())).await.ok().and_then(Result::ok)
                };
                has_keyring_failed = lasting.is_none();
                let sealed = match lasting {
                    Some(sealed) => sealed,
                    None => self.passing_vault.seal(address, query.into()).await?,
                };
                done.insert(
                    key.clone(),
                    form_urlencoded::Serializer::new(String::new()).append_pair(SEALED, &sealed).finish(),
                );
            }
            *source = with_query(source, &done[&key]);
        }
        Ok(())
    }

    /// The source with the query that it was first given with.
    pub async fn open(&self, source: Source) -> Result<Source> {
        let Some((address, query)) = split(&source) else { return Ok(source) };
        let Some((_, sealed)) = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == SEALED) else {
            return Ok(source);
        };
        let opened = match self.passing_vault.open_now(address, &sealed) {
            None => self.vault.open(address, &sealed).await?,
            opened => opened,
        };
        let lost = || {
            Error::invalid_request(
                "source",
                "the signed part of its address can no longer be read, so give the whole address again",
            )
        };
        Ok(with_query(&source, &String::from_utf8_lossy(&opened.ok_or_else(lost)?)))
    }
}
