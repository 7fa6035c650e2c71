//! The ways of asking for an answer, and of correcting it.

use formwork::Schema;
use formwork::model::{Finish, Format, Reply, Request};
use serde_json::json;

use self::Carrier::{AnswerTool, NativeField, SystemPrompt};
use super::*;

/// A part of a request that can hold the answer's schema.
#[derive(Debug, PartialEq)]
enum Carrier {
    NativeField,
    AnswerTool,
    SystemPrompt,
}

/// Where the request has the schema of a [`Person`].
fn carriers(request: &Request) -> Vec<Carrier> {
    let mut carriers = Vec::new();
    if has_native_schema(request) {
        carriers.push(NativeField);
    }
    if has_answer_tool(request) {
        carriers.push(AnswerTool);
    }
    if request
        .system
        .as_deref()
        .unwrap_or("")
        .contains("In years.")
    {
        carriers.push(SystemPrompt);
    }
    carriers
}

/// Where an agent with this model and these tools puts the schema.
async fn carriers_under_auto(
    mock: MockModel,
    tools: impl IntoIterator<Item = Tool>,
) -> Vec<Carrier> {
    let mock = mock.answer(ada());
    let answer = agent(&mock)
        .tools(tools)
        .run::<Person>("Who?")
        .await
        .unwrap();
    assert_eq!(answer.output, ada());
    assert_eq!(answer.attempts, 1);
    assert!(answer.repairs.is_empty());
    carriers(&mock.requests()[0])
}

#[tokio::test]
async fn auto_prefers_the_native_field_then_a_tool_then_text() {
    assert_eq!(
        carriers_under_auto(native(), []).await,
        [NativeField, SystemPrompt]
    );
    assert_eq!(
        carriers_under_auto(MockModel::new(), []).await,
        [AnswerTool]
    );
    let without_tools = MockModel::new().with_capabilities(|can| can.tools = false);
    assert_eq!(carriers_under_auto(without_tools, []).await, [SystemPrompt]);
}

#[tokio::test]
async fn a_schema_that_the_server_shows_is_left_out_of_the_prompt() {
    let mock = speaking(Dialect::OpenAi).with_capabilities(|can| can.shows_schema = true);
    assert_eq!(carriers_under_auto(mock, []).await, [NativeField]);
}

#[tokio::test]
async fn beside_tools_auto_uses_the_native_field_only_if_the_model_honours_both() {
    assert_eq!(
        carriers_under_auto(native(), [double()]).await,
        [AnswerTool]
    );
    let both = native().with_capabilities(|can| can.native_schema_with_tools = true);
    assert_eq!(
        carriers_under_auto(both, [double()]).await,
        [NativeField, SystemPrompt]
    );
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
        assert_eq!(answer.attempts, 2);
        assert_eq!(answer.usage.requests, 2);
        assert_eq!(last_sent(&mock), correction);
        assert_eq!(answer.text, good().to_string());
        assert_eq!(&answer.failed_attempts[0].text, &bad().to_string());
        let [first, second] = <[_; 2]>::try_from(mock.requests()).unwrap();
        assert!(second.messages.starts_with(&first.messages));
        assert_eq!(first.system, second.system);

        let error = agent.run::<Person>("A secret.").await.unwrap_err();
        assert_eq!(error.code(), code);
        assert_eq!(error.is_retryable(), is_retryable);
        assert_eq!(error.failed_attempts().len(), 3);
        let message = error.to_string();
        assert!(
            message.starts_with("no valid answer in 3 attempts: age"),
            "{message}"
        );
        let last_message = error.messages().last().unwrap();
        assert!(last_message.text().starts_with("Error: "));
        for private in ["secret", "Ada"] {
            assert!(!format!("{error:?}").contains(private));
        }
        assert_valid_history(error.messages());
    }
}

#[tokio::test]
async fn a_root_that_is_not_an_object_is_wrapped_for_the_model_alone() {
    let mock = native()
        .answer(json!({"value": [1, 2]}))
        .answer([1, 2])
        .answer(json!({"value": [1, "x"]}))
        .answer(json!({}))
        .answer([3]);
    for _ in 0..2 {
        let answer = agent(&mock).run::<Vec<u8>>("Count.").await.unwrap();
        assert_eq!(answer.output, [1, 2]);
        assert!(answer.repairs.is_empty());
    }
    let Some(Format::Schema { name, schema }) = &mock.requests()[0].response_format else {
        panic!("no schema was sent")
    };
    assert_eq!(&**name, ANSWER);
    assert_eq!(&schema.as_value()["required"], &json!(["value"]));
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
    let mock = native().text(" ").text(" ```{\"a\": 1}``` ");
    let answer = agent(&mock).run::<String>("Talk.").await.unwrap();
    assert_eq!(answer.output, " ```{\"a\": 1}``` ");
    assert_eq!(answer.attempts, 2);
    assert_eq!(carriers(&mock.requests()[0]), []);
    assert_valid_history(&answer.messages);
}

#[tokio::test]
async fn a_string_with_a_schema_is_asked_for_as_json() {
    let mock = native().answer("quoted");
    let answer = agent(&mock)
        .run_as(&Schema::<String>::of(), "Talk.")
        .await
        .unwrap();
    assert_eq!(answer.output, "quoted");
}

#[tokio::test]
async fn under_tool_prose_gets_a_reminder_and_text_that_fits_is_accepted() {
    let mock = MockModel::new()
        .text("She is 36.")
        .text("")
        .text(format!("Here: {}", good()));
    let answer = agent(&mock).run::<Person>("Who?").await.unwrap();
    assert_eq!(answer.output, ada());
    assert_eq!(answer.attempts, 3);
    for reminder in &texts(&answer.messages)[2..4] {
        assert!(reminder.contains(r#"calling the "structured_response" tool"#));
    }
    assert_valid_history(&answer.messages);
}

#[tokio::test]
async fn two_different_answers_in_one_turn_are_refused_but_two_equal_ones_are_not() {
    let other = json!({"name": "Bo", "age": 3});
    let replies = [
        Reply::default()
            .with_tool_call(ANSWER, good())
            .with_tool_call(ANSWER, &other),
        Reply::default()
            .with_tool_call(ANSWER, good())
            .with_tool_call(ANSWER, bad()),
        Reply::text(other.to_string()).with_tool_call(ANSWER, good()),
    ];
    for reply in replies {
        let twice = Reply::text("See [1].")
            .with_tool_call(ANSWER, good())
            .with_tool_call(ANSWER, r#"{age: 36, name: "Ada"}"#);
        let answer = agent(&MockModel::new().reply(reply).reply(twice))
            .run::<Person>("Who?")
            .await
            .unwrap();
        assert_eq!(answer.output, ada());
        assert_eq!(answer.attempts, 2);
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
        assert_eq!(error.code(), code);
        assert!(!error.is_retryable());
        assert_eq!(error.usage().requests, 1);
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
    assert_eq!(answer.attempts, 3);
    assert_eq!(mock.requests()[1].messages.len(), 1);
    assert_eq!(
        last_sent(&mock),
        r#"Error: invalid "double": bad call. Fix the arguments and call again."#
    );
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
