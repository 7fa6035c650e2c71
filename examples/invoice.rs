//! Extracts an invoice, and holds it to rules that no schema can state.

mod support;

use formwork::{Agent, Context, MockModel, Rejection, Retry};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

/// A supplier's invoice.
#[derive(Debug, Deserialize, JsonSchema)]
struct Invoice {
    vendor: String,
    lines: Vec<Line>,
    /// Grand total
    total: f64,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Line {
    product: String,
    #[schemars(range(min = 1))]
    quantity: u32,
    unit_price: f64,
}

/// Stands in for a database.
struct Suppliers(Vec<&'static str>);

impl Suppliers {
    async fn find(&self, name: &str) -> std::io::Result<Option<&'static str>> {
        Ok(self
            .0
            .iter()
            .copied()
            .find(|known| known.eq_ignore_ascii_case(name)))
    }
}

fn adds_up(_: &Context<Suppliers>, invoice: Invoice) -> Result<Invoice, Rejection> {
    let sum: f64 = invoice
        .lines
        .iter()
        .map(|line| f64::from(line.quantity) * line.unit_price)
        .sum();
    if (sum - invoice.total).abs() < 0.005 {
        return Ok(invoice);
    }
    Err(Retry::new(format!(
        "The lines add up to {sum:.2}, but the total is {:.2}.",
        invoice.total
    ))
    .into())
}

const TEXT: &str =
    "Invoice from EXAMPLE PAPER\n3 x Notebook at 4.50\n2 x Stapler at 7.00\nTotal: 27.50";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let notebooks = json!({"product": "Notebook", "quantity": 3, "unit_price": 4.5});
    let staplers = json!({"product": "Stapler", "quantity": 2, "unit_price": 7});
    let mock = MockModel::new()
        .answer(json!({"vendor": "EXAMPLE PAPER", "lines": [notebooks], "total": 27.5}))
        .answer(json!({"vendor": "EXAMPLE PAPER", "lines": [notebooks, staplers], "total": 27.5}));
    let agent = Agent::new(support::model_or(mock)?)
        .instructions("Extract the invoice.")
        .needs::<Suppliers>();

    let answer = agent
        .with(Suppliers(vec!["Example Paper", "Example Ink"]))
        .run::<Invoice>(TEXT)
        .output_name("invoice")
        .validate(adds_up)
        .validate_async(
            async |cx, invoice| match cx.deps.find(&invoice.vendor).await? {
                Some(vendor) => Ok(Invoice {
                    vendor: vendor.into(),
                    ..invoice
                }),
                None => Err(Retry::new(
                    "We have no such supplier. Copy the name from the invoice.",
                )
                .into()),
            },
        )
        .await?;

    for attempt in &answer.failed_attempts {
        println!("sent back to the model: {}", attempt.problems);
    }
    println!(
        "{} billed {:.2} for:",
        answer.output.vendor, answer.output.total
    );
    for line in &answer.output.lines {
        println!("  {} x {}", line.quantity, line.product);
    }
    Ok(())
}
