//! Keeping what is good of the last attempt.

use std::collections::{BTreeMap, BTreeSet};

use formwork::model::{Finish, Reply};
use formwork::{Agent, Dialect, ItemEvent, MockModel, ResponseFormat, Retry};
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{dropped_paths, located, once, schema};

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[schemars(transform = formwork::quoted)]
struct Order {
    shop: String,
    city: Option<String>,
    #[schemars(length(min = 1))]
    lines: Vec<Line>,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Line {
    name: String,
    #[schemars(range(max = 9))]
    count: u32,
    size: Option<String>,
}

const TEXT: &str = "At Bela: 2 teas, 30 buns, 1 large cake, 4 pies.";

fn order() -> Value {
    json!({"shop": "Bela", "city": "New York", "lines": [
        {"name": "coffees", "count": 2, "size": "huge"},
        {"name": "buns", "count": 30, "size": null},
        {"name": "cake", "count": 1, "size": "small"},
        {"name": "pies", "count": 4, "size": null},
    ]})
}

#[tokio::test]
async fn leaves_out_the_least_that_it_can_and_lists_each() {
    for format in [
        ResponseFormat::Provider,
        ResponseFormat::Tool,
        ResponseFormat::Text,
    ] {
        let mock = MockModel::new()
            .with_capabilities(|can| can.dialect = Dialect::OpenAi)
            .answer(order());
        let agent = Agent::new(mock).response_format(format).max_attempts(1);
        let answer = agent.run::<Order>(TEXT).salvage().await.unwrap();
        assert_eq!(answer.output.city, None);
        let names: Vec<_> = answer.output.lines.iter().map(|line| &line.name).collect();
        assert_eq!(names, ["cake", "pies"]);
        assert_eq!(
            dropped_paths(&answer),
            ["city", "lines[0]", "lines[1]", "lines[2].size"]
        );
        assert!(answer.dropped[2].message.contains("lines[1].count"));
        assert_eq!(located(&answer, TEXT, "/lines/1/name"), "pies");
        assert_eq!(answer.usage.requests, 1);
    }
}

#[tokio::test]
async fn is_off_by_default_and_waits_for_the_last_attempt() {
    assert!(once(order()).run::<Order>(TEXT).await.is_err());

    let small = MockModel::new().answer(order()).answer(order());
    let large = MockModel::new().answer(order()).answer(order());
    let agent = Agent::new(small).escalate_to(large).max_attempts(2);
    assert_eq!(
        agent.run::<Order>(TEXT).salvage().await.unwrap().attempts,
        4
    );
}

#[tokio::test]
async fn a_required_value_or_a_rule_on_the_rest_still_fails_the_run() {
    let mut no_shop = order();
    no_shop["shop"] = json!("Nowhere");
    let no_good_line = json!({"shop": "Bela", "lines": [{"name": "coffees", "count": 2}]});
    for (reply, path) in [(no_shop, "shop"), (no_good_line, "lines")] {
        let error = once(reply).run::<Order>(TEXT).salvage().await.unwrap_err();
        assert_eq!(
            error.failed_attempts()[0].problems[0].path.to_string(),
            path
        );
    }
}

#[tokio::test]
async fn a_reply_that_is_cut_off_is_not_salvaged() {
    for finish in [Finish::Length, Finish::Stop] {
        let agent = Agent::new(MockModel::new().reply(Reply::text("[1, 2, 3").with_finish(finish)));
        let agent = agent.response_format(ResponseFormat::Text).max_attempts(1);
        assert!(agent.run::<Vec<u8>>("Count.").salvage().await.is_err());
    }
}

#[tokio::test]
async fn a_validator_that_points_at_a_value_has_it_left_out() {
    let run = |is_pointed: bool| {
        once([-1, 4, 5, 6, 7])
            .run::<Vec<u8>>("Even ones.")
            .salvage()
            .validate(
                move |_, numbers| match numbers.iter().position(|number| number % 2 == 1) {
                    Some(index) if is_pointed => {
                        Err(Retry::at(&format!("/{index}"), "It is odd.").into())
                    }
                    Some(_) => Err(Retry::new("One is odd.").into()),
                    None => Ok(numbers),
                },
            )
    };
    let answer = run(true).await.unwrap();
    assert_eq!(answer.output, [4, 6]);
    assert_eq!(dropped_paths(&answer), ["[0]", "[2]", "[4]"]);
    assert!(run(false).await.is_err());
}

#[tokio::test]
async fn any_kind_of_problem_counts() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    #[serde(try_from = "u8")]
    struct Even(u8);
    impl TryFrom<u8> for Even {
        type Error = &'static str;
        fn try_from(number: u8) -> Result<Self, Self::Error> {
            if number % 2 == 1 {
                Err("it is odd")
            } else {
                Ok(Self(number))
            }
        }
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Mixed {
        evens: Vec<Even>,
        scores: BTreeMap<String, u8>,
        tags: BTreeSet<String>,
        pair: Option<(u8, u8)>,
        big: u128,
    }
    let reply = r#"{"evens": [1, "2", 3, {}], "scores": {"Ann": 1, "Bob": "many"}, "tags": ["a", "b", "a"],
        "pair": [1, -1], "big": 100000000000000000001}"#;
    let agent = Agent::new(MockModel::new().text(reply)).response_format(ResponseFormat::Text);
    let answer = agent
        .max_attempts(1)
        .run::<Mixed>("All.")
        .salvage()
        .await
        .unwrap();
    let Mixed {
        evens,
        scores,
        tags,
        pair,
        big,
    } = &answer.output;

