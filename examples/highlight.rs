//! Writes a page that shows a letter with each extracted value highlighted.
//!
//! ```sh
//! cargo run --example highlight > letter.html
//! FORMWORK_MODEL=ollama:MODEL cargo run --example highlight -- invoice.txt > invoice.html
//! ```

mod support;
#[path = "support/text.rs"]
#[allow(dead_code)] // Other examples use the rest.
mod text;

use std::collections::BTreeSet;

use formwork::{Agent, Evidence, MockModel};
use html_escape::{encode_double_quoted_attribute, encode_text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(transform = formwork::quoted)]
struct Invoice {
    vendor: String,
    lines: Vec<Line>,
    total: f64,
    order_number: Option<String>,
    /// Whether it is past its due date
    #[schemars(transform = formwork::cited)]
    overdue: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Line {
    product: String,
    quantity: u32,
}

const LETTER: &str = "From: Müller & Söhne <accounts@example.com>

  2 x Oak shelf      1,100.00
  2 x Wall bracket     150.00
  Total             €1,250.00

Payment was due three weeks ago.
";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let letter = match std::env::args_os().nth(1) {
        Some(path) => text::read(path.as_ref())?,
        None => LETTER.to_owned(),
    };
    let agent = Agent::new(support::model_or(mock())?).max_attempts(1);
    let answer = agent.run::<Invoice>(&letter).salvage().await?;

    let document = highlighted(&letter, &answer.evidence);
    let output = serde_json::to_string_pretty(&answer.output)?;
    println!("<!doctype html><meta charset=utf-8><title>Evidence</title>");
    println!("<style>pre {{ white-space: pre-wrap }}</style>");
    println!("<h2>Document</h2><pre>{document}</pre>");
    println!("<h2>Answer</h2><pre>{}</pre>", encode_text(&output));
    for problem in answer.dropped.iter() {
        println!("<p>Left out: {}</p>", encode_text(&problem.to_string()));
    }
    Ok(())
}

/// The text as HTML, with each value's pointer as its tooltip.
///
/// Spans may overlap but HTML elements may not, so the text is cut wherever a span starts or ends.
fn highlighted(text: &str, evidence: &Evidence) -> String {
    let mut cuts = BTreeSet::from([text.len()]);
    cuts.extend(evidence.iter().flat_map(|(_, span)| [span.start, span.end]));

    let mut html = String::new();
    let mut start = 0;
    for end in cuts {
        let mut pointers = Vec::new();
        for (pointer, span) in evidence.iter() {
            if span.start <= start && end <= span.end {
                pointers.push(pointer);
            }
        }
        let piece = encode_text(&text[start..end]);
        if pointers.is_empty() || piece.is_empty() {
            html += &piece;
        } else {
            let pointers = pointers.join(", ");
            let title = encode_double_quoted_attribute(&pointers);
            html += &format!(r#"<mark title="{title}">{piece}</mark>"#);
        }
        start = end;
    }
    html
}

/// It invents an order number, which `salvage` leaves out.
fn mock() -> MockModel {
    MockModel::new().answer(json!({
        "vendor": "Müller & Söhne",
        "lines": [
            {"product": "Oak shelf", "quantity": 2},
            {"product": "Wall bracket", "quantity": 2},
        ],
        "total": 1250,
        "order_number": "PO-1001",
        "overdue": {"quote": "Payment was due three weeks ago", "value": true},
    }))
}
