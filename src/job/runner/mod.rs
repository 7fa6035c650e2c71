//! One run of a job.
//!
//! ```text
//!              ┌───────── live: to its end ─────────┐
//! input ─▶ due ┴▶ request ─▶ batch ─▶ result ─▶ checked ─▶ finished or failed
//!           ▲                                      │
//!           └── correction, tools' results, or lost ┘
//! ```
//!
//! Each arrow ends in the store, so a later run can begin at any of them. [`rows`] takes rows along,
//! [`sending`] makes batches of their requests, and [`collecting`] brings the results back.

mod admitting;
mod collecting;
mod rows;
mod sending;
mod task;

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::marker::PhantomData;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::admitting::Item;
use self::collecting::Watch;
use self::sending::Outbox;
use self::task::Mode;
use super::store::{Change, Store, Totals};
use super::{Engine, Job, JobError, Progress};
use crate::Run;
use crate::agent::steps::{Account, Fingerprinter};
use crate::model::Usage;

const FIRST_POLL: Duration = Duration::from_millis(250);

pub(super) struct Runner<'j, I, F> {
    job: &'j Job,
    make_run: F,
    input: PhantomData<fn(&I)>,
    fingerprinter: Fingerprinter,
    /// The ids of this run's inputs.
    given: IdSet,
    /// What earlier runs have left. All that this one spends is in the account.
    totals: Totals,
    account: Account,
    progress: Progress,
    /// What the next commit stores.
    changes: Vec<Change>,
    rows_finished: u64,
    /// Why nothing more is begun. What is under way is still finished and stored.
    stop: Option<JobError>,
    /// How many live calls in a row have found the vendor down.
    outages: u32,
    outbox: Outbox,
    /// By the marks of batches.
    watches: HashMap<String, Watch>,
}

