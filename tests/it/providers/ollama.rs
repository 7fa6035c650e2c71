//! Ollama's own API.

use formwork::ErrorKind;
use formwork::model::Finish;

use super::*;

/// A server of a model with vision and a limit of 32,768 tokens, which gives these responses to
/// calls.
pub(super) async fn server(responses: impl IntoIterator<Item = Response>) -> Server {
    server_of(json!(["vision"]), json!([]), responses).await
}

async fn server_of(
    capabilities: Value,
    running: Value,
    responses: impl IntoIterator<Item = Response>,
) -> Server {
    let facts = json!({"general.architecture": "llama", "llama.context_length": 32_768});
    let shown = Response::json(json!({"capabilities": capabilities, "model_info": facts}));
    let running = Response::json(json!({"models": running}));
    Server::script([shown, running].into_iter().chain(responses)).await
}

fn done(reason: &str, input: u64, output: u64) -> Response {
    Response::json(json!({
        "message": {"content": "Hello."},
        "done": true,
        "done_reason": reason,
        "prompt_eval_count": input,
        "eval_count": output,
    }))
}

fn too_long() -> Response {
    failure(400, json!("the input length exceeds the context length"))
}

fn lines(lines: impl IntoIterator<Item = Value>) -> Response {
    let lines = lines.into_iter().map(|line| format!("{line}\n").into());
    Response::new("application/x-ndjson", lines.collect()).in_pieces_of(7)
}

/// The context size of each call.
fn sizes(server: &Server) -> Vec<u64> {
    let calls = server
        .requests()
        .into_iter()
        .filter(|sent| sent.target == "/api/chat");
    calls
        .map(|sent| sent.json()["options"]["num_ctx"].as_u64().unwrap())
        .collect()
}

#[tokio::test]
async fn everything_set_is_sent() {
    let mut request = full_request();
    request.messages[0] = Message::user_with("Look.", vec![Attachment::bytes("image/png", "png")]);
    let call =
        |id, arguments| json!({"id": id, "function": {"name": "find", "arguments": arguments}});
    let result = |id, content| json!({"role": "tool", "content": content, "tool_name": "find", "tool_call_id": id});
    let expected = json!({
        "model": "m",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Look.", "images": ["cG5n"]},
            {"role": "assistant", "content": "On it.", "tool_calls": [call("call_1", json!({"a": 1})), call("call_2", json!({}))]},
            result("call_1", "Found."),
            result("call_2", "No."),
        ],
        "tools": [{"type": "function", "function": {"name": "find", "description": "Does it.", "parameters": {"type": "object", "properties": {}, "required": []}}}],
        "format": shape(),
        "think": "low",
        "options": {"num_ctx": 4096, "num_predict": 99, "temperature": 0.5},
        "truncate": false,
        "shift": false,
        "stream": false,
    });
    assert_eq!(sent("ollama", &request).await, expected);
}

#[tokio::test]
async fn a_base_url_may_end_in_v1() {
    for path in ["", "/v1", "/v1/", "/api"] {
        let server = server([done("stop", 9, 2)]).await;
        let model = builder("ollama", &server).base_url(format!("{}{path}", server.url()));
        model.build().unwrap().chat(&hello()).await.unwrap();
        let targets: Vec<_> = server
            .requests()
            .into_iter()
            .map(|sent| sent.target)
            .collect();
        assert_eq!(targets, ["/api/show", "/api/ps", "/api/chat"]);
    }
}

