//! The vendors' batch endpoints, and the lines of OpenAI's batch files, which vLLM reads too.
//!
//! A request reaches a batch through its model's own wrappers: see [`divert`].

mod anthropic;
mod api;
mod body;
mod client;
mod destination;
mod diversion;
mod gemini;
mod openai;

pub(crate) use api::{
    BatchApi, BatchStatus, Ending, Limits, Prepared, RequestOutcome, Results, SearchResult,
    UnconfirmedBatch,
};
pub(crate) use destination::Destination;
pub(crate) use diversion::{BatchRequest, Delivery, Diverted, divert};
pub(super) use diversion::{intercept, is_diverted};
pub(crate) use openai::read_result_line;
pub(crate) use {
    BatchRequest as Line, BatchStatus as Status, RequestOutcome as Outcome, SearchResult as Search,
    UnconfirmedBatch as Sought,
};
