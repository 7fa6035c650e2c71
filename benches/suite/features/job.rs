//! A job with the default settings, live and through shards.
//!
//! Its pace is in rows a second by the wall clock, since it waits for the disk.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::pin::pin;
use std::time::Instant;

use formwork::Agent;
use formwork::job::{Engine, Files, Job, Progress};
use formwork::model::{Message, Reply};
use formwork::providers::{Preset, Provider};
use futures_util::{TryStreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::instant;
use super::subprocess::{self, Row};
use crate::shared::pinning::Cores;
use crate::shared::server::single_threaded;
use crate::shared::workload::{MODEL, to_json};
use crate::shared::{Api, Fallible, canned, table};

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
struct Person {
    name: String,
    email: String,
    age: u32,
}

/// The right answer for a row, whose prompt is its id.
fn person(id: &str) -> Person {
    Person {
        name: format!("Person {id}"),
        email: format!("p{id}@example.com"),
        age: 36,
    }
}

pub fn run(cores: Cores) -> Fallible<()> {
    table::begin(
        "job: live, in rows a second",
        &[
            "rows",
            "with no job",
            "first run",
            "second run, which finds all done",
            "peak memory",
            "store",
            "results as JSON Lines",
        ],
    );
    subprocess::print_row(Row::LiveJob { rows: 100_000 }, cores)?;
    subprocess::print_row(Row::LiveJob { rows: 1_000_000 }, cores)?;

    table::begin(
        "job: through shards, in rows a second",
        &[
            "rows",
            "writing the shards",
            "taking their results",
            "peak memory",
            "store",
            "results as JSON Lines",
        ],
    );
    subprocess::print_row(Row::ShardedJob { rows: 10_000 }, cores)?;
    subprocess::print_row(Row::ShardedJob { rows: 100_000 }, cores)
}

pub fn live_row(rows: usize) -> Fallible<()> {
    let agent = Agent::new(instant::model(|request| {
        let id = request.messages.last().map_or("", Message::text);
        Reply::text(to_json(&person(id)))
    }));
    let folder = folder_on_disk()?;
    let store = folder.path().join("people.job");
    let job = Job::open(&store)?;

    let mut cells = vec![
        pace(rows, run_without_job(&agent, rows))?,
        pace(rows, run_job(&job, &agent, rows))?,
        pace(rows, run_job(&job, &agent, rows))?,
    ];
    cells.extend(sizes(&job, &store, rows)?);
    table::row(&table::count(rows), cells);
    Ok(())
}

pub fn sharded_row(rows: usize) -> Fallible<()> {
    // `Engine::Files` contacts no server.
    let agent = Agent::new(Provider::builder(Preset::named("vllm")?, MODEL).build()?);
    let folder = folder_on_disk()?;
    let store = folder.path().join("people.job");
    let shards = folder.path().join("shards");
    let job = Job::open(&store)?.engine(Engine::Files(Files::new(&shards)));

    let mut cells = vec![pace(rows, run_job(&job, &agent, rows))?];
    for shard in fs::read_dir(&shards)?.collect::<Result<Vec<_>, _>>()? {
        answer_shard(&shard.path())?;
    }
    cells.push(pace(rows, run_job(&job, &agent, rows))?);
    cells.extend(sizes(&job, &store, rows)?);
    table::row(&table::count(rows), cells);
    Ok(())
}

/// The system's temporary folder may be in memory, where a sync costs nothing.
fn folder_on_disk() -> Fallible<TempDir> {
    Ok(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?)
}

fn pace<T>(rows: usize, work: impl Future<Output = Fallible<T>>) -> Fallible<String> {
    let runtime = single_threaded()?;
    let start = Instant::now();
    runtime.block_on(work)?;
    let thousands = rows as f64 / start.elapsed().as_secs_f64() / 1000.0;
    Ok(table::count(thousands.round() as usize * 1000))
}

async fn run_without_job(agent: &Agent, rows: usize) -> Fallible<()> {
    for row in 0..rows {
        agent.run::<Person>(row.to_string()).await?;
    }
    Ok(())
}

async fn run_job(job: &Job, agent: &Agent, rows: usize) -> Fallible<Progress> {
    let inputs = (0..rows).map(|row| (row.to_string(), row.to_string()));
    Ok(job
        .run(stream::iter(inputs), |id| agent.run::<Person>(id))
        .await?)
}

/// Does what `vllm run-batch` would.
fn answer_shard(input: &Path) -> Fallible<()> {
    let output = input
        .to_string_lossy()
        .replace(".input.jsonl", ".output.jsonl");
    let mut output = BufWriter::new(File::create(output)?);
    for line in BufReader::new(File::open(input)?).lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let messages = request["body"]["messages"].as_array();
        let prompt = messages.and_then(|messages| messages.last()?["content"].as_str());
        let answer = person(prompt.ok_or("a request has no prompt")?);
        let response =
            json!({"status_code": 200, "body": canned::text_body(Api::Chat, &to_json(&answer))});
        writeln!(
            output,
            "{}",
            json!({"custom_id": request["custom_id"], "response": response})
        )?;
    }
    Ok(output.flush()?)
}

/// The cells for peak memory, the store and the results.
fn sizes(job: &Job, store: &Path, rows: usize) -> Fallible<[String; 3]> {
    let peak_memory = subprocess::peak_memory();
    let store_bytes = fs::metadata(store)?.len() as usize;
    let result_bytes = single_threaded()?.block_on(check_results(job, rows))?;
    Ok([
        peak_memory,
        table::size(store_bytes),
        table::size(result_bytes),
    ])
}

/// Fails unless every row has its right value. Gives the size of the results as JSON Lines.
async fn check_results(job: &Job, rows: usize) -> Fallible<usize> {
    let mut results = pin!(job.results::<Person>());
    let mut right = 0;
    let mut bytes = 0;
    while let Some(row) = results.try_next().await? {
        let value = row.result?.value;
        if value == person(&row.id) {
            right += 1;
        }
        bytes += json!({"id": row.id, "value": value}).to_string().len() + "\n".len();
    }
    if right != rows {
        return Err(format!("only {right} of {rows} rows are right").into());
    }
    Ok(bytes)
}
