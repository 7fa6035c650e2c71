//! A list in which every tenth item has a fault, and is left out.

use formwork::{Agent, Answer, Context, Rejection, Retry, Run};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::runtime::Runtime;

use super::orders::{Order, Orders, document, orders};
use super::{instant, scaling};
use crate::shared::Fallible;
use crate::shared::measure::{Timing, race};

/// Orders that go through every kind of check.
#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = formwork::quoted)]
struct CheckedOrders {
    orders: Vec<CheckedOrder>,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Order")]
struct CheckedOrder(Order);

impl TryFrom<Order> for CheckedOrder {
    type Error = &'static str;

    fn try_from(order: Order) -> Result<Self, Self::Error> {
        if order.customer.starts_with(char::is_uppercase) {
            Ok(Self(order))
        } else {
            Err("a name starts with a capital")
        }
    }
}

fn refuse_all_capitals(_: &Context, list: CheckedOrders) -> Result<CheckedOrders, Rejection> {
    let mut hints = Vec::new();
    for (index, CheckedOrder(order)) in list.orders.iter().enumerate() {
        if !order.customer.contains(char::is_lowercase) {
            hints.push(Retry::at(
                &format!("/orders/{index}"),
                "It is all in capitals.",
            ));
        }
    }
    if hints.is_empty() {
        Ok(list)
    } else {
        Err(Retry::from_iter(hints).into())
    }
}

#[derive(Clone, Copy)]
enum Fault {
    BrokenRule,
    NotInTheText,
    RefusedByType,
    RefusedByValidator,
}

impl Fault {
    fn spoil(self, order: &mut Order) {
        match self {
            Self::BrokenRule => order.crates = 500,
            Self::NotInTheText => order.customer.insert_str(0, "Another "),
            Self::RefusedByType => order.customer = order.customer.to_lowercase(),
            Self::RefusedByValidator => order.customer = order.customer.to_uppercase(),
        }
    }
}

pub fn run() -> Fallible<()> {
    scaling::begin(
        "salvage: every tenth item is left out",
        "orders",
        "with no faults",
    );
    for (label, fault) in [
        ("a broken rule", Fault::BrokenRule),
        ("not in the text", Fault::NotInTheText),
        ("refused by its type", Fault::RefusedByType),
        ("refused by a validator", Fault::RefusedByValidator),
    ] {
        scaling::rows(label, 100, |runtime, count| Ok(time(runtime, count, fault)))?;
    }
    Ok(())
}

fn time(runtime: &Runtime, count: usize, fault: Fault) -> Vec<Timing> {
    let right = orders(count);
    let text = document(&right.orders);
    let mut spoiled = right.clone();
    let mut kept = Vec::new();
    for (index, order) in spoiled.orders.iter_mut().enumerate() {
        if index.is_multiple_of(10) {
            fault.spoil(order);
        } else {
            kept.push(CheckedOrder(order.clone()));
        }
    }

    let careful = agent(&right);
    let careless = agent(&spoiled);
    race([
        instant::contender(
            runtime,
            |answer: &Answer<CheckedOrders>| answer.output.orders.len() == count,
            || extract(&careful, &text),
        ),
        instant::contender(
            runtime,
            |answer: &Answer<CheckedOrders>| answer.output.orders == kept,
            || extract(&careless, &text),
        ),
    ])
}

fn agent(answer: &Orders) -> Agent {
    Agent::new(instant::answering(answer)).max_attempts(1)
}

fn extract(agent: &Agent, text: &str) -> Run<CheckedOrders> {
    agent.run(text).validate(refuse_all_capitals).salvage()
}
