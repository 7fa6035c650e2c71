use std::assert_matches;

use formwork::model::Finish;

use super::*;

#[tokio::test]
async fn nothing_unset_is_sent() {
    let server = Server::script([says("Hello.")]).await;
    model("openai-chat", &server).chat(&hello()).await.unwrap();
    let request = &server.requests()[0];
    assert_eq!(
        request.body,
        r#"{"model":"m","messages":[{"role":"user","content":"Hi."}]}"#
    );
    assert_eq!(request.target, "/chat/completions");
    assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
}

#[tokio::test]
async fn everything_set_is_sent() {
    let call = |id, arguments| {
        json!({
            "type": "function", "id": id, "function": {"name": "find", "arguments": arguments},
        })
    };
    let expected = json!({
        "model": "m",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": [
                {"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}},
                {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}},
                {"type": "file", "file": {"filename": "document.pdf", "file_data": "data:application/pdf;base64,cGRm"}},
                {"type": "text", "text": "Look."},
            ]},
            {"role": "assistant", "content": "On it.",
                "tool_calls": [call("call_1", r#"{"a":1}"#), call("call_2", "{}")]},
            {"role": "tool", "tool_call_id": "call_1", "content": "Found."},
            {"role": "tool", "tool_call_id": "call_2", "content": "No."},
        ],
        "tools": [{"type": "function", "function":
            {"name": "find", "description": "Does it.", "parameters": shape(), "strict": true}}],
        "tool_choice": "required",
        "response_format": {"type": "json_schema", "json_schema": {"name": "card", "schema": shape(), "strict": true}},
        "temperature": 0.5,
        "max_completion_tokens": 99,
        "reasoning_effort": "low",
    });
    assert_eq!(sent("openai-chat", &full_request()).await, expected);
}

#[tokio::test]
async fn loose_and_raw_formats_are_sent_as_they_are() {
    let mut request = hello();
    request.response_format = format(false);
    assert_eq!(
        sent("groq", &request).await["response_format"]["json_schema"]["strict"],
        false
    );
    request.response_format = Some(Format::Raw(json!({"type": "json_object"})));
    assert_eq!(
        sent("groq", &request).await["response_format"],
        json!({"type": "json_object"})
    );
}

#[tokio::test]
async fn quirks_shape_the_request() {
    let mut request = full_request();
    request.messages[0] = Message::user("Look.");
    request.messages.push(Message::user("And now?"));

    let deepseek = sent("deepseek", &request).await;
    assert_eq!(deepseek["max_tokens"], json!(99));
    assert_eq!(deepseek["messages"][2]["reasoning_content"], json!(""));
    assert_eq!(deepseek["tools"][0]["function"].get("strict"), None);

    let mistral = sent("mistral", &request).await;
    assert_eq!(
        mistral["messages"][5],
        json!({"role": "assistant", "content": "OK"})
    );
    assert_eq!(mistral["messages"][2].get("reasoning_content"), None);
}

