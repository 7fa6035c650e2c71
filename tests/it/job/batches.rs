//! Jobs through the vendors' batch APIs.

use formwork::model::{
    ChatModel, ConcurrencyLimit, Failover, ModelError, Recording, Reply, Request,
};
use serde_json::json;

use super::vendor::{error_response, is_create, json_lines};
use super::*;
use crate::server::{Ending, Response};

/// How many requests each batch had.
fn sizes(vendor: &Vendor) -> Vec<usize> {
    let batches = &vendor.state().batches;
    batches.iter().map(|batch| batch.requests.len()).collect()
}

/// Runs until it first polls a batch, and then leaves its batches running.
async fn send_and_leave(job: &Job, agent: &Agent, vendor: &Vendor, rows: std::ops::Range<u32>) {
    let (sender, first_poll) = tokio::sync::oneshot::channel();
    let mut sender = Some(sender);
    vendor.state().hook = Some(Box::new(move |request, serve| {
        let is_poll = request.body.is_empty();
        if is_poll && let Some(sender) = sender.take() {
            sender.send(()).unwrap();
            return Response::none(Ending::Stall);
        }
        serve()
    }));
    tokio::select! {
        result = run(job, agent, rows) => panic!("{result:?}"),
        _ = first_poll => {}
    }
}

#[tokio::test]
async fn corrections_and_tool_turns_go_in_a_following_batch_at_half_the_price() {
    for preset in PRESETS {
        let vendor = Vendor::start().await;
        let folder = Folder::new();
        let job = folder.open(Engine::Batch);
        let progress = run(&job, &agent(&vendor, preset), 0..12).await.unwrap();
        assert_eq!(finished(&job).await, Vec::from_iter(0..12), "{preset}");
        assert_eq!(sizes(&vendor), [12, 8], "{preset}");
        assert_eq!(vendor.state().live_calls, 0, "{preset}");
        assert!(
            (progress.usage.cost.unwrap() - 20.0 * 0.06).abs() < 1e-9,
            "{progress:?}"
        );
    }
}

#[tokio::test]
async fn shuffled_missing_failed_and_expired_results_are_made_up_for() {
    for preset in PRESETS {
        let vendor = Vendor::start().await;
        let folder = Folder::new();
        vendor.state().is_unreliable = true;
        let job = folder.open(Engine::Batch);
        let agent = agent(&vendor, preset);
        let progress = run(&job, &agent, 960..1000).await.unwrap();
        assert_eq!(progress.done, 39, "{preset}");
        assert_eq!(progress.failed, 1, "{preset}");
        assert_eq!(progress.waiting, 0, "{preset}");
        assert_eq!(finished(&job).await, Vec::from_iter(960..999));
        vendor.state().assert_paid_once(960..999, preset);
        assert!(sizes(&vendor).len() > 2);

        assert_eq!(failure_of(&job, &agent, 999).code, "CONTEXT_OVERFLOW");
    }
}

#[tokio::test]
async fn a_request_that_every_batch_loses_fails_in_the_end() {
    let vendor = Vendor::start().await;
    let folder = Folder::new();
    vendor.state().hook = Some(Box::new(|request, serve| {
        if request.target.ends_with("/results") {
            Response::new("text/plain", Vec::new())
        } else {
            serve()
        }
    }));
    let job = folder.open(Engine::Batch);
    let agent = agent(&vendor, "anthropic");
    assert_eq!(run(&job, &agent, 0..1).await.unwrap().failed, 1);
    assert_eq!(sizes(&vendor), [1; 4]);
    vendor.state().hook = None;
    assert_eq!(run(&job, &agent, 0..1).await.unwrap().done, 1);
}

