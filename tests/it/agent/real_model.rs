//! Against llama-server at `LLAMA_CPP_BASE_URL`, with a model that can use tools, such as SmolLM3-3B.

use std::sync::{Arc, Mutex};

use formwork::{Paused, ResponseFormat, Retry};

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

#[tokio::test]
#[ignore = "needs llama-server with a 3B model"]
async fn a_tool_call_is_followed_by_a_typed_answer() {
    let mut failures = Vec::new();
    for format in FORMATS {
        let weather = async |place: Place| Ok(format!("{}: 17 degrees Celsius.", place.city));
        let agent = live(format).tool(Tool::new("get_weather", "The weather in a city.", weather));
        match agent
            .run::<Weather>("What is the weather in Paris now?")
            .await
        {
            Ok(answer) if answer.output.celsius == 17 => {}
            Ok(answer) => failures.push(format!("{format:?}: {}", json!(answer.messages))),
            Err(error) => {
                failures.push(format!("{format:?}: {error}: {}", json!(error.messages())))
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test]
#[ignore = "needs llama-server with a 3B model"]
async fn a_refund_waits_for_approval() {
    let mut failures = Vec::new();
    for format in FORMATS {
        if let Err(why) = approve_a_refund(format).await {
            failures.push(format!("{format:?}: {why}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

async fn approve_a_refund(format: ResponseFormat) -> Result<(), String> {
    let refunded = Arc::new(Mutex::new(Vec::new()));
    let log = refunded.clone();
    let refund = async move |refund: Refund| {
        log.lock().unwrap().push(refund.order);
        Ok("Refunded. The receipt number is 5208.")
    };
    let refund = Tool::new("refund", "Refunds an order.", refund).needs_approval();
    let agent = || live(format).tool(refund.clone());

    let stored = match agent().run::<Receipt>("Please refund order 7731.").await {
        Err(error) if error.paused().is_some() => json!(error.paused()),
        Err(error) => return Err(format!("{error}: {}", json!(error.messages()))),
        Ok(answer) => return Err(format!("no pause: {}", json!(answer.messages))),
    };
    assert!(refunded.lock().unwrap().is_empty());

    let mut paused: Paused = serde_json::from_value(stored).unwrap();
    paused.approve(&paused.calls()[0].id);
    let answer = agent().resume::<Receipt>(paused).await;
    let answer = answer.map_err(|error| format!("{error}: {}", json!(error.messages())))?;
    assert_eq!(*refunded.lock().unwrap(), [7731]);
    match answer.output.receipt_number {
        5208 => Ok(()),
        _ => Err(json!(answer.messages).to_string()),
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
        match run.await {
            Ok(answer) => assert!(answer.output.age == 36 && answer.attempts > 1, "{answer:?}"),
            Err(error) => panic!("{format:?}: {error}: {}", json!(error.messages())),
        }
    }
}
