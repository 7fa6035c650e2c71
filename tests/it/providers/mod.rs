//! The adapters, through `ChatModel` and over real HTTP.

mod chat;
mod clouds;
mod cost;
mod credentials;
mod effort;
mod endings;
mod failures;
mod gemini;
mod history;
mod messages;
mod ollama;
mod optional_fields;
mod rate_limits;
mod real_ollama;
mod real_vision;
mod responses;
mod runs;
mod setup;
mod streams;
mod wrappers;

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
    let builder = Provider::builder(preset, "m")
        .base_url(server.url())
        .api_key(KEY);
    if vendor.starts_with("vertex") {
        builder.project("p")
    } else {
        builder
    }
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

/// Adds a reply to the conversation, by way of storage. Its first call succeeds and any other
/// fails.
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

/// A server that gives this response to a call. Ollama is first asked about its model.
async fn serve(vendor: &str, response: Response) -> Server {
    if vendor == "ollama" {
        ollama::server([response]).await
    } else {
        Server::script([response]).await
    }
}

/// The body that `vendor` is sent for this request.
async fn sent(vendor: &str, request: &Request) -> Value {
    let server = serve(vendor, Response::json("").status(400)).await;
    assert_eq!(
        model(vendor, &server)
            .chat(request)
            .await
            .unwrap_err()
            .status(),
        Some(400)
    );
    server.requests().last().unwrap().json()
}

/// The body that `vendor` is sent next, after this reply to [`hello`].
async fn sent_after(vendor: &str, reply: Reply) -> Value {
    let mut request = hello();
    follow(&mut request, reply);
    sent(vendor, &request).await
}

async fn outcome(vendor: &str, request: &Request, response: Response) -> Result<Reply, ModelError> {
    let server = serve(vendor, response).await;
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

/// A reply of this text on any API: each reader ignores the others' fields.
fn says_on_any_api(text: &str) -> Response {
    let part = json!({"type": "output_text", "text": text});
    Response::json(json!({
        "choices": [{"message": {"content": text}, "finish_reason": "stop"}],
        "status": "completed",
        "output": [{"type": "message", "content": [part]}],
        "content": [{"type": "text", "text": text}],
        "stop_reason": "end_turn",
        "candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": "STOP"}],
    }))
}

fn saying(status: u16, message: &str) -> Response {
    failure(status, json!({"message": message}))
}

fn event_stream(body: impl Into<Vec<u8>>) -> Response {
    Response::new("text/event-stream", vec![body.into()])
}

fn failure(status: u16, error: Value) -> Response {
    Response::json(json!({"error": error})).status(status)
}

/// Whether this process has exactly these variables. If not, runs the calling test in one that has.
fn in_environment(variables: &[(&str, &str)]) -> bool {
    if std::env::var_os("FORMWORK_TEST_CHILD").is_some() {
        return true;
    }
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env_clear()
        .envs(
            variables
                .iter()
                .copied()
                .chain([("FORMWORK_TEST_CHILD", "1")]),
        )
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains(" 1 passed"), "{report}");
    false
}

fn mistake(outcome: Result<Provider, ModelError>) -> String {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), formwork::ErrorKind::Config);
    error.to_string()
}

/// Calls the model once, from a process that has exactly these variables.
async fn call_in_environment(spec: &str, variables: &[(&str, &str)]) {
    let output = tokio::process::Command::new(std::env::current_exe().unwrap())
        .args([
            "--exact",
            "providers::call_for_the_parent_process",
            "--ignored",
        ])
        .env_clear()
        .envs(variables.iter().copied())
        .env("FORMWORK_TEST_SPEC", spec)
        .output()
        .await
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains(" 1 passed"), "{report}");
}

#[tokio::test]
#[ignore = "other tests run it in a process of its own"]
async fn call_for_the_parent_process() {
    if let Ok(spec) = std::env::var("FORMWORK_TEST_SPEC") {
        let reply = formwork::model(&spec)
            .unwrap()
            .chat(&hello())
            .await
            .unwrap();
        assert_eq!(reply.turn.text, "Hello.");
    }
}
