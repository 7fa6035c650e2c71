//! A Messages reply. A whole block is read as a streamed one that has no deltas.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::usage::WireUsage;
use crate::providers::wire::field::{Field, Verbatim, lazy_tree};
use crate::providers::wire::finish::refusal;
use crate::providers::wire::{Call, Draft, Flow, NotAReply, Reader};

#[derive(Default)]
pub struct MessagesReader {
    /// Under a native schema, only the last block of text is the answer.
    has_format: bool,
    /// Whether this block takes the place of the text so far, once it proves to have any of its own.
    supersedes: bool,
    is_in_text: bool,
    /// The position among our calls of each `tool_use` block, by its index.
    positions: BTreeMap<u64, usize>,
    open: Option<Open>,
    usage: WireUsage,
}

/// A block that only the vendor reads, while its deltas arrive.
enum Open {
    Thinking { thinking: String, signature: String },
    Unknown { block: Value, input: String },
}

impl Reader for MessagesReader {
    fn whole(&mut self, json: &str, draft: &mut Draft) -> Result<(), NotAReply> {
        let mut message: Message = serde_json::from_str(json)?;
        let content = message.content.take();
        self.header(message, draft)?;
        let tree = lazy_tree(json);
        for (index, block) in content.ok_or(NotAReply::Foreign)?.into_iter().enumerate() {
            self.begin(block, || tree["content"][index].clone(), draft)?;
        }
        Ok(())
    }

    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, NotAReply> {
        let event: Event = serde_json::from_str(data)?;
        match (
            &*event.kind,
            event.message,
            event.content_block,
            event.delta,
        ) {
            ("error", ..) => return Err(NotAReply::Failed),
            _ if event.error.is_some() => return Err(NotAReply::Failed),
            ("message_start", Some(message), ..) => self.header(*message, draft)?,
            ("content_block_start", _, Some(mut block), _) => {
                if &*block.kind == "tool_use" {
                    self.positions
                        .insert(event.index, draft.turn().tool_calls.len());
                    // The `{}` that a streamed call begins with is no part of its arguments.
                    if block.input.text()? == "{}" {
                        block.input = Verbatim::default();
                    }
                }
                self.begin(*block, || lazy_tree(data)["content_block"].clone(), draft)?;
            }
            ("content_block_delta", .., Some(delta)) => self.delta(event.index, delta, draft)?,
            ("message_delta", .., delta) => {
                self.usage(event.usage.map(|usage| *usage), draft);
                let delta = delta.unwrap_or_default();
                stop(&delta.stop_reason, delta.stop_details, draft)?;
            }
            ("message_stop", ..) => return Ok(Flow::End),
            ("content_block_stop", ..) => {}
            _ => return Ok(Flow::Unknown),
        }
        Ok(Flow::More)
    }

    fn end(&mut self, draft: &mut Draft) {
        match self.open.take() {
            None => {}
            // Unsigned thinking, which compatible servers send, is refused in a request.
            Some(Open::Thinking { signature, .. }) if signature.is_empty() => {}
            Some(Open::Thinking {
                thinking,
                signature,
            }) => {
                draft.layout.is_bound = true;
                draft.layout.push_opaque(
                    json!({"type": "thinking", "thinking": thinking, "signature": signature}),
                );
            }
            Some(Open::Unknown { mut block, input }) => {
                if let (Some(block), Ok(input)) =
                    (block.as_object_mut(), serde_json::from_str(&input))
                {
                    block.insert("input".into(), input);
                }
                draft.layout.is_bound |= block["type"] == "redacted_thinking";
                draft.layout.push_opaque(block);
            }
        }
    }
}

impl MessagesReader {
    pub fn new(call: &Call) -> Self {
        Self {
            has_format: call.format().is_some(),
            ..Self::default()
        }
    }

    /// Reads all of a message but its content.
    fn header(&mut self, message: Message, draft: &mut Draft) -> Result<(), NotAReply> {
        if message.error.is_some() {
            return Err(NotAReply::Failed);
        }
        draft.identify(&message.id, &message.model);
        self.usage(message.usage, draft);
        stop(&message.stop_reason, message.stop_details, draft)
    }

