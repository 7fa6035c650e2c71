//! The items of one list in a streamed answer, each as soon as it is whole.

use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::Stream;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::error::{Cause, RunLog};
use super::receive::Signal;
use super::stream::RunUpdate;
use super::{Answer, AnswerStream, Reset, StructuredError};
use crate::json::{ExactJson, Grow, JsonWriter, Segment, Step, pointer};
use crate::model::{Chunk, ErrorKind};
use crate::schema::{Checked, Problems, Schema};
use crate::source::Evidence;

/// What happens to the list that an [`ItemStream`] follows.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
#[allow(clippy::large_enum_variant)] // An unboxed answer can be taken apart in a pattern.
pub enum ItemEvent<I, T> {
    /// The next item. It fits the schema of `I`, but the answer as a whole may yet be withdrawn.
    Item(I),
    /// The items so far are withdrawn. Discard them, and call [`ItemStream::restart`] to go on.
    Reset(Reset),
    /// The whole answer. The items since the last reset are its list, as it was before any
    /// validator changed it.
    Done(Answer<T>),
}

type Yielded<I, T> = Result<ItemEvent<I, T>, StructuredError>;

/// The items of one list in a streamed answer, from [`AnswerStream::items`].
///
/// A reset cannot be missed: after one, the stream fails with `CONFIG` unless you call
/// [`restart`](Self::restart).
///
/// ```
/// use formwork::{Agent, ItemEvent, MockModel};
/// use futures_util::StreamExt;
///
/// # #[tokio::main] async fn main() -> Result<(), formwork::StructuredError> {
/// let model = MockModel::new().answer([7, -1]).answer([7, 1]);
/// let mut items = Agent::new(model).run::<Vec<u32>>("Count the crates.").stream().items::<u32>("");
/// let mut counts = Vec::new();
/// while let Some(event) = items.next().await {
///     match event? {
///         ItemEvent::Item(count) => counts.push(count),
///         ItemEvent::Reset(_) => {
///             counts.clear();
///             items.restart();
///         }
///         ItemEvent::Done(answer) => assert_eq!(answer.output, counts),
///     }
/// }
/// # Ok(()) }
/// ```
#[must_use = "a stream does nothing until it is polled"]
pub struct ItemStream<I, T> {
    answer: AnswerStream<T>,
    item_schema: Schema<I>,
    /// The segments of the JSON Pointer to the list.
    list_path: Vec<String>,
    /// The newest value at the depth of the items, with the digits that a `Value` would round.
    newest: JsonWriter,
    /// The accepted answer as JSON, once the run has one.
    accepted: ExactJson,
    /// The items that have been given since the last reset.
    given: Vec<ExactJson>,
    /// Each event, with its item's evidence.
    queue: VecDeque<(Yielded<I, T>, Evidence)>,
    evidence: Evidence,
    #[cfg(feature = "chunking")]
    progress: super::Progress,
    awaits_restart: bool,
    /// Whether an item of a chunked run has failed, so that the rest wait for the whole answer.
    #[cfg(feature = "chunking")]
    is_held_back: bool,
}

impl<T> AnswerStream<T> {
    /// Yields each item of one list in the answer as soon as it is whole, checked against `I`.
    ///
    /// The list's place is a JSON Pointer: `""` for the root, or such as `"/lines"`.
    pub fn items<I: DeserializeOwned + JsonSchema + 'static>(
        self,
        pointer: &str,
    ) -> ItemStream<I, T> {
        ItemStream::new(self, pointer)
    }
}

