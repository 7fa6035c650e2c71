//! What a streamed run yields.

use serde::{Deserialize, Serialize};

use crate::agent::Answer;
use crate::json::Change;
use crate::model::{ToolCall, ToolResult};
use crate::schema::Problems;

/// What happens in a streamed run. It serializes as `{"type": "text", "data": ..}`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(clippy::large_enum_variant)] // An unboxed answer can be taken apart in a pattern.
pub enum Event<T> {
    /// More of the model's text, as it wrote it.
    Text(String),
    /// More of its readable reasoning.
    Reasoning(String),
    /// One of the agent's tools is about to be called.
    ToolCall(ToolCall),
    /// A call has finished.
    ToolResult(ToolResult),
    /// The partial answer grew.
    Changed(Change),
    /// The partial answer is withdrawn, and another will fill in from nothing.
    Reset(Reset),
    /// A part of a [`chunked`](crate::Run::chunked) run is done.
    #[cfg(feature = "chunking")]
    Progress(crate::agent::Progress),
    /// The same answer that awaiting the run gives. It is the last event.
    Done(Answer<T>),
}

/// Why a partial answer is withdrawn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "reason", content = "problems", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reset {
    /// It had these problems, and the model is asked to correct them.
    Correction(Problems),
    /// The reply broke off, and the request is sent again.
    Retry,
    /// It was only a draft: the model went on to call a tool, or to write another.
    Draft,
}
