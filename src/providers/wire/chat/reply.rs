//! A Chat Completions reply. A whole one is read as a stream of one chunk.

use std::collections::BTreeMap;
use std::mem;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::model::{Finish, ToolCall};
use crate::providers::wire::draft::refusal;
use crate::providers::wire::field::{Field, OpenAiUsage};
use crate::providers::wire::{Draft, Flow, NotAReply, Reader};

#[derive(Default)]
pub struct ChatReader {
    /// The position among our calls that each of the stream's indices stands for.
    positions: BTreeMap<Option<i64>, usize>,
    refusal: String,
    /// OpenRouter's signed reasoning.
    details: Vec<Value>,
    /// Google's signed reasoning, and the field that it came in.
    signature: Option<(&'static str, Value)>,
}

impl Reader for ChatReader {
    fn whole(&mut self, json: &str, draft: &mut Draft) -> Result<(), NotAReply> {
        let choice = open(json, draft)?.ok_or(NotAReply::Foreign)?;
        let message = choice.message.ok_or(NotAReply::Foreign)?;
        self.message(message, false, draft);
        finish(&choice.finish_reason, draft)
    }

    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, NotAReply> {
        if data.trim() == "[DONE]" {
            return Ok(Flow::End);
        }
        if let Some(choice) = open(data, draft)? {
            if let Some(delta) = choice.delta.or(choice.message) {
                self.message(delta, true, draft);
            }
            finish(&choice.finish_reason, draft)?;
        }
        Ok(Flow::More)
    }

    fn end(&mut self, draft: &mut Draft) {
        if !self.refusal.is_empty() {
            draft.finish(Finish::Refusal(mem::take(&mut self.refusal)));
        }
        let is_claude = |detail: &Value| {
            detail["format"]
                .as_str()
                .is_some_and(|f| f.starts_with("anthropic"))
        };
        draft.layout.is_bound = self.details.iter().any(is_claude);
        let details = (!self.details.is_empty())
            .then(|| ("reasoning_details", mem::take(&mut self.details).into()));
        if details.is_some() || self.signature.is_some() {
            draft
                .layout
                .push_opaque(details.into_iter().chain(self.signature.take()).collect());
        }
    }
}

/// Reads all that is outside the first choice, and returns that choice.
fn open<'a>(json: &'a str, draft: &mut Draft) -> Result<Option<Choice<'a>>, NotAReply> {
    let completion: Completion = serde_json::from_str(json)?;
    let groq = completion.x_groq.unwrap_or_default();
    let choice = completion
        .choices
        .into_iter()
        .flatten()
        .find(|choice| choice.index.unwrap_or(0) == 0);
    let error = completion
        .error
        .or(groq.error)
        .or(choice.as_ref().and_then(|choice| choice.error));
    if error.is_some() || &*completion.object == "error" {
        return Err(NotAReply::Failed);
    }
    draft.identify(&completion.id, &completion.model);
    draft.usage(completion.usage.or(groq.usage).map(|usage| *usage));
    Ok(choice)
}

fn finish(reason: &str, draft: &mut Draft) -> Result<(), NotAReply> {
    draft.finish(match reason {
        "" => return Ok(()),
        "error" | "insufficient_system_resource" => return Err(NotAReply::Failed),
        "stop" | "eos" | "tool_calls" | "function_call" => Finish::Stop,
        "length" | "model_length" | "max_tokens" => Finish::Length,
        "content_filter" => refusal(["the vendor's content filter stopped the reply"]),
        "abort" | "aborted" | "cancelled" | "timeout" => Finish::Interrupted(reason.to_owned()),
        other => Finish::Other(other.to_owned()),
    });
    Ok(())
}

impl ChatReader {
    fn message(&mut self, message: Message, is_delta: bool, draft: &mut Draft) {
        draft.reasoning(message.reasoning_content.or(message.reasoning).into_text());
        match message.content {
            Field::Other(parts) => typed_content(&parts, draft),
            text => draft.text(text.into_text()),
        }
        self.refusal.push_str(&message.refusal);

        let legacy = message.function_call.map(|function| Fragment {
            function: Some(*function),
            ..Fragment::default()
        });
        let calls = message.tool_calls.filter(|calls| !calls.is_empty());
        for fragment in calls.unwrap_or_else(|| legacy.into_iter().collect()) {
            self.fragment(fragment, is_delta, draft);
        }

        for detail in message.reasoning_details.into_iter().flatten() {
            match (self.details.last_mut(), detail) {
                (Some(Value::Object(last)), Value::Object(more))
                    if is_delta && continues(last, &more) =>
                {
                    extend_detail(last, more);
                }
                (_, detail) => self.details.push(detail),
            }
        }
        let in_extra = message.extra_content.map(|extra| ("extra_content", *extra));
        let bare = message
            .thought_signature
            .map(|signature| ("thought_signature", *signature));
        self.signature = in_extra.or(bare).or(self.signature.take());
    }

