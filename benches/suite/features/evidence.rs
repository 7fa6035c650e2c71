//! What marks add to a run, and the locating of many values in a long text.

use formwork::{Agent, Answer, Schema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::orders::{LINE_BYTES, Orders, QuotedOrders, are_located, document, orders};
use super::prose::prose;
use super::{instant, scaling};
use crate::shared::measure::{Contender, Timing, race};
use crate::shared::workload::{invoice, to_json};
use crate::shared::{Fallible, reading};

/// So 1,000 values are located in 1 MB.
const TEXT_BYTES_PER_VALUE: usize = 1_000;

pub fn run() -> Fallible<()> {
    scaling::begin("evidence: a run with marks", "orders", "with no marks");
    scaling::rows("`quoted`", 50, quoted)?;
    scaling::rows("`cited`", 50, cited)?;

    scaling::begin(
        "evidence: a run that locates 100 values in 100 KB, and 1,000 in 1 MB",
        "values",
        "one `Value` parse of that size",
    );
    locating_rows("order lines: names and quantities", order_lines)?;
    locating_rows("Chinese: five characters each", chinese)?;
    locating_rows("prose: phrases of three words", phrases)?;
    locating_rows("prose: words, most with many places", words)?;
    locating_rows("a column of amounts: amounts", amounts)
}

fn unmarked<'a>(runtime: &'a Runtime, text: &'a str, expected: &Orders) -> Contender<'a> {
    let agent = Agent::new(instant::answering(expected));
    instant::contender(
        runtime,
        |answer| answer.output == *expected,
        move || agent.run::<Orders>(text),
    )
}

fn quoted(runtime: &Runtime, count: usize) -> Fallible<Vec<Timing>> {
    let expected = orders(count);
    let text = document(&expected.orders);
    let agent = Agent::new(instant::answering(&expected));
    let marked = instant::contender(
        runtime,
        |answer| are_located("crates", count, &answer.evidence),
        || agent.run::<QuotedOrders>(&text),
    );
    Ok(race([unmarked(runtime, &text, &expected), marked]))
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
struct CitedOrders {
    orders: Vec<CitedOrder>,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
struct CitedOrder {
    customer: String,
    #[schemars(transform = formwork::cited)]
    crates: u32,
}

fn cited(runtime: &Runtime, count: usize) -> Fallible<Vec<Timing>> {
    let expected = orders(count);
    let text = document(&expected.orders);
    let mut with_quotes = Vec::new();
    for order in &expected.orders {
        let quote = format!("{} for {} crates", order.customer, order.crates);
        with_quotes.push(json!({
            "customer": order.customer,
            "crates": {"quote": quote, "value": order.crates},
        }));
    }
    let agent = Agent::new(instant::answering(&json!({"orders": with_quotes})));
    let marked = instant::contender(
        runtime,
        |answer| are_located("crates", count, &answer.evidence),
        || agent.run::<CitedOrders>(&text),
    );
    Ok(race([unmarked(runtime, &text, &expected), marked]))
}

/// A text, and a list of what is to be located in it.
struct Search {
    text: String,
    values: Value,
}

/// `make` is given the length of the text in bytes, and the number of values.
fn locating_rows(label: &str, make: fn(usize, usize) -> Search) -> Fallible<()> {
    let schema = Schema::from_value(json!({
        "type": "object",
        "properties": {"values": {"type": "array", "x-source": "quoted"}},
        "required": ["values"],
    }))?;
    scaling::rows(label, 100, |runtime, count| {
        let bytes = count * TEXT_BYTES_PER_VALUE;
        let Search { text, values } = make(bytes, count);
        let agent = Agent::new(instant::answering(&json!({"values": values})));
        let locating = instant::contender(
            runtime,
            |answer| count_right_places(answer, &text) == count,
            || agent.run_as::<Value>(&schema, &text),
        );
        let parsed = serde_json::to_value(invoice(bytes))?;
        let json = to_json(&parsed);
        Ok(race([reading::floor(&json, &parsed), locating]))
    })
}

/// How many values have a likeliest place that spells them.
fn count_right_places(answer: &Answer<Value>, text: &str) -> usize {
    let places = answer.evidence.iter();
    places
        .filter(|(pointer, span)| match answer.output.pointer(pointer) {
            Some(Value::String(value)) => text[span.clone()].eq_ignore_ascii_case(value),
            Some(Value::Number(value)) => amount(&text[span.clone()]) == value.as_f64(),
            _ => false,
        })
        .count()
}

fn amount(printed: &str) -> Option<f64> {
    printed.replace(',', "").parse().ok()
}

fn order_lines(bytes: usize, count: usize) -> Search {
    let all = orders(bytes / LINE_BYTES).orders;
    // Each order is two values.
    let sought: Vec<_> = spread_over(&all, count / 2).collect();
    Search {
        text: document(&all),
        values: json!(sought),
    }
}

fn chinese(bytes: usize, count: usize) -> Search {
    let mut rng = fastrand::Rng::with_seed(1);
    // Some 3,000 characters are in common use, and each takes three bytes.
    let characters: Vec<char> = (0..bytes / 3)
        .map(|_| rng.char('\u{4e00}'..'\u{59b8}'))
        .collect();
    let (fives, _) = characters.as_chunks::<5>();
    let phrases: Vec<String> = fives.iter().map(String::from_iter).collect();
    Search {
        text: String::from_iter(characters),
        values: spread_over(&phrases, count).cloned().collect(),
    }
}

fn phrases(bytes: usize, count: usize) -> Search {
    let text = prose(bytes);
    let words: Vec<_> = text.split_whitespace().collect();
    let (threes, _) = words.as_chunks::<3>();
    let mut phrases: Vec<_> = threes.iter().map(|three| three.join(" ")).collect();
    phrases.retain(|phrase| phrase.chars().all(|c| c.is_alphabetic() || c == ' '));
    let values = spread_over(&phrases, count).cloned().collect();
    Search { text, values }
}

fn words(bytes: usize, count: usize) -> Search {
    let text = prose(bytes);
    let mut words: Vec<_> = text.split(|c: char| !c.is_alphabetic()).collect();
    words.retain(|word| !word.is_empty());
    let values = spread_over(&words, count).copied().collect();
    Search { text, values }
}

fn amounts(bytes: usize, count: usize) -> Search {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut lines = Vec::new();
    for _ in 0..bytes / "12,345.67\n".len() {
        lines.push(format!(
            "{},{:03}.{:02}",
            rng.u8(10..100),
            rng.u16(..1000),
            rng.u8(..100)
        ));
    }
    Search {
        text: lines.join("\n"),
        values: spread_over(&lines, count)
            .map(|line| amount(line))
            .collect(),
    }
}

/// This many of the items, at even distances.
fn spread_over<T>(items: &[T], count: usize) -> impl Iterator<Item = &T> {
    items.iter().step_by(items.len() / count).take(count)
}