impl<I: DeserializeOwned + JsonSchema + 'static, T> ItemStream<I, T> {
    fn new(mut answer: AnswerStream<T>, pointer: &str) -> Self {
        let list_path = pointer::steps(pointer);
        let has_list = answer
            .schema
            .as_ref()
            .is_some_and(|schema| schema.has_list_at(&list_path));
        answer.signals.follow_list(&list_path);
        // An item needs its quotes in order to be located.
        answer.partial.keeps_quotes = true;
        let mut items = Self {
            answer,
            item_schema: Schema::of(),
            list_path,
            newest: JsonWriter::default(),
            accepted: ExactJson::default(),
            given: Vec::new(),
            queue: VecDeque::new(),
            evidence: Evidence::default(),
            #[cfg(feature = "chunking")]
            progress: super::Progress::default(),
            awaits_restart: false,
            #[cfg(feature = "chunking")]
            is_held_back: false,
        };
        if !has_list {
            let advice = r#"give a JSON Pointer such as "/lines", or "" for the root"#;
            items.fail(format!("the answer has no list at {pointer:?}; {advice}"));
        }
        items
    }
}

impl<I: DeserializeOwned, T> ItemStream<I, T> {
    /// Says that the withdrawn items have been discarded, after an [`ItemEvent::Reset`].
    pub fn restart(&mut self) {
        self.awaits_restart = false;
    }

    /// Where the marked values of the latest item stand in the prompt. Pointers start at the item.
    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// How far a [`chunked`](crate::Run::chunked) run has come.
    #[cfg(feature = "chunking")]
    pub fn progress(&self) -> super::Progress {
        self.progress
    }

    fn fail(&mut self, mistake: String) {
        self.answer.stop();
        self.queue.clear();
        self.push(Err(StructuredError::new(
            Cause::config(mistake),
            RunLog::default(),
        )));
    }

    fn push(&mut self, event: Yielded<I, T>) {
        self.queue.push_back((event, Evidence::default()));
    }

    fn check(&self, item: &ExactJson) -> Result<Checked<I>, Problems> {
        self.item_schema
            .compiled
            .check_json(item, self.answer.parsing)
    }

    fn item_depth(&self) -> usize {
        self.list_path.len() + 1
    }

    fn handle_step(&mut self, step: Step<'_>) {
        if matches!(step, Step::Reset) {
            if self.answer.partial.withdraw() {
                self.reset(Reset::Draft);
            }
            return;
        }
        let item_depth = self.item_depth();
        let tree = &mut self.answer.partial.tree;
        if tree.depth() >= item_depth {
            let continues_a_string = matches!(
                step,
                Step::Text {
                    is_first: false,
                    ..
                }
            );
            if tree.depth() == item_depth && !continues_a_string {
                self.newest = JsonWriter::default();
            }
            self.newest.grow(step.clone());
        }
        if tree.apply(step).finished == Some(item_depth) {
            self.offer_the_newest();
        }
    }

    fn handle_signal(&mut self, signal: Signal) {
        match signal {
            Signal::Chunk(Chunk::Restart) => self.reset(Reset::Retry),
            Signal::Reset(why) => self.reset(why),
            Signal::Checked(json) => self.accepted = json,
            #[cfg(feature = "chunking")]
            Signal::Progress(progress) => self.progress = progress,
            #[cfg(feature = "chunking")]
            Signal::Items(items) => self.offer_finished_items(&items),
            _ => {}
        }
    }

    /// Gives the value that just became whole, if it is the list's next item.
    ///
    /// One that fails, or is in doubt, holds back the rest until the whole answer is accepted.
    fn offer_the_newest(&mut self) {
        let Some((path, _)) = self.answer.partial.tree.newest(self.item_depth()) else {
            return;
        };
        let is_in_the_list =
            path.0
                .iter()
                .zip(&self.list_path)
                .all(|(segment, step)| match segment {
                    Segment::Key(key) => key == step,
                    Segment::Index(index) => step.parse() == Ok(*index),
                });
        if !is_in_the_list || path.0.last() != Some(&Segment::Index(self.given.len())) {
            return;
        }
        let item = std::mem::take(&mut self.newest).finish();
        let Some(extraction) = &self.answer.partial.extraction else {
            self.offer(&item, Evidence::default());
            return;
        };
        if let Some(located) = extraction.read_item(&item, path.segments()) {
            self.offer(&located.to_json(), Evidence::of(&located));
        }
    }

