//! An `/api/chat` request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{grammar, tools};
use crate::model::{Attachment, Effort, Format, Source, ToolSpec, Turn};
use crate::providers::wire::ModelCall;
use crate::providers::wire::body::BodyWriter;
use crate::providers::wire::history::{self, HistoryEntry, TurnPart, TurnParts};

pub fn write(call: &ModelCall, body: &mut BodyWriter) -> serde_json::Result<()> {
    let request = call.request;
    body.field("model", &call.target.model)?;
    body.field("messages", messages(call)?)?;
    body.optional("tools", call.tools(tool))?;
    match call.format() {
        Some(Format::Schema { schema, .. }) if grammar::is_safe(schema) => {
            body.field("format", schema)?
        }
        // A run shows the schema in its prompt, and checks the reply itself.
        Some(Format::Schema { .. }) => body.field("format", "json")?,
        Some(Format::Raw(value)) => body.field("format", value)?,
        None => {}
    }
    match call.effort() {
        Some(Effort::None) => body.field("think", false)?,
        level => body.optional("think", level)?,
    }
    let options = Options {
        num_ctx: call.context_size,
        num_predict: request.max_tokens,
        temperature: request.temperature,
        top_p: request.top_p,
        seed: request.seed,
        stop: call.stop(),
    };
    body.field("options", options)?;
    // Ollama otherwise drops what does not fit its context, and answers as if nothing were amiss.
    body.field("truncate", false)?;
    body.field("shift", false)?;
    body.field("stream", call.stream)
}

fn tool(tool: &ToolSpec) -> Value {
    let parameters = tools::parameters(tool.parameters.as_value());
    let function =
        json!({"name": tool.name, "description": tool.description, "parameters": parameters});
    json!({"type": "function", "function": function})
}

fn messages<'a>(call: &ModelCall<'a>) -> serde_json::Result<Vec<RequestMessage<'a>>> {
    let mut messages = Vec::with_capacity(call.request.messages.len() + 1);
    if let Some(content) = call.system() {
        messages.push(RequestMessage::System { content });
    }
    history::for_each_entry(call, |entry| {
        messages.push(match entry {
            HistoryEntry::User { text, attachments } => RequestMessage::User {
                content: text.unwrap_or_default(),
                images: attachments.iter().filter_map(base64).collect(),
            },
            HistoryEntry::Assistant {
                turn,
                parts,
                is_own,
            } => assistant(turn, parts, is_own),
            HistoryEntry::Result { id, result } => RequestMessage::Tool {
                content: &result.content,
                tool_name: history::tool_name(&result.name),
                tool_call_id: id,
            },
        });
    })?;
    Ok(messages)
}

fn assistant<'a>(turn: &'a Turn, parts: TurnParts<'a>, is_own: bool) -> RequestMessage<'a> {
    let mut tool_calls = Vec::new();
    for part in parts {
        if let TurnPart::Call(call) = part {
            let function = Function {
                name: call.name,
                arguments: call.arguments,
            };
            tool_calls.push(RequestToolCall {
                id: call.id,
                function,
            });
        }
    }
    RequestMessage::Assistant {
        content: &turn.text,
        thinking: if is_own { &turn.reasoning } else { "" },
        tool_calls,
    }
}

/// A call with an attachment at a URL has been refused by now.
fn base64(attachment: &Attachment) -> Option<&str> {
    match &attachment.source {
        Source::Base64(data) => Some(data),
        Source::Url(_) => None,
    }
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum RequestMessage<'a> {
    System {
        content: &'a str,
    },
    User {
        content: Cow<'a, str>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        images: Vec<&'a str>,
    },
    Assistant {
        content: &'a str,
        #[serde(skip_serializing_if = "str::is_empty")]
        thinking: &'a str,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<RequestToolCall<'a>>,
    },
    Tool {
        content: &'a str,
        tool_name: &'a str,
        tool_call_id: Cow<'a, str>,
    },
}

#[derive(Serialize)]
struct RequestToolCall<'a> {
    id: Cow<'a, str>,
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: Cow<'a, RawValue>,
}

#[derive(Serialize)]
struct Options<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    num_ctx: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    num_predict: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    top_p: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stop: Option<&'a [String]>,
}
