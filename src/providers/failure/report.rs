//! A vendor's error, read from any of the shapes that vendors give it.

use std::time::Duration;

use reqwest::StatusCode;
use serde_json::Value;

use crate::providers::http::{self, Secrets};

/// Where in a body an error may be. Failing these, its fields are at the top.
const PLACES: [&str; 10] = [
    "/error",
    "/0/error",
    "/response/error",
    "/choices/0/error",
    "/choices/0/delta/error",
    "/choices/0/message/error",
    "/x_groq/error",
    "/errors",
    "/message/error",
    "/base_resp",
];

const MESSAGE_FIELDS: [&str; 8] = [
    "message",
    "Message",
    "detail",
    "msg",
    "error_message",
    "errorMessage",
    "error_msg",
    "status_msg",
];

pub struct ErrorReport {
    /// The HTTP status, unless it claimed success.
    status: Option<StatusCode>,
    pub(super) error: Value,
    pub(super) message: String,
}

impl ErrorReport {
    /// What came with a status of failure, which may be a proxy's page or nothing.
    pub fn of_status(status: StatusCode, body: &str) -> Self {
        let mut report = Self::of_error_event(body);
        if status.is_redirection() {
            report.message =
                "the server redirects, which is not followed: check the base URL".into();
        } else if report.message.is_empty() {
            report.message = status
                .canonical_reason()
                .unwrap_or("the request failed")
                .into();
        }
        Self {
            status: Some(status),
            ..report
        }
    }

    /// What is known to be an error, whether it is JSON, prose or a proxy's page.
    pub fn of_error_event(text: &str) -> Self {
        if let Some(report) = Self::within(text) {
            return report;
        }
        let is_prose = !text.trim_start().starts_with(['<', '{', '[']);
        Self::new(Value::Null, if is_prose { text.trim() } else { "" }.into())
    }

    /// The error in a body or an event, if it holds one.
    pub fn within(json: &str) -> Option<Self> {
        let mut body: Value = serde_json::from_str(json).ok()?;
        match take_nested_error(&mut body) {
            // Some gateways put the status text in `error`, and what happened beside it:
            // `{"error": "Bad Request", "message": "No such model."}`.
            Some(error @ Value::String(_)) => {
                let message = joined([message_of(&error), message_of(&body)])?;
                Some(Self::new(body, message))
            }
            Some(error) => Some(Self::of_wrapped(error)),
            None if body.is_object() => {
                let is_named_error = body["type"] == "error" || body["object"] == "error";
                match message_of(&body) {
                    Some(message) => Some(Self::new(body, message)),
                    None if is_named_error => Some(Self::new(body, String::new())),
                    None => None,
                }
            }
            None => None,
        }
    }

    /// OpenRouter passes on the upstream vendor's own error, as text in `metadata.raw`.
    fn of_wrapped(mut error: Value) -> Self {
        let raw = &error["metadata"]["raw"];
        let Some(upstream) = raw.as_str().and_then(Self::within) else {
            let message = joined([message_of(&error), message_of(raw)]);
            return Self::new(error, message.unwrap_or_default());
        };
        let message = joined([message_of(&error), Some(upstream.message)]);
        if upstream.error.get("failed_generation").is_some() {
            error = upstream.error;
        } else if let (Some(fields), Some(param)) =
            (error.as_object_mut(), upstream.error.get("param"))
        {
            fields.insert("param".into(), param.clone());
        }
        Self::new(error, message.unwrap_or_default())
    }

    fn new(error: Value, message: String) -> Self {
        Self {
            status: None,
            error,
            message,
        }
    }

    /// The message, fit for a log.
    pub(super) fn quote(&self, secrets: &Secrets) -> String {
        let candidates = [&self.message, self.field("code"), self.field("type")];
        let said = candidates.into_iter().find(|text| !text.is_empty());
        secrets.redact(said.unwrap_or("the vendor reported an error without a message"))
    }

    /// The HTTP status or, where that claimed success, the one that the error names.
    pub(super) fn status(&self) -> Option<u16> {
        if let Some(status) = self.status {
            return Some(status.as_u16());
        }
        ["code", "status", "status_code"]
            .into_iter()
            .filter_map(|field| match &self.error[field] {
                Value::String(text) => text.parse().ok(),
                number => u16::try_from(number.as_u64()?).ok(),
            })
            .find(|status| (400..600).contains(status))
    }

    pub(super) fn field(&self, name: &str) -> &str {
        self.error[name].as_str().unwrap_or_default()
    }

    /// OpenAI's and Groq's `Please try again in 864ms`, which is all that an error in a stream has.
    pub(super) fn wait_in_message(&self) -> Option<Duration> {
        let (_, rest) = self.message.split_once("try again in ")?;
        let time = rest.split_whitespace().next()?.trim_end_matches('.');
        match time.strip_suffix("ms") {
            Some(milliseconds) => Some(http::seconds(milliseconds)? / 1000),
            None => http::seconds(time.strip_suffix('s')?),
        }
    }

    /// Google's hint, such as `"34s"`.
    pub(super) fn retry_delay(&self) -> Option<Duration> {
        let delay = self.error["details"]
            .as_array()?
            .iter()
            .find_map(|detail| detail["retryDelay"].as_str())?;
        http::seconds(delay.strip_suffix('s')?)
    }
}

fn take_nested_error(body: &mut Value) -> Option<Value> {
    for place in PLACES {
        let Some(error) = body.pointer_mut(place).map(Value::take) else {
            continue;
        };
        // MiniMax sends `"base_resp": {"status_code": 0}` with every good reply.
        if !error.is_null() && error["status_code"] != 0 {
            return Some(error);
        }
    }
    None
}

/// What an error says. The rest of it is left out: validation errors quote the request.
fn message_of(error: &Value) -> Option<String> {
    match error {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Array(errors) => joined(errors.iter().map(message_of)),
        Value::Object(fields) => {
            let said = MESSAGE_FIELDS
                .iter()
                .find_map(|name| message_of(fields.get(*name)?))?;
            match fields.get("loc") {
                Some(place) => Some(format!("{said} at {place}")),
                None => Some(said),
            }
        }
        _ => None,
    }
}

fn joined(parts: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    parts
        .into_iter()
        .flatten()
        .reduce(|all, part| all + ": " + &part)
}
