//! The runs that the job tests give the loopback vendor.

use std::ops::Range;
use std::time::Duration;

use futures_util::{Stream, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::formwork::job::{Engine, Job, JobError, Progress};
use super::formwork::model::ChatModel;
use super::formwork::providers::{Preset, Prices, Provider, ProviderBuilder};
use super::formwork::{Agent, Retry, Run, Tool};
use super::model::ERROR;
use super::vendor::{KEY, Vendor};

pub const PRESETS: [&str; 4] = ["openai", "openai-chat", "anthropic", "gemini"];

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Number {
    pub n: u32,
}

/// A live call costs $0.12.
pub fn provider(vendor: &Vendor, preset: &str) -> ProviderBuilder {
    let (name, version) = match preset {
        "anthropic" => ("claude", "v1"),
        "gemini" => ("gemini", "v1beta"),
        _ => ("gpt", "v1"),
    };
    Provider::builder(Preset::named(preset).unwrap(), name)
        .base_url(format!("{}/{version}", vendor.url()))
        .api_key(KEY)
        .max_retries(0)
        .prices(Prices::per_million(1000.0, 2000.0))
}

pub fn agent_of(model: impl ChatModel) -> Agent {
    Agent::new(model).tool(Tool::new("look", "Looks.", async |number: Number| {
        Ok(number.n)
    }))
}

pub fn agent(vendor: &Vendor, preset: &str) -> Agent {
    agent_of(provider(vendor, preset).build().unwrap())
}

pub fn inputs(rows: Range<u32>) -> impl Stream<Item = (String, String)> {
    stream::iter(rows.map(|row| (row.to_string(), format!("row {row}"))))
}

/// A run that refuses the model's wrong answers.
pub fn ask(agent: &Agent, text: &str) -> Run<Number> {
    agent
        .run(text)
        .validate(|_, number: Number| match number.n {
            0..ERROR => Ok(number),
            _ => Err(Retry::new("Too large.").into()),
        })
}

/// The job with this engine, and with no waiting between polls.
pub fn quick(job: Job, engine: Engine) -> Job {
    job.engine(engine).poll_interval(Duration::from_millis(1))
}

pub async fn run(job: &Job, agent: &Agent, rows: Range<u32>) -> Result<Progress, JobError> {
    job.run(inputs(rows), |text| ask(agent, text)).await
}

/// The rows that have a value, each of which must be the right one.
pub async fn finished(job: &Job) -> Vec<u32> {
    let mut finished = Vec::new();
    let rows: Vec<_> = job.results::<Number>().try_collect().await.unwrap();
    for row in rows {
        if let Ok(output) = row.result {
            assert_eq!(output.value.n.to_string(), row.id);
            finished.push(output.value.n);
        }
    }
    finished.sort();
    finished
}
