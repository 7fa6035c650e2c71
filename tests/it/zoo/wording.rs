//! What the model is told: constraints that its dialect lacks, and corrections.

use formwork::{Agent, Dialect, Schema};
use serde_json::{Value, json};

use super::schemas::record;
use super::{ENFORCED, model_writing};

async fn problems(schema: &Schema, dialect: Dialect, reply: &Value) -> String {
    let error = Agent::new(model_writing(dialect, reply))
        .max_attempts(1)
        .run_as(schema, "Go.")
        .await;
    error.expect_err("the reply is wrong").failed_attempts()[0]
        .problems
        .to_string()
}

#[tokio::test]
async fn a_constraint_is_sent_or_described_and_always_checked() {
    let list = json!({"type": "array", "items": {"type": "integer"}});
    for (mut field, keyword, limit, words, wrong) in [
        (
            json!({"type": "integer"}),
            "minimum",
            json!(3),
            ">= 3",
            json!(2),
        ),
        (
            json!({"type": "number"}),
            "exclusiveMaximum",
            json!(1.5),
            "< 1.5",
            json!(1.5),
        ),
        (
            json!({"type": "integer"}),
            "multipleOf",
            json!(5),
            "multiple of 5",
            json!(7),
        ),
        (
            json!({"type": "string"}),
            "maxLength",
            json!(2),
            "max 2 chars",
            json!("abc"),
        ),
        (
            json!({"type": "string"}),
            "pattern",
            json!("ab+"),
            "/ab+/",
            json!("b"),
        ),
        (
            json!({"type": "string"}),
            "format",
            json!("uri"),
            "uri",
            json!("no scheme"),
        ),
        (
            json!({"type": "string"}),
            "not",
            json!({"const": "x"}),
            r#"not {"const":"x"}"#,
            json!("x"),
        ),
        (
            list.clone(),
            "minItems",
            json!(2),
            "min 2 items",
            json!([1]),
        ),
        (list, "uniqueItems", json!(true), "unique", json!([1, 1])),
    ] {
        field[keyword] = limit.clone();
        field["description"] = "Its meaning.".into();
        let schema = Schema::from_value(record(json!({"field": field}))).unwrap();
        for dialect in ENFORCED {
            let wire = schema.lowered(dialect);
            let sent = &wire.as_value()["properties"]["field"];
            let unsaid = if sent[keyword] == limit {
                String::new()
            } else {
                format!(" ({words})")
            };
            assert_eq!(
                sent["description"],
                format!("Its meaning.{unsaid}"),
                "{dialect:?}"
            );
            let problems = problems(&schema, dialect, &json!({"field": wrong})).await;
            assert!(
                problems.contains("field: found"),
                "{keyword} in {dialect:?}: {problems}"
            );
        }
    }
}

#[tokio::test]
async fn corrections_speak_of_the_form_that_was_sent() {
    let integer = json!({"type": "integer"});
    let map = json!({"type": "object", "additionalProperties": integer});
    let tuple = json!({"type": "array", "prefixItems": [integer], "minItems": 1, "items": integer});
    let pair = |value: Value| json!({"key": "a", "value": value});
    let in_a_field = |field: &Value| record(json!({"of": field}));
    for (schema, reply, expected) in [
        (
            in_a_field(&map),
            json!({"of": [pair(json!("x"))]}),
            r#"of[0].value: found "x", expected an integer"#,
        ),
        (
            in_a_field(&map),
            json!({"of": true}),
            r#"expected a list of objects with "key" and "value""#,
        ),
        (
            in_a_field(&map),
            json!({"of": [pair(json!(1)), pair(json!(2))]}),
            "given twice, with different values",
        ),
        (
            map.clone(),
            json!({"map_entries": [pair(json!("x"))]}),
            "map_entries[0].value: found",
        ),
        (
            in_a_field(&tuple),
            json!({"of": {"item_1": "x", "more_items": []}}),
            "of.item_1: found",
        ),
        (
            in_a_field(&tuple),
            json!({"of": {"more_items": [1]}}),
            r#"of: the key "item_1" is missing"#,
        ),
        (
            in_a_field(&tuple),
            json!({"of": {"item_1": 1, "more_items": [2, "x"]}}),
            "of.more_items[1]: found",
        ),
        (integer.clone(), json!({"value": "x"}), "value: found"),
        (
            in_a_field(&json!(true)),
            json!({"of": {"json_text": "{]"}}),
            r#"of: expected "json_text" to hold valid JSON"#,
        ),
    ] {
        let problems = problems(
            &Schema::from_value(schema).unwrap(),
            Dialect::Anthropic,
            &reply,
        )
        .await;
        assert!(problems.contains(expected), "{reply}: {problems}");
    }
}
