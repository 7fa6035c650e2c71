use formwork::MockModel;
use formwork::model::{Attachment, Message, Reply};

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
    let mut reply = (0..3).fold(Reply::default(), |reply, number| {
        reply.with_tool_call("double", number)
    });
    reply.turn.tool_calls[..2]
        .iter_mut()
        .for_each(|call| call.id = "same".into());
    let answer = agent(&MockModel::new().reply(reply).text("Done."))
        .tool(double())
        .run::<String>("Go.")
        .await
        .unwrap();
    let Message::Assistant(turn) = &answer.messages[1] else {
        panic!("no turn")
    };
    assert_eq!(
        turn.tool_calls
            .iter()
            .map(|call| &call.id)
            .collect::<Vec<_>>(),
        ["same", "m0001c001", "m0001c002"]
    );
}
