//! A run's conversation, which only grows, and in which every call gets exactly one result.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::agent::tool::Output;
use crate::agent::wording;
use crate::model::{Message, ToolCall, ToolResult, Turn, names};
use crate::schema::Dialect;

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::agent) struct Conversation {
    pub messages: Vec<Message>,
    /// The positions of the messages that are in this crate's words, not the user's or the model's.
    pub own_messages: Vec<usize>,
    /// The latest turn, less its calls, until it and its results join the messages.
    pub turn: Turn,
    pub calls: Vec<Call>,
}

/// A call of the open turn.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::agent) struct Call {
    pub call: ToolCall,
    /// The dialect in which the model was given the tool's schema.
    pub dialect: Dialect,
    pub status: Status,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::agent) enum Status {
    /// It has not been started.
    Waiting,
    /// Its arguments have passed, and it waits for a decision. These are they, as JSON text.
    Pending { arguments: String },
    /// It may run with these very arguments.
    Approved { arguments: String },
    /// It was denied, or answered from outside.
    Decided {
        arguments: String,
        result: ToolResult,
    },
    /// Its function has been called, and has not returned.
    Started,
    /// It has a result from the user's code.
    Returned(ToolResult),
    /// It has a result in this crate's words.
    Settled(ToolResult),
}

impl Call {
    /// Whether the run can go on with it.
    pub fn is_due(&self) -> bool {
        !self.is_pending() && self.result().is_none()
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.status, Status::Pending { .. })
    }

    pub fn result(&self) -> Option<&ToolResult> {
        match &self.status {
            Status::Returned(result) | Status::Settled(result) => Some(result),
            _ => None,
        }
    }

    /// The result that tells the model what the tool returned.
    pub fn result_of(&self, output: Output) -> ToolResult {
        ToolResult {
            attachments: output.attachments,
            ..ToolResult::new(&self.call, never_blank(output.text))
        }
    }

    /// The result that tells the model what to do differently.
    pub fn error_of(&self, hint: impl Into<String>) -> ToolResult {
        ToolResult::error(&self.call, never_blank(hint.into()))
    }

    /// Says, in this crate's words, why the call has no other result.
    pub fn refuse(&mut self, why: impl Into<String>) {
        self.status = Status::Settled(self.error_of(why));
    }
}

/// Vendors refuse a message without text.
fn never_blank(text: String) -> String {
    if text.trim().is_empty() {
        wording::EMPTY_RESULT.into()
    } else {
        text
    }
}

impl Conversation {
    pub fn new(messages: Vec<Message>) -> Self {
        Self {
            messages,
            own_messages: Vec::new(),
            turn: Turn::default(),
            calls: Vec::new(),
        }
    }

    /// Adds a message in this crate's words.
    pub fn push_own(&mut self, message: Message) {
        self.own_messages.push(self.messages.len());
        self.messages.push(message);
    }

    /// Adds a call to the open turn, with a new id if it lacks one of its own.
    ///
    /// `taken` holds the ids of the turn so far.
    pub fn push_call(&mut self, mut call: ToolCall, dialect: Dialect, taken: &mut HashSet<String>) {
        if call.id.is_empty() || !taken.insert(call.id.clone()) {
            call.id = names::call_id(self.messages.len(), self.calls.len());
        }
        self.calls.push(Call {
            call,
            dialect,
            status: Status::Waiting,
        });
    }

    /// Whether a call of an earlier turn had this id.
    pub fn has_answered(&self, id: &str) -> bool {
        self.messages
            .iter()
            .any(|message| matches!(message, Message::Tool(result) if result.call_id == id))
    }

    /// Whether the open turn has neither text nor calls.
    pub fn is_turn_empty(&self) -> bool {
        self.calls.is_empty() && self.turn.is_empty()
    }

    pub fn discard_turn(&mut self) {
        self.turn = Turn::default();
        self.calls.clear();
    }

    /// Adds the open turn, unless it is empty, and a result for each of its calls, in their order.
    pub fn close_turn(&mut self) {
        if self.is_turn_empty() {
            return self.discard_turn();
        }
        let mut turn = std::mem::take(&mut self.turn);
        let calls = std::mem::take(&mut self.calls);
        turn.tool_calls = calls.iter().map(|call| call.call.clone()).collect();
        self.messages.push(Message::Assistant(turn));
        for Call { call, status, .. } in calls {
            let why = match status {
                Status::Returned(result) | Status::Decided { result, .. } => {
                    self.messages.push(Message::Tool(result));
                    continue;
                }
                Status::Settled(result) => {
                    self.push_own(Message::Tool(result));
                    continue;
                }
                Status::Waiting | Status::Approved { .. } => wording::NOT_RUN,
                Status::Pending { .. } => wording::NOT_APPROVED,
                Status::Started => wording::INTERRUPTED,
            };
            self.push_own(Message::Tool(ToolResult::error(&call, why)));
        }
    }
}
