//! A `generateContent` reply. Each event of a stream has the shape of a whole one.

use std::mem;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::model::{Finish, Usage};
use crate::providers::wire::field::{Count, Field, RawArguments, lazy_tree};
use crate::providers::wire::{Draft, Flow, NotAReply, Reader};

const SIGNATURE: &str = "thoughtSignature";

#[derive(Default)]
pub struct GeminiReader {
    /// Signed text goes back as the part that it came in, so nothing may be joined to it.
    after_signed_text: bool,
}

impl Reader for GeminiReader {
    fn whole(&mut self, json: &str, draft: &mut Draft) -> Result<(), NotAReply> {
        let response: Response = serde_json::from_str(json)?;
        let is_reply = response.candidates.is_some()
            || response.prompt_feedback.is_some()
            || response.usage_metadata.is_some();
        self.response(response, json, draft)?;
        if is_reply {
            Ok(())
        } else {
            Err(NotAReply::Foreign)
        }
    }

    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, NotAReply> {
        self.response(serde_json::from_str(data)?, data, draft)
            .map(|()| Flow::More)
    }
}

impl GeminiReader {
    fn response(
        &mut self,
        response: Response,
        json: &str,
        draft: &mut Draft,
    ) -> Result<(), NotAReply> {
        if response.error.is_some() {
            return Err(NotAReply::Failed);
        }
        draft.identify(&response.response_id, &response.model_version);
        draft.usage(response.usage_metadata);
        if let Some(feedback) = response
            .prompt_feedback
            .filter(|feedback| !feedback.block_reason.is_empty())
        {
            draft.finish(blocked(
                "the prompt",
                &feedback.block_reason,
                &feedback.block_reason_message,
            ));
        }
        if let Some(candidate) = response.candidates.into_iter().flatten().next() {
            let tree = lazy_tree(json);
            let parts = candidate
                .content
                .and_then(|content| content.parts)
                .unwrap_or_default();
            for (index, part) in parts.into_iter().enumerate() {
                self.part(
                    part,
                    || tree["candidates"][0]["content"]["parts"][index].clone(),
                    draft,
                );
            }
            finish(&candidate.finish_reason, &candidate.finish_message, draft);
        }
        Ok(())
    }

    fn part(&mut self, part: Part, verbatim: impl FnOnce() -> Value, draft: &mut Draft) {
        let signature = &*part.thought_signature;
        match (part.function_call, part.text) {
            (Some(call), _) => {
                draft.call(&call.id, &call.name, call.args.text());
                draft.layout.tag_unless_empty(SIGNATURE, signature);
            }
            (None, Field::Text(text)) if part.thought == Some(true) => {
                if !signature.is_empty() {
                    draft
                        .layout
                        .push_opaque(json!({"text": text, "thought": true, SIGNATURE: signature}));
                }
                draft.reasoning(text);
            }
            (None, Field::Text(text)) => {
                if mem::replace(&mut self.after_signed_text, !signature.is_empty())
                    || !signature.is_empty()
                {
                    draft.layout.begin_text();
                }
                draft.text(text);
                draft.layout.tag_unless_empty(SIGNATURE, signature);
            }
            (None, _) => {
                if let Some(part) = Some(verbatim()).filter(|part| *part != json!({})) {
                    draft.layout.push_opaque(part);
                }
            }
        }
    }
}

const FILTERS: [&str; 7] = [
    "SAFETY",
    "RECITATION",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "MODEL_ARMOR",
    "ESCALATION",
];

fn finish(reason: &str, message: &str, draft: &mut Draft) {
    let finish = match reason {
        "" | "FINISH_REASON_UNSPECIFIED" => return,
        "STOP" => Finish::Stop,
        "MAX_TOKENS" | "CONTINUATION" => Finish::Length,
        _ if FILTERS.iter().any(|filter| reason.ends_with(filter)) => {
            blocked("the reply", reason, message)
        }
        _ if reason.starts_with("MALFORMED_") || reason == "UNEXPECTED_TOOL_CALL" => {
            // The message quotes what the model wrote, which belongs in the turn and not in an error.
            if let Some((_, output)) = message.split_once(": ").filter(|_| draft.turn().is_empty())
            {
                draft.text(output.into());
            }
            Finish::Malformed(format!(
                "the vendor could not read the model's output ({reason})"
            ))
        }
        other => Finish::Interrupted(other.to_owned()),
    };
    draft.finish(finish);
}

fn blocked(what: &str, reason: &str, message: &str) -> Finish {
    Finish::Refusal(
        format!("a filter blocked {what} ({reason}). {message}")
            .trim_end()
            .to_owned(),
    )
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Response<'a> {
    response_id: Field<'a>,
    model_version: Field<'a>,
    candidates: Option<Vec<Candidate<'a>>>,
    prompt_feedback: Option<Feedback<'a>>,
    usage_metadata: Option<WireUsage>,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Feedback<'a> {
    block_reason: Field<'a>,
    block_reason_message: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Candidate<'a> {
    content: Option<Content<'a>>,
    finish_reason: Field<'a>,
    finish_message: Field<'a>,
}

#[derive(Deserialize)]
struct Content<'a> {
    #[serde(borrow)]
    parts: Option<Vec<Part<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Part<'a> {
    text: Field<'a>,
    thought: Option<bool>,
    thought_signature: Field<'a>,
    function_call: Option<FunctionCall<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct FunctionCall<'a> {
    id: Field<'a>,
    name: Field<'a>,
    args: RawArguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireUsage {
    prompt_token_count: Count,
    tool_use_prompt_token_count: Count,
    cached_content_token_count: Count,
    candidates_token_count: Count,
    thoughts_token_count: Count,
}

impl From<WireUsage> for Usage {
    fn from(wire: WireUsage) -> Self {
        let input = wire
            .prompt_token_count
            .0
            .saturating_add(wire.tool_use_prompt_token_count.0);
        let output = wire
            .candidates_token_count
            .0
            .saturating_add(wire.thoughts_token_count.0);
        Self {
            cached_tokens: wire.cached_content_token_count.0,
            reasoning_tokens: wire.thoughts_token_count.0,
            ..Self::new(input, output)
        }
    }
}
