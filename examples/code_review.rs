//! Reviews code, which the model must first fetch with tools.

mod support;

use std::collections::BTreeMap;

use formwork::{Agent, Context, MockModel, Rejection, Retry, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize, JsonSchema)]
struct Review {
    findings: Vec<Finding>,
    approved: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Finding {
    path: String,
    line: u32,
    comment: String,
}

#[derive(Deserialize, JsonSchema)]
struct File {
    /// A path from `list_files`
    path: String,
}

/// The changed files, by path.
type Change = BTreeMap<&'static str, &'static str>;

async fn list_files(cx: &Context<Change>, (): ()) -> Result<Vec<&'static str>, Rejection> {
    Ok(cx.deps.keys().copied().collect())
}

async fn read_file(cx: &Context<Change>, file: File) -> Result<&'static str, Rejection> {
    match cx.deps.get(file.path.as_str()) {
        Some(text) => Ok(text),
        None => Err(Retry::new("No such file. Call list_files.").into()),
    }
}

const CODE: &str = "fn mean(xs: &[u32]) -> u32 {
    xs.iter().sum::<u32>() / xs.len() as u32
}";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let agent = Agent::new(support::model_or(mock())?)
        .instructions("Read each changed file, then review the change.")
        .needs::<Change>()
        .tool(Tool::new("list_files", "The changed files.", list_files))
        .tool(Tool::new("read_file", "One file's text.", read_file));

    let change = Change::from([("src/stats.rs", CODE)]);
    let answer = agent
        .with(change)
        .run::<Review>("Review this change.")
        .await?;

    for finding in &answer.output.findings {
        println!("{}:{}: {}", finding.path, finding.line, finding.comment);
    }
    println!("approved: {}", answer.output.approved);
    println!("model calls: {}", answer.usage.requests);
    Ok(())
}

fn mock() -> MockModel {
    let finding = json!({
        "path": "src/stats.rs",
        "line": 2,
        "comment": "An empty slice divides by zero.",
    });
    MockModel::new()
        .tool_call("list_files", json!({}))
        .tool_call("read_file", json!({"path": "src/stats.rs"}))
        .answer(json!({"findings": [finding], "approved": false}))
}
