//! A reply as it is put together. Readers add to it in the same way, whether it came whole or streamed.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::mem;

use serde_json::Value;

use super::Call;
use super::echo::Layout;
use crate::model::{Chunk, Finish, Reply, ToolCall, Turn, Usage};

pub struct Draft {
    reply: Reply,
    finish: Option<Finish>,
    pub(super) layout: Layout,
    /// Whether what is added is also handed out as chunks.
    is_live: bool,
    chunks: VecDeque<Chunk>,
}

impl Draft {
    pub fn new(is_live: bool) -> Self {
        Self {
            reply: Reply::default(),
            finish: None,
            layout: Layout::default(),
            is_live,
            chunks: VecDeque::new(),
        }
    }

    pub fn turn(&self) -> &Turn {
        &self.reply.turn
    }

    pub fn text(&mut self, text: Cow<str>) {
        if !text.is_empty() {
            self.emit(|| Chunk::Text(text.to_string()));
            self.layout.extend_text(text.len());
            append(&mut self.reply.turn.text, text);
        }
    }

    /// Keeps a separate message from running on from the last, as `1` and `2` would into `12`.
    pub(super) fn end_the_line(&mut self) {
        if self.reply.turn.text.ends_with(|c: char| !c.is_whitespace()) {
            self.text("\n".into());
        }
    }

    pub(super) fn reasoning(&mut self, text: Cow<str>) {
        if !text.is_empty() {
            self.emit(|| Chunk::Reasoning(text.to_string()));
            append(&mut self.reply.turn.reasoning, text);
        }
    }

    /// Begins a call, whose position is the number of calls before it.
    pub fn call(&mut self, id: &str, name: &str, arguments: Cow<str>) {
        let index = self.reply.turn.tool_calls.len();
        self.emit(|| Chunk::ToolCall {
            index,
            name: name.to_owned(),
        });
        self.layout.push_call(index);
        self.reply.turn.tool_calls.push(ToolCall {
            id: id.into(),
            name: name.into(),
            arguments: String::new(),
        });
        self.arguments(index, arguments);
    }

    pub(super) fn arguments(&mut self, index: usize, text: Cow<str>) {
        if !text.is_empty() && index < self.reply.turn.tool_calls.len() {
            self.emit(|| Chunk::ToolArguments {
                index,
                text: text.to_string(),
            });
            append(&mut self.reply.turn.tool_calls[index].arguments, text);
        }
    }

    /// Fills in an id or a name that a call began without.
    pub(super) fn complete_call(&mut self, index: usize, id: &str, name: &str) {
        let Some(call) = self.reply.turn.tool_calls.get_mut(index) else {
            return;
        };
        for (known, late) in [(&mut call.id, id), (&mut call.name, name)] {
            if known.is_empty() {
                known.push_str(late);
            }
        }
    }

    /// Takes the text so far out of the turn, leaving it only for the vendor, spelled as `block` says.
    pub(super) fn set_text_aside(&mut self, block: impl Fn(&str) -> Value) {
        self.layout
            .make_text_opaque(&mem::take(&mut self.reply.turn.text), block);
    }

    /// Forgets the turn, for a stream that ends by repeating it whole. What was shown is not shown again.
    pub(super) fn start_over(&mut self) {
        self.is_live &= self.reply.turn.is_empty();
        self.reply.turn = Turn::default();
        self.layout = Layout::default();
    }

    pub(super) fn identify(&mut self, id: &str, model: &str) {
        for (known, said) in [(&mut self.reply.id, id), (&mut self.reply.model, model)] {
            if known.is_none() && !said.is_empty() {
                *known = Some(said.to_owned());
            }
        }
    }

    /// Streams repeat running totals, so the last report holds.
    pub(super) fn usage(&mut self, usage: Option<impl Into<Usage>>) {
        if let Some(usage) = usage
            .map(Into::into)
            .filter(|usage| usage.total_tokens() > 0 || usage.cost.is_some())
        {
            self.reply.usage = usage;
        }
    }

    /// A plain stop does not undo a reason that was given before it.
    pub fn finish(&mut self, finish: Finish) {
        if self.finish.is_none() || finish != Finish::Stop {
            self.finish = Some(finish);
        }
    }

    pub fn has_finish(&self) -> bool {
        self.finish.is_some()
    }

    pub fn take_reply(&mut self, call: &Call) -> Reply {
        let mut reply = mem::take(&mut self.reply);
        let is_at_cap = call
            .request
            .max_tokens
            .is_some_and(|cap| reply.usage.output_tokens >= cap.into());
        reply.finish = match self.finish.take().unwrap_or_default() {
            Finish::Stop if is_at_cap && call.quirks().hides_truncation => Finish::Length,
            finish => finish,
        };
        reply.usage.requests = 1;
        reply.turn.native = mem::take(&mut self.layout).into_native(call);
        for call in reply
            .turn
            .tool_calls
            .iter_mut()
            .filter(|call| call.arguments.trim().is_empty())
        {
            call.arguments = "{}".into();
        }
        reply
    }

    /// Puts the reply behind the chunks that are still waiting.
    pub fn close(&mut self, reply: Reply) {
        self.chunks.push_back(Chunk::Done(Box::new(reply)));
    }

    pub fn next_chunk(&mut self) -> Option<Chunk> {
        self.chunks.pop_front()
    }

    fn emit(&mut self, chunk: impl FnOnce() -> Chunk) {
        if self.is_live {
            self.chunks.push_back(chunk());
        }
    }
}

/// Text that arrives whole is moved, not copied.
fn append(all: &mut String, more: Cow<str>) {
    if all.is_empty() {
        *all = more.into_owned()
    } else {
        all.push_str(&more)
    }
}

/// A refusal, with the first of these explanations that says anything.
pub(super) fn refusal<const N: usize>(explanations: [&str; N]) -> Finish {
    let explanation = explanations.into_iter().find(|text| !text.is_empty());
    Finish::Refusal(explanation.unwrap_or("the model gave no reason").to_owned())
}
