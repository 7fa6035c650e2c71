//! A run as a stream of events, with the answer filling in.

mod event;
mod partial;

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;
use futures_util::stream::FusedStream;
use futures_util::{FutureExt, Stream};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::event::{Event, Reset};
use self::partial::PartialAnswer;
use super::receive::{Listener, Signal};
use super::{Answer, Run, StructuredError, driver};
use crate::json::Step;
use crate::model::Chunk;
use crate::schema::{Compiled, Parsing};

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
    pub(super) partial: PartialAnswer,
    pub(super) schema: Option<Arc<Compiled>>,
    pub(super) parsing: Parsing,
}

/// What polling a run brings.
pub(super) enum RunUpdate<T> {
    Signal(Signal),
    /// Boxed, since an answer is large and there is a signal for every token.
    Ended(Box<Result<Answer<T>, StructuredError>>),
}

impl<T: DeserializeOwned + Send + 'static> AnswerStream<T> {
    pub(super) fn new<D: Send + Sync + 'static>(run: Run<T, D>) -> Self {
        let signals = Listener::of_a_stream();
        let listener = signals.clone();
        let (schema, parsing) = (run.schema.clone(), run.agent.settings.parsing);
        Self {
            run: Some(driver::complete(run, listener).boxed()),
            signals,
            partial: PartialAnswer::new(schema.clone(), parsing.max_depth),
            schema,
            parsing,
        }
    }
}

impl<T> AnswerStream<T> {
    /// The answer so far, in the shape of `T`, as of the last event. It grows in place.
    pub fn partial(&self) -> Option<&Value> {
        self.partial.tree.value()
    }

    /// The answer so far as a type of your own, whose fields are `Option`s.
    ///
    /// A string that `P` cannot take while it is unfinished, such as half a date, is left out until
    /// it is whole. Each call reads the whole partial value, so call it when you draw, not on every
    /// change.
    pub fn partial_as<P: DeserializeOwned>(&self) -> Result<Option<P>, serde_json::Error> {
        self.partial.deserialize()
    }

    pub(super) fn stop(&mut self) {
        self.run = None;
        self.partial.discard_steps();
    }

    /// Lets the run go on until its next signal or its end. It is `None` after the end.
    pub(super) fn poll_run(&mut self, context: &mut Context<'_>) -> Poll<Option<RunUpdate<T>>> {
        let Some(run) = &mut self.run else {
            return Poll::Ready(None);
        };
        if let Poll::Ready(result) = run.poll_unpin(context) {
            self.run = None;
            return Poll::Ready(Some(RunUpdate::Ended(Box::new(result))));
        }
        // A run that is pending has either left a signal, or is waiting and will wake this task.
        let Some(signal) = self.signals.take() else {
            return Poll::Pending;
        };
        self.partial.observe(&signal);
        Poll::Ready(Some(RunUpdate::Signal(signal)))
    }
}

impl<T> Stream for AnswerStream<T> {
    type Item = Result<Event<T>, StructuredError>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        loop {
            while let Some(step) = self.partial.next_step() {
                if matches!(step, Step::Reset) {
                    if self.partial.withdraw() {
                        return Poll::Ready(Some(Ok(Event::Reset(Reset::Draft))));
                    }
                } else if let Some(change) = self.partial.apply(step) {
                    return Poll::Ready(Some(Ok(Event::Changed(change))));
                }
            }
            let signal = match ready!(self.poll_run(context)) {
                Some(RunUpdate::Signal(signal)) => signal,
                Some(RunUpdate::Ended(result)) => {
                    return Poll::Ready(Some(result.map(Event::Done)));
                }
                None => return Poll::Ready(None),
            };
            return Poll::Ready(Some(Ok(match signal {
                Signal::Chunk(Chunk::Text(text)) => Event::Text(text),
                Signal::Chunk(Chunk::Reasoning(text)) => Event::Reasoning(text),
                Signal::Chunk(Chunk::Restart) => Event::Reset(Reset::Retry),
                Signal::Reset(why) => Event::Reset(why),
                Signal::ToolCall(call) => Event::ToolCall(call),
                Signal::ToolResult(result) => Event::ToolResult(result),
                #[cfg(feature = "chunking")]
                Signal::Progress(progress) => Event::Progress(progress),
                _ => continue,
            })));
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
