//! Many runs at once against a server that fails a third of its requests. `FORMWORK_SOAK_RUNS` sets how many.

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

/// What befalls a request depends only on its run and on how often that has asked.
fn respond(received: &Received, tries: &Mutex<HashMap<u64, u64>>) -> Response {
    let request = received.json();
    let run: u64 = request["messages"][1]["content"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    let seed = *tries
        .lock()
        .unwrap()
        .entry(run)
        .and_modify(|seed| *seed += 1)
        .or_insert(run * 100);
    let error = |status, error: Value| {
        Response::json(json!({"error": error}))
            .status(status)
            .header("retry-after", "0")
    };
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

async fn one(agent: Agent, number: u64) -> Result<u64, StructuredError> {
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
    status
        .split("VmRSS:")
        .nth(1)?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn each_run_ends_in_its_own_value_or_a_classified_error() {
    let asked_for = std::env::var("FORMWORK_SOAK_RUNS")
        .ok()
        .map(|runs| runs.parse().unwrap());
    let (runs, tries) = (asked_for.unwrap_or(400), Mutex::default());
    let server = Server::answering(move |received| respond(received, &tries)).await;
    let model = Provider::builder(Preset::new("soak", Api::Chat, server.url()), "m")
        .api_key("key")
        .idle_timeout(Duration::from_millis(700));
    let agent = Agent::new(model.build().unwrap());

    let spawned = |number| {
        tokio::spawn(futures_util::future::join(
            async move { number },
            one(agent.clone(), number),
        ))
    };
    let mut results = stream::iter(0..runs)
        .map(spawned)
        .buffer_unordered(200)
        .enumerate();
    let (mut outcomes, mut memory) = (BTreeMap::<_, u64>::new(), Vec::new());
    while let Some((done, result)) = results.next().await {
        let (number, result) = result.unwrap();
        *outcomes
            .entry(
                result
                    .map(|value| assert_eq!(value, number))
                    .map_or_else(|error| error.code(), |()| "ok"),
            )
            .or_default() += 1;
        memory.extend(
            ((done as u64 + 1).is_multiple_of(runs / 4))
                .then(resident_kilobytes)
                .flatten(),
        );
    }

    println!("{outcomes:?}, resident KB at each quarter: {memory:?}");
    let expected = [
        "ok",
        "BAD_RESPONSE",
        "CONNECTION",
        "QUOTA_EXCEEDED",
        "RATE_LIMITED",
        "STRUCTURED_INVALID",
        "TIMEOUT",
        "TRUNCATED",
        "UNAVAILABLE",
    ];
    assert!(
        outcomes.keys().all(|code| expected.contains(code)) && outcomes["ok"] > runs * 3 / 4,
        "{outcomes:?}"
    );
    if let (Some(_), [_, half, _, end]) = (asked_for, &memory[..]) {
        assert!(*end < half + half / 5, "{memory:?}");
    }
}
