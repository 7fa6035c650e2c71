//! A response, read within limits of time and size.

use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, future};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode};
use sse_stream::SseByteStream;
use tokio::time::timeout;

use super::Hints;
use crate::model::{ErrorKind, ModelError};

pub enum Incoming {
    /// A body that came under a status of success.
    Whole(String),
    Events(Events),
    /// Any other status, with as much of the body as could be read.
    Refused {
        status: StatusCode,
        hints: Hints,
        text: String,
    },
}

impl Incoming {
    /// What the server sent decides how it is read, whatever was asked for.
    pub(super) async fn read(response: Response, limits: Limits) -> Result<Self, ModelError> {
        let status = response.status();
        if !status.is_success() {
            let hints = Hints::of(response.headers());
            let bytes = Body::new(response, limits)
                .whole()
                .await
                .unwrap_or_default();
            return Ok(Self::Refused {
                status,
                hints,
                text: String::from_utf8_lossy(&bytes).into_owned(),
            });
        }
        if is_event_stream(&response) {
            return Ok(Self::Events(Events::new(Body::new(response, limits))));
        }
        let text = String::from_utf8(Body::new(response, limits).whole().await?);
        text.map(Self::Whole).map_err(|_| not_text())
    }
}

fn is_event_stream(response: &Response) -> bool {
    const EVENTS: &[u8] = b"text/event-stream";
    let content_type = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|v| v.as_bytes().get(..EVENTS.len()));
    content_type.is_some_and(|start| start.eq_ignore_ascii_case(EVENTS))
}

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub idle: Duration,
    pub bytes: usize,
}

impl Limits {
    pub async fn unless_idle<T>(&self, read: impl Future<Output = T>) -> Result<T, ModelError> {
        timeout(self.idle, read).await.map_err(|_| {
            ModelError::new(
                ErrorKind::Timeout,
                format!("the server was silent for {:?}", self.idle),
            )
        })
    }
}

struct Body {
    response: Response,
    limits: Limits,
    received: usize,
}

impl Body {
    /// The most memory that is set aside on the word of a `Content-Length`.
    const MOST_RESERVED: u64 = 1 << 20;

    fn new(response: Response, limits: Limits) -> Self {
        Self {
            response,
            limits,
            received: 0,
        }
    }

    async fn next(&mut self) -> Result<Option<Bytes>, ModelError> {
        let read = self.limits.unless_idle(self.response.chunk()).await?;
        let bytes = read.map_err(|cause| transport_error(BROKEN_OFF.to_owned(), cause))?;
        self.received = self
            .received
            .saturating_add(bytes.as_ref().map_or(0, Bytes::len));
        if self.received > self.limits.bytes {
            let message = format!(
                "the response is larger than the limit of {} bytes",
                self.limits.bytes
            );
            return Err(ModelError::new(ErrorKind::BadResponse, message));
        }
        Ok(bytes)
    }

    async fn whole(mut self) -> Result<Vec<u8>, ModelError> {
        let announced = self.response.content_length().unwrap_or(0);
        let mut whole = Vec::with_capacity(announced.min(Self::MOST_RESERVED) as usize);
        while let Some(bytes) = self.next().await? {
            whole.extend_from_slice(&bytes);
        }
        Ok(whole)
    }
}

/// Server-sent events. Dropping them closes the connection.
pub struct Events(BoxStream<'static, Result<sse_stream::Sse, sse_stream::Error>>);

pub struct Event {
    /// Whether the event's name is `error`, whatever its data says.
    pub is_error: bool,
    pub data: String,
}

impl Events {
    /// How long the end of the body may lag behind the last event.
    const LINGER: Duration = Duration::from_millis(20);

    fn new(body: Body) -> Self {
        let bytes = stream::try_unfold(body, |mut body| async {
            Ok::<_, ModelError>(body.next().await?.map(|bytes| (bytes, body)))
        });
        // Some servers leave out the blank line that ends their last event.
        let blank_line = stream::once(future::ok(Bytes::from_static(b"\n\n")));
        Self(SseByteStream::new(bytes.chain(blank_line)).boxed())
    }

    /// The next event that has any data.
    pub async fn next(&mut self) -> Result<Option<Event>, ModelError> {
        while let Some(event) = self.0.next().await {
            let event = event.map_err(|error| match error {
                sse_stream::Error::Body(cause) => {
                    cause.downcast().map_or_else(|_| broken_off(), |ours| *ours)
                }
                _ => not_text(),
            })?;
            if let Some(data) = event.data.filter(|data| !data.trim_start().is_empty()) {
                return Ok(Some(Event {
                    is_error: event.event.as_deref() == Some("error"),
                    data,
                }));
            }
        }
        Ok(None)
    }

    /// Waits briefly for the end of the body, without which the connection cannot be used again.
    pub async fn release(&mut self) {
        let _ = timeout(Self::LINGER, self.0.by_ref().count()).await;
    }
}

const BROKEN_OFF: &str = "the response broke off before the reply was whole";

pub fn broken_off() -> ModelError {
    ModelError::new(ErrorKind::Connection, BROKEN_OFF)
}

fn not_text() -> ModelError {
    ModelError::new(ErrorKind::BadResponse, "the response is not UTF-8")
}

pub(super) fn transport_error(message: String, cause: reqwest::Error) -> ModelError {
    let kind = if cause.is_timeout() {
        ErrorKind::Timeout
    } else {
        ErrorKind::Connection
    };
    ModelError::new(kind, message).with_source(cause.without_url())
}
