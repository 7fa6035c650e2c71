//! A run that is taken one step at a time, and stored between any two, as a job does it.

use std::hash::Hasher;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout};
use tracing::{Instrument, Span};
use twox_hash::XxHash64;

use super::budget::{Budget, Ceilings, Spending};
use super::driver::Driver;
use super::error::Cause;
use super::machine::Next;
use super::receive::Listener;
use super::{Answer, Paused, Run, StructuredError, trace};
use crate::model::Usage;
use crate::schema::Compiled;

pub(crate) struct Steps<T, D> {
    driver: Driver<T, D>,
    span: Span,
    /// How long the steps have taken. The time between them does not count against the deadline.
    elapsed: Duration,
}

/// Why a step has ended the run.
pub(crate) struct Ended(Cause);

/// A run that is awaited as any other.
pub(crate) type Whole<T> = BoxFuture<'static, Result<Answer<T>, StructuredError>>;

/// A stored state. It has the form of a paused run, and so the version of that.
pub(crate) struct Checkpoint(Paused);

/// What all the runs of a job have spent, those that their tools start and charge included.
pub(crate) struct Account(Arc<Budget>);

impl<T: DeserializeOwned + Send + 'static, D: Send + Sync + 'static> Steps<T, D> {
    pub fn new(
        mut run: Run<T, D>,
        checkpoint: Option<Checkpoint>,
        account: &Account,
    ) -> Result<Self, StructuredError> {
        run.parent_budget = Some(account.0.clone());
        let span = trace::run(&run.agent.settings);
        let state = checkpoint.map(|checkpoint| {
            let is_same_model = checkpoint.is_for_the_models_of(&run);
            match checkpoint.0 {
                paused if is_same_model => *paused.state,
                paused => paused.into_state(&run.agent.settings),
            }
        });
        let mut driver = Driver::new(run, Listener::default())?;
        if let Some(state) = state {
            driver.restore(state);
        }
        Ok(Self {
            driver,
            span,
            elapsed: Duration::ZERO,
        })
    }

    pub fn needs_model(&self) -> bool {
        self.driver.machine.next() == Next::CallModel
    }

    pub fn is_finished(&self) -> bool {
        self.driver.machine.next() == Next::Finish
    }

    /// Whether the next step calls a model or the user's code, either of which may take any time.
    pub fn may_wait(&self) -> bool {
        match self.driver.machine.next() {
            Next::CallModel | Next::RunTools => true,
            Next::CheckAnswer => self.driver.has_validators(),
            Next::Pause | Next::Finish => false,
        }
    }

    pub async fn step(&mut self) -> Result<(), Ended> {
        let deadline = self.driver.machine.settings().deadline;
        let step = self.driver.step().instrument(self.span.clone());
        let Some(deadline) = deadline else {
            return step.await.map_err(Ended);
        };
        let start = Instant::now();
        let result = timeout(deadline.saturating_sub(self.elapsed), step).await;
        self.elapsed += start.elapsed();
        result
            .unwrap_or_else(|_| Err(Cause::late(deadline)))
            .map_err(Ended)
    }

    /// The state, as JSON that [`Checkpoint::parse`] reads.
    pub fn checkpoint(&self) -> String {
        to_json(&Paused::new(&self.driver.machine, None))
    }

    pub fn finish(self, last_step: Result<(), Ended>) -> Result<Answer<T>, StructuredError> {
        let result = self
            .driver
            .finish(last_step.map_err(|ended| ended.0))
            .into_answer();
        trace::run_ended(&self.span, &result);
        result
    }
}

impl Checkpoint {
    pub fn parse(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json).map(Self)
    }

    /// The model that was being asked, as `vendor:name`.
    pub fn model(&self) -> &str {
        &self.0.model
    }

    pub fn is_for_the_models_of<T, D>(&self, run: &Run<T, D>) -> bool {
        self.0.has_its_model(&run.agent.settings)
    }

    /// The JSON for a run that was held up, and is to try each model of a failover again.
    pub fn at_the_first_side(mut self) -> String {
        let asking = &mut self.0.state.asking;
        asking.side = 0;
        asking.setbacks.outages.clear();
        to_json(&self.0)
    }
}

impl Default for Account {
    fn default() -> Self {
        Self(Budget::new(Ceilings::default(), Spending::default(), None))
    }
}

impl Account {
    pub fn usage(&self) -> Usage {
        self.0.spending().usage
    }

    /// The cost, with calls that had none at the average price of the others.
    pub fn cost(&self) -> f64 {
        self.0.spending().cost()
    }

    /// Whether too little has a known cost for [`cost`](Self::cost) to mean much.
    pub fn is_mostly_unpriced(&self) -> bool {
        self.0.spending().is_mostly_unpriced()
    }

    pub fn run_whole<T, D>(&self, mut run: Run<T, D>) -> Whole<T>
    where
        T: DeserializeOwned + Send + 'static,
        D: Send + Sync + 'static,
    {
        run.parent_budget = Some(self.0.clone());
        run.into_future()
    }
}

impl<T, D> Run<T, D> {
    pub(crate) fn is_chunked(&self) -> bool {
        cfg_select! {
            feature = "chunking" => self.chunked.is_some(),
            _ => false,
        }
    }
}

/// Hashes what a run asks: its input, instructions, examples and schema, but not of which model.
///
/// Stores hold these hashes, so what goes into one must never change.
#[derive(Default)]
pub(crate) struct Fingerprinter {
    /// Nearly every run of a job has the schema of the last.
    last_schema: Option<(Arc<Compiled>, u64)>,
}

impl Fingerprinter {
    pub fn of<T, D>(&mut self, run: &Run<T, D>) -> [u8; 8] {
        let start = &run.start;
        let mut examples = Vec::new();
        for example in &start.examples {
            examples.push((&example.prompt, &example.answer));
        }
        let paused = start.paused.as_ref();
        let asked = (
            (
                &start.prompt,
                &start.attachments,
                &start.history,
                &start.record,
            ),
            (
                &run.agent.settings.instructions,
                &start.instructions,
                examples,
            ),
            (
                &start.output_name,
                run.schema.as_ref().map(|schema| self.of_schema(schema)),
            ),
            paused.map(|paused| {
                (
                    &paused.state.conversation.messages,
                    &paused.state.conversation.calls,
                )
            }),
        );
        (hash(&asked) ^ u64::from(start.salvages)).to_le_bytes()
    }

    fn of_schema(&mut self, schema: &Arc<Compiled>) -> u64 {
        match &self.last_schema {
            Some((last, hash)) if Arc::ptr_eq(last, schema) => *hash,
            _ => {
                let mut source = schema.source().clone();
                source.sort_all_objects();
                self.last_schema.insert((schema.clone(), hash(&source))).1
            }
        }
    }
}

fn hash(value: &impl Serialize) -> u64 {
    let mut hasher = XxHash64::with_seed(0);
    hasher.write(to_json(value).as_bytes());
    hasher.finish()
}

/// These types have no map with other keys than strings, which is all that could fail.
fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
