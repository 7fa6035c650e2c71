//! Many runs with a store: live, in a vendor's batches, or on your own cluster.
//!
#![doc = include_str!("../manual_links.md")]
#![doc = include_str!("../../docs/jobs.md")]

mod engine;
mod error;
mod row;
mod runner;
mod shards;
mod store;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::Path;
use std::time::Duration;

use futures_util::{Stream, TryStreamExt, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Mutex, watch};

pub use self::engine::{Engine, Files};
pub use self::error::JobError;
pub use self::row::{Failure, Output, Row};
use self::runner::{RunMaker, Runner};
use self::store::{Store, StoreChange};
use crate::Run;
use crate::agent::steps::Fingerprinter;
use crate::model::Usage;

/// Many runs, each under an id, with their results in a file.
///
/// ```
/// use formwork::job::Job;
/// use formwork::{Agent, MockModel};
/// use futures_util::{TryStreamExt, stream};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("years.job");
/// let agent = Agent::new(MockModel::new().answer(1998));
/// let inputs = [("museum", "It opened in '98.".to_owned())];
///
/// let job = Job::open(path)?;
/// job.run(stream::iter(inputs), |text| agent.run::<u16>(text)).await?;
///
/// let rows: Vec<_> = job.results::<u16>().try_collect().await?;
/// assert_eq!(rows[0].result.as_ref().unwrap().value, 1998);
/// # Ok(()) }
/// ```
pub struct Job {
    store: Store,
    settings: JobSettings,
    progress: watch::Sender<Progress>,
    is_cancelled: watch::Sender<bool>,
    /// Held for the length of a run.
    running: Mutex<()>,
}

#[derive(Debug)]
struct JobSettings {
    engine: Engine,
    concurrency: usize,
    max_cost: Option<f64>,
    retries_failed: bool,
    poll_interval: Duration,
}

/// How far [`Job::run`] has come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// How many inputs have been read.
    pub rows: u64,
    /// How many of those have a value, from this run or an earlier one.
    pub done: u64,
    /// How many of those have failed.
    pub failed: u64,
    /// How many requests are in batches or shards that have not come back.
    pub waiting: u64,
    /// What all runs on this store have used.
    pub usage: Usage,
}

