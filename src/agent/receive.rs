//! The only difference between awaiting a run and streaming it: how a reply arrives.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;

use futures_util::StreamExt;
use serde_json::Value;

use super::builder::Settings;
use super::{Reset, wording};
use crate::model::{Chunk, ErrorKind, Finish, ModelError, Reply, Request, ToolCall, ToolResult};
use crate::schema::Sent;

/// No indentation is this long.
const ENDLESS_WHITESPACE: usize = 1024;

/// What the loop tells a stream.
pub(super) enum Signal {
    /// A request goes out, with the answer's schema in this form, and with this answer tool.
    Asking(Sent, Option<Arc<str>>),
    Chunk(Chunk),
    Reset(Reset),
    ToolCall(ToolCall),
    ToolResult(ToolResult),
    /// The answer that passed its schema, as JSON.
    Checked(Value),
}

/// Where a run leaves signals for its stream, if it has one. Clones share one place.
#[derive(Clone, Default)]
pub(super) struct Listener(Option<Arc<Mutex<Option<Signal>>>>);

impl Listener {
    pub fn of_a_stream() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn is_there(&self) -> bool {
        self.0.is_some()
    }

    /// Pauses the run until the stream is polled again, so a slow consumer slows the run.
    ///
    /// No waker is needed: the stream is what polls the run, and it goes on once it has taken the signal.
    pub async fn tell(&self, signal: impl FnOnce() -> Signal) {
        if self.is_there() {
            self.exchange(Some(signal()));
            let mut next_poll = [Poll::Pending].into_iter();
            poll_fn(|_| next_poll.next().unwrap_or(Poll::Ready(()))).await;
        }
    }

    pub fn take(&self) -> Option<Signal> {
        self.exchange(None)
    }

    fn exchange(&self, signal: Option<Signal>) -> Option<Signal> {
        std::mem::replace(
            &mut self
                .0
                .as_ref()?
                .lock()
                .unwrap_or_else(PoisonError::into_inner),
            signal,
        )
    }

    /// What a streamed reply writes is kept in `written` as it comes, so that an error loses none of it.
    pub async fn receive(
        &self,
        settings: &Settings,
        request: &Request,
        written: &mut String,
    ) -> Result<Reply, ModelError> {
        if !self.is_there() {
            return settings.model.chat(request).await;
        }
        let (mut chunks, mut is_fresh, mut blank_run) = (settings.model.stream(request), true, 0);
        while let Some(chunk) = chunks.next().await.transpose()? {
            match &chunk {
                Chunk::Done(_) | Chunk::Reasoning(_) | Chunk::ToolCall { .. } => {}
                Chunk::Restart => (is_fresh, blank_run) = (true, 0),
                Chunk::Text(text) | Chunk::ToolArguments { text, .. } => {
                    if std::mem::take(&mut is_fresh) {
                        written.clear();
                    }
                    *written += text;
                    blank_run = if text.trim().is_empty() {
                        blank_run + text.len()
                    } else {
                        0
                    };
                    let is_too_long =
                        (written.len() > settings.parsing.max_bytes).then_some(wording::TOO_LONG);
                    if let Some(why) = is_too_long
                        .or((blank_run > ENDLESS_WHITESPACE).then_some(wording::ENDLESS_WHITESPACE))
                    {
                        return Ok(Reply::text(written.trim_end())
                            .with_finish(Finish::Malformed(why.into())));
                    }
                }
            }
            match chunk {
                Chunk::Done(reply) => return Ok(*reply),
                chunk => self.tell(|| Signal::Chunk(chunk)).await,
            }
        }
        Err(ModelError::new(
            ErrorKind::Connection,
            "the model's stream ended before its reply did",
        ))
    }
}
