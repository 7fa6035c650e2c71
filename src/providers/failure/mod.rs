//! What a vendor's error means.

mod bad_output;
mod diagnosis;
mod report;

pub(super) use report::Report;

use crate::model::ModelError;

/// One attempt's error.
pub(super) struct Failure {
    pub error: ModelError,
    /// Whether sending the same request again may help.
    pub is_passing: bool,
    /// Whether the vendor would take the request if it did not force a call.
    pub rejects_forcing: bool,
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self {
            is_passing: error.kind().is_retryable(),
            rejects_forcing: false,
            error,
        }
    }
}
