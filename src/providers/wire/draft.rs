//! A reply as it is put together. Readers add to it in the same way, whether it came whole or streamed.

use std::borrow::Cow;
use std::collections::{HashSet, VecDeque};
use std::mem;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::echo::Layout;
use super::{Call, NotAReply, finish};
use crate::model::{Chunk, Finish, Reply, ToolCall, ToolSpec, Turn, Usage};
use crate::providers::Api;

pub struct Draft {
    reply: Reply,
    finish: Option<Finish>,
    /// Whether any of the text is not white space.
    has_text: bool,
    /// Whether the reasoning holds a preamble to the user, which is never the answer.
    has_commentary: bool,
    has_skipped_event: bool,
    /// Whether the server has said that the reply ends in a call.
    announces_a_call: bool,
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
            has_text: false,
            has_commentary: false,
            has_skipped_event: false,
            announces_a_call: false,
            layout: Layout::default(),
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

    /// What the vendor has reported so far, which it bills even if the reply breaks off.
    pub fn billed(&self) -> Usage {
        self.reply.usage
    }

    pub fn text(&mut self, text: Cow<str>) {
        if !text.is_empty() {
            self.has_text = self.has_text || !text.trim_start().is_empty();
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

    pub(super) fn commentary(&mut self, text: Cow<str>) {
        self.has_commentary = true;
        self.reasoning(text);
    }

    /// Begins a call, whose position is the number of calls before it.
    pub fn call(&mut self, id: &str, name: &str, arguments: Cow<str>) {
        let index = self.reply.turn.tool_calls.len();
        self.emit(|| Chunk::ToolCall {
            index,
            name: name.to_owned(),
        });
        self.layout.push_call(index);
        self.reply.turn.tool_calls.push(ToolCall::new(id, name, ""));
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
        let text = mem::take(&mut self.reply.turn.text);
        self.layout.make_text_opaque(&text, block);
        self.has_text = false;
    }

    /// Forgets the turn, for a stream that ends by repeating it whole. What was shown is not shown again.
    pub(super) fn start_over(&mut self) {
        self.is_live &= self.is_empty();
        self.has_text = false;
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
        if let Some(usage) = usage.map(Into::into)
            && (usage.total_tokens() > 0 || usage.cost.is_some())
        {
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

    pub(super) fn has_no_bad_end(&self) -> bool {
        matches!(self.finish, None | Some(Finish::Stop))
    }

    /// Takes the reason that the server gave, if it gave one.
    pub(super) fn finish_reason(&mut self, reason: &str) -> Result<(), NotAReply> {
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

    pub fn take_reply(&mut self, call: &Call) -> Reply {
        let finish = self.take_finish(call);
        if finish == Finish::Stop && self.is_answer_in_reasoning() {
            let answer = mem::take(&mut self.reply.turn.reasoning);
            self.text(answer.into());
        }
        self.tidy_calls(&call.request.tools);

        let mut reply = mem::take(&mut self.reply);
        reply.finish = finish;
        reply.usage.requests = 1;
        reply.turn.native = mem::take(&mut self.layout).into_native(call, &reply.turn);
        reply
    }

    fn take_finish(&mut self, call: &Call) -> Finish {
        let output_tokens = self.reply.usage.output_tokens;
        let is_at_cap = call
            .request
            .max_tokens
            .is_some_and(|cap| output_tokens >= cap.into());
        let finish = match self.finish.take() {
            Some(finish) => finish,
            // Some Chat servers never give a reason. A whole body, or `[DONE]`, is their normal end.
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
            return Finish::Malformed("the reply ended in a tool call that did not arrive".into());
        }
        finish
    }

    /// Under a grammar a model cannot write `</think>`, so the server files its JSON as reasoning.
    fn is_answer_in_reasoning(&self) -> bool {
        if !self.is_empty() || self.has_commentary {
            return false;
        }
        // llama.cpp's grammar allows a fence.
        let reasoning = self.reply.turn.reasoning.trim();
        let fenced = reasoning
            .strip_prefix("```json")
            .and_then(|rest| rest.strip_suffix("```"));
        serde_json::from_str::<IgnoredAny>(fenced.unwrap_or(reasoning)).is_ok()
    }

    fn tidy_calls(&mut self, tools: &[ToolSpec]) {
        let calls = &mut self.reply.turn.tool_calls;
        for call in calls.iter_mut() {
            if call.arguments.trim().is_empty() {
                call.arguments = "{}".into();
            }
            if let Some(name) = intended_tool(&call.name, tools) {
                call.name = name.to_owned();
            }
        }
        if calls.len() > 1 {
            // Some servers send one call twice, id and all. Its tool must run once.
            let mut seen = HashSet::new();
            let mut is_kept = Vec::with_capacity(calls.len());
            calls.retain(|call| {
                let key = (call.id.clone(), call.name.clone(), call.arguments.clone());
                let is_new = call.id.is_empty() || seen.insert(key);
                is_kept.push(is_new);
                is_new
            });
            self.layout.retain_calls(&is_kept);
        }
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

/// The tool that a name stands for, where a server left its model's markup on it, as in
/// `functions.find`, `functions.find:0` and `find<|channel|>commentary`.
fn intended_tool<'t>(called: &str, tools: &'t [ToolSpec]) -> Option<&'t str> {
    const NAMESPACES: [&str; 3] = ["functions.", "default_api.", "default_api:"];

    if tools.iter().any(|tool| &*tool.name == called) {
        return None;
    }
    let mut name = called.trim();
    for namespace in NAMESPACES {
        name = name.strip_prefix(namespace).unwrap_or(name);
    }
    // What follows must be a bare word. Anything more may be the call's arguments.
    if let Some((before, word)) = name.split_once("<|channel|>")
        && word.bytes().all(|byte| byte.is_ascii_alphabetic())
    {
        name = before;
    }
    if let Some((before, number)) = name.split_once(':')
        && number.parse::<u32>().is_ok()
    {
        name = before;
    }
    tools
        .iter()
        .map(|tool| &*tool.name)
        .find(|tool| *tool == name)
}
