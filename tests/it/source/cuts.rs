//! Items that are longer than the overlap, so that a cut may go through them.

use fastrand::Rng;
use formwork::model::{ModelError, Reply};
use formwork::{Agent, Chunking, ErrorKind, ItemEvent, MockModel, Schema};
use futures_util::StreamExt;
use serde_json::{Value, json};

use super::{last_message, schema};

/// What a model does with a record of which it sees only some lines.
#[derive(Clone, Copy, Debug)]
enum Gives {
    AnyHalf,
    FirstHalves,
    WholeRecords,
}

/// Reads records such as "name p1", any filler, "age 22", "status open".
fn people(text: &str, gives: Gives) -> Value {
    let mut records: Vec<Value> = Vec::new();
    for line in text.lines() {
        let (key, value) = match line.split_once(' ') {
            Some(("name", name)) => ("name", json!(name)),
            Some(("age", age)) => ("age", json!(age.parse::<u32>().unwrap())),
            Some(("status", status)) => ("status", json!(status)),
            _ => continue,
        };
        if key == "name" || records.is_empty() {
            records.push(json!({"name": null, "age": null, "status": null}));
        }
        records.last_mut().unwrap()[key] = value;
    }
    records.retain(|record| match gives {
        Gives::AnyHalf => true,
        Gives::FirstHalves => !record["name"].is_null(),
        Gives::WholeRecords => !record["name"].is_null() && !record["status"].is_null(),
    });
    records.into()
}

fn model(gives: Gives) -> MockModel {
    MockModel::new()
        .respond(move |request| Ok(Reply::answer(request, people(last_message(request), gives))))
}

/// Every field is optional, so two halves would pass as two people.
fn list_of_people(is_quoted: bool) -> Schema {
    let mut list = json!({"type": "array", "items": {"type": "object", "properties": {
        "name": {"type": ["string", "null"]},
        "age": {"type": ["integer", "null"]},
        "status": {"enum": ["open", "shut", null]},
    }}});
    if is_quoted {
        list["x-source"] = json!("quoted");
    }
    schema(list)
}

/// No record is longer than `most_bytes`, and its lines are `separator` apart.
fn document(random: &mut Rng, most_bytes: usize, separator: &str) -> String {
    let mut lines = Vec::new();
    for number in 0..random.usize(5..30) {
        lines.push(format!("name p{number}"));
        for _ in 0..2 {
            let words = random.usize(1..=(most_bytes - 36) / 10);
            lines.push("and ".repeat(words) + "so");
        }
        lines.push(format!("age {}", 100 + number));
        lines.push(format!(
            "status {}",
            random.choice(["open", "shut"]).unwrap()
        ));
    }
    lines.join(separator)
}

#[tokio::test]
async fn a_record_of_several_lines_comes_once_and_whole() {
    let kinds = [Gives::AnyHalf, Gives::FirstHalves, Gives::WholeRecords];
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let gives = kinds[seed as usize % kinds.len()];
        let bytes = random.usize(150..500);
        let separator = random.choice(["\n", "\r\n", "\n\n"]).unwrap();
        let text = document(random, bytes / 2, separator);
        let mock = model(gives);
        let answer = Agent::new(mock.clone())
            .run_as(&list_of_people(random.bool()), &text)
            .chunked(Chunking::Bytes(bytes))
            .await
            .unwrap_or_else(|error| panic!("seed {seed}: {error:?}"));
        assert_eq!(
            answer.output,
            people(&text, gives),
            "seed {seed}, {gives:?}"
        );
        for request in mock.requests() {
            assert!(last_message(&request).len() <= bytes, "seed {seed}");
        }
    }
}

