//! Merging the answers of a document's parts.

use std::collections::BTreeMap;

use fastrand::Rng;
use formwork::model::Reply;
use formwork::{Agent, Chunking, Dialect, MockModel, ResponseFormat, Retry, Run};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{dropped_paths, last_message, located, schema};

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Contract {
    #[schemars(transform = formwork::quoted)]
    tenant: String,
    #[schemars(transform = formwork::quoted)]
    rent: u32,
    pets: Option<bool>,
    #[schemars(length(min = 2))]
    rooms: Vec<String>,
    fees: BTreeMap<String, u32>,
}

const PARAGRAPHS: [&str; 3] = [
    "The tenant is Ann Lee, who has the attic for 900 a month.",
    "She may also use the cellar, and pays a fee of 20 for water.",
    "From May the rent is 950. There is a fee of 5 for the lift.",
];

/// A run whose three parts are the paragraphs. Later calls get the `more` answers.
fn contract(parts: [Value; 3], more: &[Value]) -> (MockModel, Run<Contract>) {
    let mock = MockModel::new().with_capabilities(|can| can.dialect = Dialect::OpenAi);
    let mock = parts.iter().chain(more).fold(mock, MockModel::answer);
    let agent = Agent::new(mock.clone())
        .response_format(ResponseFormat::Provider)
        .max_concurrent_parts(1);
    (
        mock,
        agent
            .run(PARAGRAPHS.join("\n\n"))
            .chunked(Chunking::Bytes(70)),
    )
}

fn parts() -> [Value; 3] {
    [
        json!({"tenant": "Ann Lee", "rent": 900, "rooms": ["attic"]}),
        json!({"tenant": null, "rooms": ["cellar"], "fees": {"water": 20}}),
        json!({"rooms": [], "fees": {"lift": 5}}),
    ]
}

#[tokio::test]
async fn a_part_may_lack_anything() {
    let (mock, run) = contract(parts(), &[]);
    let expected = Contract {
        tenant: "Ann Lee".into(),
        rent: 900,
        pets: None,
        rooms: vec!["attic".into(), "cellar".into()],
        fees: BTreeMap::from([("water".into(), 20), ("lift".into(), 5)]),
    };
    assert_eq!(run.await.unwrap().output, expected);
    assert_eq!(
        mock.requests().iter().map(last_message).collect::<Vec<_>>(),
        PARAGRAPHS
    );
}

#[tokio::test]
async fn a_required_value_that_no_part_has_is_not_asked_for_again() {
    let mut parts = parts();
    parts[0]["tenant"] = Value::Null;
    let (mock, run) = contract(parts, &[]);
    let error = run.await.unwrap_err();

    assert_eq!(error.code(), "STRUCTURED_INVALID");
    assert_eq!(mock.requests().len(), 3);
    assert_eq!(
        error.failed_attempts()[0].problems[0].path.to_string(),
        "tenant"
    );
}

#[tokio::test]
async fn the_model_settles_what_parts_disagree_on() {
    let mut parts = parts();
    parts[2]["rent"] = json!(950);
    let (mock, run) = contract(parts, &[json!({"rent": 925}), json!({"rent": 950})]);
    let answer = run.await.unwrap();
    assert_eq!(answer.output.rent, 950);
    assert_eq!(located(&answer, &PARAGRAPHS.join("\n\n"), "/rent"), "950");
    let requests = mock.requests();
    let question = last_message(&requests[3]);

    assert!(question.contains("for 900 a month"), "{question}");
    assert!(question.contains("From May the rent is 950"), "{question}");
}

#[tokio::test]
async fn a_dispute_that_is_not_settled_is_never_decided_silently() {
    let mut parts = parts();
    parts[0]["pets"] = json!(true);
    parts[1]["pets"] = json!(false);
    let nonsense = [json!("Hm."), json!("Hm."), json!("Hm.")];
    assert!(contract(parts.clone(), &nonsense).1.await.is_err());
    let answer = contract(parts, &nonsense).1.salvage().await.unwrap();

    assert_eq!(answer.output.pets, None);
    assert_eq!(dropped_paths(&answer), vec!["pets".to_owned()]);
}

