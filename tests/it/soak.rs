//! Many runs at once against a server that fails a third of its requests. `FORMWORK_SOAK_RUNS` sets
//! how many.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;
use std::time::Duration;

use formwork::providers::{Api, Preset, Provider};
use formwork::{Agent, Event, StructuredError};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::server::{Ending, Received, Response, Server};

fn reply(request: &Value, content: &str, finish: &str) -> Response {
    if request["stream"] != true {
        return Response::json(
            json!({"choices": [{"message": {"content": content}, "finish_reason": finish}]}),
        );
    }
    let deltas = content
        .chars()
        .map(|c| json!({"choices": [{"delta": {"content": c}}]}).to_string());
    Response::events(deltas.chain([
        json!({"choices": [{"delta": {}, "finish_reason": finish}]}).to_string(),
        "[DONE]".into(),
    ]))
}

fn error(status: u16, error: Value) -> Response {
    Response::json(json!({"error": error}))
        .status(status)
        .header("retry-after", "0")
}

/// What happens to a request depends only on its run and on how often that has asked, so the order
/// in which requests arrive does not matter.
fn respond(received: &Received, requests_by_run: &Mutex<HashMap<u64, u64>>) -> Response {
    let request = received.json();
    let prompt = request["messages"][1]["content"].as_str().unwrap();
    let run: u64 = prompt.parse().unwrap();
    let mut requests_by_run = requests_by_run.lock().unwrap();
    let requests = requests_by_run.entry(run).or_default();
    let seed = run * 100 + *requests;
    *requests += 1;

    let half_of_another = json!({"choices": [{"delta": {"content": "{\"value\": 999999999}"}}]});
    match fastrand::Rng::with_seed(seed).u8(..36) {
        0 => error(429, json!({"message": "Slow down."})),
        1 => error(503, json!({"message": "Overloaded."})),
        2 => error(200, json!({"message": "Upstream failed.", "code": 502})),
        3 => Response::new("text/html", vec![b"<html>Bad gateway".into()]).status(502),
        4 => Response::none(Ending::HangUp),
        5 => Response::none(Ending::Stall),
        6 => Response::events([half_of_another]).then(Ending::HangUp),
        7 => Response::json("not a reply"),
        8 => error(
            429,
            json!({"message": "No credit.", "code": "insufficient_quota"}),
        ),
        9 => reply(&request, "I am not sure.", "stop"),
        10 => reply(&request, "{\"value\": -1}", "stop"),
        11 => reply(&request, "{\"value\": 999999999}", "length"),
        _ => reply(&request, &format!("{{\"value\": {run}}}"), "stop"),
    }
}

/// Half of the runs are awaited, and half are streamed.
async fn ask(agent: Agent, number: u64) -> Result<u64, StructuredError> {
    let run = agent.run::<u64>(number.to_string());
    if number.is_multiple_of(2) {
        return Ok(run.await?.output);
    }
    match run.stream().collect::<Vec<_>>().await.pop().unwrap()? {
        Event::Done(answer) => Ok(answer.output),
        other => panic!("the stream ended with {other:?}"),
    }
}

/// Linux only, and telling only when this test runs alone.
fn resident_kilobytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let (_, after_label) = status.split_once("VmRSS:")?;
    after_label.split_whitespace().next()?.parse().ok()
}

const EXPECTED_CODES: [&str; 8] = [
    "BAD_RESPONSE",
    "CONNECTION",
    "QUOTA_EXCEEDED",
    "RATE_LIMITED",
    "STRUCTURED_INVALID",
    "TIMEOUT",
    "TRUNCATED",
    "UNAVAILABLE",
];

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn each_run_ends_in_its_own_value_or_a_classified_error() {
    let runs_asked_for = std::env::var("FORMWORK_SOAK_RUNS").ok();
    let runs: u64 = match &runs_asked_for {
        Some(runs) => runs.parse().unwrap(),
        None => 400,
    };
    let requests_by_run = Mutex::default();
    let server = Server::answering(move |received| respond(received, &requests_by_run)).await;
    let model = Provider::builder(Preset::new("soak", Api::Chat, server.url()), "m")
        .api_key("key")
        .idle_timeout(Duration::from_millis(700));
    let agent = Agent::new(model.build().unwrap());

    let mut results = stream::iter(0..runs)
        .map(|number| {
            let task = tokio::spawn(ask(agent.clone(), number));
            async move { (number, task.await.unwrap()) }
        })
        .buffer_unordered(200);
    let mut ended: u64 = 0;
    let mut errors = BTreeMap::<&str, u64>::new();
    let mut memory = Vec::new();
    while let Some((number, result)) = results.next().await {
        match result {
            Ok(value) => assert_eq!(value, number),
            Err(error) => *errors.entry(error.code()).or_default() += 1,
        }
        ended += 1;
        if ended.is_multiple_of(runs / 4) {
            memory.extend(resident_kilobytes());
        }
    }

    println!("errors: {errors:?}; resident KB at each quarter: {memory:?}");
    for code in errors.keys() {
        assert!(EXPECTED_CODES.contains(code), "{errors:?}");
    }
    assert!(errors.values().sum::<u64>() < runs / 4, "{errors:?}");
    // In an ordinary `cargo test`, the other tests share the process and its memory.
    if runs_asked_for.is_some()
        && let [_, half_way, _, at_the_end] = memory[..]
    {
        assert!(at_the_end < half_way + half_way / 5, "{memory:?}");
    }
}
