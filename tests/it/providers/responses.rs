use std::assert_matches;

use formwork::model::Finish;

use super::*;

fn said(role: &str, text: &str) -> Value {
    let content = match role {
        "assistant" => json!({"type": "output_text", "text": text, "annotations": []}),
        _ => json!({"type": "input_text", "text": text}),
    };
    json!({"type": "message", "role": role, "content": [content]})
}

fn with(mut item: Value, name: &str, value: &str) -> Value {
    item[name] = value.into();
    item
}

fn function_call(call_id: &str, arguments: &str) -> Value {
    json!({"type": "function_call", "call_id": call_id, "name": "find", "arguments": arguments})
}

/// A message of the model's as it goes back without its id.
fn echoed(text: &str) -> Value {
    json!({"type": "message", "role": "assistant", "content": text})
}

fn reasoning() -> Value {
    let summary = json!([{"type": "summary_text", "text": "Hm."}]);
    json!({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "secret"})
}

fn completed(output: Value) -> Value {
    let usage = json!({
        "input_tokens": 10, "input_tokens_details": {"cached_tokens": 4},
        "output_tokens": 5, "output_tokens_details": {"reasoning_tokens": 2},
    });
    json!({"status": "completed", "error": null, "output": output, "usage": usage})
}

#[tokio::test]
async fn nothing_unset_is_sent_and_nothing_is_stored() {
    assert_eq!(
        sent("openai", &hello()).await,
        json!({"model": "m", "input": [said("user", "Hi.")], "store": false})
    );
}

#[tokio::test]
async fn everything_set_is_sent() {
    let expected = json!({
        "model": "m",
        "input": [
            said("system", "Be brief."),
            {"type": "message", "role": "user", "content": [
                {"type": "input_image", "image_url": "data:image/png;base64,cG5n", "detail": "auto"},
                {"type": "input_image", "image_url": "https://example.com/a.png", "detail": "auto"},
                {"type": "input_file", "filename": "document.pdf", "file_data": "data:application/pdf;base64,cGRm"},
                {"type": "input_text", "text": "Look."},
            ]},
            echoed("On it."),
            function_call("call_1", r#"{"a":1}"#),
            function_call("call_2", "{}"),
            {"type": "function_call_output", "call_id": "call_1", "output": "Found."},
            {"type": "function_call_output", "call_id": "call_2", "output": "No."},
        ],
        "tools": [{"type": "function", "name": "find", "description": "Does it.",
            "parameters": shape(), "strict": true}],
        "tool_choice": "required",
        "text": {"format": {"type": "json_schema", "name": "card", "schema": shape(), "strict": true}},
        "temperature": 0.5,
        "max_output_tokens": 99,
        "reasoning": {"effort": "low"},
        "store": false,
    });
    assert_eq!(sent("openai", &full_request()).await, expected);
}

#[tokio::test]
async fn a_reply_is_read_and_goes_back_as_it_came() {
    let output = json!([
        reasoning(),
        with(with(said("assistant", "Let me see."), "phase", "commentary"), "id", "msg_1"),
        {"type": "novelty", "content": "of another shape"},
        with(with(said("assistant", "Here."), "phase", "final_answer"), "id", "msg_2"),
        with(function_call("call_1", "{}"), "id", "fc_1"),
    ]);
    let reply = read("openai", completed(output.clone())).await;
    assert_eq!(reply.turn.text, "Here.");
    assert_eq!(reply.turn.reasoning, "Hm.Let me see.");
    assert_eq!(calls(&reply), vec![["call_1", "find", "{}"]]);
    assert_eq!(tokens(reply.usage), [10, 4, 0, 5, 2]);
    let body = sent_after("openai", reply).await;
    assert_eq!(
        body["input"].as_array().unwrap()[1..6],
        output.as_array().unwrap()[..]
    );
}

#[tokio::test]
async fn reasoning_that_would_be_refused_is_not_sent_back() {
    let bare = json!({"type": "reasoning", "id": "rs_1", "summary": []});
    let reply = read(
        "openai",
        completed(json!([
            bare,
            with(said("assistant", "Yes."), "id", "msg_1")
        ])),
    )
    .await;
    assert_eq!(reply.turn.native, None);

    let reply = read(
        "openai",
        completed(json!([said("assistant", "Yes."), reasoning()])),
    )
    .await;
    assert_eq!(
        sent_after("openai", reply).await["input"],
        json!([said("user", "Hi."), echoed("Yes.")])
    );
}

#[tokio::test]
async fn finishes_are_told_apart() {
    let incomplete = async |reason: &str| {
        let body =
            json!({"status": "incomplete", "incomplete_details": {"reason": reason}, "output": []});
        read("openai", body).await.finish
    };
    assert_eq!(incomplete("max_output_tokens").await, Finish::Length);
    assert_matches!(incomplete("content_filter").await, Finish::Refusal(_));
    assert_eq!(
        incomplete("steered").await,
        Finish::Interrupted("steered".into())
    );

    let refusal = json!([{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]);
    assert_eq!(
        read("openai", completed(refusal)).await.finish,
        Finish::Refusal("No.".into())
    );
}

#[tokio::test]
async fn a_stream_ends_as_the_whole_reply_does() {
    let output = json!([
        reasoning(),
        said("assistant", "Here."),
        function_call("call_1", r#"{"n":1}"#)
    ]);
    let added = |index: u8, item| json!({"type": "response.output_item.added", "output_index": index, "item": item});
    let done = |index: usize| json!({"type": "response.output_item.done", "item": output[index]});
    let more = |index: u8, kind: &str, delta: &str| {
        json!({
            "type": format!("response.{kind}.delta"), "output_index": index, "delta": delta,
        })
    };
    let whole = read("openai", completed(output.clone())).await;

    for last_output in [output.clone(), json!([])] {
        let events = [
            added(0, with(reasoning(), "encrypted_content", "sec")),
            more(0, "reasoning_summary_text", "Hm."),
            done(0),
            added(1, json!({"type": "message"})),
            more(1, "output_text", "Here."),
            done(1),
            added(2, function_call("call_1", "")),
            more(2, "function_call_arguments", r#"{"n":1}"#),
            done(2),
            json!({"type": "response.completed", "response": completed(last_output)}),
        ];
        let (chunks, reply) = read_stream("openai", Response::events(events)).await;
        assert_eq!(
            chunks,
            [
                Chunk::Reasoning("Hm.".into()),
                text("Here."),
                begins(0, "find"),
                arguments(0, r#"{"n":1}"#)
            ]
        );
        assert_eq!(reply, whole);
    }
}

#[tokio::test]
async fn an_unknown_server_that_uses_up_the_cap_has_cut_the_reply() {
    let server = Server::script([Response::json(completed(json!([said(
        "assistant",
        "One, tw"
    )])))])
    .await;
    let unknown = Provider::builder(Preset::named("openai").unwrap(), "m")
        .base_url(server.url())
        .build()
        .unwrap();
    let known = model("openai", &server);
    for (model, cap, finish) in [
        (&unknown, 5, Finish::Length),
        (&unknown, 6, Finish::Stop),
        (&known, 5, Finish::Stop),
    ] {
        let mut request = hello();
        request.max_tokens = Some(cap);
        assert_eq!(model.chat(&request).await.unwrap().finish, finish);
    }
}
