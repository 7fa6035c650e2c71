//! The loop, on the mock.

mod doubt;
mod escalation;
mod failover;
mod fallback;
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

use formwork::model::{ChatModel, Message, ModelError, Reply, Request};
use formwork::{Agent, Answer, Dialect, Event, MockModel, ResponseFormat, Run, Tool};
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The default name of the tool whose arguments are the answer.
const ANSWER: &str = "structured_response";

const EXPLICIT_FORMATS: [ResponseFormat; 3] = [
    ResponseFormat::Provider,
    ResponseFormat::Tool,
    ResponseFormat::Text,
];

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

/// A mock that takes a schema in the native field.
fn native() -> MockModel {
    MockModel::new().with_capabilities(|can| can.native_schema = true)
}

/// A mock that takes a native schema in this dialect.
fn speaking(dialect: Dialect) -> MockModel {
    native().with_capabilities(|can| can.dialect = dialect)
}

fn agent(mock: &MockModel) -> Agent {
    Agent::new(mock.clone())
}

/// A mock with a name of its own.
struct Named(&'static str, MockModel);

fn named(name: &'static str, mock: &MockModel) -> Named {
    Named(name, mock.clone())
}

#[formwork::async_trait]
impl ChatModel for Named {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        self.1.chat(request).await
    }

    fn inner(&self) -> Option<&dyn ChatModel> {
        Some(&self.1)
    }

    fn name(&self) -> &str {
        self.0
    }
}

fn double() -> Tool {
    Tool::new("double", "Doubles a number.", async |number: u32| {
        Ok(number * 2)
    })
}

/// A reply that calls the tool once with each argument.
fn calls(name: &str, arguments: impl IntoIterator<Item = impl ToString>) -> Reply {
    let mut reply = Reply::default();
    for argument in arguments {
        reply = reply.with_tool_call(name, argument);
    }
    reply
}

fn texts(messages: &[Message]) -> Vec<&str> {
    messages.iter().map(Message::text).collect()
}

fn has_native_schema(request: &Request) -> bool {
    request.response_format.is_some()
}

fn has_answer_tool(request: &Request) -> bool {
    request.tools.iter().any(|tool| tool.is_answer)
}

/// The last message of the latest request.
fn last_sent(mock: &MockModel) -> String {
    let request = mock.requests().pop().unwrap();
    request.messages.last().unwrap().text().into()
}

/// The answer that a stream's events end with.
#[track_caller]
fn final_answer<T>(events: &[Event<T>]) -> &Answer<T> {
    match events.last() {
        Some(Event::Done(answer)) => answer,
        _ => panic!("the stream did not end with an answer"),
    }
}

/// All the events of a run that succeeds.
async fn events_of<T: DeserializeOwned + Send + 'static>(run: Run<T>) -> Vec<Event<T>> {
    run.stream().map(Result::unwrap).collect().await
}

/// Each call is answered once, at once and in order, and no turn is empty.
#[track_caller]
fn assert_valid_history(messages: &[Message]) {
    let mut waiting = Vec::new();
    for message in messages {
        match message {
            Message::Tool(result) => assert_eq!(waiting.pop(), Some(&result.call_id)),
            Message::Assistant(turn) => {
                assert!(waiting.is_empty());
                assert!(!turn.is_empty());
                waiting = turn.tool_calls.iter().rev().map(|call| &call.id).collect();
            }
            _ => assert!(waiting.is_empty()),
        }
    }
    assert!(waiting.is_empty());
}
