//! Measures a model on your own tasks, field by field.
//!
//! ```sh
//! FORMWORK_MODEL=ollama:MODEL cargo run --example evaluate -- examples/data/tasks.jsonl
//! ```

#[path = "support/score.rs"]
mod score;
#[path = "support/text.rs"]
mod text;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use formwork::{Agent, Chunking, ErrorKind, ResponseFormat, Run, Schema};
use indicatif::{ProgressBar, ProgressIterator};
use score::{Lists, Score};
use serde::Deserialize;
use serde_json::{Value, json};

const USAGE: &str = r#"usage: evaluate TASKS.jsonl [OPTIONS]

Each line of TASKS has a "schema", a "prompt" and the value to "expect". It may have an "id",
"instructions", and the "current" record to update. FORMWORK_MODEL names the model.

  --only auto|provider|tool|text  one strategy, and not each in turn
  --quoted                        mark each schema `quoted` as a whole
  --salvage                       leave out what still fails at the last attempt
  --chunk BYTES                   read each prompt in parts of this size
  --attempts N                    the most answers for a task (3)
  --max-tokens N                  the most tokens in a reply (256)
  --temperature T
  --sets                          score each list as a set of whole items
  --failures                      print the conversation of each task that went wrong
  --answers FILE                  write each task's answer as a line of JSON"#;

struct Options {
    tasks: PathBuf,
    formats: Vec<ResponseFormat>,
    is_quoted: bool,
    salvages: bool,
    part_bytes: Option<usize>,
    attempts: u32,
    max_tokens: u32,
    temperature: Option<f64>,
    lists: Lists,
    shows_failures: bool,
    answers: Option<PathBuf>,
}

impl Options {
    fn from_env() -> anyhow::Result<Self> {
        let mut arguments = pico_args::Arguments::from_env();
        let only: Option<String> = arguments.opt_value_from_str("--only")?;
        let mut formats = vec![
            ResponseFormat::Auto,
            ResponseFormat::Provider,
            ResponseFormat::Tool,
            ResponseFormat::Text,
        ];
        if let Some(only) = only {
            formats.retain(|format| format!("{format:?}").eq_ignore_ascii_case(&only));
        }
        let options = Self {
            formats,
            is_quoted: arguments.contains("--quoted"),
            salvages: arguments.contains("--salvage"),
            part_bytes: arguments.opt_value_from_str("--chunk")?,
            attempts: arguments.opt_value_from_str("--attempts")?.unwrap_or(3),
            max_tokens: arguments.opt_value_from_str("--max-tokens")?.unwrap_or(256),
            temperature: arguments.opt_value_from_str("--temperature")?,
            lists: if arguments.contains("--sets") {
                Lists::AsSets
            } else {
                Lists::ByPosition
            },
            shows_failures: arguments.contains("--failures"),
            answers: arguments.opt_value_from_str("--answers")?,
            tasks: arguments.free_from_str().context(USAGE)?,
        };
        anyhow::ensure!(
            arguments.finish().is_empty() && !options.formats.is_empty(),
            USAGE
        );
        Ok(options)
    }
}

#[derive(Deserialize)]
struct Task {
    #[serde(default)]
    id: Value,
    schema: Value,
    #[serde(default)]
    instructions: String,
    #[serde(alias = "text")]
    prompt: String,
    current: Option<Value>,
    expect: Value,
}

fn read_tasks(path: &Path, is_quoted: bool) -> anyhow::Result<Vec<(Task, Schema)>> {
    let mut tasks = Vec::new();
    for (number, line) in text::numbered_lines(&text::read(path)?) {
        let mut task: Task =
            serde_json::from_str(line).with_context(|| format!("line {number} is not a task"))?;
        if task.id.is_null() {
            task.id = format!("line {number}").into();
        }
        if is_quoted && task.schema.is_object() {
            task.schema["x-source"] = "quoted".into();
        }
        let schema =
            Schema::from_value(task.schema.take()).with_context(|| format!("line {number}"))?;
        tasks.push((task, schema));
    }
    Ok(tasks)
}

fn run_for(agent: &Agent, task: &Task, schema: &Schema, options: &Options) -> Run<Value> {
    let agent = agent.clone().instructions(&task.instructions);
    let mut run = match &task.current {
        Some(record) => agent.update_as(schema, record, &task.prompt),
        None => agent.run_as(schema, &task.prompt),
    };
    if options.salvages {
        run = run.salvage();
    }
    if let Some(bytes) = options.part_bytes {
        run = run.chunked(Chunking::Bytes(bytes));
    }
    run
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let options = Options::from_env()?;
    let tasks = read_tasks(&options.tasks, options.is_quoted)?;
    let mut answers = options.answers.as_ref().map(File::create).transpose()?;
    let mut agent = Agent::new(formwork::model_from_env()?)
        .max_attempts(options.attempts)
        .max_tokens(options.max_tokens);
    if let Some(temperature) = options.temperature {
        agent = agent.temperature(temperature);
    }

    println!("{}", Score::HEADING);
    for &format in &options.formats {
        let agent = agent.clone().response_format(format);
        let mut score = Score::new(options.lists);
        let progress = ProgressBar::new(tasks.len() as u64);
        for (task, schema) in tasks.iter().progress_with(progress.clone()) {
            let (output, usage, messages) = match run_for(&agent, task, schema, &options).await {
                Ok(answer) => (Ok(answer.output), answer.usage, answer.messages),
                Err(error) if says_nothing_of_the_model(error.kind()) => return Err(error.into()),
                Err(error) => (
                    Err(error.to_string()),
                    error.usage(),
                    error.messages().to_vec(),
                ),
            };
            let is_right = score.add(
                output.as_ref().ok(),
                &task.expect,
                task.current.as_ref(),
                usage,
            );
            if options.shows_failures && !is_right {
                let why = output
                    .clone()
                    .err()
                    .unwrap_or_else(|| format!("expected {}", task.expect));
                let transcript = serde_json::to_string(&messages)?;
                progress.suspend(|| eprintln!("{format:?}, {}: {why}\n  {transcript}", task.id));
            }
            if let Some(file) = &mut answers {
                let mut line = json!({"id": task.id, "calls": usage.requests, "output_tokens": usage.output_tokens});
                match output {
                    Ok(value) => line["value"] = value,
                    Err(error) => line["error"] = error.into(),
                }
                writeln!(file, "{line}")?;
            }
        }
        progress.finish_and_clear();
        println!("| {format:?} {score}");
    }
    Ok(())
}

/// Every task would meet these.
fn says_nothing_of_the_model(kind: ErrorKind) -> bool {
    matches!(
        kind,
        ErrorKind::Connection | ErrorKind::Auth | ErrorKind::QuotaExceeded
    )
}
