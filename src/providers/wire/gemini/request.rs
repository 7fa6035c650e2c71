//! A `generateContent` request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use smallvec::SmallVec;

use crate::model::{Attachment, Effort, Format, Source};
use crate::providers::cloud::Cloud;
use crate::providers::wire::ModelCall;
use crate::providers::wire::body::{BodyWriter, OneField};
use crate::providers::wire::history::{self, HistoryEntry, TurnPart, TurnParts};
use crate::providers::wire::pieces::Tags;
use crate::schema::WireSchema;

/// What Google documents as the signature of a call that another model made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub fn write(call: &ModelCall, body: &mut BodyWriter) -> serde_json::Result<()> {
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
        top_p: request.top_p,
        seed: request.seed,
        stop_sequences: call.stop(),
        max_output_tokens: request.max_tokens,
        thinking_config: thinking(call),
    };
    let any_call = OneField("functionCallingConfig", OneField("mode", "ANY"));

    body.optional(
        "systemInstruction",
        call.system()
            .map(|text| OneField("parts", [OneField("text", text)])),
    )?;
    body.field("contents", contents(call)?)?;
    body.optional(
        "tools",
        declarations.map(|all| [OneField("functionDeclarations", all)]),
    )?;
    body.optional("toolConfig", call.requires_tool().then_some(any_call))?;
    body.optional("generationConfig", (!config.is_empty()).then_some(config))
}

fn thinking(call: &ModelCall) -> Option<Thinking> {
    Some(match (call.effort()?, call.thinking_budget()) {
        (Effort::None, _) => Thinking::ThinkingBudget(0),
        (_, Some(budget)) => Thinking::ThinkingBudget(budget),
        (level, None) => Thinking::ThinkingLevel(level),
    })
}

fn contents<'a>(call: &ModelCall<'a>) -> serde_json::Result<Vec<Content<'a>>> {
    // Vertex has refused `id` as an unknown field. It pairs calls and results by their order.
    let takes_ids = call.target.preset.cloud != Some(Cloud::Vertex);
    let mut contents = Vec::<Content>::with_capacity(call.request.messages.len());
    history::for_each_entry(call, |entry| {
        match entry {
            HistoryEntry::User { text, attachments } => {
                let text = text.map(|text| WirePart::Text { text, tags: None });
                contents.push(Content {
                    role: "user",
                    parts: attachments.iter().map(attached).chain(text).collect(),
                });
            }
            HistoryEntry::Assistant { parts, .. } => contents.push(Content {
                role: "model",
                parts: model_parts(parts, takes_ids),
            }),
            HistoryEntry::Result { id, result } => {
                let response = OneField(
                    if result.is_error { "error" } else { "output" },
                    result.content.as_str(),
                );
                let part = WirePart::FunctionResponse {
                    id: takes_ids.then_some(id),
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
                        parts: [part].into(),
                    }),
                }
            }
        }
    })?;
    Ok(contents)
}

fn model_parts(parts: TurnParts, takes_ids: bool) -> WireParts {
    let mut is_first_call = true;
    let mut written = WireParts::new();
    for part in parts {
        match part {
            TurnPart::Opaque(part) => written.push(WirePart::Opaque(part)),
            TurnPart::Text {
                text: "",
                tags: None,
            } => {}
            TurnPart::Text { text, tags } => written.push(WirePart::Text {
                text: text.into(),
                tags,
            }),
            TurnPart::Call(call) => {
                // Only the first call of a turn is signed.
                let lacks_signature = is_first_call && call.tags.is_none();
                is_first_call = false;
                written.push(WirePart::Call {
                    function_call: FunctionCall {
                        id: takes_ids.then_some(call.id),
                        name: call.name,
                        args: call.arguments,
                    },
                    thought_signature: lacks_signature.then_some(NO_SIGNATURE),
                    tags: call.tags,
                });
            }
        }
    }
    written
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
    parts: WireParts<'a>,
}

/// Most turns are one text, which then takes no allocation.
type WireParts<'a> = SmallVec<WirePart<'a>, 1>;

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
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<Cow<'a, str>>,
        name: &'a str,
        response: OneField<&'a str>,
    },
    #[serde(untagged)]
    Text {
        text: Cow<'a, str>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Cow<'a, str>>,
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
    top_p: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stop_sequences: Option<&'a [String]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking_config: Option<Thinking>,
}

impl GenerationConfig<'_> {
    fn is_empty(&self) -> bool {
        self.response_json_schema.is_none()
            && self.temperature.is_none()
            && self.top_p.is_none()
            && self.seed.is_none()
            && self.stop_sequences.is_none()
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
