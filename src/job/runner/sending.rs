//! Makes batches of requests, and creates each at most once.

use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime};

use super::cost::Reservation;
use super::{MakeRun, Runner};
use crate::ErrorKind;
use crate::job::shards::Shards;
use crate::job::store::{Batch, StoreChange};
use crate::job::{Engine, JobError, row};
use crate::model::ModelError;
use crate::providers::batch::{BatchApi, Destination, Line, Prepared};

/// Room for the JSON that a vendor wants around one request, and around them all.
const ENVELOPE_BYTES: usize = 1024;

/// How many tries at creating a batch may fail, one after another.
const MAX_FAILED_CREATES: u32 = 6;

pub(super) struct Outbox {
    /// Those that are under way, as the store has them.
    pub batches: Vec<Batch>,
    /// At most one for each destination.
    open_batches: Vec<OpenBatch>,
    /// Whether no more is to be sent until a batch has ended, or `retry_after` has passed.
    pub is_blocked: bool,
    pub retry_after: Option<Duration>,
    failed_creates: u32,
    /// How many batches the account's queue has turned out to take, and how large.
    pub max_batches: usize,
    pub max_requests: usize,
}

/// A batch that is being filled. Its rows are still due in the store, so it can be dropped.
struct OpenBatch {
    destination: Destination,
    api: Box<dyn BatchApi>,
    mark: String,
    ids: Vec<String>,
    requests: Vec<u8>,
    reserved: f64,
}

impl Outbox {
    pub fn new(batches: Vec<Batch>) -> Self {
        Self {
            batches,
            open_batches: Vec::new(),
            is_blocked: false,
            retry_after: None,
            failed_creates: 0,
            max_batches: usize::MAX,
            max_requests: usize::MAX,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.batches.is_empty() && self.open_batches.is_empty()
    }

    pub fn requests_under_way(&self) -> u64 {
        self.batches.iter().map(|batch| batch.requests as u64).sum()
    }

    /// The dollars that are set aside for requests with no result yet.
    pub fn reserved(&self) -> f64 {
        let sent: f64 = self.batches.iter().map(|batch| batch.reserved).sum();
        let open: f64 = self.open_batches.iter().map(|open| open.reserved).sum();
        sent + open
    }

    fn take_open_batch(&mut self, destination: &Destination) -> Option<OpenBatch> {
        let index = self
            .open_batches
            .iter()
            .position(|open| open.destination.is_same_as(destination))?;
        Some(self.open_batches.swap_remove(index))
    }

    /// Blocks sending for a while after a batch could not be created, or gives up.
    fn back_off(&mut self, error: ModelError) -> Result<(), JobError> {
        self.is_blocked = true;
        // A 429 with no `Retry-After` means a full queue, which has room again when a batch has
        // ended.
        let is_queue_full = error.kind() == ErrorKind::RateLimited && error.retry_after().is_none();
        if is_queue_full && !self.batches.is_empty() {
            return Ok(());
        }
        self.failed_creates += 1;
        if !error.kind().is_retryable() || self.failed_creates >= MAX_FAILED_CREATES {
            return Err(error.into());
        }
        self.retry_after = Some(error.retry_after().unwrap_or_default());
        Ok(())
    }
}

impl OpenBatch {
    fn has_room_for(&self, line: &Line, max_requests: usize) -> bool {
        let limits = self.api.limits();
        self.ids.len() < limits.requests.min(max_requests)
            && self.requests.len() + line.body.len() + ENVELOPE_BYTES <= limits.bytes
    }

    fn push(&mut self, id: String, line: &Line, reserved: f64) {
        let request_id = Batch::request_id(&self.mark, self.ids.len());
        self.api.write(&mut self.requests, &request_id, &line.body);
        self.ids.push(id);
        self.reserved += reserved;
    }
}

impl<M: MakeRun> Runner<'_, M> {
    /// A row whose request cannot be added yet stays due in the store.
    pub(super) async fn add_to_batch(&mut self, id: String, line: Line) -> Result<(), JobError> {
        let Reservation::Granted(reserved) = self.reserve(&line)? else {
            self.outbox.is_blocked = true;
            return Ok(());
        };
        let max_requests = self.outbox.max_requests;
        let mut batch = match self.outbox.take_open_batch(&line.destination) {
            Some(open) if open.has_room_for(&line, max_requests) => open,
            Some(full) => {
                self.send(full).await?;
                if self.outbox.is_blocked {
                    return Ok(());
                }
                self.open_batch(&line.destination)?
            }
            None => self.open_batch(&line.destination)?,
        };
        if !batch.has_room_for(&line, max_requests) {
            return self.fail_as_too_large(id, batch.api.limits().bytes).await;
        }
        batch.push(id, &line, reserved);
        self.outbox.open_batches.push(batch);
        Ok(())
    }

