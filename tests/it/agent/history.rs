//! The messages of a run, as they are saved and sent again.

use formwork::model::{Attachment, Message, Reply};
use formwork::{Event, MockModel};

use super::*;

#[tokio::test]
async fn saved_messages_continue_a_conversation() {
    let mock = MockModel::new()
        .tool_call("double", 2)
        .answer(ada())
        .text("She is 36.");
    let first = agent(&mock)
        .tool(double())
        .run::<Person>("Who?")
        .attach(Attachment::bytes("image/png", "png"))
        .await
        .unwrap();
    let loaded: Vec<Message> =
        serde_json::from_str(&serde_json::to_string(&first.messages).unwrap()).unwrap();

    let second = agent(&mock)
        .run::<String>("How old?")
        .history(loaded)
        .await
        .unwrap();

    assert_eq!(
        mock.requests()[2].messages,
        [first.messages, vec![Message::user("How old?")]].concat()
    );
    assert_eq!(second.usage.requests, 1);
    assert_valid_history(&second.messages);
}

#[test]
fn the_first_stored_form_opens_whole() {
    let stored = include_str!("../stored/messages-1.json");
    let messages: Vec<Message> = serde_json::from_str(stored).unwrap();
    assert_eq!(
        json!(messages),
        serde_json::from_str::<Value>(stored).unwrap()
    );
}

#[tokio::test]
async fn missing_and_repeated_ids_are_replaced_the_same_way_each_time() {
    let mut reply = calls("double", [0, 1, 2]);
    reply.turn.tool_calls[0].id = "same".into();
    reply.turn.tool_calls[1].id = "same".into();
    let answer = agent(&MockModel::new().reply(reply).text("Done."))
        .tool(double())
        .run::<String>("Go.")
        .await
        .unwrap();
    let Message::Assistant(turn) = &answer.messages[1] else {
        panic!("no turn")
    };
    let ids: Vec<_> = turn.tool_calls.iter().map(|call| &call.id).collect();
    assert_eq!(ids, ["same", "m0001c001", "m0001c002"]);
}

#[tokio::test]
async fn a_history_with_a_call_or_a_result_missing_is_never_sent() {
    let mock = MockModel::new().tool_call("double", 2).text("Four.");
    let agent = agent(&mock).tool(double());
    let whole = agent.run::<String>("Go.").await.unwrap().messages;
    let cases: [(&[usize], _); 4] = [
        (&[2, 3], "message 0 of the history is the result of no call"),
        (
            &[0, 1, 2, 2],
            "message 3 of the history is the result of no call",
        ),
        (
            &[0, 1],
            "message 1 of the history has a call with no result",
        ),
        (
            &[0, 1, 3],
            "message 1 of the history has a call with no result",
        ),
    ];
    for (kept, why) in cases {
        for prompt in ["", "And now?"] {
            let history = kept.iter().map(|&index| whole[index].clone());
            let error = agent
                .run::<String>(prompt)
                .history(history)
                .await
                .unwrap_err();
            assert_eq!(error.code(), "CONFIG");
            assert!(error.to_string().starts_with(why), "{error}");
        }
    }
    assert_eq!(mock.requests().len(), 2);
}

#[tokio::test]
async fn a_failed_run_can_be_taken_up_from_its_messages() {
    let mock = native().answer(bad()).answer(ada());
    let agent = agent(&mock).max_attempts(1);
    let error = agent.run::<Person>("Who?").await.unwrap_err();

    agent
        .run::<Person>("")
        .history(error.messages().to_vec())
        .await
        .unwrap();

    assert!(last_sent(&mock).starts_with("Error: age: found -4"));
}

#[tokio::test]
async fn answers_and_events_can_be_stored_and_sent() {
    let call = Reply::text("Hm.").with_tool_call("double", 2);
    let mock = MockModel::new()
        .reply(call)
        .answer(bad())
        .answer(json!({"name": "Ada", "age": "36"}));
    let run = agent(&mock).tool(double()).run::<Person>("Who?");
    let events = events_of(run).await;

    let loaded: Vec<Event<Person>> = serde_json::from_str(&json!(events).to_string()).unwrap();

    assert_eq!(format!("{loaded:?}"), format!("{events:?}"));
    assert_eq!(json!(events[0]), json!({"type": "text", "data": "Hm."}));
    assert_eq!(json!(events.last())["data"]["output"], good());
}
