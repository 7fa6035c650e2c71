//! Measures a model on your own tasks, under each strategy.
//!
//! ```sh
//! FORMWORK_MODEL=ollama:MODEL cargo run --example evaluate -- examples/data/tasks.jsonl
//! ```

#[path = "support/text.rs"]
mod text;

use std::path::PathBuf;

use anyhow::Context;
use formwork::model::Usage;
use formwork::{Agent, ErrorKind, ResponseFormat, Schema};
use indicatif::{ProgressBar, ProgressIterator};
use serde::Deserialize;
use serde_json::Value;

const USAGE: &str = "usage: evaluate TASKS.jsonl [--only auto|provider|tool|text] [--max-tokens 256] [--temperature T] [--failures]
Each line of TASKS has a \"schema\", a \"prompt\" and the value to \"expect\". FORMWORK_MODEL names the model.";

#[derive(Deserialize)]
struct Task {
    schema: Value,
    prompt: String,
    expect: Value,
}

#[derive(Default)]
struct Score {
    valid: usize,
    right: usize,
    repairs: usize,
    usage: Usage,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut arguments = pico_args::Arguments::from_env();
    let only: Option<String> = arguments.opt_value_from_str("--only")?;
    let shows_failures = arguments.contains("--failures");
    let max_tokens = arguments.opt_value_from_str("--max-tokens")?.unwrap_or(256);
    let temperature = arguments.opt_value_from_str("--temperature")?;
    let path: PathBuf = arguments.free_from_str().context(USAGE)?;
    let mut formats = vec![
        ResponseFormat::Auto,
        ResponseFormat::Provider,
        ResponseFormat::Tool,
        ResponseFormat::Text,
    ];
    formats.retain(|format| {
        only.as_ref()
            .is_none_or(|only| format!("{format:?}").eq_ignore_ascii_case(only))
    });
    anyhow::ensure!(arguments.finish().is_empty() && !formats.is_empty(), USAGE);

    let mut tasks = Vec::new();
    for (number, line) in text::numbered_lines(&text::read(&path)?) {
        let task: Task =
            serde_json::from_str(line).with_context(|| format!("line {number} is not a task"))?;
        tasks.push((
            number,
            Schema::from_value(task.schema.clone()).with_context(|| format!("line {number}"))?,
            task,
        ));
    }
    let mut agent = Agent::new(formwork::model_from_env()?).max_tokens(max_tokens);
    if let Some(temperature) = temperature {
        agent = agent.temperature(temperature);
    }

    println!("| strategy | valid | right | calls | tokens | repairs |\n|---|---|---|---|---|---|");
    for format in formats {
        let (agent, mut score) = (agent.clone().response_format(format), Score::default());
        let progress = ProgressBar::new(tasks.len() as u64);
        for (number, schema, task) in tasks.iter().progress_with(progress.clone()) {
            let (failure, messages) = match agent.run_as(schema, &task.prompt).await {
                Ok(answer) => {
                    let is_right = agrees(&answer.output, &task.expect);
                    score.valid += 1;
                    score.right += usize::from(is_right);
                    score.repairs += answer.repairs.len();
                    score.usage += answer.usage;
                    (
                        (!is_right).then(|| format!("expected {}", task.expect)),
                        answer.messages,
                    )
                }
                // These say nothing about the model, and every task would meet them.
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::Connection | ErrorKind::Auth | ErrorKind::QuotaExceeded
                    ) =>
                {
                    return Err(error.into());
                }
                Err(error) => {
                    score.usage += error.usage();
                    (Some(error.to_string()), error.messages().to_vec())
                }
            };
            if let Some(failure) = failure.filter(|_| shows_failures) {
                let transcript = serde_json::to_string(&messages)?;
                progress
                    .suspend(|| eprintln!("{format:?}, line {number}: {failure}\n  {transcript}"));
            }
        }
        progress.finish_and_clear();
        let (
            Score {
                valid,
                right,
                repairs,
                usage,
            },
            all,
        ) = (score, tasks.len());
        println!(
            "| {format:?} | {valid}/{all} | {right}/{all} | {} | {} | {repairs} |",
            usage.requests,
            usage.total_tokens()
        );
    }
    Ok(())
}

/// Equal but for letter case, the spelling of numbers, and null against absent.
fn agrees(got: &Value, expected: &Value) -> bool {
    match (got, expected) {
        (Value::String(got), Value::String(expected)) => {
            got.to_lowercase() == expected.to_lowercase()
        }
        (Value::Number(got), Value::Number(expected)) if got.is_f64() || expected.is_f64() => {
            got.as_f64() == expected.as_f64()
        }
        (Value::Array(got), Value::Array(expected)) => {
            got.len() == expected.len() && got.iter().zip(expected).all(|(g, e)| agrees(g, e))
        }
        (Value::Object(ours), Value::Object(theirs)) => ours
            .keys()
            .chain(theirs.keys())
            .all(|key| agrees(&got[key], &expected[key])),
        _ => got == expected,
    }
}
