//! Checks that need more than Rust. `docs/jobs.md` says how to run them.

use std::process::Command;

use formwork::job::Files;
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
        vendor.state().is_unreliable = true;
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
    let folder = Folder::new();
    let files = Files::new(folder.join("shards")).command(move |input, output| {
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
    let job = folder.open(Engine::Files(files));
    job.run(stream::iter(texts), make_run).await.unwrap();

    let mut outcomes = Vec::new();
    let rows: Vec<_> = job.results::<Contact>().try_collect().await.unwrap();
    for row in rows {
        outcomes.push(match row.result {
            Ok(output) => json!(output.attempts),
            Err(failure) => json!(failure.code),
        });
    }
    assert_eq!(json!(outcomes), json!([1, 2, "CONTEXT_OVERFLOW"]));
}
