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
    let mut columns = vec!["answer", "`from_str`", "clean"];
    columns.extend(DAMAGES.map(Damage::name));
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
    let clean = to_json(&answer);
    let damaged = DAMAGES.map(|damage| damage.render(&answer));
    let mut contenders = vec![
        reading::floor(&clean, &answer),
        reading::parse(&clean, &answer),
    ];
    for text in &damaged {
        contenders.push(reading::parse(text, &answer));
    }
    let label = format!("{name}, {}", table::size(bytes));
    table::row(&label, table::beside_floor(&race(contenders)));
}
