//! Schemas and replies that would crash a naive check, or take it for ever.

use formwork::{Agent, Event, MockModel, Schema};
use futures_util::StreamExt;
use serde_json::{Map, Value, json};

use super::{keeps, list, object, refuses, schema};

/// Definitions that each lead to the next, and end in an object.
fn chain(length: usize, link: impl Fn(Value) -> Value) -> Value {
    let mut definitions = Map::new();
    for number in 0..length {
        definitions.insert(
            format!("n{number}"),
            link(json!({"$ref": format!("#/$defs/n{}", number + 1)})),
        );
    }
    definitions.insert(
        format!("n{length}"),
        object(json!({"next?": {"$ref": "#"}})),
    );
    json!({"$ref": "#/$defs/n0", "$defs": definitions})
}

fn nested(depth: usize, before: &str, leaf: &str, after: &str) -> String {
    before.repeat(depth) + leaf + &after.repeat(depth)
}

#[test]
fn a_schema_past_a_limit_is_refused_with_that_limit() {
    let wrap =
        |depth, wrapper: fn(Value) -> Value| (0..depth).fold(json!({}), |inner, _| wrapper(inner));
    for (source, limit) in [
        (
            chain(5000, |next| json!({"anyOf": [{"type": "integer"}, next]})),
            "chain longer than the limit of 64",
        ),
        (
            chain(5000, |next| next),
            "chain longer than the limit of 64",
        ),
        (
            chain(30, |next| json!({"oneOf": [next, next]})),
            "limit of 10000 subschemas",
        ),
        (
            wrap(
                17,
                |inner| json!({"allOf": [inner], "unevaluatedProperties": false}),
            ),
            "limit of 10000 subschemas",
        ),
        (wrap(200, list), "deeper than the limit of 128"),
        (
            json!({"examples": vec![0; 1_000_000]}),
            "limit of 1000000 JSON values",
        ),
    ] {
        let error = Schema::from_value(source).unwrap_err();
        assert!(error.reason.contains(limit), "{error}");
    }
}

#[test]
fn a_long_chain_at_each_level_of_a_deep_value_stays_within_the_stack() {
    let chained = schema(chain(
        30,
        |next| json!({"anyOf": [{"type": "integer"}, next]}),
    ));
    assert!(chained.parse(&nested(10, r#"{"next": "#, "1", "}")).is_ok());
    assert!(
        chained
            .parse(&nested(15, r#"{"next": "#, "[]", "}"))
            .is_err()
    );
    let problems = chained
        .parse(&nested(120, r#"{"next": "#, "1", "}"))
        .unwrap_err();
    assert!(
        problems
            .to_string()
            .contains("nested deeper than the limit"),
        "{problems}"
    );
}

#[test]
fn the_names_of_properties_may_refer_to_the_whole_schema() {
    let source = json!({"type": "object", "propertyNames": {"$ref": "#"}});
    keeps(&source, &["{}"]);
    refuses(&source, &[r#"{"a": 1}"#]);
    keeps(
        &json!({"propertyNames": {"$ref": "#"}, "maxLength": 1}),
        &[r#"{"a": 1}"#],
    );
}

#[test]
fn a_recursive_condition_is_refused_without_trying_every_way() {
    let next = json!({"properties": {"n": {"$ref": "#"}}});
    let source = json!({"type": "object", "properties": next["properties"], "if": {"required": ["n"]}, "then": next, "else": {"required": ["end"]}, "allOf": [next]});
    refuses(&source, &[&nested(60, r#"{"n":"#, "{}", "}")]);
    keeps(&source, &[&nested(60, r#"{"n":"#, r#"{"end":1}"#, "}")]);
}

#[test]
fn a_recursive_untagged_enum_is_refused_before_serde_takes_for_ever() {
    #[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
    #[serde(untagged)]
    #[allow(dead_code)]
    enum Tree {
        Left { next: Box<Tree>, left: bool },
        Right { next: Box<Tree>, right: bool },
        Leaf(u8),
    }
    let reply = |depth| nested(depth, r#"{"next": "#, "1", r#", "right": true}"#);
    assert!(Schema::<Tree>::of().parse(&reply(8)).is_ok());
    let problems = Schema::<Tree>::of().parse(&reply(60)).unwrap_err();
    assert!(
        problems.to_string().contains("nested too deeply"),
        "{problems}"
    );
}

#[test]
fn a_pattern_that_looks_around_is_not_tried_on_long_text() {
    let long = json!("a".repeat(200_000)).to_string();
    let slow = json!({"type": "string", "pattern": r"(?=.*\d)"});
    keeps(&slow, &[r#""a1""#]);
    refuses(&slow, &[r#""a""#]);
    let problems = schema(slow).parse(&long).unwrap_err();
    assert!(
        problems.to_string().contains("at most 1000 characters"),
        "{problems}"
    );
    keeps(
        &json!({"type": "string", "pattern": r"^(?!\s*$).+"}),
        &[&long],
    );
    refuses(
        &json!({"patternProperties": {r"(?=.*\d)": true}}),
        &[&format!("{{{long}: 1}}")],
    );
}

#[test]
fn reports_and_candidates_do_not_outgrow_the_reply() {
    let lists = schema(json!({"anyOf": [{"type": "integer"}, list(json!({"$ref": "#"}))]}));
    let reply = nested(120, "[", &vec![r#""1""#; 20_000].join(","), "]");
    let repairs = lists.parse(&reply).unwrap().repairs;
    assert!(repairs.len() < 2000);
    assert_eq!(
        repairs.iter().map(|repair| repair.count).sum::<usize>(),
        20_000
    );

    let problems = lists.parse(&"[]".repeat(1_000_000)).unwrap_err();
    assert_eq!(
        problems.to_string(),
        "found over 100000 separate JSON values, expected one"
    );
}

#[tokio::test]
async fn a_huge_key_is_not_copied_into_each_change() {
    let value = json!({"k".repeat(100_000): vec![1; 5000], "short": [1]});
    let agent = Agent::new(MockModel::new().answer(&value));
    let events: Vec<_> = agent
        .run::<Value>("Go.")
        .stream()
        .map(Result::unwrap)
        .collect()
        .await;
    assert_eq!(
        events
            .iter()
            .filter(|event| matches!(event, Event::Changed(_)))
            .count(),
        3
    );
    let Some(Event::Done(answer)) = events.last() else {
        panic!("the stream did not end with its answer");
    };
    assert_eq!(answer.output, value);
}
