//! A wrong answer that a second model puts right. In the floor, the first model corrects itself.

use formwork::model::Reply;
use formwork::{Agent, Answer};
use tokio::runtime::Runtime;

use super::orders::{Orders, orders};
use super::{instant, scaling};
use crate::shared::Fallible;
use crate::shared::measure::{Timing, race};
use crate::shared::workload::{PROMPT, to_json};

pub fn run() -> Fallible<()> {
    scaling::begin(
        "escalation: one wrong answer",
        "orders",
        "corrected by the same model",
    );
    scaling::rows("`escalate_to`", 50, |runtime, count| {
        Ok(time(runtime, count))
    })
}

fn time(runtime: &Runtime, count: usize) -> Vec<Timing> {
    let right = orders(count);
    let mut wrong = right.clone();
    wrong.orders[count / 2].crates = 500;

    let escalating = Agent::new(instant::answering(&wrong))
        .escalate_to(instant::answering(&right))
        .max_attempts(1);
    let first_reply = to_json(&wrong);
    let second_reply = to_json(&right);
    let correcting = Agent::new(instant::model(move |request| {
        match request.messages.len() {
            1 => Reply::text(&first_reply),
            _ => Reply::text(&second_reply),
        }
    }));

    let is_right = |answer: &Answer<Orders>| answer.output == right && answer.attempts == 2;
    race([
        instant::contender(runtime, is_right, || correcting.run(PROMPT)),
        instant::contender(runtime, is_right, || escalating.run(PROMPT)),
    ])
}
