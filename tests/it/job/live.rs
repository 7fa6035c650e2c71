//! Jobs of live calls, and what holds for every engine.

use std::assert_matches;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use formwork::model::{Failover, ModelError};
use formwork::{ErrorKind, Schema, Tool};
use futures_util::StreamExt;
use serde_json::{Value, json};

use super::*;
use crate::overlap::Overlap;

#[tokio::test]
async fn rows_are_corrected_and_paid_for_once() {
    let vendor = Vendor::start().await;
    let folder = Folder::new();
    let agent = agent(&vendor, "openai-chat");
    for rows in [0..20, 0..30, 0..30] {
        let job = folder.open(Engine::Live);
        let progress = run(&job, &agent, rows.clone()).await.unwrap();
        assert_eq!(progress.rows, u64::from(rows.end));
        assert_eq!(progress.done, u64::from(rows.end));
        assert_eq!(*job.progress().borrow(), progress);
        assert_eq!(
            progress.usage.requests as usize,
            vendor.state().billed.len()
        );
        assert_eq!(finished(&job).await, Vec::from_iter(rows));
    }
    vendor.state().assert_paid_once(0..30, "");
    let row = stored_row(&folder.open(Engine::Live), &agent, 4);
    assert_eq!(row.result.unwrap().attempts, 2);
    assert_eq!(row.usage.input_tokens, 200);
}

#[tokio::test]
async fn a_run_can_be_spawned() {
    let folder = Folder::new();
    let job = folder.open(Engine::Live);
    let agent = Agent::new(echo());
    let task = tokio::spawn(async move { job.run(inputs(0..3), |text| ask(&agent, text)).await });
    assert_eq!(task.await.unwrap().unwrap().done, 3);
}

#[tokio::test]
async fn a_changed_input_schema_or_instruction_is_asked_again() {
    let folder = Folder::new();
    let mock = echo();
    let job = folder.open(Engine::Live);
    let agent = Agent::new(mock.clone());
    run(&job, &agent, 0..2).await.unwrap();

    let changed = || stream::iter([("0", "row 0".to_owned()), ("1", "row 7".to_owned())]);
    assert!(job.get("1", &ask(&agent, "row 7")).unwrap().is_none());
    job.run(changed(), |text| ask(&agent, text)).await.unwrap();
    let row = job.get("1", &ask(&agent, "row 7")).unwrap().unwrap();
    assert_eq!(row.result.unwrap().value.n, 7);
    assert_eq!(mock.requests().len(), 3);

    let schema = Schema::from_value(json!({"type": "object"})).unwrap();
    job.run(changed(), |text| agent.run_as::<Value>(&schema, text))
        .await
        .unwrap();
    job.run(changed(), |text| {
        agent
            .run_as::<Value>(&schema, text)
            .instructions("Be exact.")
    })
    .await
    .unwrap();
    assert_eq!(mock.requests().len(), 7);
}

#[tokio::test]
async fn results_that_may_be_stale_are_not_listed() {
    let folder = Folder::new();
    let job = folder.open(Engine::Live).concurrency(1);
    run(&job, &Agent::new(echo()), 0..5).await.unwrap();

    let locked_out = MockModel::new().error(ErrorKind::Auth, "No.");
    run(&job, &Agent::new(locked_out).instructions("New."), 0..5)
        .await
        .unwrap_err();
    let first = std::pin::pin!(job.results::<Number>()).next().await;
    assert_matches!(first, Some(Err(JobError::Config(_))));

    run(&job, &Agent::new(echo()).instructions("New."), 0..5)
        .await
        .unwrap();
    assert_eq!(finished(&job).await.len(), 5);
}

#[tokio::test]
async fn a_row_that_was_interrupted_goes_on_and_one_that_failed_waits_to_be_retried() {
    let folder = Folder::new();
    let wrong = json!({"n": model::ERROR});
    let mock = MockModel::new()
        .answer(&wrong)
        .answer(&wrong)
        .tool_call("look", json!({"n": 1}))
        .error(ErrorKind::Unavailable, "Down.")
        .answer(json!({"n": 1}))
        .answer(json!({"n": 0}));
    let agent = agent_of(mock.clone()).max_attempts(2);
    let job = folder.open(Engine::Live).concurrency(1);

    assert_eq!(run(&job, &agent, 0..2).await.unwrap().failed, 2);
    let wrong_answers = failure_of(&job, &agent, 0);
    assert_eq!(wrong_answers.code, "STRUCTURED_NO_MATCH");
    assert!(!wrong_answers.is_transient);
    let outage = failure_of(&job, &agent, 1);
    assert_eq!(outage.code, "UNAVAILABLE");
    assert!(outage.is_transient);

    assert_eq!(run(&job, &agent, 0..2).await.unwrap().failed, 1);
    assert_eq!(mock.requests()[4].messages.len(), 3);

    let job = job.retry_failed(true);
    assert_eq!(run(&job, &agent, 0..2).await.unwrap().done, 2);
    assert_eq!(finished(&job).await, [0, 1]);
}

