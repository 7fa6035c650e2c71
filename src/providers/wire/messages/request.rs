//! A Messages request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use smallvec::SmallVec;

use crate::model::{Attachment, Effort, Format, Source, ToolResult};
use crate::providers::cloud::{ANTHROPIC_VERSION, Cloud};
use crate::providers::wire::ModelCall;
use crate::providers::wire::body::{BodyWriter, OneField};
use crate::providers::wire::history::{self, HistoryEntry, TurnPart};
use crate::schema::WireSchema;

/// The API demands a cap. This one leaves room to think, and is below what it insists on streaming.
const DEFAULT_MAX_TOKENS: u32 = 16_384;

pub fn write(call: &ModelCall, body: &mut BodyWriter) -> serde_json::Result<()> {
    let request = call.request;
    let tools = call.tools(|tool| ToolDefinition {
        name: &tool.name,
        description: &tool.description,
        input_schema: &tool.parameters,
        strict: call.strict(tool),
        // Also when not streaming: a change to the tools would void the cache and signed reasoning.
        eager_input_streaming: tool.is_answer,
    });
    let format = call.format().map(|format| match format {
        Format::Schema { schema, .. } => OutputFormat::JsonSchema { schema },
        Format::Raw(value) => OutputFormat::Raw(value),
    });
    let (thinking, effort) = thinking(call);
    let output = (format.is_some() || effort.is_some()).then_some(OutputConfig { format, effort });

    // Writing to the cache costs extra. Every run reads the system prompt again, but only a
    // conversation that goes on reads its messages again.
    let cache_control = call
        .quirks()
        .cache_markers
        .then_some(OneField("type", "ephemeral"));
    let goes_on = request.messages.len() > 1 || request.tools.iter().any(|tool| !tool.is_answer);
    let system = call.system().map(|text| Block::Text {
        text: text.into(),
        cache_control,
    });

    // On Vertex the model is in the URL, and the version in the body.
    if call.target.preset.cloud == Some(Cloud::Vertex) {
        body.field("anthropic_version", ANTHROPIC_VERSION)?;
    } else {
        body.field("model", &call.target.model)?;
    }
    body.field(
        "max_tokens",
        request.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
    )?;
    body.optional("system", system.map(|block| [block]))?;
    body.field("messages", messages(call)?)?;
    body.optional("tools", tools)?;
    body.optional(
        "tool_choice",
        call.requires_tool().then_some(OneField("type", "any")),
    )?;
    body.optional("output_config", output)?;
    body.optional("thinking", thinking)?;
    body.optional("temperature", request.temperature)?;
    body.optional("top_p", request.top_p)?;
    body.optional("stop_sequences", call.stop())?;
    body.optional("cache_control", cache_control.filter(|_| goes_on))?;
    body.optional("stream", call.stream.then_some(true))
}

fn thinking(call: &ModelCall) -> (Option<Thinking>, Option<Effort>) {
    if let Some(budget_tokens) = call.thinking_budget() {
        return (Some(Thinking::Enabled { budget_tokens }), None);
    }
    match call.request.reasoning_effort {
        None => (None, None),
        Some(Effort::None) => (Some(Thinking::Disabled), None),
        Some(Effort::Minimal) => (Some(Thinking::Adaptive), Some(Effort::Low)),
        effort => (Some(Thinking::Adaptive), effort),
    }
}

fn messages<'a>(call: &ModelCall<'a>) -> serde_json::Result<Vec<RequestMessage<'a>>> {
    let mut messages = Vec::<RequestMessage>::with_capacity(call.request.messages.len());
    history::for_each_entry(call, |entry| {
        let (role, content) = match entry {
            HistoryEntry::User { text, attachments } => ("user", blocks(text, attachments)),
            HistoryEntry::Assistant { parts, .. } => {
                ("assistant", parts.into_iter().filter_map(block).collect())
            }
            HistoryEntry::Result { id, result } => {
                let block = Block::ToolResult {
                    tool_use_id: id,
                    content: result_content(result),
                    is_error: result.is_error,
                };
                ("user", Blocks::from([block]))
            }
        };
        // The results of one turn's calls must share one message.
        match messages.last_mut() {
            Some(last) if last.role == role => last.content.extend(content),
            _ => messages.push(RequestMessage { role, content }),
        }
    })?;
    Ok(messages)
}

fn blocks<'a>(text: Option<Cow<'a, str>>, attachments: &'a [Attachment]) -> Blocks<'a> {
    attachments
        .iter()
        .map(attached)
        .chain(text.map(Block::text))
        .collect()
}

fn result_content(result: &ToolResult) -> ResultContent<'_> {
    let text = result.content.as_str();
    if result.attachments.is_empty() {
        return ResultContent::Text(text);
    }
    // A blank block of text is refused.
    let text = (!text.trim().is_empty()).then_some(text.into());
    ResultContent::Blocks(blocks(text, &result.attachments).into_vec())
}

fn block(part: TurnPart) -> Option<Block> {
    match part {
        TurnPart::Opaque(block) => Some(Block::Opaque(block)),
        TurnPart::Text { text, .. } => (!text.trim().is_empty()).then(|| Block::text(text.into())),
        TurnPart::Call(call) => Some(Block::ToolUse {
            id: call.id,
            name: call.name,
            input: call.arguments,
        }),
    }
}

fn attached(attachment: &Attachment) -> Block<'_> {
    let source = match &attachment.source {
        Source::Base64(data) => MediaSource::Base64 {
            media_type: &attachment.media_type,
            data,
        },
        Source::Url(url) => MediaSource::Url { url },
    };
    if attachment.is_pdf() {
        Block::Document { source }
    } else {
        Block::Image { source }
    }
}

#[derive(Serialize)]
struct RequestMessage<'a> {
    role: &'a str,
    content: Blocks<'a>,
}

/// Most messages are one text, which then takes no allocation.
type Blocks<'a> = SmallVec<Block<'a>, 1>;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: Cow<'a, str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<OneField<&'a str>>,
    },
    Image {
        source: MediaSource<'a>,
    },
    Document {
        source: MediaSource<'a>,
    },
    ToolUse {
        id: Cow<'a, str>,
        name: &'a str,
        input: Cow<'a, RawValue>,
    },
    ToolResult {
        tool_use_id: Cow<'a, str>,
        content: ResultContent<'a>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    #[serde(untagged)]
    Opaque(&'a Value),
}

impl<'a> Block<'a> {
    fn text(text: Cow<'a, str>) -> Self {
        Self::Text {
            text,
            cache_control: None,
        }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum ResultContent<'a> {
    Text(&'a str),
    Blocks(Vec<Block<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Thinking {
    Disabled,
    Adaptive,
    Enabled { budget_tokens: u32 },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum MediaSource<'a> {
    Base64 { media_type: &'a str, data: &'a str },
    Url { url: &'a str },
}

#[derive(Serialize)]
struct ToolDefinition<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a WireSchema,
    #[serde(skip_serializing_if = "Option::is_none")]
    strict: Option<bool>,
    /// Without it, the server holds back each argument until it is whole.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    eager_input_streaming: bool,
}

#[derive(Serialize)]
struct OutputConfig<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<OutputFormat<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<Effort>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum OutputFormat<'a> {
    JsonSchema {
        schema: &'a WireSchema,
    },
    #[serde(untagged)]
    Raw(&'a Value),
}
