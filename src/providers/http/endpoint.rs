//! Where requests go and what they carry, worked out once.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, USER_AGENT};
use reqwest::{Client, Method, Request, Response, StatusCode, Url};

use super::clients::Clients;
use super::errors::no_response;
use super::idle::IdleTimer;
use super::incoming::{ExpectedBody, Incoming};
use super::secrets::Secrets;
use crate::model::ModelError;
use crate::providers::credentials::{Credential, CredentialSource, Credentials};
use crate::providers::{Auth, Preset, misconfigured};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// What a user may set about the connection.
pub struct HttpOptions {
    pub client: Option<Client>,
    pub headers: Vec<(String, String)>,
    pub connect_timeout: Option<Duration>,
    pub idle_timeout: Duration,
    pub max_response_bytes: usize,
}

impl Default for HttpOptions {
    fn default() -> Self {
        Self {
            client: None,
            headers: Vec::new(),
            connect_timeout: None,
            idle_timeout: Duration::from_mins(10),
            max_response_bytes: 64 << 20,
        }
    }
}

impl HttpOptions {
    fn check(&self) -> Result<(), ModelError> {
        let is_any_zero = self.idle_timeout.is_zero()
            || self.connect_timeout == Some(Duration::ZERO)
            || self.max_response_bytes == 0;
        if is_any_zero {
            return Err(misconfigured(
                "timeouts and the response size limit must be more than zero",
            ));
        }
        if self.client.is_some() && self.connect_timeout.is_some() {
            return Err(misconfigured("set the connect timeout on your own client"));
        }
        Ok(())
    }
}

pub struct Endpoint {
    /// The base URL, without a user name or password. Its path and query may still hold secrets.
    pub base: Url,
    /// The scheme, host and port: the part of the URL that is safe to show.
    pub server: String,
    secrets: Secrets,
    clients: Clients,
    headers: HeaderMap,
    auth: Auth,
    source: Option<CredentialSource>,
    idle_timeout: Duration,
    max_response_bytes: usize,
}

/// A request, less what the endpoint adds. By default it is a GET for one reply.
#[derive(Default)]
pub struct Outgoing {
    pub body: Option<Bytes>,
    /// The type of a body that is not JSON.
    pub content_type: Option<&'static str>,
    pub expected: ExpectedBody,
}

impl Outgoing {
    pub fn post(json: impl Into<Bytes>) -> Self {
        Self {
            body: Some(json.into()),
            ..Self::default()
        }
    }
}

pub struct HttpResponse {
    pub incoming: Incoming,
    /// The rotating credential that the request carried, which an error may quote.
    pub credential: Option<Credential>,
}

impl Endpoint {
    pub fn new(
        preset: &Preset,
        base: Url,
        credentials: Credentials,
        options: HttpOptions,
    ) -> Result<Self, ModelError> {
        options.check()?;
        let connect_timeout = options.connect_timeout.unwrap_or(CONNECT_TIMEOUT);
        let clients = match options.client {
            Some(client) => Clients::Own(client),
            None => Clients::per_runtime(&base, connect_timeout)?,
        };

        // reqwest moves a URL's credentials into a header as it builds a request.
        let template = clients.any().post(base.clone()).build().map_err(|cause| {
            misconfigured("the base URL cannot be requested").with_source(cause.without_url())
        })?;
        let mut headers = template.headers().clone();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(
            USER_AGENT,
            HeaderValue::from_static(concat!("formwork/", env!("CARGO_PKG_VERSION"))),
        );
        if let Some(version) = preset.anthropic_version() {
            headers.insert("anthropic-version", HeaderValue::from_static(version));
        }
        let auth = preset.auth.clone();
        let source = match credentials {
            Credentials::None => None,
            Credentials::Fixed(credential) if credential.secret().is_empty() => None,
            Credentials::Fixed(credential) => {
                authorize(&mut headers, &credential, &auth)?;
                None
            }
            Credentials::Rotating(source) => Some(source),
        };
        for (name, value) in &options.headers {
            let what = format!("the header `{}`", name.trim());
            set_secret(&mut headers, name, value, &what)?;
        }

        Ok(Self {
            base: template.url().clone(),
            server: base.origin().ascii_serialization(),
            secrets: Secrets::of_request(&base, &headers),
            clients,
            headers,
            auth,
            source,
            idle_timeout: options.idle_timeout,
            max_response_bytes: options.max_response_bytes,
        })
    }

    /// The secrets to redact from the response to a request that carried this credential.
    pub fn secrets(&self, credential: Option<&Credential>) -> Secrets {
        let mut secrets = self.secrets.clone();
        if let Some(credential) = credential {
            secrets.add(credential.secret());
        }
        for secret in self
            .source
            .iter()
            .flat_map(CredentialSource::recent_secrets)
        {
            secrets.add(&secret);
        }
        secrets
    }

