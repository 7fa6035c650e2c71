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
        assert!(
            !body.contains(r#""role":"assistant""#) && !body.contains(r#""role":"model""#),
            "{body}"
        );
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
