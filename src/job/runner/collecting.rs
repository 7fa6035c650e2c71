//! Watches the batches that are under way, and hands each result to its row.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;

use futures_util::future::{self, Either};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Runner;
use super::admitting::Item;
use super::sending::price_factor;
use super::task::{Mode, Stop};
use crate::job::store::Batch;
use crate::job::{Engine, JobError};
use crate::model::ModelError;
use crate::providers::batch::{
    BatchApi, Destination, Ending, Outcome, Results, Search, Sought, Status,
};
use crate::{ErrorKind, Run};

/// How many looks in a row at one batch may fail.
const MOST_FAILED_LOOKS: u32 = 12;

/// A vendor may list a batch only some seconds after it was sent, so one look is not believed.
const SEARCHES: u32 = 7;

/// What this run knows of a batch.
#[derive(Clone)]
pub(super) struct Watch {
    api: Arc<dyn BatchApi>,
    failed_looks: u32,
    vain_searches: u32,
}

impl<I, T, D, F> Runner<'_, I, F>
where
    I: Serialize + DeserializeOwned,
    T: Serialize + DeserializeOwned + Send + 'static,
    D: Send + Sync + 'static,
    F: Fn(&I) -> Run<T, D>,
{
    /// Looks at each batch once. Returns whether any is over.
    pub(super) async fn look_at_batches(&mut self) -> Result<bool, JobError> {
        let batches_before = self.outbox.batches.len();
        self.look_at_each().await?;
        if self.outbox.batches.len() == batches_before && self.stop.is_none() {
            self.run_commands().await?;
        }
        Ok(self.outbox.batches.len() < batches_before)
    }

    async fn look_at_each(&mut self) -> Result<(), JobError> {
        for batch in self.outbox.batches.clone() {
            let mark = batch.mark.clone();
            let Some(mut watch) = self.watch(&batch).await? else {
                self.forget(&batch).await?;
                continue;
            };
            match self.look_at(batch, &mut watch).await {
                Ok(()) => watch.failed_looks = 0,
                Err(JobError::Model(error))
                    if error.kind().is_retryable() && watch.failed_looks < MOST_FAILED_LOOKS =>
                {
                    tracing::warn!(%error, "cannot reach a batch");
                    watch.failed_looks += 1;
                }
                Err(error) => return Err(error),
            }
            if self.outbox.batches.iter().any(|batch| batch.mark == mark) {
                self.watches.insert(mark, watch);
            }
        }
        Ok(())
    }

    /// Runs the command for every shard, and takes their results.
    async fn run_commands(&mut self) -> Result<(), JobError> {
        let Engine::Files(files) = &self.job.settings.engine else {
            return Ok(());
        };
        let mut marks = Vec::new();
        for batch in self.outbox.batches.iter().filter(|batch| batch.is_shard) {
            marks.push(batch.mark.clone());
        }
        let mut is_cancelled = self.job.is_cancelled.subscribe();
        if files.command.is_none() || marks.is_empty() || self.is_cancelled() {
            return Ok(());
        }
        let commands = stream::iter(marks).map(|mark| files.run_command(mark));
        let mut commands = commands.buffer_unordered(files.max_commands);
        let mut cancellation = pin!(is_cancelled.changed());
        let mut failure = None;
        // One that fails does not end the others, whose work would be lost.
        while let Either::Left((Some(outcome), _)) =
            future::select(commands.next(), &mut cancellation).await
        {
            failure = failure.or(outcome.err());
            self.look_at_each().await?;
        }
        failure.map_or(Ok(()), Err)
    }

    /// `None` if no row waits for the batch any more.
    async fn watch(&mut self, batch: &Batch) -> Result<Option<Watch>, JobError> {
        if let Some(watch) = self.watches.get(&batch.mark) {
            return Ok(Some(watch.clone()));
        }
        let Some(destination) = self.destination_of(batch).await? else {
            return Ok(None);
        };
        if destination.name() != batch.destination {
            return Err(JobError::other_model(&batch.destination));
        }
        Ok(Some(Watch {
            api: self.api_for(&destination, batch.is_shard)?.into(),
            failed_looks: 0,
            vain_searches: 0,
        }))
    }

    /// The store holds no keys or addresses. A row's request, made once more, leads to them.
    async fn destination_of(&mut self, batch: &Batch) -> Result<Option<Destination>, JobError> {
        let snapshot = self.job.store.read()?;
        for id in snapshot.members(&batch.mark)? {
            if snapshot.batch_of(&id)?.as_ref() != Some(&batch.mark) {
                continue;
            }
            let Some(task) = self.take_up(id, &snapshot)? else {
                continue;
            };
            if let Stop::Captured(_, _, line) = task.advance(Mode::Capture).await {
                return Ok(Some(line.destination));
            }
        }
        Ok(None)
    }

    async fn look_at(&mut self, mut batch: Batch, watch: &mut Watch) -> Result<(), JobError> {
        if batch.id.is_none() {
            match self.search(&batch, watch).await? {
                Search::Found(id) => batch.id = Some(id),
                Search::Absent => return self.forget(&batch).await,
                Search::Undecided => return Ok(()),
            }
            self.update_batch(batch.clone()).await?;
        }
        let id = batch.id.clone().unwrap_or_default();
        match watch.api.status(&id).await? {
            Status::Ended(ending, results) => self.collect(&batch, ending, results).await,
            Status::Running if self.is_cancelled() && !batch.is_cancelled && !batch.is_shard => {
                // A batch that has just ended can no longer be cancelled, and need not be.
                if let Err(error) = watch.api.cancel(&id).await
                    && !matches!(error.status(), Some(400 | 409))
                {
                    return Err(error.into());
                }
                batch.is_cancelled = true;
                self.update_batch(batch).await
            }
            Status::Running => Ok(()),
        }
    }

    async fn search(&self, batch: &Batch, watch: &mut Watch) -> Result<Search, JobError> {
        let batches = self.outbox.batches.iter();
        let others: HashSet<_> = batches.filter_map(|other| other.id.clone()).collect();
        let sought = Sought {
            mark: &batch.mark,
            file_id: batch.file_id.as_deref(),
            requests: batch.requests,
            others: &others,
        };
        let search = watch.api.find(&sought).await?;
        if matches!(search, Search::Absent) && !batch.is_shard {
            watch.vain_searches += 1;
            if watch.vain_searches < SEARCHES {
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
        let unanswered = self.deliver(batch, results).await?;
        let why = match ending {
            Ending::Ran => "the batch ended without a result for this request".to_owned(),
            Ending::Cancelled => {
                if !batch.is_cancelled && !self.is_cancelled() {
                    self.stop_with(JobError::Cancelled);
                }
                return self.forget(batch).await;
            }
            Ending::QueueFull(error) => {
                self.send_less(batch, error);
                return self.forget(batch).await;
            }
            Ending::Failed(error)
                if matches!(error.kind(), ErrorKind::Auth | ErrorKind::QuotaExceeded) =>
            {
                self.stop_with(error.into());
                return self.forget(batch).await;
            }
            Ending::Failed(error) => format!("the batch failed: {error}"),
        };
        let lost = unanswered
            .into_iter()
            .map(|id| Ok(result(batch, id, Outcome::Lost(why.clone()))));
        self.work_on(stream::iter(lost), Mode::Collect).await?;
        self.forget(batch).await
    }

    /// Hands over the results, and gives back the ids of the rows that had none.
    async fn deliver(&mut self, batch: &Batch, results: Results) -> Result<Vec<String>, JobError> {
        let members = self.job.store.read()?.members(&batch.mark)?;
        let mut members: Vec<_> = members.into_iter().map(Some).collect();
        let mut lines = 0;
        let items = results.map_err(JobError::from).try_filter_map(|line| {
            lines += 1;
            let item = line.and_then(|(request_id, outcome)| {
                let position = request_id.strip_prefix(&batch.mark)?.strip_prefix('-')?;
                let id = members.get_mut(position.parse::<usize>().ok()?)?.take()?;
                Some(result(batch, id, outcome))
            });
            future::ok(item)
        });
        self.work_on(items, Mode::Collect).await?;

        let unanswered: Vec<_> = members.into_iter().flatten().collect();
        // As with a proxy's page in place of the file. The real results are paid for, and somewhere.
        if lines > 0 && unanswered.len() == batch.requests {
            let message = format!(
                "what came back for the batch {} holds no result of it",
                batch.mark
            );
            return Err(ModelError::new(ErrorKind::BadResponse, message).into());
        }
        Ok(unanswered)
    }

    /// OpenAI limits the tokens that an account has waiting, and fails a batch that would pass that.
    fn send_less(&mut self, batch: &Batch, error: ModelError) {
        let others = self.outbox.batches.len() - 1;
        if others > 0 {
            self.outbox.most_batches = others;
        } else if batch.requests > 1 {
            self.outbox.most_requests = batch.requests.div_ceil(2);
            self.outbox.most_batches = 1;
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

fn result<I>(batch: &Batch, id: String, outcome: Outcome) -> Item<I> {
    Item::Result {
        id,
        mark: batch.mark.clone(),
        outcome,
        price_factor: price_factor(batch.is_shard),
    }
}
