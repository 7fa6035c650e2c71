//! Polls the batches that are under way, and hands each result to its row.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;

use futures_util::future::{self, Either};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::admitting::{BatchResult, Item};
use super::cost::price_factor;
use super::task::{Mode, Stopped};
use super::{MakeRun, Runner};
use crate::ErrorKind;
use crate::job::store::Batch;
use crate::job::{Engine, JobError};
use crate::model::ModelError;
use crate::providers::batch::{
    BatchApi, Destination, Ending, Outcome, Results, Search, Sought, Status,
};

/// How many polls of one batch may fail, one after another.
const MAX_FAILED_POLLS: u32 = 12;

/// How often a batch must be absent from the vendor's list before it counts as never created. A
/// vendor may list one only some seconds after it was sent.
const SEARCHES_UNTIL_ABSENT: u32 = 7;

/// How this run reaches a batch, and how that has gone so far.
#[derive(Clone)]
pub(super) struct Poller {
    api: Arc<dyn BatchApi>,
    failed_polls: u32,
    empty_searches: u32,
}

impl<M: MakeRun> Runner<'_, M> {
    /// Polls each batch once, and runs the shards if none has ended. Returns whether any has ended.
    pub(super) async fn poll_batches(&mut self) -> Result<bool, JobError> {
        let batches_before = self.outbox.batches.len();
        self.poll_each_batch().await?;
        if self.outbox.batches.len() == batches_before && self.stop_reason.is_none() {
            self.run_shard_commands().await?;
        }
        Ok(self.outbox.batches.len() < batches_before)
    }

    async fn poll_each_batch(&mut self) -> Result<(), JobError> {
        for batch in self.outbox.batches.clone() {
            let mark = batch.mark.clone();
            let Some(mut poller) = self.poller_for(&batch).await? else {
                self.forget(&batch).await?;
                continue;
            };
            match self.poll_batch(batch, &mut poller).await {
                Ok(()) => poller.failed_polls = 0,
                Err(JobError::Model(error))
                    if error.kind().is_retryable() && poller.failed_polls < MAX_FAILED_POLLS =>
                {
                    tracing::warn!(%error, "cannot reach a batch");
                    poller.failed_polls += 1;
                }
                Err(error) => return Err(error),
            }
            let is_under_way = self.outbox.batches.iter().any(|batch| batch.mark == mark);
            if is_under_way {
                self.pollers.insert(mark, poller);
            }
        }
        Ok(())
    }

    /// Runs the user's command for every shard, and collects each as it ends.
    async fn run_shard_commands(&mut self) -> Result<(), JobError> {
        let Engine::Files(files) = &self.job.settings.engine else {
            return Ok(());
        };
        let mut marks = Vec::new();
        for batch in &self.outbox.batches {
            if batch.is_shard {
                marks.push(batch.mark.clone());
            }
        }
        // Subscribed before the check, so that no cancellation falls between the two.
        let mut is_cancelled = self.job.is_cancelled.subscribe();
        if files.command.is_none() || self.is_cancelled() {
            return Ok(());
        }

        let mut commands = stream::iter(marks)
            .map(|mark| files.run_command(mark))
            .buffer_unordered(files.max_commands);
        let mut cancellation = pin!(is_cancelled.changed());
        let mut result = Ok(());
        loop {
            let outcome = match future::select(commands.next(), &mut cancellation).await {
                Either::Left((Some(outcome), _)) => outcome,
                Either::Left((None, _)) | Either::Right(_) => return result,
            };
            // The first failure is reported only at the end, or the other commands' work would be
            // lost.
            if result.is_ok() {
                result = outcome;
            }
            self.poll_each_batch().await?;
        }
    }

    /// `None` if no row waits for the batch any more.
    async fn poller_for(&mut self, batch: &Batch) -> Result<Option<Poller>, JobError> {
        if let Some(poller) = self.pollers.get(&batch.mark) {
            return Ok(Some(poller.clone()));
        }
        let Some(destination) = self.destination_of(batch).await? else {
            return Ok(None);
        };
        if destination.name() != batch.destination {
            return Err(JobError::other_model(&batch.destination));
        }
        Ok(Some(Poller {
            api: self.batch_api(&destination, batch.is_shard)?.into(),
            failed_polls: 0,
            empty_searches: 0,
        }))
    }

    /// The store holds no API keys or addresses. So the request of one of the batch's rows is
    /// captured again, which shows the provider that it is for.
    async fn destination_of(&mut self, batch: &Batch) -> Result<Option<Destination>, JobError> {
        let snapshot = self.job.store.read()?;
        for id in snapshot.members(&batch.mark)? {
            if snapshot.batch_of(&id)?.as_ref() != Some(&batch.mark) {
                continue;
            }
            let Some(task) = self.load_task(id, &snapshot)? else {
                continue;
            };
            if let Stopped::Captured { line, .. } = task.advance(Mode::Capture).await {
                return Ok(Some(line.destination));
            }
        }
        Ok(None)
    }

    async fn poll_batch(&mut self, mut batch: Batch, poller: &mut Poller) -> Result<(), JobError> {
        let id = match &batch.id {
            Some(id) => id.clone(),
            None => match self.search(&batch, poller).await? {
                Search::Found(id) => {
                    batch.id = Some(id.clone());
                    self.update_batch(batch.clone()).await?;
                    id
                }
                Search::Absent => return self.forget(&batch).await,
                Search::Undecided => return Ok(()),
            },
        };
        if let Status::Ended(ending, results) = poller.api.status(&id).await? {
            return self.collect(&batch, ending, results).await;
        }
        if self.is_cancelled() && !batch.is_cancelled && !batch.is_shard {
            match poller.api.cancel(&id).await {
                Ok(()) => {}
                // A batch that has just ended can no longer be cancelled, and need not be.
                Err(error) if matches!(error.status(), Some(400 | 409)) => {}
                Err(error) => return Err(error.into()),
            }
            batch.is_cancelled = true;
            self.update_batch(batch).await?;
        }
        Ok(())
    }

    /// Searches the vendor's list for a batch whose creation was never confirmed.
    async fn search(&self, batch: &Batch, poller: &mut Poller) -> Result<Search, JobError> {
        let batches = self.outbox.batches.iter();
        let others: HashSet<_> = batches.filter_map(|other| other.id.clone()).collect();
        let sought = Sought {
            mark: &batch.mark,
            file_id: batch.file_id.as_deref(),
            requests: batch.requests,
            others: &others,
        };
        let search = poller.api.find(&sought).await?;
        if matches!(search, Search::Absent) && !batch.is_shard {
            poller.empty_searches += 1;
            if poller.empty_searches < SEARCHES_UNTIL_ABSENT {
                return Ok(Search::Undecided);
            }
        }
        Ok(search)
    }

    /// This can be cut short and done again: a row that has taken its result has left the batch.
    async fn collect(
        &mut self,
        batch: &Batch,
        ending: Ending,
        results: Results,
    ) -> Result<(), JobError> {
        let unanswered = self.deliver_results(batch, results).await?;
        // Unless they are told of a loss, the unanswered rows are simply due again.
        match ending {
            Ending::Ran => {
                let why = "the batch ended without a result for this request";
                self.deliver_losses(batch, unanswered, why).await?;
            }
            Ending::Cancelled => {
                // Someone has cancelled it in the vendor's console.
                if !batch.is_cancelled && !self.is_cancelled() {
                    self.stop_with(JobError::Cancelled);
                }
            }
            Ending::QueueFull(error) => self.shrink_to_fit_queue(batch, error),
            Ending::Failed(error) => {
                if matches!(error.kind(), ErrorKind::Auth | ErrorKind::QuotaExceeded) {
                    self.stop_with(error.into());
                } else {
                    let why = format!("the batch failed: {error}");
                    self.deliver_losses(batch, unanswered, &why).await?;
                }
            }
        }
        self.forget(batch).await
    }

    /// Hands over the results, and gives back the ids of the rows that had none.
    async fn deliver_results(
        &mut self,
        batch: &Batch,
        results: Results,
    ) -> Result<Vec<String>, JobError> {
        let members = self.job.store.read()?.members(&batch.mark)?;
        // Each id is taken out with its result, so a result that comes twice counts once.
        let mut waiting: Vec<_> = members.into_iter().map(Some).collect();
        let mut lines_read = 0;
        let items = results.map_err(JobError::from).try_filter_map(|line| {
            lines_read += 1;
            future::ok(match_to_row(batch, line, &mut waiting))
        });
        self.process(items, Mode::Collect).await?;

        let unanswered: Vec<_> = waiting.into_iter().flatten().collect();
        // A proxy may have sent its login page in place of the file. The real results are paid for,
        // so the batch is kept for a later run.
        if lines_read > 0 && unanswered.len() == batch.requests {
            let message = format!(
                "what came back for the batch {} holds no result of it",
                batch.mark
            );
            return Err(ModelError::new(ErrorKind::BadResponse, message).into());
        }
        Ok(unanswered)
    }

    async fn deliver_losses(
        &mut self,
        batch: &Batch,
        ids: Vec<String>,
        why: &str,
    ) -> Result<(), JobError> {
        let items =
            stream::iter(ids).map(|id| Ok(result_item(batch, id, Outcome::Lost(why.to_owned()))));
        self.process(items, Mode::Collect).await?;
        Ok(())
    }

    /// OpenAI limits the tokens that an account has waiting, and fails a batch that would pass
    /// that.
    fn shrink_to_fit_queue(&mut self, batch: &Batch, error: ModelError) {
        let other_batches = self.outbox.batches.len() - 1;
        if other_batches > 0 {
            self.outbox.max_batches = other_batches;
        } else if batch.requests > 1 {
            self.outbox.max_requests = batch.requests.div_ceil(2);
            self.outbox.max_batches = 1;
        } else {
            self.stop_with(error.into());
        }
    }

    async fn forget(&mut self, batch: &Batch) -> Result<(), JobError> {
        if let Engine::Files(files) = &self.job.settings.engine {
            files.remove(&batch.mark);
        }
        self.remove_batch(&batch.mark).await
    }
}

/// `None` for a line that cannot be read, or that answers no row which still waits.
fn match_to_row<I>(
    batch: &Batch,
    line: Option<(String, Outcome)>,
    waiting: &mut [Option<String>],
) -> Option<Item<I>> {
    let (request_id, outcome) = line?;
    let id = waiting.get_mut(batch.position_of(&request_id)?)?.take()?;
    Some(result_item(batch, id, outcome))
}

fn result_item<I>(batch: &Batch, id: String, outcome: Outcome) -> Item<I> {
    Item::BatchResult(BatchResult {
        id,
        mark: batch.mark.clone(),
        outcome,
        price_factor: price_factor(batch.is_shard),
    })
}
