use formwork::Parsing;
use serde_json::{Value, json};

use super::{keeps, list, mends, object, refuses, schema};

/// Checks what becomes of each of these values in a field of this shape.
#[track_caller]
fn field(shape: impl Into<Value>, mended: &[(&str, Value)], refused: &[&str]) {
    let source = object(json!({"x": shape.into(), "y": "null"}));
    let reply = |written: &str| format!(r#"{{"x": {written}, "y": null}}"#);
    for (written, value) in mended {
        mends(&source, &[&reply(written)], json!({"x": value, "y": null}));
    }
    for written in refused {
        refuses(&source, &[&reply(written)]);
    }
}

#[test]
fn scalars_are_converted_when_nothing_is_lost() {
    let refused = [
        r#""3.5""#,
        r#""007""#,
        r#""1,000""#,
        r#""12.000""#,
        r#""$3""#,
        r#""three""#,
        r#""""#,
        "true",
        "null",
        "[1, 2]",
        r#"{"lb": 2}"#,
    ];
    field(
        "integer",
        &[
            (r#"" -3 ""#, json!(-3)),
            (r#""3.0""#, json!(3)),
            (r#""1,000,000""#, json!(1_000_000)),
            ("[3]", json!(3)),
        ],
        &refused,
    );
    field(
        "number",
        &[
            (r#""1,234.5""#, json!(1234.5)),
            (r#""1e3""#, "1e3".parse().unwrap()),
        ],
        &[
            r#""1,5""#,
            r#""1.234,5""#,
            r#""NaN""#,
            r#""inf""#,
            r#""5%""#,
        ],
    );
    field(
        "boolean",
        &[(r#""False""#, json!(false)), (r#""yes""#, json!(true))],
        &["1", r#""maybe""#, "null"],
    );
    field(
        "string",
        &[
            ("1.10", json!("1.10")),
            ("+4930123", json!("+4930123")),
            ("-7", json!("-7")),
        ],
        &["null", "true", r#"{"a": 1}"#, "[]"],
    );
    field(
        json!({"type": ["integer", "null"]}),
        &[(r#""null""#, json!(null)), (r#""4""#, json!(4))],
        &[r#""N/A""#, r#""""#],
    );
}

#[test]
fn enums_match_in_another_case_only() {
    let states = json!({"enum": ["on_hold", "Done", "A", "1-2", 7]});
    field(
        states,
        &[
            (r#""ON HOLD""#, json!("on_hold")),
            (r#""onHold""#, json!("on_hold")),
            (r#"" done""#, json!("Done")),
        ],
        &[r#""hold""#, r#""A-""#, r#""12""#, r#""Don""#, r#""7""#],
    );
    let documented = json!({"oneOf": [{"const": "mW", "description": "Milli."}, {"const": "MW"}, {"const": "kW"}]});
    field(documented, &[(r#""KW""#, json!("kW"))], &[r#""mw""#]);
}

#[test]
fn lists_are_made_of_one_object_or_of_json_text() {
    let mended = [
        (r#""['a', 'b']""#, json!(["a", "b"])),
        (r#"{"items": ["a"]}"#, json!(["a"])),
    ];
    field(
        list("string"),
        &mended,
        &[
            r#""red""#,
            r#""There are none""#,
            "0",
            r#""red, green""#,
            r#""none""#,
            r#""No tags found.""#,
            r#""""#,
            "null",
            r#""[\"a\", \"b""#,
            r#"{"rejected": ["a"]}"#,
        ],
    );
    field(list(list("integer")), &[], &["[1, 2]", "1"]);
    let stay = object(json!({"nights?": "integer"}));
    field(
        list(stay.clone()),
        &[(r#"{"nights": "2"}"#, json!([{"nights": 2}]))],
        &["{}", r#"{"error": "No."}"#],
    );
    field(
        list(list(stay)),
        &[],
        &[r#"[{"nights": 1}, {"nights": 2}]"#],
    );
    field(
        object(json!({"n": "integer"})),
        &[(r#""{\"n\": \"1\"}""#, json!({"n": 1}))],
        &[r#"{"old": {"n": 1}}"#, r#""{\"n\": 1, \"n\": 2}""#],
    );
}

#[test]
fn in_a_union_a_type_changes_only_if_no_branch_admits_it() {
    keeps(
        &json!({"anyOf": [{"type": "integer"}, {"type": "string"}]}),
        &[r#""3""#],
    );
    field(
        json!({"anyOf": [{"type": "integer"}, {"type": "string", "pattern": "^[a-z]+$"}]}),
        &[],
        &[r#""3""#],
    );
    field(
        json!({"anyOf": [{"type": "integer", "maximum": 10}, {"type": "string"}]}),
        &[],
        &["11", "2.5"],
    );
    field(
        json!({"anyOf": [{"type": "integer"}, list("string")]}),
        &[(r#""3""#, json!(3))],
        &[],
    );
    let either = json!({"anyOf": [object(json!({"n": "integer"})), object(json!({"n": "boolean"})), object(json!({"N": "string"}))]});
    field(either, &[], &[r#"{"n": "1"}"#]);
    let shapes = json!({"oneOf": [object(json!({"is": {"const": "dot"}})), object(json!({"is": {"const": "bar"}, "n": "integer"}))]});
    field(
        shapes,
        &[(r#"{"is": "Bar", "n": "2"}"#, json!({"is": "bar", "n": 2}))],
        &[r#"{"is": "bar"}"#, r#"{"n": 2}"#],
    );
}

#[test]
fn keys_match_in_another_case() {
    let person = object(json!({"first_name": "string", "homeTown?": "string"}));
    let replies = [
        r#"{"First Name": "A", "home_town": "B"}"#,
        r#"{"first_name": "A", "HOMETOWN": "B"}"#,
        r#"{"firstName": "A", "first_name": "A", "homeTown": "B"}"#,
    ];
    mends(
        &person,
        &replies,
        json!({"first_name": "A", "homeTown": "B"}),
    );
    refuses(
        &person,
        &[
            r#"{"first_name": "A", "firstName": "B"}"#,
            r#"{"name": "A"}"#,
            r#"{"frist_name": "A"}"#,
        ],
    );
    keeps(&person, &[r#"{"first_name": "A", "age": 3}"#]);
    keeps(
        &json!({"type": "object", "additionalProperties": {"type": "integer"}}),
        &[r#"{"aB": 1, "a_b": 2}"#],
    );
}

#[test]
fn only_a_neutral_wrapper_comes_off() {
    let mut note = object(json!({"text": "string"}));
    note["title"] = "ShortNote".into();
    let replies = [
        r#"{"short_note": {"text": "a"}}"#,
        r#"{"Result": {"text": "a"}}"#,
        r#"{"structured_response": "{\"text\": \"a\"}"}"#,
        r#"[{"text": "a"}]"#,
    ];
    mends(&note, &replies, json!({"text": "a"}));
    refuses(
        &json!({"type": "boolean"}),
        &[r#"{"cannot_determine": true}"#],
    );
    refuses(&json!({"type": "number"}), &[r#"{"cents": 1250}"#]);
    refuses(
        &note,
        &[
            r#"{"error": {"text": "a"}}"#,
            r#"{"beispiel": {"text": "a"}}"#,
            r#"{"a": {"b": {"text": "a"}}}"#,
            r#"{"ok": false, "note": {"text": "a"}}"#,
        ],
    );
    let scores = json!({"type": "object", "additionalProperties": {"type": "integer"}});
    mends(&scores, &[r#"{"result": {"ann": 3}}"#], json!({"ann": 3}));
    refuses(&scores, &[r#"{"ann": {"score": 3}}"#]);
    refuses(
        &list("string"),
        &[
            r#"{"error": "No."}"#,
            r#"{"a": ["x"], "b": ["y"]}"#,
            r#""No.""#,
        ],
    );
}

#[test]
fn a_value_that_fits_by_accident_is_refused() {
    let filter = object(json!({"colour?": "string", "size?": "integer"}));
    keeps(&filter, &["{}", r#"{"size": 2, "remark": "x"}"#]);
    mends(
        &filter,
        &[
            r#"{"size": 2, "colour": null}"#,
            r#"{"result": {"Size": "2"}}"#,
        ],
        json!({"size": 2}),
    );
    let echo = filter.to_string();
    refuses(
        &filter,
        &[
            &echo,
            r#"{"properties": {"size": {"type": "integer"}}}"#,
            r#"{"color": "red", "size": 2}"#,
            r#"{"reason": "No."}"#,
            r#"{"colour": "red", "more": {"size": 2}}"#,
            r#"{"filter": {"size": "big"}}"#,
        ],
    );
    refuses(&filter, &[&format!(r#"{echo} gives {{"size": 2}}"#)]);
    refuses(
        &object(json!({"name": "string", "city": "string"})),
        &[r#"{"name": "string", "city": "string"}"#],
    );
    let map = json!({"type": "object", "additionalProperties": true});
    refuses(&map, &[&map.to_string()]);
}

#[test]
fn one_setting_turns_coercion_off() {
    let schema = schema(object(
        json!({"max_size": "integer", "tags?": list("string")}),
    ));
    let exact = Parsing::default().coerce(false);
    for reply in [
        r#"{"max_size": "1"}"#,
        r#"{"maxSize": 1}"#,
        r#"{"max_size": 1, "tags": "[]"}"#,
        r#"{"data": {"max_size": 1}}"#,
    ] {
        assert!(schema.parse(reply).is_ok(), "{reply}");
        assert!(schema.parse_with(reply, exact).is_err(), "{reply}");
    }
    assert_eq!(
        schema
            .parse_with("```{max_size: 1}```", exact)
            .unwrap()
            .value,
        json!({"max_size": 1})
    );
}

#[test]
fn each_repair_has_its_place() {
    let row = object(json!({"row_id": "integer"}));
    let table = schema(object(json!({"rows": list(row)})));
    let parsed = table
        .parse(r#"Here: {"rows": [{"row_id": 1}, {rowId: "2"}]}"#)
        .unwrap();
    let lines: Vec<_> = parsed.repairs.iter().map(ToString::to_string).collect();
    let expected = [
        "(root): left out the text around the answer",
        "rows[1].rowId: read a key without quotes",
        "rows[1].row_id: matched a key written in another case",
        "rows[1].row_id: read a string as a number",
    ];
    assert_eq!(lines, expected);
}
