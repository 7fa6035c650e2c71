//! A Messages reply. A whole block is read as a streamed one that has no deltas.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::usage::WireUsage;
use crate::providers::wire::finish::refusal;
use crate::providers::wire::loose::{LooseStr, Verbatim, lazy_tree};
use crate::providers::wire::{Call, Flow, NotAReply, ReplyBuilder, ReplyReader};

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

impl ReplyReader for MessagesReader {
    fn whole(&mut self, json: &str, builder: &mut ReplyBuilder) -> Result<(), NotAReply> {
        let mut message: Message = serde_json::from_str(json)?;
        let content = message.content.take();
        self.header(message, builder)?;
        let tree = lazy_tree(json);
        for (index, block) in content.ok_or(NotAReply::Foreign)?.into_iter().enumerate() {
            self.begin(block, || tree["content"][index].clone(), builder)?;
        }
        Ok(())
    }

    fn event(&mut self, data: &str, builder: &mut ReplyBuilder) -> Result<Flow, NotAReply> {
        let event: Event = serde_json::from_str(data)?;
        match (
            &*event.kind,
            event.message,
            event.content_block,
            event.delta,
        ) {
            ("error", ..) => return Err(NotAReply::Failed),
            _ if event.error.is_some() => return Err(NotAReply::Failed),
            ("message_start", Some(message), ..) => self.header(*message, builder)?,
            ("content_block_start", _, Some(mut block), _) => {
                if &*block.kind == "tool_use" {
                    self.positions
                        .insert(event.index, builder.turn().tool_calls.len());
                    // The `{}` that a streamed call begins with is no part of its arguments.
                    if block.input.text()? == "{}" {
                        block.input = Verbatim::default();
                    }
                }
                self.begin(*block, || lazy_tree(data)["content_block"].clone(), builder)?;
            }
            ("content_block_delta", .., Some(delta)) => self.delta(event.index, delta, builder)?,
            ("message_delta", .., delta) => {
                self.usage(event.usage.map(|usage| *usage), builder);
                let delta = delta.unwrap_or_default();
                stop(&delta.stop_reason, delta.stop_details, builder)?;
            }
            ("message_stop", ..) => return Ok(Flow::End),
            ("content_block_stop", ..) => {}
            _ => return Ok(Flow::Unknown),
        }
        Ok(Flow::More)
    }

    fn end(&mut self, builder: &mut ReplyBuilder) {
        match self.open.take() {
            None => {}
            // Unsigned thinking, which compatible servers send, is refused in a request.
            Some(Open::Thinking { signature, .. }) if signature.is_empty() => {}
            Some(Open::Thinking {
                thinking,
                signature,
            }) => {
                builder.pieces.is_bound = true;
                builder.pieces.push_opaque(
                    json!({"type": "thinking", "thinking": thinking, "signature": signature}),
                );
            }
            Some(Open::Unknown { mut block, input }) => {
                if let (Some(block), Ok(input)) =
                    (block.as_object_mut(), serde_json::from_str(&input))
                {
                    block.insert("input".into(), input);
                }
                builder.pieces.is_bound |= block["type"] == "redacted_thinking";
                builder.pieces.push_opaque(block);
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
    fn header(&mut self, message: Message, builder: &mut ReplyBuilder) -> Result<(), NotAReply> {
        if message.error.is_some() {
            return Err(NotAReply::Failed);
        }
        builder.identify(&message.id, &message.model);
        self.usage(message.usage, builder);
        stop(&message.stop_reason, message.stop_details, builder)
    }

    fn begin(
        &mut self,
        block: Block,
        verbatim: impl FnOnce() -> Value,
        builder: &mut ReplyBuilder,
    ) -> Result<(), NotAReply> {
        self.end(builder);
        let is_after_another_kind =
            !std::mem::replace(&mut self.is_in_text, &*block.kind == "text");
        match &*block.kind {
            "text" => {
                self.supersedes = self.has_format && builder.has_text();
                builder.pieces.begin_text();
                // Adjoining blocks can be one sentence, split at its citations.
                if is_after_another_kind && !self.supersedes {
                    builder.end_the_line();
                }
                if block.text.is_other() {
                    return Err(NotAReply::Foreign);
                }
                self.text(block.text.into_text(), builder);
            }
            "tool_use" => builder.call(&block.id, &block.name, block.input.text()?),
            "thinking" => {
                let (thinking, signature) = (
                    block.thinking.to_string(),
                    block.signature.into_text().into(),
                );
                self.open = Some(Open::Thinking {
                    thinking,
                    signature,
                });
                builder.reasoning(block.thinking.into_text());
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

    fn text(&mut self, text: Cow<str>, builder: &mut ReplyBuilder) {
        if self.supersedes {
            if text.trim().is_empty() {
                return;
            }
            self.supersedes = false;
            builder.set_text_aside(|text| json!({"type": "text", "text": text}));
        }
        builder.text(text);
    }

    fn delta(
        &mut self,
        index: u64,
        delta: Delta,
        builder: &mut ReplyBuilder,
    ) -> Result<(), NotAReply> {
        match (&*delta.kind, self.positions.get(&index), &mut self.open) {
            ("text_delta", ..) => self.text(delta.text.text()?, builder),
            ("input_json_delta", Some(&position), _) => {
                builder.arguments(position, delta.partial_json.text()?)
            }
            ("input_json_delta", _, Some(Open::Unknown { input, .. })) => {
                input.push_str(&delta.partial_json.text()?)
            }
            ("signature_delta", _, Some(Open::Thinking { signature, .. })) => {
                signature.push_str(&delta.signature)
            }
            ("thinking_delta", _, Some(Open::Thinking { thinking, .. })) => {
                thinking.push_str(&delta.thinking);
                builder.reasoning(delta.thinking.into_text());
            }
            _ => {}
        }
        Ok(())
    }

    fn usage(&mut self, report: Option<WireUsage>, builder: &mut ReplyBuilder) {
        if let Some(report) = report {
            self.usage.update(report);
            builder.usage((&self.usage).into());
        }
    }
}

fn stop(
    reason: &str,
    details: Option<StopDetails>,
    builder: &mut ReplyBuilder,
) -> Result<(), NotAReply> {
    if reason == "refusal" {
        let details = details.unwrap_or_default();
        builder.finish(refusal(&[&details.explanation, &details.category]));
        return Ok(());
    }
    builder.finish_reason(reason)
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: LooseStr<'a>,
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
    id: LooseStr<'a>,
    model: LooseStr<'a>,
    content: Option<Vec<Block<'a>>>,
    stop_reason: LooseStr<'a>,
    stop_details: Option<StopDetails<'a>>,
    usage: Option<WireUsage>,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: LooseStr<'a>,
    text: LooseStr<'a>,
    thinking: LooseStr<'a>,
    signature: LooseStr<'a>,
    id: LooseStr<'a>,
    name: LooseStr<'a>,
    input: Verbatim<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Delta<'a> {
    #[serde(rename = "type")]
    kind: LooseStr<'a>,
    text: Verbatim<'a>,
    thinking: LooseStr<'a>,
    signature: LooseStr<'a>,
    partial_json: Verbatim<'a>,
    stop_reason: LooseStr<'a>,
    stop_details: Option<StopDetails<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct StopDetails<'a> {
    category: LooseStr<'a>,
    explanation: LooseStr<'a>,
}
