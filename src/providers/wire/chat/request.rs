//! A Chat Completions request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::model::{Attachment, Effort, Format, Turn};
use crate::providers::wire::body::{AttachmentUrl, BodyWriter, OneField, as_string};
use crate::providers::wire::history::{self, HistoryEntry, TurnPart, TurnParts};
use crate::providers::wire::pieces::Tags;
use crate::providers::wire::{ModelCall, wording};
use crate::providers::{ReasoningEcho, ReasoningSwitch};
use crate::schema::WireSchema;

pub fn write(call: &ModelCall, body: &mut BodyWriter) -> serde_json::Result<()> {
    let (request, quirks) = (call.request, call.quirks());
    let cap = if quirks.max_completion_tokens {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    let seed = if quirks.random_seed {
        "random_seed"
    } else {
        "seed"
    };
    let asks_for_usage = call.stream && !quirks.streams_usage_unasked;

    body.field("model", &call.target.model)?;
    body.field("messages", messages(call)?)?;
    body.optional("tools", tools(call))?;
    body.optional("tool_choice", call.requires_tool().then_some("required"))?;
    body.optional(
        "response_format",
        call.format().map(WireResponseFormat::from),
    )?;
    body.optional("temperature", request.temperature)?;
    body.optional("top_p", request.top_p)?;
    body.optional(seed, request.seed)?;
    body.optional("stop", call.stop())?;
    body.optional(cap, request.max_tokens)?;
    if let Some(effort) = call.effort() {
        write_effort(effort, quirks.reasoning_switch, body)?;
    }
    body.optional("stream", call.stream.then_some(true))?;
    body.optional(
        "stream_options",
        asks_for_usage.then_some(OneField("include_usage", true)),
    )
}

fn tools<'a>(call: &ModelCall<'a>) -> Option<Vec<ToolDefinition<'a>>> {
    call.tools(|tool| ToolDefinition::Function {
        function: Function {
            name: &tool.name,
            description: &tool.description,
            parameters: &tool.parameters,
            strict: call.strict(tool),
        },
    })
}

fn write_effort(
    effort: Effort,
    switch: ReasoningSwitch,
    body: &mut BodyWriter,
) -> serde_json::Result<()> {
    let is_on = effort != Effort::None;
    match switch {
        ReasoningSwitch::Effort => return body.field("reasoning_effort", effort),
        ReasoningSwitch::NestedEffort => {
            return body.field("reasoning", OneField("effort", effort));
        }
        ReasoningSwitch::Enabled => body.field("reasoning", OneField("enabled", is_on))?,
        ReasoningSwitch::Thinking => {
            let mode = if is_on { "enabled" } else { "disabled" };
            body.field("thinking", OneField("type", mode))?;
        }
        ReasoningSwitch::ChatTemplate => {
            // Templates differ in the name that they read, and ignore the others.
            let mut variables = json!({"enable_thinking": is_on, "thinking": is_on});
            if is_on {
                variables["reasoning_effort"] = json!(effort);
            }
            body.field("chat_template_kwargs", variables)?;
        }
    }
    body.optional("reasoning_effort", is_on.then_some(effort))
}

fn messages<'a>(call: &ModelCall<'a>) -> serde_json::Result<Vec<RequestMessage<'a>>> {
    let mut messages = Vec::with_capacity(call.request.messages.len() + 1);
    messages.extend(
        call.system()
            .map(|content| RequestMessage::System { content }),
    );
    history::for_each_entry(call, |entry| {
        let message = match entry {
            HistoryEntry::User { text, attachments } => {
                if call.quirks().roles_must_alternate
                    && matches!(
                        messages.last(),
                        Some(RequestMessage::Tool { .. } | RequestMessage::User { .. })
                    )
                {
                    messages.push(RequestMessage::Assistant(Assistant {
                        content: Some(Content::Text(wording::FILLER_TURN.into())),
                        ..Assistant::default()
                    }));
                }
                RequestMessage::User {
                    content: content(text, attachments),
                }
            }
            HistoryEntry::Assistant {
                turn,
                parts,
                is_own,
            } => RequestMessage::Assistant(assistant(call, turn, parts, is_own)),
            HistoryEntry::Result { id, result } => RequestMessage::Tool {
                tool_call_id: id,
                content: &result.content,
            },
        };
        messages.push(message);
    })?;
    Ok(messages)
}

