//! The agent: its settings, and the one loop that turns a prompt into a checked answer.
//!
//! The loop is a synchronous [`machine`] over a serializable state, and a [`driver`] that does
//! what the machine asks for: call a model, run tools, or check an answer.

mod answer;
mod budget;
mod builder;
mod calls;
mod check;
#[cfg(feature = "chunking")]
mod chunked;
mod context;
mod draft;
mod driver;
mod error;
mod extract;
mod items;
mod loss;
mod machine;
#[cfg(feature = "mcp")]
pub mod mcp;
mod paused;
mod receive;
mod rejection;
mod run;
mod settings;
mod setup;
mod start;
#[cfg(feature = "job")]
pub(crate) mod steps;
mod strategy;
mod stream;
mod tool;
mod trace;
mod update;
mod validator;
mod wording;

pub use answer::{Answer, FailedAttempt};
pub use builder::{Agent, WithDeps};
#[cfg(feature = "chunking")]
pub use chunked::{Chunking, FinishedPart, Progress};
pub use context::{Context, RunDeps};
pub use error::StructuredError;
pub use items::{ItemEvent, ItemStream};
pub use paused::Paused;
pub use rejection::{Rejection, Retry};
pub use run::Run;
pub use strategy::{ResponseFormat, Strategy};
pub use stream::{AnswerStream, Event, Reset};
pub use tool::{Tool, ToolFn};
pub use validator::Validator;