    fn fragment(&mut self, fragment: Fragment, is_delta: bool, draft: &mut Draft) {
        let Function { name, arguments } = fragment.function.unwrap_or_default();
        let (id, arguments) = (&*fragment.id, arguments.into_arguments());
        let calls = &draft.turn().tool_calls;
        // Some servers send no index, or the same one for every call.
        let begins_another = |open: &ToolCall| {
            let has_new_id = !id.is_empty() && !open.id.is_empty() && open.id != id;
            let follows_whole =
                id.is_empty() && open.arguments.ends_with('}') && arguments.starts_with('{');
            !name.is_empty()
                && !open.name.is_empty()
                && (has_new_id || follows_whole || open.name != *name)
        };
        match self.positions.get(&fragment.index).copied() {
            Some(position) if !begins_another(&calls[position]) => {
                draft.complete_call(position, id, &name);
                draft.arguments(position, arguments);
            }
            _ => {
                if is_delta {
                    self.positions.insert(fragment.index, calls.len());
                }
                draft.call(id, &name, arguments);
            }
        }
        if let Some(extra) = fragment.extra_content {
            draft.layout.tag("extra_content", extra);
        }
    }
}

/// Mistral's content, which is a list of typed parts.
fn typed_content(parts: &Value, draft: &mut Draft) {
    fn text(part: &Value) -> &str {
        part.as_str().or(part["text"].as_str()).unwrap_or_default()
    }
    for part in parts.as_array().into_iter().flatten() {
        match (part["type"].as_str(), &part["thinking"]) {
            (Some("thinking"), Value::Array(thoughts)) => {
                thoughts
                    .iter()
                    .for_each(|thought| draft.reasoning(text(thought).into()));
            }
            (Some("thinking"), thought) => draft.reasoning(text(thought).into()),
            (Some("text") | None, _) => draft.text(text(part).into()),
            (Some("refusal"), _) => draft.finish(refusal([text(&part["refusal"])])),
            _ => {}
        }
    }
}

/// Readable reasoning is streamed in fragments, and is signed whole. The encrypted kind comes whole.
fn continues(last: &Map<String, Value>, more: &Map<String, Value>) -> bool {
    let is_signed = last
        .get("signature")
        .and_then(Value::as_str)
        .is_some_and(|text| !text.is_empty());
    !is_signed
        && !more.contains_key("data")
        && ["type", "index"]
            .iter()
            .all(|&key| last.get(key) == more.get(key))
}

fn extend_detail(last: &mut Map<String, Value>, more: Map<String, Value>) {
    for (name, value) in more {
        let is_text = name == "text" || name == "summary";
        match (last.entry(name).or_insert(Value::Null), value) {
            (Value::String(text), Value::String(more)) if is_text => text.push_str(&more),
            (_, Value::Null) => {}
            (known, value) => *known = value,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Completion<'a> {
    id: Field<'a>,
    object: Field<'a>,
    model: Field<'a>,
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Box<OpenAiUsage>>,
    error: Option<IgnoredAny>,
    x_groq: Option<Groq>,
}

#[derive(Default, Deserialize)]
struct Groq {
    usage: Option<Box<OpenAiUsage>>,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Choice<'a> {
    index: Option<i64>,
    message: Option<Message<'a>>,
    delta: Option<Message<'a>>,
    finish_reason: Field<'a>,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    content: Field<'a>,
    refusal: Field<'a>,
    reasoning: Field<'a>,
    reasoning_content: Field<'a>,
    reasoning_details: Option<Vec<Value>>,
    extra_content: Option<Box<Value>>,
    thought_signature: Option<Box<Value>>,
    tool_calls: Option<Vec<Fragment<'a>>>,
    function_call: Option<Box<Function<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Fragment<'a> {
    index: Option<i64>,
    id: Field<'a>,
    function: Option<Function<'a>>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Function<'a> {
    name: Field<'a>,
    arguments: Field<'a>,
}