#[tokio::test]
async fn many_candidates_are_settled_in_rounds_that_fit() {
    let mock = MockModel::new().respond(|request| {
        let text = last_message(request);
        let candidates = text
            .lines()
            .filter_map(|line| line.strip_prefix("- ")?.split(',').next());
        let largest = candidates
            .map(|digits| digits.parse::<u32>().unwrap())
            .max();
        Ok(match largest {
            Some(largest) => Reply::answer(request, json!({"value": largest})),
            None => Reply::answer(
                request,
                text.rsplit(' ').next().unwrap().parse::<u32>().unwrap(),
            ),
        })
    });
    let text: String = (1..=2000)
        .map(|number| format!("The count is now {number}\n\n"))
        .collect();
    let answer = Agent::new(mock.clone())
        .run::<u32>(text)
        .chunked(Chunking::Bytes(1500))
        .await
        .unwrap();
    assert_eq!(answer.output, 2000);
    assert!(
        mock.requests()
            .iter()
            .all(|request| last_message(request).len() < 2200)
    );
}

#[tokio::test]
async fn the_merged_value_is_corrected_without_the_document() {
    let (mock, run) = contract(
        parts(),
        &[json!({"changes": [{"fees": {"remove": "lift"}}]})],
    );
    let run = run.validate(|_, contract| match contract.fees.contains_key("lift") {
        true => Err(Retry::at("/fees/lift", "No fee may be asked for a lift.").into()),
        false => Ok(contract),
    });
    let answer = run.await.unwrap();

    assert_eq!(answer.attempts, 2);
    assert_eq!(answer.output.fees.len(), 1);
    assert_eq!(answer.evidence.spans("/tenant"), [14..21; 1]);
    let requests = mock.requests();
    let correction = last_message(&requests[3]);

    assert!(correction.contains("No fee may"), "{correction}");
    assert!(!correction.contains("The tenant is"), "{correction}");
}

#[tokio::test]
async fn different_variants_are_a_dispute_and_one_variant_is_merged() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    #[serde(tag = "kind")]
    enum Lease {
        Flat { tenant: String, rent: u32 },
        Shop { rent: u32 },
    }
    let flat = json!({"kind": "Flat", "tenant": "Ann Lee", "rent": 950});
    let mock = MockModel::new()
        .answer(json!({"kind": "Flat", "tenant": "Ann Lee"}))
        .answer(json!({"kind": "Shop", "rent": 20}))
        .answer(json!({"kind": "Flat", "rent": 950}))
        .answer(json!({"value": 1}));
    let agent = Agent::new(mock.clone()).max_concurrent_parts(1);
    let answer = agent
        .run::<Lease>(PARAGRAPHS.join("\n\n"))
        .chunked(Chunking::Bytes(70))
        .await
        .unwrap();
    assert_eq!(
        answer.output,
        Lease::Flat {
            tenant: "Ann Lee".into(),
            rent: 950
        }
    );
    assert!(last_message(&mock.requests()[3]).contains(&flat.to_string()));
}

#[tokio::test]
async fn a_long_variant_is_chosen_by_its_number_and_keeps_its_places() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    #[serde(tag = "kind")]
    enum Document {
        Terms,
        Invoice {
            #[schemars(transform = formwork::quoted)]
            parts: Vec<String>,
        },
    }
    let parts: Vec<String> = (100..400).map(|number| format!("P{number}")).collect();
    let text = "These terms apply.\n".repeat(60) + &parts.join("\n");
    let mock = MockModel::new().respond(|request| {
        let prompt = last_message(request);
        assert!(prompt.len() < 1500, "{prompt}");
        let parts: Vec<&str> = prompt
            .lines()
            .filter(|line| line.starts_with('P'))
            .collect();
        let answer = if prompt.contains("disagree") {
            json!({"value": 2})
        } else if parts.is_empty() {
            json!({"kind": "Terms"})
        } else {
            json!({"kind": "Invoice", "parts": parts})
        };
        Ok(Reply::answer(request, answer))
    });
    let run = Agent::new(mock).run::<Document>(text.as_str());
    let answer = run.chunked(Chunking::Bytes(600)).await.unwrap();
    assert_eq!(answer.output, Document::Invoice { parts });
    assert_eq!(located(&answer, &text, "/parts/299"), "P399");
}

