//! A Messages reply. A whole block is read as a streamed one that has no deltas.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::usage::MessagesUsage;
use crate::providers::wire::finish::refusal;
use crate::providers::wire::loose::{LooseStr, Verbatim, lazy_tree};
use crate::providers::wire::{Flow, ModelCall, NotAReply, ReplyBuilder, ReplyReader};

#[derive(Default)]
pub struct MessagesReader {
    /// Under a native schema, only the last block of text is the answer: Claude may write
    /// "Let me look." in one block, and the JSON in the next.
    has_format: bool,
    /// Whether this block takes the place of the text so far, once it proves to have any of its
    /// own.
    replaces_text: bool,
    is_in_text: bool,
    /// The position among our calls of each `tool_use` block, by its index.
    positions: BTreeMap<u64, usize>,
    open: Option<OpenBlock>,
    usage: MessagesUsage,
}

/// A block that only the vendor reads, while its deltas arrive.
enum OpenBlock {
    Thinking { thinking: String, signature: String },
    Unknown { block: Value, input: String },
}

impl ReplyReader for MessagesReader {
    fn whole(&mut self, json: &str, builder: &mut ReplyBuilder) -> Result<(), NotAReply> {
        let mut message: ReplyMessage = serde_json::from_str(json)?;
        let content = message.content.take();
        self.header(message, builder)?;
        let tree = lazy_tree(json);
        for (index, block) in content.ok_or(NotAReply::Foreign)?.into_iter().enumerate() {
            self.begin_block(block, || tree["content"][index].clone(), builder)?;
        }
        Ok(())
    }

    fn event(&mut self, data: &str, builder: &mut ReplyBuilder) -> Result<Flow, NotAReply> {
        let event: MessagesEvent = serde_json::from_str(data)?;
        if event.error.is_some() {
            return Err(NotAReply::Failed);
        }
        match &*event.kind {
            "error" => return Err(NotAReply::Failed),
            "message_start" => match event.message {
                Some(message) => self.header(*message, builder)?,
                None => return Ok(Flow::Unknown),
            },
            "content_block_start" => match event.content_block {
                Some(block) => self.begin_streamed_block(*block, event.index, data, builder)?,
                None => return Ok(Flow::Unknown),
            },
            "content_block_delta" => match event.delta {
                Some(delta) => self.delta(event.index, delta, builder)?,
                None => return Ok(Flow::Unknown),
            },
            "content_block_stop" => {}
            "message_delta" => {
                self.usage(event.usage, builder);
                let delta = event.delta.unwrap_or_default();
                stop(&delta.stop_reason, delta.stop_details, builder)?;
            }
            "message_stop" => return Ok(Flow::End),
            _ => return Ok(Flow::Unknown),
        }
        Ok(Flow::More)
    }

