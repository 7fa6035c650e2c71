//! Jobs through shards in a folder.

use std::fs;
use std::path::{Path, PathBuf};

use formwork::job::Files;
use serde_json::{Value, json};

use super::*;

fn shards(folder: &Path) -> Vec<PathBuf> {
    let mut shards = Vec::new();
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.to_string_lossy().ends_with(".input.jsonl") {
            shards.push(path);
        }
    }
    shards
}

/// What `vllm run-batch` would write, in the opposite order.
fn results_of(shard: &Path) -> Vec<String> {
    let text = fs::read_to_string(shard).unwrap();
    text.lines().rev().map(result_of).collect()
}

fn result_of(line: &str) -> String {
    let line: Value = serde_json::from_str(line).unwrap();
    assert_eq!(line["url"], "/v1/chat/completions");
    let result = match model::reply(&line["body"]) {
        Some(body) => json!({
            "custom_id": line["custom_id"],
            "response": {"status_code": 200, "body": body},
            "error": null,
        }),
        None => json!({
            "custom_id": line["custom_id"],
            "response": {"status_code": 400, "body": null},
            "error": {"error": {"message": "This model's maximum context length is 8 tokens.", "code": 400}},
        }),
    };
    result.to_string()
}

#[tokio::test]
async fn later_processes_take_the_results_and_write_the_next_shards() {
    let vendor = Vendor::start().await;
    let folder = Folder::new();
    let agent = agent(&vendor, "vllm");
    let shard_folder = folder.join("shards");
    let open = || folder.open(Engine::Files(Files::new(&shard_folder).shard_size(4)));
    let mut waiting = Vec::new();
    for round in 0..4 {
        waiting.push(run(&open(), &agent, 990..1000).await.unwrap().waiting);
        // Nothing is written twice while the results are awaited.
        let progress = run(&open(), &agent, 990..1000).await.unwrap();
        assert_eq!(progress.waiting, waiting[round]);
        for shard in shards(&shard_folder) {
            let mut text = results_of(&shard).join("\r\n");
            // One output is cut off in its last line, whose request must go in a later shard.
            if round == 0 && text.lines().count() == 2 {
                text.truncate(text.len() - 10);
            }
            fs::write(shard.to_string_lossy().replace(".input.", ".output."), text).unwrap();
        }
    }
    assert_eq!(waiting, [10, 6, 1, 0]);
    assert_eq!(finished(&open()).await, Vec::from_iter(990..999));
    assert_eq!(failure_of(&open(), &agent, 999).code, "CONTEXT_OVERFLOW");
    assert_eq!(shard_folder.read_dir().unwrap().count(), 0);
    assert_eq!(vendor.state().live_calls, 0);
}

#[cfg(unix)]
#[tokio::test]
async fn a_command_runs_each_shard_and_one_that_fails_loses_nothing() {
    use std::process::Command;
    use std::sync::atomic::{AtomicU32, Ordering};

    let vendor = Vendor::start().await;
    let folder = Folder::new();
    let agent = agent(&vendor, "vllm");
    let shard_folder = folder.join("my shards");
    let commands = AtomicU32::new(0);
    let files = Files::new(&shard_folder)
        .shard_size(3)
        .max_commands(2)
        .command(move |input, output| {
            if commands.fetch_add(1, Ordering::SeqCst) == 1 {
                fs::write(output, "{\"half\": ").unwrap();
                return Command::new("false");
            }
            fs::write(output, results_of(input).join("\n")).unwrap();
            Command::new("true")
        });
    let job = folder.open(Engine::Files(files));
    let error = run(&job, &agent, 0..9).await.unwrap_err();
    assert_eq!(error.code(), "COMMAND_FAILED");
    assert_eq!(finished(&job).await.len(), 2);
    assert_eq!(shards(&shard_folder).len(), 1);

    let progress = run(&job, &agent, 0..9).await.unwrap();
    assert_eq!(progress.done, 9);
    assert_eq!(progress.usage.requests, 15);
    assert_eq!(shard_folder.read_dir().unwrap().count(), 0);
}
