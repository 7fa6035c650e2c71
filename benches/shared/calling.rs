//! The floor and formwork as contenders for a call over loopback.

use formwork::providers::{Preset, Provider};
use formwork::{Agent, Answer};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::runtime::Runtime;

use super::floor::Floor;
use super::measure::Contender;
use super::server::Server;
use super::workload::{API_KEY, MODEL, Output, PROMPT};
use super::{Api, Fallible};

/// An agent that treats the server as the vendor whose API this is.
pub fn agent(api: Api, server: &Server) -> Fallible<Agent> {
    let mut preset = Preset::named(match api {
        Api::Chat => "openai-chat",
        Api::Responses => "openai-responses",
        Api::Messages => "anthropic",
        Api::Gemini => "gemini",
    })?;
    // At any address but its own, an OpenAI preset stands for an unknown server, which is asked
    // differently.
    preset.base_url.clone_from(&server.url);
    let provider = Provider::builder(preset, MODEL)
        .base_url(&server.url)
        .api_key(API_KEY)
        .build()?;
    Ok(Agent::new(provider))
}

/// The value of an answer that was right as it came. A row would time something else if its reply
/// were corrected or mended.
pub fn untouched<T>(answer: Answer<T>) -> Fallible<T> {
    match (answer.attempts, answer.repairs.first()) {
        (1, None) => Ok(answer.output),
        (attempts, repair) => Err(format!("{attempts} attempts, first repair: {repair:?}").into()),
    }
}

/// The floor, then formwork, asking Chat Completions for a `T`.
///
/// The server must be new, since the floor copies its first request. The floor serializes that on
/// each call, all but the `response_format`.
pub fn whole_call<'a, T: Output>(
    runtime: &'a Runtime,
    server: &mut Server,
    expected: &T,
) -> Fallible<[Contender<'a>; 2]> {
    let agent = agent(Api::Chat, server)?;
    let run = async move || untouched(agent.run::<T>(PROMPT).await?);
    runtime.block_on(run())?;

    let sent = server.first_request()?;
    let Format { response_format } = serde_json::from_slice(&sent.body)?;
    if serde_json::to_vec(&ChatRequest::new(&response_format))? != sent.body {
        return Err("the floor's request differs from formwork's".into());
    }
    let floor = Floor::like(&sent, Api::Chat, server)?;
    let call = async move || floor.call::<T>(&ChatRequest::new(&response_format)).await;

    let is_right = |value: &T| value == expected;
    Ok([
        Contender::awaited("floor", runtime, is_right, call),
        Contender::awaited("formwork", runtime, is_right, run),
    ])
}

#[derive(Deserialize)]
struct Format {
    response_format: Box<RawValue>,
}

#[derive(Serialize)]
struct ChatRequest<'a> {
    model: &'a str,
    messages: [ChatMessage<'a>; 1],
    response_format: &'a RawValue,
}

#[derive(Serialize)]
struct ChatMessage<'a> {
    role: &'a str,
    content: &'a str,
}

impl<'a> ChatRequest<'a> {
    fn new(response_format: &'a RawValue) -> Self {
        Self {
            model: MODEL,
            messages: [ChatMessage {
                role: "user",
                content: PROMPT,
            }],
            response_format,
        }
    }
}