#[tokio::test]
async fn a_record_that_is_longer_than_a_part_is_put_together() {
    let filler = "and so on and so forth\n".repeat(12);
    let text = format!("name p1\n{filler}age 22\nstatus open\nname p2\nage 30\nstatus shut");
    let answer = Agent::new(model(Gives::AnyHalf))
        .run_as(&list_of_people(true), &text)
        .chunked(Chunking::Bytes(120))
        .await
        .unwrap();
    assert_eq!(answer.output, people(&text, Gives::AnyHalf));
}

#[tokio::test]
async fn two_records_that_only_look_like_halves_stay_two() {
    // Here each line is a record of its own.
    let mock = MockModel::new().respond(|request| {
        let lines = last_message(request).lines();
        let records: Vec<Value> = lines
            .map(|line| people(line.trim_end_matches('.').trim_end(), Gives::AnyHalf)[0].take())
            .collect();
        Ok(Reply::answer(request, json!(records)))
    });
    let padding = " ".repeat(40);
    let text = format!("name p1{padding}.\nage 22{padding}.");
    let answer = Agent::new(mock.clone())
        .run_as(&list_of_people(true), &text)
        .chunked(Chunking::Bytes(98))
        .await
        .unwrap();
    assert_eq!(answer.output[0]["age"], Value::Null);
    assert_eq!(answer.output[1]["age"], 22);
}

#[tokio::test]
async fn rows_of_one_line_need_no_call_across_a_cut() {
    let text: String = (0..40)
        .map(|number| format!("name p{number}\n{}\n", "and ".repeat(30)))
        .collect();
    let mock = model(Gives::AnyHalf);
    Agent::new(mock.clone())
        .run_as(&list_of_people(true), &text)
        .chunked(Chunking::Bytes(400))
        .await
        .unwrap();
    let sent: usize = mock
        .requests()
        .iter()
        .map(|request| last_message(request).len())
        .sum();
    assert!(sent * 10 <= text.len() * 13, "{sent} of {}", text.len());
}

#[tokio::test]
async fn records_come_whole_when_the_size_is_found_by_overflowing() {
    for seed in 0..40 {
        let text = document(&mut Rng::with_seed(seed), 100, "\n");
        let mock = MockModel::new().respond(|request| match last_message(request) {
            text if text.len() > 330 => {
                Err(ModelError::new(ErrorKind::ContextOverflow, "Too long."))
            }
            text => Ok(Reply::answer(request, people(text, Gives::AnyHalf))),
        });
        let run = Agent::new(mock).run_as(&list_of_people(true), &text);
        let answer = run.chunked(Chunking::AsNeeded).await.unwrap();
        assert_eq!(answer.output, people(&text, Gives::AnyHalf), "seed {seed}");
    }
}

#[tokio::test]
async fn a_stream_never_yields_half_a_record() {
    for seed in 0..20 {
        let text = document(&mut Rng::with_seed(seed), 100, "\n");
        let mut events = Agent::new(model(Gives::AnyHalf))
            .run_as(&list_of_people(true), &text)
            .chunked(Chunking::Bytes(200))
            .stream()
            .items::<Value>("");
        let mut items = Vec::new();
        while let Some(event) = events.next().await {
            match event.unwrap() {
                ItemEvent::Item(item) => items.push(item),
                ItemEvent::Reset(why) => panic!("seed {seed}: {why:?}"),
                ItemEvent::Done(_) => {}
            }
        }
        assert_eq!(json!(items), people(&text, Gives::AnyHalf), "seed {seed}");
    }
}

#[tokio::test]
async fn a_heading_stays_with_its_text() {
    for heading in ["Chapter 1\n\n\n", "# Terms\r\n\r\n"] {
        let text = format!(
            "{heading}{}",
            "It rained all day and all night.\n\n".repeat(20)
        );
        let mock = model(Gives::AnyHalf);
        Agent::new(mock.clone())
            .run_as(&list_of_people(true), &text)
            .chunked(Chunking::Bytes(200))
            .await
            .unwrap();
        let first_part = last_message(&mock.requests()[0]).to_owned();
        assert!(first_part.starts_with(heading), "{first_part:?}");
    }
}
