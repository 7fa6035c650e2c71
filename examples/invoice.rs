//! Extracts an invoice, with exact amounts and with rules that no schema can express.
//!
//! The output type also lets the model say that the document is not an invoice.

mod support;

use formwork::{Agent, Context, MockModel, Rejection, Retry};
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Document {
    Invoice(Invoice),
    /// Any document that is not an invoice
    Other {
        description: String,
    },
}

/// A supplier's invoice.
#[derive(Deserialize, JsonSchema)]
struct Invoice {
    vendor: String,
    lines: Vec<Line>,
    /// Grand total
    total: Decimal,
}

#[derive(Deserialize, JsonSchema)]
struct Line {
    product: String,
    #[schemars(range(min = 1))]
    quantity: u32,
    unit_price: Decimal,
}

/// Stands in for a database.
struct Suppliers(Vec<&'static str>);

impl Suppliers {
    async fn find(&self, name: &str) -> std::io::Result<Option<&'static str>> {
        let mut suppliers = self.0.iter().copied();
        Ok(suppliers.find(|supplier| supplier.eq_ignore_ascii_case(name)))
    }
}

/// A validator that checks the answer.
fn check_total(_: &Context<Suppliers>, document: Document) -> Result<Document, Rejection> {
    if let Document::Invoice(invoice) = &document {
        // The model chooses these numbers, and `Decimal`'s operators panic on overflow.
        let mut sum = Decimal::ZERO;
        for line in &invoice.lines {
            sum = sum.saturating_add(line.unit_price.saturating_mul(line.quantity.into()));
        }
        if sum != invoice.total {
            let hint = format!("The lines add up to {sum}, not {}.", invoice.total);
            return Err(Retry::new(hint).into());
        }
    }
    Ok(document)
}

/// A validator that awaits, and changes the answer: the vendor gets the database's spelling.
async fn look_up_vendor(
    cx: &Context<Suppliers>,
    mut document: Document,
) -> Result<Document, Rejection> {
    if let Document::Invoice(invoice) = &mut document {
        let Some(supplier) = cx.deps.find(&invoice.vendor).await? else {
            let hint = "We have no such supplier. Copy the name from the invoice.";
            return Err(Retry::at("/vendor", hint).into());
        };
        invoice.vendor = supplier.to_owned();
    }
    Ok(document)
}

const TEXT: &str = "Invoice from EXAMPLE PAPER
3 x Notebook at 4.50
2 x Stapler at 7.00
Total: 27.50";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let agent = Agent::new(support::model_or(mock())?)
        .instructions("Extract the invoice.")
        .needs::<Suppliers>();

    let answer = agent
        .with(Suppliers(vec!["Example Paper", "Example Ink"]))
        .run::<Document>(TEXT)
        .validate(check_total)
        .validate_async(look_up_vendor)
        .await?;

    for attempt in &answer.failed_attempts {
        println!("sent back to the model: {}", attempt.problems);
    }
    match answer.output {
        Document::Invoice(invoice) => {
            println!("{} billed {} for:", invoice.vendor, invoice.total);
            for line in invoice.lines {
                println!("  {} x {}", line.quantity, line.product);
            }
        }
        Document::Other { description } => println!("not an invoice: {description}"),
    }
    Ok(())
}

/// Forgets the staplers in its first answer.
fn mock() -> MockModel {
    let notebooks = json!({"product": "Notebook", "quantity": 3, "unit_price": "4.50"});
    let staplers = json!({"product": "Stapler", "quantity": 2, "unit_price": "7.00"});
    let first = json!({
        "kind": "invoice",
        "vendor": "EXAMPLE PAPER",
        "lines": [notebooks],
        "total": "27.50",
    });
    let mut second = first.clone();
    second["lines"] = json!([notebooks, staplers]);
    MockModel::new().answer(first).answer(second)
}
