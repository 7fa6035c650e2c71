//! What a request is known by: the user's words and the model's, without this crate's own.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::model::authorship::Authorship;
use crate::model::{Format, Request};

pub(super) type Digest = [u8; 32];

/// A request as a recording knows it. Requests with equal questions get the same reply.
pub(super) struct RecordedQuestion {
    /// All but the messages. Many requests have the same, so it is stored once.
    pub setup: Value,
    pub messages: Value,
}

/// How an answer was asked for. That is the run's choice, so it is no part of the question.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct RequestFormat {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub native_schema: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub answer_tool: bool,
    /// Whether the vendor was asked to enforce any schema.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub strict: bool,
}

impl RequestFormat {
    pub fn of(request: &Request) -> Self {
        let has_strict_format = matches!(
            &request.response_format,
            Some(Format::Schema { schema, .. }) if schema.is_strict()
        );
        let has_strict_tool = request.tools.iter().any(|tool| tool.parameters.is_strict());
        Self {
            native_schema: request.response_format.is_some(),
            answer_tool: request.tools.iter().any(|tool| tool.is_answer),
            strict: has_strict_format || has_strict_tool,
        }
    }

    pub fn has_same_strategy(self, other: Self) -> bool {
        self.native_schema == other.native_schema && self.answer_tool == other.answer_tool
    }
}

impl RecordedQuestion {
    /// `sent` is the request as JSON.
    pub fn of(request: &Request, sent: &Value) -> Self {
        match &request.authorship {
            Some(authorship) => Self::of_run(authorship, sent),
            None => Self::as_sent(sent),
        }
    }

    /// A request that no run wrote is all the user's own.
    pub fn as_sent(sent: &Value) -> Self {
        let messages = messages_of(sent).iter().map(|message| {
            let mut message = message.clone();
            digest_attachments(&mut message);
            // Its form is an adapter's own, and changes with that.
            if let Some(fields) = message.as_object_mut() {
                fields.shift_remove("native");
            }
            message
        });
        Self {
            setup: without(sent, &["messages"]).into(),
            messages: messages.collect(),
        }
    }

    fn of_run(authorship: &Authorship, sent: &Value) -> Self {
        let mut setup = settings_of(sent);
        let system = sent["system"].as_str().unwrap_or_default();
        setup.insert("system".into(), instructions(authorship, system).into());
        setup.insert("tools".into(), tools(authorship, sent).into());
        if let Some(schema) = &authorship.schema {
            let output = json!({"name": authorship.output_name, "schema": schema.source()});
            setup.insert("output".into(), output);
            setup.insert("response_format".into(), authorship.response_format.into());
        }

        let mut messages = messages_of(sent);
        let mut own_messages: &[usize] = &[];
        if messages.len() == authorship.message_count {
            messages = &messages[authorship.example_messages..];
            own_messages = &authorship.own_messages;
            if !authorship.examples.is_empty() {
                setup.insert("examples".into(), to_value(&authorship.examples));
            }
        }
        let mut messages = conversation(messages, own_messages, &authorship.output_name);
        if let Some(update) = &authorship.update
            && let Some(prompt) = messages.get_mut(update.prompt)
            && let Some(text) = prompt["text"]
                .as_str()
                .and_then(|text| text.get(update.offset..))
        {
            *prompt = json!({"record": update.record, "text": text, "attachments": prompt["attachments"]});
        }
        Self {
            setup: setup.into(),
            messages,
        }
    }

    /// Both parts as one value, to show how two questions differ.
    pub fn whole(&self) -> Value {
        let mut whole = without(&self.setup, &[]);
        whole.insert("messages".into(), self.messages.clone());
        whole.into()
    }
}

/// Only a map whose keys are not strings could fail, and our types have none.
pub(super) fn to_value(item: &impl Serialize) -> Value {
    serde_json::to_value(item).unwrap_or_default()
}

pub(super) fn digest(text: &str) -> Digest {
    hmac_sha256::Hash::hash(text.as_bytes())
}

