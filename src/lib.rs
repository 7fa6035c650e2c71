#![doc = include_str!("manual_links.md")]
#![doc = include_str!("../docs/getting-started.md")]
//!
//! The [`manual`] has the rest.

mod agent;
#[cfg(feature = "job")]
pub mod job;
mod json;
#[cfg(any(doc, doctest))]
pub mod manual;
pub mod model;
#[cfg(feature = "providers")]
pub mod providers;
mod schema;
mod source;

#[cfg(feature = "mcp")]
pub use agent::mcp;
pub use agent::{
    Agent, Answer, AnswerStream, Context, Event, FailedAttempt, ItemEvent, ItemStream, Paused,
    Rejection, Reset, ResponseFormat, Retry, Run, RunDeps, Strategy, StructuredError, Tool, ToolFn,
    Validator, WithDeps,
};
#[cfg(feature = "chunking")]
pub use agent::{Chunking, FinishedPart, Progress};
/// For implementing [`ChatModel`](model::ChatModel) and [`Validator`].
pub use async_trait::async_trait;
pub use json::{Change, PartialParser, Path, Repair, RepairKind, Segment, parse_partial};
pub use model::error::ErrorKind;
pub use model::mock::MockModel;
#[cfg(feature = "providers")]
pub use providers::spec::{model, model_from_env};
/// The version of reqwest that the adapters use.
#[cfg(feature = "providers")]
pub use reqwest;
pub use schema::{Dialect, Parsed, Parsing, Problem, Problems, Schema, SchemaError, WireSchema};
pub use source::{Edit, EditKind, Evidence, cited, quoted};