#[tokio::test]
async fn a_reply_is_read() {
    let body = json!({
        "id": "r1", "model": "m-1", "novelty": [1],
        "choices": [{"finish_reason": "tool_calls", "message": {
            "content": "Sure.", "reasoning_content": "Hm.", "refusal": null,
            "tool_calls": [
                {"id": "a", "function": {"name": "find", "arguments": "{\"n\": 1}"}},
                {"id": "", "function": {"name": "find", "arguments": null}},
                {"function": {"name": "list", "arguments": {"n": 2}}},
            ],
        }}],
        "usage": {
            "prompt_tokens": 10, "prompt_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 3},
            "completion_tokens": 5.0, "completion_tokens_details": {"reasoning_tokens": 2},
        },
    });
    let reply = read("openai-chat", body).await;
    assert_eq!(reply.turn.text, "Sure.");
    assert_eq!(reply.turn.reasoning, "Hm.");
    assert_eq!(reply.turn.native, None);
    assert_eq!(
        calls(&reply),
        [
            ["a", "find", r#"{"n": 1}"#],
            ["", "find", "{}"],
            ["", "list", r#"{"n":2}"#]
        ]
    );
    assert_eq!(tokens(reply.usage), [10, 4, 3, 5, 2]);
    assert_eq!(reply.id.as_deref(), Some("r1"));
    assert_eq!(reply.model.as_deref(), Some("m-1"));
}

#[tokio::test]
async fn typed_content_is_split_into_text_and_reasoning() {
    let content = json!([
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
        {"type": "reference", "text": "[1]"},
        {"type": "text", "text": "Yes."},
    ]);
    let turn = read("mistral", completion(json!({"content": content})))
        .await
        .turn;
    assert_eq!(turn.text, "Yes.");
    assert_eq!(turn.reasoning, "Hm.");
}

#[tokio::test]
async fn finishes_are_told_apart() {
    let finish = async |reason: &str, message: Value| {
        read(
            "groq",
            json!({"choices": [{"message": message, "finish_reason": reason}]}),
        )
        .await
        .finish
    };
    assert_eq!(finish("length", json!({})).await, Finish::Length);
    assert_eq!(
        finish("stop", json!({"refusal": "No."})).await,
        Finish::Refusal("No.".into())
    );
    assert_matches!(
        finish("content_filter", json!({})).await,
        Finish::Refusal(_)
    );
    assert_eq!(
        finish("bored", json!({})).await,
        Finish::Other("bored".into())
    );
}

#[tokio::test]
async fn signed_reasoning_goes_back_to_its_own_vendor_only() {
    let (details, extra) = (
        json!([{"type": "reasoning.encrypted", "data": "d"}]),
        json!({"google": {"sig": "s"}}),
    );
    let call = json!({
        "type": "function", "id": "a", "function": {"name": "find", "arguments": "{}"}, "extra_content": extra,
    });
    let message = json!({
        "role": "assistant", "tool_calls": [call], "reasoning_details": details, "extra_content": extra,
    });
    let reply = read("together", completion(message.clone())).await;
    assert_eq!(
        sent_after("together", reply.clone()).await["messages"][1],
        message
    );

    let elsewhere = sent_after("groq", reply).await.to_string();
    assert!(!elsewhere.contains("reasoning_details"), "{elsewhere}");
    assert!(!elsewhere.contains("extra_content"), "{elsewhere}");
}

#[tokio::test]
async fn a_stream_is_read() {
    let fragment = |fragment| delta(json!({"tool_calls": [fragment]}));
    let events = [
        delta(json!({"role": "assistant", "content": null, "reasoning": "Hm."})),
        delta(json!({"content": "Grüße"})),
        fragment(json!({"index": 3, "id": "a", "function": {"name": "find", "arguments": ""}})),
        fragment(json!({"index": 4, "id": "b", "function": {"name": "list"}})),
        fragment(json!({"index": 3, "function": {"arguments": "{\"n\""}})),
        fragment(json!({"index": 3, "function": {"arguments": ":1}"}})),
        json!({
            "choices": [{"finish_reason": "length"}], "usage": {"prompt_tokens": 9, "completion_tokens": 1},
        })
        .to_string(),
        json!({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 4}}).to_string(),
        "[DONE]".into(),
    ];
    let (chunks, reply) = read_stream("openai-chat", Response::events(events)).await;
    let (first, second) = (arguments(0, "{\"n\""), arguments(0, ":1}"));
    assert_eq!(
        chunks,
        [
            Chunk::Reasoning("Hm.".into()),
            text("Grüße"),
            begins(0, "find"),
            begins(1, "list"),
            first,
            second
        ]
    );
    assert_eq!(
        calls(&reply),
        [["a", "find", r#"{"n":1}"#], ["b", "list", "{}"]]
    );
    assert_eq!(tokens(reply.usage), [9, 0, 0, 4, 0]);
    assert_eq!(reply.finish, Finish::Length);
}

#[tokio::test]
async fn streamed_calls_that_share_an_index_stay_apart() {
    for (ids, index) in [
        (["a", "b"], json!(0)),
        (["a", "b"], json!(null)),
        (["", ""], json!(0)),
    ] {
        let call =
            |id| json!({"index": index, "id": id, "function": {"name": "find", "arguments": "{}"}});
        let events = ids
            .map(|id| delta(json!({"tool_calls": [call(id)]})))
            .into_iter()
            .chain(["[DONE]".into()]);
        let (_, reply) = read_stream("together", Response::events(events)).await;
        assert_eq!(calls(&reply), ids.map(|id| [id, "find", "{}"]));
    }
}

#[tokio::test]
async fn streamed_reasoning_details_are_joined() {
    let detail = |text, signature| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let events = [detail("One, ", ""), detail("two.", ""), detail("", "sig")]
        .map(|detail| delta(json!({"reasoning_details": [detail]})))
        .into_iter()
        .chain([delta(json!({"content": "Three."})), "[DONE]".into()]);
    let (_, reply) = read_stream("openrouter", Response::events(events)).await;
    let body = sent_after("openrouter", reply).await;
    assert_eq!(
        body["messages"][1]["reasoning_details"],
        json!([detail("One, two.", "sig")])
    );
}

#[tokio::test]
async fn usage_is_asked_for_only_where_it_must_be() {
    for (vendor, options) in [
        ("openai-chat", json!({"include_usage": true})),
        ("mistral", Value::Null),
    ] {
        let server = Server::script([says("Hello.")]).await;
        model(vendor, &server)
            .stream(&hello())
            .try_collect::<Vec<_>>()
            .await
            .unwrap();
        let body = server.requests()[0].json();
        assert_eq!(body["stream"], json!(true));
        assert_eq!(body["stream_options"], options);
    }
}
