//! Evidence, salvage, updates and long documents.

#[cfg(feature = "chunking")]
mod cuts;
mod locating;
mod marks;
#[cfg(feature = "chunking")]
mod merging;
#[cfg(feature = "chunking")]
mod parts;
mod salvage;
mod unicode;
mod update;

use std::ops::Range;

use formwork::model::Request;
use formwork::{Agent, Answer, MockModel, Schema, StructuredError};
use serde::Serialize;
use serde_json::{Value, json};

fn schema(json: Value) -> Schema {
    Schema::from_value(json).unwrap()
}

/// An agent whose one attempt gives this answer.
fn once(answer: impl Serialize) -> Agent {
    Agent::new(MockModel::new().answer(answer)).max_attempts(1)
}

/// Runs with a schema that allows anything, and wants all of it quoted.
async fn all_quoted(text: &str, value: Value) -> Result<Answer<Value>, StructuredError> {
    let schema = schema(json!({"x-source": "quoted"}));
    Agent::new(MockModel::new().text(value.to_string()))
        .response_format(formwork::ResponseFormat::Text)
        .max_attempts(1)
        .run_as(&schema, text)
        .await
}

/// The places of a value in a text, which are none if it was refused.
async fn places(text: &str, value: impl Serialize) -> Vec<Range<usize>> {
    match all_quoted(text, json!({"v": value})).await {
        Ok(answer) => answer.evidence.spans("/v").to_vec(),
        Err(error) => {
            let problems = error.failed_attempts()[0].problems.to_string();
            assert!(problems.contains("not in the text"), "{problems}");
            Vec::new()
        }
    }
}

/// What stands at a value's likeliest place.
fn located<'t, T>(answer: &Answer<T>, text: &'t str, pointer: &str) -> &'t str {
    &text[answer.evidence.spans(pointer)[0].clone()]
}

fn dropped_paths<T>(answer: &Answer<T>) -> Vec<String> {
    answer
        .dropped
        .iter()
        .map(|problem| problem.path.to_string())
        .collect()
}

fn last_message(request: &Request) -> &str {
    request.messages.last().unwrap().text()
}
