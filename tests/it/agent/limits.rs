use std::time::Duration;

use formwork::model::{Reply, Usage};
use formwork::{MockModel, ResponseFormat, Tool};

use super::*;

/// It calls a tool for ever, at 15 tokens and this cost a call.
fn busy(cost: Option<f64>) -> Agent {
    let mut usage = Usage::new(10, 5);
    usage.cost = cost;
    Agent::new(MockModel::new().respond(move |_| {
        Ok(Reply::default()
            .with_tool_call("double", 1)
            .with_usage(usage))
    }))
    .tool(double())
}

#[tokio::test]
async fn each_limit_stops_the_run_and_starts_afresh() {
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
            assert_eq!(
                (error.code(), error.usage().requests),
                (code, requests),
                "{error}"
            );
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
    assert_eq!(
        agent(&native().answer(ada()))
            .max_total_tokens(1)
            .run::<Person>("Go.")
            .await
            .unwrap()
            .output,
        ada()
    );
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
    assert_eq!(
        (error.code(), error.usage().requests, error.messages().len()),
        ("DEADLINE_EXCEEDED", 1, 3)
    );
    assert_valid_history(error.messages());
}

#[test]
fn an_unknown_cost_stays_unknown() {
    let (mut priced, mut total) = (Usage::new(1, 1), Usage::default());
    priced.cost = Some(0.5);
    total += priced;
    total += priced;
    assert_eq!(total.cost, Some(1.0));
    total += Usage::new(1, 1);
    total += priced;
    assert_eq!((total.cost, total.requests), (None, 4));
}

#[test]
fn an_error_is_one_pointer_wide() {
    assert_eq!(size_of::<formwork::StructuredError>(), size_of::<usize>());
}