#[tokio::test]
async fn a_stream_is_read_and_its_thinking_is_sent_back() {
    let call = json!({"id": "a", "function": {"name": "find", "arguments": {"n": 1}}});
    let server = server([lines([
        json!({"message": {"thinking": "Hm."}, "done": false}),
        json!({"message": {"content": "Été"}, "done": false}),
        json!({"message": {"tool_calls": [call]}, "done": false}),
        json!({"done": true, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 2}),
    ])])
    .await;
    let mut chunks: Vec<_> = model("ollama", &server)
        .stream(&hello())
        .try_collect()
        .await
        .unwrap();
    let Some(Chunk::Done(reply)) = chunks.pop() else {
        panic!("no reply")
    };
    let thought = Chunk::Reasoning("Hm.".into());
    assert_eq!(
        chunks,
        [
            thought,
            text("Été"),
            begins(0, "find"),
            arguments(0, r#"{"n":1}"#)
        ]
    );
    assert_eq!(reply.finish, Finish::Stop);
    assert_eq!(tokens(reply.usage), [9, 0, 0, 2, 0]);
    assert_eq!(
        sent_after("ollama", *reply).await["messages"][1]["thinking"],
        "Hm."
    );
}

#[tokio::test]
async fn a_reply_that_is_not_done_is_an_error() {
    let half = json!({"message": {"content": "12"}, "done": false});
    for (response, kind) in [
        (Response::json(&half), ErrorKind::Connection),
        (lines([half.clone()]), ErrorKind::Connection),
        (
            lines([half, json!({"error": "Died."})]),
            ErrorKind::Unavailable,
        ),
    ] {
        assert_eq!(
            outcome("ollama", &hello(), response)
                .await
                .unwrap_err()
                .kind(),
            kind
        );
    }
}

#[tokio::test]
async fn the_context_is_sized_to_the_request_and_never_shrinks() {
    let server = server([done("stop", 9, 2)]).await;
    let model = model("ollama", &server);
    for words in [1, 1000, 8000, 1, 30_000] {
        model
            .chat(&Request::new("word ".repeat(words)))
            .await
            .unwrap();
    }
    assert_eq!(sizes(&server), [4096, 4096, 16_384, 16_384, 32_768]);
}

#[tokio::test]
async fn a_model_that_is_loaded_keeps_its_size() {
    let running = json!([{"name": "m:latest", "context_length": 20_000}]);
    let server = server_of(json!([]), running, [done("stop", 9, 2)]).await;
    model("ollama", &server).chat(&hello()).await.unwrap();
    assert_eq!(sizes(&server), [20_000]);
}

#[tokio::test]
async fn a_context_that_proves_too_small_grows() {
    let cut_prompt = done("stop", 4096, 2);
    let cut_reply = done("length", 4000, 96);
    for (first, billed) in [(too_long(), 0), (cut_prompt, 4098), (cut_reply, 4096)] {
        let server = server([first, done("stop", 5000, 0)]).await;
        let reply = model("ollama", &server).chat(&hello()).await.unwrap();
        assert_eq!(reply.finish, Finish::Stop);
        assert_eq!(reply.usage.total_tokens(), 5000 + billed);
        assert_eq!(sizes(&server), [4096, 8192]);
    }
}

#[tokio::test]
async fn the_context_does_not_grow_for_a_reply_that_used_up_its_cap() {
    let mut request = hello();
    request.max_tokens = Some(96);
    let server = server([done("length", 4000, 96)]).await;
    let reply = model("ollama", &server).chat(&request).await.unwrap();
    assert_eq!(reply.finish, Finish::Length);
    assert_eq!(sizes(&server), vec![4096]);
}

#[tokio::test]
async fn past_the_limit_a_prompt_overflows_and_leaves_the_context_small() {
    let server = server([too_long()]).await;
    let model = model("ollama", &server);
    for prompt in ["Hi.".into(), "word ".repeat(40_000), "Hi.".into()] {
        let error = model.chat(&Request::new(prompt)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ContextOverflow);
    }
    assert_eq!(sizes(&server), [4096, 8192, 16_384, 32_768].repeat(2));
}

#[tokio::test]
async fn a_size_that_the_user_sets_is_kept() {
    let server = server([too_long()]).await;
    let model = builder("ollama", &server).body_field("options", json!({"num_ctx": 2048}));
    let error = model.build().unwrap().chat(&hello()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ContextOverflow);
    assert_eq!(sizes(&server), vec![2048]);
}

#[tokio::test]
async fn an_image_for_a_model_without_vision_is_not_sent() {
    let server = server_of(json!(["completion"]), json!([]), [done("stop", 9, 2)]).await;
    let mut request = hello();
    request.messages = vec![Message::user_with(
        "Look.",
        vec![Attachment::bytes("image/png", "png")],
    )];
    let error = model("ollama", &server).chat(&request).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(sizes(&server).is_empty());
}

fn lowered(schema: Value) -> WireSchema {
    Schema::from_value(schema)
        .unwrap()
        .lowered(Dialect::LlamaCpp)
}

#[tokio::test]
async fn what_ollama_would_strip_from_a_tool_is_kept_in_other_words() {
    let node = json!({"$ref": "#/$defs/Node"});
    let schema = json!({
        "type": "object",
        "properties": {
            "seats": {"type": "integer", "maximum": 9, "description": "How many."},
            "prices": {"type": "object", "additionalProperties": {"type": "number"}},
            "tree": node,
        },
        "required": ["seats", "prices", "tree"],
        "$defs": {"Node": {
            "type": "object",
            "properties": {"below": {"type": "array", "items": node}},
            "required": ["below"],
        }},
    });
    let mut request = hello();
    request
        .tools
        .push(ToolSpec::new("book", "Books.", lowered(schema)));
    let body = sent("ollama", &request).await;
    let parameters = &body["tools"][0]["function"]["parameters"];
    let expected = json!({
        "seats": {"type": "integer", "description": r#"How many. {"maximum":9}"#},
        "prices": {"type": "object", "description": r#"{"additionalProperties":{"type":"number"}}"#},
        "tree": {
            "type": "object",
            "properties": {"below": {"type": "array", "items": {"description": "As in #/$defs/Node."}}},
            "required": ["below"],
        },
    });
    assert_eq!(parameters["properties"], expected);
    assert!(parameters["$defs"]["Node"].is_object());
}

/// An object of this many bounded integers, whose grammar is many times as long as its schema.
pub(super) fn many_integers(count: usize) -> Value {
    let integer = json!({"type": "integer", "minimum": i32::MIN, "maximum": i32::MAX});
    let properties: serde_json::Map<_, _> = (0..count)
        .map(|at| (format!("n{at}"), integer.clone()))
        .collect();
    json!({"type": "object", "properties": properties})
}

#[tokio::test]
async fn a_schema_whose_grammar_might_not_load_is_sent_as_json_mode() {
    for (schema, is_sent) in [
        (lowered(many_integers(5)), true),
        (lowered(many_integers(100)), false),
        (wire_schema(false), false),
    ] {
        let expected = if is_sent {
            schema.as_value().clone()
        } else {
            json!("json")
        };
        let mut request = hello();
        request.response_format = Some(Format::Schema {
            name: "card".into(),
            schema,
        });
        assert_eq!(sent("ollama", &request).await["format"], expected);
    }
}
