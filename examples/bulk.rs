//! Extracts from every file of a folder, or every item of a JSON Lines file or a JSON array.
//!
//! ```sh
//! FORMWORK_MODEL=ollama:MODEL cargo run --example bulk -- \
//!     examples/data/contact.schema.json examples/data/letters.jsonl letters.job > results.jsonl
//! ```
//!
//! With `--batch` the requests go through the vendor's batch API. Start it again after an
//! interruption, and it continues from where it stopped.

#[path = "support/inputs.rs"]
mod inputs;
#[path = "support/text.rs"]
#[allow(dead_code)] // Other examples use the rest.
mod text;

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use formwork::job::{Engine, Job, JobError, Row};
use formwork::model::Recording;
use formwork::{Agent, Run, Schema};
use futures_util::stream;
use indicatif::ProgressBar;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use self::inputs::{Document, Inputs};

const USAGE: &str =
    "usage: bulk SCHEMA INPUTS STORE [--batch] [--retry] [--max-cost DOLLARS] [--jobs 8]
INPUTS is a folder, a JSON Lines file or a JSON array. Each item is a string, or an object with a
\"text\" and perhaps an \"id\". --retry tries failed rows again. FORMWORK_MODEL names the model.";

#[tokio::main]
async fn main() -> anyhow::Result<ExitCode> {
    let mut arguments = pico_args::Arguments::from_env();
    let engine = if arguments.contains("--batch") {
        Engine::Batch
    } else {
        Engine::Live
    };
    let retry_failed = arguments.contains("--retry");
    let max_cost = arguments.opt_value_from_str("--max-cost")?;
    let jobs = arguments.opt_value_from_str("--jobs")?.unwrap_or(8);
    let Ok(paths) = <[_; 3]>::try_from(arguments.finish()) else {
        bail!(USAGE);
    };
    ensure!(jobs > 0, USAGE);
    let [schema, inputs, mut store] = paths.map(PathBuf::from);

    let schema = serde_json::from_str(&text::read(&schema)?).context("the schema is not JSON")?;
    let schema = Schema::from_value(schema)?;
    let inputs = Inputs::open(&inputs)?;
    let model = formwork::model_from_env()?;
    let agent = if is_recording(&store) {
        let recording = Recording::new(model, &store)?;
        store.as_mut_os_string().push(".job");
        Agent::new(recording)
    } else {
        Agent::new(model)
    };
    let agent = agent.instructions("Extract the data from the document.");
    let extract = |document: &Document| match document {
        Document::Text(text) => agent.run_as(&schema, text),
        Document::Attached(file) => agent
            .run_as(&schema, "The document is attached.")
            .attach(file.clone()),
    };

    let job = Job::open(&store).with_context(|| format!("cannot open {}", store.display()))?;
    let mut job = job
        .engine(engine)
        .concurrency(jobs)
        .retry_failed(retry_failed);
    if let Some(dollars) = max_cost {
        job = job.max_cost(dollars);
    }

    let bar = show_progress(&job, inputs.count()?);
    // Inputs that cannot be read are skipped here, and reported with the results.
    let documents = inputs
        .read()?
        .filter_map(|input| Some((input.key, input.document.ok()?)));
    let stopped = job.run(stream::iter(documents), extract).await.err();
    bar.finish_and_clear();

    let failures = print_results(&job, &inputs, extract, stopped.as_ref())?;
    let usage = job.progress().borrow().usage;
    let cost = usage
        .cost
        .map_or("unknown".into(), |cost| format!("${cost:.4}"));
    eprintln!(
        "with earlier runs: {} calls, {} tokens, cost {cost}",
        usage.requests,
        usage.total_tokens()
    );
    match stopped {
        Some(error) => Err(error).context("the job has stopped; run it again to continue"),
        None if failures > 0 => Ok(ExitCode::FAILURE),
        None => Ok(ExitCode::SUCCESS),
    }
}

/// Whether STORE is a `Recording`. Its replies are then reused, and the job's store goes beside it.
fn is_recording(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(32).read_to_end(&mut start));
    read.is_ok() && String::from_utf8_lossy(&start).contains(r#"{"formwork_recording""#)
}

fn show_progress(job: &Job, inputs: u64) -> ProgressBar {
    let bar = ProgressBar::new(inputs);
    let shown = bar.clone();
    let mut progress = job.progress();
    tokio::spawn(async move {
        while progress.changed().await.is_ok() {
            let now = *progress.borrow();
            shown.set_position(now.done + now.failed);
        }
    });
    bar
}

/// Prints a line for each input, in their order, and returns how many have no value.
fn print_results(
    job: &Job,
    inputs: &Inputs,
    extract: impl Fn(&Document) -> Run<Value>,
    stopped: Option<&JobError>,
) -> anyhow::Result<u64> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    let mut count = 0;
    let mut failures = 0;
    for input in inputs.read()? {
        let outcome = match input.document {
            Ok(document) => outcome_of(job.get(&input.key, &extract(&document)), stopped),
            Err(error) => {
                eprintln!("{}: {error:#}", input.location);
                Outcome::error(format!("{error:#}"), None)
            }
        };
        count += 1;
        if matches!(outcome, Outcome::Error { .. }) {
            failures += 1;
        }
        let id = &input.id;
        serde_json::to_writer(&mut out, &Line { id, outcome })?;
        writeln!(out)?;
    }
    out.flush()?;
    eprintln!("{count} inputs, {failures} failed");
    Ok(failures)
}

/// A row without a result gets the error that stopped the job.
fn outcome_of(row: Result<Option<Row<Value>>, JobError>, stopped: Option<&JobError>) -> Outcome {
    match (row, stopped) {
        (Ok(Some(row)), _) => match row.result {
            Ok(output) => Outcome::Value {
                value: output.value,
            },
            Err(failure) => Outcome::error(&failure, Some(&failure.code)),
        },
        (Err(error), _) => Outcome::error(&error, Some(error.code())),
        (Ok(None), Some(error)) => Outcome::error(error, Some(error.code())),
        (Ok(None), None) => Outcome::error("the input has changed during the run", None),
    }
}

/// One line of the output.
#[derive(Serialize)]
struct Line<'a> {
    id: &'a RawValue,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outcome {
    Value {
        value: Value,
    },
    Error {
        error: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        code: Option<String>,
    },
}

impl Outcome {
    fn error(error: impl ToString, code: Option<&str>) -> Self {
        Self::Error {
            error: error.to_string(),
            code: code.map(str::to_owned),
        }
    }
}
