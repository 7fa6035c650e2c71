//! Splitting a document, and running its parts.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use formwork::model::{
    Attachment, Capabilities, ChatModel, Finish, Format, ModelError, Reply, Request, Usage,
};
use formwork::{
    Agent, Chunking, Dialect, ErrorKind, Event, ItemEvent, MockModel, Run, Tool, async_trait,
};
use futures_util::StreamExt;
use serde_json::{Value, json};

use super::{last_message, schema};

/// Paragraphs such as "Parcel 7 came today.", from 100 on.
fn log(count: usize) -> String {
    (100..100 + count)
        .map(|number| format!("Parcel {number} came today.\n\n"))
        .collect()
}

fn numbers_in(text: &str) -> Vec<usize> {
    text.split(|c: char| !c.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect()
}

fn perfect_reply(request: &Request) -> Reply {
    Reply::answer(request, json!(numbers_in(last_message(request)))).with_usage(Usage::new(90, 10))
}

/// A perfect model, unless `fault` has something else to say of a text.
fn model(
    fault: impl Fn(&str) -> Option<Result<Reply, ModelError>> + Send + Sync + 'static,
) -> MockModel {
    MockModel::new().respond(move |request| {
        fault(last_message(request)).unwrap_or_else(|| Ok(perfect_reply(request)))
    })
}

fn fails(kind: ErrorKind) -> Result<Reply, ModelError> {
    Err(ModelError::new(kind, "It failed."))
}

fn with_context(bytes: usize) -> MockModel {
    model(move |text| (text.len() > bytes).then(|| fails(ErrorKind::ContextOverflow)))
}

fn parcels(agent: &Agent, text: &str, chunking: Chunking) -> Run<Value> {
    let numbers =
        schema(json!({"type": "array", "items": {"type": "integer"}, "x-source": "quoted"}));
    agent.run_as(&numbers, text).chunked(chunking)
}

fn sizes(mock: &MockModel) -> Vec<usize> {
    mock.requests()
        .iter()
        .map(|request| last_message(request).len())
        .collect()
}

#[tokio::test]
async fn as_needed_is_one_ordinary_call_for_a_text_that_fits() {
    let mock = with_context(5000);
    let agent = Agent::new(mock.clone());
    agent
        .run::<Vec<u32>>(log(10))
        .chunked(Chunking::AsNeeded)
        .await
        .unwrap();
    agent.run::<Vec<u32>>(log(10)).await.unwrap();
    let requests = mock.requests();
    assert_eq!(format!("{:?}", requests[0]), format!("{:?}", requests[1]));
}

#[tokio::test]
async fn as_needed_finds_a_size_once_and_the_agent_remembers_it() {
    let mock = with_context(1000);
    let agent = Agent::new(mock.clone());
    let text = log(400);
    let answer = parcels(&agent, &text, Chunking::AsNeeded).await.unwrap();
    assert_eq!(answer.output, json!(numbers_in(&text)));
    assert_eq!(
        answer.evidence.spans("/399")[0].start,
        text.find("499").unwrap()
    );

    let first_run = sizes(&mock);
    let overflows = first_run.iter().take_while(|&&size| size > 1000).count();

    assert_eq!(first_run[0], text.len());
    assert_eq!(overflows, 5);
    parcels(&agent.clone(), &text, Chunking::AsNeeded)
        .await
        .unwrap();
    assert!(sizes(&mock)[overflows..].iter().all(|&size| size <= 1000));
}

#[tokio::test]
async fn a_reply_that_is_cut_off_has_its_part_split() {
    let cut_off = || Ok(Reply::text("[100, 1").with_finish(Finish::Length));
    for chunking in [Chunking::AsNeeded, Chunking::Bytes(900)] {
        let agent = Agent::new(model(move |text| {
            (numbers_in(text).len() > 12).then(cut_off)
        }));
        let answer = parcels(&agent, &log(100), chunking).await.unwrap();
        assert_eq!(answer.output, json!(numbers_in(&log(100))));
    }
}

#[tokio::test]
async fn a_request_that_overflows_at_any_size_fails_soon() {
    let mock = with_context(0);
    let error = parcels(&Agent::new(mock.clone()), &log(900), Chunking::AsNeeded)
        .salvage()
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ContextOverflow);
    assert!(mock.requests().len() < 15);
}

#[tokio::test]
async fn parts_share_a_system_prompt_and_repeat_little_of_the_text() {
    let mock = model(|_| None);
    let text = log(9000);
    let answer = parcels(&Agent::new(mock.clone()), &text, Chunking::Bytes(8000))
        .await
        .unwrap();
    let requests = mock.requests();
    assert!(
        requests
            .iter()
            .all(|request| request.system == requests[0].system)
    );
    assert!(sizes(&mock).iter().all(|&size| size <= 8000));
    assert!(sizes(&mock).iter().sum::<usize>() * 10 <= text.len() * 13);
    assert_eq!(answer.usage.total_tokens(), 100 * requests.len() as u64);
}

