//! Text to a validated `T`. The floor always reads the clean text.

use crate::other_types::{article, plan};
use crate::shared::damage::Damage;
use crate::shared::measure::race;
use crate::shared::workload::{Output, invoice, to_json};
use crate::shared::{Fallible, reading, table};

const DAMAGES: [Damage; 4] = [
    Damage::Fenced,
    Damage::TrailingCommas,
    Damage::Python,
    Damage::Quoted,
];

pub fn run() -> Fallible<()> {
    let columns = [
        &["answer", "`from_str`", "clean"][..],
        &DAMAGES.map(Damage::name),
    ]
    .concat();
    table::begin("parse: text to a validated `T`", &columns);
    row("invoice", 200, invoice);
    row("invoice", 20_000, invoice);
    row("invoice", 1_000_000, invoice);
    row("long texts", 20_000, article);
    row("tagged enums and maps", 20_000, plan);
    Ok(())
}

fn row<T: Output>(name: &str, bytes: usize, make: fn(usize) -> T) {
    let answer = make(bytes);
    let (clean, damaged) = (
        to_json(&answer),
        DAMAGES.map(|damage| damage.render(&answer)),
    );
    let parsers = [&clean]
        .into_iter()
        .chain(&damaged)
        .map(|text| reading::parse(text, &answer));
    let timings = race([reading::floor(&clean, &answer)].into_iter().chain(parsers));
    table::row(
        [format!("{name}, {}", table::size(bytes))]
            .into_iter()
            .chain(table::beside_floor(&timings)),
    );
}
