//! The [`ChatModel`] contract, and the models that wrap other models.

mod attachment;
pub(crate) mod authorship;
mod capabilities;
mod chat_model;
pub(crate) mod error;
pub(crate) mod failover;
mod message;
pub(crate) mod mock;
pub(crate) mod names;
mod recording;
mod reply;
mod request;
mod usage;
mod wrappers;

pub(crate) use attachment::set_attachments_aside;
pub use attachment::{Attachment, Source};
pub use capabilities::{Capabilities, Rejected, Sides};
pub(crate) use chat_model::in_pieces;
pub use chat_model::{ChatModel, ReplyStream};
pub(crate) use error::ErrorKind;
pub use error::ModelError;
pub use failover::Failover;
#[cfg(feature = "providers")]
pub(crate) use message::NO_ARGUMENTS;
pub(crate) use message::or_empty_object;
pub use message::{Message, Native, ToolCall, ToolResult, Turn};
pub use recording::Recording;
pub use reply::{Chunk, Finish, Reply};
pub use request::{Effort, Format, Request, ToolChoice, ToolSpec};
pub use usage::Usage;
#[cfg(feature = "providers")]
pub(crate) use wrappers::estimated_input_tokens;
pub use wrappers::{ConcurrencyLimit, Priced, Prices};
#[cfg(feature = "limits")]
pub use wrappers::{RateLimit, Retrying};
