//! Seeded property tests. `FORMWORK_CASES` raises the number of cases.

use fastrand::Rng;
use formwork::{PartialParser, Schema, parse_partial};
use serde_json::{Value, json};

use super::{list, object, schema};
use crate::grows;

fn for_each_seed(test: impl Fn(&mut Rng, &Schema)) {
    let (cases, any) = (
        std::env::var("FORMWORK_CASES").map_or(1500, |cases| cases.parse().unwrap()),
        schema(json!({})),
    );
    (0..cases).for_each(|seed| test(&mut Rng::with_seed(seed), &any));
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
    let enclose = |rng: &mut Rng, open: &str, members: Vec<String>, close: &str| {
        let last = members.len().saturating_sub(1);
        let ends = [",", ", ", ",\n", "\n", "，", ",\u{a0}"];
        let members = members.iter().enumerate().map(|(at, member)| {
            member.clone()
                + if at < last || rng.u8(..4) == 0 {
                    ends[rng.usize(..ends.len())]
                } else {
                    ""
                }
        });
        format!("{open}{}{close}", members.collect::<String>())
    };
    match value {
        Value::Null if rng.bool() => "None".into(),
        Value::Bool(flag) if rng.bool() => if *flag { "True" } else { "False" }.into(),
        Value::String(text) => match rng.u8(..3) {
            0 => format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'")),
            1 => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
            _ => value.to_string(),
        },
        Value::Array(items) => {
            let items = items.iter().map(|item| damaged(rng, item)).collect();
            enclose(rng, "[", items, "]")
        }
        Value::Object(members) => {
            let member = |(key, value): (&String, &Value)| {
                let is_bare = !key.is_empty() && key.chars().all(char::is_alphabetic) && rng.bool();
                format!(
                    "{}: {}",
                    if is_bare {
                        key.clone()
                    } else {
                        damaged(rng, &key.as_str().into())
                    },
                    damaged(rng, value)
                )
            };
            let members = members.iter().map(member).collect();
            enclose(rng, "{", members, "}")
        }
        _ => value.to_string(),
    }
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
                    // serde_json would keep the last of two values, round a number, or take `\frac` for a form feed.
                    let problems = problems.to_string();
                    let is_a_loss = ["given twice", "held exactly", "finite number"]
                        .iter()
                        .any(|words| problems.contains(words));
                    assert!(
                        is_a_loss || problems.contains("control character"),
                        "{text}: {problems}"
                    )
                }
                _ => {}
            }
        }
    });
}

#[test]
fn a_damaged_value_gives_that_value_or_a_refusal() {
    let (mended, all) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    for_each_seed(|rng, any| {
        let value = container(rng, 3);
        let json = damaged(rng, &value);
        let reply = wrapped(rng, &json);
        all.set(all.get() + 1);
        if let Ok(parsed) = any.parse(&reply) {
            assert_eq!(parsed.value, value, "{reply}");
            mended.set(mended.get() + 1);
        }
    });
    assert!(
        mended.get() * 100 > all.get() * 99,
        "only {mended:?} of {all:?} were mended"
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
            assert_eq!(
                any.parse(&json[..end]).ok().map(|parsed| parsed.value),
                None,
                "{}",
                &json[..end]
            );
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
            let (mut parser, chars) = (PartialParser::new(), text.chars().collect::<Vec<_>>());
            for chunk in chars.chunks(rng.usize(1..6)) {
                let before = parser.value().cloned();
                parser.push(&String::from_iter(chunk));
                assert!(
                    !is_sound
                        || before.is_none_or(|before| grows(&before, parser.value().unwrap())),
                    "{text}"
                );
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
                assert!(
                    schema
                        .parse(&reply)
                        .ok()
                        .is_none_or(|parsed| validator.is_valid(&parsed.value)),
                    "{reply}"
                );
            }
        }
    });
}
