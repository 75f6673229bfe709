//! What is saved for one server, or for one plugin's hooks, under one binding.

use std::collections::BTreeMap;
use std::sync::Arc;

use ape_format::{Error, PluginId, Result, Secret, Variable};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::OwnedMutexGuard;

use crate::change::{Asker, holds_secret};
use crate::given::Values;
use crate::mask::Mask;
use crate::vault::Vault;

/// Writes the record in one transaction.
pub type Persist = Box<dyn Fn(Value) -> BoxFuture<'static, Result<()>> + Send + Sync>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    /// In the clear, so that a listing can say what is missing without the key.
    value_names: Vec<String>,
    values: Option<String>,
    /// A sign-in's client and tokens.
    account: Option<String>,
    signed_in: bool,
    /// Counts the sign-ins, any of which may be another user's.
    sign_ins: u64,
    /// What the owner keeps beside the secrets. It is not encrypted.
    #[serde(flatten)]
    notes: BTreeMap<String, Value>,
}

pub struct Secrets {
    pub vault: Arc<Vault>,
    /// Knows the secrets that have been read from this record.
    pub mask: Mask,
    owner: PluginId,
    binding: String,
    persist: Persist,
    record: Mutex<Record>,
    /// Held from reading the record to saving its change.
    writing: Arc<tokio::sync::Mutex<()>>,
}

/// A change that is not yet saved. Nothing else changes the record while this is held.
pub struct PendingValues {
    secrets: Arc<Secrets>,
    record: Record,
    _writing: OwnedMutexGuard<()>,
}

impl PendingValues {
    pub async fn set_values(&mut self, variables: &[Variable], values: &Values) -> Result<()> {
        let plain: BTreeMap<_, _> = values.iter().map(|(name, value)| (name, Secret::expose(value))).collect();
        self.record.values = Some(self.secrets.seal("values", &plain).await?);
        self.record.value_names = values.keys().cloned().collect();
        self.secrets.hide_values(variables, values);
        Ok(())
    }

    pub fn drop_account(&mut self) {
        (self.record.account, self.record.signed_in) = (None, false);
    }

    /// `is_new_sign_in` is false where only its tokens were renewed.
    pub async fn set_account(
        &mut self,
        account: &impl Serialize,
        has_tokens: bool,
        is_new_sign_in: bool,
    ) -> Result<()> {
        self.record.account = Some(self.secrets.seal("account", account).await?);
        self.record.signed_in = has_tokens;
        self.record.sign_ins += u64::from(is_new_sign_in);
        Ok(())
    }

    pub fn set_note(&mut self, name: &str, note: Value) {
        self.record.notes.insert(name.to_owned(), note);
    }

    /// The record in memory changes only after the disk has it, so nothing is used before it is saved.
    pub async fn save(self) -> Result<()> {
        (self.secrets.persist)(self.record()).await?;
        self.mark_saved();
        Ok(())
    }

    /// For a caller that writes the record in a transaction of its own.
    pub fn record(&self) -> Value {
        serde_json::json!(self.record)
    }

    /// Call this once the store has [`Self::record`].
    pub fn mark_saved(self) {
        *self.secrets.record.lock() = self.record;
    }
}

impl Secrets {
    /// The record opens only for the same `owner` and `binding`.
    pub fn new(
        vault: Arc<Vault>,
        owner: PluginId,
        binding: String,
        saved: Option<Value>,
        persist: Persist,
    ) -> Arc<Self> {
        let record = Mutex::new(saved.and_then(|saved| serde_json::from_value(saved).ok()).unwrap_or_default());
        Arc::new(Self { vault, mask: Mask::default(), owner, binding, persist, record, writing: Arc::default() })
    }

    fn context(&self, part: &str) -> String {
        format!("{}/{}/{part}", self.owner, self.binding)
    }

    pub async fn begin_change(self: &Arc<Self>) -> PendingValues {
        let _writing = self.writing.clone().lock_owned().await;
        PendingValues { secrets: self.clone(), record: self.record.lock().clone(), _writing }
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
    pub fn version(&self) -> String {
        let record = self.record.lock();
        serde_json::json!([record.values, record.signed_in, record.sign_ins]).to_string()
    }

    pub fn note<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.record.lock().notes.get(name)?).ok()
    }

    /// Does the waiting for the keyring that the methods named `_now` need. A failure shows at the save.
    pub async fn load_key(&self) {
        let has_secrets = {
            let record = self.record.lock();
            record.values.is_some() || record.account.is_some()
        };
        if has_secrets {
            let _ = self.vault.prepare_to_save().await;
        }
    }

    pub async fn values(&self, variables: &[Variable]) -> Result<Values> {
        let sealed = self.record.lock().values.clone();
        let values: Values = self.open("values", sealed).await?.unwrap_or_default();
        self.hide_values(variables, &values);
        Ok(values)
    }

    /// The saved values that hold no secret. The keyring is asked only if there may be one.
    pub async fn readable_values(&self, variables: &[Variable]) -> Values {
        let saved = self.value_names();
        if !variables.iter().any(|variable| saved.contains(&variable.name) && !variable.is_secret()) {
            return Values::new();
        }
        let mut values = self.values(variables).await.unwrap_or_default();
        values.retain(|name, value| !holds_secret(variables, name, value));
        values
    }

    pub fn values_now(&self) -> Values {
        let sealed = self.record.lock().values.clone();
        self.open_now("values", sealed).unwrap_or_default()
    }

    /// Whether each of `values` is saved already, as far as `asker` may know.
    pub fn has_values_now(&self, variables: &[Variable], values: &Values, asker: Asker) -> bool {
        let saved = self.values_now();
        values.iter().all(|(name, value)| {
            saved.get(name) == Some(value) && (asker == Asker::Host || !holds_secret(variables, name, value))
        })
    }

    pub async fn account<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let sealed = self.record.lock().account.clone();
        self.open("account", sealed).await
    }

    pub fn account_now<T: DeserializeOwned>(&self) -> Option<T> {
        let sealed = self.record.lock().account.clone();
        self.open_now("account", sealed)
    }

    /// Keeps a sign-in's token out of every text from now on.
    pub fn hide_token(&self, token: &str) {
        self.mask.add(token);
        self.vault.known.add_token(&self.owner, token);
    }

    fn hide_values(&self, variables: &[Variable], values: &Values) {
        for (name, value) in values {
            let is_secret = variables.iter().any(|variable| variable.name == *name && variable.is_secret());
            self.mask.add_value(value.expose(), is_secret);
            self.vault.known.add_value(&self.owner, value.expose(), is_secret);
        }
    }

    async fn open<T: DeserializeOwned>(&self, part: &str, sealed: Option<String>) -> Result<Option<T>> {
        let Some(sealed) = sealed else { return Ok(None) };
        Ok(self.vault.open(&self.context(part), &sealed).await?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    fn open_now<T: DeserializeOwned>(&self, part: &str, sealed: Option<String>) -> Option<T> {
        serde_json::from_slice(&self.vault.open_now(&self.context(part), &sealed?)?).ok()
    }

    async fn seal(&self, part: &str, value: &impl Serialize) -> Result<String> {
        self.vault.seal(&self.context(part), serde_json::to_vec(value).map_err(Error::internal)?).await
    }
}
