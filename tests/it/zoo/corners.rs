//! Replies and schemas at the edges of the lowered form.

use formwork::{Agent, Dialect, Schema};
use serde_json::{Value, json};

use super::exhibit::Erased;
use super::model_writing;
use super::schemas::record;
use crate::grows;

fn agent(dialect: Dialect, reply: &Value) -> Agent {
    Agent::new(model_writing(dialect, reply)).max_attempts(1)
}

/// The reply gives this value, awaited or streamed.
async fn assert_reads(schema: &Value, dialect: Dialect, reply: &Value, expected: &Value) {
    let schema = Schema::from_value(schema.clone()).unwrap();
    let (value, _) = schema.run(agent(dialect, reply)).await.unwrap();
    assert_eq!(&value, expected);

    let partials = schema.partials(agent(dialect, reply)).await;
    assert!(partials.is_sorted_by(grows), "{partials:?}");
    assert_eq!(partials.last(), Some(expected));
}

/// The schema has a key that Anthropic's form needs, so it is sent plain, and nothing is lifted.
async fn assert_sent_as_it_is(schema: Value, value: Value) {
    let compiled = Schema::from_value(schema.clone()).unwrap();
    assert!(!compiled.lowered(Dialect::Anthropic).is_strict());
    assert_reads(&schema, Dialect::Anthropic, &value, &value).await;
}

#[tokio::test]
async fn a_field_named_map_entries_beside_a_map_is_sent_as_it_is() {
    let schema = json!({
        "type": "object",
        "properties": {"map_entries": {"type": "string"}},
        "additionalProperties": {"type": "integer"},
    });
    assert_sent_as_it_is(schema, json!({"map_entries": "mine", "other": 1})).await;
}

#[tokio::test]
async fn a_field_named_json_text_in_a_recursive_type_is_sent_as_it_is() {
    let schema = json!({
        "type": "object",
        "properties": {"json_text": {"type": "string"}, "next": {"$ref": "#"}},
    });
    assert_sent_as_it_is(schema, json!({"next": {"json_text": "{}"}})).await;
}

#[tokio::test]
async fn a_field_named_item_1_in_a_union_with_a_tuple_is_sent_as_it_is() {
    let tuple = json!({"type": "array", "prefixItems": [{"type": "integer"}], "items": false});
    let object = record(json!({"item_1": {"type": "integer"}}));
    let schema = record(json!({"of": {"anyOf": [tuple, object]}}));
    assert_sent_as_it_is(schema, json!({"of": {"item_1": 1}})).await;
}

#[tokio::test]
async fn json_text_is_data_where_none_was_asked_for() {
    let names = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let schema = record(json!({"names": names, "any": true}));
    let reply = json!({"names": {"json_text": "{}"}, "any": {"json_text": "{}"}});
    let expected = json!({"names": {"json_text": "{}"}, "any": {}});
    assert_reads(&schema, Dialect::Gemini, &reply, &expected).await;
}

#[tokio::test]
async fn json_text_may_hold_the_lowered_form_again() {
    let tags = json!({"type": "object", "additionalProperties": {"type": "integer"}});
    let schema = json!({"type": "object", "properties": {"tags": tags, "next": {"$ref": "#"}}});
    let inner = json!({"tags": [{"key": "a", "value": 1}], "next": {"json_text": "{}"}});
    let reply = json!({"next": {"json_text": inner.to_string()}});
    let expected = json!({"next": {"tags": {"a": 1}, "next": {}}});
    assert_reads(&schema, Dialect::Anthropic, &reply, &expected).await;
}

#[tokio::test]
async fn json_text_beside_another_key_is_data() {
    let schema = record(json!({"any": true}));
    let natural = json!({"any": {"json_text": "[1]", "other": 2}});
    assert_reads(&schema, Dialect::Anthropic, &natural, &natural).await;
}

#[tokio::test]
async fn an_open_branch_does_not_let_the_lowered_form_of_another_through() {
    let counts =
        json!({"type": "object", "additionalProperties": {"type": "integer", "minimum": 1}});
    let schema = json!({"anyOf": [
        {"type": "object", "properties": {"id": true, "url": {"type": "string"}}},
        {"type": "object", "properties": {"id": true, "counts": counts}},
    ]});
    let reply = json!({"value": {"id": 1, "counts": {"map_entries": [{"key": "a", "value": 0}]}}});
    let expected = json!({"id": 1, "counts": {"a": 0}});
    assert_reads(&schema, Dialect::Anthropic, &reply, &expected).await;
}

#[tokio::test]
async fn a_pair_may_put_its_value_first_or_come_twice() {
    let schema = json!({"type": "object", "additionalProperties": {"type": "array"}});
    let value_first = json!({"value": ["one"], "key": "a"});
    let key_first = json!({"key": "b", "value": [2]});
    let reply = json!({"map_entries": [value_first, key_first, value_first, key_first]});
    let expected = json!({"a": ["one"], "b": [2]});
    assert_reads(&schema, Dialect::OpenAi, &reply, &expected).await;
}

#[tokio::test]
async fn a_long_key_of_a_pair_may_arrive_in_pieces() {
    let key = "a key that takes many chunks to arrive";
    let schema = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let reply = json!({"map_entries": [{"key": key, "value": key}]});
    assert_reads(&schema, Dialect::OpenAi, &reply, &json!({key: key})).await;
}

#[test]
fn a_lone_marker_is_lifted_however_its_key_is_escaped() {
    let line = json!({"type": "object", "properties": {"note": {"type": ["string", "null"]}}});
    let schema = Schema::from_value(json!({"type": "array", "items": line})).unwrap();
    let reply = r#"{"value": [{"note": null}, {"note": {"no\u005fvalue": "absent"}}]}"#;
    let value = schema.parse(reply).unwrap().value;
    assert_eq!(value, json!([{"note": null}, {}]));
}

#[test]
fn only_patterns_that_make_a_sound_grammar_are_sent_to_llama_cpp() {
    for (pattern, sent) in [
        (r"^\d{3}-\d{2,}$", Some("^[0-9]{3}-[0-9]{2,}$")),
        (
            r"^(?:[\w.-]+\.)+(com|org)$",
            Some("^([0-9A-Za-z_.-]+[.])+(com|org)$"),
        ),
        ("^(a*b)*(c*)?$", Some("^(a*b)*(c*)?$")),
        ("^[A-z]$", None),
        ("^[ -~]$", None),
        ("^[^a]$", None),
        ("^a.$", None),
        ("^a|b$", None),
        ("^a+?$", None),
    ] {
        let schema = Schema::from_value(json!({"type": "string", "pattern": pattern})).unwrap();
        let wire = schema.lowered(Dialect::LlamaCpp);
        let string = &wire.as_value()["properties"]["value"];
        assert_eq!(string["pattern"].as_str(), sent, "{pattern}");
    }
}
