//! Histories that were made elsewhere, or edited.

use std::collections::HashSet;

use formwork::ErrorKind;
use formwork::model::Native;

use super::*;

#[tokio::test]
async fn odd_and_repeated_ids_get_stable_substitutes() {
    let mut request = hello();
    for ids in [
        ["functions.find:0", ""],
        ["call_0", "call_0"],
        ["call_0", &"x".repeat(41)],
    ] {
        let mut reply = Reply::default()
            .with_tool_call("find", "{}")
            .with_tool_call("find", "{}");
        reply
            .turn
            .tool_calls
            .iter_mut()
            .zip(ids)
            .for_each(|(call, id)| call.id = id.into());
        follow(&mut request, reply);
    }
    for (vendor, kept) in [("together", 3), ("openai-chat", 1), ("mistral", 0)] {
        let body = sent(vendor, &request).await;
        let messages = body["messages"].as_array().unwrap();
        let calls = messages
            .iter()
            .filter_map(|message| message["tool_calls"].as_array())
            .flatten();
        let called: Vec<_> = calls.map(|call| call["id"].as_str().unwrap()).collect();
        let answered: Vec<_> = messages
            .iter()
            .filter_map(|message| message["tool_call_id"].as_str())
            .collect();
        let is_substitute = |id: &str| id.len() == 9 && id.chars().all(char::is_alphanumeric);

        assert_eq!(called, answered);
        assert_eq!(called.iter().collect::<HashSet<_>>().len(), 6);
        assert_eq!(
            called.iter().filter(|id| !is_substitute(id)).count(),
            kept,
            "{vendor}: {called:?}"
        );

        let mut shorter = request.clone();
        shorter.messages.truncate(4);
        assert_eq!(
            sent(vendor, &shorter).await["messages"].as_array().unwrap()[..],
            messages[..4]
        );
    }
}

#[tokio::test]
async fn arguments_that_are_no_object_are_wrapped() {
    let reply = Reply::default()
        .with_tool_call("find", "{broken")
        .with_tool_call("find", "[1]");
    let body = sent_after("anthropic", reply).await;
    assert_eq!(
        body["messages"][1]["content"][0]["input"],
        json!({"unparsed_arguments": "{broken"})
    );
    assert_eq!(
        body["messages"][1]["content"][1]["input"],
        json!({"unparsed_arguments": "[1]"})
    );
}

