//! Unit tests on the mock. Run them with `cargo test --example testing`.

use formwork::{Agent, MockModel, Retry, Run};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

#[derive(Debug, Deserialize, JsonSchema)]
struct Stay {
    arrival_day: u8,
    departure_day: u8,
}

/// The code under test. It takes an agent, so a test can give it a mock.
fn extract_stay(agent: &Agent, message: &str) -> Run<Stay> {
    agent.run::<Stay>(message).validate(|_, stay| {
        if stay.departure_day <= stay.arrival_day {
            return Err(Retry::new("Departure must come after arrival.").into());
        }
        Ok(stay)
    })
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mock = MockModel::new().answer(json!({"arrival_day": 3, "departure_day": 5}));
    let answer = extract_stay(&Agent::new(mock), "From the 3rd to the 5th.").await?;
    println!("{:?}", answer.output);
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
        let agent = Agent::new(mock.clone());

        let run = extract_stay(&agent, "Out on the 5th, in on the 3rd.");
        let stay = run.await.unwrap().output;

        assert_eq!(stay.arrival_day, 3);
        assert_eq!(stay.departure_day, 5);
        let requests = mock.requests();
        let correction = requests[1].messages.last().unwrap().text();
        assert!(correction.contains("Departure must come after arrival."));
    }

    #[tokio::test]
    async fn an_outage_is_worth_another_try() {
        let mock = MockModel::new().error(ErrorKind::Unavailable, "Overloaded.");
        let agent = Agent::new(mock);

        let error = extract_stay(&agent, "Any time.").await.unwrap_err();

        assert!(error.is_retryable());
    }
}