    pub(super) async fn send_open_batches(&mut self) -> Result<(), JobError> {
        while let Some(open) = self.outbox.open_batches.pop() {
            if !self.is_stopping() && self.outbox.retry_after.is_none() {
                self.send(open).await?;
            }
        }
        Ok(())
    }

    pub(super) fn batch_api(
        &self,
        destination: &Destination,
        is_shard: bool,
    ) -> Result<Box<dyn BatchApi>, JobError> {
        if !is_shard {
            return Ok(destination.batch_api()?);
        }
        let Engine::Files(files) = &self.job.settings.engine else {
            return Err(JobError::config(
                "shards are under way; run with `Engine::Files` until they are back, \
                 or `forget_batches`",
            ));
        };
        Ok(Box::new(Shards {
            files: files.clone(),
            format: destination.file_format()?,
        }))
    }

    pub(super) fn writes_shards(&self) -> bool {
        matches!(self.job.settings.engine, Engine::Files(_))
    }

    fn open_batch(&self, destination: &Destination) -> Result<OpenBatch, JobError> {
        Ok(OpenBatch {
            api: self.batch_api(destination, self.writes_shards())?,
            destination: destination.clone(),
            mark: new_mark(),
            ids: Vec::new(),
            requests: Vec::new(),
            reserved: 0.0,
        })
    }

    /// The batch is stored before it is created. If the vendor's id for it then never arrives, it
    /// is searched for by its mark, and so is not paid for twice.
    async fn send(&mut self, open: OpenBatch) -> Result<(), JobError> {
        if self.outbox.batches.len() >= self.outbox.max_batches {
            self.outbox.is_blocked = true;
            return Ok(());
        }
        let prepared = match open.api.prepare(&open.mark, open.requests).await {
            Ok(prepared) => prepared,
            Err(error) => return self.outbox.back_off(error),
        };
        let mut batch = Batch {
            mark: open.mark,
            is_shard: self.writes_shards(),
            destination: open.destination.name(),
            requests: open.ids.len(),
            reserved: open.reserved,
            file_id: match &prepared {
                Prepared::Uploaded { file_id } => Some(file_id.clone()),
                Prepared::Inline(_) => None,
            },
            id: None,
            is_cancelled: false,
        };
        self.outbox.batches.push(batch.clone());
        self.changes
            .push(StoreChange::AddBatch(batch.clone(), open.ids));
        self.commit().await?;

        match open.api.create(&batch.mark, prepared).await {
            Ok(id) => {
                tracing::info!(id, requests = batch.requests, "created a batch");
                self.outbox.failed_creates = 0;
                batch.id = Some(id);
                self.update_batch(batch).await
            }
            Err(error) => {
                if was_surely_not_created(&error) {
                    self.remove_batch(&batch.mark).await?;
                }
                self.outbox.back_off(error)
            }
        }
    }

    async fn fail_as_too_large(&mut self, id: String, max_bytes: usize) -> Result<(), JobError> {
        let message =
            format!("the request is larger than a whole batch may be, which is {max_bytes} bytes");
        let error = ModelError::new(ErrorKind::Unsupported, message);
        let row = self.job.store.read()?.unfinished(&id)?;
        if let Some(row) = row {
            self.fail_row(id, row, row::failed(&error.into()));
        }
        self.commit().await
    }

    pub(super) async fn update_batch(&mut self, batch: Batch) -> Result<(), JobError> {
        for known in &mut self.outbox.batches {
            if known.mark == batch.mark {
                known.clone_from(&batch);
            }
        }
        self.changes.push(StoreChange::UpdateBatch(batch));
        self.commit().await
    }

    pub(super) async fn remove_batch(&mut self, mark: &str) -> Result<(), JobError> {
        self.outbox.batches.retain(|batch| batch.mark != mark);
        self.pollers.remove(mark);
        self.changes.push(StoreChange::RemoveBatch(mark.to_owned()));
        self.commit().await
    }
}

/// Not from fastrand, since the user may have seeded that, and a mark must never come twice.
fn new_mark() -> String {
    let random = RandomState::new().hash_one(SystemTime::now());
    format!("formwork-{random:016x}")
}

/// After a timeout or a 500, the batch may exist all the same.
fn was_surely_not_created(error: &ModelError) -> bool {
    if let Some(cause) = error.source()
        && let Some(cause) = cause.downcast_ref::<reqwest::Error>()
        && cause.is_connect()
    {
        return true;
    }
    match error.status() {
        Some(408) | None => false,
        Some(status) => (300..500).contains(&status),
    }
}