#[tokio::test]
async fn a_grammar_makes_a_part_write_each_required_field_of_an_item() {
    let text = json!({"type": "string"});
    let parcel = json!({
        "type": "object",
        "properties": {"id": {"type": "integer"}, "day": text, "note": text},
        "required": ["id", "day"],
    });
    let report = schema(json!({
        "type": "object",
        "properties": {"depot": text, "parcels": {"type": "array", "items": parcel}},
        "required": ["depot", "parcels"],
    }));
    let mock = MockModel::new()
        .with_capabilities(|model| {
            model.native_schema = true;
            model.dialect = Dialect::LlamaCpp;
        })
        .text(r#"{"depot": "Oslo", "parcels": [{"id": 100, "day": "today"}]}"#)
        .respond(|_| Ok(Reply::text("{}")));
    let agent = Agent::new(mock.clone());
    let run = agent.run_as(&report, log(4)).chunked(Chunking::Bytes(50));
    run.await.unwrap();

    let Some(Format::Schema { schema, .. }) = &mock.requests()[0].response_format else {
        panic!("no native schema was sent");
    };
    let sent = serde_json::to_value(schema).unwrap();
    let item = &sent["properties"]["parcels"]["items"];
    assert_eq!(sent["required"], json!([]));
    assert_eq!(item["required"], json!(["id", "day"]));
    assert_eq!(item["properties"]["day"]["type"], json!(["string", "null"]));
}

#[tokio::test]
async fn each_part_of_a_table_has_its_header() {
    for (header, row) in [
        ("| id | town |\n|---|---|", "| # | Porto |"),
        ("id,town", "#,\"Porto, PT\""),
        ("town\tid", "\t#"),
    ] {
        let rows = (100..200).map(|id| row.replace('#', &id.to_string()) + "\n");
        let text = format!(
            "# Parcels\n\n{header}\n{}\nThat is all.\n\n{}",
            rows.collect::<String>(),
            "No more came. ".repeat(60)
        );
        let mock = model(|_| None);
        let answer = parcels(&Agent::new(mock.clone()), &text, Chunking::Bytes(300))
            .await
            .unwrap();
        assert_eq!(answer.output, json!(Vec::from_iter(100..200)));
        assert_eq!(
            answer.evidence.spans("/99")[0].start,
            text.find("199").unwrap()
        );
        for request in mock.requests() {
            let part = last_message(&request);
            for id in numbers_in(part) {
                assert!(part.contains(header), "{part:?}");
                assert!(
                    part.contains(&row.replace('#', &id.to_string())),
                    "{part:?}"
                );
            }
            assert!(
                !part.contains(header) || !part.starts_with("No more"),
                "{part:?}"
            );
        }
    }
}

#[tokio::test]
async fn prose_with_commas_is_no_table() {
    let text: String = (100..200)
        .map(|number| format!("“Parcel {number},” she said.\n"))
        .collect();
    let mock = model(|_| None);
    parcels(&Agent::new(mock.clone()), &text, Chunking::Bytes(300))
        .await
        .unwrap();
    assert!(
        mock.requests()
            .iter()
            .all(|request| text.contains(last_message(request)))
    );
}

#[tokio::test]
async fn a_failed_part_fails_the_run_which_keeps_the_others() {
    let text = log(100);
    let agent = Agent::new(model(|text| {
        text.contains("150").then(|| fails(ErrorKind::Unavailable))
    }));
    let error = parcels(&agent, &text, Chunking::Bytes(400))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    assert!(error.finished_parts().len() >= 3);
    assert_eq!(
        error.usage().total_tokens(),
        100 * error.finished_parts().len() as u64
    );
    for part in error.finished_parts() {
        assert_eq!(numbers_in(&part.json), numbers_in(&text[part.span.clone()]));
    }

    let answer = parcels(&agent, &text, Chunking::Bytes(400))
        .salvage()
        .await
        .unwrap();
    let [start, end] = numbers_in(&answer.dropped[0].message)[..] else {
        panic!("{}", answer.dropped);
    };
    assert!(text[start..end].contains("150"));
    assert!(numbers_in(&answer.output.to_string()).ends_with(&[198, 199]));
}

#[tokio::test]
async fn salvage_does_not_hide_a_failure_that_is_not_one_parts_own() {
    let bad_key = model(|text| text.contains("150").then(|| fails(ErrorKind::Auth)));
    let all_down = model(|_| Some(fails(ErrorKind::Unavailable)));
    for mock in [bad_key, all_down] {
        assert!(
            parcels(&Agent::new(mock), &log(100), Chunking::Bytes(400))
                .salvage()
                .await
                .is_err()
        );
    }
}

#[tokio::test]
async fn the_ceiling_covers_all_parts() {
    let agent = Agent::new(model(|_| None))
        .max_total_tokens(300)
        .max_concurrent_parts(1);
    let error = parcels(&agent, &log(100), Chunking::Bytes(200))
        .salvage()
        .await
        .unwrap_err();

    assert_eq!(error.kind(), ErrorKind::BudgetExceeded);
    assert_eq!(error.usage().requests, 3);
}

/// Takes longer for some parts than for others, and counts the calls that are under way.
#[derive(Default)]
struct Slow {
    running: AtomicUsize,
    most_running: AtomicUsize,
}

#[async_trait]
impl ChatModel for Slow {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        let running = self.running.fetch_add(1, Ordering::Relaxed) + 1;
        self.most_running.fetch_max(running, Ordering::Relaxed);
        let seconds = 1 + numbers_in(last_message(request))[0] % 5;
        tokio::time::sleep(Duration::from_secs(seconds as u64)).await;
        self.running.fetch_sub(1, Ordering::Relaxed);
        Ok(perfect_reply(request))
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }
}

