//! A model that is set up by hand.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, Url};
use serde_json::{Map, Value};

use super::http::{self, Endpoint};
use super::provider::Settings;
use super::spec::{trimmed, variable};
use super::wire::Target;
use super::{Preset, Prices, Provider, misconfigured};
use crate::model::{Capabilities, ModelError, Rejected};

type Override = Box<dyn FnOnce(&mut Capabilities) + Send + Sync>;

/// Sets up a [`Provider`]. Any mistake surfaces at [`build`](Self::build).
///
/// ```
/// use formwork::providers::{Preset, Provider};
///
/// let model = Provider::builder(Preset::named("vllm")?, "Qwen/Qwen3-8B")
///     .base_url("http://gpu-box:8000/v1")
///     .body_field("top_k", 20)
///     .capabilities(|can| can.images = false)
///     .build()?;
/// # Ok::<(), formwork::model::ModelError>(())
/// ```
#[must_use]
pub struct ProviderBuilder {
    preset: Preset,
    model: String,
    base_url: Option<String>,
    key: Option<String>,
    body_fields: Map<String, Value>,
    overrides: Vec<Override>,
    http: http::Options,
    max_retries: usize,
    prices: Option<Prices>,
}

impl ProviderBuilder {
    pub(super) fn new(preset: Preset, model: &str) -> Self {
        Self {
            preset,
            model: model.trim().to_owned(),
            base_url: None,
            key: None,
            body_fields: Map::new(),
            overrides: Vec::new(),
            http: http::Options::default(),
            max_retries: 2,
            prices: None,
        }
    }

    /// Where the API is served, in place of the preset's address and its environment variable.
    ///
    /// An OpenAI preset that is pointed elsewhere in this way does not take `OPENAI_API_KEY` along.
    pub fn base_url(self, url: impl AsRef<str>) -> Self {
        Self {
            base_url: Some(url.as_ref().to_owned()),
            ..self
        }
    }

    /// The key, in place of the preset's environment variables.
    pub fn api_key(self, key: impl AsRef<str>) -> Self {
        Self {
            key: Some(key.as_ref().to_owned()),
            ..self
        }
    }

    /// Sends requests through your own client.
    ///
    /// Give it `redirect::Policy::none()`: reqwest forwards headers such as `x-api-key` to wherever a
    /// redirect points.
    pub fn client(mut self, client: Client) -> Self {
        self.http.client = Some(client);
        self
    }

    /// Sets a header of every request, replacing any other of that name. Its value is kept secret.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.http.headers.push((name.into(), value.into()));
        self
    }

    /// Sets a top-level field of every request's body.
    ///
    /// Where the adapter writes that field too, two objects are merged unless their `type` differs, `null`
    /// removes the field, and any other value replaces it.
    pub fn body_field(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.body_fields.insert(name.into(), value.into());
        self
    }

    /// Changes what the model is taken to be capable of.
    pub fn capabilities(
        mut self,
        change: impl FnOnce(&mut Capabilities) + Send + Sync + 'static,
    ) -> Self {
        self.overrides.push(Box::new(change));
        self
    }

    /// How long connecting may take: 10 seconds by default. Your own [`client`](Self::client) has its own.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.http.connect_timeout = Some(timeout);
        self
    }

    /// How long the server may stay silent: 10 minutes by default, since it is silent while a model thinks.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.http.idle_timeout = timeout;
        self
    }

    /// How often a request is sent again after a passing failure: twice by default.
    pub fn max_retries(self, max_retries: usize) -> Self {
        Self {
            max_retries,
            ..self
        }
    }

    /// The most bytes of one response, whole or streamed: 64 MiB by default.
    pub fn max_response_bytes(mut self, bytes: usize) -> Self {
        self.http.max_response_bytes = bytes;
        self
    }

    /// What tokens cost, for replies whose vendor does not say.
    pub fn prices(self, prices: Prices) -> Self {
        Self {
            prices: Some(prices),
            ..self
        }
    }

    /// Checks the settings, and reads from the environment what they leave open. Nothing is sent.
    pub fn build(mut self) -> Result<Provider, ModelError> {
        if self.model.is_empty() {
            let vendor = &self.preset.vendor;
            return Err(misconfigured(format!(
                "the model has no name: write it as `{vendor}:name`"
            )));
        }
        self.prices.as_ref().map_or(Ok(()), Prices::check)?;

        let base_url = self.resolve_base_url()?;
        let host = base_url.host_str().unwrap_or_default();
        if self.preset.is_borrowed_by(host) {
            self.preset = self.preset.for_unknown_server();
            if self.base_url.is_some() {
                self.preset.key_variables.clear();
            }
        }
        let key = self.resolve_key()?;

        let mut preset = self.preset;
        // Models that are made from clones of one preset must not share what their vendor rejected.
        preset.capabilities.rejected = Rejected::default();
        self.overrides
            .into_iter()
            .for_each(|change| change(&mut preset.capabilities));

        let target = Target::new(preset, self.model, host, self.body_fields);
        let endpoint = Endpoint::new(&target, base_url, key, self.http)?;
        Ok(Provider(Arc::new(Settings {
            target,
            endpoint,
            max_retries: self.max_retries,
            rejects_forcing: false.into(),
            prices: self.prices,
        })))
    }

    fn resolve_base_url(&self) -> Result<Url, ModelError> {
        let Preset {
            vendor,
            base_url,
            base_url_variable,
            ..
        } = &self.preset;
        let (text, source) = match (&self.base_url, variable(base_url_variable)) {
            (Some(by_hand), _) => (by_hand.clone(), "the base URL"),
            (None, Some(from_env)) => (from_env, base_url_variable.as_str()),
            (None, None) if base_url.is_empty() => {
                return Err(misconfigured(format!(
                    "{vendor} has no base URL: set {base_url_variable}"
                )));
            }
            (None, None) => (base_url.clone(), "the preset's base URL"),
        };
        // The text is not quoted, since it may hold credentials.
        let mistake = || {
            misconfigured(format!(
                "{source} must be a URL that starts with http:// or https://"
            ))
        };
        let url = Url::parse(text.trim()).map_err(|cause| mistake().with_source(cause))?;
        if matches!(url.scheme(), "http" | "https") {
            Ok(url)
        } else {
            Err(mistake())
        }
    }

    fn resolve_key(&self) -> Result<Option<String>, ModelError> {
        let Preset {
            vendor,
            key_variables,
            needs_key,
            ..
        } = &self.preset;
        let (key, cure) = match &self.key {
            Some(by_hand) => (trimmed(by_hand), "the one given is blank".to_owned()),
            None => {
                let key = key_variables.iter().find_map(|name| variable(name));
                (key, format!("set {}", key_variables.join(" or ")))
            }
        };
        match key {
            None if *needs_key => Err(misconfigured(format!("{vendor} needs an API key: {cure}"))),
            key => Ok(key),
        }
    }
}

impl fmt::Debug for ProviderBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProviderBuilder")
            .field("preset", &self.preset)
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}
