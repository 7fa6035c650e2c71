//! Checks that need more than Rust, or a release build. `docs/jobs.md` says how to run them.

use std::process::Command;
use std::time::Instant;

use formwork::job::Files;
use formwork::model::{ChatModel, ModelError, Reply, Request, Usage};
use formwork::providers::{Preset, Provider};
use formwork::{ResponseFormat, Retry};
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::*;

#[tokio::test]
#[ignore = "needs Python with the packages openai, anthropic and google-genai"]
async fn the_vendors_sdks_take_the_loopback_vendor_for_their_own() {
    let vendor = Vendor::start().await;
    let python = std::env::var("FORMWORK_PYTHON").unwrap_or("python3".into());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/job/sdks.py");
    for api in ["openai", "anthropic", "gemini"] {
        *vendor.state() = Default::default();
        vendor.state().is_troubled = true;
        let mut command = tokio::process::Command::new(&python);
        let status = command.args([script, api, vendor.url()]).status().await;
        assert!(status.unwrap().success(), "{api}");
    }
}

#[derive(Serialize, Deserialize, schemars::JsonSchema)]
struct Contact {
    name: String,
    email: String,
    age: u32,
}

#[tokio::test]
#[ignore = "needs `vllm`, and a model's name or folder in FORMWORK_VLLM_MODEL"]
async fn vllm_finishes_a_job_with_a_correction_round() {
    let name = std::env::var("FORMWORK_VLLM_MODEL").unwrap();
    let model = Provider::builder(Preset::named("vllm").unwrap(), &name)
        .build()
        .unwrap();
    let agent = Agent::new(model)
        .response_format(ResponseFormat::Provider)
        .temperature(0.0)
        .max_tokens(80);
    let place = Place::new();
    let files = Files::new(place.0.path().join("shards")).command(move |input, output| {
        let mut vllm = Command::new("vllm");
        vllm.args([
            "run-batch",
            "--model",
            &name,
            "--max-model-len",
            "1024",
            "--enforce-eager",
        ]);
        vllm.arg("-i").arg(input).arg("-o").arg(output);
        vllm
    });
    let texts = [
        ("ada", "Ada is 36. Write to ada@example.com.".to_owned()),
        (
            "bob",
            "Bob, 41, has the address bob@example.org.".to_owned(),
        ),
        ("long", "Nobody is here. ".repeat(500)),
    ];
    let make_run = |text: &String| {
        agent
            .run::<Contact>(text)
            .validate(|cx, contact| match (cx.attempt, contact.age) {
                (1, 41) => Err(Retry::at("/age", "Bob has had a birthday, and is 42 now").into()),
                _ => Ok(contact),
            })
    };
    let job = place.open(Engine::Files(files));
    job.run(stream::iter(texts), make_run).await.unwrap();

    let mut outcomes = Vec::new();
    for row in job
        .results::<Contact>()
        .try_collect::<Vec<_>>()
        .await
        .unwrap()
    {
        outcomes.push(match row.result {
            Ok(output) => json!(output.attempts),
            Err(failure) => json!(failure.code),
        });
    }
    assert_eq!(json!(outcomes), json!([1, 2, "CONTEXT_OVERFLOW"]));
}

/// Unlike a `MockModel`, it keeps no requests.
struct Instantaneous;

#[formwork::async_trait]
impl ChatModel for Instantaneous {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        let row = &request.messages[0].text()["row ".len()..];
        let contact = json!({"name": format!("Person {row}"), "email": format!("p{row}@example.com"), "age": 36});
        Ok(Reply::answer(request, contact).with_usage(Usage::new(300, 30)))
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a measurement, for a release build"]
async fn a_million_rows() {
    let rows = std::env::var("FORMWORK_ROWS").map_or(1_000_000, |rows| rows.parse().unwrap());
    let place = Place::new();
    let job = place.open(Engine::Live).concurrency(256);
    let agent = Agent::new(Instantaneous);
    for pass in ["first run", "second run"] {
        let start = Instant::now();
        let progress = job
            .run(inputs(0..rows), |text| agent.run::<Contact>(text))
            .await;
        assert_eq!(progress.unwrap().usage.requests, u64::from(rows));
        println!(
            "{pass}: {:.0} rows a second",
            f64::from(rows) / start.elapsed().as_secs_f64()
        );
    }
    let printed = job.results::<Contact>().try_fold(0, async |bytes, row| {
        let line = json!({"id": row.id, "value": row.result.unwrap().value});
        Ok(bytes + line.to_string().len() as u64 + 1)
    });
    let (printed, stored) = (
        printed.await.unwrap(),
        std::fs::metadata(place.path()).unwrap().len(),
    );
    println!("results as JSON Lines: {printed} bytes; store: {stored} bytes");
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    println!(
        "{}",
        status
            .lines()
            .find(|line| line.starts_with("VmHWM"))
            .unwrap_or_default()
    );
    assert!(stored < 2 * printed);
}
