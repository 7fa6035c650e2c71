//! Runs that wait for approval, and are resumed.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use formwork::model::{Attachment, Reply, Usage};
use formwork::{Context, Dialect, ErrorKind, Event, Paused, Retry, Schema, StructuredError};
use futures_util::StreamExt;

use super::*;

#[derive(Deserialize, JsonSchema)]
struct Refund {
    #[schemars(range(max = 100))]
    euros: u32,
}

/// The calls that have run, as `id name`.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn push(&self, cx: &Context, what: &str) {
        let id = cx.call_id.as_deref().unwrap();
        self.0.lock().unwrap().push(format!("{id} {what}"));
    }

    fn lines(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// An agent that can look an order up, and with approval refund it.
    fn agent(&self, mock: &MockModel) -> Agent {
        let log = self.clone();
        let look_up = async move |cx: &Context, (): ()| {
            log.push(cx, "look_up");
            Ok("Found.")
        };
        let log = self.clone();
        let refund = async move |cx: &Context, refund: Refund| {
            log.push(cx, &format!("refund {}", refund.euros));
            Ok("Refunded.")
        };
        agent(mock)
            .tool(Tool::new("look_up", "Finds the order.", look_up))
            .tool(Tool::new("refund", "Refunds it.", refund).needs_approval())
    }
}

fn refund(euros: u32) -> MockModel {
    MockModel::new().tool_call("refund", json!({"euros": euros}))
}

/// The paused run, as another process would have it.
#[track_caller]
fn reloaded(error: &StructuredError) -> Paused {
    assert_valid_history(error.messages());
    let stored = serde_json::to_string(error.paused().expect("a paused run")).unwrap();
    serde_json::from_str(&stored).unwrap()
}

async fn approved(agent: &Agent) -> Paused {
    let mut paused = reloaded(&agent.run::<Person>("Go.").await.unwrap_err());
    assert!(paused.approve(&paused.calls()[0].id));
    paused
}