impl Job {
    /// Opens the store in this file, or creates it. No other process can open it until the job is
    /// dropped.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, JobError> {
        Ok(Self::with_store(Store::open(path.as_ref())?))
    }

    fn with_store(store: Store) -> Self {
        Self {
            store,
            settings: JobSettings {
                engine: Engine::Live,
                concurrency: 32,
                max_cost: None,
                retries_failed: false,
                poll_interval: Duration::from_mins(1),
            },
            progress: watch::Sender::default(),
            is_cancelled: watch::Sender::default(),
            running: Mutex::default(),
        }
    }

    /// How requests reach the model. The default is [`Engine::Live`].
    #[must_use]
    pub fn engine(mut self, engine: Engine) -> Self {
        self.settings.engine = engine;
        self
    }

    /// How many rows may be in a live call, a tool or a validator at once. The default is 32.
    #[must_use]
    pub fn concurrency(mut self, rows: usize) -> Self {
        self.settings.concurrency = rows;
        self
    }

    /// Stops with [`JobError::CostCeiling`] once all runs on this store have cost this many US
    /// dollars.
    #[must_use]
    pub fn max_cost(mut self, dollars: f64) -> Self {
        self.settings.max_cost = Some(dollars);
        self
    }

    /// Whether rows that failed on their answers start again. The default is not to pay for that.
    ///
    /// A row whose failure [`is_transient`](Failure::is_transient) is resumed either way.
    #[must_use]
    pub fn retry_failed(mut self, retries: bool) -> Self {
        self.settings.retries_failed = retries;
        self
    }

    /// The longest wait between two polls of a batch. The first polls are quicker. The default
    /// is a minute.
    #[must_use]
    pub fn poll_interval(mut self, longest: Duration) -> Self {
        self.settings.poll_interval = longest;
        self
    }

    /// Runs each input that has no result yet, and stores the result.
    ///
    /// Each input comes with a unique id. `make_run` is called again whenever a row is resumed,
    /// perhaps in another process, so it must make the same run from the same input. Inputs and
    /// values are stored as JSON.
    ///
    /// A row that fails does not fail the job. After an error, or after this future is dropped,
    /// call it again with the same inputs to go on.
    pub async fn run<K, I, T, D>(
        &self,
        inputs: impl Stream<Item = (K, I)>,
        make_run: impl Fn(&I) -> Run<T, D>,
    ) -> Result<Progress, JobError>
    where
        K: Into<String>,
        I: Serialize + DeserializeOwned,
        T: Serialize + DeserializeOwned + Send + 'static,
        D: Send + Sync + 'static,
    {
        self.settings.check()?;
        let _running = self.running.try_lock().map_err(|_| JobError::InUse)?;
        self.store.wait_for_writes().await;
        let runner = Runner::new(self, RunMaker::new(make_run))?;
        let result = runner.run(inputs).await;
        self.is_cancelled.send_replace(false);
        result
    }

    /// The progress, which changes whenever rows have been stored.
    pub fn progress(&self) -> watch::Receiver<Progress> {
        self.progress.subscribe()
    }

    /// Makes [`run`](Self::run) end with [`JobError::Cancelled`], once it has stored what is paid
    /// for.
    ///
    /// Live calls are finished. Batches are cancelled at their vendor, which can take minutes, and
    /// their finished requests are kept. To leave batches running, drop the future instead.
    pub fn cancel(&self) {
        self.is_cancelled.send_replace(true);
    }

    /// The row with this id, if it has a result that came from the same prompt, schema and other
    /// inputs as `run`.
    pub fn get<T: DeserializeOwned, D>(
        &self,
        id: &str,
        run: &Run<T, D>,
    ) -> Result<Option<Row<T>>, JobError> {
        let fingerprint = Fingerprinter::default().of(run);
        match self.store.read()?.row(id)? {
            Some(stored) if stored.fingerprint() == fingerprint => {
                Row::from_stored(id.to_owned(), stored)
            }
            _ => Ok(None),
        }
    }

    /// Every row that has a result: first those with a value, then the failed, each in the order of
    /// their ids.
    ///
    /// It fails if a run found changed rows and stopped before it had seen all its inputs, since
    /// the rest may be stale. [`get`](Self::get) works at any time.
    pub fn results<T: DeserializeOwned>(
        &self,
    ) -> impl Stream<Item = Result<Row<T>, JobError>> + use<T> {
        let rows = self.store.read().and_then(|snapshot| {
            if snapshot.totals()?.may_be_stale {
                return Err(JobError::config(
                    "inputs or the schema have changed, and not all rows were looked at since; \
                     run the job again, or read rows with `get`",
                ));
            }
            snapshot.into_rows()
        });
        // If the rows cannot be read at all, the error is the only item.
        let rows = stream::iter([rows]).map_ok(stream::iter).try_flatten();
        rows.try_filter_map(|(id, stored)| std::future::ready(Row::from_stored(id, stored)))
    }

    /// Gives up on the batches that are under way, so that the next run sends their requests again.
    ///
    /// That pays for them twice. It is for batches whose results can no longer be had.
    pub async fn forget_batches(&self) -> Result<(), JobError> {
        let _running = self.running.try_lock().map_err(|_| JobError::InUse)?;
        self.store.wait_for_writes().await;
        let batches = self.store.read()?.batches()?;
        let changes = batches
            .into_iter()
            .map(|batch| StoreChange::RemoveBatch(batch.mark));
        self.store.commit(changes.collect()).await
    }
}

impl JobSettings {
    fn check(&self) -> Result<(), JobError> {
        if self.concurrency == 0 || self.poll_interval.is_zero() {
            let message = "`concurrency` and `poll_interval` must be more than zero";
            return Err(JobError::config(message));
        }
        if let Some(cost) = self.max_cost
            && (!cost.is_finite() || cost < 0.0)
        {
            let message = "`max_cost` must be a finite number, and not negative";
            return Err(JobError::config(message));
        }
        match &self.engine {
            Engine::Files(files) => files.check(),
            Engine::Live | Engine::Batch => Ok(()),
        }
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job")
            .field("settings", &self.settings)
            .field("progress", &*self.progress.borrow())
            .finish_non_exhaustive()
    }
}
