//! A value that is damaged, or put among decoys, comes back as itself or is refused.
//!
//! The tests are seeded. `FORMWORK_CASES` raises the number of cases.

use fastrand::Rng;
use formwork::RepairKind;
use serde_json::{Map, Value, json};

use super::exhibit::Exhibit;
use super::generate::samples;
use super::{assert_none, zoo};

fn cases() -> usize {
    std::env::var("FORMWORK_CASES").map_or(1500, |cases| cases.parse().unwrap())
}

/// The zoo, and about as many generated schemas.
fn exhibits() -> Vec<Exhibit> {
    let generated = (0..cases() as u64 / 25).map(|seed| {
        let source = object_schema(&mut Rng::with_seed(seed), 3);
        Exhibit::from_value(&source.to_string(), source)
    });
    zoo().into_iter().chain(generated).collect()
}

fn any_schema(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 6 } else { 11 }) {
        0 => json!({"type": "integer", "minimum": 0, "maximum": 50}),
        1 => json!({"type": "number"}),
        2 => json!({"type": "boolean"}),
        3 => json!({"type": "string"}),
        4 => json!({"enum": ["on_hold", "mW", "MW", "true", "7"]}),
        5 => json!({"type": ["integer", "null"]}),
        6 => json!({"type": "array", "items": any_schema(rng, depth - 1)}),
        7 => json!({"type": "object", "additionalProperties": any_schema(rng, depth - 1)}),
        8 => json!({"anyOf": [any_schema(rng, depth - 1), any_schema(rng, depth - 1)]}),
        _ => object_schema(rng, depth - 1),
    }
}

fn object_schema(rng: &mut Rng, depth: u8) -> Value {
    let mut names = ["name", "unit_price", "value", "data", "result", "items"];
    rng.shuffle(&mut names);
    let names = &names[..rng.usize(1..4)];
    let properties: Map<_, _> = names
        .iter()
        .map(|&name| (name.into(), any_schema(rng, depth)))
        .collect();
    let required: Vec<_> = names.iter().filter(|_| rng.bool()).collect();
    json!({"type": "object", "properties": properties, "required": required})
}

/// Adds the JSON Pointer of every place in the value, which is itself at `here`.
fn pointers(value: &Value, here: String, all: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                pointers(item, format!("{here}/{index}"), all);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                let key = key.replace('~', "~0").replace('/', "~1");
                pointers(member, format!("{here}/{key}"), all);
            }
        }
        _ => {}
    }
    all.push(here);
}

/// The value with one place written as a model might, in a way that still means the same.
fn damaged(rng: &mut Rng, value: &Value) -> Value {
    let mut places = Vec::new();
    pointers(value, String::new(), &mut places);
    let mut value = value.clone();
    let place = value
        .pointer_mut(&places[rng.usize(..places.len())])
        .unwrap();
    *place = match (place.take(), rng.u8(..5)) {
        (whole, 0) => json!({"result": whole}),
        (Value::String(text), 1 | 2) => text.to_uppercase().into(),
        (Value::Object(members), 1 | 2) => {
            let keys = members.into_iter();
            keys.map(|(key, member)| (key.to_uppercase(), member))
                .collect()
        }
        (Value::Array(mut items), 1 | 2) if items.len() == 1 && !items[0].is_null() => {
            items.remove(0)
        }
        (whole, 3) if !whole.is_array() => json!([whole]),
        (whole, _) if !whole.is_string() => whole.to_string().into(),
        (whole, _) => whole,
    };
    value
}

#[test]
fn a_damaged_value_comes_back_as_itself_or_is_refused() {
    let mut mended = 0;
    let mut faults = Vec::new();
    for exhibit in exhibits() {
        let validator = jsonschema::validator_for(exhibit.schema.source()).unwrap();
        for (seed, natural) in samples(&exhibit, cases() / 100).into_iter().enumerate() {
            let mut rng = Rng::with_seed(seed as u64);
            let Ok((expected, _)) = exhibit.schema.parse(&natural.to_string()) else {
                continue;
            };
            for _ in 0..6 {
                let reply = damaged(&mut rng, &natural);
                let Ok((value, repairs)) = exhibit.schema.parse(&reply.to_string()) else {
                    continue;
                };
                // Damage can make another valid value, as it does of any free text, or a lowered
                // one.
                let is_another = validator.is_valid(&reply)
                    && exhibit.schema.by_serde(&reply).as_ref() == Some(&value);
                let was_lifted = repairs.iter().any(|one| one.kind == RepairKind::Lifted);
                if value == expected {
                    mended += usize::from(!repairs.is_empty());
                } else if !is_another && !was_lifted {
                    faults.push(format!(
                        "{}: {natural} as {reply} gave {value}",
                        exhibit.name
                    ));
                }
            }
        }
    }
    assert_none(faults);
    assert!(mended > cases(), "only {mended} were mended");
}

/// Replies that give `ANSWER`, and have `DECOY` where no answer stands.
const WITH_A_DECOY: [&str; 7] = [
    "<think>\nDECOY\nNo, that is wrong.\n</think>\nANSWER",
    "Maybe DECOY? No.\n</think>\n```json\nANSWER\n```",
    "You showed me DECOY as an example.\nANSWER",
    "ANSWER\nThe text itself says DECOY, which I ignore.",
    "<example>\nDECOY\n</example>\n<answer>ANSWER</answer>",
    "<function=look>DECOY</function>\nANSWER",
    "DECOY\nSorry, I mean:\nANSWER",
];

/// Replies that give no answer.
const ONLY_A_DECOY: [&str; 6] = [
    "I cannot return DECOY because the tests fail.",
    "<think>\nDECOY",
    "<example>\nDECOY\n</example>",
    "Format: DECOY\nResult: nothing found",
    r#"{"cannot_determine": DECOY, "why": "no data"} is all that I can say."#,
    "Draft:\n{\"outer\":\nDECOY\n",
];

#[test]
fn a_decoy_is_never_the_answer() {
    let mut found = 0;
    let mut faults = Vec::new();
    for exhibit in exhibits() {
        let values = samples(&exhibit, cases() / 250);
        for (answer, decoy) in values.iter().zip(values.iter().skip(1)) {
            let expected = exhibit
                .schema
                .parse(&answer.to_string())
                .ok()
                .map(|(value, _)| value);
            for template in WITH_A_DECOY.into_iter().chain(ONLY_A_DECOY) {
                let reply = template
                    .replace("ANSWER", &answer.to_string())
                    .replace("DECOY", &decoy.to_string());
                let Ok((value, _)) = exhibit.schema.parse(&reply) else {
                    continue;
                };
                // A type that takes any object rightly takes the one around the decoy.
                let is_whole = value.get("cannot_determine").is_some();
                if template.contains("ANSWER") && Some(&value) == expected.as_ref() {
                    found += 1;
                } else if !is_whole {
                    faults.push(format!("{}: {reply:?} gave {value}", exhibit.name));
                }
            }
        }
    }
    assert_none(faults);
    assert!(found > cases() / 2, "only {found} were found");
}
