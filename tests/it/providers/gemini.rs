use formwork::model::Finish;

use super::*;

fn candidate(parts: Value, finish: Option<&str>) -> Value {
    let usage = json!({
        "promptTokenCount": 10, "cachedContentTokenCount": 4, "candidatesTokenCount": 3, "thoughtsTokenCount": 2,
    });
    json!({"candidates": [{"content": {"parts": parts}, "finishReason": finish}], "usageMetadata": usage})
}

#[tokio::test]
async fn nothing_unset_is_sent() {
    let contents = json!([{"role": "user", "parts": [{"text": "Hi."}]}]);
    assert_eq!(
        sent("gemini", &hello()).await,
        json!({"contents": contents})
    );
}

#[tokio::test]
async fn everything_set_is_sent() {
    let expected = json!({
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {"role": "user", "parts": [
                {"inlineData": {"mimeType": "image/png", "data": "cG5n"}},
                {"fileData": {"mimeType": "image/png", "fileUri": "https://example.com/a.png"}},
                {"inlineData": {"mimeType": "application/pdf", "data": "cGRm"}},
                {"text": "Look."},
            ]},
            {"role": "model", "parts": [
                {"text": "On it."},
                {"functionCall": {"id": "call_1", "name": "find", "args": {"a": 1}},
                    "thoughtSignature": "skip_thought_signature_validator"},
                {"functionCall": {"id": "call_2", "name": "find", "args": {}}},
            ]},
            {"role": "user", "parts": [
                {"functionResponse": {"id": "call_1", "name": "find", "response": {"output": "Found."}}},
                {"functionResponse": {"id": "call_2", "name": "find", "response": {"error": "No."}}},
            ]},
        ],
        "tools": [{"functionDeclarations": [{"name": "find", "description": "Does it.",
            "parametersJsonSchema": shape()}]}],
        "toolConfig": {"functionCallingConfig": {"mode": "ANY"}},
        "generationConfig": {
            "responseMimeType": "application/json",
            "responseJsonSchema": shape(),
            "temperature": 0.5,
            "maxOutputTokens": 99,
            "thinkingConfig": {"thinkingLevel": "low"},
        },
    });
    assert_eq!(sent("gemini", &full_request()).await, expected);
}

#[tokio::test]
async fn a_name_goes_into_the_url_as_text() {
    let server = Server::script([Response::json(candidate(json!([]), Some("STOP")))]).await;
    let named = |name| {
        Provider::builder(Preset::named("gemini").unwrap(), name)
            .base_url(server.url())
            .api_key(KEY)
    };
    named("models/flash")
        .build()
        .unwrap()
        .chat(&hello())
        .await
        .unwrap();
    named("../a b?c#d%")
        .build()
        .unwrap()
        .stream(&hello())
        .try_collect::<Vec<_>>()
        .await
        .unwrap();

    let requests = server.requests();
    assert_eq!(requests[0].target, "/v1beta/models/flash:generateContent");
    assert_eq!(
        requests[1].target,
        "/v1beta/models/..%2Fa%20b%3Fc%23d%25:streamGenerateContent?alt=sse"
    );
    assert_eq!(requests[0].headers["x-goog-api-key"], KEY);
}

#[tokio::test]
async fn signatures_stay_on_their_parts_when_ids_are_given_later() {
    let parts = json!([
        {"text": "Hm.", "thought": true},
        {"text": "One, ", "thoughtSignature": "s1"},
        {"text": "two."},
        {"functionCall": {"name": "find"}, "thoughtSignature": "s2"},
        {"thoughtSignature": "s3"},
    ]);
    let mut reply = read("gemini", candidate(parts, Some("STOP"))).await;
    assert_eq!(reply.turn.text, "One, two.");
    assert_eq!(reply.turn.reasoning, "Hm.");
    assert_eq!(calls(&reply), vec![["", "find", "{}"]]);
    assert_eq!(tokens(reply.usage), [10, 4, 0, 5, 2]);

    reply.turn.tool_calls[0].id = "later".into();
    let expected = json!([
        {"text": "One, ", "thoughtSignature": "s1"},
        {"text": "two."},
        {"functionCall": {"id": "later", "name": "find", "args": {}}, "thoughtSignature": "s2"},
        {"thoughtSignature": "s3"},
    ]);
    assert_eq!(
        sent_after("gemini", reply).await["contents"][1]["parts"],
        expected
    );
}

#[tokio::test]
async fn finishes_are_told_apart() {
    let finish = async |reason| {
        read("gemini", json!({"candidates": [{"finishReason": reason}]}))
            .await
            .finish
    };
    assert_eq!(finish("MAX_TOKENS").await, Finish::Length);
    assert_eq!(
        finish("SAFETY").await,
        Finish::Refusal("a filter blocked the reply (SAFETY).".into())
    );
    assert_eq!(
        finish("LANGUAGE").await,
        Finish::Interrupted("LANGUAGE".into())
    );

    let blocked = read(
        "gemini",
        json!({"promptFeedback": {"blockReason": "OTHER"}}),
    )
    .await;
    assert_eq!(
        blocked.finish,
        Finish::Refusal("a filter blocked the prompt (OTHER).".into())
    );
}

#[tokio::test]
async fn a_malformed_call_is_the_models_output() {
    let failed = json!({"finishReason": "MALFORMED_FUNCTION_CALL", "finishMessage": "Malformed function call: find(1"});
    let reply = read("gemini", json!({"candidates": [failed]})).await;
    assert_eq!(reply.turn.text, "find(1");
    assert!(matches!(reply.finish, Finish::Malformed(why) if !why.contains("find(1")));
}

#[tokio::test]
async fn a_stream_is_read() {
    let events = [
        candidate(json!([{"text": "One, "}]), None),
        candidate(json!([{"text": "two."}]), None),
        candidate(json!([{"text": "", "thoughtSignature": "s"}]), Some("STOP")),
    ];
    let pieces = events.map(|event| format!("data: {event}\r\n\r\n").into_bytes());
    let (chunks, reply) =
        read_stream("gemini", Response::new("text/event-stream", pieces.into())).await;
    assert_eq!(chunks, vec![text("One, "), text("two.")]);
    assert_eq!(tokens(reply.usage), [10, 4, 0, 5, 2]);
    let expected = json!([{"text": "One, two."}, {"text": "", "thoughtSignature": "s"}]);
    assert_eq!(
        sent_after("gemini", reply).await["contents"][1]["parts"],
        expected
    );
}
