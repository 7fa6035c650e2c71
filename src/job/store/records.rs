//! The records of version 1 of the store, in postcard's encoding.
//!
//! That has no field names, so any change to these types needs a new version and a migration.

use serde::{Deserialize, Serialize};

use crate::model::Usage;

/// A hash of what the user gave a row's run.
pub type Fingerprint = [u8; 8];

pub enum Stored {
    Finished(Finished),
    Unfinished(Unfinished),
}

#[derive(Serialize, Deserialize)]
pub struct Finished {
    pub fingerprint: Fingerprint,
    pub usage: StoredUsage,
    pub attempts: u32,
    /// JSON.
    pub value: String,
    /// The evidence and the like, as JSON.
    pub notes: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Unfinished {
    pub fingerprint: Fingerprint,
    /// JSON.
    pub input: String,
    /// The state of the run in the form of a paused one, unless it has not begun.
    pub checkpoint: Option<String>,
    /// How often the request that is due has been sent again, after a batch lost it.
    pub resends: u32,
    pub failure: Option<Failed>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Failed {
    pub code: String,
    pub message: String,
    pub text: String,
    pub is_transient: bool,
    /// JSON.
    pub paused: Option<String>,
    pub usage: StoredUsage,
}

/// A batch or a shard. It is stored before it is created, and until its results are.
#[derive(Clone, Serialize, Deserialize)]
pub struct Batch {
    /// Our own random name for it, which exists before the vendor's id does.
    pub mark: String,
    pub is_shard: bool,
    /// The name of the model that it is for.
    pub destination: String,
    pub requests: usize,
    /// What it is expected to cost, if the job has a ceiling.
    pub reserved: f64,
    pub file_id: Option<String>,
    /// The vendor's id, once it is known to exist.
    pub id: Option<String>,
    /// Whether it was this job that cancelled it.
    pub is_cancelled: bool,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Totals {
    pub usage: StoredUsage,
    /// What counts against the ceiling. It is known even where some call's cost is not.
    pub cost: f64,
    /// Whether a run has found a changed row, and not yet looked at all the others.
    pub may_be_stale: bool,
}

/// A copy of [`Usage`], so that a new field there does not change what is stored.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(in crate::job) struct StoredUsage {
    requests: u64,
    input_tokens: u64,
    output_tokens: u64,
    cached_tokens: u64,
    cache_write_tokens: u64,
    reasoning_tokens: u64,
    cost: Option<f64>,
}

impl Stored {
    pub fn fingerprint(&self) -> Fingerprint {
        match self {
            Self::Finished(row) => row.fingerprint,
            Self::Unfinished(row) => row.fingerprint,
        }
    }
}

impl Batch {
    /// The id of the request at this position in the batch with this mark.
    pub fn request_id(mark: &str, position: usize) -> String {
        format!("{mark}-{position}")
    }

    /// `None` if the id is not that of a request in this batch.
    pub fn position_of(&self, request_id: &str) -> Option<usize> {
        let position = request_id.strip_prefix(&self.mark)?.strip_prefix('-')?;
        position.parse().ok()
    }
}

impl From<Usage> for StoredUsage {
    fn from(usage: Usage) -> Self {
        Self {
            requests: usage.requests,
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            cached_tokens: usage.cached_tokens,
            cache_write_tokens: usage.cache_write_tokens,
            reasoning_tokens: usage.reasoning_tokens,
            cost: usage.cost,
        }
    }
}

impl From<StoredUsage> for Usage {
    fn from(usage: StoredUsage) -> Self {
        Self {
            requests: usage.requests,
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            cached_tokens: usage.cached_tokens,
            cache_write_tokens: usage.cache_write_tokens,
            reasoning_tokens: usage.reasoning_tokens,
            cost: usage.cost,
        }
    }
}
