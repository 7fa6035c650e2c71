//! A Responses request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use smallvec::SmallVec;

use crate::model::{Attachment, Format, Source};
use crate::providers::wire::body::{AttachmentUrl, BodyWriter, OneField, as_string};
use crate::providers::wire::history::{self, HistoryEntry, TurnPart};
use crate::providers::wire::pieces::Tags;
use crate::providers::wire::{ModelCall, wording};
use crate::schema::WireSchema;

pub fn write(call: &ModelCall, body: &mut BodyWriter) -> serde_json::Result<()> {
    let request = call.request;
    let tools = call.tools(|tool| ToolDefinition::Function {
        name: &tool.name,
        description: &tool.description,
        parameters: &tool.parameters,
        // This API is strict unless it is told otherwise.
        strict: call.strict(tool).unwrap_or(false),
    });
    let format = call.format().map(|format| match format {
        Format::Schema { name, schema } => TextFormat::JsonSchema {
            name,
            schema,
            strict: schema.is_strict(),
        },
        Format::Raw(value) => TextFormat::Raw(value),
    });

    body.field("model", &call.target.model)?;
    body.field("input", input(call)?)?;
    body.optional("tools", tools)?;
    body.optional("tool_choice", call.requires_tool().then_some("required"))?;
    body.optional("text", format.map(|format| OneField("format", format)))?;
    body.optional("temperature", request.temperature)?;
    body.optional("top_p", request.top_p)?;
    body.optional("max_output_tokens", request.max_tokens)?;
    body.optional(
        "reasoning",
        call.effort().map(|effort| OneField("effort", effort)),
    )?;
    body.field("store", false)?;
    body.optional("stream", call.stream.then_some(true))
}

fn input<'a>(call: &ModelCall<'a>) -> serde_json::Result<Vec<InputItem<'a>>> {
    let mut items = Vec::with_capacity(call.request.messages.len() + 1);
    // Some models put `instructions` after the input, where no prompt cache covers them.
    if let Some(text) = call.system() {
        items.push(InputItem::Message {
            role: "system",
            content: parts(Some(text.into()), &[]),
            tags: None,
        });
    }
    history::for_each_entry(call, |entry| {
        match entry {
            HistoryEntry::User { text, attachments } => items.push(InputItem::Message {
                role: "user",
                content: parts(text, attachments),
                tags: None,
            }),
            HistoryEntry::Assistant { parts, .. } => {
                items.extend(parts.into_iter().filter_map(item));
                // Reasoning is refused without the item that followed it.
                while matches!(items.last(), Some(InputItem::Opaque(item)) if item["type"] == "reasoning")
                {
                    items.pop();
                }
            }
            HistoryEntry::Result { id, result } => {
                let text = result.content.as_str();
                let output = if result.attachments.is_empty() {
                    Contents::Text(text)
                } else {
                    parts(
                        (!text.is_empty()).then_some(text.into()),
                        &result.attachments,
                    )
                };
                items.push(InputItem::FunctionCallOutput {
                    call_id: id,
                    output,
                });
            }
        }
    })?;
    Ok(items)
}

fn parts<'a>(text: Option<Cow<'a, str>>, attachments: &'a [Attachment]) -> Contents<'a> {
    let text = text.map(|text| Content::InputText { text });
    Contents::Parts(attachments.iter().map(attached).chain(text).collect())
}

/// `output_text` belongs to an output item, which needs its id. Without one, a message takes a
/// string.
fn assistant_text<'a>(text: &'a str, tags: Tags) -> Contents<'a> {
    if tags.is_some_and(|tags| tags.contains_key("id")) {
        Contents::Parts(SmallVec::from([Content::OutputText {
            text,
            annotations: [],
        }]))
    } else {
        Contents::Text(text)
    }
}

fn item(part: TurnPart) -> Option<InputItem> {
    Some(match part {
        TurnPart::Opaque(item) => InputItem::Opaque(item),
        TurnPart::Text {
            text: "",
            tags: None,
        } => return None,
        TurnPart::Text { text, tags } => InputItem::Message {
            role: "assistant",
            content: assistant_text(text, tags),
            tags,
        },
        TurnPart::Call(call) => InputItem::FunctionCall {
            call_id: call.id,
            name: call.name,
            arguments: call.arguments,
            tags: call.tags,
        },
    })
}

fn attached(attachment: &Attachment) -> Content<'_> {
    let url = AttachmentUrl(attachment);
    match attachment.source {
        _ if attachment.is_image() => Content::InputImage {
            image_url: url,
            detail: "auto",
        },
        Source::Base64(_) => Content::InputFile {
            filename: wording::PDF_NAME,
            file_data: url,
        },
        Source::Url(_) => Content::LinkedFile { file_url: url },
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum InputItem<'a> {
    Message {
        role: &'a str,
        content: Contents<'a>,
        #[serde(flatten)]
        tags: Tags<'a>,
    },
    FunctionCall {
        call_id: Cow<'a, str>,
        name: &'a str,
        #[serde(serialize_with = "as_string")]
        arguments: Cow<'a, RawValue>,
        #[serde(flatten)]
        tags: Tags<'a>,
    },
    FunctionCallOutput {
        call_id: Cow<'a, str>,
        output: Contents<'a>,
    },
    #[serde(untagged)]
    Opaque(&'a Value),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Contents<'a> {
    Text(&'a str),
    Parts(SmallVec<Content<'a>, 1>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content<'a> {
    InputText {
        text: Cow<'a, str>,
    },
    OutputText {
        text: &'a str,
        annotations: [(); 0],
    },
    InputImage {
        image_url: AttachmentUrl<'a>,
        detail: &'a str,
    },
    InputFile {
        filename: &'a str,
        file_data: AttachmentUrl<'a>,
    },
    #[serde(rename = "input_file")]
    LinkedFile {
        file_url: AttachmentUrl<'a>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ToolDefinition<'a> {
    Function {
        name: &'a str,
        description: &'a str,
        parameters: &'a WireSchema,
        strict: bool,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum TextFormat<'a> {
    JsonSchema {
        name: &'a str,
        schema: &'a WireSchema,
        strict: bool,
    },
    #[serde(untagged)]
    Raw(&'a Value),
}
