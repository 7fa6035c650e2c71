//! The JSON of a Responses reply, and of the events of its stream.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::providers::wire::ReplyBuilder;
use crate::providers::wire::loose::{LooseList, LooseStr, Verbatim};
use crate::providers::wire::usage::OpenAiUsage;

/// Gives an item's JSON text. That is seldom needed, and finding it takes a second reading.
pub type RawItem<'f, 'a> = &'f dyn Fn() -> &'a str;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct ResponsesEvent<'a> {
    #[serde(rename = "type")]
    pub kind: LooseStr<'a>,
    pub delta: Verbatim<'a>,
    pub output_index: Option<u64>,
    pub item: Option<&'a RawValue>,
    pub response: Option<&'a RawValue>,
    pub error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Response<'a> {
    pub id: LooseStr<'a>,
    pub model: LooseStr<'a>,
    pub status: LooseStr<'a>,
    pub incomplete_details: Option<Incomplete<'a>>,
    pub output: Option<Vec<OutputItem<'a>>>,
    pub usage: Option<Box<OpenAiUsage>>,
    pub error: Option<IgnoredAny>,
}

impl Response<'_> {
    pub fn report_usage(&self, builder: &mut ReplyBuilder) {
        if let Some(usage) = self.usage.as_deref() {
            builder.usage(usage.into());
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Incomplete<'a> {
    pub reason: LooseStr<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct OutputItem<'a> {
    #[serde(rename = "type")]
    pub kind: LooseStr<'a>,
    pub id: LooseStr<'a>,
    pub status: LooseStr<'a>,
    pub phase: LooseStr<'a>,
    pub content: LooseList<Content<'a>>,
    pub summary: LooseList<Content<'a>>,
    pub encrypted_content: LooseStr<'a>,
    pub call_id: LooseStr<'a>,
    pub name: LooseStr<'a>,
    pub namespace: LooseStr<'a>,
    pub arguments: LooseStr<'a>,
}

/// The JSON text of each item of a response's output.
pub fn raw_items(response: &str) -> Vec<&RawValue> {
    #[derive(Deserialize)]
    struct RawResponse<'a> {
        #[serde(borrow)]
        output: Vec<&'a RawValue>,
    }
    serde_json::from_str(response).map_or(Vec::new(), |raw: RawResponse| raw.output)
}

/// A call's arguments. Where a server sent an object in place of a string, `item` is read again.
pub fn arguments<'a>(
    parsed: LooseStr<'a>,
    item: RawItem<'_, 'a>,
) -> serde_json::Result<Cow<'a, str>> {
    #[derive(Deserialize)]
    struct RawCall<'a> {
        #[serde(borrow)]
        arguments: Verbatim<'a>,
    }
    if parsed.is_other() {
        return serde_json::from_str::<RawCall>(item())?.arguments.text();
    }
    Ok(parsed.into_text())
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Content<'a> {
    #[serde(rename = "type")]
    pub kind: LooseStr<'a>,
    pub text: LooseStr<'a>,
    pub refusal: LooseStr<'a>,
}
