//! Answers that fit, and still are not taken at their word.

use std::collections::BTreeMap;

use formwork::model::{Finish, Reply};
use formwork::{Dialect, ResponseFormat, Retry};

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
    for format in EXPLICIT_FORMATS {
        for (third, phone) in &cases {
            let lossy = json!({"age": 36, "phone": null});
            let mock = native().answer(with_phone(-4)).answer(lossy).answer(third);
            let run = agent(&mock).response_format(format).run::<Contact>("Who?");
            let answer = run.await.unwrap();
            assert_eq!(answer.output.phone.as_deref(), *phone);
            assert_eq!(answer.attempts, 3);
            let told = last_sent(&mock);
            assert!(told.contains("phone: left out"), "{told}");
            assert!(told.contains("unchanged"), "{told}");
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
async fn a_correction_may_drop_a_field_that_had_a_problem_or_is_not_in_the_type() {
    let firsts = [
        json!({"age": 36, "phone": [1, 2]}),
        json!({"age": -4, "phone": null, "note": "x"}),
    ];
    for first in firsts {
        let mock = native().answer(first).answer(json!({"age": 36}));
        let answer = agent(&mock).run::<Contact>("Who?").await.unwrap();
        assert_eq!(answer.attempts, 2);
    }
}

#[tokio::test]
async fn a_correction_may_drop_a_field_only_if_the_validators_hint_names_it() {
    let cases = [
        (Retry::at("/phone", "That is a fax."), 2),
        (Retry::new("Leave out the phone."), 2),
        (Retry::at("/age", "She is older."), 3),
        (Retry::new("She is older."), 3),
        (Retry::new("She is older than her telephone."), 3),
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

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Conversion {
    from: String,
    to: String,
}

#[tokio::test]
async fn what_looks_like_an_accident_is_accepted_when_it_is_given_again() {
    let echo = json!({"from": "string", "to": "string"});
    let convert = Tool::new("convert", "Converts.", async |types: Conversion| Ok(types));
    let mock = MockModel::new()
        .tool_call("convert", &echo)
        .tool_call("convert", &echo)
        .answer(&echo)
        .answer(json!({"to": "string", "from": "string"}));

    let answer = agent(&mock)
        .tool(convert)
        .run::<Conversion>("Go.")
        .await
        .unwrap();

    let texts = texts(&answer.messages);
    assert!(texts[2].contains("give it again unchanged"));
    assert!(texts[6].contains("give it again unchanged"));
    assert_eq!(texts[4], echo.to_string());
    assert_eq!(json!(answer.output), echo);
    assert_eq!(answer.attempts, 2);
}

#[tokio::test]
async fn a_lost_field_is_found_in_each_item_of_a_list_and_in_each_dialect() {
    for dialect in [Dialect::Plain, Dialect::OpenAi, Dialect::LlamaCpp] {
        let mock = speaking(dialect)
            .answer([with_phone(-4), with_phone(5)])
            .answer([with_phone(4), json!({"age": 5})])
            .answer([with_phone(4), with_phone(5)]);
        let answer = agent(&mock).run::<Vec<Contact>>("Who?").await.unwrap();
        assert!(answer.output[1].phone.is_some(), "{dialect:?}");
        assert!(
            last_sent(&mock).contains("[1].phone: left out"),
            "{dialect:?}"
        );
    }
}

#[tokio::test]
async fn a_field_lost_from_a_map_is_found_after_a_validators_hint() {
    let mock = speaking(Dialect::OpenAi)
        .answer(json!({"ann": with_phone(1), "bo": with_phone(2)}))
        .answer(json!({"ann": {"age": 1}, "bo": {"age": 2}}))
        .answer(json!({"ann": {"age": 1}, "bo": with_phone(2)}));
    let run = agent(&mock).run::<BTreeMap<String, Contact>>("Who?");
    let run = run.validate(|_, contacts| match contacts["ann"].phone {
        Some(_) => Err(Retry::at("/ann/phone", "That is a fax.").into()),
        None => Ok(contacts),
    });
    let answer = run.await.unwrap();
    assert!(answer.output["bo"].phone.is_some());
    assert_eq!(answer.failed_attempts[1].problems.len(), 1);
}

#[tokio::test]
async fn fields_that_only_come_together_are_missed_together() {
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Visit {
        nights: u8,
        #[serde(flatten)]
        route: Option<Conversion>,
    }

    let whole = |nights| json!({"nights": nights, "from": "Oslo", "to": "Lima"});
    let mock = native()
        .answer(whole(-1))
        .answer(json!({"nights": 1}))
        .answer(whole(1));
    let visit = agent(&mock).run::<Visit>("Where?").await.unwrap().output;
    assert_eq!(visit.nights, 1);
    assert_eq!(visit.route.unwrap().to, "Lima");
}

/// A mock whose reply ends for a reason that we do not know.
fn unknown_ending(text: &str) -> MockModel {
    native().reply(Reply::text(text).with_finish(Finish::Other("network_error".into())))
}

#[tokio::test]
async fn after_an_unknown_ending_a_closed_object_or_list_is_accepted() {
    let person = agent(&unknown_ending(&format!("Here: {}", good()))).run::<Person>("Who?");
    assert_eq!(person.await.unwrap().output, ada());
    let list = agent(&unknown_ending("```json\n[1, 2]\n```")).run::<Vec<u8>>("Which?");
    assert_eq!(list.await.unwrap().output, [1, 2]);
    let wrapped = agent(&unknown_ending(r#"{"value": 12}"#)).run::<u8>("How many?");
    assert_eq!(wrapped.await.unwrap().output, 12);
}

#[tokio::test]
async fn after_an_unknown_ending_anything_else_counts_as_cut_off() {
    let one_line =
        agent(&unknown_ending(&good().to_string())).response_format(ResponseFormat::Text);
    let errors = [
        agent(&unknown_ending("12"))
            .run::<u8>("How many?")
            .await
            .err(),
        agent(&unknown_ending("The first half [1]"))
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
    for (reply, should_run) in cases {
        let mock = MockModel::new().reply(reply).text("Done.");
        let agent = agent(&mock).tool(find.clone()).tool(double());
        agent.run::<String>("Go.").await.unwrap();
        let told = last_sent(&mock);
        let has_run = !told.starts_with("Error");
        assert_eq!(has_run, should_run, "{told}");
    }
}
