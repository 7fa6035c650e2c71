//! The items of a list, streamed one by one.

use formwork::model::{Finish, Reply};
use formwork::{ItemEvent, MockModel};
use futures_util::StreamExt;

use super::*;

#[derive(Deserialize, JsonSchema)]
#[allow(dead_code)]
struct Team {
    people: Vec<Person>,
    others: Vec<Person>,
}

/// Whether the consumer calls `restart`, as it must to go on after a reset.
#[derive(Clone, Copy, PartialEq)]
enum OnReset {
    Restart,
    Ignore,
}

/// A word for each event: an item's name, `reset`, `done`, or an error's code.
async fn events(mock: MockModel, pointer: &str, on_reset: OnReset) -> Vec<String> {
    let stream = agent(&mock).run::<Team>("Who?").stream();
    let mut items = stream.items::<Person>(pointer);
    let mut words = Vec::new();
    while let Some(event) = items.next().await {
        words.push(match event {
            Ok(ItemEvent::Item(person)) => person.name,
            Ok(ItemEvent::Reset(_)) => "reset".into(),
            Ok(ItemEvent::Done(_)) => "done".into(),
            Err(error) => error.code().into(),
        });
        if on_reset == OnReset::Restart {
            items.restart();
        }
    }
    words
}

#[tokio::test]
async fn an_item_comes_as_soon_as_it_closes() {
    let cut = r#"{"others": [{"name": "Cy", "age": 1}], "people": [{"name": "Ada", "age": "36"}, {"name": "Bo", "age": 3}, {"na"#;
    let mock = native().reply(Reply::text(cut).with_finish(Finish::Length));
    let events = events(mock, "/people", OnReset::Restart).await;
    assert_eq!(events, ["Ada", "Bo", "TRUNCATED"]);
}

#[tokio::test]
async fn a_bad_item_is_never_given_and_a_reset_cannot_be_missed() {
    let mock = || {
        native()
            .answer(json!({"people": [ada(), bad(), ada()], "others": []}))
            .answer(json!({"people": [ada()], "others": []}))
    };
    assert_eq!(
        events(mock(), "/people", OnReset::Restart).await,
        ["Ada", "reset", "Ada", "done"]
    );
    assert_eq!(
        events(mock(), "/people", OnReset::Ignore).await,
        ["Ada", "reset", "CONFIG"]
    );
}

#[tokio::test]
async fn items_that_only_a_repair_reveals_come_before_the_end() {
    for reply in [
        json!({"People": [ada()], "others": []}),
        json!({"people": ada(), "others": []}),
    ] {
        assert_eq!(
            events(native().answer(reply), "people", OnReset::Restart).await,
            ["Ada", "done"]
        );
    }
    let digits = r#"{"people": [{"name": 1.10, "age": 1}], "others": []}"#;
    assert_eq!(
        events(native().text(digits), "/people", OnReset::Restart).await,
        ["1.10", "done"]
    );
}

#[tokio::test]
async fn a_pointer_to_no_list_is_a_mistake() {
    let mock = native();
    assert_eq!(
        events(mock.clone(), "/poeple", OnReset::Restart).await,
        ["CONFIG"]
    );
    assert!(mock.requests().is_empty());
}