#[tokio::test(start_paused = true)]
async fn parts_run_concurrently_under_one_deadline() {
    let slow = Arc::new(Slow::default());
    let agent = Agent::new(slow.clone()).max_concurrent_parts(3);
    let run = parcels(&agent, &log(100), Chunking::Bytes(200));
    let answer = tokio::spawn(run.into_future()).await.unwrap().unwrap();
    assert_eq!(answer.output, json!(numbers_in(&log(100))));
    assert_eq!(slow.most_running.load(Ordering::Relaxed), 3);

    let hurried = agent.deadline(Duration::from_secs(6));
    let error = parcels(&hurried, &log(100), Chunking::Bytes(200))
        .salvage()
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DeadlineExceeded);
    assert!(!error.finished_parts().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_stream_tells_of_progress_and_yields_items_before_the_end() {
    let agent = Agent::new(Slow::default());
    let text = log(100);
    let events: Vec<_> = parcels(&agent, &text, Chunking::Bytes(200))
        .stream()
        .collect()
        .await;
    let progress: Vec<_> = events
        .iter()
        .filter_map(|event| match event {
            Ok(Event::Progress(progress)) => Some((progress.done, progress.total)),
            _ => None,
        })
        .collect();
    let total = progress[0].1;
    assert_eq!(
        progress,
        Vec::from_iter((0..=total).map(|done| (done, total)))
    );

    let mut items = parcels(&agent, &text, Chunking::Bytes(200))
        .stream()
        .items::<usize>("");
    let mut numbers = Vec::new();
    while let Some(event) = items.next().await {
        match event.unwrap() {
            ItemEvent::Item(number) => {
                assert!(number > 120 || items.progress().done < total);
                assert_eq!(
                    text[items.evidence().spans("")[0].clone()],
                    number.to_string()
                );
                numbers.push(number);
            }
            ItemEvent::Reset(why) => panic!("{why:?}"),
            ItemEvent::Done(answer) => assert_eq!(answer.output, json!(numbers)),
        }
    }
    assert_eq!(numbers, numbers_in(&text));
}

#[tokio::test]
async fn what_cannot_be_split_is_a_set_up_error() {
    let mock = MockModel::new();
    let agent = Agent::new(mock.clone());
    let waits = agent
        .clone()
        .tool(Tool::new("pay", "Pays.", async |_: u8| Ok(())).needs_approval());
    let errors = [
        agent
            .run::<String>("Text.")
            .chunked(Chunking::AsNeeded)
            .await
            .unwrap_err(),
        agent
            .update(&1, "Text.")
            .chunked(Chunking::AsNeeded)
            .await
            .unwrap_err(),
        parcels(&agent, "Text.", Chunking::Bytes(0))
            .await
            .unwrap_err(),
        parcels(&agent, "Text.", Chunking::AsNeeded)
            .attach(Attachment::url("image/png", "https://example.com/a.png"))
            .await
            .unwrap_err(),
        parcels(&waits, "Text.", Chunking::AsNeeded)
            .await
            .unwrap_err(),
    ];
    assert!(
        errors.iter().all(|error| error.code() == "CONFIG"),
        "{errors:?}"
    );
    assert!(mock.requests().is_empty());
}
