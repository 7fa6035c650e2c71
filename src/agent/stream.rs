//! A run as a stream of events, with the answer filling in.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;
use futures_util::stream::FusedStream;
use futures_util::{FutureExt, Stream};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::draft::Draft;
use super::receive::{Listener, Signal};
use super::{Answer, ItemStream, Run, StructuredError, driver};
use crate::json::{Change, ExactJson, Grow, JsonWriter, Step, Tree};
use crate::model::{Chunk, ToolCall, ToolResult};
use crate::schema::shape::Mark;
use crate::schema::{Compiled, Parsing, Problems};
use crate::source::{Extraction, Node, WithoutQuotes};

/// What happens in a streamed run. It serializes as `{"type": "text", "data": ..}`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(clippy::large_enum_variant)] // An unboxed answer can be taken apart in a pattern.
pub enum Event<T> {
    /// More of the model's text, as it wrote it.
    Text(String),
    /// More of its readable reasoning.
    Reasoning(String),
    /// One of the agent's tools is about to be called.
    ToolCall(ToolCall),
    /// A call has finished.
    ToolResult(ToolResult),
    /// The partial answer grew.
    Changed(Change),
    /// The partial answer is withdrawn, and another will fill in from nothing.
    Reset(Reset),
    /// A part of a [`chunked`](Run::chunked) run is done.
    #[cfg(feature = "chunking")]
    Progress(super::Progress),
    /// The same answer that awaiting the run gives. It is the last event.
    Done(Answer<T>),
}

/// Why a partial answer is withdrawn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "reason", content = "problems", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reset {
    /// It had these problems, and the model is asked to correct them.
    Correction(Problems),
    /// The reply broke off, and the request is sent again.
    Retry,
    /// It was only a draft: the model went on to call a tool, or to write another.
    Draft,
}

/// A run as a `Stream` of [`Event`]s, which ends after [`Event::Done`] or an error.
///
/// The run goes on only while the stream is polled, and dropping the stream closes its connection.
/// Between resets, each partial value holds all that the one before did. It is not yet checked.
///
/// ```
/// use formwork::{Agent, Event, MockModel};
/// use futures_util::StreamExt;
///
/// # #[tokio::main] async fn main() -> Result<(), formwork::StructuredError> {
/// # let agent = Agent::new(MockModel::new().answer(["Tagus", "Douro"]));
/// let mut stream = agent.run::<Vec<String>>("Name two rivers.").stream();
/// while let Some(event) = stream.next().await {
///     match event? {
///         Event::Changed(_) => println!("so far: {:?}", stream.partial()),
///         Event::Reset(why) => println!("starting again: {why:?}"),
///         Event::Done(answer) => assert_eq!(answer.output, ["Tagus", "Douro"]),
///         _ => {}
///     }
/// }
/// # Ok(()) }
/// ```
#[must_use = "a stream does nothing until it is polled"]
pub struct AnswerStream<T> {
    run: Option<BoxFuture<'static, Result<Answer<T>, StructuredError>>>,
    pub(super) signals: Listener,
    draft: Draft,
    pub(super) schema: Option<Arc<Compiled>>,
    pub(super) parsing: Parsing,
    pub(super) tree: Tree,
    /// How deep the string lies that is still being written.
    open_string: Option<usize>,
    /// The accepted answer as JSON.
    pub(super) checked: ExactJson,
    /// How deep the items lie that are followed, if any are.
    pub(super) item_depth: Option<usize>,
    /// The newest value at that depth, with the digits that the partial value may have rounded.
    pub(super) item: JsonWriter,
    pub(super) extraction: Option<Arc<Extraction>>,
    /// Keeps the quotes of `cited` values out of the partial answer.
    without_quotes: Option<WithoutQuotes>,
    /// The items that the finished parts of a chunked run have given.
    pub(super) finished_items: Vec<Node>,
}

/// An event, a value that became whole at some depth, or both.
pub(super) struct Progress<T> {
    pub event: Option<Result<Event<T>, StructuredError>>,
    pub finished: Option<usize>,
}

impl<T: DeserializeOwned + Send + 'static> AnswerStream<T> {
    pub(super) fn new<D: Send + Sync + 'static>(run: Run<T, D>) -> Self {
        let signals = Listener::of_a_stream();
        let listener = signals.clone();
        let (schema, parsing) = (run.schema.clone(), run.agent.settings.parsing);
        Self {
            run: Some(driver::complete(run, listener).boxed()),
            signals,
            draft: Draft::new(schema.clone(), parsing.max_depth),
            schema,
            parsing,
            tree: Tree::default(),
            open_string: None,
            checked: ExactJson::default(),
            item_depth: None,
            item: JsonWriter::default(),
            extraction: None,
            without_quotes: None,
            finished_items: Vec::new(),
        }
    }
}

impl<T> AnswerStream<T> {
    /// The answer so far, in the shape of `T`, as of the last event. It grows in place.
    pub fn partial(&self) -> Option<&Value> {
        self.tree.value()
    }

    /// The answer so far as a type of your own, whose fields are `Option`s.
    ///
    /// A string that `P` cannot take while it is unfinished, such as half a date, is left out until
    /// it is whole. Each call reads the whole partial value, so call it when you draw, not on every change.
    pub fn partial_as<P: DeserializeOwned>(&self) -> Result<Option<P>, serde_json::Error> {
        let Some(partial) = self.partial() else {
            return Ok(None);
        };
        P::deserialize(partial)
            .map(Some)
            .or_else(|error| match self.open_string {
                Some(depth) => self
                    .tree
                    .without_newest(depth)
                    .map(P::deserialize)
                    .transpose(),
                None => Err(error),
            })
    }

