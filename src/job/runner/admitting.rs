//! Decides which rows have work to do, and makes their tasks from what is stored.

use serde::Serialize;

use super::task::{Mode, Task};
use super::{MakeRun, Runner, typed};
use crate::Run;
use crate::agent::steps::Checkpoint;
use crate::job::store::{Fingerprint, Snapshot, StoreChange, Stored, Unfinished};
use crate::job::{JobError, row};
use crate::providers::batch::{Delivery, Outcome};

/// How often a request is sent again after a batch has lost it.
const MAX_RESENDS: u32 = 3;

/// A reason to look at a row.
pub(super) enum Item<I> {
    /// It is among the user's inputs.
    Input {
        id: String,
        input: I,
    },
    /// It is in the store without a value, and so may be due.
    Unfinished {
        id: String,
    },
    BatchResult(BatchResult),
}

/// What came of a row's request.
pub(super) struct BatchResult {
    pub id: String,
    /// The mark of the batch that the request was in.
    pub mark: String,
    pub outcome: Outcome,
    pub price_factor: f64,
}

/// What is to be done about an input, given what the store has for it.
enum Action {
    Start,
    Continue(Unfinished),
    /// Its failure was transient, so it goes on from where it stopped.
    Retry(Unfinished),
    LeaveForBatches,
    CountAsDone,
    CountAsFailed,
}