impl<'j, I, T, D, F> Runner<'j, I, F>
where
    I: Serialize + DeserializeOwned,
    T: Serialize + DeserializeOwned + Send + 'static,
    D: Send + Sync + 'static,
    F: Fn(&I) -> Run<T, D>,
{
    pub fn new(job: &'j Job, make_run: F) -> Result<Self, JobError> {
        let snapshot = job.store.read()?;
        Ok(Self {
            job,
            make_run,
            input: PhantomData,
            fingerprinter: Fingerprinter::default(),
            given: IdSet::default(),
            totals: snapshot.totals()?,
            account: Account::default(),
            progress: Progress::default(),
            changes: Vec::new(),
            rows_finished: 0,
            stop: None,
            outages: 0,
            outbox: Outbox::new(snapshot.batches()?),
            watches: HashMap::new(),
        })
    }

    pub async fn run<K: Into<String>>(
        mut self,
        inputs: impl Stream<Item = (K, I)>,
    ) -> Result<Progress, JobError> {
        let inputs = inputs.map(|(id, input)| Ok(Item::Input(id.into(), input)));
        let has_read_all = self.work_on(inputs, self.mode()).await?;
        if has_read_all && self.totals.may_be_stale {
            self.totals.may_be_stale = false;
            self.changes.push(Change::Totals(self.totals_now()));
            self.commit().await?;
        }
        self.see_batches_through().await?;
        if let Some(error) = self.stop {
            return Err(error);
        }
        if self.is_cancelled() {
            return Err(JobError::Cancelled);
        }
        // It takes time in proportion to the whole store, so a few new rows are not worth it.
        if self.outbox.batches.is_empty() && self.rows_finished * 10 > self.progress.rows {
            self.job.store.compact().await?;
        }
        Ok(self.progress)
    }

    /// Sends what is due and collects what has ended, until nothing is left to wait for.
    async fn see_batches_through(&mut self) -> Result<(), JobError> {
        let mut has_due_rows = self.mode() != Mode::Live;
        let mut pauses = self.pauses();
        while self.stop.is_none() {
            if has_due_rows && !self.is_cancelled() {
                self.take_up_due_rows().await?;
            }
            let retry_after = self.outbox.retry_after.take();
            if self.stop.is_some() || (self.outbox.batches.is_empty() && retry_after.is_none()) {
                break;
            }
            let has_ended = self.look_at_batches().await?;
            has_due_rows = has_ended || retry_after.is_some();
            if has_ended && retry_after.is_none() {
                pauses = self.pauses();
                continue;
            }
            let only_shards = self.outbox.batches.iter().all(|batch| batch.is_shard);
            if only_shards && retry_after.is_none() {
                // Their results are for a later run to take.
                break;
            }
            let pause = pauses.next().unwrap_or(FIRST_POLL);
            self.sleep(pause.max(retry_after.unwrap_or_default())).await;
        }
        Ok(())
    }

    async fn take_up_due_rows(&mut self) -> Result<(), JobError> {
        self.outbox.is_held = false;
        let ids = unfinished_ids(&self.job.store).map_ok(Item::Due);
        self.work_on(ids, self.mode()).await?;
        self.send_drafts().await
    }

    fn mode(&self) -> Mode {
        match self.job.settings.engine {
            Engine::Live => Mode::Live,
            Engine::Batch | Engine::Files(_) => Mode::Capture,
        }
    }

    fn pauses(&self) -> ExponentialBackoff {
        let longest = self.job.settings.poll_interval;
        ExponentialBuilder::new()
            .with_min_delay(FIRST_POLL.min(longest))
            .with_max_delay(longest)
            .with_factor(1.5)
            .without_max_times()
            .build()
    }

    /// Wakes early if the job is cancelled meanwhile.
    async fn sleep(&self, pause: Duration) {
        let mut is_cancelled = self.job.is_cancelled.subscribe();
        let _ = tokio::time::timeout(pause, is_cancelled.changed()).await;
    }

    fn is_cancelled(&self) -> bool {
        *self.job.is_cancelled.borrow()
    }

    fn stop_with(&mut self, error: JobError) {
        self.stop.get_or_insert(error);
    }

    fn totals_now(&self) -> Totals {
        let mut usage = Usage::from(self.totals.usage);
        usage += self.account.usage();
        Totals {
            usage: usage.into(),
            cost: self.totals.cost + self.account.cost(),
            ..self.totals
        }
    }

    /// Stores the changes so far, and only then reports them.
    async fn commit(&mut self) -> Result<(), JobError> {
        let totals = self.totals_now();
        if self.changes.is_empty() {
            tokio::task::yield_now().await;
        } else {
            self.changes.push(Change::Totals(totals));
            self.job
                .store
                .commit(std::mem::take(&mut self.changes))
                .await?;
        }
        let waiting = self
            .outbox
            .batches
            .iter()
            .map(|batch| batch.requests as u64);
        self.progress.waiting = waiting.sum();
        self.progress.usage = totals.usage.into();
        self.job.progress.send_replace(self.progress);
        Ok(())
    }
}

/// The ids a page at a time, so that no snapshot lives while their rows are written.
fn unfinished_ids(store: &Store) -> impl Stream<Item = Result<String, JobError>> {
    let pages = stream::try_unfold(None, move |last: Option<String>| async move {
        let ids = store.read()?.unfinished_ids(last.as_deref(), 1024)?;
        let Some(last) = ids.last().cloned() else {
            return Ok::<_, JobError>(None);
        };
        Ok(Some((stream::iter(ids).map(Ok), Some(last))))
    });
    pages.try_flatten()
}

/// Ids, each kept as 16 bytes however long it is.
#[derive(Default)]
struct IdSet {
    hasher: RandomState,
    hashes: HashSet<[u64; 2]>,
}

impl IdSet {
    /// Returns whether the id is new.
    fn insert(&mut self, id: &str) -> bool {
        self.hashes.insert(self.hash(id))
    }

    fn contains(&self, id: &str) -> bool {
        self.hashes.contains(&self.hash(id))
    }

    fn hash(&self, id: &str) -> [u64; 2] {
        [0_u8, 1].map(|half| self.hasher.hash_one((half, id)))
    }
}
