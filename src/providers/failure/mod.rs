//! What a vendor's error means.

mod bad_output;
mod diagnosis;
mod phrases;
mod report;

pub(super) use bad_output::BadOutput;
pub(super) use diagnosis::{RequestFailure, diagnose};
pub(super) use report::ErrorReport;
