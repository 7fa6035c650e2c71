//! Unit tests on the mock. Run them with `cargo test --example testing`.

use formwork::{Agent, MockModel, Retry, Run};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Stay {
    arrival_day: u8,
    departure_day: u8,
}

/// The code under test. It takes an agent, so it never knows which model it has.
fn stay(agent: &Agent, message: &str) -> Run<Stay> {
    agent
        .run::<Stay>(message)
        .validate(|_, stay| match stay.arrival_day < stay.departure_day {
            true => Ok(stay),
            false => Err(Retry::new("Departure must come after arrival.").into()),
        })
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mock = MockModel::new().answer(json!({"arrival_day": 3, "departure_day": 5}));
    println!(
        "{:?}",
        stay(&Agent::new(mock), "From the 3rd to the 5th.")
            .await?
            .output
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use formwork::ErrorKind;

    use super::*;

    #[tokio::test]
    async fn swapped_days_are_sent_back() {
        let mock = MockModel::new()
            .answer(json!({"arrival_day": 5, "departure_day": 3}))
            .answer(json!({"arrival_day": 3, "departure_day": 5}));

        let answer = stay(&Agent::new(mock.clone()), "Out on the 5th, in on the 3rd.")
            .await
            .unwrap();

        assert_eq!(
            answer.output,
            Stay {
                arrival_day: 3,
                departure_day: 5
            }
        );
        let correction = mock.requests().remove(1).messages.pop().unwrap();
        assert!(
            correction
                .text()
                .contains("Departure must come after arrival.")
        );
    }

    #[tokio::test]
    async fn an_outage_is_worth_another_try() {
        let mock = MockModel::new().error(ErrorKind::Unavailable, "Overloaded.");

        let error = stay(&Agent::new(mock), "Any time.").await.unwrap_err();

        assert!(error.is_retryable());
    }
}