    /// Whether the two send to one server with the same credentials.
    #[cfg(feature = "job")]
    pub fn is_same_as(&self, other: &Self) -> bool {
        let have_fixed_credentials = self.source.is_none() && other.source.is_none();
        have_fixed_credentials && self.base == other.base && self.headers == other.headers
    }

    pub async fn send(&self, url: &Url, outgoing: &Outgoing) -> Result<HttpResponse, ModelError> {
        if let Some(source) = &self.source {
            // Boxed, so that calls with a fixed key do not carry the size of this future.
            return Box::pin(self.send_with_rotating(source, url, outgoing)).await;
        }
        Ok(HttpResponse {
            incoming: self.send_once(url, outgoing, None).await?,
            credential: None,
        })
    }

    /// If the server refuses the credential, this renews it and sends the request once more.
    async fn send_with_rotating(
        &self,
        source: &CredentialSource,
        url: &Url,
        outgoing: &Outgoing,
    ) -> Result<HttpResponse, ModelError> {
        let mut credential = source.current(self.idle_timeout).await?;
        let mut incoming = self.send_once(url, outgoing, Some(&credential)).await?;
        if refuses_credential(&incoming) {
            credential = source.renew(&credential, self.idle_timeout).await?;
            incoming = self.send_once(url, outgoing, Some(&credential)).await?;
        }
        Ok(HttpResponse {
            incoming,
            credential: Some(credential),
        })
    }

    async fn send_once(
        &self,
        url: &Url,
        outgoing: &Outgoing,
        credential: Option<&Credential>,
    ) -> Result<Incoming, ModelError> {
        let mut sending = pin!(self.start(url, outgoing, credential)?);
        let mut timer = IdleTimer::start(self.idle_timeout);
        let response = poll_fn(|context| match sending.as_mut().poll(context) {
            Poll::Ready(sent) => {
                Poll::Ready(sent.map_err(|cause| no_response(&self.server, cause)))
            }
            Poll::Pending => timer.poll_expired(context).map(Err),
        })
        .await?;
        timer.note_activity();
        Incoming::read(response, outgoing.expected, self.max_response_bytes, timer).await
    }

    /// Builds the request and hands it to this runtime's client.
    fn start(
        &self,
        url: &Url,
        outgoing: &Outgoing,
        credential: Option<&Credential>,
    ) -> Result<impl Future<Output = reqwest::Result<Response>> + use<>, ModelError> {
        let mut request = Request::new(Method::GET, url.clone());
        *request.headers_mut() = self.headers.clone();
        if let Some(body) = &outgoing.body {
            *request.method_mut() = Method::POST;
            *request.body_mut() = Some(body.clone().into());
        }
        if let Some(content_type) = outgoing.content_type {
            let content_type = HeaderValue::from_static(content_type);
            request.headers_mut().insert(CONTENT_TYPE, content_type);
        }
        if let Some(credential) = credential {
            authorize(request.headers_mut(), credential, &self.auth)?;
        }
        Ok(self.clients.for_this_runtime()?.execute(request))
    }
}

/// AWS answers an expired token with a 403.
fn refuses_credential(incoming: &Incoming) -> bool {
    let Incoming::Refused { status, text, .. } = incoming else {
        return false;
    };
    *status == StatusCode::UNAUTHORIZED
        || (*status == StatusCode::FORBIDDEN && text.contains("expired"))
}

fn authorize(
    headers: &mut HeaderMap,
    credential: &Credential,
    auth: &Auth,
) -> Result<(), ModelError> {
    let secret = credential.secret();
    let what = if credential.is_token() {
        "the token"
    } else {
        "the API key"
    };
    match auth {
        Auth::Header(name) if !credential.is_token() => set_secret(headers, name, secret, what),
        _ => set_secret(headers, "authorization", &format!("Bearer {secret}"), what),
    }
}

fn set_secret(
    headers: &mut HeaderMap,
    name: &str,
    value: &str,
    what: &str,
) -> Result<(), ModelError> {
    let name = HeaderName::try_from(name.trim()).map_err(|_| {
        misconfigured("a header's name may hold only letters, digits and marks such as `-`")
    })?;
    let mut value = HeaderValue::try_from(value.trim()).map_err(|_| {
        misconfigured(format!(
            "{what} holds a line break or another control character"
        ))
    })?;
    value.set_sensitive(true);
    headers
        .try_insert(name, value)
        .map_err(|_| misconfigured("there are too many headers"))?;
    Ok(())
}
