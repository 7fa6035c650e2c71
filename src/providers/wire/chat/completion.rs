//! The JSON of a Chat Completions reply, or of one event of a stream.
//!
//! A stream has an event for every token, so what is large or rare is boxed to keep these small.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::providers::wire::loose::LooseStr;
use crate::providers::wire::usage::OpenAiUsage;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Completion<'a> {
    pub id: LooseStr<'a>,
    pub model: LooseStr<'a>,
    pub choices: Option<Vec<Choice<'a>>>,
    object: LooseStr<'a>,
    usage: Option<Box<OpenAiUsage>>,
    error: Option<IgnoredAny>,
    x_groq: Option<GroqExtras>,
    base_resp: Option<MiniMaxStatus>,
}

impl Completion<'_> {
    pub fn usage(&self) -> Option<&OpenAiUsage> {
        match &self.usage {
            Some(usage) => Some(usage),
            None => self.x_groq.as_ref()?.usage.as_deref(),
        }
    }

    /// Whether it reports an error outside its choices, in any vendor's way.
    pub fn has_failed(&self) -> bool {
        self.error.is_some()
            || &*self.object == "error"
            || matches!(&self.x_groq, Some(groq) if groq.error.is_some())
            || matches!(&self.base_resp, Some(status) if status.status_code != 0)
    }
}

#[derive(Deserialize)]
struct GroqExtras {
    usage: Option<Box<OpenAiUsage>>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct MiniMaxStatus {
    #[serde(default)]
    status_code: i64,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Choice<'a> {
    pub index: Option<i64>,
    pub message: Option<Box<ReplyMessage<'a>>>,
    pub delta: Option<Box<ReplyMessage<'a>>>,
    pub finish_reason: LooseStr<'a>,
    pub native_finish_reason: LooseStr<'a>,
    pub error: Option<IgnoredAny>,
}

impl<'a> Choice<'a> {
    pub fn is_first(&self) -> bool {
        self.index.unwrap_or(0) == 0
    }

    /// What the choice adds to the reply. An event may also hold all the text so far as `message`.
    pub fn addition(&mut self) -> Option<&mut ReplyMessage<'a>> {
        self.delta.as_deref_mut().or(self.message.as_deref_mut())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct ReplyMessage<'a> {
    pub content: LooseStr<'a>,
    /// The content, where it is a list of typed parts. The `verbatim` module fills this in.
    #[serde(skip)]
    pub parts: Vec<Value>,
    pub refusal: LooseStr<'a>,
    pub reasoning: LooseStr<'a>,
    pub reasoning_content: LooseStr<'a>,
    pub reasoning_details: Option<Vec<Value>>,
    pub extra_content: Option<Box<Value>>,
    pub thought_signature: Option<Box<Value>>,
    pub tool_calls: Option<Vec<CallFragment<'a>>>,
    pub function_call: Option<Box<Function<'a>>>,
    pub error: Option<IgnoredAny>,
}

impl<'a> ReplyMessage<'a> {
    /// The calls, or the one call of the API's older form.
    pub fn take_calls(&mut self) -> Vec<CallFragment<'a>> {
        let calls = self.tool_calls.take().unwrap_or_default();
        match self.function_call.take() {
            Some(function) if calls.is_empty() => vec![CallFragment {
                function: Some(*function),
                ..CallFragment::default()
            }],
            _ => calls,
        }
    }
}

/// A call, or a piece of one.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct CallFragment<'a> {
    pub index: Option<i64>,
    pub id: LooseStr<'a>,
    pub function: Option<Function<'a>>,
    pub extra_content: Option<Box<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Function<'a> {
    pub name: LooseStr<'a>,
    pub arguments: LooseStr<'a>,
}
