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
async fn assert_reads(schema: &Schema, dialect: Dialect, reply: Value, expected: Value) {
    assert_eq!(
        schema
            .run(agent(dialect, &reply))
            .await
            .map(|(value, _)| value),
        Ok(expected.clone())
    );
    let partials = schema.partials(agent(dialect, &reply)).await;
    assert!(partials.is_sorted_by(grows), "{partials:?}");
    assert_eq!(partials.last(), Some(&expected));
}

#[tokio::test]
async fn a_schema_whose_keys_clash_with_the_lowered_form_is_sent_as_it_is() {
    let (integer, string) = (json!({"type": "integer"}), json!({"type": "string"}));
    let tuple = json!({"type": "array", "prefixItems": [integer], "items": false});
    for (schema, value) in [
        (
            json!({"type": "object", "properties": {"map_entries": string}, "additionalProperties": integer}),
            json!({"map_entries": "mine", "other": 1}),
        ),
        (
            json!({"type": "object", "properties": {"json_text": string, "next": {"$ref": "#"}}}),
            json!({"next": {"json_text": "{}"}}),
        ),
        (
            record(json!({"of": {"anyOf": [tuple, record(json!({"item_1": integer}))]}})),
            json!({"of": {"item_1": 1}}),
        ),
    ] {
        let schema = Schema::from_value(schema).unwrap();
        assert!(
            !schema.lowered(Dialect::Anthropic).is_strict(),
            "{schema:?}"
        );
        assert_reads(&schema, Dialect::Anthropic, value.clone(), value).await;
    }
}

#[tokio::test]
async fn json_text_is_data_where_none_was_asked_for() {
    let names = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let schema = Schema::from_value(record(json!({"names": names, "any": true}))).unwrap();
    let reply = json!({"names": {"json_text": "{}"}, "any": {"json_text": "{}"}});
    assert_reads(
        &schema,
        Dialect::Gemini,
        reply,
        json!({"names": {"json_text": "{}"}, "any": {}}),
    )
    .await;
}

#[tokio::test]
async fn json_text_may_hold_the_lowered_form_again() {
    let tags = json!({"type": "object", "additionalProperties": {"type": "integer"}});
    let schema = json!({"type": "object", "properties": {"tags": tags, "next": {"$ref": "#"}}});
    let inner = json!({"tags": [{"key": "a", "value": 1}], "next": {"json_text": "{}"}});
    let (reply, expected) = (
        json!({"next": {"json_text": inner.to_string()}}),
        json!({"next": {"tags": {"a": 1}, "next": {}}}),
    );
    assert_reads(
        &Schema::from_value(schema).unwrap(),
        Dialect::Anthropic,
        reply,
        expected,
    )
    .await;
}

#[tokio::test]
async fn json_text_beside_another_key_is_data() {
    let schema = Schema::from_value(record(json!({"any": true}))).unwrap();
    let natural = json!({"any": {"json_text": "[1]", "other": 2}});
    assert_reads(&schema, Dialect::Anthropic, natural.clone(), natural).await;
}

#[tokio::test]
async fn an_open_branch_does_not_let_the_lowered_form_of_another_through() {
    let counts =
        json!({"type": "object", "additionalProperties": {"type": "integer", "minimum": 1}});
    let branch = |name: &str, field: Value| json!({"type": "object", "properties": {"id": true, name: field}});
    let schema =
        json!({"anyOf": [branch("url", json!({"type": "string"})), branch("counts", counts)]});
    let reply = json!({"value": {"id": 1, "counts": {"map_entries": [{"key": "a", "value": 0}]}}});
    let schema = Schema::from_value(schema).unwrap();
    assert_reads(
        &schema,
        Dialect::Anthropic,
        reply,
        json!({"id": 1, "counts": {"a": 0}}),
    )
    .await;
}

#[tokio::test]
async fn a_pair_may_put_its_value_first_or_come_twice() {
    let schema =
        Schema::from_value(json!({"type": "object", "additionalProperties": {"type": "array"}}))
            .unwrap();
    let (first, second) = (
        json!({"value": ["one"], "key": "a"}),
        json!({"key": "b", "value": [2]}),
    );
    let reply = json!({"map_entries": [first, second, first, second]});
    assert_reads(
        &schema,
        Dialect::OpenAi,
        reply,
        json!({"a": ["one"], "b": [2]}),
    )
    .await;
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
        assert_eq!(
            wire.as_value()["properties"]["value"]["pattern"].as_str(),
            sent,
            "{pattern}"
        );
    }
}
