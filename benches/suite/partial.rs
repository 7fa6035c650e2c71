//! Partial values from 4-byte chunks: the push parser alone, then a whole streamed run.

use crate::replay;
use crate::shared::measure::race;
use crate::shared::workload::{invoice, to_json};
use crate::shared::{Api, Fallible, reading, table};

const SIZES: [usize; 3] = [2_000, 20_000, 200_000];

pub fn run() -> Fallible<()> {
    table::begin(
        "partial: the push parser",
        &["answer", "one `Value` parse", "`PartialParser`"],
    );
    for bytes in SIZES {
        let value = serde_json::to_value(invoice(bytes))?;
        let text = to_json(&value);
        let timings = race([
            reading::floor(&text, &value),
            reading::partial(&text, &value),
        ]);
        table::row(&table::size(bytes), table::beside_floor(&timings));
    }

    let columns = [
        "answer",
        "floor, no partial values",
        "formwork",
        "per byte of answer",
    ];
    table::begin("partial: a streamed run through Chat Completions", &columns);
    for bytes in SIZES {
        let answer = invoice(bytes);
        let timings = replay::streamed(Api::Chat, &answer)?;
        let mut cells = table::beside_floor(&timings);
        cells.push(table::per_byte(&timings[1], to_json(&answer).len()));
        table::row(&table::size(bytes), cells);
    }
    Ok(())
}
