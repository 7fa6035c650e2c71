//! Limits on steps, tokens, cost and time.

use std::time::Duration;

use formwork::model::{ChatModel, Finish, ModelError, Reply, Request, Usage};
use formwork::{Context, MockModel, ResponseFormat, Tool};

use super::*;

/// An agent whose model calls a tool for ever, at 15 tokens and this cost a call.
fn busy(cost: Option<f64>) -> Agent {
    let mut usage = Usage::new(10, 5);
    usage.cost = cost;
    let call = calls("double", [1]).with_usage(usage);
    Agent::new(MockModel::new().respond(move |_| Ok(call.clone()))).tool(double())
}

#[tokio::test]
async fn each_limit_stops_a_run_and_starts_afresh_for_the_next() {
    let cases = [
        (busy(None), "STRUCTURED_NO_MATCH", 20),
        (
            busy(None)
                .response_format(ResponseFormat::Text)
                .max_steps(2),
            "STRUCTURED_NO_MATCH",
            2,
        ),
        (busy(None).max_total_tokens(40), "BUDGET_EXCEEDED", 3),
        (busy(Some(0.25)).max_cost(1.0), "BUDGET_EXCEEDED", 4),
        (busy(Some(0.25)).max_cost(0.0), "BUDGET_EXCEEDED", 0),
        (busy(None).max_cost(1.0), "CONFIG", 1),
    ];
    for (agent, code, requests) in cases {
        for _ in 0..2 {
            let error = agent.run::<Person>("Go.").await.unwrap_err();
            assert_eq!(error.code(), code, "{error}");
            assert_eq!(error.usage().requests, requests, "{error}");
            assert_valid_history(error.messages());
        }
    }
}

#[tokio::test]
async fn steps_that_run_out_on_a_failed_answer_give_the_strategys_code() {
    let error = agent(&native().answer(bad()))
        .max_steps(1)
        .run::<Person>("Go.")
        .await
        .unwrap_err();
    assert_eq!(error.code(), "STRUCTURED_INVALID");
}

#[tokio::test]
async fn a_good_answer_that_reaches_a_ceiling_is_kept() {
    let answer = agent(&native().answer(ada()))
        .max_total_tokens(1)
        .run::<Person>("Go.")
        .await
        .unwrap();
    assert_eq!(answer.output, ada());
}

#[tokio::test(start_paused = true)]
async fn a_deadline_keeps_what_was_paid_for() {
    let stall = Tool::new("stall", "Never ends.", async |(): ()| {
        Ok(std::future::pending::<u8>().await)
    });
    let agent = agent(&MockModel::new().tool_call("stall", ()))
        .tool(stall)
        .deadline(Duration::from_secs(5));
    let error = agent.run::<Person>("Go.").await.unwrap_err();
    assert_eq!(error.code(), "DEADLINE_EXCEEDED");
    assert_eq!(error.usage().requests, 1);
    assert_eq!(error.messages().len(), 3);
    assert_valid_history(error.messages());
}

#[test]
fn an_unknown_cost_stays_unknown() {
    let mut priced = Usage::new(1, 1);
    let mut total = Usage::default();
    priced.cost = Some(0.5);
    total += priced;
    total += priced;
    assert_eq!(total.cost, Some(1.0));
    total += Usage::new(1, 1);
    total += priced;
    assert_eq!(total.cost, None);
    assert_eq!(total.requests, 4);
}

#[test]
fn an_error_is_one_pointer_wide() {
    assert_eq!(size_of::<formwork::StructuredError>(), size_of::<usize>());
}

/// An agent with a tool that runs [`busy`] on its account, and passes on its error or does not.
fn delegating(passes_errors_on: bool) -> Agent {
    let helper = busy(Some(0.25)).max_steps(4);
    let delegate =
        async move |cx: &Context, (): ()| match helper.run::<Person>("Go.").charge_to(cx).await {
            Err(error) if passes_errors_on => Err(error.into()),
            _ => Ok("Tried."),
        };
    let mut usage = Usage::new(1, 1);
    usage.cost = Some(0.0);
    let call = Reply::default()
        .with_tool_call("delegate", "")
        .with_usage(usage);
    let mock = MockModel::new()
        .reply(call)
        .reply(Reply::text("Done.").with_usage(usage));
    agent(&mock).tool(Tool::new("delegate", "Asks for help.", delegate))
}

#[tokio::test]
async fn a_run_that_is_charged_to_another_counts_in_its_usage() {
    let usage = delegating(false).run::<String>("Go.").await.unwrap().usage;
    assert_eq!(usage.requests, 6);
    assert_eq!(usage.total_tokens(), 64);
    assert_eq!(usage.cost, Some(1.0));
}

#[tokio::test]
async fn a_run_that_is_charged_to_another_stops_at_its_ceilings() {
    for passes_errors_on in [false, true] {
        let agents = [
            delegating(passes_errors_on).max_total_tokens(30),
            delegating(passes_errors_on).max_cost(0.5),
        ];
        for agent in agents {
            let error = agent.run::<String>("Go.").await.unwrap_err();
            assert_eq!(error.code(), "BUDGET_EXCEEDED");
            assert_eq!(error.usage().requests, 3);
        }
    }
}

/// Its malformed replies come with no usage, as they do from Groq.
struct Unreadable(MockModel);

#[formwork::async_trait]
impl ChatModel for Unreadable {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        let mut reply = self.0.chat(request).await?;
        match reply.finish {
            Finish::Malformed(_) => reply.usage = Usage::default(),
            _ => reply.usage.cost = Some(0.001),
        }
        Ok(reply)
    }
}

#[tokio::test]
async fn a_broken_reply_without_usage_is_estimated() {
    let run = |ceiling| {
        let broken =
            Reply::text("x".repeat(4000)).with_finish(Finish::Malformed("No JSON.".into()));
        let model = Unreadable(MockModel::new().reply(broken).answer(ada()));
        Agent::new(model)
            .max_cost(1.0)
            .max_total_tokens(ceiling)
            .run::<Person>("Go.")
    };
    let usage = run(100_000).await.unwrap().usage;
    assert!(usage.output_tokens > 1000, "{usage:?}");
    assert!(usage.cost.is_none(), "{usage:?}");
    assert_eq!(run(1000).await.unwrap_err().code(), "BUDGET_EXCEEDED");
}
