//! A model that is set up by hand.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, Url};
use serde_json::{Map, Value};

use super::backend::Backend;
use super::cloud::{Cloud, Location};
use super::credentials::{CredentialSource, Credentials};
use super::environment::variable;
use super::http::{Endpoint, HttpOptions};
use super::wire::TargetModel;
use super::{Credential, Freshness, Preset, Prices, Provider, misconfigured, urls};
use crate::model::{Capabilities, ModelError, RateLimit, Rejected, Retrying};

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
    location: Location,
    /// `None` leaves them to the environment.
    credentials: Option<Credentials>,
    body_fields: Map<String, Value>,
    overrides: Vec<Override>,
    http: HttpOptions,
    max_retries: usize,
    #[cfg(feature = "quotas")]
    requests_per_minute: Option<u32>,
    #[cfg(feature = "quotas")]
    tokens_per_minute: Option<u32>,
    prices: Option<Prices>,
}

impl Provider {
    /// Starts to build the model that this vendor calls `name`.
    pub fn builder(preset: Preset, name: &str) -> ProviderBuilder {
        ProviderBuilder::new(preset, name)
    }
}

impl ProviderBuilder {
    fn new(preset: Preset, model: &str) -> Self {
        Self {
            preset,
            model: model.trim().to_owned(),
            base_url: None,
            location: Location::default(),
            credentials: None,
            body_fields: Map::new(),
            overrides: Vec::new(),
            http: HttpOptions::default(),
            max_retries: 2,
            #[cfg(feature = "quotas")]
            requests_per_minute: None,
            #[cfg(feature = "quotas")]
            tokens_per_minute: None,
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

    /// The region on Vertex AI or Bedrock, in place of `GOOGLE_CLOUD_LOCATION` or `AWS_REGION`.
    pub fn region(mut self, region: impl AsRef<str>) -> Self {
        self.location.region = Some(region.as_ref().trim().to_owned());
        self
    }

    /// The project on Vertex AI, in place of `GOOGLE_CLOUD_PROJECT`.
    pub fn project(mut self, project: impl AsRef<str>) -> Self {
        self.location.project = Some(project.as_ref().trim().to_owned());
        self
    }

    /// The key, in place of the preset's environment variables.
    pub fn api_key(mut self, key: impl AsRef<str>) -> Self {
        self.credentials = Some(Credentials::Fixed(Credential::key(key)));
        self
    }

    /// A source of tokens or keys that rotate, in place of a fixed key.
    ///
    /// It is asked before each request, so it should keep a cache, as the clouds' identity crates
    /// do. After a 401 it is asked for a [`Freshness::Fresh`] one, and the request is sent once
    /// more. If it fails, so does the call: with the source's own [`ModelError`], or else with
    /// `AUTH`.
    ///
    /// ```
    /// use formwork::providers::{Credential, Preset, Provider};
    ///
    /// let model = Provider::builder(Preset::named("vertex")?, "MODEL")
    ///     .project("my-project")
    ///     .credentials(|_freshness| async {
    ///         let token = tokio::fs::read_to_string("/var/run/secrets/token").await?;
    ///         Ok(Credential::token(token))
    ///     })
    ///     .build()?;
    /// # Ok::<(), formwork::model::ModelError>(())
    /// ```
    pub fn credentials<F>(mut self, source: impl Fn(Freshness) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Credential, Box<dyn Error + Send + Sync>>> + Send + 'static,
    {
        self.credentials = Some(Credentials::Rotating(CredentialSource::new(source)));
        self
    }

    /// Sends requests through your own client.
    ///
    /// Give it `redirect::Policy::none()`: reqwest forwards headers such as `x-api-key` to wherever
    /// a redirect points. Use the model from one runtime only, since the client's connections
    /// belong to it.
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
    /// Where the adapter writes that field too, two objects are merged unless their `type` differs,
    /// `null` removes the field, and any other value replaces it.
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

    /// How long connecting may take: 10 seconds by default. Your own [`client`](Self::client) has
    /// its own.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.http.connect_timeout = Some(timeout);
        self
    }

    /// How long the server may stay silent: 10 minutes by default, since it is silent while a model
    /// thinks.
    ///
    /// Comments, pings and blank lines that only keep the connection open count as silence.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.http.idle_timeout = timeout;
        self
    }

    /// How often a request is sent again after a retryable error: twice by default.
    pub fn max_retries(self, max_retries: usize) -> Self {
        Self {
            max_retries,
            ..self
        }
    }

    /// The most requests a minute, retries included, of this model and its clones. See
    /// [`RateLimit`].
    #[cfg(feature = "quotas")]
    pub fn requests_per_minute(mut self, requests: u32) -> Self {
        self.requests_per_minute = Some(requests);
        self
    }

    /// The most input and output tokens a minute of this model and its clones. See [`RateLimit`].
    #[cfg(feature = "quotas")]
    pub fn tokens_per_minute(mut self, tokens: u32) -> Self {
        self.tokens_per_minute = Some(tokens);
        self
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
        self.check()?;
        let given_url = self.given_base_url()?;
        if let Some(url) = &given_url
            && self
                .preset
                .is_openai_at_other_host(url.host_str().unwrap_or_default())
        {
            self.preset.assume_unknown_server();
            // OpenAI's key goes elsewhere only with `OPENAI_BASE_URL`, as in OpenAI's own SDK.
            if self.base_url.is_some() {
                self.preset
                    .key_variables
                    .retain(|name| name != "OPENAI_API_KEY");
            }
        }
        let credentials = match self.credentials.take() {
            Some(by_hand) => by_hand,
            None => Credentials::from_environment(&self.preset),
        };
        let base_url = self.complete_base_url(given_url, &credentials)?;
        credentials.check(&self.preset)?;

        let mut preset = self.preset;
        preset.capabilities.variant = Some(variant(&base_url, &self.body_fields).into());
        for change in self.overrides {
            change(&mut preset.capabilities);
        }
        // Models that are made from clones of one preset must not share what their vendor rejected.
        preset.capabilities.rejected = Rejected::default();
        let host = base_url.host_str().unwrap_or_default();
        let target = TargetModel::new(preset, self.model, host, self.body_fields);
        let endpoint = Endpoint::new(&target.preset, base_url, credentials, self.http)?;
        let backend = Arc::new(Backend::new(target, endpoint, self.prices));

        let limited = RateLimit::new(Arc::clone(&backend));
        #[cfg(feature = "quotas")]
        let limited = match self.requests_per_minute {
            Some(requests) => limited.requests_per_minute(requests),
            None => limited,
        };
        #[cfg(feature = "quotas")]
        let limited = match self.tokens_per_minute {
            Some(tokens) => limited.tokens_per_minute(tokens),
            None => limited,
        };
        let model = Arc::new(Retrying::new(limited, self.max_retries));
        Ok(Provider { backend, model })
    }

    fn check(&self) -> Result<(), ModelError> {
        let vendor = &self.preset.vendor;
        if self.model.is_empty() {
            return Err(misconfigured(format!(
                "the model has no name: write it as `{vendor}:name`"
            )));
        }
        #[cfg(feature = "quotas")]
        if self.requests_per_minute == Some(0) || self.tokens_per_minute == Some(0) {
            return Err(misconfigured("a rate limit must be more than zero"));
        }
        // Ignoring a region would send data to one that the user did not choose.
        let (takes_region, takes_project) = match self.preset.cloud {
            Some(Cloud::Vertex) => (true, true),
            Some(Cloud::Bedrock) => (true, false),
            Some(Cloud::Azure) | None => (false, false),
        };
        if self.location.region.is_some() && !takes_region {
            return Err(misconfigured(format!(
                "{vendor} takes no region: set its base URL"
            )));
        }
        if self.location.project.is_some() && !takes_project {
            return Err(misconfigured(format!("{vendor} takes no project")));
        }
        match &self.prices {
            Some(prices) => prices.check(),
            None => Ok(()),
        }
    }

    /// The base URL that was set by hand or in the environment, if any.
    fn given_base_url(&self) -> Result<Option<Url>, ModelError> {
        if let Some(by_hand) = &self.base_url {
            return urls::parse(by_hand, "the base URL").map(Some);
        }
        let name = &self.preset.base_url_variable;
        let Some(from_environment) = variable(name) else {
            return Ok(None);
        };
        let mut url = urls::parse(&from_environment, name)?;
        add_version_path(&mut url, &self.preset.quirks.version_path);
        Ok(Some(url))
    }

    fn complete_base_url(
        &self,
        mut url: Option<Url>,
        credentials: &Credentials,
    ) -> Result<Url, ModelError> {
        let preset = &self.preset;
        if url.is_none() && !preset.base_url.is_empty() {
            url = Some(urls::parse(&preset.base_url, "the preset's base URL")?);
        }
        match (preset.cloud, url) {
            (Some(cloud), url) => {
                let has_key = matches!(credentials, Credentials::Fixed(fixed) if !fixed.is_token());
                cloud.base_url(preset.api, url, &self.location, has_key)
            }
            (None, Some(url)) => Ok(url),
            (None, None) => {
                let (vendor, name) = (&preset.vendor, &preset.base_url_variable);
                Err(misconfigured(format!(
                    "{vendor} has no base URL: set {name}"
                )))
            }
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

/// The vendor's own SDK reads the same variable, and wants it without the version. So with Groq's
/// `/openai/v1`, both `https://host` and `https://host/openai` become `https://host/openai/v1`.
fn add_version_path(url: &mut Url, version_path: &str) {
    let present = urls::segments(url);
    if present.iter().any(|segment| urls::is_version(segment)) {
        return;
    }
    let mut missing: Vec<_> = version_path
        .split('/')
        .filter(|part| !part.is_empty())
        .collect();
    if !missing.is_empty() && present.last() == missing.first() {
        missing.remove(0);
    }
    urls::append(url, &missing);
}

/// What tells this model from another of the same name, for [`Capabilities::variant`].
///
/// It is a digest, since a path may hold a token. Credentials and the query do not choose the
/// model.
fn variant(base_url: &Url, body_fields: &Map<String, Value>) -> String {
    let server = base_url.origin().ascii_serialization();
    let path = base_url.path().trim_end_matches('/');
    let mut fields = Value::from(body_fields.clone());
    fields.sort_all_objects();
    let digest = hmac_sha256::Hash::hash(format!("{server}{path}\n{fields}").as_bytes());
    data_encoding::HEXLOWER.encode(&digest[..6])
}
