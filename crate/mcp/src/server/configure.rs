//! Changes to a server's saved values.

use std::sync::Arc;

use ape_format::Result;
use ape_secrets::{Asker, GivenValues, check_given};
use tokio::sync::RwLockWriteGuard;

use super::Server;
use super::sign_in::NoSignIn;
use crate::setup::AccountLock;

/// While this is held, no sign-in or refresh is under way, and later calls to the server wait.
pub struct SetupChange<'a> {
    server: &'a Arc<Server>,
    values: GivenValues,
    account: AccountLock<'a>,
    _no_sign_in: NoSignIn<'a>,
    _calls_wait: RwLockWriteGuard<'a, ()>,
}

impl Server {
    /// Checks `values` and does all the waiting that saving them needs: for the keyring, and for a sign-in or a
    /// refresh under way. Either of those belongs to the old destination, so neither may overlap the save.
    pub async fn prepare_to_configure(self: &Arc<Self>, values: GivenValues) -> Result<SetupChange<'_>> {
        check_given(&self.config.name, self.config.variables(), &values)?;
        let _calls_wait = self.setup.write().await;
        self.credentials.vault.prepare_to_save().await?;
        let _no_sign_in = self.sign_ins.end().await;
        let account = self.credentials.renewal.lock_account().await;
        Ok(SetupChange { server: self, values, account, _no_sign_in, _calls_wait })
    }
}

impl SetupChange<'_> {
    /// Saves the values, and connects again if the server may run. It waits only for the disk.
    pub async fn save(mut self, asker: Asker) -> Result<()> {
        let (pending, drops_account) =
            self.server.credentials.prepare_values(&self.server.config, &self.values, asker).await?;
        pending.save().await?;
        if drops_account {
            self.account.drop_unsaved();
        }
        self.server.reset();
        Ok(())
    }
}