impl<M: MakeRun> Runner<'_, M> {
    /// The task for the item's row, if that has work to do now.
    pub(super) fn admit(
        &mut self,
        item: Item<M::Input>,
        snapshot: &Snapshot,
    ) -> Result<Option<Task>, JobError> {
        match item {
            Item::Input { id, input } => self.admit_input(id, &input, snapshot),
            Item::Unfinished { id } => {
                if !self.input_ids.contains(&id) || snapshot.batch_of(&id)?.is_some() {
                    return Ok(None);
                }
                self.load_task(id, snapshot)
            }
            Item::BatchResult(result) => self.admit_result(result, snapshot),
        }
    }

    fn admit_input(
        &mut self,
        id: String,
        input: &M::Input,
        snapshot: &Snapshot,
    ) -> Result<Option<Task>, JobError> {
        if !self.input_ids.insert(&id) {
            return Err(JobError::Config(format!("two inputs have the id {id:?}")));
        }
        self.progress.rows += 1;
        let run = self.run_maker.make_run(input);
        if run.has_unwritten_field() {
            return Err(JobError::config(
                "the type has a field with `skip_serializing`, which the store would lose",
            ));
        }

        let fingerprint = self.fingerprinter.of(&run);
        let row = match self.choose_action(&id, fingerprint, snapshot)? {
            Action::Start => new_row(fingerprint, input)?,
            Action::Continue(row) => row,
            Action::Retry(row) => clear_failure(row)?,
            Action::LeaveForBatches => return Ok(None),
            Action::CountAsDone => {
                self.progress.done += 1;
                return Ok(None);
            }
            Action::CountAsFailed => {
                self.progress.failed += 1;
                return Ok(None);
            }
        };
        if self.mode() == Mode::Live {
            return self.start_task(id, row, run, false);
        }
        // Batches are made from the store, once all inputs are in it.
        self.changes.push(StoreChange::PutUnfinished(id, row));
        Ok(None)
    }

    fn choose_action(
        &mut self,
        id: &str,
        fingerprint: Fingerprint,
        snapshot: &Snapshot,
    ) -> Result<Action, JobError> {
        let row = match snapshot.row(id)? {
            None => return Ok(Action::Start),
            Some(stored) if stored.fingerprint() != fingerprint => {
                self.totals.may_be_stale = true;
                return Ok(Action::Start);
            }
            Some(Stored::Finished(_)) => return Ok(Action::CountAsDone),
            Some(Stored::Unfinished(row)) => row,
        };
        let Some(failure) = &row.failure else {
            if self.mode() == Mode::Live && snapshot.batch_of(id)?.is_none() {
                return Ok(Action::Continue(row));
            }
            return Ok(Action::LeaveForBatches);
        };

        // Shards may take one run for each round. If each retried its failures, they would never
        // end.
        if !self.outbox.batches.is_empty() {
            Ok(Action::CountAsFailed)
        } else if failure.is_transient {
            Ok(Action::Retry(row))
        } else if self.job.settings.retries_failed {
            Ok(Action::Start)
        } else {
            Ok(Action::CountAsFailed)
        }
    }

    fn admit_result(
        &mut self,
        result: BatchResult,
        snapshot: &Snapshot,
    ) -> Result<Option<Task>, JobError> {
        // The row has left that batch if its result is stored already, or its input has changed.
        if snapshot.batch_of(&result.id)? != Some(result.mark) {
            return Ok(None);
        }
        let Some(mut task) = self.load_task(result.id, snapshot)? else {
            return Ok(None);
        };
        task.delivery = Some(Delivery {
            outcome: result.outcome,
            price_factor: result.price_factor,
            may_resend: task.row.resends < MAX_RESENDS,
        });
        Ok(Some(task))
    }

    /// The task of a stored row, unless that has a result.
    pub(super) fn load_task(
        &mut self,
        id: String,
        snapshot: &Snapshot,
    ) -> Result<Option<Task>, JobError> {
        let row = match snapshot.unfinished(&id)? {
            Some(row) if row.failure.is_none() => row,
            _ => return Ok(None),
        };
        if let Ok(input) = serde_json::from_str(&row.input) {
            let run = self.run_maker.make_run(&input);
            if self.fingerprinter.of(&run) == row.fingerprint {
                let is_in_batch = snapshot.batch_of(&id)?.is_some();
                return self.start_task(id, row, run, is_in_batch);
            }
        }
        if self.input_ids.contains(&id) {
            return Err(JobError::config(
                "an input gave another run when it was read back from JSON; \
                 the function must make the same run of the same input",
            ));
        }
        // It is left from a job with another schema, and this run has no use for it.
        Ok(None)
    }

    /// A mistake in the run's set-up fails its row. But the result of a row in a batch is paid for,
    /// so there it stops the job, and the result can be collected once the mistake is mended.
    fn start_task(
        &mut self,
        id: String,
        row: Unfinished,
        run: Run<M::Output, M::Deps>,
        is_in_batch: bool,
    ) -> Result<Option<Task>, JobError> {
        if run.is_chunked() && self.mode() != Mode::Live {
            return Err(JobError::config(
                "a chunked run needs `Engine::Live`; for a batch, make each part a row",
            ));
        }
        let checkpoint = match &row.checkpoint {
            Some(json) => Some(Checkpoint::parse(json).map_err(JobError::store)?),
            None => None,
        };
        if is_in_batch
            && let Some(checkpoint) = &checkpoint
            && !checkpoint.is_for_the_models_of(&run)
        {
            return Err(JobError::other_model(checkpoint.model()));
        }

        match typed::start::<M>(run, row.fingerprint, checkpoint, &self.account) {
            Ok(work) => Ok(Some(Task {
                id,
                row,
                work,
                delivery: None,
            })),
            Err(error) if is_in_batch => Err(JobError::Config(error.to_string())),
            Err(error) => {
                self.fail_row(id, row, row::failed(&error));
                Ok(None)
            }
        }
    }
}

fn new_row(fingerprint: Fingerprint, input: &impl Serialize) -> Result<Unfinished, JobError> {
    let Ok(input) = serde_json::to_string(input) else {
        return Err(JobError::config("an input cannot be written as JSON"));
    };
    Ok(Unfinished {
        fingerprint,
        input,
        checkpoint: None,
        resends: 0,
        failure: None,
    })
}

fn clear_failure(mut row: Unfinished) -> Result<Unfinished, JobError> {
    row.failure = None;
    row.resends = 0;
    if let Some(json) = &row.checkpoint {
        // A failover's first model may be back by now.
        let checkpoint = Checkpoint::parse(json).map_err(JobError::store)?;
        row.checkpoint = Some(checkpoint.at_the_first_side());
    }
    Ok(row)
}
