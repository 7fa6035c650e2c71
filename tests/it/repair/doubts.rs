//! Valid JSON that looks like an accident costs one correction.

use formwork::{Agent, MockModel};
use serde_json::{Value, json};

use super::{keeps, object, refuses, schema};

fn route() -> Value {
    object(json!({"from": "string", "to": "string"}))
}

#[tokio::test]
async fn a_doubted_value_is_accepted_only_when_it_is_given_again() {
    let sound = json!({"from": "a", "to": "b"});
    for doubted in [
        json!({"from": "string", "to": "string"}),
        json!({"from": "a</parameter>\n<parameter name=\"to\">b", "to": ""}),
        json!({"from": "a", "to": "b</to>"}),
        json!({"from": "a", "to": "b", "via</arg_key>": "c"}),
        json!({"from": "\u{c}rac{1}{2}", "to": "\u{8}eta"}),
    ] {
        refuses(&route(), &[&doubted.to_string()]);
        for second in [&doubted, &sound] {
            let agent = Agent::new(
                MockModel::new()
                    .answer(&doubted)
                    .answer(second)
                    .answer(second),
            );
            let answer = agent.run_as(&schema(route()), "Go.").await.unwrap();
            assert_eq!(answer.output, *second);
            assert!(answer.attempts > 1);
        }
    }
}

#[test]
fn ordinary_markup_and_control_characters_raise_no_doubt() {
    keeps(
        &route(),
        &[
            r#"{"from": "<b>a</b> < c", "to": "<to>b</to>"}"#,
            r#"{"from": "page one\fPage two", "to": "string"}"#,
        ],
    );
}
