//! A run over a document of any length: a run for each part, and one value from them all.

mod merged;
mod parts;
mod transcript;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use self::transcript::Transcript;
use super::budget::{Budget, Ceilings, Spending};
use super::driver::Driver;
use super::error::Cause;
use super::machine::{Example, State, Task};
use super::receive::{Listener, Signal};
use super::start::{Start, add_citations};
use super::validator::Validators;
use super::{Agent, Answer, Context, Reset, Run, StructuredError};
use crate::model::{ErrorKind, Message};
use crate::schema::Compiled;
use crate::source::{Extraction, Goal, Question, Source};

/// When a run splits its prompt. See [`Run::chunked`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Chunking {
    /// Tries the whole text, and splits only when that overflows the context or the reply.
    ///
    /// The size that worked is used for the other parts. If the context was the limit, the agent
    /// and its clones remember it, and split the next text that is as long without trying it whole.
    AsNeeded,
    /// Always splits, into parts of at most this many bytes. Small models find more that way.
    Bytes(usize),
}

/// How far a chunked run has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// How many parts are done.
    pub done: usize,
    /// How many there are. It grows when a part proves too long, and is split again.
    pub total: usize,
}

/// What one part of a document gave, before the run failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FinishedPart {
    /// The part's bytes in the prompt.
    pub span: std::ops::Range<usize>,
    /// Its answer, in the shape of the output, where any field may be null or absent.
    pub json: String,
}

/// What an agent has learnt of its model's context, in bytes of a prompt. 0 is nothing yet.
#[derive(Default)]
pub(super) struct KnownSizes {
    too_long: AtomicUsize,
    fitting: AtomicUsize,
}

impl KnownSizes {
    /// The size to split this many bytes at, if they are known to be too many.
    fn fitting_for(&self, bytes: usize) -> Option<usize> {
        let fitting = self.fitting.load(Ordering::Relaxed);
        (fitting > 0 && bytes >= self.too_long.load(Ordering::Relaxed)).then_some(fitting)
    }

    fn remember(&self, too_long: usize, fitting: usize) {
        self.too_long.store(too_long, Ordering::Relaxed);
        self.fitting.store(fitting, Ordering::Relaxed);
    }
}

/// All that the calls of one chunked run share.
struct ChunkedRun<T, D> {
    /// Without the ceilings and the deadline, which are the whole run's.
    agent: Agent<D>,
    context: Context<D>,
    schema: Arc<Compiled>,
    source: Arc<Source>,
    validators: Validators<T, D>,
    history: Vec<Message>,
    /// Its examples are in the user's own form.
    task: Task,
    chunking: Chunking,
    listener: Listener,
}

/// What [`Run::chunked`] adds to a run.
pub(super) struct Chunked<T, D> {
    pub chunking: Chunking,
    /// A pointer, so that a program that never splits a text does not link the code for it.
    pub complete: fn(Run<T, D>, Chunking, Listener) -> Completion<T>,
}

type Completion<T> = BoxFuture<'static, Result<Answer<T>, StructuredError>>;

impl<T: DeserializeOwned + Send + 'static, D: Send + Sync + 'static> Chunked<T, D> {
    pub fn new(chunking: Chunking) -> Self {
        Self {
            chunking,
            complete: |run, chunking, listener| Box::pin(complete(run, chunking, listener)),
        }
    }
}

async fn complete<T, D>(
    run: Run<T, D>,
    chunking: Chunking,
    listener: Listener,
) -> Result<Answer<T>, StructuredError>
where
    T: DeserializeOwned + Send + 'static,
    D: Send + Sync + 'static,
{
    let deadline = run.agent.settings.deadline;
    let chunked = ChunkedRun::new(run, chunking, listener)?;
    let mut transcript = Transcript::new(chunked.history.clone());
    let reading = chunked.read(&mut transcript);
    let result = match deadline {
        Some(deadline) => match timeout(deadline, reading).await {
            Ok(result) => result,
            Err(_) => Err(Cause::late(deadline)),
        },
        None => reading.await,
    };
    transcript.finish(result, chunked.context.budget.spending().usage)
}

impl<T: DeserializeOwned + Send + 'static, D: Send + Sync + 'static> ChunkedRun<T, D> {
    fn new(
        run: Run<T, D>,
        chunking: Chunking,
        listener: Listener,
    ) -> Result<Self, StructuredError> {
        let Run {
            mut agent,
            deps,
            schema,
            start,
            validators,
            parent_budget,
            ..
        } = run;
        let mistake = mistake_in(&agent, &start, chunking);
        let (Some(schema), None) = (schema, mistake) else {
            let mistake =
                mistake.unwrap_or("plain text cannot be merged; ask a chunked run for a type");
            return Err(StructuredError::new(
                Cause::config(mistake),
                Default::default(),
            ));
        };
        let examples = start.examples.clone();
        let history = start.history.clone();
        let source = Arc::new(Source::new(start.prompt.as_str()));
        let (state, _) = start.into_state::<T>(&agent.settings, Some(&schema))?;

        let budget = Budget::new(agent.settings.ceilings, Spending::default(), parent_budget);
        let settings = Arc::make_mut(&mut agent.settings);
        settings.ceilings = Ceilings::default();
        settings.deadline = None;
        Ok(Self {
            agent,
            context: Context::with_budget(deps, budget),
            schema,
            source,
            validators: validators.into(),
            history,
            task: Task {
                examples,
                ..state.task
            },
            chunking,
            listener,
        })
    }

