//! The adapters, through `ChatModel` and over real HTTP.

mod chat;
mod cost;
mod failures;
mod gemini;
mod history;
mod messages;
mod responses;
mod runs;
mod setup;
mod streams;

use formwork::model::{
    Attachment, ChatModel, Chunk, Effort, Format, Message, ModelError, Reply, Request, ToolChoice,
    ToolResult, ToolSpec, Usage,
};
use formwork::providers::{Preset, Provider, ProviderBuilder};
use formwork::{Dialect, Schema, WireSchema};
use futures_util::TryStreamExt;
use serde_json::{Value, json};

use crate::server::{Response, Server};

const KEY: &str = "sk-not-for-logs";

/// The shape of every schema in these tests.
fn shape() -> Value {
    json!({"type": "object", "properties": {}, "required": [], "additionalProperties": false})
}

fn wire_schema(strict: bool) -> WireSchema {
    Schema::from_value(shape()).unwrap().lowered(if strict {
        Dialect::OpenAi
    } else {
        Dialect::Plain
    })
}

fn format(strict: bool) -> Option<Format> {
    Some(Format::Schema {
        name: "card".into(),
        schema: wire_schema(strict),
    })
}

fn tool(name: &str) -> ToolSpec {
    ToolSpec::new(name, "Does it.", wire_schema(true))
}

/// A vendor's own preset, served by `server`.
fn builder(vendor: &str, server: &Server) -> ProviderBuilder {
    let mut preset = Preset::named(vendor).unwrap();
    preset.base_url = server.url().into();
    Provider::builder(preset, "m")
        .base_url(server.url())
        .api_key(KEY)
}

fn model(vendor: &str, server: &Server) -> Provider {
    builder(vendor, server).build().unwrap()
}

fn hello() -> Request {
    Request::new("Hi.")
}

/// A request that sets everything.
fn full_request() -> Request {
    let attachments = vec![
        Attachment::bytes("image/png", "png"),
        Attachment::url("image/png", "https://example.com/a.png"),
        Attachment::bytes("application/pdf", "pdf"),
    ];
    let mut request = hello();
    request.messages = vec![Message::user_with("Look.", attachments)];
    let mut reply = Reply::text("On it.")
        .with_tool_call("find", r#"{"a":1}"#)
        .with_tool_call("find", "{}");
    reply.turn.tool_calls[0].id = "call_1".into();
    reply.turn.tool_calls[1].id = "call_2".into();
    follow(&mut request, reply);
    request.system = Some("Be brief.".into());
    request.tools = vec![tool("find")];
    request.tool_choice = ToolChoice::Required;
    request.response_format = format(true);
    request.temperature = Some(0.5);
    request.max_tokens = Some(99);
    request.reasoning_effort = Some(Effort::Low);
    request
}

/// Adds a reply to the conversation, by way of storage. Its first call succeeds and any other fails.
fn follow(request: &mut Request, reply: Reply) {
    let stored = serde_json::to_string(&Message::Assistant(reply.turn.clone())).unwrap();
    request
        .messages
        .push(serde_json::from_str(&stored).unwrap());
    for (index, call) in reply.turn.tool_calls.into_iter().enumerate() {
        let result = if index == 0 {
            ToolResult::new(&call, "Found.")
        } else {
            ToolResult::error(&call, "No.")
        };
        request.messages.push(Message::Tool(result));
    }
}

/// The body that `vendor` is sent for this request.
async fn sent(vendor: &str, request: &Request) -> Value {
    let server = Server::script([Response::json("").status(400)]).await;
    assert_eq!(
        model(vendor, &server)
            .chat(request)
            .await
            .unwrap_err()
            .status(),
        Some(400)
    );
    server.requests()[0].json()
}

/// The body that `vendor` is sent next, after this reply to [`hello`].
async fn sent_after(vendor: &str, reply: Reply) -> Value {
    let mut request = hello();
    follow(&mut request, reply);
    sent(vendor, &request).await
}

async fn outcome(vendor: &str, request: &Request, response: Response) -> Result<Reply, ModelError> {
    let server = Server::script([response]).await;
    builder(vendor, &server)
        .max_retries(0)
        .build()
        .unwrap()
        .chat(request)
        .await
}

async fn read(vendor: &str, body: Value) -> Reply {
    outcome(vendor, &hello(), Response::json(body))
        .await
        .unwrap()
}

/// The chunks before `Done`, and its reply. The stream is cut every few bytes.
async fn read_stream(vendor: &str, response: Response) -> (Vec<Chunk>, Reply) {
    let server = Server::script([response.in_pieces_of(7)]).await;
    let mut chunks: Vec<_> = model(vendor, &server)
        .stream(&hello())
        .try_collect()
        .await
        .unwrap();
    let Some(Chunk::Done(reply)) = chunks.pop() else {
        panic!("the stream did not end with Done")
    };
    (chunks, *reply)
}

/// Input, cached, written to the cache, output and reasoning.
fn tokens(usage: Usage) -> [u64; 5] {
    assert_eq!(usage.requests, 1);
    [
        usage.input_tokens,
        usage.cached_tokens,
        usage.cache_write_tokens,
        usage.output_tokens,
        usage.reasoning_tokens,
    ]
}

fn calls(reply: &Reply) -> Vec<[&str; 3]> {
    reply
        .turn
        .tool_calls
        .iter()
        .map(|call| [&*call.id, &call.name, &call.arguments])
        .collect()
}

fn text(text: &str) -> Chunk {
    Chunk::Text(text.into())
}

fn begins(index: usize, name: &str) -> Chunk {
    Chunk::ToolCall {
        index,
        name: name.into(),
    }
}

fn arguments(index: usize, text: &str) -> Chunk {
    Chunk::ToolArguments {
        index,
        text: text.into(),
    }
}

fn completion(message: Value) -> Value {
    json!({"choices": [{"message": message, "finish_reason": "stop"}]})
}

fn delta(delta: Value) -> String {
    json!({"choices": [{"index": 0, "delta": delta}]}).to_string()
}

fn says(text: &str) -> Response {
    Response::json(completion(json!({"content": text})))
}

fn failure(status: u16, error: Value) -> Response {
    Response::json(json!({"error": error})).status(status)
}