#[tokio::test]
async fn empty_turns_are_left_out() {
    for vendor in ["openai-chat", "openai", "anthropic", "gemini"] {
        let body = sent_after(vendor, Reply::text(" \n")).await.to_string();
        assert!(!body.contains(r#""role":"assistant""#), "{body}");
        assert!(!body.contains(r#""role":"model""#), "{body}");
    }
}

#[tokio::test]
async fn a_turn_is_sent_in_full_whatever_its_native_data_says() {
    let pieces =
        json!({"pieces": [{"text": 1}, {"text": 99}, {"call": 7}, {"call": 8}, 5, {"text": -1}]});
    for data in [
        pieces,
        json!("nonsense"),
        json!({"pieces": {}, "bound_to": 1}),
    ] {
        let mut reply = Reply::text("été").with_tool_call("find", "{}");
        let plain = sent_after("gemini", reply.clone()).await;
        reply.turn.native = Some(Native::new("gemini/gemini", data));
        assert_eq!(sent_after("gemini", reply).await, plain);
    }
}

#[tokio::test]
async fn attachments_that_cannot_be_taken_are_refused_before_sending() {
    let server = Server::script([says("Hello.")]).await;
    for (vendor, attachment, cause) in [
        (
            "groq",
            Attachment::bytes("application/pdf", "pdf"),
            "reads no PDFs",
        ),
        (
            "gemini",
            Attachment::bytes("audio/wav", "wav"),
            "only images and PDFs",
        ),
        (
            "ollama",
            Attachment::url("image/png", "https://example.com/a"),
            "attach the bytes",
        ),
        (
            "openai-chat",
            Attachment::url("application/pdf", "https://example.com/a"),
            "attach the bytes",
        ),
    ] {
        let mut request = hello();
        request
            .messages
            .push(Message::user_with("Look.", vec![attachment]));
        let error = model(vendor, &server)
            .stream(&request)
            .try_next()
            .await
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(server.connections(), 0);
}

/// Two calls, of which the first returns an attachment.
fn with_attached_result(attachment: Attachment) -> Request {
    let mut reply = Reply::default()
        .with_tool_call("find", "{}")
        .with_tool_call("find", "{}");
    reply.turn.tool_calls[0].id = "a".into();
    reply.turn.tool_calls[1].id = "b".into();
    let mut request = hello();
    follow(&mut request, reply);
    let Message::Tool(result) = &mut request.messages[2] else {
        unreachable!()
    };
    result.attachments.push(attachment);
    request
}

#[tokio::test]
async fn an_image_in_a_result_is_sent_on_every_api() {
    let request = with_attached_result(Attachment::bytes("image/png", "png"));
    let (url, note) = (
        "data:image/png;base64,cG5n",
        "This is part of the result of `find` (call a).",
    );
    for (vendor, place, expected) in [
        (
            "anthropic",
            "/messages/2/content/0/content",
            json!([
                {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "cG5n"}},
                {"type": "text", "text": "Found."},
            ]),
        ),
        (
            "openai",
            "/input/3/output",
            json!([
                {"type": "input_image", "image_url": url, "detail": "auto"},
                {"type": "input_text", "text": "Found."},
            ]),
        ),
        // The rest follow the second result.
        (
            "groq",
            "/messages/4",
            json!({"role": "user", "content": [
                {"type": "image_url", "image_url": {"url": url}},
                {"type": "text", "text": note},
            ]}),
        ),
        (
            "gemini",
            "/contents/3",
            json!({"role": "user", "parts": [
                {"inlineData": {"mimeType": "image/png", "data": "cG5n"}},
                {"text": note},
            ]}),
        ),
        (
            "ollama",
            "/messages/4",
            json!({"role": "user", "content": note, "images": ["cG5n"]}),
        ),
    ] {
        assert_eq!(
            sent(vendor, &request).await.pointer(place),
            Some(&expected),
            "{vendor}"
        );
    }
}

#[tokio::test]
async fn a_pdf_in_a_result_is_sent_or_refused_as_one_in_a_prompt_is() {
    let request = with_attached_result(Attachment::bytes("application/pdf", "pdf"));
    for vendor in ["anthropic", "openai", "openai-chat", "gemini"] {
        assert!(
            sent(vendor, &request).await.to_string().contains("cGRm"),
            "{vendor}"
        );
    }
    let error = outcome("groq", &request, says("Hello.")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}

#[tokio::test]
async fn signed_reasoning_goes_back_only_to_the_model_that_wrote_it() {
    let details = json!([{"type": "reasoning.encrypted", "data": "sealed"}]);
    let reply = read(
        "openrouter",
        completion(json!({"content": "Yes.", "reasoning_details": details})),
    )
    .await;
    for (writer, is_sent) in [(Some("m"), true), (Some("another"), false), (None, true)] {
        let mut reply = reply.clone();
        let data = reply
            .turn
            .native
            .as_mut()
            .unwrap()
            .data
            .as_object_mut()
            .unwrap();
        assert_eq!(data.shift_remove("model").unwrap(), "m");
        // The first release stored no model.
        data.extend(writer.map(|writer| ("model".into(), writer.into())));
        let body = sent_after("openrouter", reply).await;
        assert_eq!(body.to_string().contains("sealed"), is_sent, "{writer:?}");
    }
}

#[tokio::test]
async fn unsigned_reasoning_goes_back_to_the_vendors_that_want_their_own() {
    let thought = completion(json!({"content": "Yes.", "reasoning_content": "Hm."}));
    let parts = json!([
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
        {"type": "text", "text": "Yes."},
    ]);
    let plain = json!({"role": "assistant", "content": "Yes."});
    for (writer, reader, expected) in [
        (
            "fireworks",
            "fireworks",
            json!({"role": "assistant", "content": "Yes.", "reasoning_content": "Hm."}),
        ),
        (
            "mistral",
            "mistral",
            json!({"role": "assistant", "content": parts}),
        ),
        ("fireworks", "mistral", plain.clone()),
        ("groq", "groq", plain),
    ] {
        let reply = read(writer, thought.clone()).await;
        assert_eq!(sent_after(reader, reply).await["messages"][1], expected);
    }
}

#[tokio::test]
async fn images_go_to_a_model_unless_it_is_known_to_read_none() {
    let mut request = hello();
    request.messages = vec![Message::user_with(
        "Look.",
        vec![Attachment::bytes("image/png", "png")],
    )];
    let server = Server::script([says("A cat.")]).await;
    model("deepseek", &server).chat(&request).await.unwrap();

    let blind = builder("deepseek", &server).capabilities(|can| can.images = false);
    let error = blind.build().unwrap().chat(&request).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn llama_cpp_is_not_made_to_call_a_tool_after_a_result() {
    let mut request = hello();
    request.tools.push(tool("find"));
    request.tool_choice = ToolChoice::Required;
    assert_eq!(sent("llama.cpp", &request).await["tool_choice"], "required");

    follow(&mut request, Reply::default().with_tool_call("find", "{}"));
    request.messages.push(Message::user("Call the tool."));
    assert_eq!(sent("llama.cpp", &request).await.get("tool_choice"), None);
    assert_eq!(sent("groq", &request).await["tool_choice"], "required");
}
