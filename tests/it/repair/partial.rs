use formwork::{PartialParser, parse_partial};
use serde_json::{Value, json};

#[test]
fn only_what_is_certain_shows() {
    let cases = [
        ("{", json!({})),
        (r#"{"na"#, json!({})),
        (r#"{"name":"#, json!({})),
        (r#"{"name": "Al"#, json!({"name": "Al"})),
        (r#"{"name": "Al\u00"#, json!({"name": "Al"})),
        (r#"{"name": "Al\ud83d"#, json!({"name": "Al"})),
        (r#"{"n": 12"#, json!({})),
        (r#"{"n": 1.5, "ok": tru"#, json!({"n": 1.5})),
        (r#"{"items": [1, 2, "#, json!({"items": [1, 2]})),
        (
            r#"{"a": [1], "a": [{"b": "2"}], "c": "3"#,
            json!({"a": [1], "c": "3"}),
        ),
        (
            "Per [1] and {this}, the list:\n```json\n[{'a': None}, 'b",
            json!([{"a": null}, "b"]),
        ),
        (
            r#"<think>{"draft": 1}</think>{"a": 2} [1] A book."#,
            json!({"a": 2}),
        ),
        (r#"{"draft": 1}</think>{"a": 2,"#, json!({"a": 2})),
    ];
    for (text, expected) in cases {
        assert_eq!(parse_partial(text), Some(expected), "{text}");
    }
    for text in [
        "",
        "Let me see.",
        "```json\n",
        r#"<think>{"draft": 1}"#,
        "As in [1], or {so}",
    ] {
        assert_eq!(parse_partial(text), None, "{text}");
    }
}

#[test]
fn chunks_that_leave_a_token_open_are_not_read_again() {
    for (start, filler, end) in [
        ("[\"", "x", "\"]"),
        ("[0.", "0", "]"),
        ("[/*", "*", "/]"),
        ("[\"a\"", " ", "]"),
        ("<think>", "<", "</think>[]"),
    ] {
        let mut parser = PartialParser::new();
        parser.push(start);
        (0..100_000).for_each(|_| parser.push(filler));
        parser.push(end);
        assert!(parser.value().is_some_and(Value::is_array), "{start}");
    }
}
