//! What a vendor's error means.

mod bad_output;
mod diagnosis;
mod report;
mod wording;

pub(super) use report::Report;

use super::wire::Adjustment;
use crate::model::ModelError;

/// Why a request failed.
pub(super) struct Failure {
    pub error: ModelError,
    /// A change after which the vendor may take the request.
    pub adjustment: Option<Adjustment>,
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self {
            error,
            adjustment: None,
        }
    }
}
