//! Why a job stopped.

use std::error::Error;
use std::path::PathBuf;

use crate::ErrorKind;
use crate::model::ModelError;

/// Why a job stopped before all its rows had a result. What it had finished is in the store.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JobError {
    /// Another process, or another run of this job, has the store.
    #[error("the job's store is in use by another process or run")]
    InUse,
    /// The store cannot be read or written, as on a full disk.
    #[error("cannot use the job's store")]
    Store(#[source] Box<dyn Error + Send + Sync>),
    /// The job is set up wrongly.
    #[error("{0}")]
    Config(String),
    /// No row can go on, as with a bad key or a spent quota.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// Another call or batch would pass [`max_cost`](super::Job::max_cost).
    #[error(
        "the job has cost ${spent:.4}, and `max_cost` is ${ceiling}, which leaves no room for the next request"
    )]
    CostCeiling {
        /// What all runs on the store have cost, in US dollars.
        spent: f64,
        /// The ceiling.
        ceiling: f64,
    },
    /// The job was cancelled, or one of its batches was at the vendor.
    #[error("the job was cancelled")]
    Cancelled,
    /// The command for a shard could not be started, or failed.
    #[error("the command for {} failed", shard.display())]
    Command {
        /// The file that it was to read.
        shard: PathBuf,
        /// What went wrong.
        source: std::io::Error,
    },
}

impl JobError {
    /// A stable code: `STORE_IN_USE`, `STORE`, `CANCELLED`, `COMMAND_FAILED`, or that of an
    /// [`ErrorKind`].
    pub fn code(&self) -> &'static str {
        match self {
            Self::InUse => "STORE_IN_USE",
            Self::Store(_) => "STORE",
            Self::Config(_) => ErrorKind::Config.code(),
            Self::Model(error) => error.kind().code(),
            Self::CostCeiling { .. } => ErrorKind::BudgetExceeded.code(),
            Self::Cancelled => "CANCELLED",
            Self::Command { .. } => "COMMAND_FAILED",
        }
    }

    pub(super) fn config(message: &str) -> Self {
        Self::Config(message.to_owned())
    }

    pub(super) fn store(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Store(cause.into())
    }

    pub(super) fn other_model(sent_to: &str) -> Self {
        Self::Config(format!(
            "a batch is under way for {sent_to}; run with that model until it is back, or `forget_batches`"
        ))
    }

    pub(super) fn unknown_cost() -> Self {
        Self::config(
            "`max_cost` cannot be enforced: the cost of a call is unknown; \
             give the model its prices, or turn on the `genai-prices` feature",
        )
    }
}
