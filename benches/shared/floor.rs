//! The least that gets a typed answer over HTTP: reqwest and serde_json, with no checks.
//!
//! A floor posts to the path that formwork used, with the same headers. It serializes its body on
//! each call, reads the reply into borrowing structs that skip all but the answer, and calls
//! `from_str` on that.

use std::borrow::Cow;

use reqwest::header::{HeaderMap, HeaderName};
use reqwest::{Client, Url};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::from_str;
use serde_json::value::RawValue;

use super::server::{Request, Server};
use super::{Api, Fallible};

pub struct Floor {
    api: Api,
    client: Client,
    url: Url,
}

impl Floor {
    /// A floor with the path and the headers of this request.
    pub fn like(request: &Request, api: Api, server: &Server) -> Fallible<Self> {
        let mut headers = HeaderMap::new();
        for (name, value) in &request.headers {
            if !["host", "content-length"].contains(&name.as_str()) {
                headers.insert(name.parse::<HeaderName>()?, value.parse()?);
            }
        }
        let client = Client::builder()
            .no_proxy()
            .default_headers(headers)
            .build()?;
        Ok(Self {
            api,
            client,
            url: format!("{}{}", server.url, request.path).parse()?,
        })
    }

    pub async fn call<T: DeserializeOwned>(&self, body: &impl Serialize) -> Fallible<T> {
        let reply = self.post(body).await?.bytes().await?;
        let answer = answer(self.api, str::from_utf8(&reply)?)?;
        Ok(from_str(&answer.ok_or("the reply holds no answer")?)?)
    }

    /// Joins the deltas and parses once at the end, so it gives no partial values.
    pub async fn stream<T: DeserializeOwned>(&self, body: &impl Serialize) -> Fallible<T> {
        let mut response = self.post(body).await?;
        let mut unread = Vec::new();
        let mut answer = String::new();
        while let Some(bytes) = response.chunk().await? {
            unread.extend_from_slice(&bytes);
            let whole_lines = unread
                .iter()
                .rposition(|&byte| byte == b'\n')
                .map_or(0, |last| last + 1);
            for line in str::from_utf8(&unread[..whole_lines])?.lines() {
                if let Some(data) = line.strip_prefix("data: ")
                    && data != "[DONE]"
                {
                    answer.push_str(&delta(self.api, data)?.unwrap_or_default());
                }
            }
            unread.drain(..whole_lines);
        }
        Ok(from_str(&answer)?)
    }

    async fn post(&self, body: &impl Serialize) -> Fallible<reqwest::Response> {
        let request = self
            .client
            .post(self.url.clone())
            .body(serde_json::to_vec(body)?);
        Ok(request.send().await?.error_for_status()?)
    }
}

fn answer(api: Api, reply: &str) -> serde_json::Result<Option<Cow<'_, str>>> {
    Ok(match api {
        Api::Chat => from_str::<Completion>(reply)?.answer(),
        Api::Responses => {
            let Response { output: [item] } = from_str(reply)?;
            item.content
                .and_then(|[block]| block.answer())
                .or(item.arguments.map(|text| text.0))
        }
        Api::Messages => {
            let Message { content: [block] } = from_str(reply)?;
            block.answer()
        }
        Api::Gemini => {
            let Generated {
                candidates: [candidate],
            } = from_str(reply)?;
            let [part] = candidate.content.parts;
            part.text
                .map(|text| text.0)
                .or(part.call.map(|call| call.args.get().into()))
        }
    })
}

fn delta(api: Api, event: &str) -> serde_json::Result<Option<Cow<'_, str>>> {
    Ok(match api {
        Api::Chat | Api::Gemini => answer(api, event)?,
        Api::Responses => from_str::<Event<Text>>(event)?.delta.map(|text| text.0),
        Api::Messages => from_str::<Event<Block>>(event)?
            .delta
            .and_then(Block::answer),
    })
}

/// serde borrows a `Cow` only where it is a field's whole type.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct Event<T> {
    delta: Option<T>,
}

#[derive(Deserialize)]
struct Completion<'a> {
    #[serde(borrow)]
    choices: [Choice<'a>; 1],
}

impl<'a> Completion<'a> {
    fn answer(self) -> Option<Cow<'a, str>> {
        let [Choice { message }] = self.choices;
        message
            .content
            .or(message.tool_calls.map(|[call]| call.function.arguments))
            .map(|text| text.0)
    }
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow, alias = "delta")]
    message: ChatMessage<'a>,
}

#[derive(Deserialize)]
struct ChatMessage<'a> {
    #[serde(borrow)]
    content: Option<Text<'a>>,
    tool_calls: Option<[ToolCall<'a>; 1]>,
}

#[derive(Deserialize)]
struct ToolCall<'a> {
    #[serde(borrow)]
    function: Function<'a>,
}

#[derive(Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    arguments: Text<'a>,
}

#[derive(Deserialize)]
struct Response<'a> {
    #[serde(borrow)]
    output: [Item<'a>; 1],
}

#[derive(Deserialize)]
struct Item<'a> {
    #[serde(borrow)]
    content: Option<[Block<'a>; 1]>,
    arguments: Option<Text<'a>>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: [Block<'a>; 1],
}

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(borrow)]
    text: Option<Text<'a>>,
    input: Option<&'a RawValue>,
}

impl<'a> Block<'a> {
    fn answer(self) -> Option<Cow<'a, str>> {
        self.text
            .map(|text| text.0)
            .or(self.input.map(|input| input.get().into()))
    }
}

#[derive(Deserialize)]
struct Generated<'a> {
    #[serde(borrow)]
    candidates: [Candidate<'a>; 1],
}

#[derive(Deserialize)]
struct Candidate<'a> {
    #[serde(borrow)]
    content: Parts<'a>,
}

#[derive(Deserialize)]
struct Parts<'a> {
    #[serde(borrow)]
    parts: [Part<'a>; 1],
}

#[derive(Deserialize)]
struct Part<'a> {
    #[serde(borrow)]
    text: Option<Text<'a>>,
    #[serde(rename = "functionCall")]
    call: Option<FunctionCall<'a>>,
}

#[derive(Deserialize)]
struct FunctionCall<'a> {
    #[serde(borrow)]
    args: &'a RawValue,
}
