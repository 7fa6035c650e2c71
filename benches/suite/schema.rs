//! The first use of a schema: `from_value`, `lowered` for OpenAI, and `prompt`.
//!
//! Both sides start from the schema's text, since `from_value` consumes its `Value`.

use formwork::{Dialect, Schema};
use serde_json::{Map, Value, json};

use crate::shared::measure::{Contender, race};
use crate::shared::workload::{Invoice, sized};
use crate::shared::{Fallible, reading, table};

const SIZES: [usize; 3] = [10_000, 100_000, 1_000_000];
const LAYERS: usize = 8;
const REFS_PER_DEFINITION: usize = 4;

pub fn run() -> Fallible<()> {
    table::begin(
        "schema: first use",
        &[
            "schema",
            "one `Value` parse",
            "formwork",
            "per byte",
            "sent as strict",
        ],
    );
    row("invoice", Schema::<Invoice>::of().as_value())?;
    for (name, make) in [
        ("plain", plain as fn(usize) -> Value),
        ("shared `$ref`s", shared_refs),
    ] {
        for bytes in SIZES {
            row(
                &format!("{name}, {}", table::size(bytes)),
                &sized(bytes, make),
            )?;
        }
    }
    Ok(())
}

fn row(label: &str, source: &Value) -> Fallible<()> {
    let text = source.to_string();
    let first_use = || {
        let schema = Schema::from_value(serde_json::from_str(&text)?)?;
        Ok((schema.lowered(Dialect::OpenAi), schema.prompt()))
    };
    let mut is_strict = false;
    let is_right = |(wire, prompt): &(formwork::WireSchema, String)| {
        is_strict = wire.is_strict();
        prompt.contains("price") && wire.as_value().to_string().contains("price")
    };
    let timings = race([
        reading::floor(&text, source),
        Contender::new("formwork", is_right, first_use),
    ]);
    let details = [
        table::per_byte(&timings[1], text.len()),
        if is_strict { "yes" } else { "no" }.to_owned(),
    ];
    table::row(
        [label.to_owned()]
            .into_iter()
            .chain(table::beside_floor(&timings))
            .chain(details),
    );
    Ok(())
}

fn object(properties: impl IntoIterator<Item = (String, Value)>) -> Value {
    let properties: Map<_, _> = properties.into_iter().collect();
    let required: Vec<_> = properties.keys().collect();
    json!({"type": "object", "properties": properties, "required": required})
}

/// No two are equal, so that none is work saved.
fn record(n: usize) -> Value {
    json!({
        "type": "object",
        "description": format!("Record number {n}."),
        "properties": {
            "name": {"type": "string", "maxLength": 40 + n},
            "price": {"type": "number", "minimum": 0},
            "state": {"enum": ["open", "closed", format!("held_{n}")]},
            "tags": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["name", "price"],
    })
}

fn plain(records: usize) -> Value {
    object((0..records).map(|n| (format!("record_{n}"), record(n))))
}

/// Layers of definitions that each refer to several of the next, so that inlining them would explode.
fn shared_refs(width: usize) -> Value {
    let name = |layer: usize, n: usize| format!("layer_{layer}_{}", n % width);
    let member = |layer, n| {
        (
            format!("part_{n}"),
            json!({"$ref": format!("#/$defs/{}", name(layer, n))}),
        )
    };
    let definition = |layer: usize, n: usize| match layer + 1 {
        LAYERS => record(n),
        next => object((n..n + REFS_PER_DEFINITION).map(|n| member(next, n))),
    };
    let places = (0..LAYERS).flat_map(|layer| (0..width).map(move |n| (layer, n)));
    let mut root = object((0..width).map(|n| member(0, n)));
    root["$defs"] = places
        .map(|(layer, n)| (name(layer, n), definition(layer, n)))
        .collect();
    root
}
