//! The only difference between awaiting a run and streaming it: how a reply arrives.

use std::sync::Arc;

use futures_util::StreamExt;
use serde_json::Value;
use tokio::sync::mpsc;

use super::{Reset, wording};
use crate::model::{ChatModel, Chunk, ErrorKind, Finish, ModelError, Reply, Request, ToolCall, ToolResult};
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

/// The stream of a run, if it has one. It holds a single signal, so a slow consumer slows the run.
pub(super) struct Listener(pub Option<mpsc::Sender<Signal>>);

impl Listener {
    pub fn is_there(&self) -> bool {
        self.0.is_some()
    }

    pub async fn tell(&self, signal: impl FnOnce() -> Signal) {
        if let Some(sender) = &self.0 {
            // The stream owns the run, so it cannot be gone while the run goes on.
            _ = sender.send(signal()).await;
        }
    }

    pub async fn receive(
        &self,
        model: &dyn ChatModel,
        request: &Request,
        max_bytes: usize,
    ) -> Result<Reply, ModelError> {
        if !self.is_there() {
            return model.chat(request).await;
        }
        let (mut chunks, mut so_far) = (model.stream(request), SoFar::default());
        while let Some(chunk) = chunks.next().await {
            match chunk? {
                Chunk::Done(reply) => return Ok(*reply),
                chunk => match so_far.runaway_after(&chunk, max_bytes) {
                    Some(why) => {
                        return Ok(
                            Reply::text(so_far.text.trim_end()).with_finish(Finish::Malformed(why.into()))
                        );
                    }
                    None => self.tell(|| Signal::Chunk(chunk)).await,
                },
            }
        }
        Err(ModelError::new(ErrorKind::Connection, "the model's stream ended before its reply did"))
    }
}

/// What a reply has written, in case it must be cut off.
#[derive(Default)]
struct SoFar {
    text: String,
    trailing_whitespace: usize,
}

impl SoFar {
    fn runaway_after(&mut self, chunk: &Chunk, max_bytes: usize) -> Option<&'static str> {
        match chunk {
            Chunk::Text(text) | Chunk::ToolArguments { text, .. } => {
                self.text += text;
                self.trailing_whitespace =
                    if text.trim().is_empty() { self.trailing_whitespace + text.len() } else { 0 };
            }
            Chunk::Restart => *self = Self::default(),
            _ => {}
        }
        let is_endless =
            (self.trailing_whitespace > ENDLESS_WHITESPACE).then_some(wording::ENDLESS_WHITESPACE);
        is_endless.or((self.text.len() > max_bytes).then_some(wording::TOO_LONG))
    }
}
