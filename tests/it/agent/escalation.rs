//! Runs that move on to a stronger model after bad answers.

use formwork::model::{Finish, Reply, Usage};
use formwork::{Reset, Strategy};

use super::*;

fn always(value: Value) -> MockModel {
    MockModel::new()
        .respond(move |request| Ok(Reply::answer(request, &value).with_usage(Usage::new(10, 1))))
}

#[tokio::test]
async fn each_model_gets_its_attempts_and_is_asked_in_its_own_way() {
    let small = always(bad());
    let medium = always(bad()).with_capabilities(|can| can.tools = false);
    let large = always(good()).with_capabilities(|can| can.native_schema = true);
    let agent = Agent::new(named("small", &small))
        .escalate_to(named("medium", &medium))
        .escalate_to(named("large", &large))
        .max_attempts(2);

    let answer = agent.run::<Person>("Who?").await.unwrap();

    assert_eq!(answer.model, "mock:large");
    assert_eq!(answer.strategy, Strategy::Provider);
    assert_eq!(answer.attempts, 5);
    assert_eq!(answer.usage.input_tokens, 50);
    let first_of_medium = medium.requests().remove(0);
    let told = first_of_medium.messages.last().unwrap().text();
    assert!(told.contains("age"));
    assert!(told.ends_with("Reply with corrected JSON only."));
    assert!(first_of_medium.tools.is_empty());
    assert!(first_of_medium.response_format.is_none());
    assert_valid_history(&answer.messages);
}

#[tokio::test]
async fn the_error_names_the_last_model_and_steps_span_them_all() {
    let agent = Agent::new(always(bad())).escalate_to(named("large", &always(bad())));
    let error = agent.run::<Person>("Who?").await.unwrap_err();
    assert_eq!(error.model(), Some("mock:large"));
    assert_eq!(error.strategy(), Some(Strategy::Tool));
    assert_eq!(error.failed_attempts().len(), 6);
    assert_eq!(error.usage().requests, 6);

    let error = agent.max_steps(4).run::<Person>("Who?").await.unwrap_err();
    assert_eq!(error.usage().requests, 4);
}

#[tokio::test]
async fn a_cut_off_reply_goes_to_the_next_model_but_a_refusal_does_not() {
    let cut = Reply::text(r#"{"name": "A"#).with_finish(Finish::Length);
    let refusal = Reply::default().with_finish(Finish::Refusal("No.".into()));
    let large = native().answer(ada());
    let agent = Agent::new(native().reply(cut).reply(refusal)).escalate_to(large.clone());

    let events = events_of(agent.run::<Person>("Who?")).await;
    assert!(
        events
            .iter()
            .any(|event| matches!(event, Event::Reset(Reset::Correction(_))))
    );
    let answer = final_answer(&events);
    assert_eq!(answer.failed_attempts[0].text, r#"{"name": "A"#);
    assert!(last_sent(&large).contains("cut off"));

    let error = agent.run::<Person>("Who?").await.unwrap_err();
    assert_eq!(error.code(), "REFUSED");
    assert_eq!(large.requests().len(), 1);
}

#[tokio::test]
async fn tools_that_have_run_do_not_run_again_for_the_next_model() {
    let small = MockModel::new().tool_call("double", 21).answer(bad());
    let large = MockModel::new().answer(ada());
    let agent = agent(&small)
        .tool(double())
        .max_attempts(1)
        .escalate_to(large.clone());
    agent.run::<Person>("Who?").await.unwrap();
    assert_eq!(large.requests()[0].messages[2].text(), "42");
}