    assert_eq!(&evens[..], &[Even(2)][..]);
    assert_eq!(scores.len(), 1);
    assert_eq!(tags.len(), 2);
    assert_eq!(*pair, None);
    assert_eq!(*big, 100_000_000_000_000_000_001);
    let mut paths = dropped_paths(&answer);
    paths.sort();
    paths.retain(|path| path != "tags[2]");
    assert_eq!(
        paths,
        ["evens[0]", "evens[2]", "evens[3]", "pair", "scores.Bob"]
    );
}

#[tokio::test]
async fn every_dropped_item_is_listed() {
    let numbers: Vec<i32> = (-500..500).collect();
    let answer = once(numbers)
        .run::<Vec<u32>>("Count.")
        .salvage()
        .await
        .unwrap();

    assert_eq!(answer.output.len(), 500);
    assert_eq!(answer.dropped.len(), 500);
}

#[tokio::test]
async fn streamed_items_end_as_the_salvaged_list() {
    let mut items = once(order())
        .run::<Order>(TEXT)
        .salvage()
        .stream()
        .items::<Line>("/lines");
    let mut lines = Vec::new();
    while let Some(event) = items.next().await {
        match event.unwrap() {
            ItemEvent::Item(line) => lines.push(line),
            ItemEvent::Reset(why) => panic!("{why:?}"),
            ItemEvent::Done(answer) => assert_eq!(answer.output.lines, lines),
        }
    }
    assert_eq!(lines.len(), 2);
}

#[tokio::test]
async fn a_field_that_only_borrows_another_fields_words_is_doubted() {
    let text = "A Goan restaurant for 5 people";
    let field = json!({"type": ["string", "integer", "null"]});
    let schema =
        schema(json!({"type": "object", "x-source": "quoted", "additionalProperties": field}));
    let reply = json!({"people": 5, "food": "Goan", "time": "5 people"});

    let answer = once(&reply).run_as(&schema, text).salvage().await.unwrap();
    assert_eq!(answer.output, json!({"people": 5, "food": "Goan"}));
    assert!(answer.dropped[0].message.contains("those of people"));

    let insistent = Agent::new(MockModel::new().answer(&reply).answer(&reply));
    assert_eq!(
        insistent
            .run_as(&schema, text)
            .salvage()
            .await
            .unwrap()
            .output,
        reply
    );
    assert_eq!(
        once(&reply).run_as(&schema, text).await.unwrap().output,
        reply
    );
}

#[tokio::test]
async fn a_value_that_looks_like_an_accident_is_left_out_in_any_form() {
    let mock = MockModel::new().with_capabilities(|can| can.dialect = Dialect::OpenAi);
    let agent = Agent::new(mock.answer(["fine", "\u{c}rac{1}{2}"])).max_attempts(1);
    let run = agent
        .response_format(ResponseFormat::Provider)
        .run::<Vec<String>>("Halve it.");
    let answer = run.salvage().await.unwrap();

    assert_eq!(dropped_paths(&answer), ["[1]"]);
    assert_eq!(answer.output, ["fine"]);
}

#[tokio::test]
async fn a_field_that_the_last_correction_lost_is_listed() {
    let mock = MockModel::new()
        .answer(json!({"name": "cake", "count": 10, "size": "large"}))
        .answer(json!({"name": "cake", "count": 1}));
    let answer = Agent::new(mock)
        .max_attempts(2)
        .run::<Line>(TEXT)
        .salvage()
        .await
        .unwrap();
    assert_eq!(dropped_paths(&answer), ["size"]);
}