    fn begin(
        &mut self,
        block: Block,
        verbatim: impl FnOnce() -> Value,
        draft: &mut Draft,
    ) -> Result<(), NotAReply> {
        self.end(draft);
        let is_after_another_kind =
            !std::mem::replace(&mut self.is_in_text, &*block.kind == "text");
        match &*block.kind {
            "text" => {
                self.supersedes = self.has_format && draft.has_text();
                draft.layout.begin_text();
                // Adjoining blocks can be one sentence, split at its citations.
                if is_after_another_kind && !self.supersedes {
                    draft.end_the_line();
                }
                if matches!(block.text, Field::Other(_)) {
                    return Err(NotAReply::Foreign);
                }
                self.text(block.text.into_text(), draft);
            }
            "tool_use" => draft.call(&block.id, &block.name, block.input.text()?),
            "thinking" => {
                let (thinking, signature) = (
                    block.thinking.to_string(),
                    block.signature.into_text().into(),
                );
                self.open = Some(Open::Thinking {
                    thinking,
                    signature,
                });
                draft.reasoning(block.thinking.into_text());
            }
            _ => {
                self.open = Some(Open::Unknown {
                    block: verbatim(),
                    input: String::new(),
                })
            }
        }
        Ok(())
    }

    fn text(&mut self, text: Cow<str>, draft: &mut Draft) {
        if self.supersedes {
            if text.trim().is_empty() {
                return;
            }
            self.supersedes = false;
            draft.set_text_aside(|text| json!({"type": "text", "text": text}));
        }
        draft.text(text);
    }

    fn delta(&mut self, index: u64, delta: Delta, draft: &mut Draft) -> Result<(), NotAReply> {
        match (&*delta.kind, self.positions.get(&index), &mut self.open) {
            ("text_delta", ..) => self.text(delta.text.text()?, draft),
            ("input_json_delta", Some(&position), _) => {
                draft.arguments(position, delta.partial_json.text()?)
            }
            ("input_json_delta", _, Some(Open::Unknown { input, .. })) => {
                input.push_str(&delta.partial_json.text()?)
            }
            ("signature_delta", _, Some(Open::Thinking { signature, .. })) => {
                signature.push_str(&delta.signature)
            }
            ("thinking_delta", _, Some(Open::Thinking { thinking, .. })) => {
                thinking.push_str(&delta.thinking);
                draft.reasoning(delta.thinking.into_text());
            }
            _ => {}
        }
        Ok(())
    }

    fn usage(&mut self, report: Option<WireUsage>, draft: &mut Draft) {
        if let Some(report) = report {
            self.usage.update(report);
            draft.usage(Some(&self.usage));
        }
    }
}

fn stop(reason: &str, details: Option<StopDetails>, draft: &mut Draft) -> Result<(), NotAReply> {
    if reason == "refusal" {
        let details = details.unwrap_or_default();
        draft.finish(refusal(&[&details.explanation, &details.category]));
        return Ok(());
    }
    draft.finish_reason(reason)
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    index: u64,
    message: Option<Box<Message<'a>>>,
    content_block: Option<Box<Block<'a>>>,
    delta: Option<Delta<'a>>,
    usage: Option<Box<WireUsage>>,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    id: Field<'a>,
    model: Field<'a>,
    content: Option<Vec<Block<'a>>>,
    stop_reason: Field<'a>,
    stop_details: Option<StopDetails<'a>>,
    usage: Option<WireUsage>,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    text: Field<'a>,
    thinking: Field<'a>,
    signature: Field<'a>,
    id: Field<'a>,
    name: Field<'a>,
    input: Verbatim<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Delta<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    text: Verbatim<'a>,
    thinking: Field<'a>,
    signature: Field<'a>,
    partial_json: Verbatim<'a>,
    stop_reason: Field<'a>,
    stop_details: Option<StopDetails<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct StopDetails<'a> {
    category: Field<'a>,
    explanation: Field<'a>,
}
