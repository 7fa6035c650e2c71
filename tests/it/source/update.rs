//! Changing a record.

use std::collections::BTreeMap;

use formwork::model::Format;
use formwork::{Agent, Answer, Dialect, EditKind, MockModel, ResponseFormat, Retry};
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{dropped_paths, last_message, located, once, schema};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Booking {
    #[schemars(transform = formwork::quoted)]
    name: String,
    /// Children too
    #[schemars(range(min = 1))]
    guests: u32,
    note: Option<String>,
    deposit: Decimal,
    id: u128,
    address: Option<Address>,
    dishes: Vec<Dish>,
    allergies: BTreeMap<String, String>,
    #[schemars(skip)]
    #[serde(default)]
    is_approved: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Address {
    street: String,
    city: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Dish {
    name: String,
    count: u32,
}

fn dish(name: &str, count: u32) -> Dish {
    Dish {
        name: name.into(),
        count,
    }
}

fn booking() -> Booking {
    Booking {
        name: "Okafor".into(),
        guests: 6,
        note: Some("By the window".into()),
        deposit: "12345678901234567.10".parse().unwrap(),
        id: u128::MAX,
        address: Some(Address {
            street: "Rua Nova".into(),
            city: "Porto".into(),
        }),
        dishes: vec![dish("soup", 6), dish("fish", 2), dish("rice", 4)],
        allergies: BTreeMap::from([("Ann".into(), "nuts".into())]),
        is_approved: true,
    }
}

fn changing(changes: Value) -> Agent {
    once(json!({"changes": changes}))
}

fn edits<T>(answer: &Answer<T>) -> Vec<String> {
    answer
        .changes
        .iter()
        .map(|edit| format!("{:?} {}", edit.kind, edit.path))
        .collect()
}

#[tokio::test]
async fn each_kind_of_change_works_under_each_strict_dialect() {
    let changes = json!({"changes": [
        {"guests": 7},
        {"note": null},
        {"address": {"city": "Braga"}},
        {"dishes": {"remove": 0}},
        {"dishes": {"index": 2, "change": {"count": 5}}},
        {"dishes": {"add": {"name": "cake", "count": 1}}},
        {"allergies": {"key": "Bob", "value": "milk"}},
        {"allergies": {"remove": "Ann"}},
    ]});
    let expected = Booking {
        guests: 7,
        note: None,
        address: Some(Address {
            street: "Rua Nova".into(),
            city: "Braga".into(),
        }),
        dishes: vec![dish("fish", 2), dish("rice", 5), dish("cake", 1)],
        allergies: BTreeMap::from([("Bob".into(), "milk".into())]),
        ..booking()
    };
    for dialect in [
        Dialect::OpenAi,
        Dialect::Anthropic,
        Dialect::Gemini,
        Dialect::LlamaCpp,
    ] {
        let mock = MockModel::new()
            .with_capabilities(|can| can.dialect = dialect)
            .answer(&changes);
        let agent = Agent::new(mock.clone()).response_format(ResponseFormat::Provider);
        let answer = agent.update(&booking(), "Much has changed.").await.unwrap();
        assert_eq!(answer.output, expected);
        assert_eq!(answer.output.deposit.to_string(), "12345678901234567.10");
        assert_eq!(
            edits(&answer),
            [
                "Set guests",
                "Cleared note",
                "Set address.city",
                "Removed dishes[0]",
                "Set dishes[1].count",
                "Added dishes[2]",
                "Added allergies.Bob",
                "Removed allergies.Ann"
            ]
        );

        let request = &mock.requests()[0];
        let Some(Format::Schema { schema, .. }) = &request.response_format else {
            panic!("no schema was sent");
        };

        assert!(schema.is_strict(), "{dialect:?}");
        assert!(schema.to_string().contains("Children too"), "{dialect:?}");
        assert!(last_message(request).contains(r#"/*1*/{"name":"fish""#));
        assert!(!format!("{request:?}").contains("is_approved"));
    }
}

#[tokio::test]
async fn restating_a_value_changes_nothing_and_needs_no_place() {
    let answer = changing(json!([{"name": "Okafor"}, {"guests": 6}]))
        .update(&booking(), "Is it open?")
        .await
        .unwrap();
    assert_eq!(answer.output, booking());
    assert!(answer.changes.is_empty());
}

#[tokio::test]
async fn a_new_quoted_value_must_stand_in_the_message() {
    let message = "Put it under Silva.";
    let answer = changing(json!([{"name": "Silva"}]))
        .update(&booking(), message)
        .await
        .unwrap();
    assert_eq!(located(&answer, message, "/name"), "Silva");
    // Porto stands in the record that the model is shown.
    assert!(
        changing(json!([{"name": "Porto"}]))
            .update(&booking(), message)
            .await
            .is_err()
    );
}

#[tokio::test]
async fn a_change_that_is_unclear_or_breaks_a_rule_is_corrected() {
    let cases = [
        json!([{"guests": 0}]),
        json!([{"guests": null}]),
        json!([{"guests": 7}, {"guests": 8}]),
        json!([{"is_approved": false}]),
        json!([{"dishes": {"remove": 3}}]),
        json!([{"dishes": {"remove": 1}}, {"dishes": {"index": 1, "change": {"count": 1}}}]),
        json!([{"dishes": {"remove": 1, "change": {"count": 1}}}]),
        json!([{"address": null}, {"address": {"city": "Braga"}}]),
        json!([{"allergies": {"remove": "Zoe"}}]),
        json!([{"guests": 7, "note": "Inside"}]),
    ];
    for changes in cases {
        let mock = MockModel::new()
            .answer(json!({"changes": changes}))
            .answer(json!({"changes": [{"guests": 7}]}));
        let answer = Agent::new(mock).update(&booking(), "Seven.").await.unwrap();
        assert_eq!(answer.attempts, 2, "{changes}");
        assert_eq!(
            answer.output,
            Booking {
                guests: 7,
                ..booking()
            }
        );
    }
}

#[tokio::test]
async fn a_hidden_field_cannot_be_set_inside_a_new_item() {
    let mut forged = json!(Booking { id: 1, ..booking() });
    forged.as_object_mut().unwrap().remove("note");
    let run = changing(json!([{"add": forged}])).update(&Vec::<Booking>::new(), "Add Okafor.");
    assert!(run.await.is_err());
}

#[tokio::test]
async fn the_whole_result_meets_the_schema_and_the_validators() {
    let homeless = Booking {
        address: None,
        ..booking()
    };
    let half = changing(json!([{"address": {"city": "Braga"}}]))
        .update(&homeless, "Braga.")
        .await;
    assert!(
        half.unwrap_err().failed_attempts()[0]
            .problems
            .to_string()
            .contains("street")
    );

    let run = changing(json!([{"guests": 5}]))
        .update(&booking(), "Five.")
        .validate(|_, booking| {
            if booking.dishes[0].count > booking.guests {
                return Err(Retry::new("There is too much soup.").into());
            }
            Ok(booking)
        });
    assert!(run.await.is_err());
}

#[tokio::test]
async fn salvage_leaves_out_changes_and_never_what_the_record_had() {
    let changes = json!([{"name": "Nobody"}, {"guests": 7}, {"note": "Inside"}, {"dishes": {"remove": 9}}, {"id": []}]);
    let run = changing(changes)
        .update(&booking(), "Seven, inside.")
        .salvage();
    let run = run.validate(|_, booking| match booking.note.as_deref() {
        Some("Inside") => Err(Retry::at("/note", "It is full.").into()),
        _ => Ok(booking),
    });
    let answer = run.await.unwrap();
    assert_eq!(
        answer.output,
        Booking {
            guests: 7,
            ..booking()
        }
    );
    assert_eq!(dropped_paths(&answer)[1..], ["name", "dishes", "note"]);
    assert_eq!(edits(&answer), ["Set guests"]);
}

#[tokio::test]
async fn a_record_of_any_shape_can_be_changed() {
    let tree = schema(
        json!({"type": "object", "required": ["set"], "properties": {
            "set": {"type": "integer"},
            "label": {"type": "string"},
            "late": {"type": "boolean", "x-source": "cited"},
            "children": {"type": "array", "items": {"$ref": "#"}},
        }}),
    );
    let record = json!({"set": 1, "label": "top", "extra": "kept", "children": [{"set": 2}]});
    let changes = json!([
        {"label": null},
        {"late": {"quote": "is late", "value": true}},
        {"children": {"index": 0, "change": {"set": 3}}},
        {"children": {"index": 0, "change": {"children": {"add": {"set": 4}}}}},
    ]);
    let answer = changing(changes)
        .update_as(&tree, &record, "It is late.")
        .await
        .unwrap();
    let children = json!([{"set": 3, "children": [{"set": 4}]}]);
    assert_eq!(
        answer.output,
        json!({"set": 1, "extra": "kept", "late": true, "children": children})
    );
    assert_eq!(located(&answer, "It is late.", "/late"), "is late");

    let list = changing(json!([{"set": [3, 2, 1]}]))
        .update(&vec![1, 2, 3], "Reverse it.")
        .await
        .unwrap();

    assert_eq!(list.output, vec![3, 2, 1]);
    assert_eq!(list.changes[0].kind, EditKind::Set);
    assert_eq!(
        changing(json!([5]))
            .update(&4, "One more.")
            .await
            .unwrap()
            .output,
        5
    );
}

#[tokio::test]
async fn salvage_takes_neither_side_of_a_contradiction() {
    let cases = [
        json!([{"dishes": {"index": 0, "change": {"count": 5}}}, {"dishes": {"remove": 0}}]),
        json!([{"dishes": {"add": {"name": "cake", "count": 1}}}, {"dishes": {"set": []}}]),
    ];
    for changes in cases {
        let answer = changing(changes)
            .update(&booking(), "Hm.")
            .salvage()
            .await
            .unwrap();

        assert_eq!(answer.output, booking());
        assert_eq!(answer.dropped.len(), 2);
    }
}

#[tokio::test]
async fn replacing_a_value_never_resets_a_hidden_field() {
    #[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
    #[serde(tag = "kind")]
    enum Payment {
        Card {
            holder: String,
            #[schemars(skip)]
            #[serde(default)]
            id: u32,
        },
        Cash,
    }
    let card = |holder: &str| Payment::Card {
        holder: holder.into(),
        id: 4,
    };
    let new = json!({"kind": "Card", "holder": "Bo"});
    let answer = changing(json!([new]))
        .update(&card("Ann"), "It is Bo's.")
        .await
        .unwrap();
    assert_eq!(answer.output, card("Bo"));
    assert!(
        changing(json!([{"set": [new]}]))
            .update(&vec![card("Ann")], "It is Bo's.")
            .await
            .is_err()
    );
}

#[tokio::test]
async fn a_record_that_json_would_change_is_refused() {
    #[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
    struct Quota {
        owner: String,
        limits: BTreeMap<String, Vec<Option<f64>>>,
        note: Option<Option<String>>,
    }
    let quota = |owner: &str, limit, note| Quota {
        owner: owner.into(),
        limits: BTreeMap::from([("disk".into(), vec![None, Some(limit)])]),
        note,
    };
    let update = async |record: Quota| {
        changing(json!([{"owner": "Bo"}]))
            .update(&record, "It is Bo's.")
            .await
    };

    for record in [
        quota("Ann", f64::INFINITY, None),
        quota("Ann", f64::NAN, None),
        quota("Ann", 1.5, Some(None)),
    ] {
        assert_eq!(update(record).await.unwrap_err().code(), "CONFIG");
    }
    let note = || Some(Some("trial".to_owned()));
    let answer = update(quota("Ann", 1.5, note())).await.unwrap();
    assert_eq!(answer.output, quota("Bo", 1.5, note()));
}
