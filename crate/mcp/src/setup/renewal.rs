//! What the refreshes of one sign-in share.

use std::time::Duration;

use ape_format::Result;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;

use super::account::{Account, Grant};

pub type Refresh = Shared<BoxFuture<'static, Result<Option<Grant>>>>;

#[derive(Default)]
pub struct Renewal {
    pub under_way: Mutex<Option<Refresh>>,
    /// Held by whatever changes the account. It holds new tokens that could not be saved yet.
    pub unsaved: tokio::sync::Mutex<Option<Account>>,
    /// The server's latest `WWW-Authenticate`, which tells a sign-in where to go and what to ask for.
    challenge: Mutex<Option<String>>,
}

/// While this is held, no refresh runs and nothing else changes the account.
pub struct AccountLock<'a>(tokio::sync::MutexGuard<'a, Option<Account>>);

impl AccountLock<'_> {
    /// Forgets new tokens that could not be saved, because the saved record has just been replaced.
    pub fn drop_unsaved(&mut self) {
        *self.0 = None;
    }
}

impl Renewal {
    pub fn note_challenge(&self, challenge: &str) {
        *self.challenge.lock() = Some(challenge.to_owned()).filter(|challenge| !challenge.is_empty());
    }

    pub fn challenge(&self) -> Option<String> {
        self.challenge.lock().clone()
    }

    pub async fn lock_account(&self) -> AccountLock<'_> {
        AccountLock(self.unsaved.lock().await)
    }

    /// Runs `change` with no refresh under way.
    pub async fn exclusively<T>(&self, change: impl Future<Output = Result<T>>) -> Result<T> {
        let mut lock = self.lock_account().await;
        let value = change.await?;
        lock.drop_unsaved();
        Ok(value)
    }

    /// Gives a refresh under way the chance to be saved.
    pub async fn settled(&self) {
        let under_way = self.under_way.lock().clone();
        if let Some(refresh) = under_way {
            let _ = tokio::time::timeout(Duration::from_secs(5), refresh).await;
        }
    }
}
