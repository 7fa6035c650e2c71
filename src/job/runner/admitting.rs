//! Which rows have work to do, and their runs as they were left.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Runner;
use super::task::{Mode, Task, Work};
use crate::Run;
use crate::agent::steps::{Checkpoint, Steps};
use crate::job::store::{Change, Fingerprint, Snapshot, Stored, Unfinished};
use crate::job::{JobError, row};
use crate::providers::batch::{Delivery, Outcome};

/// How often a request is sent again after a batch has lost it.
const MOST_RESENDS: u32 = 3;

pub(super) enum Item<I> {
    Input(String, I),
    /// The id of an unfinished row.
    Due(String),
    /// What came of a row's request, in the batch with this mark.
    Result {
        id: String,
        mark: String,
        outcome: Outcome,
        price_factor: f64,
    },
}

impl<I, T, D, F> Runner<'_, I, F>
where
    I: Serialize + DeserializeOwned,
    T: Serialize + DeserializeOwned + Send + 'static,
    D: Send + Sync + 'static,
    F: Fn(&I) -> Run<T, D>,
{
    pub(super) fn admit(
        &mut self,
        item: Item<I>,
        store: &Snapshot,
    ) -> Result<Option<Task<T, D>>, JobError> {
        match item {
            Item::Input(id, input) => self.admit_input(id, &input, store),
            Item::Due(id) => {
                if !self.given.contains(&id) || store.batch_of(&id)?.is_some() {
                    return Ok(None);
                }
                self.take_up(id, store)
            }
            Item::Result {
                id,
                mark,
                outcome,
                price_factor,
            } => {
                // Its result is stored already, or its input has changed since.
                if store.batch_of(&id)? != Some(mark) {
                    return Ok(None);
                }
                let mut task = self.take_up(id, store)?;
                if let Some(task) = &mut task {
                    let may_resend = task.row.losses < MOST_RESENDS;
                    task.delivery = Some(Delivery {
                        outcome,
                        price_factor,
                        may_resend,
                    });
                }
                Ok(task)
            }
        }
    }

    fn admit_input(
        &mut self,
        id: String,
        input: &I,
        store: &Snapshot,
    ) -> Result<Option<Task<T, D>>, JobError> {
        if !self.given.insert(&id) {
            return Err(JobError::Config(format!("two inputs have the id {id:?}")));
        }
        self.progress.rows += 1;
        let run = (self.make_run)(input);
        if run.has_unwritten_field() {
            return Err(JobError::Config(
                "the type has a field with `skip_serializing`, which the store would lose".into(),
            ));
        }
        let fingerprint = self.fingerprinter.of(&run);
        let mut stored = store.row(&id)?;
        if stored
            .take_if(|stored| stored.fingerprint() != fingerprint)
            .is_some()
        {
            self.totals.may_be_stale = true;
        }

        // Else a job that takes a run for each round of shards would never come to an end.
        let may_retry = self.outbox.batches.is_empty();
        let mut row = match stored {
            None => new_row(fingerprint, input)?,
            Some(Stored::Finished(_)) => {
                self.progress.done += 1;
                return Ok(None);
            }
            Some(Stored::Unfinished(row)) => match &row.failure {
                None if self.mode() != Mode::Live || store.batch_of(&id)?.is_some() => {
                    return Ok(None);
                }
                None => row,
                Some(failed) if may_retry && failed.is_transient => row,
                Some(_) if may_retry && self.job.settings.retries_failed => {
                    new_row(fingerprint, input)?
                }
                Some(_) => {
                    self.progress.failed += 1;
                    return Ok(None);
                }
            },
        };
        if row.failure.take().is_some() {
            row.losses = 0;
            if let Some(json) = &mut row.checkpoint {
                *json = Checkpoint::parse(json)
                    .map_err(JobError::store)?
                    .at_the_first_side();
            }
        }
        if self.mode() == Mode::Live {
            return self.start(id, row, run, false);
        }
        self.changes.push(Change::Keep(id, row));
        Ok(None)
    }

    /// The task of a stored row, unless that has a result.
    pub(super) fn take_up(
        &mut self,
        id: String,
        store: &Snapshot,
    ) -> Result<Option<Task<T, D>>, JobError> {
        let Some(row) = store.unfinished(&id)?.filter(|row| row.failure.is_none()) else {
            return Ok(None);
        };
        let run = serde_json::from_str(&row.input)
            .ok()
            .map(|input| (self.make_run)(&input));
        match run {
            Some(run) if self.fingerprinter.of(&run) == row.fingerprint => {
                let is_sent = store.batch_of(&id)?.is_some();
                self.start(id, row, run, is_sent)
            }
            _ if self.given.contains(&id) => Err(JobError::Config(
                "an input gave another run when it was read back from JSON; \
                 the function must make the same run of the same input"
                    .into(),
            )),
            // It is left from a job with another schema, and this run has no use for it.
            _ => Ok(None),
        }
    }

    /// `is_sent` says that the row's request is in a batch, whose result no mistake may throw away.
    fn start(
        &mut self,
        id: String,
        mut row: Unfinished,
        run: Run<T, D>,
        is_sent: bool,
    ) -> Result<Option<Task<T, D>>, JobError> {
        if run.is_chunked() {
            if self.mode() != Mode::Live {
                return Err(JobError::Config(
                    "a chunked run needs `Engine::Live`; for a batch, make each part a row".into(),
                ));
            }
            let work = Work::Whole(self.account.run_whole(run));
            return Ok(Some(Task {
                id,
                row,
                work,
                delivery: None,
            }));
        }

        let checkpoint = row.checkpoint.as_deref().map(Checkpoint::parse).transpose();
        let checkpoint = checkpoint.map_err(JobError::store)?;
        if let Some(checkpoint) = &checkpoint
            && is_sent
            && !checkpoint.is_for_the_models_of(&run)
        {
            return Err(JobError::other_model(checkpoint.model()));
        }
        match Steps::new(run, checkpoint, &self.account) {
            Ok(steps) => {
                let work = Work::Steps(Box::new(steps));
                Ok(Some(Task {
                    id,
                    row,
                    work,
                    delivery: None,
                }))
            }
            Err(error) if is_sent => Err(JobError::Config(error.to_string())),
            Err(error) => {
                row.failure = Some(row::failed(&error));
                self.keep_failed(id, row);
                Ok(None)
            }
        }
    }
}

fn new_row(fingerprint: Fingerprint, input: &impl Serialize) -> Result<Unfinished, JobError> {
    let input = serde_json::to_string(input)
        .map_err(|_| JobError::Config("an input cannot be written as JSON".into()))?;
    Ok(Unfinished {
        fingerprint,
        input,
        checkpoint: None,
        losses: 0,
        failure: None,
    })
}
