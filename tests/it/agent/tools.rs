//! Calls of tools, and what the model is told of them.

use std::error::Error;
use std::time::Duration;

use formwork::model::{Attachment, Reply};
use formwork::{Context, MockModel, Rejection, Retry, Tool};

use super::*;
use crate::overlap::Overlap;

#[tokio::test(start_paused = true)]
async fn calls_run_together_up_to_the_limit_and_keep_their_order() {
    let overlap = Overlap::default();
    let shared = overlap.clone();
    let wait = Tool::new("wait", "Waits.", async move |seconds: u64| {
        shared.sleep(Duration::from_secs(seconds)).await;
        Ok(seconds)
    });
    let mock = MockModel::new()
        .reply(calls("wait", [9, 1, 5, 2, 3]))
        .answer(ada());
    let answer = agent(&mock)
        .tool(wait)
        .max_concurrent_tools(3)
        .run::<Person>("Go.")
        .await
        .unwrap();
    assert_eq!(texts(&answer.messages)[2..7], ["9", "1", "5", "2", "3"]);
    assert_eq!(overlap.most(), 3);
    assert_eq!(answer.attempts, 1);
    assert_valid_history(&answer.messages);
}

#[tokio::test]
async fn what_the_model_can_mend_goes_back_to_it() {
    let picky = Tool::new("picky", "Refuses.", async |(): ()| {
        Err::<(), _>(Retry::new("Not now.").into())
    });
    let greet = Tool::new("greet", "Greets.", async |person: Person| {
        Ok(format!("Hi \"{}\" {}", person.name, person.age))
    });
    let reply = Reply::default()
        .with_tool_call("greet", "{Name: 'Bo', age: '3'}")
        .with_tool_call("greet", bad())
        .with_tool_call("picky", "")
        .with_tool_call("gone", "{}");
    let answer = agent(&MockModel::new().reply(reply).answer(ada()))
        .tool(greet)
        .tool(picky)
        .run::<Person>("Go.")
        .await
        .unwrap();
    let expected = [
        r#"Hi "Bo" 3"#,
        r#"Error: invalid "greet": age: found -4, expected at least 0. Fix the arguments and call again."#,
        "Not now.",
        r#"Error: there is no tool named "gone". The tools are "greet", "picky", "structured_response"."#,
    ];
    assert_eq!(texts(&answer.messages)[2..6], expected);
    assert_eq!(answer.attempts, 1);
}