pub(super) fn messages_of(request: &Value) -> &[Value] {
    request["messages"].as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn tools_of(request: &Value) -> &[Value] {
    request["tools"].as_array().map_or(&[], Vec::as_slice)
}

/// The fields of a request that hold none of our wording, such as the temperature.
pub(super) fn settings_of(request: &Value) -> Map<String, Value> {
    without(
        request,
        &[
            "system",
            "tools",
            "tool_choice",
            "response_format",
            "messages",
        ],
    )
}

/// The fields of an object but these.
pub(super) fn without(object: &Value, names: &[&str]) -> Map<String, Value> {
    let fields = object.as_object().into_iter().flatten();
    fields
        .filter(|(name, _)| !names.contains(&name.as_str()))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// The system prompt without our paragraphs.
fn instructions(authorship: &Authorship, system: &str) -> String {
    let own = &authorship.own_system;
    match (system.get(..own.start), system.get(own.end..)) {
        (Some(before), Some(after)) if system.len() == authorship.system_length => {
            [before, after].concat()
        }
        _ => system.to_owned(),
    }
}

/// The agent's tools with their own schemas, and any that a wrapper has added.
fn tools(authorship: &Authorship, sent: &Value) -> Vec<Value> {
    let mut tools = Vec::new();
    for tool in &authorship.tools {
        let parameters = tool.parameters.source();
        tools.push(
            json!({"name": tool.name, "description": tool.description, "parameters": parameters}),
        );
    }
    for tool in tools_of(sent) {
        let is_known = authorship.tools.iter().any(|own| tool["name"] == *own.name);
        if !is_known && tool["is_answer"] != true {
            tools.push(tool.clone());
        }
    }
    tools
}

/// The messages, with a placeholder for each of ours, such as a correction. The ids of calls are
/// left out, since we may have made them up.
pub(super) fn conversation(messages: &[Value], own: &[usize], output_name: &str) -> Value {
    let own: HashSet<_> = own.iter().collect();
    let mut kept = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        let is_own = own.contains(&index) || (index > 0 && looks_like_ours(message, output_name));
        if is_own {
            kept.push(json!({"role": message["role"], "formwork": true}));
            continue;
        }
        let mut message: Value = without(message, &["call_id", "native", "reasoning"]).into();
        digest_attachments(&mut message);
        let calls = message.get_mut("tool_calls").and_then(Value::as_array_mut);
        for call in calls.into_iter().flatten() {
            *call = without(call, &["id"]).into();
        }
        kept.push(message);
    }
    kept.into()
}

/// Knows our messages by their wording, as in `Error: .. Reply with corrected JSON only.` Nothing
/// else marks them in a user's history, or in a recording of version 1.
///
/// Histories are stored, so a wording that has once been released stays in these lists.
fn looks_like_ours(message: &Value, output_name: &str) -> bool {
    const CORRECTION_ENDINGS: [&str; 2] = [" Reply with corrected JSON only.", " Reply again."];
    const CALL_FOR_THE_TOOL: &str = " Give your answer by calling the \"";
    const RESULT_BEGINNINGS: [&str; 8] = [
        "Error: invalid \"",
        "Error: there is no tool named ",
        "Failed: the tool ended with an error",
        "Interrupted: the run ended ",
        "No result: the run ended first.",
        "Not run: the final answer ",
        "Not run: the run ended ",
        "Not run: this call was waiting for approval.",
    ];

    if let ("user", Some(text)) = (role_of(message), message["text"].as_str()) {
        let ends_as_ours = CORRECTION_ENDINGS.iter().any(|end| text.ends_with(end))
            || (text.ends_with("\" tool.") && text.contains(CALL_FOR_THE_TOOL));
        return text.starts_with("Error: ") && ends_as_ours;
    }
    if let ("tool", Some(content)) = (role_of(message), message["content"].as_str()) {
        let begins_as_ours = RESULT_BEGINNINGS
            .iter()
            .any(|start| content.starts_with(start));
        return message["name"] == output_name
            || content == "Answer accepted."
            || (message["is_error"] == true && begins_as_ours);
    }
    false
}

fn role_of(message: &Value) -> &str {
    message["role"].as_str().unwrap_or_default()
}

/// Puts a digest in place of each attachment. Its content is large, and its URL may hold a password
/// or a signature.
fn digest_attachments(message: &mut Value) {
    let attachments = message.get_mut("attachments").and_then(Value::as_array_mut);
    for attachment in attachments.into_iter().flatten() {
        let Some(attachment) = attachment.as_object_mut() else {
            continue;
        };
        for field in ["base64", "url"] {
            if let Some(Value::String(content)) = attachment.shift_remove(field) {
                let digest = data_encoding::HEXLOWER.encode(&digest(&content));
                attachment.insert(format!("{field}_sha256"), digest.into());
            }
        }
    }
}