#[tokio::test]
async fn a_list_follows_the_text_whatever_order_a_part_gave() {
    let mock = MockModel::new()
        .answer(["attic", "Ann Lee"])
        .answer(["water", "cellar"])
        .answer(["lift"]);
    let words = schema(json!({"type": "array", "items": {"type": "string"}, "x-source": "quoted"}));
    let run = Agent::new(mock)
        .max_concurrent_parts(1)
        .run_as(&words, PARAGRAPHS.join("\n\n"));
    let answer = run.chunked(Chunking::Bytes(70)).await.unwrap();
    assert_eq!(
        answer.output,
        json!(["Ann Lee", "attic", "cellar", "water", "lift"])
    );
}

#[tokio::test]
async fn salvage_in_a_part_drops_whole_items_and_moves_no_field_of_a_tuple() {
    #[derive(Deserialize, JsonSchema)]
    #[schemars(transform = formwork::quoted)]
    struct Found {
        rents: (u32, u32),
        fees: Vec<(String, u32)>,
    }
    let mock = MockModel::new()
        .answer(json!({"rents": [900, null]}))
        .answer(json!({"fees": [["gas", 20], ["water", 20]]}))
        .answer(json!({"rents": [1, 950]}));
    let agent = Agent::new(mock).max_attempts(1).max_concurrent_parts(1);
    let run = agent
        .run::<Found>(PARAGRAPHS.join("\n\n"))
        .chunked(Chunking::Bytes(70));
    let answer = run.salvage().await.unwrap();
    assert_eq!(dropped_paths(&answer), ["fees[0]", "rents[0]"]);

    assert_eq!(answer.output.rents, (900, 950));
    assert_eq!(answer.output.fees, vec![("water".into(), 20)]);
}

#[tokio::test]
async fn a_quote_that_is_longer_than_the_overlap_is_put_together_again() {
    let speech: String = (0..60)
        .map(|number| format!("I say word{number} now. "))
        .collect();
    let speech = speech.trim();
    let text = format!("He began: “{speech}” Then he left.");
    // The model gives as much of the speech as it sees.
    let mock = MockModel::new().respond(|request| {
        let seen = last_message(request)
            .rsplit('“')
            .next()
            .unwrap()
            .split('”')
            .next()
            .unwrap();
        Ok(Reply::answer(
            request,
            json!(Vec::from_iter(seen.contains("word").then_some(seen))),
        ))
    });
    let quotes =
        schema(json!({"type": "array", "items": {"type": "string", "x-source": "quoted"}}));
    let answer = Agent::new(mock)
        .run_as(&quotes, &text)
        .chunked(Chunking::Bytes(300))
        .await
        .unwrap();
    assert_eq!(answer.output, json!([speech]));
    assert_eq!(located(&answer, &text, "/0"), speech);
}

/// The types that a generated document is read as.
#[derive(Clone, Copy, Debug)]
enum Shape {
    Names,
    UniqueNames,
    Rows,
    CitedRows,
    Sizes,
    ByName,
}

impl Shape {
    const ALL: [Self; 6] = [
        Self::Names,
        Self::UniqueNames,
        Self::Rows,
        Self::CitedRows,
        Self::Sizes,
        Self::ByName,
    ];

    fn schema(self) -> Value {
        let list = |items: Value| json!({"type": "array", "items": items});
        let size = json!({"enum": ["small", "large"]});
        let mut row = json!({"type": "object", "required": ["name", "count", "size"],
            "properties": {"name": {"type": "string"}, "count": {"type": "integer"}, "size": size}});
        let found = match self {
            Self::Names => list(json!({"type": "string"})),
            Self::UniqueNames => {
                json!({"type": "array", "items": {"type": "string"}, "uniqueItems": true})
            }
            Self::Rows => list(row),
            Self::CitedRows => {
                row["x-source"] = json!("cited");
                list(row)
            }
            Self::Sizes => list(size),
            Self::ByName => {
                json!({"type": "object", "additionalProperties": list(json!({"type": "integer"}))})
            }
        };
        json!({"type": "object", "required": ["title", "found"], "properties": {"title": {"type": "string"}, "found": found}})
    }

