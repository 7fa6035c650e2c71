//! A reply as it is put together. Readers add to it in the same way, whether it came whole or
//! streamed.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::mem;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::call::ModelCall;
use super::not_a_reply::NotAReply;
use super::pieces::TurnPieces;
use super::{finish, tool_calls, wording};
use crate::json::unfenced;
use crate::model::{Chunk, Finish, Reply, ToolCall, Turn, Usage};
use crate::providers::Api;

pub struct ReplyBuilder {
    /// Boxed, since the futures that hold this are moved several times in a call.
    reply: Box<Reply>,
    finish: Option<Finish>,
    /// Whether any of the text is not white space.
    has_text: bool,
    /// Whether the reasoning holds a preamble to the user, which is never the answer.
    has_commentary: bool,
    has_skipped_event: bool,
    /// Whether the server has said that the reply ends in a call.
    announces_a_call: bool,
    pub(super) pieces: TurnPieces,
    /// Whether what is added is also queued in `chunks`, for a streamed call.
    is_live: bool,
    chunks: VecDeque<Chunk>,
}

impl ReplyBuilder {
    pub fn new(is_live: bool) -> Self {
        Self {
            reply: Box::default(),
            finish: None,
            has_text: false,
            has_commentary: false,
            has_skipped_event: false,
            announces_a_call: false,
            pieces: TurnPieces::default(),
            is_live,
            chunks: VecDeque::new(),
        }
    }

    pub fn turn(&self) -> &Turn {
        &self.reply.turn
    }

    pub fn has_text(&self) -> bool {
        self.has_text
    }

    /// Whether there is neither text nor a call so far.
    pub fn is_empty(&self) -> bool {
        !self.has_text && self.reply.turn.tool_calls.is_empty()
    }

    pub fn so_far(&self) -> &Reply {
        &self.reply
    }

    /// Adds to the text of the turn.
    pub fn text(&mut self, text: Cow<str>) {
        if text.is_empty() {
            return;
        }
        self.has_text = self.has_text || !text.trim_start().is_empty();
        self.pieces.extend_text(text.len());
        if let Some(text) = append(&mut self.reply.turn.text, text, self.is_live) {
            self.chunks.push_back(Chunk::Text(text));
        }
    }

    /// Keeps a separate message from running on from the last, as `1` and `2` would into `12`.
    pub(super) fn end_line(&mut self) {
        if self.reply.turn.text.ends_with(|c: char| !c.is_whitespace()) {
            self.text("\n".into());
        }
    }

    pub(super) fn reasoning(&mut self, text: Cow<str>) {
        if let Some(text) = append(&mut self.reply.turn.reasoning, text, self.is_live) {
            self.chunks.push_back(Chunk::Reasoning(text));
        }
    }

    /// Adds a preamble such as "I will look that up.", which is kept with the reasoning.
    pub(super) fn commentary(&mut self, text: Cow<str>) {
        self.has_commentary = true;
        self.reasoning(text);
    }

    /// Begins a call, whose position is the number of calls before it.
    pub fn call(&mut self, id: &str, name: &str, arguments: Cow<str>) {
        let index = self.reply.turn.tool_calls.len();
        if self.is_live {
            let name = name.to_owned();
            self.chunks.push_back(Chunk::ToolCall { index, name });
        }
        self.pieces.push_call(index);
        self.reply.turn.tool_calls.push(ToolCall::new(id, name, ""));
        self.arguments(index, arguments);
    }

    pub(super) fn arguments(&mut self, index: usize, text: Cow<str>) {
        if let Some(call) = self.reply.turn.tool_calls.get_mut(index)
            && let Some(text) = append(&mut call.arguments, text, self.is_live)
        {
            self.chunks.push_back(Chunk::ToolArguments { index, text });
        }
    }

    /// Fills in an id or a name that a call began without.
    pub(super) fn complete_call(&mut self, index: usize, id: &str, name: &str) {
        let Some(call) = self.reply.turn.tool_calls.get_mut(index) else {
            return;
        };
        if call.id.is_empty() {
            call.id.push_str(id);
        }
        if call.name.is_empty() {
            call.name.push_str(name);
        }
    }

    /// Takes the text so far out of the turn. It is still sent back to the vendor, as the opaque
    /// blocks that `block` makes of it.
    pub(super) fn set_text_aside(&mut self, block: impl Fn(&str) -> Value) {
        let text = mem::take(&mut self.reply.turn.text);
        self.pieces.make_text_opaque(&text, block);
        self.has_text = false;
    }

    /// Forgets the turn, for a stream that ends by repeating it whole. What was shown is not shown
    /// again.
    pub(super) fn start_over(&mut self) {
        self.is_live &= self.is_empty();
        self.has_text = false;
        self.reply.turn = Turn::default();
        self.pieces = TurnPieces::default();
    }