    async fn read(&self, transcript: &mut Transcript) -> Result<merged::Accepted<T>, Cause> {
        let length = self.source.text().len();
        let known_sizes = &self.agent.settings.known_sizes;
        let mut size = parts::Size {
            most_bytes: match self.chunking {
                Chunking::Bytes(bytes) => bytes,
                Chunking::AsNeeded => known_sizes.fitting_for(length).unwrap_or(length),
            },
            is_proven: true,
            overflowed_at: None,
        };
        if size.most_bytes >= length {
            let cause = match self.read_whole(transcript).await {
                Ok(accepted) => return Ok(accepted),
                Err(cause) => cause,
            };
            if !size.shrink_after(&cause, length) {
                return Err(cause);
            }
            self.listener.tell(|| Signal::Reset(Reset::Retry)).await;
        }
        let merged = self.read_parts(&mut size, transcript).await?;
        if let (Chunking::AsNeeded, Some(too_long)) = (self.chunking, size.overflowed_at) {
            known_sizes.remember(too_long, size.most_bytes);
        }
        self.conclude(merged, size.most_bytes, transcript).await
    }

    /// An ordinary run over the whole text.
    async fn read_whole(&self, transcript: &mut Transcript) -> Result<merged::Accepted<T>, Cause> {
        let question = Question::answer(&self.schema);
        let task = Task {
            examples: self.examples(),
            ..self.task.clone()
        };
        let extraction = Extraction::new(
            self.schema.clone(),
            question,
            self.source.clone(),
            Goal::Answer,
        );
        let driver = self.driver(task, self.source.text().to_owned(), extraction);
        let driver = driver
            .with_validators(self.validators.clone())
            .with_listener(self.listener.clone());
        let (output, extracted) = transcript.add(driver.run().await)?;
        self.listener
            .tell(|| Signal::Progress(Progress { done: 1, total: 1 }))
            .await;
        Ok(merged::Accepted {
            output,
            extracted,
            is_merged: false,
        })
    }

    fn examples(&self) -> Vec<Example> {
        let mut examples = self.task.examples.clone();
        add_citations(&mut examples, &self.schema);
        examples
    }

    /// The driver of one of the run's conversations, which is charged to the run.
    fn driver<A>(&self, task: Task, prompt: String, extraction: Extraction) -> Driver<A, D>
    where
        A: DeserializeOwned + Send + 'static,
    {
        self.driver_for(self.agent.clone(), task, prompt, extraction)
    }

    fn driver_for<A>(
        &self,
        agent: Agent<D>,
        task: Task,
        prompt: String,
        extraction: Extraction,
    ) -> Driver<A, D>
    where
        A: DeserializeOwned + Send + 'static,
    {
        let mut messages = self.history.clone();
        messages.push(Message::user(prompt));
        let mut context = self.context.clone();
        let parent = Some(self.context.budget.clone());
        context.budget = Budget::new(Ceilings::default(), Spending::default(), parent);
        let schema = Some(self.schema.clone());
        Driver::assemble(
            agent,
            context,
            schema,
            Some(extraction),
            State::new(task, messages),
        )
    }
}

fn mistake_in<D>(agent: &Agent<D>, start: &Start, chunking: Chunking) -> Option<&'static str> {
    let settings = &agent.settings;
    if matches!(chunking, Chunking::Bytes(bytes) if bytes < 16) {
        Some("`Chunking::Bytes` must be at least 16")
    } else if settings.max_concurrent_parts == 0 {
        Some("`max_concurrent_parts` must be at least 1")
    } else if start.record.is_some() {
        Some("an update cannot be `chunked`: the parts' changes could undo each other")
    } else if !start.attachments.is_empty() {
        Some("a chunked run takes no attachment, since only text can be split")
    } else if start.paused.is_some() || settings.tools.iter().any(|tool| tool.needs_approval) {
        Some("a chunked run cannot be paused, so none of its tools may need approval")
    } else if start.prompt.trim().is_empty() {
        Some("a chunked run needs a prompt with text to split")
    } else {
        None
    }
}

/// Whether a shorter text could succeed where this one failed.
fn is_too_long(cause: &Cause) -> bool {
    matches!(
        cause.kind(),
        ErrorKind::ContextOverflow | ErrorKind::Truncated
    )
}

/// Whether a failure is one text's own, so that the rest of the run can be salvaged without it.
///
/// A bad key or a spent budget is not: every other part would fail as well.
fn is_local(cause: &Cause) -> bool {
    use ErrorKind::{
        BadRequest, BadResponse, ContextOverflow, Invalid, NoMatch, Refused, Truncated,
    };
    matches!(
        cause.kind(),
        Invalid | NoMatch | Refused | Truncated | ContextOverflow | BadRequest | BadResponse
    ) || matches!(cause, Cause::Model(_)) && cause.kind().is_retryable()
}
