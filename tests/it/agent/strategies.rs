use formwork::model::{Finish, Format, ModelError, Reply, Request};
use formwork::{ErrorKind, MockModel, ResponseFormat, Schema, Strategy};
use serde_json::json;

use super::*;

/// Whether the request has a native schema, an answer tool, and the schema in its system prompt.
fn ways(request: &Request) -> [bool; 3] {
    let is_shown = request
        .system
        .as_ref()
        .is_some_and(|system| system.contains("In years."));
    [
        request.response_format.is_some(),
        request.tools.iter().any(|tool| tool.is_answer),
        is_shown,
    ]
}

#[tokio::test]
async fn auto_follows_the_capabilities() {
    let cases = [
        (native(), false, [true, false, true]),
        (
            native().with_capabilities(|can| {
                (can.shows_schema, can.dialect) = (true, formwork::Dialect::OpenAi)
            }),
            false,
            [true, false, false],
        ),
        (native(), true, [false, true, false]),
        (
            native().with_capabilities(|can| can.native_schema_with_tools = true),
            true,
            [true, false, true],
        ),
        (MockModel::new(), false, [false, true, false]),
        (
            MockModel::new().with_capabilities(|can| can.tools = false),
            false,
            [false, false, true],
        ),
    ];
    for (mock, has_tool, expected) in cases {
        let agent = agent(&mock.clone().answer(ada()));
        let answer = if has_tool {
            agent.tool(double())
        } else {
            agent
        }
        .run::<Person>("Who?")
        .await
        .unwrap();
        assert_eq!(
            (answer.output, answer.attempts, answer.repairs),
            (ada(), 1, vec![])
        );
        assert_eq!(ways(&mock.requests()[0]), expected);
    }
}

#[tokio::test]
async fn each_strategy_corrects_in_its_own_words_and_fails_with_its_own_code() {
    let by_message = "Error: age: found -4, expected at least 0. Reply with corrected JSON only.";
    let by_result = r#"Error: invalid "person": age: found -4, expected at least 0. Fix the arguments and call again."#;
    let cases = [
        (
            ResponseFormat::Provider,
            by_message,
            "STRUCTURED_INVALID",
            true,
        ),
        (ResponseFormat::Text, by_message, "STRUCTURED_INVALID", true),
        (
            ResponseFormat::Tool,
            by_result,
            "STRUCTURED_NO_MATCH",
            false,
        ),
    ];
    for (format, correction, code, is_retryable) in cases {
        let mock = MockModel::new()
            .answer(bad())
            .answer(ada())
            .respond(|request| Ok(Reply::answer(request, bad())));
        let agent = agent(&mock)
            .instructions("Be exact.")
            .response_format(format);
        let answer = agent
            .run::<Person>("Who?")
            .output_name("person")
            .await
            .unwrap();
        assert_eq!(
            (answer.attempts, answer.usage.requests, &*last_sent(&mock)),
            (2, 2, correction)
        );
        assert_eq!(
            (answer.text, &answer.failed_attempts[0].text),
            (good().to_string(), &bad().to_string())
        );
        let [first, second] = <[_; 2]>::try_from(mock.requests()).unwrap();
        assert!(second.messages.starts_with(&first.messages) && first.system == second.system);

        let error = agent.run::<Person>("A secret.").await.unwrap_err();
        assert_eq!(
            (
                error.code(),
                error.is_retryable(),
                error.failed_attempts().len()
            ),
            (code, is_retryable, 3)
        );
        let message = error.to_string();
        assert!(
            message.starts_with("no valid answer in 3 attempts: age"),
            "{message}"
        );
        assert!(
            error
                .messages()
                .last()
                .unwrap()
                .text()
                .starts_with("Error: ")
        );
        assert!(
            !["secret", "Ada"]
                .iter()
                .any(|private| format!("{error:?}").contains(private))
        );
        assert_valid_history(error.messages());
    }
}