#[tokio::test]
async fn results_that_cannot_be_fetched_are_not_paid_for_again() {
    let vendor = Vendor::start().await;
    let folder = Folder::new();
    let mut failures = vec![
        Response::new("text/html", vec![b"<h1>Please log in</h1>".into()]),
        Response::new("text/plain", vec![br#"{"custom_id": "#.into()]).then(Ending::HangUp),
        error_response(503, "Busy."),
    ];
    vendor.state().hook = Some(Box::new(move |request, serve| {
        if request.target.ends_with("/results")
            && let Some(failure) = failures.pop()
        {
            return failure;
        }
        serve()
    }));
    let job = folder.open(Engine::Batch);
    let agent = agent(&vendor, "anthropic");
    let error = run(&job, &agent, 0..6).await.unwrap_err();
    assert_eq!(error.code(), "BAD_RESPONSE");
    assert_eq!(run(&job, &agent, 0..6).await.unwrap().done, 6);
    vendor.state().assert_paid_once(0..6, "");
}

#[tokio::test]
async fn a_create_that_is_not_confirmed_is_looked_for_among_other_jobs_batches() {
    for preset in PRESETS {
        let vendor = Vendor::start().await;
        let agent = agent(&vendor, preset);
        run(&Folder::new().open(Engine::Batch), &agent, 0..6)
            .await
            .unwrap();

        let mut creates = 0;
        vendor.state().hook = Some(Box::new(move |request, serve| {
            if !is_create(request) {
                return serve();
            }
            creates += 1;
            match creates {
                1 => error_response(429, "Slow down."),
                2 => error_response(500, "It was not created."),
                _ => {
                    // It is created, but the job never hears so.
                    serve();
                    Response::none(Ending::HangUp)
                }
            }
        }));
        let folder = Folder::new();
        let progress = run(&folder.open(Engine::Batch), &agent, 6..12)
            .await
            .unwrap();
        assert_eq!(progress.done, 6);
        assert_eq!(sizes(&vendor), [6, 4, 6, 4], "{preset}");
        vendor.state().assert_paid_once(0..12, preset);
    }
}

#[tokio::test]
async fn a_bad_key_stops_the_job_and_is_not_shown() {
    for preset in PRESETS {
        let vendor = Vendor::start().await;
        let folder = Folder::new();
        vendor.state().hook = Some(Box::new(|_, _| {
            error_response(401, "The key test-key is wrong.")
        }));
        let job = folder.open(Engine::Batch);
        let agent = agent(&vendor, preset);
        let error = run(&job, &agent, 0..3).await.unwrap_err();
        assert_eq!(error.code(), "AUTH");
        assert!(!format!("{error:?}").contains("test-key"), "{error:?}");
        vendor.state().hook = None;
        assert_eq!(run(&job, &agent, 0..3).await.unwrap().done, 3);
    }
}

#[tokio::test]
async fn batches_are_split_at_the_vendors_size_and_a_larger_request_fails() {
    let vendor = Vendor::start().await;
    let folder = Folder::new();
    let gemini = agent(&vendor, "gemini");
    let megabytes =
        [("0", 8), ("3", 8), ("6", 8), ("9", 21)].map(|(id, size)| (id, (id.to_owned(), size)));
    let long = |(id, size): &(String, usize)| {
        ask(
            &gemini,
            &format!("row {id}{}", " ".repeat(size * 1_000_000)),
        )
    };
    let progress = folder
        .open(Engine::Batch)
        .run(stream::iter(megabytes), long)
        .await
        .unwrap();
    assert_eq!(progress.done, 3);
    assert_eq!(progress.failed, 1);
    assert_eq!(sizes(&vendor), [2, 1]);
}

#[tokio::test]
#[ignore = "sends 150,000 requests, which is slow in a debug build"]
async fn batches_are_split_at_the_vendors_number_of_requests() {
    for (preset, limit) in [("openai", 50_000), ("anthropic", 100_000)] {
        let vendor = Vendor::start().await;
        let folder = Folder::new();
        let agent = Agent::new(provider(&vendor, preset).build().unwrap());
        send_and_leave(&folder.open(Engine::Batch), &agent, &vendor, 0..limit + 1).await;
        assert_eq!(sizes(&vendor), [limit as usize, 1], "{preset}");
    }
}

#[tokio::test]
async fn batches_shrink_to_fit_the_vendors_queue() {
    let vendor = Vendor::start().await;
    let folder = Folder::new();
    vendor.state().queue = Some(4);
    run(
        &folder.open(Engine::Batch),
        &agent(&vendor, "openai"),
        0..12,
    )
    .await
    .unwrap();
    vendor.state().assert_paid_once(0..12, "");
}

#[tokio::test]
async fn no_batch_is_sent_that_would_pass_the_ceiling() {
    let vendor = Vendor::start().await;
    let folder = Folder::new();
    let agent = agent(&vendor, "openai-chat").max_tokens(50);
    let job = folder.open(Engine::Batch).max_cost(2.0);
    let error = run(&job, &agent, 0..60).await.unwrap_err();
    assert_eq!(error.code(), "BUDGET_EXCEEDED");
    let spent = vendor.state().billed.len() as f64 * 0.06;
    assert!((1.7..=2.0).contains(&spent), "{spent}");
    let progress = run(&job.max_cost(10.0), &agent, 0..60).await.unwrap();
    assert_eq!(progress.done, 60);
    vendor.state().assert_paid_once(0..60, "");
}

#[tokio::test]
async fn cancelling_keeps_the_finished_requests_of_a_batch() {
    for preset in PRESETS {
        let vendor = Vendor::start().await;
        let folder = Folder::new();
        vendor.state().is_slow = true;
        let job = folder.open(Engine::Batch);
        let agent = agent(&vendor, preset);
        let mut progress = job.progress();
        let cancel = async {
            progress
                .wait_for(|progress| progress.waiting == 8)
                .await
                .unwrap();
            job.cancel();
        };
        let (result, ()) = tokio::join!(run(&job, &agent, 0..8), cancel);
        assert!(matches!(result, Err(JobError::Cancelled)), "{result:?}");
        assert_eq!(finished(&job).await, [0, 3], "{preset}");

        let progress = run(&job.engine(Engine::Live), &agent, 0..8).await.unwrap();
        assert_eq!(progress.done, 8);
        vendor.state().assert_paid_once(0..8, preset);
    }
}

#[tokio::test]
async fn a_batch_under_way_is_collected_by_any_engine_but_only_with_its_model() {
    let vendor = Vendor::start().await;
    let folder = Folder::new();
    let job = folder.open(Engine::Batch);
    let agent = agent(&vendor, "anthropic");
    send_and_leave(&job, &agent, &vendor, 0..6).await;

    let job = job.engine(Engine::Live);
    for wrong in [agent_of(echo()), agent.clone().max_attempts(0)] {
        assert_eq!(run(&job, &wrong, 0..6).await.unwrap_err().code(), "CONFIG");
    }
    assert_eq!(run(&job, &agent, 0..6).await.unwrap().done, 6);
    assert_eq!(sizes(&vendor), [6]);
    assert_eq!(vendor.state().live_calls, 4);
}

#[tokio::test]
async fn a_row_that_changes_while_it_is_in_a_batch_is_not_given_the_old_result() {
    let vendor = Vendor::start().await;
    let folder = Folder::new();
    let job = folder.open(Engine::Batch);
    let agent = agent(&vendor, "openai");
    send_and_leave(&job, &agent, &vendor, 0..2).await;

    let changed = stream::iter([("0", "row 30".to_owned()), ("1", "row 1".to_owned())]);
    let progress = job.run(changed, |text| ask(&agent, text)).await.unwrap();
    assert_eq!(progress.done, 2);
    let row = job.get("0", &ask(&agent, "row 30")).unwrap().unwrap();
    assert_eq!(row.result.unwrap().value.n, 30);
}

#[tokio::test]
async fn a_batch_that_is_gone_can_be_given_up() {
    let vendor = Vendor::start().await;
    let folder = Folder::new();
    let job = folder.open(Engine::Batch);
    let agent = agent(&vendor, "gemini");
    send_and_leave(&job, &agent, &vendor, 0..3).await;
    vendor.state().hook = Some(Box::new(|request, serve| {
        if request.target.ends_with("batch-0") {
            error_response(404, "Not found.")
        } else {
            serve()
        }
    }));
    let error = run(&job, &agent, 0..3).await.unwrap_err();
    assert_eq!(error.code(), "BAD_REQUEST");
    job.forget_batches().await.unwrap();
    assert_eq!(run(&job, &agent, 0..3).await.unwrap().done, 3);
}

#[tokio::test]
async fn escalation_and_failover_send_each_model_its_own_batches() {
    let small = Vendor::start().await;
    let large = Vendor::start().await;
    let folder = Folder::new();
    let down = MockModel::new()
        .respond(|_| Err(ModelError::new(formwork::ErrorKind::Unavailable, "Down.")));
    let agent = agent_of(Failover::new(
        down,
        provider(&small, "openai").build().unwrap(),
    ))
    .max_attempts(1)
    .escalate_to(provider(&large, "anthropic").build().unwrap());
    let progress = run(&folder.open(Engine::Batch), &agent, 0..9)
        .await
        .unwrap();
    assert_eq!(progress.done, 9);
    assert_eq!(sizes(&small), [9, 3]);
    assert_eq!(sizes(&large), [3]);
}

#[tokio::test]
async fn a_rejected_format_falls_back_in_the_next_batch() {
    let vendor = Vendor::start().await;
    let folder = Folder::new();
    let mut ids = Vec::new();
    vendor.state().hook = Some(Box::new(move |request, serve| {
        if request.target == "/v1/files" && ids.is_empty() {
            let lines = request
                .body
                .lines()
                .filter_map(|line| serde_json::from_str(line).ok());
            ids.extend(lines.map(|line: serde_json::Value| line["custom_id"].clone()));
        }
        if request.target != "/v1/files/output-0/content" {
            return serve();
        }
        let error =
            json!({"message": "response_format is not supported", "param": "response_format"});
        let response = json!({"status_code": 400, "body": {"error": error}});
        let results = ids
            .iter()
            .map(|id| json!({"custom_id": id, "response": response}));
        json_lines(results.collect())
    }));
    let agent = Agent::new(provider(&vendor, "openai-chat").build().unwrap());
    let progress = run(&folder.open(Engine::Batch), &agent, 0..2)
        .await
        .unwrap();
    assert_eq!(progress.done, 2);
    let batches = &vendor.state().batches;
    assert!(batches[0].requests[0].body.get("response_format").is_some());
    assert!(batches[1].requests[0].body.get("response_format").is_none());
}

/// Strikes a word from every prompt.
struct Redacting<M>(M);

#[formwork::async_trait]
impl<M: ChatModel> ChatModel for Redacting<M> {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        let mut request = request.clone();
        request.system = request.system.map(|system| system.replace("secret", ""));
        self.0.chat(&request).await
    }

    fn inner(&self) -> Option<&dyn ChatModel> {
        Some(&self.0)
    }
}

#[tokio::test]
async fn wrappers_see_each_request_and_reply_of_a_batch() {
    let vendor = Vendor::start().await;
    let folder = Folder::new();
    let path = folder.join("replies.jsonl");
    let model = Redacting(ConcurrencyLimit::new(
        provider(&vendor, "anthropic").build().unwrap(),
        1,
    ));
    let agent = agent_of(Recording::new(model, &path).unwrap()).instructions("A secret.");
    run(&folder.open(Engine::Batch), &agent, 0..6)
        .await
        .unwrap();
    let sent = vendor.state().batches[0].requests[0].body.to_string();
    assert!(!sent.contains("secret"));

    let replay = agent_of(Recording::replay(&path).unwrap()).instructions("A secret.");
    let progress = run(&Folder::new().open(Engine::Batch), &replay, 0..6)
        .await
        .unwrap();
    assert_eq!(progress.done, 6);
}

#[tokio::test]
async fn a_model_without_a_batch_api_is_refused() {
    let vendor = Vendor::start().await;
    let folder = Folder::new();
    let error = run(&folder.open(Engine::Batch), &agent(&vendor, "ollama"), 0..3)
        .await
        .unwrap_err();
    assert_eq!(error.code(), "UNSUPPORTED");
    assert_eq!(vendor.state().live_calls, 0);
}
