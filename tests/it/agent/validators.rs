//! The user's own rules for an answer.

use std::error::Error;

use formwork::{MockModel, Retry};

use super::*;

#[tokio::test]
async fn validators_run_in_order_and_the_first_retry_ends_the_attempt() {
    let mock = MockModel::new().tool_call("double", 1).answer(3).answer(4);
    let answer = agent(&mock)
        .tool(double())
        .needs::<u32>()
        .with(100)
        .run::<u32>("Pick.")
        .validate(|_, number| {
            if number % 2 == 0 {
                Ok(number * 10)
            } else {
                Err(Retry::new("Make it even.").into())
            }
        })
        .validate_async(async |cx, number| {
            tokio::task::yield_now().await;
            assert_eq!(cx.step, 3);
            assert_eq!(cx.attempt, 2);
            assert_eq!(cx.usage.requests, 3);
            Ok(number + cx.deps)
        })
        .await
        .unwrap();
    assert_eq!(answer.output, 140);
    assert_eq!(
        answer.failed_attempts[0].problems.to_string(),
        "Make it even."
    );
    assert_eq!(
        last_sent(&mock),
        r#"Error: invalid "structured_response": Make it even. Fix the arguments and call again."#
    );
}

#[tokio::test]
async fn an_error_in_a_validator_ends_the_run() {
    let run = agent(&MockModel::new().text("many")).run::<String>("How many?");
    let error = run
        .validate(|_, text| Ok(text.parse::<u8>()?.to_string()))
        .await
        .unwrap_err();
    assert_eq!(error.code(), "VALIDATOR_FAILED");
    assert_eq!(error.text(), "many");
    assert!(error.source().unwrap().is::<std::num::ParseIntError>());
}

#[tokio::test]
async fn an_anyhow_error_converts_too() {
    let run = agent(&MockModel::new().answer(1)).run::<u8>("Pick.");
    let error = run
        .validate(|_, _| Err(anyhow::anyhow!("no database"))?)
        .await
        .unwrap_err();
    assert_eq!(error.to_string(), "a validator failed");
    assert_eq!(error.source().unwrap().to_string(), "no database");
}
