//! Makes batches of requests, and creates each at most once.

use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Runner;
use crate::job::shards::Shards;
use crate::job::store::{Batch, Change};
use crate::job::{Engine, JobError};
use crate::model::{ModelError, Usage};
use crate::providers::batch::{BatchApi, Destination, Line, Prepared};
use crate::{ErrorKind, Run};

/// Room for what a vendor's form puts around one request, and around them all.
const WRAPPING_BYTES: usize = 1024;

/// How many tries in a row at creating a batch may fail.
const MOST_FAILURES: u32 = 6;

/// The length that is set aside for a reply while none has been seen.
const UNSEEN_REPLY_TOKENS: u64 = 4096;

pub(super) struct Outbox {
    /// Those in the store.
    pub batches: Vec<Batch>,
    drafts: Vec<Draft>,
    /// Whether no more is to be sent until a batch has ended, or `retry_after` has passed.
    pub is_held: bool,
    pub retry_after: Option<Duration>,
    failures: u32,
    /// What the account's queue has turned out to take.
    pub most_batches: usize,
    pub most_requests: usize,
}

/// A batch that is being filled. Its rows are still due in the store, so it can be dropped.
struct Draft {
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
            drafts: Vec::new(),
            is_held: false,
            retry_after: None,
            failures: 0,
            most_batches: usize::MAX,
            most_requests: usize::MAX,
        }
    }

    fn reserved(&self) -> f64 {
        let sent = self.batches.iter().map(|batch| batch.reserved);
        sent.chain(self.drafts.iter().map(|draft| draft.reserved))
            .sum()
    }
}

impl Draft {
    fn has_room_for(&self, line: &Line, most_requests: usize) -> bool {
        let limits = self.api.limits();
        self.ids.len() < limits.requests.min(most_requests)
            && self.requests.len() + line.body.len() + WRAPPING_BYTES <= limits.bytes
    }
}

/// All three vendors charge half for a batch.
pub(super) fn price_factor(is_shard: bool) -> f64 {
    if is_shard { 1.0 } else { 0.5 }
}

