//! The loop, on the mock.

mod doubt;
mod escalation;
mod history;
mod items;
mod limits;
#[cfg(feature = "mcp")]
mod mcp;
mod pausing;
mod prompts;
#[cfg(feature = "providers")]
mod real_model;
mod recording;
mod released;
mod strategies;
mod streaming;
mod tools;
mod traces;
mod validators;
mod wrappers;

use formwork::model::Message;
use formwork::{Agent, MockModel, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const ANSWER: &str = "structured_response";

/// A person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Person {
    name: String,
    /// In years.
    age: u8,
}

fn ada() -> Person {
    Person {
        name: "Ada".into(),
        age: 36,
    }
}

fn good() -> Value {
    json!(ada())
}

fn bad() -> Value {
    json!({"name": "Ada", "age": -4})
}

fn native() -> MockModel {
    MockModel::new().with_capabilities(|can| can.native_schema = true)
}

fn agent(mock: &MockModel) -> Agent {
    Agent::new(mock.clone())
}

fn double() -> Tool {
    Tool::new("double", "Doubles a number.", async |number: u32| {
        Ok(number * 2)
    })
}

fn texts(messages: &[Message]) -> Vec<&str> {
    messages.iter().map(Message::text).collect()
}

/// The last message of the latest request.
fn last_sent(mock: &MockModel) -> String {
    mock.requests()
        .pop()
        .unwrap()
        .messages
        .pop()
        .unwrap()
        .text()
        .into()
}

/// Each call is answered once, at once and in order, and no turn is empty.
#[track_caller]
fn assert_valid_history(messages: &[Message]) {
    let mut waiting = Vec::new();
    for message in messages {
        match message {
            Message::Tool(result) => assert_eq!(waiting.pop(), Some(&result.call_id)),
            Message::Assistant(turn) => {
                assert!(waiting.is_empty() && !turn.is_empty());
                waiting = turn.tool_calls.iter().rev().map(|call| &call.id).collect();
            }
            _ => assert!(waiting.is_empty()),
        }
    }
    assert!(waiting.is_empty());
}
