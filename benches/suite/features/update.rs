//! Changes to a record. The floor writes the record as JSON and reads it back.

use formwork::Agent;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::orders::{Orders, orders};
use super::{instant, scaling};
use crate::shared::Fallible;
use crate::shared::measure::{Contender, Timing, race};
use crate::shared::workload::{PROMPT, to_json};

/// What the model writes, and what that makes of the record.
struct Update {
    changes: Vec<Value>,
    expected: Orders,
}

pub fn run() -> Fallible<()> {
    scaling::begin("update: changes to a record", "orders", "to JSON and back");
    scaling::rows("one item changed", 100, |runtime, count| {
        Ok(time(runtime, count, change_every(count, count)))
    })?;
    scaling::rows("every tenth item changed", 100, |runtime, count| {
        Ok(time(runtime, count, change_every(10, count)))
    })?;
    scaling::rows("every tenth item removed", 100, |runtime, count| {
        Ok(time(runtime, count, remove_every(10, count)))
    })
}

fn change_every(step: usize, count: usize) -> Update {
    let mut changes = Vec::new();
    let mut expected = orders(count);
    for index in (0..count).step_by(step) {
        changes.push(json!({"orders": {"index": index, "change": {"crates": 99}}}));
        expected.orders[index].crates = 99;
    }
    Update { changes, expected }
}

fn remove_every(step: usize, count: usize) -> Update {
    let mut changes = Vec::new();
    let mut expected = orders(count);
    for index in (0..count).step_by(step).rev() {
        changes.push(json!({"orders": {"remove": index}}));
        expected.orders.remove(index);
    }
    Update { changes, expected }
}

fn time(runtime: &Runtime, count: usize, update: Update) -> Vec<Timing> {
    let record = orders(count);
    let agent = Agent::new(instant::answering(&json!({"changes": update.changes})));
    race([
        Contender::new(
            "floor",
            |copy| *copy == record,
            || Ok(serde_json::from_str::<Orders>(&to_json(&record))?),
        ),
        instant::contender(
            runtime,
            |answer| answer.output == update.expected,
            || agent.update(&record, PROMPT),
        ),
    ])
}
