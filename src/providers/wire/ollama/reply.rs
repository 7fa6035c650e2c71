//! An `/api/chat` reply. Each line of a stream has the shape of a whole one.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::model::Usage;
use crate::providers::wire::field::{Count, Field, Verbatim};
use crate::providers::wire::{Draft, Flow, NotAReply, Reader};

pub struct OllamaReader;

impl Reader for OllamaReader {
    fn whole(&mut self, json: &str, draft: &mut Draft) -> Result<(), NotAReply> {
        match self.event(json, draft)? {
            Flow::End => Ok(()),
            Flow::More => Err(NotAReply::CutShort),
            Flow::Unknown => Err(NotAReply::Foreign),
        }
    }

    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, NotAReply> {
        let response: Response = serde_json::from_str(data)?;
        if response.error.is_some() {
            return Err(NotAReply::Failed);
        }
        let Some(is_done) = response.done else {
            return Ok(Flow::Unknown);
        };
        let message = response.message.unwrap_or_default();
        draft.identify("", &response.model);
        draft.reasoning(message.thinking.into_text());
        draft.text(message.content.unwrap_or_default().into());
        for ToolCall { id, function } in message.tool_calls.into_iter().flatten() {
            draft.call(&id, &function.name, function.arguments.text()?);
        }
        if !is_done {
            return Ok(Flow::More);
        }
        let usage = Usage::new(response.prompt_eval_count.0, response.eval_count.0);
        draft.usage(Some(usage));
        draft.finish_reason(&response.done_reason)?;
        Ok(Flow::End)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Response<'a> {
    model: Field<'a>,
    message: Option<Message<'a>>,
    done: Option<bool>,
    done_reason: Field<'a>,
    prompt_eval_count: Count,
    eval_count: Count,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    content: Option<String>,
    thinking: Field<'a>,
    tool_calls: Option<Vec<ToolCall<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ToolCall<'a> {
    id: Field<'a>,
    function: Function<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Function<'a> {
    name: Field<'a>,
    arguments: Verbatim<'a>,
}
