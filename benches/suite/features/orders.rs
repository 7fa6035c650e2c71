//! A document with one order to a line of 200 bytes, and the answer that lists them.

use formwork::Evidence;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Of every line, so that a place in the document tells its order.
pub const LINE_BYTES: usize = 200;

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Order {
    pub customer: String,
    #[schemars(range(max = 100))]
    pub crates: u32,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Orders {
    pub orders: Vec<Order>,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = formwork::quoted)]
pub struct QuotedOrders {
    pub orders: Vec<Order>,
}

pub fn orders(count: usize) -> Orders {
    let mut orders = Vec::new();
    for n in 0..count {
        orders.push(Order {
            customer: format!("Customer{n:05} Müller"),
            crates: n as u32 % 7 + 1,
        });
    }
    Orders { orders }
}

pub fn document(orders: &[Order]) -> String {
    let mut text = String::new();
    for Order { customer, crates } in orders {
        text += &format!(
            "Order from {customer} for {crates} crates. The goods were packed early in the morning, \
             checked by the foreman against the list, and sent by the usual road to the big warehouse \
             at the old harbour.\n"
        );
    }
    text
}

/// What a model that makes no mistakes finds in these lines of a document.
pub fn read(text: &str) -> Orders {
    Orders {
        orders: text.lines().filter_map(read_line).collect(),
    }
}

fn read_line(line: &str) -> Option<Order> {
    let (customer, rest) = line.strip_prefix("Order from ")?.split_once(" for ")?;
    let (crates, _) = rest.split_once(' ')?;
    Some(Order {
        customer: customer.to_owned(),
        crates: crates.parse().ok()?,
    })
}

/// Whether the likeliest place of this field is on its own order's line, for every order.
pub fn are_located(field: &str, count: usize, evidence: &Evidence) -> bool {
    let suffix = format!("/{field}");
    let places = evidence
        .iter()
        .filter(|(pointer, _)| pointer.ends_with(&suffix));
    places.map(|(_, span)| span.start / LINE_BYTES).eq(0..count)
}
