//! One row's run, from one write to the store to the next.

use serde::de::DeserializeOwned;

use crate::agent::steps::{Steps, Whole};
use crate::job::store::Unfinished;
use crate::providers::batch::{Delivery, Diverted, Line, divert};
use crate::{Answer, StructuredError};

/// What is done when a row needs its model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// The model is called.
    Live,
    /// The request is taken for a batch.
    Capture,
    /// It is given the result from its batch. Its next request is left for later.
    Collect,
}

pub(super) struct Task<T, D> {
    pub id: String,
    /// The row as it was last stored, or would be.
    pub row: Unfinished,
    pub work: Work<T, D>,
    pub delivery: Option<Delivery>,
}

pub(super) enum Work<T, D> {
    Steps(Box<Steps<T, D>>),
    /// A run with no state to store, as a chunked one is.
    Whole(Whole<T>),
}

/// Why a task has stopped for the store.
pub(super) enum Stop<T, D> {
    /// It has something new that must not be lost, and can then go on.
    Checkpoint(Task<T, D>),
    /// Its next request is to go in a batch.
    Captured(String, Unfinished, Line),
    Ended(String, Unfinished, Box<Result<Answer<T>, StructuredError>>),
}

impl<T: DeserializeOwned + Send + 'static, D: Send + Sync + 'static> Task<T, D> {
    /// Whether the next step is to send a request.
    pub fn needs_model(&self) -> bool {
        match &self.work {
            Work::Steps(steps) => steps.needs_model() && self.delivery.is_none(),
            Work::Whole(_) => true,
        }
    }

    pub async fn advance(self, mode: Mode) -> Stop<T, D> {
        let Self {
            id,
            mut row,
            work,
            mut delivery,
        } = self;
        let mut steps = match work {
            Work::Steps(steps) => steps,
            Work::Whole(run) => return Stop::Ended(id, row, Box::new(run.await)),
        };
        loop {
            let stepped = if steps.needs_model() && mode != Mode::Live {
                let had_result = delivery.is_some();
                match divert(steps.step(), delivery.take()).await {
                    Diverted::Returned(stepped) => stepped,
                    Diverted::Captured(line) => {
                        row.losses += u32::from(had_result);
                        row.checkpoint = Some(steps.checkpoint());
                        return Stop::Captured(id, row, line);
                    }
                }
            } else {
                steps.step().await
            };
            row.losses = 0;
            if stepped.is_err() || steps.is_finished() {
                return Stop::Ended(id, row, Box::new(steps.finish(stepped)));
            }
            if steps.may_wait() {
                row.checkpoint = Some(steps.checkpoint());
                let work = Work::Steps(steps);
                return Stop::Checkpoint(Self {
                    id,
                    row,
                    work,
                    delivery,
                });
            }
        }
    }
}