    /// Gives the next items of a chunked run, up to the first that fails.
    #[cfg(feature = "chunking")]
    fn offer_finished_items(&mut self, items: &[crate::source::Node]) {
        for item in items {
            if !self.is_held_back && !self.offer(&item.to_json(), Evidence::of(item)) {
                self.is_held_back = true;
            }
        }
    }

    /// Returns whether the item passed.
    fn offer(&mut self, item: &ExactJson, evidence: Evidence) -> bool {
        match self.check(item) {
            Ok(checked) if checked.doubt.is_none() => {
                self.given.extend(checked.json);
                self.queue
                    .push_back((Ok(ItemEvent::Item(checked.value)), evidence));
                true
            }
            _ => false,
        }
    }

    fn reset(&mut self, why: Reset) {
        if !self.given.is_empty() {
            self.given.clear();
            self.push(Ok(ItemEvent::Reset(why)));
        }
    }

    /// Whether the items that were given are the first of these.
    fn has_given_the_start_of(&self, accepted: &[ExactJson]) -> bool {
        self.given.len() <= accepted.len()
            && self.given.iter().zip(accepted).all(|(given, item)| {
                given == item
                    || self
                        .check(item)
                        .is_ok_and(|item| item.json.as_ref() == Some(given))
            })
    }

    /// Makes the items that were given agree with the accepted answer, which repairs may have
    /// changed.
    fn finish(&mut self, answer: Answer<T>) {
        let accepted = self.accepted.items_at(&self.list_path);
        if !self.has_given_the_start_of(&accepted) {
            self.reset(Reset::Draft);
        }
        let mut evidence = answer.evidence.by_item(&self.list_path);
        for (index, item) in accepted.iter().enumerate().skip(self.given.len()) {
            match self.check(item) {
                Ok(item) => {
                    let evidence = evidence.remove(&index).unwrap_or_default();
                    self.queue
                        .push_back((Ok(ItemEvent::Item(item.value)), evidence));
                }
                Err(problems) => {
                    let cause = Cause::new(
                        ErrorKind::Config,
                        format!(
                            "item {index} of a valid answer does not fit the item type: {}",
                            problems.redacted()
                        ),
                    );
                    return self.push(Err(answer.into_error(cause)));
                }
            }
        }
        self.push(Ok(ItemEvent::Done(answer)));
    }
}

// No item is ever pinned.
impl<I, T> Unpin for ItemStream<I, T> {}

impl<I: DeserializeOwned, T> Stream for ItemStream<I, T> {
    type Item = Result<ItemEvent<I, T>, StructuredError>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if std::mem::take(&mut self.awaits_restart) {
            self.fail(
                "the items so far were withdrawn; on `ItemEvent::Reset`, discard them and call `restart()`"
                    .into(),
            );
        }
        while self.queue.is_empty() {
            if let Some(step) = self.answer.partial.next_step() {
                self.handle_step(step);
                continue;
            }
            match ready!(self.answer.poll_run(context)) {
                Some(RunUpdate::Signal(signal)) => self.handle_signal(signal),
                Some(RunUpdate::Ended(result)) => match *result {
                    Ok(answer) => self.finish(answer),
                    Err(error) => self.push(Err(error)),
                },
                None => break,
            }
        }
        let Some((event, evidence)) = self.queue.pop_front() else {
            return Poll::Ready(None);
        };
        self.evidence = evidence;
        self.awaits_restart = matches!(event, Ok(ItemEvent::Reset(_)));
        Poll::Ready(Some(event))
    }
}

impl<I, T> fmt::Debug for ItemStream<I, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ItemStream")
            .field("given", &self.given.len())
            .finish_non_exhaustive()
    }
}
