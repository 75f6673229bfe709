//! Encrypts records with AES-256-GCM under one key, which the host gives or the OS keyring holds.

use std::sync::OnceLock;
use std::time::Duration;

use ape_format::{Error, ErrorCode, Result};
use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::sync::{Mutex, oneshot};

use crate::known::KnownSecrets;

/// This is long enough for the user to answer an unlock prompt.
const KEYRING_TIMEOUT: Duration = Duration::from_secs(60);

type Answer = Result<Option<[u8; 32]>, String>;

enum Keyring {
    Unasked,
    /// A request is under way. It outlives a caller that times out, so that the user never sees a second prompt.
    Asking(oneshot::Receiver<Answer>),
    HasNoKey,
    /// The keyring failed for this reason. It is not asked again until a user's action calls `retry_keyring`.
    Refused(String),
}

pub struct Vault {
    /// The secrets that have been read or saved since the engine opened.
    pub known: KnownSecrets,
    key: OnceLock<RandomizedNonceKey>,
    keyring: Mutex<Keyring>,
    service: String,
    account: String,
}

impl Vault {
    pub fn new(key: Option<[u8; 32]>, app_name: &str, store_id: &str) -> Result<Self> {
        let key = match key {
            Some(key) => OnceLock::from(cipher(&key)?),
            None => OnceLock::new(),
        };
        Ok(Self {
            known: KnownSecrets::default(),
            key,
            keyring: Mutex::new(Keyring::Unasked),
            service: app_name.to_owned(),
            account: format!("plugin-store-{store_id}"),
        })
    }

    /// Its key is kept nowhere, so what it seals cannot be opened once it is dropped.
    pub fn with_random_key() -> Result<Self> {
        let mut key = [0; 32];
        aws_lc_rs::rand::fill(&mut key).map_err(Error::internal)?;
        Self::new(Some(key), "", "")
    }

    /// Encrypts `bytes`. The result opens only with the same `context`, so it cannot be moved to
    /// another server's record.
    pub async fn seal(&self, context: &str, mut bytes: Vec<u8>) -> Result<String> {
        let nonce =
            self.unlock().await?.seal_in_place_append_tag(Aad::from(context), &mut bytes).map_err(Error::internal)?;
        Ok(BASE64_STANDARD.encode([&nonce.as_ref()[..], &bytes].concat()))
    }

    /// Whether anything can be encrypted or decrypted without waiting for the keyring.
    pub fn has_key(&self) -> bool {
        self.key.get().is_some()
    }

    /// Does the waiting for the keyring that saving a value may need.
    pub async fn prepare_to_save(&self) -> Result<()> {
        self.unlock().await.map(drop)
    }

    /// Returns the key, and creates it in the keyring if there is none yet.
    async fn unlock(&self) -> Result<&RandomizedNonceKey> {
        self.retry_keyring().await;
        self.key(true).await?.ok_or_else(|| unavailable("it kept no key"))
    }

    /// Decrypts `sealed`. Returns `None` if that is not possible, as when the key that sealed it is gone.
    pub async fn open(&self, context: &str, sealed: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.key(false).await?.and_then(|key| unseal(key, context, sealed)))
    }

    /// Like [`Self::open`], but `None` also if the key has not been read yet.
    pub fn open_now(&self, context: &str, sealed: &str) -> Option<Vec<u8>> {
        unseal(self.key.get()?, context, sealed)
    }

    /// Returns false only if `sealed` is already known to be impossible to decrypt. It never asks the keyring.
    pub fn may_open(&self, context: &str, sealed: &str) -> bool {
        match self.key.get() {
            Some(key) => unseal(key, context, sealed).is_some(),
            None => !self.keyring.try_lock().is_ok_and(|keyring| matches!(*keyring, Keyring::HasNoKey)),
        }
    }

    /// Forgets an earlier refusal. Call this when the user acts, as they may have unlocked the keyring since.
    pub async fn retry_keyring(&self) {
        if let Ok(mut keyring) = self.keyring.try_lock()
            && matches!(*keyring, Keyring::Refused(_))
        {
            *keyring = Keyring::Unasked;
        }
    }

    async fn key(&self, create: bool) -> Result<Option<&RandomizedNonceKey>> {
        let mut keyring = self.keyring.lock().await;
        while self.key.get().is_none() {
            *keyring = match &mut *keyring {
                Keyring::Refused(why) => return Err(unavailable(why)),
                Keyring::HasNoKey if !create => break,
                Keyring::Unasked | Keyring::HasNoKey => Keyring::Asking(self.ask(create)?),
                Keyring::Asking(receiver) => {
                    let Ok(received) = tokio::time::timeout(KEYRING_TIMEOUT, receiver).await else {
                        return Err(unavailable("it does not answer; it may be waiting to be unlocked"));
                    };
                    // The channel closes without an answer if the keyring's thread panics.
                    let answer: Answer = received.unwrap_or_else(|_| Err("it failed".to_owned()));
                    match answer {
                        Err(why) => Keyring::Refused(why),
                        Ok(None) => Keyring::HasNoKey,
                        Ok(Some(key)) => {
                            let _ = self.key.set(cipher(&key)?);
                            Keyring::Unasked
                        }
                    }
                }
            };
        }
        Ok(self.key.get())
    }

    /// Asks the keyring on a separate thread, so that an unanswered prompt does not hold up `close()`.
    fn ask(&self, create: bool) -> Result<oneshot::Receiver<Answer>> {
        let (reply, answer) = oneshot::channel();
        let (service, account) = (self.service.clone(), self.account.clone());
        std::thread::Builder::new().name("plugin-keyring".into()).spawn(move || {
            let _ = reply.send(read_key(&service, &account, create));
        })?;
        Ok(answer)
    }
}

fn read_key(service: &str, account: &str, create: bool) -> Answer {
    if let Err(error) = keyring::Entry::store_status().as_ref() {
        return Err(error.to_string());
    }
    let entry = keyring::Entry::new(service, account).map_err(|error| error.to_string())?;
    let found = match entry.get_password() {
        Ok(text) => hex::FromHex::from_hex(text).ok(),
        Err(keyring::Error::NoEntry | keyring::Error::BadEncoding(_)) => None,
        Err(error) => return Err(error.to_string()),
    };
    if found.is_some() || !create {
        return Ok(found);
    }
    let mut key = [0; 32];
    aws_lc_rs::rand::fill(&mut key).map_err(|error| error.to_string())?;
    entry.set_password(&hex::encode(key)).map_err(|error| error.to_string())?;
    Ok(Some(key))
}

fn cipher(key: &[u8; 32]) -> Result<RandomizedNonceKey> {
    RandomizedNonceKey::new(&AES_256_GCM, key).map_err(Error::internal)
}

fn unseal(key: &RandomizedNonceKey, context: &str, sealed: &str) -> Option<Vec<u8>> {
    let mut bytes = BASE64_STANDARD.decode(sealed).ok()?;
    let (nonce, ciphertext) = bytes.split_at_mut_checked(NONCE_LEN)?;
    let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
    let plaintext = key.open_in_place(nonce, Aad::from(context), ciphertext).ok()?;
    Some(plaintext.to_vec())
}

fn unavailable(why: &str) -> Error {
    let message = format!(
        "The system keyring is not available: {why}. Unlock or install one and try again, or have the app pass `secretKey`."
    );
    Error::new(ErrorCode::SecretStoreUnavailable, message)
}