#[tokio::test]
async fn a_bad_key_a_spent_quota_or_a_long_outage_stops_the_job() {
    for (kind, calls) in [
        (ErrorKind::Auth, 4),
        (ErrorKind::QuotaExceeded, 4),
        (ErrorKind::Connection, 100),
    ] {
        let folder = Folder::new();
        let job = folder.open(Engine::Live).concurrency(4);
        let mock = MockModel::new().respond(move |_| Err(ModelError::new(kind, "No.")));
        let error = run(&job, &Agent::new(mock.clone()), 0..300)
            .await
            .unwrap_err();
        assert_eq!(error.code(), kind.code());
        assert_eq!(mock.requests().len(), calls);
        let progress = run(&job, &Agent::new(echo()), 0..300).await.unwrap();
        assert_eq!(progress.done, 300);
    }
}

#[tokio::test]
async fn the_ceiling_covers_all_runs_on_a_store() {
    let vendor = Vendor::start().await;
    let folder = Folder::new();
    let agent = agent(&vendor, "anthropic");
    for _ in 0..2 {
        let job = folder.open(Engine::Live).concurrency(1).max_cost(0.5);
        let error = run(&job, &agent, 0..9).await.unwrap_err();
        assert_eq!(error.code(), "BUDGET_EXCEEDED");
        assert_eq!(vendor.state().billed.len(), 5);
    }
    run(&folder.open(Engine::Live).max_cost(5.0), &agent, 0..9)
        .await
        .unwrap();
    vendor.state().assert_paid_once(0..9, "");
}

#[tokio::test]
async fn a_ceiling_that_cannot_be_enforced_stops_the_job_after_one_call() {
    let folder = Folder::new();
    let unpriced = echo();
    let job = folder.open(Engine::Live).concurrency(1).max_cost(5.0);
    let error = run(&job, &Agent::new(unpriced.clone()), 0..9)
        .await
        .unwrap_err();
    assert_eq!(error.code(), "CONFIG");
    assert_eq!(unpriced.requests().len(), 1);
}

#[tokio::test]
async fn cancelling_keeps_what_is_paid_for_even_while_an_input_is_awaited() {
    let vendor = Vendor::start().await;
    let folder = Folder::new();
    let job = folder.open(Engine::Live).concurrency(3);
    let agent = agent(&vendor, "gemini");
    for done in [5, 30] {
        let endless = inputs(0..30).chain(stream::pending());
        let mut progress = job.progress();
        let cancel = async {
            progress
                .wait_for(|progress| progress.done >= done)
                .await
                .unwrap();
            job.cancel();
        };
        let (result, ()) = tokio::join!(job.run(endless, |text| ask(&agent, text)), cancel);
        assert_matches!(result, Err(JobError::Cancelled));
        assert!((done..done + 6).contains(&(finished(&job).await.len() as u64)));
    }
    vendor.state().assert_paid_once(0..30, "");
}

#[tokio::test]
async fn no_more_rows_than_the_concurrency_are_in_a_tool_under_any_engine() {
    for engine in [Engine::Live, Engine::Batch] {
        let vendor = Vendor::start().await;
        let folder = Folder::new();
        let overlap = Overlap::default();
        let shared = overlap.clone();
        let look = async move |number: Number| {
            shared.sleep(Duration::from_millis(5)).await;
            Ok(number.n)
        };
        let model = provider(&vendor, "anthropic").build().unwrap();
        let agent = Agent::new(model).tool(Tool::new("look", "Looks.", look));
        run(&folder.open(engine).concurrency(2), &agent, 0..30)
            .await
            .unwrap();
        assert!((1..=2).contains(&overlap.most()));
    }
}

#[tokio::test]
async fn an_interrupted_row_tries_each_model_of_a_failover_again() {
    let folder = Folder::new();
    let first = MockModel::new()
        .error(ErrorKind::Unavailable, "Down.")
        .answer(json!({"n": 0}));
    let second = MockModel::new().error(ErrorKind::Unavailable, "Down too.");
    let job = folder.open(Engine::Live);
    let agent = Agent::new(Failover::new(first, second));
    assert_eq!(run(&job, &agent, 0..1).await.unwrap().failed, 1);
    assert_eq!(run(&job, &agent, 0..1).await.unwrap().done, 1);
}

