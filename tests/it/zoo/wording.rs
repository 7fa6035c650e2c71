//! What the model is told: constraints that its dialect lacks, and corrections.

use formwork::{Agent, Dialect, Schema};
use serde_json::{Value, json};

use super::schemas::record;
use super::{ENFORCED, model_writing};

async fn correction(schema: &Schema, dialect: Dialect, reply: &Value) -> String {
    let agent = Agent::new(model_writing(dialect, reply)).max_attempts(1);
    let error = agent.run_as(schema, "Go.").await.unwrap_err();
    error.failed_attempts()[0].problems.to_string()
}

/// In each dialect, the field's last keyword is either sent or put in these `words`. In each, the
/// `wrong` value is refused.
async fn assert_sent_or_described(mut field: Value, words: &str, wrong: Value) {
    let keywords = field.as_object().unwrap();
    let keyword = keywords.keys().next_back().unwrap().clone();
    field["description"] = "Its meaning.".into();
    let schema = Schema::from_value(record(json!({"field": field}))).unwrap();
    for dialect in ENFORCED {
        let wire = schema.lowered(dialect);
        let sent = &wire.as_value()["properties"]["field"];
        let description = if sent[&keyword] == field[&keyword] {
            "Its meaning.".to_owned()
        } else {
            format!("Its meaning. ({words})")
        };
        assert_eq!(sent["description"], description, "{dialect:?}");

        let correction = correction(&schema, dialect, &json!({"field": wrong})).await;
        assert!(
            correction.contains("field: found"),
            "{keyword} in {dialect:?}: {correction}"
        );
    }
}

#[tokio::test]
async fn a_rule_on_a_number_is_sent_or_described_and_always_checked() {
    let field = json!({"type": "integer", "minimum": 3});
    assert_sent_or_described(field, ">= 3", json!(2)).await;
    let field = json!({"type": "number", "exclusiveMaximum": 1.5});
    assert_sent_or_described(field, "< 1.5", json!(1.5)).await;
    let field = json!({"type": "integer", "multipleOf": 5});
    assert_sent_or_described(field, "multiple of 5", json!(7)).await;
}

#[tokio::test]
async fn a_rule_on_a_string_is_sent_or_described_and_always_checked() {
    let field = json!({"type": "string", "maxLength": 2});
    assert_sent_or_described(field, "max 2 chars", json!("abc")).await;
    let field = json!({"type": "string", "pattern": "ab+"});
    assert_sent_or_described(field, "/ab+/", json!("b")).await;
    let field = json!({"type": "string", "format": "uri"});
    assert_sent_or_described(field, "uri", json!("no scheme")).await;
    let field = json!({"type": "string", "not": {"const": "x"}});
    assert_sent_or_described(field, r#"not {"const":"x"}"#, json!("x")).await;
}

#[tokio::test]
async fn a_rule_on_a_list_is_sent_or_described_and_always_checked() {
    let field = json!({"type": "array", "items": {"type": "integer"}, "minItems": 2});
    assert_sent_or_described(field, "min 2 items", json!([1])).await;
    let field = json!({"type": "array", "items": {"type": "integer"}, "uniqueItems": true});
    assert_sent_or_described(field, "unique", json!([1, 1])).await;
}

/// The correction of this reply, in Anthropic's dialect, has the `expected` words.
async fn assert_corrected(schema: &Value, reply: Value, expected: &str) {
    let schema = Schema::from_value(schema.clone()).unwrap();
    let correction = correction(&schema, Dialect::Anthropic, &reply).await;
    assert!(correction.contains(expected), "{reply}: {correction}");
}

#[tokio::test]
async fn a_correction_speaks_of_a_map_as_pairs() {
    let map = json!({"type": "object", "additionalProperties": {"type": "integer"}});
    let reply = json!({"map_entries": [{"key": "a", "value": "x"}]});
    assert_corrected(&map, reply, "map_entries[0].value: found").await;

    let schema = record(json!({"of": map}));
    let reply = json!({"of": [{"key": "a", "value": "x"}]});
    let expected = r#"of[0].value: found "x", expected an integer"#;
    assert_corrected(&schema, reply, expected).await;

    let expected = r#"expected a list of objects with "key" and "value""#;
    assert_corrected(&schema, json!({"of": true}), expected).await;

    let reply = json!({"of": [{"key": true, "value": 1}]});
    let expected = r#"of[0].key: expected an object with just a string "key""#;
    assert_corrected(&schema, reply, expected).await;

    let reply = json!({"of": [{"key": "a", "value": 1}, {"key": "a", "value": 2}]});
    assert_corrected(&schema, reply, "given twice, with different values").await;
}

#[tokio::test]
async fn a_correction_speaks_of_a_tuple_as_an_object() {
    let integer = json!({"type": "integer"});
    let tuple = json!({"type": "array", "prefixItems": [integer], "minItems": 1, "items": integer});
    let schema = record(json!({"of": tuple}));

    let reply = json!({"of": {"item_1": "x", "more_items": []}});
    assert_corrected(&schema, reply, "of.item_1: found").await;

    let reply = json!({"of": {"more_items": [1]}});
    assert_corrected(&schema, reply, r#"of: the key "item_1" is missing"#).await;

    let reply = json!({"of": {"item_1": 1, "more_items": [2, "x"]}});
    assert_corrected(&schema, reply, "of.more_items[1]: found").await;
}

#[tokio::test]
async fn a_correction_names_the_wrapper() {
    let schema = json!({"type": "integer"});
    assert_corrected(&schema, json!({"value": "x"}), "value: found").await;
}

#[tokio::test]
async fn a_correction_asks_for_valid_json_text() {
    let schema = record(json!({"of": true}));
    let reply = json!({"of": {"json_text": "{]"}});
    let expected = r#"of: expected "json_text" to hold valid JSON"#;
    assert_corrected(&schema, reply, expected).await;
}
