//! A conversation, in the form that users store.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Attachment;

/// One entry of a conversation. Saved with serde and loaded again, a list of them continues it.
///
/// ```
/// use formwork::model::Message;
///
/// let stored = serde_json::to_string(&Message::user("Hello."))?;
/// assert_eq!(stored, r#"{"role":"user","text":"Hello."}"#);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Message {
    /// A prompt or a correction.
    #[non_exhaustive]
    User {
        /// What was said.
        text: String,
        /// Images and PDFs that go with it.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<Attachment>,
    },
    /// What the model said and which tools it called.
    Assistant(Turn),
    /// The result of one tool call.
    Tool(ToolResult),
}

impl Message {
    /// A user's text.
    pub fn user(text: impl Into<String>) -> Self {
        Self::user_with(text, Vec::new())
    }

    /// A user's text with images or PDFs.
    pub fn user_with(text: impl Into<String>, attachments: Vec<Attachment>) -> Self {
        Self::User {
            text: text.into(),
            attachments,
        }
    }

    /// A model's text, such as the answer of a worked example.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::Assistant(Turn {
            text: text.into(),
            ..Turn::default()
        })
    }

    /// The message's text: what was said, or what the tool returned.
    pub fn text(&self) -> &str {
        match self {
            Self::User { text, .. } => text,
            Self::Assistant(turn) => &turn.text,
            Self::Tool(result) => &result.content,
        }
    }

    /// The images and PDFs of a prompt or of a tool's result.
    pub fn attachments(&self) -> &[Attachment] {
        match self {
            Self::User { attachments, .. } => attachments,
            Self::Assistant(_) => &[],
            Self::Tool(result) => &result.attachments,
        }
    }
}

/// One turn of the model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Turn {
    /// What it said, without its reasoning.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// Its readable reasoning, where the vendor shows any.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    /// The tools that it called, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// What its vendor must be sent back with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native: Option<Native>,
}

impl Turn {
    /// Whether it has neither text nor calls. Vendors refuse a history that holds such a turn.
    pub fn is_empty(&self) -> bool {
        self.tool_calls.is_empty() && self.text.trim().is_empty()
    }
}

/// Signed or encrypted reasoning, and whatever else only one vendor can read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Native {
    /// The vendor and API that wrote it. No other is sent it.
    pub origin: String,
    /// Opaque to all but the adapter that stored it.
    pub data: Value,
}

impl Native {
    /// Data that only `origin` is sent back.
    pub fn new(origin: impl Into<String>, data: Value) -> Self {
        Self {
            origin: origin.into(),
            data,
        }
    }
}

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// What its result refers to. A run gives one to a call that came without.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments as the model wrote them, which may not be valid JSON.
    pub arguments: String,
}

impl ToolCall {
    /// A call of the named tool. The arguments are JSON text or a `serde_json::Value`.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: impl ToString) -> Self {
        Self {
            id: id.into(),
            name: name.into(),
            arguments: arguments.to_string(),
        }
    }
}

/// The arguments of a call that has none. Some vendors send blank text instead.
pub(crate) const NO_ARGUMENTS: &str = "{}";

pub(crate) fn or_empty_object(arguments: &str) -> &str {
    if arguments.trim().is_empty() {
        NO_ARGUMENTS
    } else {
        arguments
    }
}

/// What came of one [`ToolCall`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The id of the call.
    pub call_id: String,
    /// The tool's name.
    pub name: String,
    /// What the model is told.
    pub content: String,
    /// Whether the call failed or was not run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    /// Images and PDFs that the model is shown with the content.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
}

impl ToolResult {
    /// The result of a call that succeeded.
    pub fn new(call: &ToolCall, content: impl Into<String>) -> Self {
        Self {
            call_id: call.id.clone(),
            name: call.name.clone(),
            content: content.into(),
            is_error: false,
            attachments: Vec::new(),
        }
    }

    /// The result of a call that failed or was not run.
    pub fn error(call: &ToolCall, content: impl Into<String>) -> Self {
        Self {
            is_error: true,
            ..Self::new(call, content)
        }
    }

    /// Adds an image or a PDF.
    #[must_use]
    pub fn with_attachment(mut self, attachment: Attachment) -> Self {
        self.attachments.push(attachment);
        self
    }
}
