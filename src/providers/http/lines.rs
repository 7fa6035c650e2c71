//! Turns a streamed body into well-formed server-sent events, for `sse_stream` to parse.
//!
//! A parser of server-sent events drops every line that is not one of its fields. But llama.cpp
//! has reported errors as `error: {..}`, and Google does as bare JSON. Such lines are made the data
//! of an `error` event here. Each line of Ollama's JSON Lines is made an event too.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Bytes, BytesMut};
use futures_util::Stream;

use super::body::ResponseBody;
use crate::model::ModelError;

/// How a streamed body is cut into events.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Framing {
    ServerSentEvents,
    /// One JSON value to a line, as Ollama streams.
    JsonLines,
}

/// A stream of bytes in which each item is one or more whole lines.
pub(super) struct Lines {
    /// `None` once it has ended.
    body: Option<ResponseBody>,
    framing: Framing,
    /// The start of a line whose end has not arrived.
    unfinished: BytesMut,
    /// Whether the last line was part of an error, which may have more lines.
    is_in_error: bool,
}

impl Stream for Lines {
    type Item = Result<Bytes, ModelError>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        while let Some(body) = &mut self.body {
            let bytes = match ready!(body.poll_chunk(context))? {
                Some(bytes) => bytes,
                None => {
                    self.body = None;
                    // Some servers leave out the blank line that ends their last event.
                    Bytes::from_static(b"\n\n")
                }
            };
            if let Some(lines) = self.whole_lines(bytes) {
                return Poll::Ready(Some(Ok(self.rewrite(lines))));
            }
        }
        Poll::Ready(None)
    }
}

impl Lines {
    pub fn new(body: ResponseBody, framing: Framing) -> Self {
        Self {
            body: Some(body),
            framing,
            unfinished: BytesMut::new(),
            is_in_error: false,
        }
    }

    /// The lines that these bytes complete, if any. The rest is kept for the next call.
    fn whole_lines(&mut self, bytes: Bytes) -> Option<Bytes> {
        if self.unfinished.is_empty() && bytes.ends_with(b"\n") {
            return Some(bytes);
        }
        let start = self.unfinished.len();
        self.unfinished.extend_from_slice(&bytes);
        let last_break = memchr::memrchr2(b'\n', b'\r', &bytes)?;
        Some(self.unfinished.split_to(start + last_break + 1).freeze())
    }

    fn rewrite(&mut self, lines: Bytes) -> Bytes {
        let is_sse = self.framing == Framing::ServerSentEvents;
        if is_sse && !self.is_in_error && each_line(&lines).all(|line| error_text(line).is_none()) {
            return lines;
        }
        let mut events = Vec::new();
        for line in each_line(&lines) {
            if is_sse {
                self.write_sse_line(line, &mut events);
            } else {
                events.extend_from_slice(b"data: ");
                events.extend_from_slice(line);
                events.extend_from_slice(b"\n\n");
            }
        }
        events.into()
    }

    fn write_sse_line(&mut self, line: &[u8], events: &mut Vec<u8>) {
        let error = error_text(line);
        let (prefix, text) = match error {
            Some(text) if !self.is_in_error => ("\n\nevent: error\ndata: ", text),
            Some(_) => ("data: ", line),
            // A blank line ends the error's event.
            None if self.is_in_error => ("\n", line),
            None => ("", line),
        };
        self.is_in_error = error.is_some();
        events.extend_from_slice(prefix.as_bytes());
        events.extend_from_slice(text);
    }
}

/// The lines, each with its line break. The bytes must end with one.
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

/// The text of a line that reports an error: `error: {..}`, or a line that is not a field at all.
fn error_text(line: &[u8]) -> Option<&[u8]> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    if line.starts_with(b"data:") || line.trim_ascii().is_empty() {
        return None;
    }
    let (name, value) = match line.iter().position(|&byte| byte == b':') {
        Some(colon) => (&line[..colon], &line[colon + 1..]),
        None => (line.trim_ascii_end(), line),
    };
    let is_field = name
        .iter()
        .all(|&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
    if !is_field {
        Some(line)
    } else if names_an_error(name) {
        Some(value)
    } else {
        None
    }
}

/// Whether a name is like `error`, `response.error` or Bedrock's `modelStreamErrorException`.
pub(super) fn names_an_error(name: &[u8]) -> bool {
    ["error", "exception"].iter().any(|word| {
        let start = name.len().saturating_sub(word.len());
        name[start..].eq_ignore_ascii_case(word.as_bytes())
    })
}
