//! What every vendor's batch API can do.

use std::collections::HashSet;

use async_trait::async_trait;
use futures_util::stream::BoxStream;

use crate::model::ModelError;

/// The most that one batch may hold.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub requests: usize,
    pub bytes: usize,
}

/// What came of one request of a batch.
pub(crate) enum RequestOutcome {
    /// The body of a reply.
    Reply(String),
    Error {
        status: Option<u16>,
        body: String,
    },
    /// It was never run, for this reason.
    Lost(String),
}

/// Each request's id and outcome, in any order. `None` is a line that could not be read.
pub(crate) type Results = BoxStream<'static, Result<Option<(String, RequestOutcome)>, ModelError>>;

pub(crate) enum BatchStatus {
    Running,
    Ended(Ending, Results),
}

pub(crate) enum Ending {
    /// It ran until it was done or had expired.
    Ran,
    Cancelled,
    /// The account's queue had no room for it.
    QueueFull(ModelError),
    Failed(ModelError),
}

/// What is known of a batch whose creation was never confirmed.
pub(crate) struct UnconfirmedBatch<'a> {
    /// What its requests' ids begin with. Where it can be, the batch is labelled with it too.
    pub mark: &'a str,
    pub file_id: Option<&'a str>,
    pub requests: usize,
    /// The ids of batches that are known to be others.
    pub others: &'a HashSet<String>,
}

pub(crate) enum SearchResult {
    Found(String),
    Absent,
    /// A batch that is still running may be the one.
    Undecided,
}

/// What [`BatchApi::create`] is given.
pub(crate) enum Prepared {
    Uploaded { file_id: String },
    Inline(Vec<u8>),
}

#[async_trait]
pub(crate) trait BatchApi: Send + Sync {
    fn limits(&self) -> Limits;

    /// Adds a request to those that are to be sent.
    fn write(&self, requests: &mut Vec<u8>, id: &str, body: &[u8]);

    /// Does all that is free of charge and can be repeated.
    async fn prepare(&self, mark: &str, requests: Vec<u8>) -> Result<Prepared, ModelError>;

    /// Starts the batch, and gives its id. Calling it twice starts two batches, at every vendor.
    async fn create(&self, mark: &str, prepared: Prepared) -> Result<String, ModelError>;

    /// Looks for a batch that `create` may have started before the process stopped.
    async fn find(&self, sought: &UnconfirmedBatch<'_>) -> Result<SearchResult, ModelError>;

    async fn status(&self, id: &str) -> Result<BatchStatus, ModelError>;

    async fn cancel(&self, id: &str) -> Result<(), ModelError>;
}
