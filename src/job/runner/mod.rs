//! One run of a job.
//!
//! ```text
//!              ┌───────── live: to its end ─────────┐
//! input ─▶ due ┴▶ request ─▶ batch ─▶ result ─▶ checked ─▶ finished or failed
//!           ▲                                      │
//!           └── correction, tools' results, or lost ┘
//! ```
//!
//! A row is *due* when it has no result, and its next request is in no batch. Each arrow ends in
//! the store, so a later run can begin at any of them.
//!
//! [`admitting`] makes a [`task`] of each row that has work to do, [`rounds`] runs many tasks at
//! once, and [`outcomes`] stores what comes of them. [`sending`] makes batches of their requests,
//! and [`collecting`] brings the results back.

mod admitting;
mod collecting;
mod cost;
mod id_set;
mod outcomes;
mod rounds;
mod sending;
mod task;
mod typed;

use std::collections::HashMap;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};

use self::admitting::Item;
use self::collecting::Poller;
use self::id_set::IdSet;
use self::sending::Outbox;
use self::task::Mode;
use self::typed::MakeRun;
pub(super) use self::typed::RunMaker;
use super::store::{Store, StoreChange, Totals};
use super::{Engine, Job, JobError, Progress};
use crate::agent::steps::{Account, Fingerprinter};

const FIRST_POLL_DELAY: Duration = Duration::from_millis(250);

const IDS_PER_PAGE: usize = 1024;

pub(super) struct Runner<'j, M> {
    job: &'j Job,
    run_maker: M,
    fingerprinter: Fingerprinter,
    input_ids: IdSet,
    /// The totals as earlier runs have left them. What this run spends is in `account`.
    totals: Totals,
    account: Account,
    progress: Progress,
    /// What the next commit stores.
    changes: Vec<StoreChange>,
    /// How many rows have got their value in this run.
    rows_finished: u64,
    /// Why nothing more is begun. What is under way is still finished and stored.
    stop_reason: Option<JobError>,
    /// How many live calls, one after another, have found the vendor down.
    outages: u32,
    outbox: Outbox,
    /// By the marks of their batches.
    pollers: HashMap<String, Poller>,
}

impl<'j, M: MakeRun> Runner<'j, M> {
    pub fn new(job: &'j Job, run_maker: M) -> Result<Self, JobError> {
        let snapshot = job.store.read()?;
        Ok(Self {
            job,
            run_maker,
            fingerprinter: Fingerprinter::default(),
            input_ids: IdSet::default(),
            totals: snapshot.totals()?,
            account: Account::default(),
            progress: Progress::default(),
            changes: Vec::new(),
            rows_finished: 0,
            stop_reason: None,
            outages: 0,
            outbox: Outbox::new(snapshot.batches()?),
            pollers: HashMap::new(),
        })
    }

    pub async fn run<K: Into<String>>(
        mut self,
        inputs: impl Stream<Item = (K, M::Input)>,
    ) -> Result<Progress, JobError> {
        let items = inputs.map(|(id, input)| {
            Ok(Item::Input {
                id: id.into(),
                input,
            })
        });
        let has_read_all = self.process(items, self.mode()).await?;
        if has_read_all && self.totals.may_be_stale {
            self.totals.may_be_stale = false;
            self.changes
                .push(StoreChange::SetTotals(self.current_totals()));
            self.commit().await?;
        }

        self.finish_batches().await?;
        if let Some(error) = self.stop_reason {
            return Err(error);
        }
        if self.is_cancelled() {
            return Err(JobError::Cancelled);
        }

        // Compacting takes time in proportion to the whole store, so a few new rows are not worth
        // it.
        let has_many_new_rows = self.rows_finished * 10 > self.progress.rows;
        if has_many_new_rows && self.outbox.batches.is_empty() {
            self.job.store.compact().await?;
        }
        Ok(self.progress)
    }