impl<I, T, D, F> Runner<'_, I, F>
where
    I: Serialize + DeserializeOwned,
    T: Serialize + DeserializeOwned + Send + 'static,
    D: Send + Sync + 'static,
    F: Fn(&I) -> Run<T, D>,
{
    pub(super) async fn add_to_draft(&mut self, id: String, line: Line) -> Result<(), JobError> {
        let Some(reserved) = self.reserve(&line)? else {
            self.outbox.is_held = true;
            return Ok(());
        };
        let drafts = &mut self.outbox.drafts;
        let position = drafts
            .iter()
            .position(|draft| draft.destination.is_same_as(&line.destination));
        let mut draft = position.map(|position| drafts.swap_remove(position));
        let most_requests = self.outbox.most_requests;
        if let Some(full) = draft.take_if(|draft| !draft.has_room_for(&line, most_requests)) {
            self.send(full).await?;
            if self.outbox.is_held {
                return Ok(());
            }
        }
        let mut draft = match draft {
            Some(draft) => draft,
            None => self.new_draft(line.destination.clone())?,
        };
        if draft.has_room_for(&line, most_requests) {
            let request_id = format!("{}-{}", draft.mark, draft.ids.len());
            draft
                .api
                .write(&mut draft.requests, &request_id, &line.body);
            draft.ids.push(id);
            draft.reserved += reserved;
            self.outbox.drafts.push(draft);
            return Ok(());
        }
        let most = draft.api.limits().bytes;
        let message =
            format!("the request is larger than a whole batch may be, which is {most} bytes");
        self.fail_row(id, ModelError::new(ErrorKind::Unsupported, message))
            .await
    }

    pub(super) async fn send_drafts(&mut self) -> Result<(), JobError> {
        while let Some(draft) = self.outbox.drafts.pop() {
            if self.stop.is_none() && !self.is_cancelled() && self.outbox.retry_after.is_none() {
                self.send(draft).await?;
            }
        }
        Ok(())
    }

    pub(super) fn api_for(
        &self,
        destination: &Destination,
        is_shard: bool,
    ) -> Result<Box<dyn BatchApi>, JobError> {
        match &self.job.settings.engine {
            Engine::Files(files) if is_shard => Ok(Box::new(Shards {
                files: files.clone(),
                format: destination.file_format()?,
            })),
            _ if is_shard => Err(JobError::Config(
                "shards are under way; run with `Engine::Files` until they are back, or `forget_batches`".into(),
            )),
            _ => Ok(destination.batch_api()?),
        }
    }

    fn writes_shards(&self) -> bool {
        matches!(self.job.settings.engine, Engine::Files(_))
    }

    fn new_draft(&self, destination: Destination) -> Result<Draft, JobError> {
        Ok(Draft {
            api: self.api_for(&destination, self.writes_shards())?,
            destination,
            // The user may have seeded fastrand, and a mark must never come twice.
            mark: format!(
                "formwork-{:016x}",
                RandomState::new().hash_one(SystemTime::now())
            ),
            ids: Vec::new(),
            requests: Vec::new(),
            reserved: 0.0,
        })
    }

    /// What to set aside for this request, or `None` if it must wait until more is known of the cost.
    fn reserve(&self, line: &Line) -> Result<Option<f64>, JobError> {
        let Some(ceiling) = self.job.settings.max_cost else {
            return Ok(Some(0.0));
        };
        let totals = self.totals_now();
        let seen = Usage::from(totals.usage);
        let mut reply_tokens = match seen.output_tokens.checked_div(seen.requests) {
            Some(average) => average.saturating_mul(2),
            None => line.max_tokens.map_or(UNSEEN_REPLY_TOKENS, u64::from),
        };
        reply_tokens = reply_tokens.min(line.max_tokens.map_or(u64::MAX, u64::from));
        let expected = Usage::new(line.body.len().div_ceil(3) as u64, reply_tokens);
        let cost = line
            .destination
            .cost_of(expected)
            .ok_or_else(JobError::unknown_cost)?;
        let cost = cost * price_factor(self.writes_shards());

        let spent = totals.cost;
        if spent + self.outbox.reserved() + cost <= ceiling {
            Ok(Some(cost))
        } else if self.outbox.batches.is_empty() && self.outbox.drafts.is_empty() {
            Err(JobError::CostCeiling { spent, ceiling })
        } else {
            Ok(None)
        }
    }

    /// The batch is stored before it is created. If its id is then never stored, it is looked for.
    async fn send(&mut self, draft: Draft) -> Result<(), JobError> {
        if self.outbox.batches.len() >= self.outbox.most_batches {
            self.outbox.is_held = true;
            return Ok(());
        }
        let prepared = match draft.api.prepare(&draft.mark, draft.requests).await {
            Ok(prepared) => prepared,
            Err(error) => return self.try_later(error),
        };
        let mut batch = Batch {
            mark: draft.mark,
            is_shard: self.writes_shards(),
            destination: draft.destination.name(),
            requests: draft.ids.len(),
            reserved: draft.reserved,
            file_id: match &prepared {
                Prepared::Uploaded { file_id } => Some(file_id.clone()),
                Prepared::Inline(_) => None,
            },
            id: None,
            is_cancelled: false,
        };
        self.outbox.batches.push(batch.clone());
        self.changes
            .push(Change::AddBatch(batch.clone(), draft.ids));
        self.commit().await?;

        match draft.api.create(&batch.mark, prepared).await {
            Ok(id) => {
                tracing::info!(id, requests = batch.requests, "created a batch");
                self.outbox.failures = 0;
                batch.id = Some(id);
                self.update_batch(batch).await
            }
            Err(error) if is_refusal(&error) => {
                self.remove_batch(&batch.mark).await?;
                self.try_later(error)
            }
            Err(error) => self.try_later(error),
        }
    }

    fn try_later(&mut self, error: ModelError) -> Result<(), JobError> {
        let outbox = &mut self.outbox;
        outbox.is_held = true;
        if error.kind() == ErrorKind::RateLimited
            && error.retry_after().is_none()
            && !outbox.batches.is_empty()
        {
            // The queue is full, and has room again when a batch has ended.
            return Ok(());
        }
        outbox.failures += 1;
        if !error.kind().is_retryable() || outbox.failures >= MOST_FAILURES {
            return Err(error.into());
        }
        outbox.retry_after = Some(error.retry_after().unwrap_or_default());
        Ok(())
    }

    async fn fail_row(&mut self, id: String, error: ModelError) -> Result<(), JobError> {
        let row = self.job.store.read()?.unfinished(&id)?;
        if let Some(mut row) = row {
            row.failure = Some(crate::job::row::failed(&error.into()));
            self.keep_failed(id, row);
        }
        self.commit().await
    }

    pub(super) async fn update_batch(&mut self, batch: Batch) -> Result<(), JobError> {
        for known in &mut self.outbox.batches {
            if known.mark == batch.mark {
                known.clone_from(&batch);
            }
        }
        self.changes.push(Change::UpdateBatch(batch));
        self.commit().await
    }

    pub(super) async fn remove_batch(&mut self, mark: &str) -> Result<(), JobError> {
        self.outbox.batches.retain(|batch| batch.mark != mark);
        self.watches.remove(mark);
        self.changes.push(Change::RemoveBatch(mark.to_owned()));
        self.commit().await
    }
}

/// Whether the batch was surely not created. After a timeout or a 500, it may have been.
fn is_refusal(error: &ModelError) -> bool {
    let cause = error
        .source()
        .and_then(|cause| cause.downcast_ref::<reqwest::Error>());
    cause.is_some_and(reqwest::Error::is_connect)
        || error
            .status()
            .is_some_and(|status| (300..500).contains(&status) && status != 408)
}
