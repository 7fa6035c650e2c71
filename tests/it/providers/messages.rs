use std::assert_matches;

use formwork::model::Finish;

use super::*;

fn said(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn thinking() -> Value {
    json!({"type": "thinking", "thinking": "Hm.", "signature": "sig"})
}

fn tool_use(id: &str, input: Value) -> Value {
    json!({"type": "tool_use", "id": id, "name": "find", "input": input})
}

fn message(content: Value) -> Value {
    let usage = json!({
        "input_tokens": 3, "cache_read_input_tokens": 4, "cache_creation_input_tokens": 5,
        "output_tokens": 6, "output_tokens_details": {"thinking_tokens": 2},
    });
    json!({"content": content, "stop_reason": "end_turn", "usage": usage})
}

#[tokio::test]
async fn only_the_cap_is_sent_unset() {
    let server = Server::script([Response::json(message(json!([])))]).await;
    model("anthropic", &server).chat(&hello()).await.unwrap();
    let request = &server.requests()[0];
    let messages = json!([{"role": "user", "content": [said("Hi.")]}]);
    assert_eq!(
        request.json(),
        json!({"model": "m", "max_tokens": 16384, "messages": messages})
    );
    assert_eq!(request.headers["x-api-key"], KEY);
    assert_eq!(request.headers["anthropic-version"], "2023-06-01");
}

#[tokio::test]
async fn everything_set_is_sent() {
    let mut request = full_request();
    request.tools.push(tool("card"));
    request.tools[1].is_answer = true;
    let expected = json!({
        "model": "m",
        "max_tokens": 99,
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "messages": [
            {"role": "user", "content": [
                {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "cG5n"}},
                {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}},
                {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "cGRm"}},
                said("Look."),
            ]},
            {"role": "assistant", "content":
                [said("On it."), tool_use("call_1", json!({"a": 1})), tool_use("call_2", json!({}))]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "call_1", "content": "Found."},
                {"type": "tool_result", "tool_use_id": "call_2", "content": "No.", "is_error": true},
            ]},
        ],
        "tools": [
            {"name": "find", "description": "Does it.", "input_schema": shape(), "strict": false},
            {"name": "card", "description": "Does it.", "input_schema": shape(), "strict": true,
                "eager_input_streaming": true},
        ],
        "tool_choice": {"type": "any"},
        "output_config": {"format": {"type": "json_schema", "schema": shape()}, "effort": "low"},
        "thinking": {"type": "adaptive"},
        "temperature": 0.5,
        "cache_control": {"type": "ephemeral"},
    });
    assert_eq!(sent("anthropic", &request).await, expected);
}

#[tokio::test]
async fn a_schema_that_cannot_be_enforced_is_left_out() {
    let mut request = hello();
    request.response_format = format(false);
    assert_eq!(sent("anthropic", &request).await.get("output_config"), None);
}

