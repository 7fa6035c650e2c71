//! A second reading of a completion, for values that should have been strings.
//!
//! Some servers send `"arguments": {"ok": true}`, and a proxy that parses each token as JSON sends
//! `"content": 125`. These are taken exactly as they were written. Reading every reply that way
//! would scan each of its strings twice, so it is done only when such a value has been seen.

use serde::Deserialize;
use serde_json::{Result, Value};

use super::completion::{Choice, Function, ReplyMessage};
use crate::providers::wire::loose::{LooseStr, Verbatim};

/// Replaces each content, arguments and finish reason that is not a string with its JSON text.
pub fn restore<'a>(choices: &mut [Choice<'a>], json: &'a str) -> Result<()> {
    if !choices.iter_mut().any(has_skipped_value) {
        return Ok(());
    }
    let completion: RawCompletion = serde_json::from_str(json)?;
    for (choice, raw) in choices.iter_mut().zip(completion.choices) {
        restore_field(&mut choice.finish_reason, raw.finish_reason)?;
        if let (Some(message), Some(raw)) = (choice.addition(), raw.delta.or(raw.message)) {
            restore_message(message, raw)?;
        }
    }
    Ok(())
}

fn has_skipped_value(choice: &mut Choice) -> bool {
    if choice.finish_reason.is_other() {
        return true;
    }
    let Some(message) = choice.addition() else {
        return false;
    };
    let calls = message.tool_calls.iter().flatten();
    let mut functions = calls
        .filter_map(|call| call.function.as_ref())
        .chain(message.function_call.as_deref());
    message.content.is_other() || functions.any(|function| function.arguments.is_other())
}

fn restore_message<'a>(message: &mut ReplyMessage<'a>, raw: RawMessage<'a>) -> Result<()> {
    if message.content.is_other() {
        let json = raw.content.text()?;
        match typed_parts(&json) {
            Some(parts) => message.parts = parts,
            None => message.content = LooseStr::Text(json),
        }
    }
    let calls = message.tool_calls.iter_mut().flatten();
    for (call, raw) in calls.zip(raw.tool_calls.into_iter().flatten()) {
        restore_arguments(call.function.as_mut(), raw.function)?;
    }
    restore_arguments(message.function_call.as_deref_mut(), raw.function_call)
}

fn restore_arguments<'a>(
    function: Option<&mut Function<'a>>,
    raw: Option<RawFunction<'a>>,
) -> Result<()> {
    match (function, raw) {
        (Some(function), Some(raw)) => restore_field(&mut function.arguments, raw.arguments),
        _ => Ok(()),
    }
}

fn restore_field<'a>(field: &mut LooseStr<'a>, raw: Verbatim<'a>) -> Result<()> {
    if field.is_other() {
        *field = LooseStr::Text(raw.text()?);
    }
    Ok(())
}

/// The parts of content such as Mistral's `[{"type": "text", "text": "Hi."}]`.
fn typed_parts(json: &str) -> Option<Vec<Value>> {
    match serde_json::from_str(json).ok()? {
        Value::Array(parts) if parts.iter().all(is_part) => Some(parts),
        part if part["type"] == "text" && part["text"].is_string() => Some(vec![part]),
        _ => None,
    }
}

fn is_part(part: &Value) -> bool {
    part.is_string() || part["type"].is_string() || part["text"].is_string()
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct RawCompletion<'a> {
    choices: Vec<RawChoice<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct RawChoice<'a> {
    delta: Option<RawMessage<'a>>,
    message: Option<RawMessage<'a>>,
    finish_reason: Verbatim<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct RawMessage<'a> {
    content: Verbatim<'a>,
    tool_calls: Option<Vec<RawCall<'a>>>,
    function_call: Option<RawFunction<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct RawCall<'a> {
    function: Option<RawFunction<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct RawFunction<'a> {
    arguments: Verbatim<'a>,
}
