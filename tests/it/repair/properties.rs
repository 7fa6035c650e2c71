//! Seeded property tests. `FORMWORK_CASES` raises the number of cases.

use fastrand::Rng;
use formwork::{PartialParser, Schema, parse_partial};
use serde_json::{Value, json};

use super::{list, object, schema};
use crate::grows;

/// Runs the test for each seed, with a schema that takes any value.
fn for_each_seed(mut test: impl FnMut(&mut Rng, &Schema)) {
    let cases = match std::env::var("FORMWORK_CASES") {
        Ok(cases) => cases.parse().unwrap(),
        Err(_) => 1500,
    };
    let any = schema(json!({}));
    for seed in 0..cases {
        test(&mut Rng::with_seed(seed), &any);
    }
}

const PIECES: [&str; 44] = [
    "{", "}", "[", "]", ":", ",", "\"", "\"", "'", "\\", " ", "\n", "\t", "a", "key", "n", "u",
    "1", "0", "-", ".", "e", "true", "None", "null", "//", "/*", "*/", "#", "```", "<think>",
    "</think>", "“", "”", "，", "｛", "\u{feff}", "é", "😀", "\\u00e9", "\\ud83d", "...", "\"a\":",
    "_",
];

fn text(rng: &mut Rng, most: usize) -> String {
    (0..rng.usize(..=most))
        .map(|_| PIECES[rng.usize(..PIECES.len())])
        .collect()
}

fn value(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 7 } else { 10 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => (rng.i64(..) >> rng.u8(..64)).into(),
        3 => rng.u64(..).into(),
        4 => f64::from_bits(rng.u64(..)).into(),
        5 | 6 => text(rng, 5).into(),
        _ => container(rng, depth - 1),
    }
}

fn container(rng: &mut Rng, depth: u8) -> Value {
    if rng.bool() {
        (0..rng.u8(..4)).map(|_| value(rng, depth)).collect()
    } else {
        (0..rng.u8(..4))
            .map(|_| (text(rng, 2), value(rng, depth)))
            .collect()
    }
}

/// The value as a careless model might write it.
fn damaged(rng: &mut Rng, value: &Value) -> String {
    match value {
        Value::Null if rng.bool() => "None".into(),
        Value::Bool(true) if rng.bool() => "True".into(),
        Value::Bool(false) if rng.bool() => "False".into(),
        Value::String(text) => damaged_string(rng, text),
        Value::Array(items) => {
            let items = items.iter().map(|item| damaged(rng, item)).collect();
            format!("[{}]", carelessly_joined(rng, items))
        }
        Value::Object(object) => {
            let mut members = Vec::new();
            for (key, value) in object {
                let may_be_bare = !key.is_empty() && key.chars().all(char::is_alphabetic);
                let key = if may_be_bare && rng.bool() {
                    key.clone()
                } else {
                    damaged_string(rng, key)
                };
                members.push(format!("{key}: {}", damaged(rng, value)));
            }
            format!("{{{}}}", carelessly_joined(rng, members))
        }
        _ => value.to_string(),
    }
}

/// The text in single quotes, with raw control characters, or as JSON.
fn damaged_string(rng: &mut Rng, text: &str) -> String {
    match rng.u8(..3) {
        0 => format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'")),
        1 => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
        _ => Value::from(text).to_string(),
    }
}

/// The members with odd separators between them, and sometimes one at the end.
fn carelessly_joined(rng: &mut Rng, members: Vec<String>) -> String {
    const SEPARATORS: [&str; 6] = [",", ", ", ",\n", "\n", "，", ",\u{a0}"];
    let mut text = String::new();
    for (position, member) in members.iter().enumerate() {
        text += member;
        if position + 1 < members.len() || rng.u8(..4) == 0 {
            text += SEPARATORS[rng.usize(..SEPARATORS.len())];
        }
    }
    text
}

fn wrapped(rng: &mut Rng, json: &str) -> String {
    let wrappings = [
        ("", ""),
        ("```json\n", "\n```"),
        ("Here's the data:\n", "\nAnything else?"),
        ("<think>{\"a\": [1]</think>\n", ""),
    ];
    let (before, after) = wrappings[rng.usize(..wrappings.len())];
    format!("{before}{json}{after}")
}

/// The text with a few pieces put in or taken out.
fn mutated(rng: &mut Rng, original: &str) -> String {
    let mut chars: Vec<_> = original.chars().collect();
    for _ in 0..rng.u8(1..3) {
        let at = rng.usize(..=chars.len());
        chars.splice(
            at..(at + rng.usize(..2)).min(chars.len()),
            text(rng, 1).chars(),
        );
    }
    chars.into_iter().collect()
}