    fn end(&mut self, builder: &mut ReplyBuilder) {
        match self.open.take() {
            None => {}
            // Unsigned thinking, which compatible servers send, is refused in a request.
            Some(OpenBlock::Thinking { signature, .. }) if signature.is_empty() => {}
            Some(OpenBlock::Thinking {
                thinking,
                signature,
            }) => {
                builder.pieces.is_bound = true;
                builder.pieces.push_opaque(
                    json!({"type": "thinking", "thinking": thinking, "signature": signature}),
                );
            }
            Some(OpenBlock::Unknown { mut block, input }) => {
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
    pub fn new(call: &ModelCall) -> Self {
        Self {
            has_format: call.format().is_some(),
            ..Self::default()
        }
    }

    /// Reads all of a message but its content.
    fn header(
        &mut self,
        message: ReplyMessage,
        builder: &mut ReplyBuilder,
    ) -> Result<(), NotAReply> {
        if message.error.is_some() {
            return Err(NotAReply::Failed);
        }
        builder.identify(&message.id, &message.model);
        self.usage(message.usage, builder);
        stop(&message.stop_reason, message.stop_details, builder)
    }

    fn begin_streamed_block(
        &mut self,
        mut block: Block,
        index: u64,
        event: &str,
        builder: &mut ReplyBuilder,
    ) -> Result<(), NotAReply> {
        if &*block.kind == "tool_use" {
            self.positions
                .insert(index, builder.turn().tool_calls.len());
            // The `{}` that a streamed call begins with is not part of its arguments.
            if block.input.text()? == "{}" {
                block.input = Verbatim::default();
            }
        }
        self.begin_block(block, || lazy_tree(event)["content_block"].clone(), builder)
    }

    /// `verbatim` gives the block as it was sent, for one of a kind that we do not know.
    fn begin_block(
        &mut self,
        block: Block,
        verbatim: impl FnOnce() -> Value,
        builder: &mut ReplyBuilder,
    ) -> Result<(), NotAReply> {
        self.end(builder);
        let is_after_another_kind = !self.is_in_text;
        self.is_in_text = &*block.kind == "text";
        match &*block.kind {
            "text" => {
                self.replaces_text = self.has_format && builder.has_text();
                builder.pieces.begin_text();
                // Adjoining blocks can be one sentence, split at its citations.
                if is_after_another_kind && !self.replaces_text {
                    builder.end_line();
                }
                if block.text.is_other() {
                    return Err(NotAReply::Foreign);
                }
                self.text(block.text.into_text(), builder);
            }
            "tool_use" => builder.call(&block.id, &block.name, block.input.text()?),
            "thinking" => {
                self.open = Some(OpenBlock::Thinking {
                    thinking: block.thinking.to_string(),
                    signature: block.signature.to_string(),
                });
                builder.reasoning(block.thinking.into_text());
            }
            _ => {
                self.open = Some(OpenBlock::Unknown {
                    block: verbatim(),
                    input: String::new(),
                })
            }
        }
        Ok(())
    }

    fn text(&mut self, text: Cow<str>, builder: &mut ReplyBuilder) {
        if self.replaces_text {
            if text.trim().is_empty() {
                return;
            }
            self.replaces_text = false;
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
        match (&*delta.kind, &mut self.open) {
            ("text_delta", _) => self.text(delta.text.text()?, builder),
            ("input_json_delta", open) => {
                if let Some(&position) = self.positions.get(&index) {
                    builder.arguments(position, delta.partial_json.text()?);
                } else if let Some(OpenBlock::Unknown { input, .. }) = open {
                    input.push_str(&delta.partial_json.text()?);
                }
            }
            ("signature_delta", Some(OpenBlock::Thinking { signature, .. })) => {
                signature.push_str(&delta.signature);
            }
            ("thinking_delta", Some(OpenBlock::Thinking { thinking, .. })) => {
                thinking.push_str(&delta.thinking);
                builder.reasoning(delta.thinking.into_text());
            }
            _ => {}
        }
        Ok(())
    }

    fn usage(&mut self, report: Option<Box<MessagesUsage>>, builder: &mut ReplyBuilder) {
        if let Some(report) = report {
            self.usage.update(*report);
            builder.usage((&self.usage).into());
        }
    }
}

fn stop(
    reason: &str,
    details: Option<Box<StopDetails>>,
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
struct MessagesEvent<'a> {
    #[serde(rename = "type")]
    kind: LooseStr<'a>,
    index: u64,
    message: Option<Box<ReplyMessage<'a>>>,
    content_block: Option<Box<Block<'a>>>,
    delta: Option<Delta<'a>>,
    usage: Option<Box<MessagesUsage>>,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ReplyMessage<'a> {
    id: LooseStr<'a>,
    model: LooseStr<'a>,
    content: Option<Vec<Block<'a>>>,
    stop_reason: LooseStr<'a>,
    stop_details: Option<Box<StopDetails<'a>>>,
    usage: Option<Box<MessagesUsage>>,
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
    stop_details: Option<Box<StopDetails<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct StopDetails<'a> {
    category: LooseStr<'a>,
    explanation: LooseStr<'a>,
}
