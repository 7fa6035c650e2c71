//! Where requests go and what they carry, worked out once.

use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, USER_AGENT};
use reqwest::{Client, Method, Request, Url, redirect};

use super::incoming::{Incoming, Limits, transport_error};
use super::secrets::Secrets;
use crate::model::ModelError;
use crate::providers::wire::Target;
use crate::providers::{Auth, misconfigured};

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

pub struct Endpoint {
    /// The scheme, host and port: the part of the URL that is safe to show.
    pub server: String,
    pub secrets: Secrets,
    client: Client,
    whole_url: Url,
    stream_url: Url,
    headers: HeaderMap,
    limits: Limits,
}

impl Endpoint {
    pub fn new(
        target: &Target,
        base: Url,
        key: Option<String>,
        options: Options,
    ) -> Result<Self, ModelError> {
        let Options {
            client,
            headers: extra,
            connect_timeout,
            idle_timeout,
            max_response_bytes,
        } = options;
        if idle_timeout.is_zero()
            || connect_timeout.is_some_and(|t| t.is_zero())
            || max_response_bytes == 0
        {
            return Err(misconfigured(
                "timeouts and the response size limit must be more than zero",
            ));
        }
        let client = match (client, connect_timeout) {
            (Some(_), Some(_)) => {
                return Err(misconfigured("set the connect timeout on your own client"));
            }
            (Some(client), None) => client,
            (None, timeout) => default_client(&base, timeout.unwrap_or(CONNECT_TIMEOUT))?,
        };

        // reqwest moves a URL's credentials into a header as it builds a request.
        let template = client.post(base.clone()).build().map_err(|cause| {
            misconfigured("the base URL cannot be requested").with_source(cause.without_url())
        })?;
        let api = target.preset.api;
        let mut headers = template.headers().clone();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(
            USER_AGENT,
            HeaderValue::from_static(concat!("formwork/", env!("CARGO_PKG_VERSION"))),
        );
        for &(name, value) in api.headers() {
            headers.insert(name, HeaderValue::from_static(value));
        }
        let auth = key.map(|key| match &target.preset.auth {
            Auth::Bearer => ("authorization".to_owned(), format!("Bearer {key}")),
            Auth::Header(name) => (name.clone(), key),
        });
        if let Some((name, value)) = &auth {
            set_secret(&mut headers, name, value, "the API key")?;
        }
        for (name, value) in &extra {
            set_secret(
                &mut headers,
                name,
                value,
                &format!("the header `{}`", name.trim()),
            )?;
        }

        Ok(Self {
            server: base.origin().ascii_serialization(),
            secrets: Secrets::among(&base, &headers),
            client,
            whole_url: api.url(template.url(), &target.model, false),
            stream_url: api.url(template.url(), &target.model, true),
            headers,
            limits: Limits {
                idle: idle_timeout,
                bytes: max_response_bytes,
            },
        })
    }

    pub async fn post(&self, body: Bytes, stream: bool) -> Result<Incoming, ModelError> {
        let url = if stream {
            &self.stream_url
        } else {
            &self.whole_url
        };
        let mut request = Request::new(Method::POST, url.clone());
        *request.headers_mut() = self.headers.clone();
        *request.body_mut() = Some(body.into());

        let sent = self
            .limits
            .unless_idle(self.client.execute(request))
            .await?;
        let response = sent.map_err(|cause| {
            let message = match cause.is_connect() {
                true => {
                    format!(
                        "cannot connect to {}; check that the server is up, and its address",
                        self.server
                    )
                }
                false => format!("no response from {}", self.server),
            };
            transport_error(message, cause)
        })?;
        Incoming::read(response, self.limits).await
    }
}

/// Each provider has a client of its own: pooled connections die with the runtime that opened them, so a
/// global one would fail in programs that start several runtimes, as tests do.
fn default_client(base: &Url, connect_timeout: Duration) -> Result<Client, ModelError> {
    let mut builder = Client::builder()
        .redirect(redirect::Policy::none())
        .connect_timeout(connect_timeout);
    if is_loopback(base) {
        // To a proxy, `localhost` is the proxy's own machine.
        builder = builder.no_proxy();
        #[cfg(feature = "rustls")]
        if base.scheme() == "http" {
            // Loading the system's certificates is slow, and fails in a container that has none.
            builder = builder.tls_certs_only([]);
        }
    }
    builder
        .build()
        .map_err(|cause| misconfigured("the HTTP client cannot be set up").with_source(cause))
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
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
