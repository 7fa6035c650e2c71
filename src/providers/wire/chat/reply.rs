//! A Chat Completions reply. A whole one is read as a stream of one chunk.

use std::borrow::Cow;
use std::mem;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::calls::{Calls, Fragment, Function};
use crate::model::Finish;
use crate::providers::wire::field::{Field, Verbatim};
use crate::providers::wire::finish::{self, refusal};
use crate::providers::wire::usage::OpenAiUsage;
use crate::providers::wire::{Draft, Flow, NotAReply, Reader};

#[derive(Default)]
pub struct ChatReader {
    is_stream: bool,
    calls: Calls,
    /// The index of the choice that the calls come in.
    choice_with_calls: Option<i64>,
    refusal: String,
    /// OpenRouter's signed reasoning.
    details: Vec<Value>,
    /// Google's signed reasoning, and the field that it came in.
    signature: Option<(&'static str, Value)>,
}

impl Reader for ChatReader {
    fn whole(&mut self, json: &str, draft: &mut Draft) -> Result<(), NotAReply> {
        let completion = Completion::read(json, draft)?;
        let choices = completion.choices.unwrap_or_default();
        if !choices
            .iter()
            .any(|choice| choice.is_first() && choice.message.is_some())
        {
            return Err(NotAReply::Foreign);
        }
        self.choices(choices, json, draft)
    }

    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, NotAReply> {
        if data.trim() == "[DONE]" {
            return Ok(Flow::End);
        }
        self.is_stream = true;
        let completion = Completion::read(data, draft)?;
        match completion.choices {
            Some(choices) => self.choices(choices, data, draft)?,
            None => return Ok(Flow::Unknown),
        }
        Ok(Flow::More)
    }

    fn end(&mut self, draft: &mut Draft) {
        if !self.refusal.is_empty() {
            draft.finish(Finish::Refusal(mem::take(&mut self.refusal)));
        }
        draft.layout.is_bound = self.details.iter().any(is_from_claude);

        let mut signed = Map::new();
        if !self.details.is_empty() {
            signed.insert(
                "reasoning_details".into(),
                mem::take(&mut self.details).into(),
            );
        }
        if let Some((field, signature)) = self.signature.take() {
            signed.insert(field.into(), signature);
        }
        if !signed.is_empty() {
            draft.layout.push_opaque(signed.into());
        }
    }
}

impl ChatReader {
    fn choices(
        &mut self,
        choices: Vec<Choice>,
        json: &str,
        draft: &mut Draft,
    ) -> Result<(), NotAReply> {
        for (position, choice) in choices.into_iter().enumerate() {
            let (index, is_first) = (choice.index.unwrap_or(0), choice.is_first());
            let mut message = choice.delta.or(choice.message).unwrap_or_default();
            if choice.error.is_some() || message.error.is_some() {
                return Err(NotAReply::Failed);
            }

            // Copilot puts the text in one choice and the calls in another. Other choices are other
            // replies, so text is read from the first alone, and calls from only one.
            let fragments = message.take_calls();
            if !fragments.is_empty() {
                self.choice_with_calls.get_or_insert(index);
            }
            let has_the_calls = self.choice_with_calls == Some(index);
            if is_first {
                self.message(message, || verbatim_content(json, position), draft)?;
            }
            if has_the_calls {
                for fragment in fragments {
                    self.calls.add(fragment, self.is_stream, draft)?;
                }
            }
            if is_first || has_the_calls {
                match &choice.finish_reason {
                    Field::Other(reason) => draft.finish(Finish::Other(reason.to_string())),
                    reason => draft.finish_reason(reason)?,
                }
                upstream_finish_reason(&choice.native_finish_reason, draft)?;
            }
        }
        Ok(())
    }

    fn message<'a>(
        &mut self,
        message: Message,
        verbatim: impl FnOnce() -> serde_json::Result<Cow<'a, str>>,
        draft: &mut Draft,
    ) -> Result<(), NotAReply> {
        draft.reasoning(message.reasoning_content.or(message.reasoning).into_text());
        match message.content {
            Field::Null => {}
            Field::Text(text) => draft.text(text),
            Field::Other(content) => match &*content {
                Value::Array(parts) if parts.iter().all(is_part) => typed_content(parts, draft),
                part if part["type"] == "text" && part["text"].is_string() => {
                    typed_content(std::slice::from_ref(part), draft);
                }
                // A proxy that parses each token as JSON sends `125` for the text "125".
                _ => draft.text(verbatim()?),
            },
        }
        self.refusal.push_str(&message.refusal);

        for detail in message.reasoning_details.into_iter().flatten() {
            match (self.details.last_mut(), detail) {
                (Some(Value::Object(last)), Value::Object(more))
                    if self.is_stream && continues(last, &more) =>
                {
                    extend_detail(last, more);
                }
                (_, detail) => self.details.push(detail),
            }
        }
        if let Some(extra) = message.extra_content {
            self.signature = Some(("extra_content", *extra));
        } else if let Some(signature) = message.thought_signature {
            self.signature = Some(("thought_signature", *signature));
        }
        Ok(())
    }
}

