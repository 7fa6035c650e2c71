//! Answers that fit, and still are not taken at their word.

use formwork::model::{Finish, Reply};
use formwork::{ResponseFormat, Retry};

use super::*;

#[derive(Debug, Deserialize, JsonSchema)]
struct Contact {
    age: u8,
    phone: Option<String>,
}

fn with_phone(age: i32) -> Value {
    json!({"age": age, "phone": "555"})
}

#[tokio::test]
async fn a_correction_that_loses_a_field_is_asked_about_once() {
    let cases = [
        (with_phone(36), Some("555")),
        (json!({"phone": null, "age": 36}), None),
    ];
    for format in [
        ResponseFormat::Provider,
        ResponseFormat::Tool,
        ResponseFormat::Text,
    ] {
        for (third, phone) in &cases {
            let lossy = json!({"age": 36, "phone": null});
            let mock = native().answer(with_phone(-4)).answer(lossy).answer(third);
            let run = agent(&mock).response_format(format).run::<Contact>("Who?");
            let answer = run.await.unwrap();
            assert_eq!(
                (answer.output.phone.as_deref(), answer.attempts),
                (*phone, 3)
            );
            let told = last_sent(&mock);
            assert!(
                told.contains("phone: left out") && told.contains("unchanged"),
                "{told}"
            );
        }
    }
}

#[tokio::test]
async fn with_no_attempt_left_a_doubt_is_a_refusal() {
    let mock = native().answer(with_phone(-4)).answer(json!({"age": 36}));
    let error = agent(&mock)
        .max_attempts(2)
        .run::<Contact>("Who?")
        .await
        .unwrap_err();
    assert_eq!(error.code(), "STRUCTURED_INVALID");
}

#[tokio::test]
async fn a_field_that_had_a_problem_or_no_place_may_go() {
    let firsts = [
        json!({"age": 36, "phone": [1, 2]}),
        json!({"age": -4, "phone": null}),
    ];
    for first in firsts {
        let mock = native().answer(first).answer(json!({"age": 36}));
        assert_eq!(
            agent(&mock).run::<Contact>("Who?").await.unwrap().attempts,
            2
        );
    }

    let cases = [
        (Retry::at("/phone", "That is a fax."), 2),
        (Retry::new("Leave out the phone."), 2),
        (Retry::at("/age", "She is older."), 3),
        (Retry::new("She is older."), 3),
    ];
    for (retry, attempts) in cases {
        let lossy = json!({"age": 37});
        let mock = native()
            .answer(with_phone(36))
            .answer(&lossy)
            .answer(&lossy);
        let run = agent(&mock)
            .run::<Contact>("Who?")
            .validate(move |_, contact| match contact.age {
                36 => Err(retry.clone().into()),
                _ => Ok(contact),
            });
        assert_eq!(run.await.unwrap().attempts, attempts);
    }
}

fn unsure(text: &str) -> MockModel {
    native().reply(Reply::text(text).with_finish(Finish::Other("network_error".into())))
}

#[tokio::test]
async fn after_an_unknown_ending_only_a_closed_object_or_list_is_accepted() {
    let person = agent(&unsure(&format!("Here: {}", good()))).run::<Person>("Who?");
    assert_eq!(person.await.unwrap().output, ada());
    let list = agent(&unsure("```json\n[1, 2]\n```")).run::<Vec<u8>>("Which?");
    assert_eq!(list.await.unwrap().output, [1, 2]);
    let wrapped = agent(&unsure(r#"{"value": 12}"#)).run::<u8>("How many?");
    assert_eq!(wrapped.await.unwrap().output, 12);

    let one_line = agent(&unsure(&good().to_string())).response_format(ResponseFormat::Text);
    let errors = [
        agent(&unsure("12")).run::<u8>("How many?").await.err(),
        agent(&unsure("The first half [1]"))
            .run::<String>("Tell.")
            .await
            .err(),
        one_line.run::<Vec<Person>>("Who?").await.err(),
    ];
    for error in errors {
        assert_eq!(error.unwrap().code(), "TRUNCATED");
    }
}

#[tokio::test]
async fn arguments_that_may_not_have_arrived_never_reach_a_tool() {
    let find = Tool::from_schema(
        "find",
        "Finds.",
        json!({"type": "object"}),
        async |_: Value| Ok("Ran."),
    );
    let markup = r#"<invoke name="find"><parameter name="q">tea</parameter></invoke>"#;
    let unknown = Finish::Other(String::new());
    let cases = [
        (Reply::text(markup).with_tool_call("find", "{}"), false),
        (
            Reply::text("<think>I will find it.</think>").with_tool_call("find", "{}"),
            true,
        ),
        (
            Reply::default()
                .with_tool_call("double", 12)
                .with_finish(unknown.clone()),
            false,
        ),
        (
            Reply::default()
                .with_tool_call("find", "")
                .with_finish(unknown.clone()),
            false,
        ),
        (
            Reply::default()
                .with_tool_call("find", "{}")
                .with_finish(unknown),
            true,
        ),
    ];
    for (reply, runs) in cases {
        let mock = MockModel::new().reply(reply).text("Done.");
        let agent = agent(&mock).tool(find.clone()).tool(double());
        agent.run::<String>("Go.").await.unwrap();
        let told = last_sent(&mock);
        assert_eq!(!told.starts_with("Error"), runs, "{told}");
    }
}
