//! Large and deep input. A test here that took more than linear time would never end.

use formwork::{Parsing, parse_partial};
use serde_json::json;

use super::{list, object, schema};

#[test]
fn the_limits_are_stated_and_settable() {
    let any = schema(json!({}));
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(any.parse(&nested(128)).is_ok());
    assert!(
        any.parse(&nested(129))
            .unwrap_err()
            .to_string()
            .ends_with("the JSON is nested deeper than the limit of 128")
    );
    assert!(
        any.parse_with(&nested(256), Parsing::default().max_depth(usize::MAX))
            .is_ok()
    );
    let problems = any
        .parse_with("[1, 2, 3]", Parsing::default().max_bytes(8))
        .unwrap_err();
    assert_eq!(
        problems.to_string(),
        "the reply has 9 bytes, over the limit of 8"
    );
}

#[test]
fn long_runs_of_one_thing_are_refused() {
    let schemas = [
        object(json!({"a": "integer"})),
        list(object(json!({"a": "integer"}))),
    ]
    .map(schema);
    for piece in [
        "{",
        "[",
        "\"",
        "{\"",
        "{“",
        "{/*",
        "```",
        "```json\n{",
        "{\"b\":1} ",
        "[x",
        "<think>",
        "</",
        "}",
        "{} ]",
        "\": {}",
        "{} \"",
    ] {
        let reply = piece.repeat(200_000 / piece.len());
        for schema in &schemas {
            assert!(schema.parse(&reply).is_err(), "{piece}");
        }
        parse_partial(&reply);
    }
}

#[test]
fn one_long_thing_is_not_copied_or_read_for_each_short_one() {
    let lists = schema(json!({"additionalProperties": list("integer")}));
    let repairs = lists
        .parse(&json!({"k".repeat(100_000): vec!["1"; 20_000]}).to_string())
        .unwrap()
        .repairs;
    assert_eq!(
        repairs.iter().map(|repair| repair.count).sum::<usize>(),
        20_000
    );
    assert!(format!("{:?}", repairs[0].path.segments()).len() < 200);
    let repeated = format!(
        r#"{{"n": 1.{}{}}}"#,
        "0".repeat(100_000),
        r#", "n": 1"#.repeat(20_000)
    );
    assert!(schema(json!({})).parse(&repeated).is_err());
}

#[test]
fn nested_unions_are_fitted_and_blamed_at_full_depth() {
    for keyword in ["anyOf", "oneOf"] {
        let branch = |other: &str| object(json!({"next": {"$ref": "#"}, other: "boolean"}));
        let schema = schema(
            json!({keyword: [branch("left"), branch("right"), list(json!({"$ref": "#"})), {"type": "integer"}]}),
        );
        let reply =
            |leaf: &str| r#"{"next": "#.repeat(255) + leaf + &r#", "right": true}"#.repeat(255);
        let deep = Parsing::default().max_depth(256);
        let problems = schema.parse_with(&reply("null"), deep).unwrap_err();
        assert_eq!(problems.len(), 1);
        assert_eq!(problems[0].path.segments().len(), 255);
        assert!(
            schema
                .parse_with(&reply("1").replace("true", "'true'"), deep)
                .is_ok()
        );
    }
}

#[test]
fn a_rule_that_only_the_validator_knows_is_reported_under_nested_unions() {
    let branch = |other: &str| object(json!({"next": {"$ref": "#"}, other: "boolean"}));
    let schema = schema(
        json!({"anyOf": [branch("left?"), branch("right?"), {"type": "integer", "not": {"const": 13}}]}),
    );
    let problems = schema
        .parse(&(r#"{"next": "#.repeat(100) + "13" + &"}".repeat(100)))
        .unwrap_err();
    assert!(
        problems
            .to_string()
            .ends_with(r#"found 13, expected a value that does not match {"const":13}"#),
        "{problems}"
    );
    let overlapping =
        super::schema(json!({"oneOf": [branch("left?"), branch("right?"), {"type": "integer"}]}));
    assert!(
        overlapping
            .parse(&(r#"{"next": "#.repeat(100) + "1" + &"}".repeat(100)))
            .unwrap_err()
            .to_string()
            .contains("`oneOf`")
    );
}
