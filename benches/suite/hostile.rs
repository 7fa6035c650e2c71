//! Texts made to be slow. Where time is linear, a byte costs the same at both sizes.

use formwork::Schema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::shared::measure::{Contender, race};
use crate::shared::workload::Contact;
use crate::shared::{Fallible, table};

const SIZES: [usize; 2] = [100_000, 1_000_000];
/// Within the default limit on nesting, and far beyond what trying every branch could finish.
const UNION_DEPTH: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Accepted,
    Refused,
}

pub fn run() -> Fallible<()> {
    let [small, large] = SIZES.map(table::size);
    table::begin(
        "hostile: time per byte",
        &["text", &small, &large, "outcome"],
    );

    let contact = Schema::<Contact>::of();
    for (name, unit) in [
        ("open braces", "{"),
        ("open brackets", "["),
        ("braces in prose", "a { b "),
        ("quotes", "\""),
        ("fences", "```json\n"),
        (
            "near misses",
            r#"Or {"name": "Ada", "email": "ada@example.com", "age": "old", "tags": []}. "#,
        ),
        ("unclosed comments", "{ /* "),
        ("unclosed think tags", "<think>"),
        ("closed think tags", "<think>{}</think>"),
    ] {
        row(name, &contact, Outcome::Refused, |bytes| {
            unit.repeat(bytes / unit.len())
        });
    }
    row("quotes in a string", &contact, Outcome::Refused, |bytes| {
        format!(r#"{{"name": "{}"#, r#"a" "#.repeat(bytes / 3))
    });

    let counts =
        Schema::from_value(json!({"type": "object", "additionalProperties": {"type": "integer"}}))?;
    row(
        "many keys, for a map",
        &counts,
        Outcome::Accepted,
        many_keys,
    );
    row(
        "many keys, for a struct",
        &contact,
        Outcome::Refused,
        many_keys,
    );
    for keyword in ["anyOf", "oneOf"] {
        let schema = Schema::from_value(recursive_union(keyword))?;
        row(
            &format!("nested {keyword}, bad leaves"),
            &schema,
            Outcome::Refused,
            chains_with_bad_leaves,
        );
    }
    Ok(())
}

fn row<T: DeserializeOwned>(
    name: &str,
    schema: &Schema<T>,
    expected: Outcome,
    make: impl Fn(usize) -> String,
) {
    let texts = SIZES.map(make);
    let is_right = |result: &Result<_, _>| result.is_ok() == (expected == Outcome::Accepted);
    let timings = race(
        texts
            .iter()
            .map(|text| Contender::new("formwork", is_right, || Ok(schema.parse(text)))),
    );
    let mut cells = Vec::new();
    for (timing, text) in timings.iter().zip(&texts) {
        cells.push(table::per_byte(timing, text.len()));
    }
    // A text that meets a limit early says little about linearity, so show what ended it.
    cells.push(match schema.parse(&texts[1]) {
        Ok(_) => "accepted".to_owned(),
        Err(problems) => table::clipped(&problems[0].message),
    });
    table::row(name, cells);
}

fn many_keys(bytes: usize) -> String {
    let member = |n: usize| format!(r#""key_{n:07}":1"#);
    let members: Vec<_> = (0..bytes / (member(0).len() + 1)).map(member).collect();
    format!("{{{}}}", members.join(","))
}

/// The branches differ only after the member that recurses.
fn recursive_union(keyword: &str) -> Value {
    let node = json!({"$ref": "#/$defs/node"});
    let branches = ["left", "right"].map(|key| {
        json!({
            "type": "object",
            "properties": {"next": node, key: {"type": "integer"}},
            "required": ["next", key],
        })
    });
    json!({
        "type": "array",
        "items": node,
        "$defs": {"node": {keyword: [branches[0], branches[1], {"type": "null"}]}},
    })
}

fn chains_with_bad_leaves(bytes: usize) -> String {
    let chain = format!(
        r#"{}"bad"{}"#,
        r#"{"next":"#.repeat(UNION_DEPTH),
        r#","right":1}"#.repeat(UNION_DEPTH)
    );
    format!("[{}]", vec![chain.as_str(); bytes / chain.len()].join(","))
}
