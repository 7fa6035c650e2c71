//! Redraws a code review in the terminal as it arrives.

mod support;

use std::time::Duration;

use console::{Term, style};
use formwork::{Agent, Event, MockModel, Reset};
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize, JsonSchema)]
struct Review {
    /// One sentence
    summary: String,
    #[schemars(length(max = 3))]
    findings: Vec<Finding>,
}

#[derive(Deserialize, JsonSchema)]
#[allow(dead_code)] // The screen is drawn from `FindingSoFar`.
struct Finding {
    #[schemars(range(min = 1))]
    line: u32,
    comment: String,
}

/// A `Review` whose fields may not have arrived yet.
#[derive(Deserialize)]
struct ReviewSoFar {
    summary: Option<String>,
    findings: Option<Vec<FindingSoFar>>,
}

#[derive(Deserialize)]
struct FindingSoFar {
    line: Option<i64>,
    comment: Option<String>,
}

const CODE: &str = "fn mean(xs: &[u32]) -> u32 {
    xs.iter().sum::<u32>() / xs.len() as u32
}";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    // There is no line 0, so the mock's first answer gets a correction.
    let mock = MockModel::new().answer(review_at(0)).answer(review_at(2));
    let model = support::model_or(mock)?;
    let is_mock = model.vendor() == "mock";
    let agent = Agent::new(model).instructions("Review the code.");

    let terminal = Term::stdout();
    let mut rows_drawn = 0;
    let mut stream = agent.run::<Review>(CODE).stream();
    while let Some(event) = stream.next().await {
        match event? {
            Event::Changed(_) if terminal.is_term() => {
                // A partial value is unchecked, so it may not fit. A correction will then follow.
                if let Ok(Some(review)) = stream.partial_as::<ReviewSoFar>() {
                    terminal.clear_last_lines(rows_drawn)?;
                    rows_drawn = draw(&terminal, review)?;
                }
                if is_mock {
                    // The mock would finish too fast to watch.
                    tokio::time::sleep(Duration::from_millis(40)).await;
                }
            }
            Event::Reset(why) => {
                terminal.clear_last_lines(rows_drawn)?;
                rows_drawn = 0;
                if let Reset::Correction(problems) = why {
                    let note = printable(&format!("sent back to the model: {problems}"));
                    println!("{}", style(note).dim());
                }
            }
            Event::Done(answer) => {
                let count = answer.output.findings.len();
                let summary = printable(&answer.output.summary);
                println!("{} {count} findings: {summary}", style("checked,").green());
            }
            _ => {}
        }
    }
    Ok(())
}

/// Draws the review, and returns how many rows it took.
fn draw(terminal: &Term, review: ReviewSoFar) -> std::io::Result<usize> {
    let summary = printable(&review.summary.unwrap_or_default());
    let mut rows = vec![style(summary).bold().to_string()];
    for finding in review.findings.unwrap_or_default() {
        let location = match finding.line {
            Some(line) => format!("line {line}"),
            None => String::new(),
        };
        let comment = printable(&finding.comment.unwrap_or_default());
        rows.push(format!("  {} {comment}", style(location).yellow()));
    }

    // A row that wrapped would spoil the count.
    let (_, width) = terminal.size();
    for row in &rows {
        terminal.write_line(&console::truncate_str(row, width.into(), "…"))?;
    }
    Ok(rows.len())
}

/// Removes control characters, with which a model's text could move the cursor.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn review_at(line: u32) -> Value {
    json!({
        "summary": "Short and clear, but two inputs break it.",
        "findings": [
            {"line": line, "comment": "An empty slice divides by zero, which panics."},
            {"line": line, "comment": "The sum can overflow; add the numbers as u64."},
        ],
    })
}
