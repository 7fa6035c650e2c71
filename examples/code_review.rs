//! Reviews code, which the model must first fetch with tools.

mod support;

use std::collections::BTreeMap;

use formwork::{Agent, Context, MockModel, Retry, Tool};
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

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let finding =
        json!({"path": "src/stats.rs", "line": 2, "comment": "An empty slice divides by zero."});
    let mock = MockModel::new()
        .tool_call("list_files", json!({}))
        .tool_call("read_file", json!({"path": "src/stats.rs"}))
        .answer(json!({"findings": [finding], "approved": false}));
    let agent = Agent::new(support::model_or(mock)?)
        .instructions("Read each changed file, then review the change.")
        .needs::<Change>()
        .tool(Tool::new(
            "list_files",
            "The changed files.",
            async |cx: &Context<Change>, (): ()| Ok(cx.deps.keys().copied().collect::<Vec<_>>()),
        ))
        .tool(Tool::new(
            "read_file",
            "One file's text.",
            async |cx: &Context<Change>, file: File| {
                let text = cx.deps.get(file.path.as_str()).copied();
                Ok(text.ok_or_else(|| Retry::new("No such file. Call list_files."))?)
            },
        ));

    let change = Change::from([(
        "src/stats.rs",
        "fn mean(xs: &[u32]) -> u32 {\n    xs.iter().sum::<u32>() / xs.len() as u32\n}",
    )]);
    let answer = agent
        .with(change)
        .run::<Review>("Review this change.")
        .await?;

    for Finding {
        path,
        line,
        comment,
    } in &answer.output.findings
    {
        println!("{path}:{line}: {comment}");
    }
    println!(
        "approved: {}, after {} model calls",
        answer.output.approved, answer.usage.requests
    );
    Ok(())
}