#[tokio::test]
async fn a_row_that_needs_approval_can_be_resumed() {
    let folder = Folder::new();
    let mock = MockModel::new().tool_call("pay", 5).answer(json!({"n": 0}));
    let agent = Agent::new(mock)
        .tool(Tool::new("pay", "Pays.", async |euros: u8| Ok(euros)).needs_approval());
    let job = folder.open(Engine::Live);
    run(&job, &agent, 0..1).await.unwrap();

    let mut paused = failure_of(&job, &agent, 0).paused.unwrap();
    paused.approve(&paused.calls()[0].id);
    assert_eq!(agent.resume::<Number>(paused).await.unwrap().output.n, 0);
}

#[tokio::test]
async fn evidence_and_what_salvage_dropped_are_kept() {
    let schema = json!({"type": "object", "properties": {
        "name": {"type": "string", "x-source": "quoted"},
        "age": {"type": "integer"},
    }});
    let schema = Schema::from_value(schema).unwrap();
    let agent =
        Agent::new(MockModel::new().answer(json!({"name": "Ada", "age": "old"}))).max_attempts(1);
    let make_run = |text: &String| agent.run_as::<Value>(&schema, text).salvage();
    let folder = Folder::new();
    let job = folder.open(Engine::Live);
    let text = "Dear Ada".to_owned();
    job.run(stream::iter([("a", text.clone())]), make_run)
        .await
        .unwrap();

    let output = job
        .get("a", &make_run(&text))
        .unwrap()
        .unwrap()
        .result
        .unwrap();
    assert_eq!(output.value, json!({"name": "Ada"}));
    assert_eq!(output.evidence.spans("/name")[0].clone(), 5..8);
    assert_eq!(output.dropped.len(), 1);
}

#[tokio::test]
async fn two_inputs_with_one_id_are_a_mistake() {
    let folder = Folder::new();
    let job = folder.open(Engine::Live);
    let agent = Agent::new(echo());
    let twice = stream::iter([("a", "row 1".to_owned()), ("a", "row 2".to_owned())]);
    let error = job.run(twice, |text| ask(&agent, text)).await.unwrap_err();
    assert_eq!(error.to_string(), r#"two inputs have the id "a""#);
}

#[tokio::test]
async fn a_function_that_makes_another_run_each_time_is_refused_before_any_call() {
    let folder = Folder::new();
    let mock = echo();
    let job = folder.open(Engine::Batch);
    let agent = Agent::new(mock.clone());
    let calls = AtomicU32::new(0);
    let changing = |text: &String| {
        ask(&agent, text).instructions(calls.fetch_add(1, Ordering::SeqCst).to_string())
    };
    let error = job.run(inputs(0..3), changing).await.unwrap_err();
    assert!(
        error.to_string().contains("the same run of the same input"),
        "{error}"
    );
    assert!(mock.requests().is_empty());
}

#[cfg(feature = "chunking")]
#[tokio::test]
async fn a_chunked_run_is_done_live_and_refused_for_a_batch() {
    let agent = Agent::new(echo());
    let chunked = |text: &String| ask(&agent, text).chunked(formwork::Chunking::AsNeeded);
    let folder = Folder::new();
    let error = folder
        .open(Engine::Batch)
        .run(inputs(0..2), chunked)
        .await
        .unwrap_err();
    assert!(error.to_string().contains("Engine::Live"), "{error}");
    let progress = folder
        .open(Engine::Live)
        .run(inputs(0..2), chunked)
        .await
        .unwrap();
    assert_eq!(progress.done, 2);
    assert_eq!(progress.usage.requests, 2);
}

#[tokio::test]
async fn a_value_that_the_store_would_change_is_refused() {
    fn to_cents<'de, D: serde::Deserializer<'de>>(dollars: D) -> Result<i64, D::Error> {
        <i64 as serde::Deserialize>::deserialize(dollars).map(|dollars| dollars * 100)
    }
    #[derive(Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
    struct Price {
        #[serde(deserialize_with = "to_cents")]
        amount: i64,
    }
    #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
    struct Unwritten {
        #[serde(skip_serializing)]
        _note: Option<String>,
    }
    let mock = formwork::MockModel::new().answer(json!({"amount": 2}));
    let folder = Folder::new();
    let agent = Agent::new(mock);
    let job = folder.open(Engine::Live);

    let unwritten = job.run(inputs(0..1), |text| agent.run::<Unwritten>(text));
    assert_eq!(unwritten.await.unwrap_err().code(), "CONFIG");

    let prices = job.run(inputs(0..1), |text| agent.run::<Price>(text));
    let error = prices.await.unwrap_err();
    assert!(error.to_string().contains("come back"), "{error}");
}
