use formwork::model::{Finish, Format, Reply, Request};
use formwork::{ErrorKind, MockModel, ResponseFormat, Schema};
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
        _ => Err(formwork::model::ModelError::new(
            ErrorKind::FormatRejected,
            "No.",
        )),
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
