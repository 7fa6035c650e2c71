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

/// A word for each event.
async fn events(mock: MockModel, pointer: &str, restarts: bool) -> Vec<String> {
    let (mut items, mut words) = (
        agent(&mock)
            .run::<Team>("Who?")
            .stream()
            .items::<Person>(pointer),
        Vec::new(),
    );
    while let Some(event) = items.next().await {
        words.push(match event {
            Ok(ItemEvent::Item(person)) => person.name,
            Ok(ItemEvent::Reset(_)) => "reset".into(),
            Ok(ItemEvent::Done(_)) => "done".into(),
            Err(error) => error.code().into(),
        });
        if restarts {
            items.restart();
        }
    }
    words
}

#[tokio::test]
async fn an_item_comes_as_soon_as_it_closes() {
    let cut = r#"{"others": [{"name": "Cy", "age": 1}], "people": [{"name": "Ada", "age": "36"}, {"name": "Bo", "age": 3}, {"na"#;
    assert_eq!(
        events(
            native().reply(Reply::text(cut).with_finish(Finish::Length)),
            "/people",
            true
        )
        .await,
        ["Ada", "Bo", "TRUNCATED"]
    );
}

#[tokio::test]
async fn a_bad_item_is_never_given_and_a_reset_cannot_be_missed() {
    let mock = || {
        native()
            .answer(json!({"people": [ada(), bad(), ada()], "others": []}))
            .answer(json!({"people": [ada()], "others": []}))
    };
    assert_eq!(
        events(mock(), "/people", true).await,
        ["Ada", "reset", "Ada", "done"]
    );
    assert_eq!(
        events(mock(), "/people", false).await,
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
            events(native().answer(reply), "people", true).await,
            ["Ada", "done"]
        );
    }
    let digits = r#"{"people": [{"name": 1.10, "age": 1}], "others": []}"#;
    assert_eq!(
        events(native().text(digits), "/people", true).await,
        ["1.10", "done"]
    );
}

#[tokio::test]
async fn a_pointer_to_no_list_is_a_mistake() {
    let mock = native();
    assert_eq!(events(mock.clone(), "/poeple", true).await, ["CONFIG"]);
    assert!(mock.requests().is_empty());
}