    /// Notes the reply's id and its model, the first time that each is given.
    pub(super) fn identify(&mut self, id: &str, model: &str) {
        if self.reply.id.is_none() && !id.is_empty() {
            self.reply.id = Some(id.to_owned());
        }
        if self.reply.model.is_none() && !model.is_empty() {
            self.reply.model = Some(model.to_owned());
        }
    }

    /// Streams repeat running totals, so the last report holds.
    pub(super) fn usage(&mut self, usage: Usage) {
        if usage.total_tokens() > 0 || usage.cost.is_some() {
            self.reply.usage = usage;
        }
    }

    /// A later reason does not undo a worse one, as `stop` after `length` would.
    pub fn finish(&mut self, finish: Finish) {
        let replaces = match (&self.finish, &finish) {
            (None | Some(Finish::Stop), _) => true,
            (Some(_), Finish::Stop | Finish::Other(_)) => false,
            (Some(_), _) => true,
        };
        if replaces {
            self.finish = Some(finish);
        }
    }

    pub(super) fn has_normal_end_so_far(&self) -> bool {
        matches!(self.finish, None | Some(Finish::Stop))
    }

    /// Takes the reason that the server gave, if it gave one.
    pub(super) fn finish_reason(&mut self, reason: &str) -> Result<(), NotAReply> {
        if reason.is_empty() {
            return Ok(());
        }
        self.announces_a_call |= finish::is_a_call(reason);
        if let Some(finish) = finish::parse(reason)? {
            self.finish(finish);
        }
        Ok(())
    }

    /// Notes an event that could not be understood, and which may have ended the reply.
    pub fn skip_event(&mut self) {
        self.has_skipped_event = true;
    }

    pub fn has_finish(&self) -> bool {
        self.finish.is_some()
    }

    /// Settles how the reply ended and tidies it, once all of it has been added.
    pub fn complete(&mut self, call: &ModelCall) {
        self.reply.finish = self.take_finish(call);
        if self.reply.finish == Finish::Stop && self.is_answer_in_reasoning() {
            let answer = mem::take(&mut self.reply.turn.reasoning);
            self.text(answer.into());
        }
        let turn = &mut self.reply.turn;
        for tool_call in &mut turn.tool_calls {
            tool_calls::tidy(tool_call, &call.request.tools);
        }
        if turn.tool_calls.len() > 1 {
            let is_kept = tool_calls::remove_repeats(&mut turn.tool_calls);
            self.pieces.retain_calls(&is_kept);
        }
        turn.native = self.pieces.to_native(call, turn);
        self.reply.usage.requests = 1;
    }

    pub fn take(&mut self) -> Reply {
        mem::take(&mut *self.reply)
    }

    fn take_finish(&mut self, call: &ModelCall) -> Finish {
        let output_tokens = self.reply.usage.output_tokens;
        let is_at_cap = call
            .request
            .max_tokens
            .is_some_and(|cap| output_tokens >= cap.into());
        let finish = match self.finish.take() {
            Some(finish) => finish,
            // Some Chat servers never give a reason. A whole body, or `[DONE]`, is their normal
            // end.
            None if call.target.preset.api == Api::Chat && !self.has_skipped_event => Finish::Stop,
            None => Finish::Other(String::new()),
        };
        if finish == Finish::Stop && is_at_cap && call.quirks().hides_truncation {
            return Finish::Length;
        }
        // "Let me look that up." is no answer if the call that followed it was lost on the way.
        let has_lost_a_call = self.announces_a_call
            && self.reply.turn.tool_calls.is_empty()
            && call.request.tools.iter().any(|tool| !tool.is_answer);
        if finish == Finish::Stop && has_lost_a_call {
            return Finish::Malformed(wording::LOST_CALL.into());
        }
        finish
    }

    /// Under a grammar a model cannot write `</think>`, so the server files its JSON as reasoning.
    fn is_answer_in_reasoning(&self) -> bool {
        if !self.is_empty() || self.has_commentary {
            return false;
        }
        // llama.cpp's grammar allows a fence around the JSON.
        let reasoning = self.reply.turn.reasoning.trim();
        let json = unfenced(reasoning).unwrap_or(reasoning);
        serde_json::from_str::<IgnoredAny>(json).is_ok()
    }

    pub fn next_chunk(&mut self) -> Option<Chunk> {
        self.chunks.pop_front()
    }
}

/// Adds `more` to `all`, and returns it for a chunk if one is wanted and it is not empty.
fn append(all: &mut String, more: Cow<str>, wants_chunk: bool) -> Option<String> {
    if wants_chunk && !more.is_empty() {
        all.push_str(&more);
        return Some(more.into_owned());
    }
    if all.is_empty() {
        // Text that arrives whole is moved, not copied.
        *all = more.into_owned();
    } else {
        all.push_str(&more);
    }
    None
}
