use formwork::Schema;
use serde_json::{Value, json};

use super::{keeps, list, object, schema};

#[track_caller]
fn says(source: &Value, reply: &str, expected: &str) {
    assert_eq!(
        schema(source.clone()).parse(reply).unwrap_err().to_string(),
        expected
    );
}

#[test]
fn all_problems_are_listed_with_path_found_and_wanted() {
    let mut order = object(json!({
        "size": {"enum": ["S", "M"]},
        "due": {"type": "string", "format": "date"},
        "lines": list(object(json!({"unit price": {"type": "number", "exclusiveMinimum": 0}}))),
        "note": {"type": ["string", "null"]},
    }));
    order["additionalProperties"] = false.into();
    let expected = [
        r#"size: found "XL", expected one of "S", "M""#,
        r#"due: found "1/2/27", expected a date as YYYY-MM-DD"#,
        r#"lines[0]["unit price"]: found 0, expected more than 0"#,
        r#"gift: this key is not allowed; the allowed keys are "size", "due", "lines", "note""#,
        "note: missing, expected a string or null",
    ];
    says(
        &order,
        r#"{"size": "XL", "due": "1/2/27", "lines": [{"unit price": 0}], "gift": true}"#,
        &expected.join("; "),
    );
    says(
        &order,
        r#"{"lines": [{"unit price": NaN}]}"#,
        r#"lines[0]["unit price"]: invalid JSON at "NaN}]}"; expected a finite number in plain digits, with no leading zero"#,
    );
    says(
        &order,
        r#"{"due": "20"#,
        "due: the JSON stops before its end; write all of it",
    );
    says(
        &list("string"),
        "<think>[]</think>",
        "found no JSON after the reasoning, expected a list",
    );
    says(
        &list(object(json!({"a": "integer"}))),
        r#"{"items": [{}]}"#,
        "[0].a: missing, expected an integer",
    );
    says(
        &list("string"),
        r#"{"a": 1, "b": 2}"#,
        "found an object, expected a list",
    );
    says(
        &list("string"),
        "My secret musings.",
        "found no JSON, expected a list",
    );
}

#[test]
fn a_union_reports_the_branch_that_was_meant() {
    let tagged = json!({"oneOf": [object(json!({"by": {"const": "card"}, "digits": "string"})), object(json!({"by": {"const": "cash"}, "change": "number"}))]});
    says(
        &tagged,
        r#"{"by": "cash"}"#,
        "change: missing, expected a number",
    );
    says(
        &tagged,
        r#"{"by": "cheque"}"#,
        r#"by: found "cheque", expected one of "card", "cash""#,
    );
    says(
        &tagged,
        r#"{"change": 1}"#,
        r#"by: missing, expected one of "card", "cash""#,
    );
    let untagged = json!({"anyOf": [{"type": "null"}, object(json!({"lat": "number", "lon": "number"})), object(json!({"street": "string"}))]});
    says(
        &untagged,
        r#"{"lat": 1}"#,
        "lon: missing, expected a number",
    );
    says(
        &untagged,
        "4",
        r#"found 4, expected null or an object with "lat", "lon" or an object with "street""#,
    );
}

#[test]
fn rules_that_no_shape_expresses_are_still_checked() {
    let mut parcel = object(json!({"abroad": "boolean", "customs?": "string"}));
    parcel["if"] = json!({"properties": {"abroad": {"const": true}}});
    parcel["then"] = json!({"required": ["customs"]});
    says(
        &list(parcel),
        r#"[{"abroad": "true"}]"#,
        r#"[0]: found an object, expected it to have the key "customs""#,
    );
    says(
        &json!({"oneOf": [{"type": "integer"}, {"type": "number"}]}),
        "1",
        "found 1, expected a value that fits only one of the alternatives, not several",
    );
}

#[test]
fn a_correction_stays_small() {
    let members: Vec<_> = (0..5000).map(|number| format!("member-{number}")).collect();
    let reply = Value::from_iter(
        (0..3000).map(|number| (format!("{}{number}", "ключ".repeat(50)), "я".repeat(300))),
    );
    let problems = schema(json!({"additionalProperties": {"enum": members}}))
        .parse(&reply.to_string())
        .unwrap_err();
    assert!(problems.to_string().len() < 2500, "{problems}");
    assert_eq!(problems.len() + problems.omitted(), 3000);
}

#[test]
fn a_bad_schema_gives_its_path() {
    let error = |source| Schema::from_value(source).unwrap_err();
    assert_eq!(
        error(object(json!({"a": "text"}))).pointer,
        "/properties/a/type"
    );
    assert_eq!(
        error(object(json!({"a": {"pattern": "("}}))).pointer,
        "/properties/a/pattern"
    );
    assert_eq!(
        error(object(json!({"a": {"$ref": "#/$defs/gone"}}))).pointer,
        "/properties/a/$ref"
    );
    assert_eq!(error(json!("object")).pointer, "");
}

#[test]
fn a_reference_reads_no_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), "{}").unwrap();
    let error = Schema::from_value(list(
        json!({"$ref": format!("file://{}", file.path().display())}),
    ))
    .unwrap_err();
    assert_eq!(error.pointer, "/items/$ref");
    assert!(
        error
            .reason
            .contains("files and the network are never read"),
        "{error}"
    );
}

#[test]
fn a_schema_may_be_in_an_older_draft_without_saying_so() {
    keeps(
        &json!({"items": [{"type": "integer", "minimum": 0, "exclusiveMinimum": true}]}),
        &["[1]"],
    );
    says(
        &json!({"type": "integer", "minimum": 0, "exclusiveMinimum": true}),
        "0",
        "found 0, expected more than 0",
    );
    keeps(
        &json!({"$schema": "https://example.com/own-dialect", "type": "integer"}),
        &["1"],
    );
}
