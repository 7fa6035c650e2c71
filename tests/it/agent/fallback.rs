//! Falling back to another way of asking, when the vendor or the model does not take the first.

use formwork::{ErrorKind, Strategy};

use super::*;

#[tokio::test]
async fn a_rejected_format_falls_back_under_auto_and_is_remembered() {
    let mock = native().respond(|request| {
        if has_native_schema(request) || has_answer_tool(request) {
            return Err(ModelError::new(ErrorKind::FormatRejected, "No."));
        }
        Ok(Reply::answer(request, good()))
    });
    let explicit = agent(&mock)
        .response_format(ResponseFormat::Provider)
        .run::<Person>("Who?")
        .await;
    assert_eq!(explicit.unwrap_err().code(), "FORMAT_REJECTED");
    assert_eq!(mock.requests().len(), 1);
    let answer = agent(&mock)
        .max_steps(1)
        .run::<Person>("Who?")
        .await
        .unwrap();
    assert_eq!(answer.attempts, 1);
    assert_eq!(answer.usage.requests, 1);
    assert_eq!(mock.requests().len(), 4);
    agent(&mock).run::<Value>("Another schema.").await.unwrap();
    assert_eq!(mock.requests().len(), 5);
}

#[tokio::test]
async fn a_rejected_schema_is_remembered_for_itself_alone() {
    let mock = speaking(Dialect::OpenAi);
    let mock = mock
        .error(ErrorKind::SchemaRejected, "Too complex.")
        .answer(ada())
        .answer(ada())
        .answer(true);
    for _ in 0..2 {
        agent(&mock).run::<Person>("Who?").await.unwrap();
    }
    agent(&mock).run::<bool>("Sure?").await.unwrap();
    let requests = mock.requests();
    let are_native: Vec<_> = requests.iter().map(has_native_schema).collect();
    assert_eq!(are_native, [true, false, false, true]);
    assert!(!requests[2].tools[0].parameters.is_strict());
}

fn bad_request(message: &str) -> ModelError {
    ModelError::new(ErrorKind::BadRequest, message).with_status(400)
}

#[tokio::test]
async fn a_bad_request_is_blamed_on_the_schema_only_if_another_way_works() {
    let mock = native().respond(|request| {
        match (request.messages[0].text(), has_native_schema(request)) {
            ("Never.", true) => Err(bad_request("The first.")),
            ("Never.", _) | ("Not natively.", true) => Err(bad_request("Another.")),
            _ => Ok(Reply::answer(request, good())),
        }
    });
    let strategy = async |prompt| agent(&mock).run::<Person>(prompt).await.unwrap().strategy;

    let error = agent(&mock).run::<Person>("Never.").await.unwrap_err();
    assert_eq!(error.code(), "BAD_REQUEST");
    assert_eq!(error.to_string(), "The first. (HTTP 400)");
    assert_eq!(strategy("Anyhow.").await, Strategy::Provider);

    assert_eq!(strategy("Not natively.").await, Strategy::Tool);
    assert_eq!(strategy("Anyhow.").await, Strategy::Tool);
    let other = agent(&mock).run::<Value>("Anyhow.").await.unwrap();
    assert_eq!(other.strategy, Strategy::Provider);
}

#[tokio::test]
async fn a_bad_request_after_the_first_is_final() {
    let mock = native().answer(bad()).respond(|_| Err(bad_request("No.")));
    let error = agent(&mock).run::<Person>("Who?").await.unwrap_err();
    assert_eq!(error.code(), "BAD_REQUEST");
    assert_eq!(mock.requests().len(), 2);
}

/// As a small model on llama.cpp: with a native schema it calls no tool, and without one it chats.
fn chatty() -> MockModel {
    native().respond(|request| {
        let result = request
            .messages
            .iter()
            .find(|message| matches!(message, Message::Tool(_)));
        Ok(match (&request.response_format, result) {
            (Some(_), Some(result)) => Reply::text(format!(r#"{{"value": {}}}"#, result.text())),
            (Some(_), None) => Reply::text(r#"{"value": 0}"#),
            (None, Some(_)) => Reply::text("It is quite a lot."),
            (None, None) => Reply::default().with_tool_call("double", 21),
        })
    })
}

#[tokio::test]
async fn a_native_schema_that_bars_tools_is_sent_once_the_model_has_stopped_calling_them() {
    for format in [ResponseFormat::Auto, ResponseFormat::Provider] {
        let mock = chatty();
        let agent = agent(&mock).tool(double()).response_format(format);
        let answer = agent.run::<u32>("Twice 21?").await.unwrap();

        assert_eq!(answer.output, 42);
        assert_eq!(answer.attempts, 2);
        assert_eq!(answer.strategy, Strategy::Provider);
        assert!(last_sent(&mock).ends_with("Reply with corrected JSON only."));
        for request in mock.requests() {
            assert_eq!(request.tools.is_empty(), has_native_schema(&request));
        }
    }
}

#[tokio::test]
async fn the_explicit_tool_strategy_does_not_fall_back_to_the_native_schema() {
    let explicit = agent(&chatty())
        .tool(double())
        .response_format(ResponseFormat::Tool);
    let error = explicit.run::<u32>("Twice 21?").await.unwrap_err();
    assert_eq!(error.code(), "STRUCTURED_NO_MATCH");
}

#[tokio::test]
async fn the_tools_stay_or_come_back_while_they_may_be_needed() {
    let mock = native()
        .text(r#"<tool_call>{"name": "double", "arguments": {"value": "#)
        .text("No idea.")
        .answer(1)
        .text("Still no idea.")
        .error(ErrorKind::FormatRejected, "No.")
        .answer(2);
    let run = agent(&mock)
        .tool(double())
        .max_attempts(5)
        .run::<u32>("Twice 1?");
    let run = run.validate(|_, number| match number {
        2 => Ok(number),
        _ => Err("Work it out.".into()),
    });
    run.await.unwrap();

    let has_tools: Vec<_> = mock
        .requests()
        .iter()
        .map(|request| !request.tools.is_empty())
        .collect();
    assert_eq!(has_tools, [true, true, false, true, false, true]);
}
