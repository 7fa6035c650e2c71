//! What is stored when a row's run ends, and which failures stop the whole job.

use super::task::{Mode, RunResult};
use super::{MakeRun, Runner};
use crate::job::store::{Failed, Finished, StoreChange, Unfinished};
use crate::job::{JobError, row};
use crate::model::ModelError;
use crate::{ErrorKind, StructuredError};

/// After this many live calls, one after another, have found the vendor down, the rest are not
/// tried.
const MAX_OUTAGES: u32 = 100;

impl<M: MakeRun> Runner<'_, M> {
    pub(super) fn handle_result(
        &mut self,
        id: String,
        row: Unfinished,
        result: RunResult,
        mode: Mode,
    ) {
        match result {
            RunResult::Answered(finished) => {
                self.outages = 0;
                self.finish_row(id, finished);
            }
            RunResult::Unstorable(failed) => {
                self.stop_with(JobError::Config(failed.message.clone()));
                self.fail_row(id, row, *failed);
            }
            RunResult::Failed(error) => {
                if let Some(cause) = error.model_error() {
                    self.handle_model_error(id, row, &error, cause, mode);
                    return;
                }
                self.outages = 0;
                // A mistake that only a reply can show, as in a type, would be paid for with every
                // row.
                if error.kind() == ErrorKind::Config && error.usage().requests > 0 {
                    self.stop_with(JobError::Config(error.to_string()));
                }
                self.fail_row(id, row, row::failed(&error));
            }
        }
    }

    fn handle_model_error(
        &mut self,
        id: String,
        row: Unfinished,
        error: &StructuredError,
        cause: &ModelError,
        mode: Mode,
    ) {
        if affects_every_row(cause, mode) {
            self.stop_with(cause.clone().into());
            // The row is not at fault, so it stays due.
            self.changes.push(StoreChange::PutUnfinished(id, row));
            return;
        }
        if mode == Mode::Live && is_outage(cause) {
            self.outages += 1;
            if self.outages >= MAX_OUTAGES {
                self.stop_with(cause.clone().into());
            }
        }
        let mut failed = row::failed(error);
        // Trying a bad request again costs nothing live, but a batch may take a day to refuse it.
        failed.is_transient = mode != Mode::Collect || cause.kind().is_retryable();
        self.fail_row(id, row, failed);
    }

    fn finish_row(&mut self, id: String, finished: Finished) {
        // A batch of an earlier run may hold rows that are not among this run's inputs.
        if self.input_ids.contains(&id) {
            self.progress.done += 1;
        }
        self.rows_finished += 1;
        self.changes.push(StoreChange::PutFinished(id, finished));
    }

    pub(super) fn fail_row(&mut self, id: String, mut row: Unfinished, failed: Failed) {
        if self.input_ids.contains(&id) {
            self.progress.failed += 1;
        }
        row.failure = Some(failed);
        self.changes.push(StoreChange::PutUnfinished(id, row));
    }
}

fn affects_every_row(error: &ModelError, mode: Mode) -> bool {
    match error.kind() {
        ErrorKind::QuotaExceeded | ErrorKind::Recording => true,
        // The key has just fetched the batch's results, so only this one request is forbidden.
        ErrorKind::Auth => mode != Mode::Collect,
        _ => false,
    }
}

/// A 404 counts, since a wrong address or model name gives one for every row.
fn is_outage(error: &ModelError) -> bool {
    error.kind().is_retryable() || error.status() == Some(404)
}
