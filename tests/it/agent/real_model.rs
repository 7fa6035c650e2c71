//! Against llama-server at `LLAMA_CPP_BASE_URL`, with a model that can use tools, such as
//! SmolLM3-3B.

use std::sync::{Arc, Mutex};

use formwork::{Answer, Paused, ResponseFormat, Retry, Run};
use serde::de::DeserializeOwned;

use super::*;

const FORMATS: [ResponseFormat; 4] = [
    ResponseFormat::Auto,
    ResponseFormat::Provider,
    ResponseFormat::Tool,
    ResponseFormat::Text,
];

#[derive(Deserialize, JsonSchema)]
struct Place {
    city: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Weather {
    celsius: i32,
}

#[derive(Deserialize, JsonSchema)]
struct Refund {
    order: u32,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Receipt {
    /// The number that the refund tool gave
    receipt_number: u32,
}

fn live(format: ResponseFormat) -> Agent {
    Agent::new(formwork::model("llama.cpp:any").unwrap())
        .response_format(format)
        .temperature(0.0)
        .max_tokens(200)
        .max_steps(6)
}

/// The answer, or else a panic that shows the conversation.
async fn answer_of<T>(format: ResponseFormat, run: Run<T>) -> Answer<T>
where
    T: DeserializeOwned + Send + 'static,
{
    match run.await {
        Ok(answer) => {
            println!(
                "{format:?}: {} calls, answered under {:?}",
                answer.usage.requests, answer.strategy
            );
            answer
        }
        Err(error) => panic!("{format:?}: {error}: {}", json!(error.messages())),
    }
}

#[tokio::test]
#[ignore = "needs llama-server with a 3B model"]
async fn a_tool_call_is_followed_by_a_typed_answer() {
    for format in FORMATS {
        let weather = async |place: Place| Ok(format!("{}: 17 degrees Celsius.", place.city));
        let agent = live(format).tool(Tool::new("get_weather", "The weather in a city.", weather));
        let run = agent.run::<Weather>("What is the weather in Paris now?");
        let answer = answer_of(format, run).await;
        assert_eq!(answer.output.celsius, 17, "{answer:?}");
    }
}

#[tokio::test]
#[ignore = "needs llama-server with a 3B model"]
async fn a_refund_waits_for_approval() {
    for format in FORMATS {
        let refunded = Arc::new(Mutex::new(Vec::new()));
        let log = refunded.clone();
        let refund = async move |refund: Refund| {
            log.lock().unwrap().push(refund.order);
            Ok("Refunded. The receipt number is 5208.")
        };
        let refund = Tool::new("refund", "Refunds an order.", refund).needs_approval();
        let agent = || live(format).tool(refund.clone());

        let error = agent()
            .run::<Receipt>("Please refund order 7731.")
            .await
            .unwrap_err();
        assert_eq!(error.code(), "PAUSED", "{format:?}: {error}");
        assert!(refunded.lock().unwrap().is_empty());

        let mut paused: Paused = serde_json::from_value(json!(error.paused())).unwrap();
        paused.approve(&paused.calls()[0].id);
        let answer = answer_of(format, agent().resume::<Receipt>(paused)).await;
        assert_eq!(answer.output.receipt_number, 5208, "{answer:?}");
        assert_eq!(*refunded.lock().unwrap(), [7731]);
    }
}

#[tokio::test]
#[ignore = "needs llama-server with a 3B model"]
async fn a_correction_changes_the_answer() {
    for format in FORMATS {
        let run = live(format).run::<Person>("Extract the person.\n\nAda is 36 years old.");
        let run = run.validate(|_, person| match person.name.as_str() {
            "Ada Lovelace" => Ok(person),
            _ => Err(Retry::at("/name", "Give her full name, which is Ada Lovelace.").into()),
        });
        let answer = answer_of(format, run).await;
        assert_eq!(answer.output.age, 36, "{answer:?}");
        assert!(answer.attempts > 1, "{answer:?}");
    }
}
