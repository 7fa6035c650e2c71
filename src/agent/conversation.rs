//! A run's conversation, which only grows, and in which every call gets exactly one result.

use std::collections::HashSet;

use super::error::Spent;
use super::{FailedAttempt, wording};
use crate::model::{Message, Request, ToolCall, ToolResult, Turn, Usage};

#[derive(Default)]
pub(super) struct Conversation {
    pub request: Request,
    pub failed_attempts: Vec<FailedAttempt>,
    /// The last that the model wrote.
    pub text: String,
    /// The latest turn, until it and its results join the messages.
    pub turn: Turn,
    results: Vec<Option<ToolResult>>,
}

impl Conversation {
    pub fn new(request: Request) -> Self {
        Self {
            request,
            ..Self::default()
        }
    }

    /// Begins a turn of the model, and gives an id to each call that lacks one of its own.
    pub fn open_turn(&mut self, mut turn: Turn) {
        let mut ids = HashSet::new();
        for (index, call) in turn.tool_calls.iter_mut().enumerate() {
            if call.id.is_empty() || !ids.insert(call.id.clone()) {
                // Nine letters and digits suit every vendor.
                call.id = format!("m{:04}c{index:03}", self.request.messages.len());
            }
        }
        self.results = vec![None; turn.tool_calls.len()];
        self.turn = turn;
    }

    /// The calls that have no result yet, with their positions.
    pub fn waiting_calls(&self) -> impl Iterator<Item = (usize, &ToolCall)> {
        self.turn
            .tool_calls
            .iter()
            .enumerate()
            .filter(|(index, _)| self.results[*index].is_none())
    }

    pub fn settle(&mut self, index: usize, outcome: Result<String, String>) -> &ToolResult {
        self.results[index].insert(result(&self.turn.tool_calls[index], outcome))
    }

    /// Gives a result to each waiting call that `is_meant`.
    pub fn settle_all(
        &mut self,
        outcome: impl Fn(&ToolCall) -> Result<String, String>,
        is_meant: impl Fn(&ToolCall) -> bool,
    ) {
        for (call, slot) in self
            .turn
            .tool_calls
            .iter()
            .zip(&mut self.results)
            .filter(|(call, _)| is_meant(call))
        {
            slot.get_or_insert_with(|| result(call, outcome(call)));
        }
    }

    /// Adds the turn, unless it is empty, and its results in the order of its calls.
    pub fn close_turn(&mut self) {
        self.settle_all(|_| Err(wording::NOT_RUN_AFTER_THE_END.into()), |_| true);
        let turn = Some(std::mem::take(&mut self.turn)).filter(|turn| !turn.is_empty());
        let results = self.results.drain(..).flatten().map(Message::Tool);
        self.request
            .messages
            .extend(turn.map(Message::Assistant).into_iter().chain(results));
    }

    pub fn finish(mut self, usage: Usage) -> Spent {
        self.close_turn();
        Spent {
            messages: self.request.messages,
            usage,
            failed_attempts: self.failed_attempts,
            text: self.text,
        }
    }
}

fn result(call: &ToolCall, outcome: Result<String, String>) -> ToolResult {
    let is_error = outcome.is_err();
    let (Ok(content) | Err(content)) = outcome;
    let content = if content.trim().is_empty() {
        wording::EMPTY_RESULT.into()
    } else {
        content
    };
    ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        content,
        is_error,
        attachments: Vec::new(),
    }
}