#[tokio::test]
async fn a_root_that_is_no_object_is_wrapped_unseen() {
    let mock = native()
        .answer(json!({"value": [1, 2]}))
        .answer([1, 2])
        .answer(json!({"value": [1, "x"]}))
        .answer(json!({}))
        .answer([3]);
    for _ in 0..2 {
        let answer = agent(&mock).run::<Vec<u8>>("Count.").await.unwrap();
        assert_eq!((answer.output, answer.repairs), (vec![1, 2], vec![]));
    }
    let Some(Format::Schema { name, schema }) = &mock.requests()[0].response_format else {
        panic!("no schema was sent")
    };
    assert_eq!(
        (&**name, &schema.as_value()["required"]),
        (ANSWER, &json!(["value"]))
    );
    let failed = agent(&mock)
        .run::<Vec<u8>>("Count.")
        .await
        .unwrap()
        .failed_attempts;
    assert_eq!(failed[0].problems[0].path.to_string(), "value[1]");
    assert_eq!(
        failed[1].problems.to_string(),
        "value: missing, expected a list"
    );
}

#[tokio::test]
async fn plain_text_asks_for_no_format_and_is_left_as_it_is() {
    let mock = native()
        .text(" ")
        .text(" ```{\"a\": 1}``` ")
        .answer("quoted");
    let answer = agent(&mock).run::<String>("Talk.").await.unwrap();
    assert_eq!(
        (&*answer.output, answer.attempts, ways(&mock.requests()[0])),
        (" ```{\"a\": 1}``` ", 2, [false; 3])
    );
    assert_valid_history(&answer.messages);
    assert_eq!(
        agent(&mock)
            .run_as(&Schema::<String>::of(), "Talk.")
            .await
            .unwrap()
            .output,
        "quoted"
    );
}