    /// Yields each item of one list in the answer as soon as it is whole, checked against `I`.
    ///
    /// The list's place is a JSON Pointer: `""` for the root, or such as `"/lines"`.
    pub fn items<I: DeserializeOwned + JsonSchema + 'static>(
        self,
        pointer: &str,
    ) -> ItemStream<I, T> {
        ItemStream::new(self, pointer)
    }

    pub(super) fn stop(&mut self) {
        self.run = None;
        self.draft.restart();
    }

    /// With `wants_changes` off, no `Changed` event is made.
    pub(super) fn poll_progress(
        &mut self,
        context: &mut Context<'_>,
        wants_changes: bool,
    ) -> Poll<Option<Progress<T>>> {
        let only = |event| {
            Poll::Ready(Some(Progress {
                event: Some(event),
                finished: None,
            }))
        };
        loop {
            if let Some(step) = self.draft.next_step() {
                let filter = self.without_quotes.as_mut();
                if filter.is_some_and(|filter| !filter.passes(&step)) {
                    continue;
                }
                return Poll::Ready(Some(self.grow(step, wants_changes)));
            }
            let Some(run) = &mut self.run else {
                return Poll::Ready(None);
            };
            if let Poll::Ready(result) = run.poll_unpin(context) {
                self.run = None;
                return only(result.map(Event::Done));
            }
            let Some(signal) = self.signals.take() else {
                return Poll::Pending;
            };
            if let Some(event) = self.take(signal) {
                return only(Ok(event));
            }
            if !self.finished_items.is_empty() {
                return Poll::Ready(Some(Progress {
                    event: None,
                    finished: None,
                }));
            }
        }
    }

    fn take(&mut self, signal: Signal) -> Option<Event<T>> {
        match signal {
            Signal::Asking(sent, answer_tool) => self.draft.expect(sent, answer_tool),
            Signal::Checked(json) => self.checked = json,
            Signal::Extracting(extraction) => {
                self.draft.set_schema(extraction.asked.clone());
                // An item needs its quotes, to be located.
                if self.item_depth.is_none() && extraction.asked.shapes.has_mark(Mark::Cited) {
                    self.without_quotes = Some(WithoutQuotes::new(extraction.asked.clone()));
                }
                self.extraction = Some(extraction);
            }
            #[cfg(feature = "chunking")]
            Signal::Progress(progress) => return Some(Event::Progress(progress)),
            #[cfg(feature = "chunking")]
            Signal::Items(items) => self.finished_items = items,
            Signal::ToolCall(call) => return Some(Event::ToolCall(call)),
            Signal::ToolResult(result) => return Some(Event::ToolResult(result)),
            Signal::Reset(why) => return Some(self.reset(why)),
            Signal::Chunk(Chunk::Restart) => {
                self.draft.restart();
                return Some(self.reset(Reset::Retry));
            }
            Signal::Chunk(chunk) => {
                self.draft.read(&chunk);
                match chunk {
                    Chunk::Text(text) => return Some(Event::Text(text)),
                    Chunk::Reasoning(text) => return Some(Event::Reasoning(text)),
                    _ => {}
                }
            }
        }
        None
    }

    fn reset(&mut self, why: Reset) -> Event<T> {
        (self.tree, self.open_string) = Default::default();
        if let Some(filter) = &mut self.without_quotes {
            filter.passes(&Step::Reset);
        }
        Event::Reset(why)
    }

    fn write_item(&mut self, step: &Step<'_>) {
        let Some(depth) = self.item_depth.filter(|&depth| self.tree.depth() >= depth) else {
            return;
        };
        let continues_a_string = matches!(
            step,
            Step::Text {
                is_first: false,
                ..
            }
        );
        if self.tree.depth() == depth && !continues_a_string {
            self.item = JsonWriter::default();
        }
        self.item.grow(step.clone());
    }

    fn grow(&mut self, step: Step<'_>, wants_changes: bool) -> Progress<T> {
        let (is_text, appended) = match &step {
            Step::Reset => {
                return Progress {
                    event: self
                        .partial()
                        .is_some()
                        .then(|| Ok(self.reset(Reset::Draft))),
                    finished: None,
                };
            }
            Step::Text {
                piece, is_first, ..
            } => (
                true,
                (!is_first && wants_changes).then(|| piece.to_string()),
            ),
            _ => (false, None),
        };
        self.write_item(&step);
        let growth = self.tree.apply(step);
        self.open_string = growth
            .changed
            .or(self.open_string)
            .filter(|_| is_text && growth.finished.is_none());
        let newest = growth
            .changed
            .filter(|_| wants_changes)
            .and_then(|depth| self.tree.newest(depth));
        let change = newest.map(|(path, value)| match appended {
            Some(text) => Change::Append { path, text },
            None => Change::Set {
                path,
                value: value.clone(),
            },
        });
        Progress {
            event: change.map(|change| Ok(Event::Changed(change))),
            finished: growth.finished,
        }
    }
}

impl<T> Stream for AnswerStream<T> {
    type Item = Result<Event<T>, StructuredError>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        loop {
            match ready!(self.poll_progress(context, true)) {
                Some(Progress { event: None, .. }) => {}
                progress => return Poll::Ready(progress.and_then(|progress| progress.event)),
            }
        }
    }
}

impl<T> FusedStream for AnswerStream<T> {
    fn is_terminated(&self) -> bool {
        self.run.is_none()
    }
}

impl<T> fmt::Debug for AnswerStream<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AnswerStream")
            .field("is_terminated", &self.is_terminated())
            .finish_non_exhaustive()
    }
}
