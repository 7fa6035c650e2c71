//! Extracts from every file of a folder, or every line of a JSON Lines file.
//!
//! ```sh
//! FORMWORK_MODEL=ollama:MODEL cargo run --example bulk -- \
//!     examples/data/contact.schema.json examples/data/letters.jsonl replies.jsonl > results.jsonl
//! ```
//!
//! Start it again after an interruption, and it repeats only the calls that were under way.

#[path = "support/text.rs"]
mod text;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use formwork::model::{Attachment, Recording, Usage};
use formwork::{Agent, Run, Schema};
use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use serde_json::{Value, json};

const USAGE: &str = "usage: bulk SCHEMA.json FOLDER|INPUTS.jsonl RECORDING.jsonl [--jobs 8]
Each line of INPUTS is a JSON string, or an object with a \"text\" and perhaps an \"id\". FORMWORK_MODEL names the model.";

enum Input {
    File(PathBuf),
    Line(anyhow::Result<String>),
}

#[tokio::main]
async fn main() -> anyhow::Result<ExitCode> {
    let mut arguments = pico_args::Arguments::from_env();
    let jobs: usize = arguments.opt_value_from_str("--jobs")?.unwrap_or(8);
    let paths = <[_; 3]>::try_from(arguments.finish())
        .ok()
        .filter(|_| jobs > 0)
        .context(USAGE)?;
    let [schema, inputs, recording] = paths.map(PathBuf::from);

    let schema = Schema::from_value(
        serde_json::from_str(&text::read(&schema)?).context("the schema is not JSON")?,
    )?;
    let inputs = list(&inputs)?;
    let model = Recording::new(formwork::model_from_env()?, recording)?;
    let agent = Agent::new(model).instructions("Extract the data from the document.");

    let progress = ProgressBar::new(inputs.len() as u64);
    let extract = async |(id, input)| match run(&agent, &schema, input) {
        Err(error) => (
            json!({"id": id, "error": format!("{error:#}")}),
            Usage::default(),
        ),
        Ok(run) => match run.await {
            Ok(answer) => (json!({"id": id, "value": answer.output}), answer.usage),
            Err(error) => (
                json!({"id": id, "error": error.to_string(), "code": error.code()}),
                error.usage(),
            ),
        },
    };
    let mut results = stream::iter(inputs).map(&extract).buffer_unordered(jobs);
    let (mut total, mut failures) = (Usage::default(), 0);
    while let Some((result, usage)) = results.next().await {
        progress.suspend(|| writeln!(std::io::stdout(), "{result}"))?;
        progress.inc(1);
        failures += u64::from(result.get("error").is_some());
        total += usage;
    }

    progress.finish_and_clear();
    let cost = total
        .cost
        .map_or("unknown".into(), |cost| format!("${cost:.4}"));
    eprintln!("{} inputs, {failures} failed", progress.position());
    eprintln!(
        "with replayed calls: {} calls, {} tokens, cost {cost}",
        total.requests,
        total.total_tokens()
    );
    Ok(if failures == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Each input with its id: a file's name, or a line's own id or its number.
fn list(path: &Path) -> anyhow::Result<Vec<(Value, Input)>> {
    if path.is_dir() {
        let mut files = path
            .read_dir()?
            .map(|entry| Ok(entry?.path()))
            .collect::<anyhow::Result<Vec<_>>>()?;
        files.sort();
        let named = files
            .into_iter()
            .filter_map(|file| Some((file.file_name()?.to_string_lossy().into_owned(), file)));
        return Ok(named
            .filter(|(name, _)| !name.starts_with('.'))
            .map(|(name, file)| (name.into(), Input::File(file)))
            .collect());
    }
    let input = |(number, line): (usize, &str)| {
        let line = serde_json::from_str::<Value>(line).context("the line is not JSON");
        let id = line
            .as_ref()
            .ok()
            .and_then(|line| line.get("id").cloned())
            .unwrap_or(number.into());
        let text = line.and_then(|line| {
            Ok(line
                .as_str()
                .or(line["text"].as_str())
                .context("the line has no \"text\"")?
                .into())
        });
        (id, Input::Line(text))
    };
    Ok(text::numbered_lines(&text::read(path)?)
        .map(input)
        .collect())
}

fn run(agent: &Agent, schema: &Schema, input: Input) -> anyhow::Result<Run<Value>> {
    let text = match input {
        Input::Line(text) => text?,
        Input::File(path) => match mime_guess::from_path(&path).first_raw() {
            Some(
                media_type @ ("application/pdf" | "image/png" | "image/jpeg" | "image/gif"
                | "image/webp"),
            ) => {
                let attachment = Attachment::bytes(media_type, std::fs::read(&path)?);
                return Ok(agent
                    .run_as(schema, "The document is attached.")
                    .attach(attachment));
            }
            _ => text::read(&path)?,
        },
    };
    // A model would make something up.
    anyhow::ensure!(!text.trim().is_empty(), "the document is empty");
    Ok(agent.run_as(schema, text))
}
