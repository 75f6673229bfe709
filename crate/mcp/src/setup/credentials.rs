//! What is saved for one server under one binding: its values and its sign-in.

use std::ops::Deref;
use std::sync::Arc;

use ape_format::{McpServer, Result, fingerprint};
use ape_secrets::{Asker, Change, GivenValues, Losses, PendingValues, Secrets, Values};

use super::account::Account;
use super::destination::ServerRecipient;
use super::filler::{Filler, check_values};
use super::renewal::Renewal;

/// A fingerprint of everything that decides where a saved value goes. Saved records are found by it, so the way it
/// is computed must never change.
pub fn binding(server: &McpServer, origin: &str) -> String {
    let defaults: Vec<_> =
        server.variables().iter().filter_map(|variable| Some((&variable.name, variable.default.as_ref()?))).collect();
    let oauth = server.oauth.clone().unwrap_or_default();
    let client = (oauth.client_id, oauth.client_secret, oauth.resource, oauth.metadata_url);
    let McpServer { r#type, command, args, env, cwd, url, headers, literal, .. } = server;
    let templates = (r#type, command, args, env, cwd, url, headers, literal, defaults, client);
    fingerprint(&[origin, &server.name, &serde_json::to_string(&templates).unwrap_or_default()])
}

pub struct Credentials {
    secrets: Arc<Secrets>,
    pub(crate) renewal: Renewal,
}

impl Deref for Credentials {
    type Target = Arc<Secrets>;

    fn deref(&self) -> &Self::Target {
        &self.secrets
    }
}

impl Credentials {
    pub fn new(secrets: Arc<Secrets>) -> Arc<Self> {
        Arc::new(Self { secrets, renewal: Renewal::default() })
    }

    /// Gives a refresh under way a few seconds to be saved. A rotated token that is lost would end the sign-in.
    pub async fn finish_refresh(&self) {
        self.renewal.settled().await;
    }

    /// Reads all that is saved, which makes its secrets known to the masks.
    pub async fn read_secrets(&self, server: &McpServer) -> Result<()> {
        self.values(server.variables()).await?;
        self.account().await.map(drop)
    }

    /// What saving `given` would remove besides. Call [`Secrets::load_key`] first.
    pub fn losses(&self, server: &McpServer, given: &GivenValues, asker: Asker) -> Result<Losses> {
        let account: Option<Account> = self.account_now();
        let (change, drops_account) = plan(server, &self.values_now(), account.as_ref(), given, asker)?;
        let sign_in = drops_account && account.is_some_and(|account| account.grant.is_some());
        Ok(Losses { variables: change.lost_variables, sign_in })
    }

    /// Merges `given` into the saved values. If that changes where the server's secrets go, the other secrets and the
    /// account are dropped. It also says whether the account is.
    pub async fn prepare_values(
        &self,
        server: &McpServer,
        given: &GivenValues,
        asker: Asker,
    ) -> Result<(PendingValues, bool)> {
        let mut pending = self.begin_change().await;
        let (saved, account) = (self.values(server.variables()).await?, self.account().await?);
        let (change, drops_account) = plan(server, &saved, account.as_ref(), given, asker)?;
        pending.set_values(server.variables(), &change.after).await?;
        if drops_account {
            pending.drop_account();
        }
        Ok((pending, drops_account))
    }

    pub(crate) async fn account(&self) -> Result<Option<Account>> {
        let account: Option<Account> = self.secrets.account().await?;
        account.iter().flat_map(Account::secrets).for_each(|secret| self.hide_token(secret));
        Ok(account)
    }

    pub(crate) async fn set_account(&self, account: Option<&Account>) -> Result<()> {
        self.save_account(account, false).await
    }

    pub(crate) async fn set_new_sign_in(&self, account: &Account) -> Result<()> {
        self.save_account(Some(account), true).await
    }

    async fn save_account(&self, account: Option<&Account>, is_new_sign_in: bool) -> Result<()> {
        let mut pending = self.begin_change().await;
        match account {
            Some(account) => {
                account.secrets().for_each(|secret| self.hide_token(secret));
                pending.set_account(account, account.grant.is_some(), is_new_sign_in).await?;
            }
            None => pending.drop_account(),
        }
        pending.save().await
    }
}

/// The change, and whether it drops the account, which may be only a registered client.
fn plan(
    server: &McpServer,
    saved: &Values,
    account: Option<&Account>,
    given: &GivenValues,
    asker: Asker,
) -> Result<(Change, bool)> {
    let change = Change::new(&ServerRecipient(server), saved, given, asker)?;
    check_values(server, &change.after)?;
    let address = |values| Filler::without_folders(server, values).url().ok();
    let grant = account.and_then(|account| account.grant.as_ref());
    let leaves_grant = match (grant, address(&change.before), address(&change.after)) {
        // The grant names the saved address, so comparing with it would also test a guess at a secret in its path.
        (Some(grant), Some(old), Some(new)) => old.path() != new.path() && !(grant.covers(&new) && grant.covers(&old)),
        _ => false,
    };
    let drops_account = change.has_moved || leaves_grant;
    Ok((change, drops_account))
}
