//! Where requests go and what they carry, worked out once.

use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, USER_AGENT};
use reqwest::{Client, Method, Request, StatusCode, Url};

use super::clients::Clients;
use super::incoming::{Incoming, Limits, Reading, transport_error};
use super::secrets::Secrets;
use crate::model::ModelError;
use crate::providers::credentials::{Credential, Credentials, Source};
use crate::providers::wire::Target;
use crate::providers::{Auth, misconfigured, routes};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// What a user may set about the connection.
pub struct Options {
    pub client: Option<Client>,
    pub headers: Vec<(String, String)>,
    pub connect_timeout: Option<Duration>,
    pub idle_timeout: Duration,
    pub max_response_bytes: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            client: None,
            headers: Vec::new(),
            connect_timeout: None,
            idle_timeout: Duration::from_secs(600),
            max_response_bytes: 64 << 20,
        }
    }
}

impl Options {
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
    source: Option<Source>,
    limits: Limits,
}

/// A request, less what the endpoint adds. By default it is a GET for one reply.
#[derive(Clone, Default)]
pub struct Outgoing {
    pub body: Option<Bytes>,
    /// If it is not JSON.
    pub content_type: Option<HeaderValue>,
    pub reading: Reading,
}

/// What came back, and the rotating credential that it may quote.
pub struct Received {
    pub incoming: Incoming,
    pub credential: Option<Credential>,
}

impl Endpoint {
    pub fn new(
        target: &Target,
        base: Url,
        credentials: Credentials,
        options: Options,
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
        if let Some(version) = routes::anthropic_version(&target.preset) {
            headers.insert("anthropic-version", HeaderValue::from_static(version));
        }
        let auth = target.preset.auth.clone();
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
            set_secret(
                &mut headers,
                name,
                value,
                &format!("the header `{}`", name.trim()),
            )?;
        }

        Ok(Self {
            base: template.url().clone(),
            server: base.origin().ascii_serialization(),
            secrets: Secrets::of_request(&base, &headers),
            clients,
            headers,
            auth,
            source,
            limits: Limits {
                idle: options.idle_timeout,
                bytes: options.max_response_bytes,
            },
        })
    }

    /// All that must not be shown of a request which carried this credential.
    pub fn secrets(&self, credential: Option<&Credential>) -> Secrets {
        let mut secrets = self.secrets.clone();
        if let Some(credential) = credential {
            secrets.add(credential.secret());
        }
        for secret in self.source.iter().flat_map(Source::recent_secrets) {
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

    /// Posts the body or, without one, gets the URL.
    pub fn send(
        &self,
        url: &Url,
        body: Option<Bytes>,
    ) -> impl Future<Output = Result<Received, ModelError>> {
        let outgoing = Outgoing {
            body,
            ..Outgoing::default()
        };
        self.send_any(url, outgoing)
    }

    /// A credential that is refused is renewed once.
    pub async fn send_any(&self, url: &Url, outgoing: Outgoing) -> Result<Received, ModelError> {
        let Some(source) = &self.source else {
            let incoming = self.send_with(url, outgoing, None).await?;
            return Ok(Received {
                incoming,
                credential: None,
            });
        };
        let mut credential = source.current(self.limits.idle).await?;
        let mut incoming = self
            .send_with(url, outgoing.clone(), Some(&credential))
            .await?;
        if refuses_credential(&incoming) {
            credential = source.in_place_of(&credential, self.limits.idle).await?;
            incoming = self.send_with(url, outgoing, Some(&credential)).await?;
        }
        Ok(Received {
            incoming,
            credential: Some(credential),
        })
    }

    async fn send_with(
        &self,
        url: &Url,
        outgoing: Outgoing,
        credential: Option<&Credential>,
    ) -> Result<Incoming, ModelError> {
        let method = if outgoing.body.is_some() {
            Method::POST
        } else {
            Method::GET
        };
        let mut request = Request::new(method, url.clone());
        *request.headers_mut() = self.headers.clone();
        *request.body_mut() = outgoing.body.map(Into::into);
        if let Some(content_type) = outgoing.content_type {
            request.headers_mut().insert(CONTENT_TYPE, content_type);
        }
        if let Some(credential) = credential {
            authorize(request.headers_mut(), credential, &self.auth)?;
        }

        let response = self.clients.for_this_runtime()?.execute(request);
        match self.limits.unless_idle(response).await? {
            Ok(response) => Incoming::read(response, self.limits, outgoing.reading).await,
            Err(cause) => {
                let server = &self.server;
                let message = if cause.is_connect() {
                    format!(
                        "cannot connect to {server}; check that the server is up, and its address"
                    )
                } else {
                    format!("no response from {server}")
                };
                Err(transport_error(message, cause))
            }
        }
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
