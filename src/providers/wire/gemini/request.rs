//! A `generateContent` request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::{Attachment, Effort, Format, Source};
use crate::providers::wire::Call;
use crate::providers::wire::body::{Body, Under};
use crate::providers::wire::echo::Tags;
use crate::providers::wire::history::{self, Entry, Part};
use crate::schema::WireSchema;

/// What Google documents as the signature of a call that another model made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub fn write(call: &Call, body: &mut Body) -> serde_json::Result<()> {
    let request = call.request;
    let declarations = call.tools(|tool| Declaration {
        name: &tool.name,
        description: &tool.description,
        parameters_json_schema: &tool.parameters,
    });
    let config = GenerationConfig {
        response_mime_type: call.format().map(|_| "application/json"),
        response_json_schema: call.format().map(|format| match format {
            Format::Schema { schema, .. } => ResponseSchema::Lowered(schema),
            Format::Raw(value) => ResponseSchema::Raw(value),
        }),
        temperature: request.temperature,
        max_output_tokens: request.max_tokens,
        thinking_config: request.reasoning_effort.map(|effort| match effort {
            Effort::None => Thinking::ThinkingBudget(0),
            level => Thinking::ThinkingLevel(level),
        }),
    };
    let any_call = Under("functionCallingConfig", Under("mode", "ANY"));

    body.optional(
        "systemInstruction",
        call.system()
            .map(|text| Under("parts", [Under("text", text)])),
    )?;
    body.field("contents", contents(call)?)?;
    body.optional(
        "tools",
        declarations.map(|all| [Under("functionDeclarations", all)]),
    )?;
    body.optional("toolConfig", call.requires_tool().then_some(any_call))?;
    body.optional("generationConfig", (!config.is_empty()).then_some(config))
}

fn contents<'a>(call: &Call<'a>) -> serde_json::Result<Vec<Content<'a>>> {
    let mut contents = Vec::<Content>::with_capacity(call.request.messages.len());
    for entry in history::entries(call)? {
        match entry {
            Entry::User { text, attachments } => {
                let text = text.map(|text| WirePart::Text { text, tags: None });
                contents.push(Content {
                    role: "user",
                    parts: attachments.iter().map(attached).chain(text).collect(),
                });
            }
            Entry::Assistant { parts, .. } => contents.push(Content {
                role: "model",
                parts: model_parts(parts),
            }),
            Entry::Result { id, result } => {
                let response = Under(
                    if result.is_error { "error" } else { "output" },
                    result.content.as_str(),
                );
                let part = WirePart::FunctionResponse {
                    id,
                    name: history::tool_name(&result.name),
                    response,
                };
                // The results of one turn's calls must share one turn.
                match contents.last_mut().map(|last| &mut last.parts) {
                    Some(parts) if matches!(parts[..], [WirePart::FunctionResponse { .. }, ..]) => {
                        parts.push(part)
                    }
                    _ => contents.push(Content {
                        role: "user",
                        parts: vec![part],
                    }),
                }
            }
        }
    }
    Ok(contents)
}

fn model_parts(parts: Vec<Part>) -> Vec<WirePart> {
    // Only the first call of a turn is signed.
    let mut placeholder = Some(NO_SIGNATURE);
    let spell = |part| match part {
        Part::Opaque(part) => Some(WirePart::Opaque(part)),
        Part::Text {
            text: "",
            tags: None,
        } => None,
        Part::Text { text, tags } => Some(WirePart::Text { text, tags }),
        Part::Call {
            id,
            name,
            arguments,
            tags,
        } => Some(WirePart::Call {
            function_call: FunctionCall {
                id,
                name,
                args: arguments,
            },
            thought_signature: placeholder.take().filter(|_| tags.is_none()),
            tags,
        }),
    };
    parts.into_iter().filter_map(spell).collect()
}

fn attached(attachment: &Attachment) -> WirePart<'_> {
    let mime_type = &attachment.media_type;
    match &attachment.source {
        Source::Base64(data) => WirePart::InlineData { mime_type, data },
        Source::Url(file_uri) => WirePart::FileData {
            mime_type,
            file_uri,
        },
    }
}

#[derive(Serialize)]
struct Content<'a> {
    role: &'a str,
    parts: Vec<WirePart<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum WirePart<'a> {
    InlineData {
        mime_type: &'a str,
        data: &'a str,
    },
    FileData {
        mime_type: &'a str,
        file_uri: &'a str,
    },
    FunctionResponse {
        id: Cow<'a, str>,
        name: &'a str,
        response: Under<&'a str>,
    },
    #[serde(untagged)]
    Text {
        text: &'a str,
        #[serde(flatten)]
        tags: Tags<'a>,
    },
    #[serde(untagged)]
    Call {
        function_call: FunctionCall<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        thought_signature: Option<&'a str>,
        #[serde(flatten)]
        tags: Tags<'a>,
    },
    #[serde(untagged)]
    Opaque(&'a Value),
}

#[derive(Serialize)]
struct FunctionCall<'a> {
    id: Cow<'a, str>,
    name: &'a str,
    args: Cow<'a, RawValue>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Declaration<'a> {
    name: &'a str,
    description: &'a str,
    parameters_json_schema: &'a WireSchema,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct GenerationConfig<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    response_mime_type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_json_schema: Option<ResponseSchema<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking_config: Option<Thinking>,
}

impl GenerationConfig<'_> {
    fn is_empty(&self) -> bool {
        self.response_json_schema.is_none()
            && self.temperature.is_none()
            && self.max_output_tokens.is_none()
            && self.thinking_config.is_none()
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum ResponseSchema<'a> {
    Lowered(&'a WireSchema),
    Raw(&'a Value),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Thinking {
    ThinkingBudget(u32),
    ThinkingLevel(Effort),
}