#[test]
fn whatever_serde_json_reads_is_read_the_same() {
    for_each_seed(|rng, any| {
        let value = value(rng, 3);
        let clean = if rng.bool() {
            value.to_string()
        } else {
            format!("{value:#}")
        };
        for text in [mutated(rng, &clean), clean] {
            match (serde_json::from_str::<Value>(&text), any.parse(&text)) {
                (Ok(expected), Ok(parsed)) => assert_eq!(parsed.value, expected, "{text}"),
                // With `arbitrary_precision` it takes an id such as 65393e70945 for a number.
                (Ok(Value::Number(number)), Err(_)) if number.as_f64().is_none() => {}
                (Ok(_), Err(problems)) => {
                    // serde_json would keep the last of two values, round a number, or take `\frac`
                    // for a form feed.
                    let problems = problems.to_string();
                    let reasons = [
                        "given twice",
                        "held exactly",
                        "finite number",
                        "control character",
                    ];
                    let has_a_reason = reasons.iter().any(|reason| problems.contains(reason));
                    assert!(has_a_reason, "{text}: {problems}");
                }
                _ => {}
            }
        }
    });
}

#[test]
fn a_damaged_value_gives_that_value_or_a_refusal() {
    let mut all = 0;
    let mut mended = 0;
    for_each_seed(|rng, any| {
        let value = container(rng, 3);
        let json = damaged(rng, &value);
        let reply = wrapped(rng, &json);
        all += 1;
        if let Ok(parsed) = any.parse(&reply) {
            assert_eq!(parsed.value, value, "{reply}");
            mended += 1;
        }
    });
    assert!(
        mended * 100 > all * 99,
        "only {mended} of {all} were mended"
    );
}

#[test]
fn unescaped_quotes_give_the_text_or_a_refusal() {
    const WORDS: [&str; 10] = [
        "we", "saw", "\"it\"", "\"a b\"", "\"x\",", "5\"", "(\"y\")", "then,", "\"end.\"", "it's",
    ];
    for_each_seed(|rng, any| {
        let mut sentence = || {
            (0..rng.u8(1..6))
                .map(|_| WORDS[rng.usize(..WORDS.len())])
                .collect::<Vec<_>>()
                .join(" ")
        };
        let (first, second) = (sentence(), sentence());
        let reply = format!(r#"{{"first": "{first}", "second": "{second}"}}"#);
        if let Ok(parsed) = any.parse(&reply) {
            assert_eq!(
                parsed.value,
                json!({"first": first, "second": second}),
                "{reply}"
            );
        }
    });
}

#[test]
fn no_proper_prefix_of_an_object_or_list_is_accepted() {
    for_each_seed(|rng, any| {
        let value = container(rng, 2);
        let json = if rng.bool() {
            value.to_string()
        } else {
            damaged(rng, &value)
        };
        for (end, _) in json.char_indices() {
            let prefix = &json[..end];
            assert!(any.parse(prefix).is_err(), "{prefix}");
        }
    });
}

#[test]
fn chunking_never_changes_the_result() {
    for_each_seed(|rng, any| {
        let value = container(rng, 3);
        let json = damaged(rng, &value);
        let reply = wrapped(rng, &json);
        for (text, is_sound) in [
            (mutated(rng, &reply), false),
            (reply.clone(), any.parse(&reply).is_ok()),
        ] {
            let mut parser = PartialParser::new();
            let chars: Vec<char> = text.chars().collect();
            for chunk in chars.chunks(rng.usize(1..6)) {
                let before = parser.value().cloned();
                parser.push(&String::from_iter(chunk));
                if is_sound && let Some(before) = before {
                    assert!(grows(&before, parser.value().unwrap()), "{text}");
                }
            }
            assert_eq!(parser.value(), parse_partial(&text).as_ref(), "{text}");
        }
    });
}

#[test]
fn nothing_panics_and_nothing_invalid_passes() {
    let tree = object(
        json!({"a?": {"anyOf": [{"$ref": "#"}, list("integer"), {"enum": ["n", "key"]}]}, "key?": {"type": "object"}}),
    );
    let sources = [
        tree.clone(),
        list(object(json!({"a": "string"}))),
        json!({"type": ["number", "boolean"]}),
    ];
    let schemas =
        sources.map(|source| (jsonschema::validator_for(&source).unwrap(), schema(source)));
    for_each_seed(|rng, _| {
        let value = value(rng, 3).to_string();
        for reply in [text(rng, 20), mutated(rng, &value)] {
            for (validator, schema) in &schemas {
                if let Ok(parsed) = schema.parse(&reply) {
                    assert!(validator.is_valid(&parsed.value), "{reply}");
                }
            }
        }
    });
}
