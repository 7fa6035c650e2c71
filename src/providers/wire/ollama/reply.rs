//! An `/api/chat` reply. Each line of a stream has the shape of a whole one.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::model::Usage;
use crate::providers::wire::loose::{LooseStr, TokenCount, Verbatim};
use crate::providers::wire::{Flow, NotAReply, ReplyBuilder, ReplyReader};

pub struct OllamaReader;

impl ReplyReader for OllamaReader {
    fn whole(&mut self, json: &str, builder: &mut ReplyBuilder) -> Result<(), NotAReply> {
        match self.event(json, builder)? {
            Flow::End => Ok(()),
            Flow::More => Err(NotAReply::CutShort),
            Flow::Unknown => Err(NotAReply::Foreign),
        }
    }

    fn event(&mut self, data: &str, builder: &mut ReplyBuilder) -> Result<Flow, NotAReply> {
        let response: Response = serde_json::from_str(data)?;
        if response.error.is_some() {
            return Err(NotAReply::Failed);
        }
        let Some(is_done) = response.done else {
            return Ok(Flow::Unknown);
        };
        let message = response.message.unwrap_or_default();
        builder.identify("", &response.model);
        builder.reasoning(message.thinking.into_text());
        builder.text(message.content.unwrap_or_default().into());
        for ReplyToolCall { id, function } in message.tool_calls.into_iter().flatten() {
            builder.call(&id, &function.name, function.arguments.text()?);
        }
        if !is_done {
            return Ok(Flow::More);
        }
        let usage = Usage::new(response.prompt_eval_count.0, response.eval_count.0);
        builder.usage(usage);
        builder.finish_reason(&response.done_reason)?;
        Ok(Flow::End)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Response<'a> {
    model: LooseStr<'a>,
    message: Option<ReplyMessage<'a>>,
    done: Option<bool>,
    done_reason: LooseStr<'a>,
    prompt_eval_count: TokenCount,
    eval_count: TokenCount,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ReplyMessage<'a> {
    content: Option<String>,
    thinking: LooseStr<'a>,
    tool_calls: Option<Vec<ReplyToolCall<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ReplyToolCall<'a> {
    id: LooseStr<'a>,
    function: Function<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Function<'a> {
    name: LooseStr<'a>,
    arguments: Verbatim<'a>,
}
