//! One row's run, from one write to the store to the next.

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::agent::steps::Ended;
use crate::job::row;
use crate::job::store::{Failed, Fingerprint, Finished, Unfinished};
use crate::providers::batch::{Delivery, Diverted, Line, divert};
use crate::{Answer, StructuredError};

/// What is done when a row needs its model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// The model is called.
    Live,
    /// The request is taken for a batch.
    Capture,
    /// The row is given the result from its batch. Its next request is left for later.
    Collect,
}

pub(super) struct Task {
    pub id: String,
    /// The row as it was last stored, or would be.
    pub row: Unfinished,
    pub work: Work,
    /// The result from a batch, until the run has taken it.
    pub delivery: Option<Delivery>,
}

pub(super) enum Work {
    Stepwise(Box<dyn Stepwise>),
    /// A run with no state to store, as a chunked one is.
    Whole(BoxFuture<'static, RunResult>),
}

/// [`Steps`](crate::agent::steps::Steps), with its types erased.
#[async_trait]
pub(super) trait Stepwise: Send {
    fn needs_model(&self) -> bool;
    fn may_wait(&self) -> bool;
    fn is_finished(&self) -> bool;
    fn checkpoint(&self) -> String;
    async fn step(&mut self) -> Result<(), Ended>;
    fn finish(self: Box<Self>, fingerprint: Fingerprint, last_step: Result<(), Ended>)
    -> RunResult;
}

/// A task that has stopped until the store is written.
pub(super) enum Stopped {
    /// It has a reply or a tool's result that must not be lost, and can then go on.
    AtCheckpoint(Task),
    /// Its next request is to go in a batch.
    Captured {
        id: String,
        row: Unfinished,
        line: Line,
    },
    Ended {
        id: String,
        row: Unfinished,
        result: RunResult,
    },
}

pub(super) enum RunResult {
    Answered(Finished),
    /// It has a value, which would not come back from the store as it is.
    Unstorable(Box<Failed>),
    Failed(StructuredError),
}

impl RunResult {
    pub fn new<T: Serialize + DeserializeOwned>(
        fingerprint: Fingerprint,
        result: Result<Answer<T>, StructuredError>,
    ) -> Self {
        match result {
            Ok(answer) => match row::finished(fingerprint, answer) {
                Ok(finished) => Self::Answered(finished),
                Err(failed) => Self::Unstorable(failed),
            },
            Err(error) => Self::Failed(error),
        }
    }
}

impl Task {
    /// Whether the next step is to send a request.
    pub fn needs_model(&self) -> bool {
        match &self.work {
            Work::Stepwise(steps) => steps.needs_model() && self.delivery.is_none(),
            Work::Whole(_) => true,
        }
    }

    /// Takes steps until there is something to store.
    pub async fn advance(self, mode: Mode) -> Stopped {
        let Self {
            id,
            mut row,
            work,
            mut delivery,
        } = self;
        let mut steps = match work {
            Work::Stepwise(steps) => steps,
            Work::Whole(run) => {
                let result = run.await;
                return Stopped::Ended { id, row, result };
            }
        };
        loop {
            let last_step = if steps.needs_model() && mode != Mode::Live {
                let had_delivery = delivery.is_some();
                match divert(steps.step(), delivery.take()).await {
                    Diverted::Returned(result) => result,
                    Diverted::Captured(line) => {
                        // The batch gave no reply, so this is the same request again.
                        if had_delivery {
                            row.resends += 1;
                        }
                        row.checkpoint = Some(steps.checkpoint());
                        return Stopped::Captured { id, row, line };
                    }
                }
            } else {
                steps.step().await
            };
            row.resends = 0;
            if last_step.is_err() || steps.is_finished() {
                let result = steps.finish(row.fingerprint, last_step);
                return Stopped::Ended { id, row, result };
            }
            if steps.may_wait() {
                row.checkpoint = Some(steps.checkpoint());
                let work = Work::Stepwise(steps);
                return Stopped::AtCheckpoint(Self {
                    id,
                    row,
                    work,
                    delivery,
                });
            }
        }
    }
}
