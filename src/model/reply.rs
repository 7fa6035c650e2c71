//! What a model answers, whole or in pieces.

use serde::{Deserialize, Serialize};

use super::{Format, Request, ToolCall, Turn, Usage};

/// A model's whole reply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reply {
    /// What it said and called.
    pub turn: Turn,
    /// Why it stopped.
    pub finish: Finish,
    /// What this one call used. A run counts `requests` itself.
    pub usage: Usage,
    /// The vendor's id for the reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The model that the vendor says answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

/// Why a model stopped. There is no variant for tool calls: see whether `Turn::tool_calls` is
/// empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finish {
    /// It had finished.
    #[default]
    Stop,
    /// It was cut off, by the token cap or by the context window.
    Length,
    /// The vendor stopped it before its end, for this other reason.
    Interrupted(String),
    /// It refused, or a filter stopped it. This holds the vendor's explanation.
    Refusal(String),
    /// The vendor could not read what the model wrote. The turn holds what is known of it.
    Malformed(String),
    /// The vendor discarded the reply. None of it may be used, and the same request may be sent
    /// again.
    Voided(String),
    /// A reason that this crate does not know, or none. The reply may be cut off, so only a closed
    /// object or list is accepted from it.
    Other(String),
}

/// A piece of a reply as it arrives.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Chunk {
    /// More text.
    Text(String),
    /// More readable reasoning.
    Reasoning(String),
    /// A tool call begins.
    ToolCall {
        /// Its position among the calls of this reply.
        index: usize,
        /// The tool's name.
        name: String,
    },
    /// More of a call's arguments.
    ToolArguments {
        /// The call's position among those of this reply.
        index: usize,
        /// The next piece of its JSON text.
        text: String,
    },
    /// The request is being retried, so discard every chunk so far.
    Restart,
    /// The whole reply, which is the last chunk.
    Done(Box<Reply>),
}

impl Reply {
    /// A reply of plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            turn: Turn {
                text: text.into(),
                ..Turn::default()
            },
            ..Self::default()
        }
    }

    /// The reply that gives this value as the answer, in whichever way the request asks for it.
    ///
    /// The value is JSON text or a `serde_json::Value`, in the natural form of the user's type. It
    /// is written in the form of the request's schema, as a vendor would.
    pub fn answer(request: &Request, value: impl ToString) -> Self {
        let json = value.to_string();
        if let Some(tool) = request.tools.iter().find(|tool| tool.is_answer) {
            return Self::default().with_tool_call(&*tool.name, tool.parameters.encode(&json));
        }
        match &request.response_format {
            Some(Format::Schema { schema, .. }) => Self::text(schema.encode(&json)),
            _ => Self::text(json),
        }
    }

    /// Adds a call of the named tool. The arguments are JSON text or a `serde_json::Value`.
    #[must_use]
    pub fn with_tool_call(mut self, name: impl Into<String>, arguments: impl ToString) -> Self {
        let call = ToolCall {
            id: String::new(),
            name: name.into(),
            arguments: arguments.to_string(),
        };
        self.turn.tool_calls.push(call);
        self
    }

    /// Sets why the model stopped.
    #[must_use]
    pub fn with_finish(self, finish: Finish) -> Self {
        Self { finish, ..self }
    }

    /// Sets what the call used.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    /// The reply as a stream would bring it, in pieces of at most `size` characters.
    pub(crate) fn into_chunks(self, size: usize) -> impl Iterator<Item = Chunk> {
        let mut chunks: Vec<_> = pieces(&self.turn.reasoning, size)
            .map(Chunk::Reasoning)
            .collect();
        chunks.extend(pieces(&self.turn.text, size).map(Chunk::Text));
        for (index, call) in self.turn.tool_calls.iter().enumerate() {
            chunks.push(Chunk::ToolCall {
                index,
                name: call.name.clone(),
            });
            chunks.extend(
                pieces(&call.arguments, size).map(|text| Chunk::ToolArguments { index, text }),
            );
        }
        chunks.into_iter().chain([Chunk::Done(Box::new(self))])
    }
}

fn pieces(mut text: &str, size: usize) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || {
        let end = text
            .char_indices()
            .nth(size)
            .map_or(text.len(), |(at, _)| at);
        let (piece, rest) = text.split_at(end);
        text = rest;
        (!piece.is_empty()).then(|| piece.to_owned())
    })
}