#[tokio::test]
async fn a_run_goes_on_in_another_agent_where_it_stopped() {
    let log = Log::default();
    let calls = Reply::default()
        .with_tool_call("refund", "{euros: '30'}")
        .with_tool_call("look_up", "{}");
    let first = MockModel::new().answer(bad()).reply(calls);
    let run = log.agent(&first).run::<Person>("Go.").output_name("person");
    let run = run.instructions("Be kind.").example("Who?", &ada());
    let error = run.await.unwrap_err();
    assert_eq!(error.code(), "PAUSED");
    assert!(!error.is_retryable());
    assert_eq!(log.lines(), ["m0003c001 look_up"]);

    let mut paused = reloaded(&error);
    let [call] = &paused.calls()[..] else {
        panic!("{paused:?}")
    };
    assert_eq!(call.name, "refund");
    assert_eq!(call.arguments, r#"{"euros":30}"#);
    assert!(!paused.approve("m0003c001"));
    assert!(paused.approve(&call.id));
    let second = MockModel::new().answer(ada());
    let answer = log.agent(&second).resume::<Person>(paused).await.unwrap();

    assert_eq!(log.lines(), ["m0003c001 look_up", "m0003c000 refund 30"]);
    assert_eq!(answer.attempts, 2);
    assert_eq!(answer.usage.requests, 3);
    assert_eq!(texts(&answer.messages)[4..6], ["Refunded.", "Found."]);
    let before = &first.requests()[1];
    let after = &second.requests()[0];
    assert!(after.messages.starts_with(&before.messages));
    assert_eq!(after.system, before.system);
    assert_eq!(json!(after.tools), json!(before.tools));
}

#[tokio::test]
async fn arguments_that_do_not_pass_are_corrected_before_anyone_is_asked() {
    let mock = refund(5000).tool_call("refund", json!({"euros": 50}));
    let error = Log::default()
        .agent(&mock)
        .run::<Person>("Go.")
        .await
        .unwrap_err();
    assert_eq!(reloaded(&error).calls()[0].arguments, r#"{"euros":50}"#);
}

#[tokio::test]
async fn each_call_is_approved_denied_or_answered_and_the_run_can_be_streamed() {
    let log = Log::default();
    let calls = calls("refund", [1, 2, 3].map(|euros| json!({"euros": euros})));
    let agent = log.agent(&MockModel::new().reply(calls).answer(ada()));
    let mut events: Vec<_> = agent.run::<Person>("Go.").stream().collect().await;
    let mut paused = reloaded(&events.pop().unwrap().unwrap_err());
    assert!(events.is_empty(), "{events:?}");

    let ids: Vec<_> = paused.calls().into_iter().map(|call| call.id).collect();
    let receipt = Attachment::bytes("image/png", "png");
    paused.approve(&ids[0]);
    paused.deny(&ids[0], "Too late.");
    paused.answer(&ids[1], ("Paid by hand.", &receipt));
    paused.approve(&ids[2]);
    let paused = serde_json::from_value(json!(paused)).unwrap();
    let events = events_of(agent.resume::<Person>(paused)).await;

    let answer = final_answer(&events);
    let expected = [
        "Not run: the call was denied. Too late.",
        r#"["Paid by hand.","[attachment 1]"]"#,
        "Refunded.",
    ];
    assert_eq!(texts(&answer.messages)[2..5], expected);
    assert_eq!(answer.messages[3].attachments(), [receipt]);
    assert_eq!(log.lines(), ["m0001c002 refund 3"]);
    let results = events
        .iter()
        .filter(|event| matches!(event, Event::ToolResult(_)));
    assert_eq!(results.count(), 3);
}

#[tokio::test]
async fn a_resume_that_cannot_start_says_why_and_loses_nothing() {
    let log = Log::default();
    let mock = refund(30).answer(ada());
    let agent = log.agent(&mock);
    let undecided = reloaded(&agent.run::<Person>("Go.").await.unwrap_err());
    let mut paused = undecided.clone();
    paused.approve("m0001c000");

    let without_tools = Agent::new(mock.clone());
    let history = [Message::user("Earlier.")];
    let cases = [
        (
            agent.resume::<Person>(undecided.clone()).await.err(),
            &undecided,
            "is undecided",
        ),
        (
            agent.resume::<bool>(paused.clone()).await.err(),
            &paused,
            "another type",
        ),
        (
            agent.resume::<String>(paused.clone()).await.err(),
            &paused,
            "another type",
        ),
        (
            without_tools.resume::<Person>(paused.clone()).await.err(),
            &paused,
            "no such tool",
        ),
        (
            agent
                .resume::<Person>(paused.clone())
                .history(history)
                .await
                .err(),
            &paused,
            "`history`",
        ),
    ];
    for (error, given, why) in cases {
        let error = error.unwrap();
        assert_eq!(error.code(), "CONFIG");
        assert!(error.to_string().contains(why), "{error}");
        assert_eq!(json!(reloaded(&error)), json!(given));
    }
    assert!(log.lines().is_empty());
    assert!(agent.resume::<Person>(paused).await.is_ok());
}

#[tokio::test]
async fn new_descriptions_and_a_new_model_do_not_keep_a_run_from_resuming() {
    let log = Log::default();
    let schema = |description| {
        Schema::from_value(json!({"type": "integer", "description": description})).unwrap()
    };
    let first = log
        .agent(&MockModel::new().text("No."))
        .max_attempts(1)
        .escalate_to(refund(30));
    let mut paused = reloaded(&first.run_as(&schema("Old"), "Go.").await.unwrap_err());
    paused.approve(&paused.calls()[0].id);

    let model = speaking(Dialect::OpenAi);
    let answer = log
        .agent(&model.answer(30))
        .resume_as(&schema("New"), paused)
        .await;
    assert_eq!(answer.unwrap().output, 30);
}

#[tokio::test]
async fn limits_and_validators_hold_after_a_resume() {
    let log = Log::default();
    let call = Reply::default().with_tool_call("refund", json!({"euros": 1}));
    let mock = || {
        let call = call.clone().with_usage(Usage::new(60, 0));
        MockModel::new()
            .reply(call)
            .respond(|request| Ok(Reply::answer(request, good()).with_usage(Usage::new(60, 0))))
    };
    let cases = [
        (log.agent(&mock()).max_total_tokens(100), "BUDGET_EXCEEDED"),
        (log.agent(&mock()).max_steps(2), "STRUCTURED_NO_MATCH"),
    ];
    for (agent, code) in cases {
        let run = agent.resume::<Person>(approved(&agent).await);
        let error = run
            .validate(|_, _| Err(Retry::new("No.").into()))
            .await
            .unwrap_err();
        assert_eq!(error.code(), code);
        assert_eq!(error.usage().input_tokens, 120);
    }
}

#[tokio::test]
async fn after_an_outage_a_resumed_run_goes_on_without_its_tools_running_again() {
    let log = Log::default();
    let agent = log.agent(
        &refund(30)
            .error(ErrorKind::Unavailable, "Down.")
            .answer(ada()),
    );
    let error = agent
        .resume::<Person>(approved(&agent).await)
        .await
        .unwrap_err();
    assert_eq!(error.code(), "UNAVAILABLE");

    let answer = agent.resume::<Person>(reloaded(&error)).await.unwrap();
    assert_eq!(answer.output, ada());
    assert_eq!(log.lines().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn after_its_deadline_a_resumed_run_repeats_only_the_call_that_was_interrupted() {
    let log = Log::default();
    let waits = log.clone();
    let wait = async move |cx: &Context, (): ()| {
        waits.push(cx, "wait");
        tokio::time::sleep(Duration::from_secs(9)).await;
        Ok("Waited.")
    };
    let calls = Reply::default()
        .with_tool_call("refund", json!({"euros": 1}))
        .with_tool_call("wait", "");
    let agent = log.agent(&MockModel::new().reply(calls).answer(ada()));
    let agent = agent.tool(Tool::new("wait", "Waits.", wait).needs_approval());
    let mut paused = approved(&agent).await;
    paused.approve("m0001c001");
    let hurried = agent.clone().deadline(Duration::from_secs(5));
    let error = hurried.resume::<Person>(paused).await.unwrap_err();

    agent.resume::<Person>(reloaded(&error)).await.unwrap();

    assert_eq!(
        log.lines(),
        ["m0001c000 refund 1", "m0001c001 wait", "m0001c001 wait"]
    );
}

#[tokio::test]
async fn an_approval_fits_no_later_call_even_if_the_vendor_repeats_its_id() {
    let mut call = Reply::default().with_tool_call("refund", json!({"euros": 1}));
    call.turn.tool_calls[0].id = "call_0".into();
    let agent = Log::default().agent(&MockModel::new().reply(call.clone()).reply(call));
    let error = agent
        .resume::<Person>(approved(&agent).await)
        .await
        .unwrap_err();
    assert_eq!(error.code(), "PAUSED");
    assert!(!reloaded(&error).approve("call_0"));
}

#[tokio::test]
async fn a_paused_run_prints_no_content() {
    let error = Log::default()
        .agent(&refund(77))
        .run::<Person>("A secret.")
        .await
        .unwrap_err();
    let printed = format!("{error} {error:?} {:?}", error.paused());
    assert!(printed.contains("refund"));
    assert!(!printed.contains("secret"));
    assert!(!printed.contains("77"));
}

#[tokio::test]
async fn the_first_stored_form_resumes() {
    let stored = include_str!("../stored/paused-1.json");
    let mut paused: Paused = serde_json::from_str(stored).unwrap();
    paused.approve(&paused.calls()[0].id);
    let log = Log::default();
    let mock = MockModel::new().answer(ada());

    let answer = log.agent(&mock).resume::<Person>(paused).await.unwrap();

    assert_eq!(log.lines(), ["m0003c000 refund 30"]);
    assert_eq!(answer.attempts, 2);
    assert_eq!(answer.usage.requests, 3);
    assert_eq!(texts(&answer.messages)[4..6], ["Refunded.", "Found."]);
    assert_eq!(mock.requests()[0].system.as_deref(), Some("Be kind."));
    assert_eq!(mock.requests()[0].messages[0].text(), "Who?");
}

#[test]
fn a_later_stored_form_is_refused() {
    let stored = include_str!("../stored/paused-1.json");
    let newer = stored.replace(r#""formwork_paused": 1"#, r#""formwork_paused": 2"#);
    let error = serde_json::from_str::<Paused>(&newer).unwrap_err();
    assert!(error.to_string().contains("needs a newer formwork"));
}
