//! Where the adapters and the loop meet.

use formwork::Agent;
use serde_json::json;

use super::*;

fn calling(name: &str, arguments: &str) -> Response {
    Response::json(completion(
        json!({"tool_calls": [{"id": "a", "function": {"name": name, "arguments": arguments}}]}),
    ))
}

#[tokio::test]
async fn a_reply_that_the_vendor_stopped_is_never_accepted() {
    let message = json!({"type": "message", "content": [{"type": "output_text", "text": "12"}]});
    let cases = [
        (
            "openai",
            json!({"status": "incomplete", "incomplete_details": {"reason": "max_messages"}, "output": [message]}),
        ),
        (
            "gemini",
            json!({"candidates": [{"content": {"parts": [{"text": "12"}]}, "finishReason": "OTHER"}]}),
        ),
        (
            "anthropic",
            json!({"content": [{"type": "text", "text": "12"}], "stop_reason": "pause_turn"}),
        ),
        (
            "vllm",
            json!({"choices": [{"message": {"content": "12"}, "finish_reason": "abort"}]}),
        ),
    ];
    for (vendor, body) in cases {
        let server = Server::script([Response::json(body)]).await;
        let error = Agent::new(model(vendor, &server))
            .run::<u32>("How many?")
            .await
            .unwrap_err();
        assert_eq!(error.code(), "TRUNCATED", "{vendor}");
        assert_eq!(error.text(), "12", "{vendor}");
        assert_eq!(server.requests().len(), 1, "{vendor}");
    }
}

#[tokio::test]
async fn separate_messages_do_not_run_together() {
    let message =
        |text| json!({"type": "message", "content": [{"type": "output_text", "text": text}]});
    assert_eq!(
        read(
            "openai",
            json!({"status": "completed", "output": [message("1"), message("2")]})
        )
        .await
        .turn
        .text,
        "1\n2"
    );
    let text = |text| json!({"type": "text", "text": text});
    let blocks = json!([text("1"), text("0"), {"type": "thinking", "thinking": "Hm."}, text("2")]);
    assert_eq!(
        read(
            "anthropic",
            json!({"content": blocks, "stop_reason": "end_turn"})
        )
        .await
        .turn
        .text,
        "10\n2"
    );
}

#[tokio::test]
async fn a_blank_block_does_not_take_the_place_of_claudes_answer() {
    let blocks = ["Let me see.", "7", "\n"].map(|text| json!({"type": "text", "text": text}));
    let server = Server::script([Response::json(
        json!({"content": blocks, "stop_reason": "end_turn"}),
    )])
    .await;
    assert_eq!(
        Agent::new(model("anthropic", &server))
            .run::<u32>("How many?")
            .await
            .unwrap()
            .output,
        7
    );
}

#[tokio::test]
async fn what_a_model_wrote_badly_goes_back_in_a_form_that_vendors_take() {
    let server = Server::script([
        calling("multi_tool_use.parallel", "{a: 1,}"),
        says(""),
        says(""),
        says("7"),
    ])
    .await;
    Agent::new(model("llama.cpp", &server))
        .run::<u32>("How many?")
        .await
        .unwrap();
    let messages = server.requests()[3].json()["messages"].take();
    assert_eq!(
        messages[2]["tool_calls"][0]["function"],
        json!({"name": "unknown_tool", "arguments": r#"{"a":1}"#})
    );
    let roles: Vec<_> = messages
        .as_array()
        .unwrap()
        .iter()
        .map(|message| &message["role"])
        .collect();
    assert_eq!(
        roles,
        [
            "system",
            "user",
            "assistant",
            "tool",
            "assistant",
            "user",
            "assistant",
            "user"
        ]
    );
}

#[tokio::test]
async fn a_rejected_tool_choice_is_dropped_and_stays_dropped() {
    let rejection = failure(
        400,
        json!({"message": "Thinking mode does not support this tool_choice"}),
    );
    let server = Server::script([rejection, calling("structured_response", "7")]).await;
    let agent = Agent::new(model("groq", &server)).response_format(formwork::ResponseFormat::Tool);
    for _ in 0..2 {
        assert_eq!(agent.run::<u32>("How many?").await.unwrap().attempts, 1);
    }
    let forced: Vec<_> = server
        .requests()
        .iter()
        .map(|request| request.json()["tool_choice"] == "required")
        .collect();
    assert_eq!(forced, [true, false, false]);
}

#[tokio::test]
async fn errors_are_told_by_their_cause_and_hold_neither_key_nor_output() {
    let upstream = json!({"error": {"message": "Bad call.", "code": "tool_use_failed", "failed_generation": "private words"}});
    let cases = [
        (
            failure(
                400,
                json!({"message": "Invalid schema for response_format: at 'costPerDay', 'context window'"}),
            ),
            "SCHEMA_REJECTED",
        ),
        (
            failure(
                429,
                json!({"message": "Rate limit reached on tokens per day (TPD)"}),
            ),
            "QUOTA_EXCEEDED",
        ),
        (
            failure(
                400,
                json!({"message": "The prompt was filtered.", "code": "content_filter"}),
            ),
            "REFUSED",
        ),
        (
            failure(
                400,
                json!({"message": "Provider returned error", "metadata": {"raw": upstream.to_string()}}),
            ),
            "STRUCTURED_INVALID",
        ),
        (
            Response::json(completion(json!({"refusal": format!("Not with {KEY}.")}))),
            "REFUSED",
        ),
    ];
    for (response, code) in cases {
        let server = Server::script([response]).await;
        let agent = Agent::new(model("openrouter", &server))
            .response_format(formwork::ResponseFormat::Provider);
        let error = agent.run::<u32>("How many?").await.unwrap_err();
        let logged = format!("{error} {error:?}");
        assert_eq!(error.code(), code, "{logged}");
        assert!(!logged.contains(KEY), "{logged}");
        assert!(!logged.contains("private"), "{logged}");
    }
}
