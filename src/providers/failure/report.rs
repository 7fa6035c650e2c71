//! A vendor's error, read from any of the shapes that vendors give it.

use std::time::Duration;

use reqwest::StatusCode;
use serde_json::Value;

use super::{Failure, diagnosis};
use crate::model::{ErrorKind, ModelError};
use crate::providers::http::{self, Hints, Secrets};
use crate::providers::wire::Call;

/// Where in a body an error may be. Failing these, its fields are at the top.
const PLACES: [&str; 5] = [
    "/error",
    "/0/error",
    "/response/error",
    "/choices/0/error",
    "/x_groq/error",
];

/// The most characters of a vendor's message that an error quotes.
const LONGEST_MESSAGE: usize = 1000;

pub struct Report {
    /// The HTTP status, unless it claimed success.
    status: Option<StatusCode>,
    pub(super) error: Value,
    pub(super) message: String,
}

impl Report {
    /// What came with a status of failure, which may be a proxy's page or nothing.
    pub fn of_status(status: StatusCode, body: &str) -> Self {
        let mut report = Self::within(body).unwrap_or_else(|| {
            let is_prose = !body.trim_start().starts_with(['<', '{', '[']);
            Self {
                status: None,
                error: Value::Null,
                message: if is_prose { body.trim() } else { "" }.into(),
            }
        });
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

    /// The error in a body or an event, if it holds one.
    pub fn within(json: &str) -> Option<Self> {
        let mut body: Value = serde_json::from_str(json).ok()?;
        let wrapped = PLACES
            .iter()
            .find_map(|at| Some(body.pointer_mut(at)?.take()).filter(|e| !e.is_null()));
        let (error, message) = match wrapped {
            // Some gateways put the status text in `error`, and what happened beside it.
            Some(error @ Value::String(_)) => (Value::Null, joined([words(&error), words(&body)])),
            Some(mut error) => {
                // A gateway's upstream error may hold the model's output, which is no part of a message.
                let raw = &error["metadata"]["raw"];
                let upstream = raw.as_str().and_then(Self::within);
                let said = upstream
                    .as_ref()
                    .map_or_else(|| words(raw), |upstream| Some(upstream.message.clone()));
                let message = joined([words(&error), said]);
                if let Some(upstream) =
                    upstream.filter(|upstream| upstream.error.get("failed_generation").is_some())
                {
                    error = upstream.error;
                }
                (error, message.or_else(|| Some(String::new())))
            }
            None => {
                let message = words(&body).filter(|_| body.is_object());
                (body, message)
            }
        };
        Some(Self {
            status: None,
            error,
            message: message?,
        })
    }

    pub fn failure(&self, call: &Call, hints: Hints, secrets: &Secrets) -> Failure {
        let wait = hints.wait.or_else(|| self.retry_delay());
        let kind = diagnosis::kind(self, call, wait.is_some());
        let is_passing = match hints.should_retry {
            Some(true) => kind.is_retryable() || kind == ErrorKind::BadRequest,
            Some(false) => false,
            None => kind.is_retryable(),
        };
        let mut error = ModelError::new(kind, self.quote(secrets));
        if let Some(status) = self.status() {
            error = error.with_status(status);
        }
        if let Some(wait) = wait {
            error = error.with_retry_after(wait);
        }
        let rejects_forcing = kind == ErrorKind::FormatRejected
            && call.requires_tool()
            && diagnosis::is_about_tool_choice(self);
        Failure {
            error,
            is_passing,
            rejects_forcing,
        }
    }

    /// The message, fit for a log.
    pub(super) fn quote(&self, secrets: &Secrets) -> String {
        let said = [&self.message, self.field("code"), self.field("type")]
            .into_iter()
            .find(|s| !s.is_empty());
        let said = secrets.scrub(said.unwrap_or("the vendor reported an error without a message"));
        said.chars().take(LONGEST_MESSAGE).collect()
    }

    /// The HTTP status or, where that claimed success, the one that the error names.
    pub(super) fn status(&self) -> Option<u16> {
        let named = |field| match &self.error[field] {
            Value::String(text) => text.parse().ok(),
            number => u16::try_from(number.as_u64()?).ok(),
        };
        let mut named = ["code", "status", "status_code"]
            .into_iter()
            .filter_map(named);
        self.status
            .map(u16::from)
            .or_else(|| named.find(|status| (400..600).contains(status)))
    }

    pub(super) fn field(&self, name: &str) -> &str {
        self.error[name].as_str().unwrap_or_default()
    }

    /// Google's hint, such as `"34s"`.
    fn retry_delay(&self) -> Option<Duration> {
        let delay = self.error["details"]
            .as_array()?
            .iter()
            .find_map(|detail| detail["retryDelay"].as_str())?;
        http::seconds(delay.strip_suffix('s')?)
    }
}

/// What an error says. The rest of it is left out: validation errors quote the request.
fn words(error: &Value) -> Option<String> {
    match error {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Array(errors) => joined(errors.iter().map(words)),
        Value::Object(fields) => {
            let said = ["message", "detail", "msg"]
                .iter()
                .find_map(|name| words(fields.get(*name)?))?;
            Some(
                fields
                    .get("loc")
                    .map(|place| format!("{said} at {place}"))
                    .unwrap_or(said),
            )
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
