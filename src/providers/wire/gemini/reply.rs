//! A `generateContent` reply. Each event of a stream has the shape of a whole one.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::model::{Finish, Usage};
use crate::providers::wire::loose::{LooseStr, TokenCount, Verbatim, lazy_tree};
use crate::providers::wire::{Flow, NotAReply, ReplyBuilder, ReplyReader, finish};

const SIGNATURE: &str = "thoughtSignature";

#[derive(Default)]
pub struct GeminiReader {
    /// Signed text goes back as the part that it came in, so nothing may be joined to it.
    after_signed_text: bool,
}

impl ReplyReader for GeminiReader {
    fn whole(&mut self, json: &str, builder: &mut ReplyBuilder) -> Result<(), NotAReply> {
        match self.event(json, builder)? {
            Flow::Unknown => Err(NotAReply::Foreign),
            Flow::More | Flow::End => Ok(()),
        }
    }

    fn event(&mut self, data: &str, builder: &mut ReplyBuilder) -> Result<Flow, NotAReply> {
        let response: Response = serde_json::from_str(data)?;
        let is_reply = response.candidates.is_some()
            || response.prompt_feedback.is_some()
            || response.usage_metadata.is_some();
        builder.identify(&response.response_id, &response.model_version);
        if let Some(usage) = response.usage_metadata {
            builder.usage(usage.into());
        }
        if response.error.is_some() {
            return Err(NotAReply::Failed);
        }
        if !is_reply {
            return Ok(Flow::Unknown);
        }

        let feedback = response.prompt_feedback.unwrap_or_default();
        let (reason, message) = (&*feedback.block_reason, &*feedback.block_reason_message);
        if !reason.is_empty() {
            let why = format!("a filter blocked the prompt ({reason}).");
            builder.finish(refusal(&why, message));
        }
        if let Some(candidate) = response.candidates.into_iter().flatten().next() {
            let tree = lazy_tree(data);
            let parts = candidate.content.and_then(|content| content.parts);
            for (index, part) in parts.into_iter().flatten().enumerate() {
                self.part(
                    part,
                    || tree["candidates"][0]["content"]["parts"][index].clone(),
                    builder,
                )?;
            }
            finish(&candidate.finish_reason, &candidate.finish_message, builder)?;
        }
        Ok(Flow::More)
    }
}

impl GeminiReader {
    fn part(
        &mut self,
        part: Part,
        verbatim: impl FnOnce() -> Value,
        builder: &mut ReplyBuilder,
    ) -> Result<(), NotAReply> {
        let signature = &*part.thought_signature;
        match (part.function_call, part.text) {
            (Some(call), _) => {
                builder.call(&call.id, &call.name, call.args.text()?);
                builder.pieces.tag_unless_empty(SIGNATURE, signature);
            }
            (None, LooseStr::Text(text)) if part.thought == Some(true) => {
                if !signature.is_empty() {
                    builder
                        .pieces
                        .push_opaque(json!({"text": text, "thought": true, SIGNATURE: signature}));
                }
                builder.reasoning(text);
            }
            (None, LooseStr::Text(text)) => {
                let is_signed = !signature.is_empty();
                if is_signed || self.after_signed_text {
                    builder.pieces.begin_text();
                }
                self.after_signed_text = is_signed;
                builder.text(text);
                builder.pieces.tag_unless_empty(SIGNATURE, signature);
            }
            (None, LooseStr::Other) => return Err(NotAReply::Foreign),
            (None, LooseStr::Null) => {
                let part = verbatim();
                if part != json!({}) {
                    builder.pieces.push_opaque(part);
                }
            }
        }
        Ok(())
    }
}

fn finish(reason: &str, message: &str, builder: &mut ReplyBuilder) -> Result<(), NotAReply> {
    match finish::parse(reason)? {
        None => {}
        Some(Finish::Refusal(why)) => builder.finish(refusal(&why, message)),
        Some(malformed @ Finish::Malformed(_)) => {
            // The message quotes what the model wrote, which belongs in the turn and not in an
            // error.
            if let Some((_, output)) = message.split_once(": ")
                && builder.is_empty()
            {
                builder.text(output.into());
            }
            builder.finish(malformed);
        }
        Some(finish) => builder.finish(finish),
    }
    Ok(())
}

fn refusal(why: &str, message: &str) -> Finish {
    Finish::Refusal(format!("{why} {message}").trim_end().to_owned())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Response<'a> {
    response_id: LooseStr<'a>,
    model_version: LooseStr<'a>,
    candidates: Option<Vec<Candidate<'a>>>,
    prompt_feedback: Option<Feedback<'a>>,
    usage_metadata: Option<UsageMetadata>,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Feedback<'a> {
    block_reason: LooseStr<'a>,
    block_reason_message: LooseStr<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Candidate<'a> {
    content: Option<Content<'a>>,
    finish_reason: LooseStr<'a>,
    finish_message: LooseStr<'a>,
}

#[derive(Deserialize)]
struct Content<'a> {
    #[serde(borrow)]
    parts: Option<Vec<Part<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Part<'a> {
    text: LooseStr<'a>,
    thought: Option<bool>,
    thought_signature: LooseStr<'a>,
    function_call: Option<FunctionCall<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct FunctionCall<'a> {
    id: LooseStr<'a>,
    name: LooseStr<'a>,
    args: Verbatim<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct UsageMetadata {
    prompt_token_count: TokenCount,
    tool_use_prompt_token_count: TokenCount,
    cached_content_token_count: TokenCount,
    candidates_token_count: TokenCount,
    thoughts_token_count: TokenCount,
    total_token_count: TokenCount,
}

impl From<UsageMetadata> for Usage {
    fn from(wire: UsageMetadata) -> Self {
        let input = wire
            .prompt_token_count
            .0
            .saturating_add(wire.tool_use_prompt_token_count.0);
        let output = wire
            .candidates_token_count
            .0
            .saturating_add(wire.thoughts_token_count.0);
        // The total may hold tokens that no other count does.
        let output = output.max(wire.total_token_count.0.saturating_sub(input));
        Self {
            cached_tokens: wire.cached_content_token_count.0,
            reasoning_tokens: wire.thoughts_token_count.0,
            ..Self::new(input, output)
        }
    }
}