#[tokio::test]
async fn under_tool_text_that_fits_is_accepted_and_prose_is_reminded() {
    let mock = MockModel::new()
        .text("She is 36.")
        .text("")
        .text(format!("Here: {}", good()));
    let answer = agent(&mock).run::<Person>("Who?").await.unwrap();
    assert_eq!((answer.output, answer.attempts), (ada(), 3));
    assert!(
        texts(&answer.messages)[2..4]
            .iter()
            .all(|text| text.contains(r#"calling the "structured_response" tool"#))
    );
    assert_valid_history(&answer.messages);
}

#[tokio::test]
async fn two_different_answers_in_one_turn_are_none() {
    let other = json!({"name": "Bo", "age": 3});
    let rivals = [
        Reply::default()
            .with_tool_call(ANSWER, good())
            .with_tool_call(ANSWER, &other),
        Reply::default()
            .with_tool_call(ANSWER, good())
            .with_tool_call(ANSWER, bad()),
        Reply::text(other.to_string()).with_tool_call(ANSWER, good()),
    ];
    for reply in rivals {
        let twice = Reply::text("See [1].")
            .with_tool_call(ANSWER, good())
            .with_tool_call(ANSWER, r#"{age: 36, name: "Ada"}"#);
        let answer = agent(&MockModel::new().reply(reply).reply(twice))
            .run::<Person>("Who?")
            .await
            .unwrap();
        assert_eq!((answer.output, answer.attempts), (ada(), 2));
        assert_valid_history(&answer.messages);
    }
}

#[tokio::test]
async fn a_refusal_or_a_cut_reply_ends_the_run() {
    let cut = Reply::default()
        .with_tool_call(ANSWER, good())
        .with_finish(Finish::Length);
    for (reply, code) in [
        (cut, "TRUNCATED"),
        (
            Reply::default().with_finish(Finish::Refusal("No.".into())),
            "REFUSED",
        ),
    ] {
        let mock = MockModel::new().reply(reply);
        let error = agent(&mock).run::<Person>("Who?").await.unwrap_err();
        assert_eq!(
            (error.code(), error.is_retryable(), error.usage().requests),
            (code, false, 1)
        );
        assert_valid_history(error.messages());
    }
}

#[tokio::test]
async fn what_the_vendor_could_not_read_or_voided_is_a_failed_attempt() {
    let call = Reply::default().with_tool_call("double", 2);
    let mock = MockModel::new()
        .reply(
            call.clone()
                .with_finish(Finish::Voided("never matched".into())),
        )
        .reply(call.with_finish(Finish::Malformed("bad call".into())))
        .answer(ada());
    let answer = agent(&mock)
        .tool(double())
        .run::<Person>("Who?")
        .await
        .unwrap();
    assert_eq!((answer.attempts, mock.requests()[1].messages.len()), (3, 1));
    assert_eq!(
        last_sent(&mock),
        r#"Error: invalid "double": bad call. Fix the arguments and call again."#
    );
}

#[tokio::test]
async fn a_rejected_format_falls_back_under_auto_and_is_remembered() {
    let mock = native().respond(|request| match ways(request) {
        [false, false, _] => Ok(Reply::answer(request, good())),
        _ => Err(ModelError::new(ErrorKind::FormatRejected, "No.")),
    });
    let explicit = agent(&mock)
        .response_format(ResponseFormat::Provider)
        .run::<Person>("Who?")
        .await;
    assert_eq!(
        (explicit.unwrap_err().code(), mock.requests().len()),
        ("FORMAT_REJECTED", 1)
    );
    let answer = agent(&mock)
        .max_steps(1)
        .run::<Person>("Who?")
        .await
        .unwrap();
    assert_eq!(
        (
            answer.attempts,
            answer.usage.requests,
            mock.requests().len()
        ),
        (1, 1, 4)
    );
    agent(&mock)
        .run::<serde_json::Value>("Another schema.")
        .await
        .unwrap();
    assert_eq!(mock.requests().len(), 5);
}

#[tokio::test]
async fn a_rejected_schema_is_remembered_for_itself_alone() {
    let mock = native().with_capabilities(|can| can.dialect = formwork::Dialect::OpenAi);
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
    assert_eq!(
        requests
            .iter()
            .map(|request| ways(request)[0])
            .collect::<Vec<_>>(),
        [true, false, false, true]
    );
    assert!(!requests[2].tools[0].parameters.is_strict());
}

#[tokio::test]
async fn a_script_that_runs_out_says_so() {
    let error = agent(&MockModel::new().answer(bad()))
        .run::<Person>("Who?")
        .await
        .unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("the mock's script has no reply for request 2"),
        "{error}"
    );
    assert_eq!(error.failed_attempts().len(), 1);
}

fn bad_request(message: &str) -> ModelError {
    ModelError::new(ErrorKind::BadRequest, message).with_status(400)
}

#[tokio::test]
async fn a_bad_request_is_blamed_on_the_schema_only_if_another_way_works() {
    let mock = native().respond(
        |request| match (request.messages[0].text(), ways(request)) {
            ("Never.", [true, ..]) => Err(bad_request("The first.")),
            ("Never.", _) | ("Not natively.", [true, ..]) => Err(bad_request("Another.")),
            _ => Ok(Reply::answer(request, good())),
        },
    );
    let strategy = async |prompt| agent(&mock).run::<Person>(prompt).await.unwrap().strategy;

    let error = agent(&mock).run::<Person>("Never.").await.unwrap_err();
    assert_eq!(
        (error.code(), &*error.to_string()),
        ("BAD_REQUEST", "The first. (HTTP 400)")
    );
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
    assert_eq!((error.code(), mock.requests().len()), ("BAD_REQUEST", 2));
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

        assert_eq!(
            (answer.output, answer.attempts, answer.strategy),
            (42, 2, Strategy::Provider)
        );
        assert!(last_sent(&mock).ends_with("Reply with corrected JSON only."));
        let requests = mock.requests();
        assert!(
            requests
                .iter()
                .all(|request| request.tools.is_empty() == ways(request)[0])
        );
    }
    let explicit = agent(&chatty())
        .tool(double())
        .response_format(ResponseFormat::Tool);
    assert_eq!(
        explicit.run::<u32>("Twice 21?").await.unwrap_err().code(),
        "STRUCTURED_NO_MATCH"
    );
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
