//! Signed reasoning that gateways pass on through Chat Completions, and want back with the turn.

use std::mem;

use serde_json::{Map, Value};

use super::completion::ReplyMessage;
use crate::providers::wire::ReplyBuilder;

#[derive(Default)]
pub struct SignedReasoning {
    /// OpenRouter's `reasoning_details`.
    details: Vec<Value>,
    /// Google's signature, and the field that it came in.
    signature: Option<(&'static str, Box<Value>)>,
}

impl SignedReasoning {
    pub fn take_from(&mut self, message: &mut ReplyMessage, is_stream: bool) {
        if let Some(details) = message.reasoning_details.take() {
            for detail in details {
                self.add_detail(detail, is_stream);
            }
        }
        if let Some(extra) = message.extra_content.take() {
            self.signature = Some(("extra_content", extra));
        } else if let Some(signature) = message.thought_signature.take() {
            self.signature = Some(("thought_signature", signature));
        }
    }

    fn add_detail(&mut self, detail: Value, is_stream: bool) {
        match (self.details.last_mut(), detail) {
            (Some(Value::Object(last)), Value::Object(more))
                if is_stream && continues(last, &more) =>
            {
                extend_detail(last, more);
            }
            (_, detail) => self.details.push(detail),
        }
    }

    /// Stores it with the turn, as the fields that go back on the assistant's message.
    pub fn store(&mut self, builder: &mut ReplyBuilder) {
        if self.details.is_empty() && self.signature.is_none() {
            return;
        }
        builder.pieces.is_bound = self.details.iter().any(is_from_claude);

        let mut fields = Map::new();
        if !self.details.is_empty() {
            let details = mem::take(&mut self.details);
            fields.insert("reasoning_details".into(), details.into());
        }
        if let Some((name, signature)) = self.signature.take() {
            fields.insert(name.into(), *signature);
        }
        builder.pieces.push_opaque(fields.into());
    }
}

fn is_from_claude(detail: &Value) -> bool {
    detail["format"]
        .as_str()
        .is_some_and(|format| format.starts_with("anthropic"))
}

/// Readable reasoning is streamed in fragments, and is signed whole. The encrypted kind comes
/// whole.
fn continues(last: &Map<String, Value>, more: &Map<String, Value>) -> bool {
    let is_signed = last
        .get("signature")
        .and_then(Value::as_str)
        .is_some_and(|text| !text.is_empty());
    !is_signed
        && !more.contains_key("data")
        && ["type", "index"]
            .iter()
            .all(|&key| last.get(key) == more.get(key))
}

fn extend_detail(last: &mut Map<String, Value>, more: Map<String, Value>) {
    for (name, value) in more {
        let is_text = name == "text" || name == "summary";
        match (last.entry(name).or_insert(Value::Null), value) {
            (Value::String(text), Value::String(more)) if is_text => text.push_str(&more),
            (_, Value::Null) => {}
            (known, value) => *known = value,
        }
    }
}
