//! The first use of a schema: `from_value`, `lowered` for OpenAI, and `prompt`.
//!
//! Both sides start from the schema's text, since `from_value` consumes its `Value`.

use std::ops::Range;

use formwork::{Dialect, Schema, WireSchema};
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
    rows("plain", plain)?;
    rows("shared `$ref`s", shared_refs)
}

fn rows(name: &str, make: fn(usize) -> Value) -> Fallible<()> {
    for bytes in SIZES {
        let label = format!("{name}, {}", table::size(bytes));
        row(&label, &sized(bytes, make))?;
    }
    Ok(())
}

fn row(label: &str, source: &Value) -> Fallible<()> {
    let text = source.to_string();
    let timings = race([
        reading::floor(&text, source),
        Contender::new("formwork", FirstUse::names_a_price, || FirstUse::of(&text)),
    ]);
    let is_strict = FirstUse::of(&text)?.lowered.is_strict();
    let mut cells = table::beside_floor(&timings);
    cells.push(table::per_byte(&timings[1], text.len()));
    cells.push(if is_strict { "yes" } else { "no" }.to_owned());
    table::row(label, cells);
    Ok(())
}

struct FirstUse {
    lowered: WireSchema,
    prompt: String,
}

impl FirstUse {
    fn of(text: &str) -> Fallible<Self> {
        let schema = Schema::from_value(serde_json::from_str(text)?)?;
        Ok(Self {
            lowered: schema.lowered(Dialect::OpenAi),
            prompt: schema.prompt(),
        })
    }

    /// Every schema here has a `price` in its deepest layer.
    fn names_a_price(&self) -> bool {
        self.prompt.contains("price") && self.lowered.as_value().to_string().contains("price")
    }
}

fn object(properties: impl IntoIterator<Item = (String, Value)>) -> Value {
    let properties: Map<_, _> = properties.into_iter().collect();
    let required: Vec<_> = properties.keys().collect();
    json!({"type": "object", "properties": properties, "required": required})
}

/// No two are equal, so that no cache can save work.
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

/// Layers of definitions that each refer to several of the next, so that inlining them would
/// explode.
fn shared_refs(width: usize) -> Value {
    let mut definitions = Map::new();
    for layer in 0..LAYERS {
        for n in 0..width {
            let definition = if layer + 1 == LAYERS {
                record(n)
            } else {
                object_of_refs(layer + 1, n..n + REFS_PER_DEFINITION, width)
            };
            definitions.insert(format!("layer_{layer}_{n}"), definition);
        }
    }
    let mut root = object_of_refs(0, 0..width, width);
    root["$defs"] = definitions.into();
    root
}

/// Its members refer to these definitions of a layer. Past the layer's width, they start over.
fn object_of_refs(layer: usize, numbers: Range<usize>, width: usize) -> Value {
    object(numbers.map(|n| {
        let target = format!("#/$defs/layer_{layer}_{}", n % width);
        (format!("part_{n}"), json!({"$ref": target}))
    }))
}
