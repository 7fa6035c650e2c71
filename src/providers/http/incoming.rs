//! A response, read within limits of time and size.

use std::time::Duration;

use bytes::Bytes;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode};
use tokio::time::{Instant, timeout};

use super::Hints;
use super::events::{Events, Framing};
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

/// What a response of success is expected to hold.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(not(feature = "job"), allow(dead_code))]
pub enum Reading {
    #[default]
    OneReply,
    /// All those of a batch, so the limit on the size of one does not apply.
    ManyReplies,
    /// The same, one to a line, whatever type the server gives the file.
    Lines,
}

impl Incoming {
    /// What the server sent decides how it is read, whatever was asked for.
    pub(super) async fn read(
        response: Response,
        mut limits: Limits,
        reading: Reading,
    ) -> Result<Self, ModelError> {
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
        if reading != Reading::OneReply {
            limits.bytes = usize::MAX;
        }
        let framing = match reading {
            Reading::Lines => Some(Framing::JsonLines),
            Reading::OneReply | Reading::ManyReplies => framing(&response),
        };
        if let Some(framing) = framing {
            return Ok(Self::Events(Events::new(
                Body::new(response, limits),
                framing,
            )));
        }
        let text = String::from_utf8(Body::new(response, limits).whole().await?);
        text.map(Self::Whole).map_err(|_| not_text())
    }
}

/// How the response is cut into events, if it is a stream.
fn framing(response: &Response) -> Option<Framing> {
    let content_type = response.headers().get(CONTENT_TYPE)?.to_str().ok()?;
    let media_type = content_type.split(';').next()?.trim();
    if media_type.eq_ignore_ascii_case("text/event-stream") {
        Some(Framing::ServerSentEvents)
    } else if media_type.eq_ignore_ascii_case("application/x-ndjson") {
        Some(Framing::JsonLines)
    } else {
        None
    }
}

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub idle: Duration,
    pub bytes: usize,
}

impl Limits {
    pub async fn unless_idle<T>(&self, read: impl Future<Output = T>) -> Result<T, ModelError> {
        timeout(self.idle, read).await.map_err(|_| self.silence())
    }

    fn silence(&self) -> ModelError {
        let message = format!("the server was silent for {:?}", self.idle);
        ModelError::new(ErrorKind::Timeout, message)
    }
}

pub(super) struct Body {
    response: Response,
    pub limits: Limits,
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

    /// The next bytes, however long they take.
    pub async fn next(&mut self) -> Result<Option<Bytes>, ModelError> {
        let read = self.response.chunk().await;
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
        let limits = self.limits;
        let mut last_heard = Instant::now();
        loop {
            let patience = limits.idle.saturating_sub(last_heard.elapsed());
            let read = timeout(patience, self.next()).await;
            let Some(bytes) = read.map_err(|_| limits.silence())?? else {
                return Ok(whole);
            };
            // Gateways keep a connection open with blank lines, which are no sign of a reply.
            if !bytes.trim_ascii().is_empty() {
                last_heard = Instant::now();
            } else if last_heard.elapsed() >= limits.idle {
                return Err(limits.silence());
            }
            whole.extend_from_slice(&bytes);
        }
    }
}

const BROKEN_OFF: &str = "the response broke off before the reply was whole";

pub fn broken_off() -> ModelError {
    ModelError::new(ErrorKind::Connection, BROKEN_OFF)
}

pub(super) fn not_text() -> ModelError {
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
