//! A Chat Completions reply. A whole one is read as a stream of one chunk.

use std::mem;

use serde_json::Value;

use super::calls::OpenCalls;
use super::completion::{Choice, Completion, ReplyMessage};
use super::signed::SignedReasoning;
use super::verbatim;
use crate::model::Finish;
use crate::providers::wire::finish::{self, refusal};
use crate::providers::wire::{Flow, NotAReply, ReplyBuilder, ReplyReader};

#[derive(Default)]
pub struct ChatReader {
    is_stream: bool,
    calls: OpenCalls,
    /// The index of the choice that the calls come in.
    choice_with_calls: Option<i64>,
    refusal: String,
    signed: SignedReasoning,
}

impl ReplyReader for ChatReader {
    fn whole(&mut self, json: &str, builder: &mut ReplyBuilder) -> Result<(), NotAReply> {
        let mut choices = read_envelope(json, builder)?.unwrap_or_default();
        if !choices
            .iter()
            .any(|choice| choice.is_first() && choice.message.is_some())
        {
            return Err(NotAReply::Foreign);
        }
        for choice in &mut choices {
            self.read_choice(choice, builder)?;
        }
        Ok(())
    }

    fn event(&mut self, data: &str, builder: &mut ReplyBuilder) -> Result<Flow, NotAReply> {
        if data.trim_ascii() == "[DONE]" {
            return Ok(Flow::End);
        }
        self.is_stream = true;
        let Some(mut choices) = read_envelope(data, builder)? else {
            return Ok(Flow::Unknown);
        };
        for choice in &mut choices {
            self.read_choice(choice, builder)?;
        }
        Ok(Flow::More)
    }

    fn end(&mut self, builder: &mut ReplyBuilder) {
        if !self.refusal.is_empty() {
            builder.finish(Finish::Refusal(mem::take(&mut self.refusal)));
        }
        self.signed.store(builder);
    }
}

/// Takes in all that is outside the choices, and returns those. `None` is JSON of an unknown shape.
fn read_envelope<'a>(
    json: &'a str,
    builder: &mut ReplyBuilder,
) -> Result<Option<Vec<Choice<'a>>>, NotAReply> {
    let mut completion: Completion = serde_json::from_str(json)?;
    builder.identify(&completion.id, &completion.model);
    if let Some(usage) = completion.usage() {
        builder.usage(usage.into());
        // The last event of a stream may have usage and no choices.
        completion.choices.get_or_insert_default();
    }
    if completion.has_failed() {
        return Err(NotAReply::Failed);
    }
    if let Some(choices) = &mut completion.choices {
        verbatim::restore(choices, json)?;
    }
    Ok(completion.choices)
}

impl ChatReader {
    /// Copilot puts the text in one choice and the calls in another. Other choices are other
    /// replies, so text is read from the first choice alone, and calls from only one.
    fn read_choice(
        &mut self,
        choice: &mut Choice,
        builder: &mut ReplyBuilder,
    ) -> Result<(), NotAReply> {
        let index = choice.index.unwrap_or(0);
        let is_first = choice.is_first();
        if choice.error.is_some() {
            return Err(NotAReply::Failed);
        }
        if let Some(message) = choice.addition() {
            if message.error.is_some() {
                return Err(NotAReply::Failed);
            }
            if is_first {
                self.read_content(message, builder);
            }
            for fragment in message.take_calls() {
                if *self.choice_with_calls.get_or_insert(index) == index {
                    self.calls.add(fragment, self.is_stream, builder);
                }
            }
        }
        if is_first || self.choice_with_calls == Some(index) {
            builder.finish_reason(&choice.finish_reason)?;
            upstream_finish_reason(&choice.native_finish_reason, builder)?;
        }
        Ok(())
    }

    fn read_content(&mut self, message: &mut ReplyMessage, builder: &mut ReplyBuilder) {
        if !message.reasoning_content.is_empty() {
            builder.reasoning(mem::take(&mut message.reasoning_content).into_text());
        } else if !message.reasoning.is_empty() {
            builder.reasoning(mem::take(&mut message.reasoning).into_text());
        }
        builder.text(mem::take(&mut message.content).into_text());
        typed_content(&message.parts, builder);
        self.refusal.push_str(&message.refusal);
        self.signed.take_from(message, self.is_stream);
    }
}

/// OpenRouter says `stop` for a reason that it does not know, and gives that reason beside it.
fn upstream_finish_reason(reason: &str, builder: &mut ReplyBuilder) -> Result<(), NotAReply> {
    match finish::parse(reason)? {
        None | Some(Finish::Stop | Finish::Other(_)) => {}
        Some(bad_end) => builder.finish(bad_end),
    }
    Ok(())
}

/// Mistral's content, which is a list of typed parts.
fn typed_content(parts: &[Value], builder: &mut ReplyBuilder) {
    fn text(part: &Value) -> &str {
        part.as_str().or(part["text"].as_str()).unwrap_or_default()
    }
    for part in parts {
        match (part["type"].as_str(), &part["thinking"]) {
            (Some("thinking"), Value::Array(thoughts)) => {
                for thought in thoughts {
                    builder.reasoning(text(thought).into());
                }
            }
            (Some("thinking"), thought) => builder.reasoning(text(thought).into()),
            (Some("text" | "output_text") | None, _) => builder.text(text(part).into()),
            (Some("refusal"), _) => builder.finish(refusal(&[text(&part["refusal"])])),
            _ => {}
        }
    }
}