/// OpenRouter says `stop` for a reason that it does not know, and gives that reason beside it.
fn upstream_finish_reason(reason: &str, draft: &mut Draft) -> Result<(), NotAReply> {
    match finish::parse(reason)? {
        None | Some(Finish::Stop | Finish::Other(_)) => {}
        Some(bad_end) => draft.finish(bad_end),
    }
    Ok(())
}

/// The content of a choice as it was written. It is rarely needed, so it takes a second reading.
fn verbatim_content(json: &str, position: usize) -> serde_json::Result<Cow<'_, str>> {
    #[derive(Deserialize)]
    #[serde(bound(deserialize = "'de: 'a"))]
    struct Completion<'a> {
        choices: Vec<Choice<'a>>,
    }
    #[derive(Deserialize)]
    #[serde(bound(deserialize = "'de: 'a"))]
    struct Choice<'a> {
        delta: Option<Message<'a>>,
        message: Option<Message<'a>>,
    }
    #[derive(Deserialize)]
    struct Message<'a> {
        #[serde(borrow, default)]
        content: Verbatim<'a>,
    }

    let completion: Completion = serde_json::from_str(json)?;
    let choice = completion.choices.into_iter().nth(position);
    match choice.and_then(|choice| choice.delta.or(choice.message)) {
        Some(message) => message.content.text(),
        None => Ok("".into()),
    }
}

fn is_from_claude(detail: &Value) -> bool {
    detail["format"]
        .as_str()
        .is_some_and(|format| format.starts_with("anthropic"))
}

fn is_part(part: &Value) -> bool {
    part.is_string() || part["type"].is_string() || part["text"].is_string()
}

/// Mistral's content, which is a list of typed parts.
fn typed_content(parts: &[Value], draft: &mut Draft) {
    fn text(part: &Value) -> &str {
        part.as_str().or(part["text"].as_str()).unwrap_or_default()
    }
    for part in parts {
        match (part["type"].as_str(), &part["thinking"]) {
            (Some("thinking"), Value::Array(thoughts)) => {
                for thought in thoughts {
                    draft.reasoning(text(thought).into());
                }
            }
            (Some("thinking"), thought) => draft.reasoning(text(thought).into()),
            (Some("text" | "output_text") | None, _) => draft.text(text(part).into()),
            (Some("refusal"), _) => draft.finish(refusal(&[text(&part["refusal"])])),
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
    base_resp: Option<MiniMax>,
}

impl<'a> Completion<'a> {
    /// Parses a body or an event, and takes in all that is outside its choices.
    fn read(json: &'a str, draft: &mut Draft) -> Result<Self, NotAReply> {
        let mut completion: Self = serde_json::from_str(json)?;
        let groq = completion.x_groq.take().unwrap_or_default();
        draft.identify(&completion.id, &completion.model);
        if let Some(usage) = completion.usage.take().or(groq.usage) {
            draft.usage(Some(*usage));
            // An event of usage alone is a known one.
            completion.choices.get_or_insert_default();
        }
        let has_failed = completion.error.is_some()
            || groq.error.is_some()
            || &*completion.object == "error"
            || completion
                .base_resp
                .as_ref()
                .is_some_and(|outcome| outcome.status_code != 0);
        if has_failed {
            return Err(NotAReply::Failed);
        }
        Ok(completion)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MiniMax {
    status_code: i64,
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
    native_finish_reason: Field<'a>,
    error: Option<IgnoredAny>,
}

impl Choice<'_> {
    fn is_first(&self) -> bool {
        self.index.unwrap_or(0) == 0
    }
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
    error: Option<IgnoredAny>,
}

impl<'a> Message<'a> {
    /// The calls, or the one call of the API's older form.
    fn take_calls(&mut self) -> Vec<Fragment<'a>> {
        let calls = self.tool_calls.take().unwrap_or_default();
        match self.function_call.take() {
            Some(function) if calls.is_empty() => vec![Fragment::of(*function)],
            _ => calls,
        }
    }
}