#[tokio::test]
async fn any_other_error_ends_the_run_and_is_its_source() {
    async fn read(number: u64) -> Result<u64, Rejection> {
        if number == 2 {
            Err(std::io::Error::other("disk gone"))?
        } else {
            Ok(number)
        }
    }
    let agent = agent(&MockModel::new().reply(calls("read", [1, 2, 3])))
        .tool(Tool::new("read", "Reads.", read));
    let error = agent
        .max_concurrent_tools(1)
        .run::<Person>("Go.")
        .await
        .unwrap_err();
    assert_eq!(error.code(), "TOOL_FAILED");
    assert_eq!(error.to_string(), r#"the tool "read" failed"#);
    assert!(error.source().unwrap().is::<std::io::Error>());
    assert_eq!(error.messages()[2].text(), "1");
    assert_valid_history(error.messages());
}

#[tokio::test]
async fn an_answer_beside_calls_is_not_accepted_until_they_have_run() {
    let beside = |answer| {
        Reply::default()
            .with_tool_call("double", 4)
            .with_tool_call(ANSWER, answer)
    };
    let too_soon = json!({"name": "Too soon", "age": 1});
    let mock = MockModel::new()
        .reply(beside(bad()))
        .reply(beside(too_soon))
        .answer(ada());
    let agent = agent(&mock).tool(double()).max_attempts(2);
    let answer = agent.run::<Person>("Go.").await.unwrap();

    let texts = texts(&answer.messages);
    assert_eq!(texts[2], "8");
    assert_eq!(texts[5], "8");
    assert!(texts[6].starts_with("Not accepted"));
    assert_eq!(answer.output, ada());
    assert_eq!(answer.attempts, 2);
    assert_valid_history(&answer.messages);
}

#[tokio::test]
async fn tools_see_the_state_of_their_own_run() {
    let mock = MockModel::new().respond(|request| {
        Ok(match request.messages.len() {
            1 => Reply::default()
                .with_tool_call("whose", "{}")
                .with_tool_call("step", "{}"),
            _ => Reply::text(texts(&request.messages)[2..].join(" ")),
        })
    });
    let agent = agent(&mock)
        .tool(Tool::new(
            "step",
            "The step.",
            async |cx: &Context, (): ()| Ok(cx.step),
        ))
        .needs::<String>()
        .tool(Tool::from_schema(
            "whose",
            "The user.",
            json!({"type": "object"}),
            async |cx: &Context<String>, _: Value| Ok(cx.deps.clone()),
        ));
    let runs = ["ann", "bo"]
        .map(|user| tokio::spawn(agent.with(user.into()).run::<String>("Go.").into_future()));
    for (run, expected) in runs.into_iter().zip(["ann 1", "bo 1"]) {
        assert_eq!(run.await.unwrap().unwrap().output, expected);
    }
}

#[tokio::test]
async fn mistakes_are_named_before_any_call() {
    let mock = MockModel::new();
    let named = |name: &str| Tool::new(name, "", async |(): ()| Ok(()));
    let broken = Tool::from_schema(
        "find",
        "",
        json!({"properties": {"a": {"type": 1}}}),
        async |_: Value| Ok(()),
    );
    let cases = [
        (
            agent(&mock).tool(double()).tool(double()),
            r#"two tools are named "double""#,
        ),
        (
            agent(&mock).tool(named("look up")),
            r#"the tool name "look up" must be"#,
        ),
        (
            agent(&mock).tool(named(ANSWER)),
            "a tool and the output are both named",
        ),
        (
            agent(&mock).tool(broken),
            r#"the tool "find" has an invalid schema at #/properties/a/type"#,
        ),
        (
            agent(&mock).max_attempts(0),
            "`max_attempts` must be at least 1",
        ),
        (agent(&mock).temperature(f64::NAN), "`temperature` must be"),
    ];
    for (agent, expected) in cases {
        let error = agent.run::<Person>("Go.").await.unwrap_err();
        assert_eq!(error.code(), "CONFIG");
        assert!(error.to_string().starts_with(expected), "{error}");
    }
    assert!(mock.requests().is_empty());
}

#[tokio::test(start_paused = true)]
async fn after_a_failure_started_calls_are_finished_and_no_more_begin() {
    let work = Tool::new("work", "Works.", async |seconds: u64| {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        match seconds {
            1 => Err(std::io::Error::other("disk gone").into()),
            _ => Ok("Done."),
        }
    });
    let run = |agent: Agent| {
        agent
            .tool(work.clone())
            .max_concurrent_tools(2)
            .run::<Person>("Go.")
    };
    let states = |messages: &[Message]| -> Vec<String> {
        let results = texts(messages).into_iter().skip(2);
        results
            .map(|text| text.split(':').next().unwrap().into())
            .collect()
    };

    let failing = agent(&MockModel::new().reply(calls("work", [9, 1, 2])));
    let error = run(failing).await.unwrap_err();
    assert_eq!(error.code(), "TOOL_FAILED");
    assert_eq!(states(error.messages()), ["Done.", "Failed", "Not run"]);

    let slow = agent(&MockModel::new().reply(calls("work", [9, 2, 9, 2])));
    let error = run(slow.deadline(Duration::from_secs(5)))
        .await
        .unwrap_err();
    assert_eq!(
        states(error.messages()),
        ["Interrupted", "Done.", "Interrupted", "Not run"]
    );
}

#[tokio::test]
async fn attachments_anywhere_in_a_result_are_sent_as_such() {
    #[derive(Serialize)]
    struct Page {
        title: &'static str,
        scans: Vec<Attachment>,
    }

    let image = || Attachment::bytes("image/png", "png");
    let pdf = || Attachment::url("application/pdf", "https://example.com/a.pdf");
    let page = async move |(): ()| {
        Ok(Page {
            title: "Home",
            scans: vec![image(), pdf()],
        })
    };
    let calls = Reply::default()
        .with_tool_call("shot", "")
        .with_tool_call("page", "");
    let agent = agent(&MockModel::new().reply(calls).text("Seen."))
        .tool(Tool::new("shot", "A screenshot.", async move |(): ()| {
            Ok(image())
        }))
        .tool(Tool::new("page", "A page.", page));

    let messages = agent.run::<String>("Go.").await.unwrap().messages;

    let page = r#"{"title":"Home","scans":["[attachment 1]","[attachment 2]"]}"#;
    assert_eq!(texts(&messages)[2..4], ["[attachment 1]", page]);
    assert_eq!(messages[2].attachments(), [image()]);
    assert_eq!(messages[3].attachments(), [image(), pdf()]);
    assert_eq!(
        serde_json::from_value::<Vec<Message>>(json!(messages)).unwrap(),
        messages
    );
}

#[tokio::test]
async fn a_string_for_an_error_is_a_hint() {
    let find = async |order: u32| match order {
        1 => Err::<(), Rejection>("Use the long number.".into()),
        _ => Err(format!("There is no order {order}.").into()),
    };
    let mock = MockModel::new().reply(calls("find", [1, 2])).text("Sorry.");
    let run = agent(&mock)
        .tool(Tool::new("find", "Finds.", find))
        .run::<String>("Go.");
    let messages = run.await.unwrap().messages;
    assert_eq!(
        texts(&messages)[2..4],
        ["Use the long number.", "There is no order 2."]
    );
}

#[tokio::test]
async fn a_schema_that_would_not_be_enforced_is_sent_whole() {
    let mock = MockModel::new().answer(ada()).with_capabilities(|can| {
        can.dialect = formwork::Dialect::Anthropic;
        can.enforces_tools = false;
    });
    let count = async |counts: std::collections::BTreeMap<String, u8>| Ok(counts.len());
    let agent = agent(&mock).tool(Tool::new("count", "Counts.", count));
    agent.run::<Person>("Go.").await.unwrap();

    let tools = mock.requests().remove(0).tools;
    assert_eq!(
        tools[0].parameters.as_value()["additionalProperties"]["maximum"],
        255
    );
    assert!(tools[1].parameters.is_strict());
}