    /// Sends what is due and collects what has ended, until nothing is left to wait for.
    async fn finish_batches(&mut self) -> Result<(), JobError> {
        let mut may_have_due_rows = self.mode() != Mode::Live;
        let mut delays = self.poll_delays();
        while self.stop_reason.is_none() {
            if may_have_due_rows && !self.is_cancelled() {
                self.send_due_rows().await?;
            }
            let retry_after = self.outbox.retry_after.take();
            let is_idle = self.outbox.batches.is_empty() && retry_after.is_none();
            if is_idle || self.stop_reason.is_some() {
                break;
            }

            let has_any_ended = self.poll_batches().await?;
            may_have_due_rows = has_any_ended || retry_after.is_some();
            if retry_after.is_none() {
                if has_any_ended {
                    delays = self.poll_delays();
                    continue;
                }
                // Nothing here runs these shards, so their results are for a later run to take.
                if self.outbox.batches.iter().all(|batch| batch.is_shard) {
                    break;
                }
            }
            let delay = delays.next().unwrap_or(FIRST_POLL_DELAY);
            self.sleep(delay.max(retry_after.unwrap_or_default())).await;
        }
        Ok(())
    }

    async fn send_due_rows(&mut self) -> Result<(), JobError> {
        self.outbox.is_blocked = false;
        let items = unfinished_ids(&self.job.store).map_ok(|id| Item::Unfinished { id });
        self.process(items, self.mode()).await?;
        self.send_open_batches().await
    }

    fn mode(&self) -> Mode {
        match self.job.settings.engine {
            Engine::Live => Mode::Live,
            Engine::Batch | Engine::Files(_) => Mode::Capture,
        }
    }

    fn poll_delays(&self) -> ExponentialBackoff {
        let longest = self.job.settings.poll_interval;
        ExponentialBuilder::new()
            .with_min_delay(FIRST_POLL_DELAY.min(longest))
            .with_max_delay(longest)
            .with_factor(1.5)
            .without_max_times()
            .build()
    }

    /// Wakes early if the job is cancelled meanwhile.
    async fn sleep(&self, delay: Duration) {
        let mut is_cancelled = self.job.is_cancelled.subscribe();
        let _ = tokio::time::timeout(delay, is_cancelled.changed()).await;
    }

    fn is_cancelled(&self) -> bool {
        *self.job.is_cancelled.borrow()
    }

    fn is_stopping(&self) -> bool {
        self.stop_reason.is_some() || self.is_cancelled()
    }

    /// The first reason is the one that the run ends with.
    fn stop_with(&mut self, error: JobError) {
        self.stop_reason.get_or_insert(error);
    }

    /// Stores the changes so far, and only then reports them.
    async fn commit(&mut self) -> Result<(), JobError> {
        let totals = self.current_totals();
        if self.changes.is_empty() {
            // Skipping a million finished rows would otherwise keep other tasks from their turn.
            tokio::task::yield_now().await;
        } else {
            self.changes.push(StoreChange::SetTotals(totals));
            let changes = std::mem::take(&mut self.changes);
            self.job.store.commit(changes).await?;
        }
        self.progress.waiting = self.outbox.requests_under_way();
        self.progress.usage = totals.usage.into();
        self.job.progress.send_replace(self.progress);
        Ok(())
    }
}

/// Reads the ids a page at a time, so that no snapshot lives while their rows are written.
fn unfinished_ids(store: &Store) -> impl Stream<Item = Result<String, JobError>> {
    let pages = stream::try_unfold(None, move |after: Option<String>| async move {
        let ids = store
            .read()?
            .unfinished_ids(after.as_deref(), IDS_PER_PAGE)?;
        let Some(last) = ids.last().cloned() else {
            return Ok::<_, JobError>(None);
        };
        let page = stream::iter(ids).map(Ok);
        Ok(Some((page, Some(last))))
    });
    pages.try_flatten()
}
