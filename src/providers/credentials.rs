//! Keys and tokens, fixed or rotating.

use std::collections::VecDeque;
use std::error::Error;
use std::fmt;
use std::sync::PoisonError;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::environment::variable;
use super::{Preset, misconfigured};
use crate::model::{ErrorKind, ModelError};

type BoxError = Box<dyn Error + Send + Sync>;

/// What a source of [`credentials`](super::ProviderBuilder::credentials) gives. It is never
/// printed.
#[derive(Clone, PartialEq, Eq)]
pub struct Credential {
    secret: String,
    is_token: bool,
}

impl Credential {
    /// An API key, which is sent as the preset's [`Auth`](super::Auth) says.
    pub fn key(key: impl AsRef<str>) -> Self {
        Self {
            secret: key.as_ref().trim().to_owned(),
            is_token: false,
        }
    }

    /// An access token, such as Entra's or Google's, which is sent as `Authorization: Bearer`.
    pub fn token(token: impl AsRef<str>) -> Self {
        Self {
            is_token: true,
            ..Self::key(token)
        }
    }

    pub(super) fn secret(&self) -> &str {
        &self.secret
    }

    pub(super) fn is_token(&self) -> bool {
        self.is_token
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credential").finish_non_exhaustive()
    }
}

/// Which credential a source is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Freshness {
    /// Any that is still valid, such as one from a cache.
    Cached,
    /// A new one: the server has refused the one in the cache.
    Fresh,
}

/// What a model's requests are authorized with.
pub(super) enum Credentials {
    None,
    Fixed(Credential),
    Rotating(CredentialSource),
}

impl Credentials {
    pub fn from_environment(preset: &Preset) -> Self {
        if let Some(key) = preset.key_variables.iter().find_map(|name| variable(name)) {
            return Self::Fixed(Credential::key(key));
        }
        match preset
            .token_variables
            .iter()
            .find_map(|name| variable(name))
        {
            Some(token) => Self::Fixed(Credential::token(token)),
            None => Self::None,
        }
    }

    /// Fails if the vendor needs credentials and these are missing or blank.
    pub fn check(&self, preset: &Preset) -> Result<(), ModelError> {
        if !preset.needs_key {
            return Ok(());
        }
        let advice = match self {
            Self::Fixed(fixed) if fixed.secret.is_empty() => "the one given is blank".into(),
            Self::Fixed(_) | Self::Rotating(_) => return Ok(()),
            Self::None => {
                let names = [&preset.key_variables[..], &preset.token_variables].concat();
                format!("set {}", names.join(" or "))
            }
        };
        let needed = if preset.token_variables.is_empty() {
            "an API key"
        } else {
            "credentials"
        };
        let vendor = &preset.vendor;
        Err(misconfigured(format!("{vendor} needs {needed}: {advice}")))
    }
}

type Fetch = dyn Fn(Freshness) -> BoxFuture<'static, Result<Credential, BoxError>> + Send + Sync;

/// The user's function that gives credentials.
pub(super) struct CredentialSource {
    fetch: Box<Fetch>,
    /// Held while a refused credential is replaced.
    renewal: Mutex<()>,
    /// The latest secrets that it gave. A server may name an earlier one, which may still be valid.
    recent: std::sync::Mutex<VecDeque<String>>,
}

impl CredentialSource {
    pub fn new<F>(fetch: impl Fn(Freshness) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Credential, BoxError>> + Send + 'static,
    {
        Self {
            fetch: Box::new(move |freshness| fetch(freshness).boxed()),
            renewal: Mutex::new(()),
            recent: std::sync::Mutex::default(),
        }
    }

    pub async fn current(&self, limit: Duration) -> Result<Credential, ModelError> {
        self.fetch(Freshness::Cached, limit).await
    }

    /// When a token expires under many calls, the first gets a fresh one and the rest find it
    /// cached.
    pub async fn renew(
        &self,
        refused: &Credential,
        limit: Duration,
    ) -> Result<Credential, ModelError> {
        let _renewing = self.renewal.lock().await;
        let current = self.current(limit).await?;
        if current != *refused {
            return Ok(current);
        }
        self.fetch(Freshness::Fresh, limit).await
    }

    pub fn recent_secrets(&self) -> VecDeque<String> {
        self.recent
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    fn remember(&self, credential: &Credential) {
        const MAX_RECENT: usize = 8;

        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if !recent.contains(&credential.secret) {
            recent.push_front(credential.secret.clone());
            recent.truncate(MAX_RECENT);
        }
    }

    async fn fetch(&self, freshness: Freshness, limit: Duration) -> Result<Credential, ModelError> {
        let Ok(fetched) = timeout(limit, (self.fetch)(freshness)).await else {
            let message = format!("the source of credentials was silent for {limit:?}");
            return Err(ModelError::new(ErrorKind::Timeout, message));
        };
        let credential = fetched.map_err(source_error)?;
        if credential.secret.is_empty() {
            let message = "the source of credentials gave a blank one";
            return Err(ModelError::new(ErrorKind::Auth, message));
        }
        self.remember(&credential);
        Ok(credential)
    }
}

/// A source can return a `ModelError` of a retryable kind, such as `UNAVAILABLE`, to be asked
/// again.
fn source_error(cause: BoxError) -> ModelError {
    match cause.downcast::<ModelError>() {
        Ok(error) => *error,
        Err(cause) => ModelError::new(ErrorKind::Auth, "the source of credentials failed")
            .with_boxed_source(cause),
    }
}