fn content<'a>(text: Option<Cow<'a, str>>, attachments: &'a [Attachment]) -> Content<'a> {
    if attachments.is_empty() {
        return Content::Text(text.unwrap_or_default());
    }
    let mut parts: Vec<_> = attachments.iter().map(attached).collect();
    if let Some(text) = text {
        parts.push(ContentPart::Text { text });
    }
    Content::Parts(parts)
}

fn attached(attachment: &Attachment) -> ContentPart<'_> {
    let url = AttachmentUrl(attachment);
    if attachment.is_pdf() {
        ContentPart::File {
            file: File {
                filename: wording::PDF_NAME,
                file_data: url,
            },
        }
    } else {
        ContentPart::ImageUrl {
            image_url: OneField("url", url),
        }
    }
}

fn assistant<'a>(
    call: &ModelCall,
    turn: &'a Turn,
    parts: TurnParts<'a>,
    is_own: bool,
) -> Assistant<'a> {
    let (text, reasoning) = (turn.text.as_str(), turn.reasoning.as_str());
    let mut message = Assistant::default();
    if !text.is_empty() {
        message.content = Some(Content::Text(text.into()));
    }
    if call.quirks().wants_reasoning_back && !call.request.tools.is_empty() {
        message.reasoning_content = Some(reasoning);
    }
    if is_own && !reasoning.is_empty() {
        match call.quirks().reasoning_echo {
            ReasoningEcho::Never => {}
            ReasoningEcho::Field => message.reasoning_content = Some(reasoning),
            ReasoningEcho::ContentPart => {
                let thinking = vec![ContentPart::Text {
                    text: reasoning.into(),
                }];
                let mut parts = vec![ContentPart::Thinking { thinking }];
                if !text.is_empty() {
                    parts.push(ContentPart::Text { text: text.into() });
                }
                message.content = Some(Content::Parts(parts));
            }
        }
    }
    for part in parts {
        match part {
            TurnPart::Opaque(fields) => message.signed = fields.as_object(),
            TurnPart::Text { .. } => {}
            TurnPart::Call(call) => {
                message.tool_calls.push(RequestToolCall::Function {
                    id: call.id,
                    function: Called {
                        name: call.name,
                        arguments: call.arguments,
                    },
                    tags: call.tags,
                });
            }
        }
    }
    message
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum RequestMessage<'a> {
    System {
        content: &'a str,
    },
    User {
        content: Content<'a>,
    },
    Assistant(Assistant<'a>),
    Tool {
        tool_call_id: Cow<'a, str>,
        content: &'a str,
    },
}

#[derive(Default, Serialize)]
struct Assistant<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<RequestToolCall<'a>>,
    #[serde(flatten)]
    signed: Tags<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<ContentPart<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ContentPart<'a> {
    Text {
        text: Cow<'a, str>,
    },
    Thinking {
        thinking: Vec<ContentPart<'a>>,
    },
    ImageUrl {
        image_url: OneField<AttachmentUrl<'a>>,
    },
    File {
        file: File<'a>,
    },
}

#[derive(Serialize)]
struct File<'a> {
    filename: &'a str,
    file_data: AttachmentUrl<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum RequestToolCall<'a> {
    Function {
        id: Cow<'a, str>,
        function: Called<'a>,
        #[serde(flatten)]
        tags: Tags<'a>,
    },
}

#[derive(Serialize)]
struct Called<'a> {
    name: &'a str,
    #[serde(serialize_with = "as_string")]
    arguments: Cow<'a, RawValue>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ToolDefinition<'a> {
    Function { function: Function<'a> },
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a WireSchema,
    #[serde(skip_serializing_if = "Option::is_none")]
    strict: Option<bool>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum WireResponseFormat<'a> {
    JsonSchema {
        json_schema: NamedSchema<'a>,
    },
    #[serde(untagged)]
    Raw(&'a Value),
}

#[derive(Serialize)]
struct NamedSchema<'a> {
    name: &'a str,
    schema: &'a WireSchema,
    strict: bool,
}

impl<'a> From<&'a Format> for WireResponseFormat<'a> {
    fn from(format: &'a Format) -> Self {
        match format {
            Format::Schema { name, schema } => Self::JsonSchema {
                json_schema: NamedSchema {
                    name,
                    schema,
                    strict: schema.is_strict(),
                },
            },
            Format::Raw(value) => Self::Raw(value),
        }
    }
}
