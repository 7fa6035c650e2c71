//! Against a real llama-server, at `LLAMA_CPP_BASE_URL`. Its model is tiny, so only the protocol is
//! judged.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use formwork::model::Message;
use formwork::providers::{Preset, Provider};
use formwork::{Agent, Event, ResponseFormat, Retry, Run, Tool};
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Deserialize, JsonSchema)]
struct Person {
    name: String,
    age: u8,
}

#[derive(Deserialize, JsonSchema)]
struct Place {
    city: String,
}

/// One agent for each of the server's three APIs. Only Chat enforces a native schema.
fn agents() -> [Agent; 3] {
    let url = std::env::var("LLAMA_CPP_BASE_URL")
        .expect("LLAMA_CPP_BASE_URL names a running llama-server");
    ["llama.cpp", "openai-responses", "anthropic"].map(|vendor| {
        let model = Provider::builder(Preset::named(vendor).unwrap(), "any")
            .base_url(&url)
            .api_key("none");
        let model = model.capabilities(move |can| {
            (can.native_schema, can.required_tool_choice) = (vendor == "llama.cpp", true)
        });
        Agent::new(model.build().unwrap())
            .temperature(0.0)
            .max_tokens(200)
    })
}

fn person(agent: &Agent) -> Run<Person> {
    agent.run("Extract the person.\n\nAda is 36 years old.")
}

#[tokio::test]
#[ignore = "needs llama-server"]
async fn each_strategy_gives_a_valid_answer() {
    let [chat, ..] = agents();
    for format in [
        ResponseFormat::Provider,
        ResponseFormat::Tool,
        ResponseFormat::Text,
    ] {
        let answer = person(&chat.clone().response_format(format)).await.unwrap();
        assert!(!answer.output.name.is_empty(), "{answer:?}");
        assert!(answer.usage.input_tokens > 0, "{answer:?}");
        assert!(answer.usage.output_tokens > 0, "{answer:?}");
    }
}

#[tokio::test]
#[ignore = "needs llama-server"]
async fn each_api_answers_whole_and_streamed() {
    for agent in agents() {
        assert!(person(&agent).await.unwrap().output.age > 0);
        let events: Vec<_> = person(&agent).stream().map(Result::unwrap).collect().await;
        assert!(
            events
                .iter()
                .filter(|event| matches!(event, Event::Changed(_)))
                .count()
                >= 3,
            "{events:?}"
        );
        assert!(
            matches!(events.last(), Some(Event::Done(answer)) if answer.usage.output_tokens > 0)
        );
    }
}

#[tokio::test]
#[ignore = "needs llama-server"]
async fn each_api_calls_a_tool_and_takes_its_result() {
    for agent in agents() {
        let calls = Arc::new(AtomicUsize::new(0));
        let count = calls.clone();
        let weather = Tool::new(
            "get_weather",
            "The weather in a city.",
            async move |place: Place| {
                count.fetch_add(1, SeqCst);
                Ok(format!("Sunny in {}.", place.city))
            },
        );
        // The model may call again rather than answer.
        let usage = match agent
            .tool(weather)
            .max_steps(2)
            .run::<String>("What is the weather in Paris?")
            .await
        {
            Ok(answer) => answer.usage,
            Err(error) if error.code() == "STRUCTURED_NO_MATCH" => error.usage(),
            Err(error) => panic!("{error}"),
        };
        assert!(calls.load(SeqCst) > 0);
        assert_eq!(usage.requests, 2);
    }
}

#[tokio::test]
#[ignore = "needs llama-server"]
async fn a_validators_correction_reaches_the_model() {
    let run = person(&agents()[0]).validate(|cx, person| {
        if cx.attempt > 1 {
            Ok(person)
        } else {
            Err(Retry::new("Check the age.").into())
        }
    });
    let answer = run.await.unwrap();
    assert_eq!(answer.attempts, 2);
    assert!(
        matches!(&answer.messages[2], Message::User { text, .. } if text.contains("Check the age."))
    );
}

#[tokio::test]
#[ignore = "needs llama-server"]
async fn the_token_cap_and_the_context_window_have_their_codes() {
    for agent in agents() {
        assert_eq!(
            person(&agent.clone().max_tokens(3))
                .await
                .unwrap_err()
                .code(),
            "TRUNCATED"
        );
        assert_eq!(
            agent
                .run::<String>("word ".repeat(6000))
                .await
                .unwrap_err()
                .code(),
            "CONTEXT_OVERFLOW"
        );
    }
}
