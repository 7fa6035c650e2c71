//! The events of a streamed response.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use sse_stream::{Sse, SseByteStream};
use tokio::time::timeout;

use super::incoming::{Body, Limits, broken_off, not_text};
use crate::model::ModelError;

#[derive(Clone, Copy)]
pub(super) enum Framing {
    ServerSentEvents,
    /// One JSON value to a line, as Ollama streams.
    JsonLines,
}

pub struct Event {
    /// Whether the event's name or field says that it is an error, whatever its data says.
    pub is_error: bool,
    pub data: String,
}

/// Dropping them closes the connection.
pub struct Events {
    events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    limits: Limits,
}

impl Events {
    /// How long the end of the body may lag behind the last event.
    const LINGER: Duration = Duration::from_millis(20);

    pub(super) fn new(body: Body, framing: Framing) -> Self {
        let limits = body.limits;
        let lines = Box::new(Lines {
            body: Some(body),
            framing,
            unfinished: BytesMut::new(),
            is_in_error: false,
        });
        let bytes = stream::try_unfold(lines, |mut lines| async {
            Ok::<_, ModelError>(lines.next().await?.map(|bytes| (bytes, lines)))
        });
        Self {
            events: SseByteStream::new(bytes).boxed(),
            limits,
        }
    }

    /// The next event. Comments and pings count as silence, since a proxy sends them for a dead model too.
    pub async fn next(&mut self) -> Result<Option<Event>, ModelError> {
        let limits = self.limits;
        limits.unless_idle(self.next_with_content()).await?
    }

    async fn next_with_content(&mut self) -> Result<Option<Event>, ModelError> {
        while let Some(event) = self.events.next().await {
            let Sse { event, data, .. } = event.map_err(|error| match error {
                sse_stream::Error::Body(cause) => match cause.downcast::<ModelError>() {
                    Ok(ours) => *ours,
                    Err(_) => broken_off(),
                },
                _ => not_text(),
            })?;
            let (name, data) = (event.unwrap_or_default(), data.unwrap_or_default());
            let is_error = names_an_error(name.as_bytes());
            if is_error || !(data.trim_start().is_empty() || is_ping(&name, &data)) {
                return Ok(Some(Event { is_error, data }));
            }
        }
        Ok(None)
    }

    /// Waits briefly for the end of the body, without which the connection cannot be used again.
    pub async fn release(&mut self) {
        let _ = timeout(Self::LINGER, self.events.by_ref().count()).await;
    }
}

/// As `error`, `response.error` and Bedrock's `modelStreamErrorException` do.
fn names_an_error(name: &[u8]) -> bool {
    ["error", "exception"].iter().any(|word| {
        let start = name.len().saturating_sub(word.len());
        name[start..].eq_ignore_ascii_case(word.as_bytes())
    })
}

fn is_ping(name: &str, data: &str) -> bool {
    matches!(name, "ping" | "keepalive" | "keep-alive" | "heartbeat")
        || matches!(data, r#"{"type":"ping"}"# | r#"{"type": "ping"}"#)
}

/// A body's whole lines, as server-sent events.
///
/// A parser of those drops every line that is no field of theirs. But llama.cpp has reported errors as
/// `error: {..}`, and Google does as bare JSON. Such lines are made the data of an `error` event.
struct Lines {
    /// `None` once it has ended.
    body: Option<Body>,
    framing: Framing,
    unfinished: BytesMut,
    /// Whether the last line was part of an error, which may have more.
    is_in_error: bool,
}

impl Lines {
    async fn next(&mut self) -> Result<Option<Bytes>, ModelError> {
        while let Some(body) = &mut self.body {
            let Some(bytes) = body.next().await? else {
                self.body = None;
                // Some servers leave out the blank line that ends their last event.
                self.unfinished.extend_from_slice(b"\n\n");
                let lines = self.unfinished.split().freeze();
                return Ok(Some(self.rewrite(lines)));
            };
            self.unfinished.extend_from_slice(&bytes);
            if let Some(last) = memchr::memrchr2(b'\n', b'\r', &bytes) {
                let end = self.unfinished.len() - bytes.len() + last + 1;
                let lines = self.unfinished.split_to(end).freeze();
                return Ok(Some(self.rewrite(lines)));
            }
        }
        Ok(None)
    }

    fn rewrite(&mut self, lines: Bytes) -> Bytes {
        let is_sse = matches!(self.framing, Framing::ServerSentEvents);
        if is_sse && !self.is_in_error && each_line(&lines).all(|line| stray_text(line).is_none()) {
            return lines;
        }
        let mut events = BytesMut::new();
        for line in each_line(&lines) {
            let stray = stray_text(line);
            let (before, line, after) = match stray {
                _ if !is_sse => ("data: ", line, "\n\n"),
                Some(text) if !self.is_in_error => ("\n\nevent: error\ndata: ", text, ""),
                Some(_) => ("data: ", line, ""),
                // What follows is no part of the error.
                None if self.is_in_error => ("\n", line, ""),
                None => ("", line, ""),
            };
            self.is_in_error = stray.is_some();
            events.extend_from_slice(before.as_bytes());
            events.extend_from_slice(line);
            events.extend_from_slice(after.as_bytes());
        }
        events.freeze()
    }
}

/// The lines, each with its end. The bytes end with one.
fn each_line(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr2_iter(b'\n', b'\r', bytes)
        .filter(|&end| !bytes[end..].starts_with(b"\r\n"))
        .map(move |end| {
            let line = &bytes[start..=end];
            start = end + 1;
            line
        })
}

/// What a line says, unless it is blank, a comment, or a field that is not named for an error.
fn stray_text(line: &[u8]) -> Option<&[u8]> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    if line.trim_ascii().is_empty() {
        return None;
    }
    let (name, value) = match line.iter().position(|&byte| byte == b':') {
        Some(colon) => (&line[..colon], &line[colon + 1..]),
        None => (line.trim_ascii_end(), line),
    };
    if !name
        .iter()
        .all(|&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
    {
        Some(line)
    } else if names_an_error(name) {
        Some(value)
    } else {
        None
    }
}