#[tokio::test]
async fn a_reply_is_read_and_goes_back_as_it_came() {
    let content = json!([
        thinking(),
        said("One, "),
        {"type": "redacted_thinking", "data": "d"},
        {"type": "novelty", "text": {"of": "another shape"}},
        said("two."),
        tool_use("toolu_1", json!({"n": 1})),
    ]);
    let reply = read("anthropic", message(content.clone())).await;
    assert_eq!(reply.turn.text, "One, two.");
    assert_eq!(reply.turn.reasoning, "Hm.");
    assert_eq!(calls(&reply), vec![["toolu_1", "find", r#"{"n":1}"#]]);
    assert_eq!(tokens(reply.usage), [12, 4, 5, 6, 2]);
    assert_eq!(
        sent_after("anthropic", reply).await["messages"][1]["content"],
        content
    );
}

#[tokio::test]
async fn arguments_keep_their_text() {
    let input = r#"{"n": 123456789012345678901234567890, "n": 1.0}"#;
    let body = format!(
        r#"{{"content": [{{"type": "tool_use", "id": "a", "name": "find", "input": {input}}}]}}"#
    );
    let reply = outcome("anthropic", &hello(), Response::json(body))
        .await
        .unwrap();
    assert_eq!(calls(&reply), [["a", "find", input]]);
}

#[tokio::test]
async fn under_a_native_schema_the_last_text_is_the_answer() {
    let mut request = hello();
    request.response_format = format(true);
    let content = json!([said(r#"{"draft": 1}"#), thinking(), said("{}")]);
    let reply = outcome(
        "anthropic",
        &request,
        Response::json(message(content.clone())),
    )
    .await
    .unwrap();
    assert_eq!(reply.turn.text, "{}");
    follow(&mut request, reply);
    assert_eq!(
        sent("anthropic", &request).await["messages"][1]["content"],
        content
    );
}

#[tokio::test]
async fn thinking_is_dropped_once_what_came_before_it_changes() {
    let thoughtful = Response::json(message(json!([thinking(), said("Yes.")])));
    let thoughts = async |request: &Request| {
        sent("anthropic", request)
            .await
            .to_string()
            .matches("signature")
            .count()
    };
    let go_on = async |request: &mut Request| {
        let reply = outcome("anthropic", request, thoughtful.clone())
            .await
            .unwrap();
        follow(request, reply);
        request.messages.push(Message::user("More."));
    };
    let mut request = hello();
    go_on(&mut request).await;
    go_on(&mut request).await;
    assert_eq!(thoughts(&request).await, 2);

    type Change = fn(&mut Request);
    let changes: [(Change, usize); 5] = [
        (|request| request.temperature = Some(1.0), 2),
        (|request| request.messages[2] = Message::user("Less."), 1),
        (|request| request.messages[0] = Message::user("Bye."), 0),
        (|request| request.tools.push(tool("find")), 0),
        (|request| request.system = Some("Be brief.".into()), 0),
    ];
    for (change, kept) in changes {
        let mut changed = request.clone();
        change(&mut changed);
        assert_eq!(thoughts(&changed).await, kept);
        go_on(&mut changed).await;
        assert_eq!(thoughts(&changed).await, kept + 1);
    }
}

#[tokio::test]
async fn finishes_are_told_apart() {
    let finish = async |reason: &str| {
        let body =
            json!({"content": [], "stop_reason": reason, "stop_details": {"explanation": "No."}});
        read("anthropic", body).await.finish
    };
    assert_eq!(finish("max_tokens").await, Finish::Length);
    assert_eq!(
        finish("model_context_window_exceeded").await,
        Finish::Length
    );
    assert_eq!(finish("refusal").await, Finish::Refusal("No.".into()));
    assert_matches!(finish("schema_enforcement_failed").await, Finish::Voided(_));
    assert_eq!(
        finish("pause_turn").await,
        Finish::Interrupted("pause_turn".into())
    );
}

#[tokio::test]
async fn a_stream_ends_as_the_whole_reply_does() {
    let start = |index: u8, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let more = |index: u8, kind: &str, field: &str, text: &str| {
        json!({
            "type": "content_block_delta", "index": index, "delta": {"type": kind, field: text},
        })
    };
    let mut opening = message(json!([]));
    opening["stop_reason"] = Value::Null;
    opening["usage"]["output_tokens"] = 1.into();
    let events = [
        json!({"type": "message_start", "message": opening}),
        start(0, json!({"type": "thinking", "thinking": ""})),
        more(0, "thinking_delta", "thinking", "Hm."),
        more(0, "signature_delta", "signature", "sig"),
        json!({"type": "ping"}),
        start(1, said("")),
        more(1, "text_delta", "text", "Here."),
        start(2, tool_use("a", json!({}))),
        more(2, "input_json_delta", "partial_json", r#"{"n":1}"#),
        start(3, tool_use("b", json!({}))),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 6}}),
        json!({"type": "message_stop"}),
    ];
    let (chunks, reply) = read_stream("anthropic", Response::events(events)).await;
    let first = arguments(0, r#"{"n":1}"#);
    assert_eq!(
        chunks,
        [
            Chunk::Reasoning("Hm.".into()),
            text("Here."),
            begins(0, "find"),
            first,
            begins(1, "find")
        ]
    );
    let content = json!([
        thinking(),
        said("Here."),
        tool_use("a", json!({"n": 1})),
        tool_use("b", json!({}))
    ]);
    assert_eq!(reply, read("anthropic", message(content)).await);
}
