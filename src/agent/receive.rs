//! The only difference between awaiting a run and streaming it: how a reply arrives.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::task::Poll;

use futures_util::StreamExt;

use super::{Reset, wording};
use crate::json::ExactJson;
use crate::model::{
    ChatModel, Chunk, ErrorKind, Finish, ModelError, Reply, Request, ToolCall, ToolResult,
};
use crate::schema::{Parsing, Sent};
use crate::source::Extraction;

/// Under a grammar, a model can write `{"a": 1` and then line breaks until its token cap. No
/// indentation is this long.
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
    Checked(ExactJson),
    /// The run checks its answers with this, and may ask for another schema than the user's.
    Extracting(Arc<Extraction>),
    #[cfg(feature = "chunking")]
    Progress(super::Progress),
    /// The next items of the list that is followed, from parts that have finished.
    #[cfg(feature = "chunking")]
    Items(Vec<crate::source::Node>),
}

/// Where a run leaves signals for its stream, if it has one. Clones share one place.
#[derive(Clone, Default)]
pub(super) struct Listener(Option<Arc<Shared>>);

#[derive(Default)]
struct Shared {
    signal: Mutex<Option<Signal>>,
    /// The steps of the JSON Pointer to the list whose items the stream yields.
    followed_list: OnceLock<Vec<String>>,
}

impl Listener {
    pub fn of_a_stream() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn is_there(&self) -> bool {
        self.0.is_some()
    }

    /// Pauses the run until the stream is polled again, so a slow consumer slows the run.
    ///
    /// No waker is needed: the stream is what polls the run, and it goes on once it has taken the
    /// signal.
    pub async fn tell(&self, signal: impl FnOnce() -> Signal) {
        if self.is_there() {
            self.replace_signal(Some(signal()));
            yield_once().await;
        }
    }

    pub fn take(&self) -> Option<Signal> {
        self.replace_signal(None)
    }

    pub fn follow_list(&self, steps: &[String]) {
        if let Some(shared) = &self.0 {
            shared.followed_list.get_or_init(|| steps.to_vec());
        }
    }

    #[cfg(feature = "chunking")]
    pub fn followed_list(&self) -> Option<&[String]> {
        Some(self.0.as_ref()?.followed_list.get()?)
    }

    fn replace_signal(&self, signal: Option<Signal>) -> Option<Signal> {
        let slot = &self.0.as_ref()?.signal;
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut slot, signal)
    }

    /// Calls the model, and streams the reply if there is a stream to tell.
    ///
    /// What a streamed reply writes is kept in `received` as it comes, so that an error loses none.
    pub async fn receive(
        &self,
        model: &dyn ChatModel,
        request: &Request,
        parsing: Parsing,
        received: &mut Received,
    ) -> Result<Reply, ModelError> {
        if !self.is_there() {
            return model.chat(request).await;
        }
        let mut chunks = model.stream(request);
        while let Some(chunk) = chunks.next().await {
            let chunk = match chunk? {
                Chunk::Done(reply) => return Ok(*reply),
                chunk => chunk,
            };
            received.push(&chunk);
            if let Some(why) = received.reason_to_abort(parsing) {
                let reply = Reply::text(received.text.trim_end());
                return Ok(reply.with_finish(Finish::Malformed(why.into())));
            }
            self.tell(|| Signal::Chunk(chunk)).await;
        }
        Err(ModelError::new(
            ErrorKind::Connection,
            "the model's stream ended before its reply did",
        ))
    }
}

/// Is pending once, without asking to be woken.
fn yield_once() -> impl Future<Output = ()> {
    let mut has_yielded = false;
    poll_fn(move |_| {
        if has_yielded {
            return Poll::Ready(());
        }
        has_yielded = true;
        Poll::Pending
    })
}

/// What has arrived of a streamed reply.
#[derive(Default)]
pub(super) struct Received {
    pub has_begun: bool,
    /// Its text and its calls' arguments.
    pub text: String,
    /// Whether `text` is that of a reply which has since been started again.
    is_stale: bool,
    /// How many bytes of nothing but whitespace have come last.
    blank_bytes: usize,
}

impl Received {
    fn push(&mut self, chunk: &Chunk) {
        self.has_begun = true;
        match chunk {
            Chunk::Text(text) | Chunk::ToolArguments { text, .. } => {
                if std::mem::take(&mut self.is_stale) {
                    self.text.clear();
                }
                self.text += text;
                if text.trim().is_empty() {
                    self.blank_bytes += text.len();
                } else {
                    self.blank_bytes = 0;
                }
            }
            Chunk::Restart => {
                self.is_stale = true;
                self.blank_bytes = 0;
            }
            Chunk::Done(_) | Chunk::Reasoning(_) | Chunk::ToolCall { .. } => {}
        }
    }

    /// Why the reply is not worth reading to its end, if it is not.
    fn reason_to_abort(&self, parsing: Parsing) -> Option<&'static str> {
        if self.text.len() > parsing.max_bytes {
            Some(wording::TOO_LONG)
        } else if self.blank_bytes > ENDLESS_WHITESPACE {
            Some(wording::ENDLESS_WHITESPACE)
        } else {
            None
        }
    }
}
