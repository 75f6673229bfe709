//! Keeps the bearer live. One refresh serves all who wait, outlives a caller that gives up, and is
//! saved before it is used: a rotated refresh token that is lost or sent twice ends the whole grant.

use std::sync::Arc;

use ape_format::{Error, ErrorCode, Result};
use ape_net::HttpClient;
use futures::FutureExt;

use url::Url;

use super::token::Failure;

use crate::host::HostClient;
use crate::setup::{Account, Credentials, Grant, Refresh};

/// The access token to send, if the user is signed in. `rejected` is one that the server just refused.
pub async fn bearer(
    credentials: &Arc<Credentials>,
    http: &HttpClient,
    server_url: &Url,
    host_client: Option<&HostClient>,
    rejected: Option<&str>,
) -> Result<Option<String>> {
    let grant =
        if credentials.is_signed_in() { credentials.account().await?.and_then(|account| account.grant) } else { None };
    let Some(grant) = grant.filter(|grant| grant.is_for(server_url)) else { return Ok(None) };
    let is_rejected = rejected == Some(grant.access_token.as_str());
    let is_due = grant.refresh_token.is_some() && grant.is_due();
    if !is_rejected && !is_due {
        return Ok(Some(grant.access_token));
    }
    let refresh = credentials
        .renewal
        .under_way
        .lock()
        .get_or_insert_with(|| {
            start(credentials.clone(), http.clone(), host_client.cloned(), grant.access_token.clone())
        })
        .clone();
    match refresh.await {
        // During an outage, a token that is only due may still work.
        Err(error) if !is_rejected && error.code == ErrorCode::ServerUnavailable => Ok(Some(grant.access_token)),
        Err(error) => Err(error),
        // The user may have signed in to another address while this waited.
        Ok(renewed) => Ok(renewed.filter(|grant| grant.is_for(server_url)).map(|grant| grant.access_token)),
    }
}

fn start(credentials: Arc<Credentials>, http: HttpClient, host_client: Option<HostClient>, stale: String) -> Refresh {
    let task = tokio::spawn(async move {
        let renewed = refresh(&credentials, &http, host_client.as_ref(), &stale).await;
        credentials.renewal.under_way.lock().take();
        renewed
    });
    task.map(|joined| joined.map_err(Error::internal).flatten()).boxed().shared()
}

async fn refresh(
    credentials: &Credentials,
    http: &HttpClient,
    host_client: Option<&HostClient>,
    stale: &str,
) -> Result<Option<Grant>> {
    let mut unsaved = credentials.renewal.unsaved.lock().await;
    if unsaved.is_none() {
        let Some((mut account, grant)) =
            credentials.account().await?.and_then(|account| account.grant.clone().map(|grant| (account, grant)))
        else {
            return Ok(None);
        };
        if grant.access_token != stale {
            return Ok(Some(grant));
        }
        // The app may have been given a new secret since the user signed in.
        if let Some(client) = host_client.filter(|client| client.client_id.as_ref() == Some(&account.client_id)) {
            account.client_secret = client.client_secret.as_ref().map(|secret| secret.expose().to_owned());
            account.secrets().for_each(|secret| credentials.hide_token(secret));
        }
        let renewed = match &grant.refresh_token {
            Some(token) => {
                account.request_tokens(http, &[("grant_type", "refresh_token"), ("refresh_token", token)], &grant).await
            }
            None => Err(Failure::Grant("the server gave no refresh token".to_owned())),
        };
        match renewed {
            Ok(grant) => *unsaved = Some(Account { grant: Some(grant), ..account }),
            Err(Failure::Other(why)) => {
                return Err(Error::new(
                    ErrorCode::ServerUnavailable,
                    format!("The sign-in could not be renewed just now ({why}). It is kept; try again."),
                ));
            }
            Err(ref failure @ (Failure::Grant(ref why) | Failure::Client(ref why))) => {
                credentials.set_account(account.after(failure).as_ref()).await?;
                return Err(Error::new(
                    ErrorCode::AuthRequired,
                    format!("The sign-in has ended ({why}). Sign in again."),
                ));
            }
        }
    }
    credentials.set_account(unsaved.as_ref()).await?;

    Ok(unsaved.take().and_then(|account| account.grant))
}
