//! What is saved for one server under one binding: its values, its OAuth state and its handshake.

use std::collections::BTreeMap;
use std::sync::Arc;

use ape_format::{Error, McpServer, Result, Secret, fingerprint};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::OwnedMutexGuard;

use crate::connect::Handshake;
use crate::mask::Mask;
use crate::oauth::{Account, Renewal};
use crate::resolve::Values;
use crate::values::{self, holds_secret};
use crate::{GivenValues, Losses, Vault};

/// Writes the record in one transaction.
pub type Persist = Box<dyn Fn(Value) -> BoxFuture<'static, Result<()>> + Send + Sync>;

/// A fingerprint of everything that decides where a saved value goes. Saved records are found by it, so the way it
/// is computed must never change.
pub fn binding(server: &McpServer, origin: &str) -> String {
    let defaults: Vec<_> =
        server.variables().iter().filter_map(|variable| Some((&variable.name, variable.default.as_ref()?))).collect();
    let oauth = server.oauth.clone().unwrap_or_default();
    let client = (oauth.client_id, oauth.client_secret, oauth.resource, oauth.metadata_url);
    let McpServer { r#type, command, args, env, cwd, url, headers, literal, .. } = server;
    let templates = serde_json::json!([r#type, command, args, env, cwd, url, headers, literal, defaults, client]);
    fingerprint(&[origin, &server.name, &templates.to_string()])
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    /// In the clear, so that a listing can say what is missing without the key.
    value_names: Vec<String>,
    values: Option<String>,
    account: Option<String>,
    signed_in: bool,
    /// Counts the sign-ins, any of which may be another user's.
    sign_ins: u64,
    handshake: Handshake,
}

pub struct Credentials {
    pub(crate) vault: Arc<Vault>,
    context: String,
    persist: Persist,
    record: Mutex<Record>,
    /// Held from reading the record to saving its change.
    writing: Arc<tokio::sync::Mutex<()>>,
    pub(crate) mask: Mask,
    pub(crate) renewal: Renewal,
}

/// New values that are encrypted and not yet saved. Nothing else changes the record while this is held.
pub struct PendingValues {
    credentials: Arc<Credentials>,
    record: Record,
    drops_account: bool,
    _writing: OwnedMutexGuard<()>,
}

impl PendingValues {
    /// What to write to the store.
    pub fn record(&self) -> Value {
        serde_json::json!(self.record)
    }

    /// Call this once the store has [`Self::record`].
    pub fn mark_saved(self) {
        *self.credentials.record.lock() = self.record;
    }
}

impl Credentials {
    /// `context` names the plugin and the binding.
    pub fn new(vault: Arc<Vault>, context: String, saved: Option<Value>, persist: Persist) -> Self {
        let record = Mutex::new(saved.and_then(|saved| serde_json::from_value(saved).ok()).unwrap_or_default());
        Self {
            vault,
            context,
            persist,
            record,
            writing: Arc::default(),
            mask: Mask::default(),
            renewal: Renewal::default(),
        }
    }

    fn context(&self, part: &str) -> String {
        format!("{}/{part}", self.context)
    }

    pub fn value_names(&self) -> Vec<String> {
        let record = self.record.lock();
        let is_readable =
            record.values.as_ref().is_some_and(|sealed| self.vault.may_open(&self.context("values"), sealed));
        if is_readable { record.value_names.clone() } else { Vec::new() }
    }

    pub fn is_signed_in(&self) -> bool {
        let record = self.record.lock();
        record.signed_in
            && record.account.as_ref().is_some_and(|sealed| self.vault.may_open(&self.context("account"), sealed))
    }

    /// Changes whenever values are saved, and whenever a sign-in begins or ends. A refresh leaves it as it is.
    pub(crate) fn setup_version(&self) -> String {
        let record = self.record.lock();
        serde_json::json!([record.values, record.signed_in, record.sign_ins]).to_string()
    }

    /// Gives a refresh under way a few seconds to be saved. A rotated token that is lost would end the sign-in.
    pub async fn finish_refresh(&self) {
        self.renewal.settled().await;
    }

    /// Does the waiting for the keyring that saving a value may need.
    pub async fn unlock(&self) -> Result<()> {
        self.vault.prepare_to_save().await
    }

    /// Does the waiting for the keyring that [`Self::losses`] needs, if anything is saved. A failure shows at the save.
    pub async fn load_key(&self) {
        let has_secrets = {
            let record = self.record.lock();
            record.values.is_some() || record.account.is_some()
        };
        if has_secrets {
            let _ = self.unlock().await;
        }
    }

    /// `text` without the secrets that have been read from this record.
    pub fn masked(&self, text: &str) -> String {
        self.mask.text(text)
    }

    pub(crate) fn handshake(&self) -> Handshake {
        self.record.lock().handshake
    }

    pub(crate) async fn remember_handshake(&self, handshake: Handshake) {
        let _writing = self.writing.lock().await;
        if self.handshake() != handshake
            && let Err(error) = self.save(|record| record.handshake = handshake).await
        {
            tracing::warn!("{error}");
        }
    }

    pub async fn values(&self, server: &McpServer) -> Result<Values> {
        let sealed = self.record.lock().values.clone();
        let values: Values = self.open("values", sealed).await?.unwrap_or_default();
        for (name, value) in &values {
            self.mask.add_value(value.expose(), server.variable(name).is_some_and(|variable| variable.is_secret()));
        }
        Ok(values)
    }

    /// The saved values that hold no secret. The keyring is asked only if there may be one.
    pub async fn readable_values(&self, server: &McpServer) -> Values {
        let is_readable = |name: &String| server.variable(name).is_some_and(|variable| !variable.is_secret());
        if !self.value_names().iter().any(is_readable) {
            return Values::new();
        }
        let mut values = self.values(server).await.unwrap_or_default();
        values.retain(|name, value| !holds_secret(server, name, value));
        values
    }

    /// Whether each of `values` is saved already. Call [`Self::load_key`] first.
    pub fn has_values(&self, values: &Values) -> bool {
        let saved = self.saved_now().0;
        values.iter().all(|(name, value)| saved.get(name) == Some(value))
    }

    /// What saving `given` would remove besides. Call [`Self::load_key`] first.
    pub fn losses(&self, server: &McpServer, given: &GivenValues) -> Result<Losses> {
        let (saved, account) = self.saved_now();
        Ok(values::outcome(server, &saved, account.as_ref(), given)?.losses)
    }

    /// What can be read without waiting for the keyring.
    fn saved_now(&self) -> (Values, Option<Account>) {
        let record = self.record.lock().clone();
        let open = |part: &str, sealed: Option<String>| self.vault.open_now(&self.context(part), &sealed?);
        let values = open("values", record.values).and_then(|bytes| serde_json::from_slice(&bytes).ok());
        (
            values.unwrap_or_default(),
            open("account", record.account).and_then(|bytes| serde_json::from_slice(&bytes).ok()),
        )
    }

    /// Merges `given` into the saved values. If that changes where the server's secrets go, the other secrets and the
    /// sign-in are dropped.
    pub async fn prepare_values(self: &Arc<Self>, server: &McpServer, given: &GivenValues) -> Result<PendingValues> {
        let _writing = self.writing.clone().lock_owned().await;
        let outcome = values::outcome(server, &self.values(server).await?, self.account().await?.as_ref(), given)?;
        let plain: BTreeMap<_, _> = outcome.values.iter().map(|(name, value)| (name, Secret::expose(value))).collect();
        let sealed = self.seal("values", &plain).await?;
        let mut record = self.record.lock().clone();
        (record.value_names, record.values) = (outcome.values.keys().cloned().collect(), Some(sealed));
        if outcome.drops_account {
            (record.account, record.signed_in) = (None, false);
        }
        Ok(PendingValues { credentials: self.clone(), record, drops_account: outcome.drops_account, _writing })
    }

    /// [`Self::prepare_values`], and the save. Says whether the account was dropped.
    pub async fn set_values(self: &Arc<Self>, server: &McpServer, given: &GivenValues) -> Result<bool> {
        let pending = self.prepare_values(server, given).await?;
        (self.persist)(pending.record()).await?;
        let drops_account = pending.drops_account;
        pending.mark_saved();
        Ok(drops_account)
    }

    pub(crate) async fn account(&self) -> Result<Option<Account>> {
        let sealed = self.record.lock().account.clone();
        let account: Option<Account> = self.open("account", sealed).await?;
        account.iter().flat_map(Account::secrets).for_each(|secret| self.mask.add(secret));
        Ok(account)
    }

    pub(crate) async fn set_account(&self, account: Option<&Account>) -> Result<()> {
        self.save_account(account, 0).await
    }

    pub(crate) async fn set_new_sign_in(&self, account: &Account) -> Result<()> {
        self.save_account(Some(account), 1).await
    }

    async fn save_account(&self, account: Option<&Account>, new_sign_ins: u64) -> Result<()> {
        let _writing = self.writing.lock().await;
        let sealed = match account {
            Some(account) => Some(self.seal("account", account).await?),
            None => None,
        };
        self.save(|record| {
            (record.account, record.signed_in) = (sealed, account.is_some_and(|account| account.grant.is_some()));
            record.sign_ins += new_sign_ins;
        })
        .await
    }

    async fn open<T: DeserializeOwned>(&self, part: &str, sealed: Option<String>) -> Result<Option<T>> {
        let Some(sealed) = sealed else { return Ok(None) };
        Ok(self.vault.open(&self.context(part), &sealed).await?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    async fn seal(&self, part: &str, value: &impl Serialize) -> Result<String> {
        self.vault.seal(&self.context(part), serde_json::to_vec(value).map_err(Error::internal)?).await
    }

    /// The record in memory changes only after the disk has it, so nothing is used before it is saved.
    async fn save(&self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut record = self.record.lock().clone();
        change(&mut record);
        (self.persist)(serde_json::to_value(&record).map_err(Error::internal)?).await?;
        *self.record.lock() = record;
        Ok(())
    }
}
