use std::fs;
use std::path::{Path, PathBuf};

use formwork::job::Files;
use serde_json::{Value, json};

use super::*;

fn shards(folder: &Path) -> Vec<PathBuf> {
    let files = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    files
        .filter(|path| path.to_string_lossy().ends_with(".input.jsonl"))
        .collect()
}

/// What `vllm run-batch` would write, in the opposite order.
fn results_of(shard: &Path) -> Vec<String> {
    let result = |line: &str| {
        let line: Value = serde_json::from_str(line).unwrap();
        assert_eq!(line["url"], "/v1/chat/completions");
        let body = model::reply(&line["body"]);
        let status = if body.is_some() { 200 } else { 400 };
        let error = json!({"error": {"message": "This model's maximum context length is 8 tokens.", "code": 400}});
        let error = body.is_none().then_some(error);
        json!({"custom_id": line["custom_id"], "response": {"status_code": status, "body": body}, "error": error})
    };
    let text = fs::read_to_string(shard).unwrap();
    text.lines()
        .rev()
        .map(|line| result(line).to_string())
        .collect()
}

#[tokio::test]
async fn later_processes_take_the_results_and_write_the_next_shards() {
    let (vendor, place) = (Vendor::start().await, Place::new());
    let (agent, folder) = (agent(&vendor, "vllm"), place.0.path().join("shards"));
    let open = || place.open(Engine::Files(Files::new(&folder).shard_size(4)));
    let mut waiting = Vec::new();
    for round in 0..4 {
        waiting.push(run(&open(), &agent, 990..1000).await.unwrap().waiting);
        // Nothing is written twice while the results are awaited.
        assert_eq!(
            run(&open(), &agent, 990..1000).await.unwrap().waiting,
            waiting[round]
        );
        for shard in shards(&folder) {
            let mut text = results_of(&shard).join("\r\n");
            if round == 0 && text.lines().count() == 2 {
                text.truncate(text.len() - 10);
            }
            fs::write(shard.to_string_lossy().replace(".input.", ".output."), text).unwrap();
        }
    }
    assert_eq!(waiting, [10, 6, 1, 0]);
    assert_eq!(finished(&open()).await, Vec::from_iter(990..999));
    let refused = open().get("999", &ask(&agent, "row 999")).unwrap().unwrap();
    assert_eq!(refused.result.err().unwrap().code, "CONTEXT_OVERFLOW");
    assert_eq!(
        (
            folder.read_dir().unwrap().count(),
            vendor.state().live_calls
        ),
        (0, 0)
    );
}

#[cfg(unix)]
#[tokio::test]
async fn a_command_runs_each_shard_and_one_that_fails_loses_nothing() {
    use std::process::Command;
    use std::sync::atomic::{AtomicU32, Ordering};

    let (vendor, place) = (Vendor::start().await, Place::new());
    let (agent, folder) = (agent(&vendor, "vllm"), place.0.path().join("my shards"));
    let commands = AtomicU32::new(0);
    let files = Files::new(&folder)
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
    let job = place.open(Engine::Files(files));
    assert_eq!(
        run(&job, &agent, 0..9).await.unwrap_err().code(),
        "COMMAND_FAILED"
    );
    assert_eq!((finished(&job).await.len(), shards(&folder).len()), (2, 1));

    let progress = run(&job, &agent, 0..9).await.unwrap();
    assert_eq!((progress.done, progress.usage.requests), (9, 15));
    assert_eq!(folder.read_dir().unwrap().count(), 0);
}
