//! The agent: its settings, and the one loop that turns a prompt into a checked answer.

mod answer;
mod builder;
mod calls;
mod context;
mod conversation;
mod draft;
mod error;
mod items;
mod limits;
mod receive;
mod rejection;
mod run;
mod session;
mod strategy;
mod stream;
mod tool;
mod trace;
mod validator;
mod verdict;
mod wording;

pub use answer::{Answer, FailedAttempt};
pub use builder::{Agent, WithDeps};
pub use context::Context;
pub use error::StructuredError;
pub use items::{ItemEvent, ItemStream};
pub use rejection::{Rejection, Retry};
pub use run::Run;
pub use strategy::ResponseFormat;
pub use stream::{AnswerStream, Event, Reset};
pub use tool::{Tool, ToolFn};
pub use validator::Validator;
