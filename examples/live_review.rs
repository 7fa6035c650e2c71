//! Redraws a code review in the terminal as it arrives.

mod support;

use std::time::Duration;

use console::{Term, style};
use formwork::{Agent, Event, MockModel, Reset};
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize, JsonSchema)]
struct Review {
    /// One sentence
    summary: String,
    #[schemars(length(max = 3))]
    findings: Vec<Finding>,
}

#[derive(Deserialize, JsonSchema)]
#[allow(dead_code)] // The screen is drawn from the partial twin below.
struct Finding {
    #[schemars(range(min = 1))]
    line: u32,
    comment: String,
}

#[derive(Default, Deserialize)]
struct ReviewSoFar {
    summary: Option<String>,
    findings: Option<Vec<FindingSoFar>>,
}

#[derive(Deserialize)]
struct FindingSoFar {
    line: Option<i64>,
    comment: Option<String>,
}

const CODE: &str = "fn mean(xs: &[u32]) -> u32 {\n    xs.iter().sum::<u32>() / xs.len() as u32\n}";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let review = |line| {
        let comments = [
            "An empty slice divides by zero, which panics.",
            "The sum can overflow; add the numbers as u64.",
        ];
        let findings = comments.map(|comment| json!({"line": line, "comment": comment}));
        json!({"summary": "Short and clear, but two inputs break it.", "findings": findings})
    };
    let model = support::model_or(MockModel::new().answer(review(0)).answer(review(2)))?;
    // The mock would be done before the eye could follow.
    let pause = Duration::from_millis(if model.vendor() == "mock" { 40 } else { 0 });
    let mut stream = Agent::new(model)
        .instructions("Review the code.")
        .run::<Review>(CODE)
        .stream();

    let (terminal, mut rows) = (Term::stdout(), 0);
    while let Some(event) = stream.next().await {
        match event? {
            Event::Changed(_) if terminal.is_term() => {
                terminal.clear_last_lines(rows)?;
                rows = draw(
                    &terminal,
                    stream.partial_as().ok().flatten().unwrap_or_default(),
                )?;
                tokio::time::sleep(pause).await;
            }
            Event::Reset(why) => {
                terminal.clear_last_lines(std::mem::take(&mut rows))?;
                if let Reset::Correction(problems) = why {
                    println!(
                        "{}",
                        style(format!("sent back to the model: {problems}")).dim()
                    );
                }
            }
            Event::Done(answer) => {
                println!(
                    "{} {} findings: {}",
                    style("checked,").green(),
                    answer.output.findings.len(),
                    printable(&answer.output.summary)
                );
            }
            _ => {}
        }
    }
    Ok(())
}

/// Returns how many rows it took.
fn draw(terminal: &Term, review: ReviewSoFar) -> std::io::Result<usize> {
    let mut lines = vec![
        style(printable(&review.summary.unwrap_or_default()))
            .bold()
            .to_string(),
    ];
    for FindingSoFar { line, comment } in review.findings.unwrap_or_default() {
        let place = line.map_or(String::new(), |line| format!("line {line}"));
        lines.push(format!(
            "  {} {}",
            style(place).yellow(),
            printable(&comment.unwrap_or_default())
        ));
    }
    for line in &lines {
        terminal.write_line(&console::truncate_str(line, terminal.size().1.into(), "…"))?;
    }
    Ok(lines.len())
}

/// A model's text must not move the cursor.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