    /// What a perfect model makes of a text, where each record is written as "(name_count_size)".
    fn read(self, text: &str, with_quotes: bool) -> Value {
        let mut items = Vec::new();
        let mut by_name = Map::new();
        for (record, _) in text
            .split('(')
            .skip(1)
            .filter_map(|rest| rest.split_once(')'))
        {
            let [name, count, size] = record.split('_').collect::<Vec<_>>()[..] else {
                panic!("{record}");
            };
            let count: u32 = count.parse().unwrap();
            let row = json!({"name": name, "count": count, "size": size});
            match self {
                Self::UniqueNames if items.contains(&json!(name)) => {}
                Self::Names | Self::UniqueNames => items.push(json!(name)),
                Self::CitedRows if with_quotes => {
                    items.push(json!({"quote": record, "value": row}))
                }
                Self::Rows | Self::CitedRows => items.push(row),
                Self::Sizes => items.push(json!(size)),
                Self::ByName => {
                    let counts = by_name.entry(name).or_insert(json!([]));
                    counts.as_array_mut().unwrap().push(json!(count));
                }
            }
        }
        let found = if let Self::ByName = self {
            json!(by_name)
        } else {
            json!(items)
        };
        json!({"title": text.contains("Stock").then_some("Stock"), "found": found})
    }
}

/// Records with few names, so that many are equal, between sentences, lines and paragraphs.
fn document(random: &mut Rng) -> String {
    let mut text = String::from("Stock\n\n");
    for _ in 0..random.usize(1..120) {
        let name = random.choice(["Ann", "Ann", "José", "李明", "Bo"]).unwrap();
        let size = random.choice(["small", "large"]).unwrap();
        text += &format!("Here is ({name}_{}_{size}).", random.u32(1..4));
        text += &" It rained ☔ all day.".repeat(random.usize(..3));
        text += random
            .choice([" ", " ", "\n", "\n", "\n\n", "\r\n\r\n", "\n\n## More\n\n"])
            .unwrap();
    }
    text
}

#[tokio::test]
async fn any_document_gives_each_item_once_and_in_order() {
    for seed in 0..240 {
        let random = &mut Rng::with_seed(seed);
        let text = document(random);
        let shape = Shape::ALL[seed as usize % Shape::ALL.len()];
        let mut json = shape.schema();
        if random.bool() || matches!(shape, Shape::ByName) {
            json["x-source"] = json!("quoted");
        }
        let mock = MockModel::new().respond(move |request| {
            Ok(Reply::answer(
                request,
                shape.read(last_message(request), true),
            ))
        });
        let bytes = random.usize(100..1200);
        let run = Agent::new(mock)
            .run_as(&schema(json), &text)
            .chunked(Chunking::Bytes(bytes));
        let answer = run
            .await
            .unwrap_or_else(|error| panic!("seed {seed}: {error:?}"));
        let expected = shape.read(&text, false);
        assert_eq!(
            answer.output.to_string(),
            expected.to_string(),
            "seed {seed}, {shape:?} in parts of {bytes}"
        );
    }
}

#[tokio::test]
async fn a_word_that_also_stands_in_another_role_is_neither_lost_nor_doubled() {
    fn trades(text: &str) -> Value {
        let after = |verb: &str| -> Vec<&str> {
            let lines = text.lines();
            lines.filter_map(|line| line.strip_prefix(verb)).collect()
        };
        json!({"bought": after("buy "), "sold": after("sell ")})
    }
    let fruit = json!({"type": "array", "items": {"type": "string"}, "x-source": "quoted"});
    let lists = schema(json!({
        "type": "object",
        "properties": {"bought": fruit, "sold": fruit},
        "required": ["bought", "sold"],
    }));
    let agent = Agent::new(
        MockModel::new()
            .respond(|request| Ok(Reply::answer(request, trades(last_message(request))))),
    );
    let mut random = Rng::with_seed(7);
    for _ in 0..300 {
        let mut text = String::new();
        for _ in 0..random.usize(12..40) {
            text += ["buy ", "sell "][random.usize(..2)];
            text += ["fig\n", "pear\n", "kiwi\n", "apple\n"][random.usize(..4)];
        }
        let size = Chunking::Bytes(random.usize(100..200));
        let answer = agent.run_as(&lists, &*text).chunked(size).await.unwrap();
        assert_eq!(answer.output, trades(&text), "{size:?} of\n{text}");
    }
}
