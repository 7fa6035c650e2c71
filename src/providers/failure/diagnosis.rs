//! The kind of a vendor's error. A status is too coarse, so the wording decides first.

use std::time::Duration;

use super::phrases::*;
use super::report::ErrorReport;
use crate::model::{Effort, ErrorKind, ModelError};
use crate::providers::Api;
use crate::providers::http::{RetryHints, Secrets};
use crate::providers::wire::{Adjustment, ModelCall};

/// Why a request failed.
pub struct RequestFailure {
    pub error: ModelError,
    /// A change after which the vendor may take the request.
    pub adjustment: Option<Adjustment>,
}

impl From<ModelError> for RequestFailure {
    fn from(error: ModelError) -> Self {
        Self {
            error,
            adjustment: None,
        }
    }
}

/// Works out what the vendor's error means for this call.
pub fn diagnose(
    report: &ErrorReport,
    call: &ModelCall,
    hints: RetryHints,
    secrets: &Secrets,
) -> RequestFailure {
    let wait = hints.wait.or_else(|| report.wait_in_message());
    let diagnosis = Diagnosis::new(report, call, wait);
    let kind = diagnosis.kind();

    let mut message = report.quote(secrets);
    if let Some(advice) = diagnosis.advice() {
        message = format!("{message} ({advice})");
    }
    let mut error = ModelError::new(kind, message).with_should_retry(hints.should_retry);
    if let Some(status) = report.status() {
        error = error.with_status(status);
    }
    if let Some(wait) = wait.or_else(|| report.retry_delay()) {
        error = error.with_retry_after(wait);
    }
    if diagnosis.names_other_cause() {
        error = error.with_other_cause();
    }
    RequestFailure {
        error,
        adjustment: diagnosis.adjustment(kind),
    }
}

struct Diagnosis<'a> {
    call: &'a ModelCall<'a>,
    status: u16,
    wait: Option<Duration>,
    /// The field of the request that the vendor blames.
    param: &'a str,
    message: ErrorText,
    /// The message, the field, the codes and the details.
    all: ErrorText,
}

impl<'a> Diagnosis<'a> {
    fn new(report: &'a ErrorReport, call: &'a ModelCall, wait: Option<Duration>) -> Self {
        let [code, kind, status, param] =
            ["code", "type", "status", "param"].map(|name| report.field(name));
        let http_status = report
            .status()
            .unwrap_or_else(|| status_for_names(&ErrorText::of(&[code, kind, status])));
        let details = report.error["details"].to_string();
        Self {
            call,
            status: http_status,
            wait,
            param,
            message: ErrorText::of(&[&report.message]),
            all: ErrorText::of(&[&report.message, param, code, kind, status, &details]),
        }
    }

    fn kind(&self) -> ErrorKind {
        let all = &self.all;
        let rejection = self.rejection();
        let has_format = self.call.format().is_some();
        // OpenAI's day is a rolling window, which may have room again in a second.
        let is_brief = self.wait.is_some_and(|wait| wait <= Duration::from_mins(1));
        match self.status {
            300..400 => ErrorKind::Config,
            // Such a message quotes the schema, whose own names could pass for any of the phrases
            // below.
            400 | 422 if rejection.is_some() && all.has(BAD_SCHEMA) => ErrorKind::SchemaRejected,
            _ if all.has(OUT_OF_QUOTA) => ErrorKind::QuotaExceeded,
            429 if all.has(DAILY) && !is_brief => ErrorKind::QuotaExceeded,
            400 | 403 | 422 | 451 if all.has(FILTERED) => ErrorKind::Refused,
            402 if self.wait.is_none() => ErrorKind::QuotaExceeded,
            // One request that is larger than a whole minute's tokens never passes.
            429 if all.has(&["request too large for"]) => ErrorKind::ContextOverflow,
            402 | 429 => ErrorKind::RateLimited,
            401 | 403 => ErrorKind::Auth,
            _ if all.has(BAD_KEY) => ErrorKind::Auth,
            _ if all.has(TOO_LONG) => ErrorKind::ContextOverflow,
            _ if all.has(NO_VISION) => ErrorKind::Unsupported,
            400 | 404 | 422 => rejection.unwrap_or(ErrorKind::BadRequest),
            // llama.cpp refuses tools with a 500, and Ollama a schema.
            500 if all.has(&["unsupported param", "--jinja"]) => {
                rejection.unwrap_or(ErrorKind::BadRequest)
            }
            500 if has_format && (all.has(BAD_SCHEMA) || all.has(RUNNER_CRASHED)) => {
                ErrorKind::SchemaRejected
            }
            408 | 504 => ErrorKind::Timeout,
            // Bedrock's 424 is the model's own failure, and Groq's 498 a lack of capacity.
            409 | 424 | 498 | 500.. => ErrorKind::Unavailable,
            _ => ErrorKind::BadRequest,
        }
    }

    /// Whether the vendor refuses a schema, or a way of asking, that this request really used.
    fn rejection(&self) -> Option<ErrorKind> {
        let has_format = self.call.format().is_some();
        let has_tools = !self.call.request.tools.is_empty();
        if self.message.has(OTHER_FAULTS) || !(has_format || has_tools) {
            return None;
        }
        if self.all.has(BAD_SCHEMA) {
            return Some(ErrorKind::SchemaRejected);
        }

        let param = ErrorText::of(&[self.param]);
        let is_refusal = self.message.has(REFUSALS);
        let refuses_format = has_format && is_refusal && self.message.has(NAMES_OF_FORMAT);
        let refuses_tools = has_tools && is_refusal && self.message.has(NAMES_OF_TOOLS);
        let blames_format = has_format && param.has(NAMES_OF_FORMAT);
        let blames_tools = has_tools && param.has(NAMES_OF_TOOLS);
        if !(refuses_format || refuses_tools || blames_format || blames_tools) {
            return None;
        }
        // A rejected format is remembered for every schema, so it takes a message that plainly says
        // so. "response_format is not supported" does, but "response_format: `anyOf` is not
        // supported" is about one schema.
        let is_about_one_schema = self.message.without(NAMES_OF_FORMAT).has(PARTS_OF_SCHEMA);
        let is_plain = refuses_format || refuses_tools || param.has(NAMES_OF_TOOL_CHOICE);
        if is_plain && !is_about_one_schema {
            Some(ErrorKind::FormatRejected)
        } else {
            Some(ErrorKind::SchemaRejected)
        }
    }

    /// A change that the error calls for, and which the request does not have yet.
    fn adjustment(&self, kind: ErrorKind) -> Option<Adjustment> {
        let call = self.call;
        if kind == ErrorKind::FormatRejected
            && call.requires_tool()
            && self.all.has(NAMES_OF_TOOL_CHOICE)
        {
            return Some(Adjustment::NeverForceTools);
        }
        let effort = call.effort().filter(|effort| *effort != Effort::None)?;
        if kind != ErrorKind::BadRequest || call.adjustments.thinking_budget {
            return None;
        }
        // As in "'minimal' is not supported with this model" or "Thinking level is not supported".
        let api = call.target.preset.api;
        let has_budgets = matches!(api, Api::Messages | Api::Gemini);
        let names_minimal =
            self.all.has(&["minimal"]) || (!has_budgets && self.all.has(&["effort"]));
        if effort == Effort::Minimal && api != Api::Messages && names_minimal {
            Some(Adjustment::NoMinimalEffort)
        } else if has_budgets && self.all.has(NAMES_OF_EFFORT_LEVEL) {
            Some(Adjustment::ThinkingBudget)
        } else {
            None
        }
    }

    /// Whether the vendor blames something other than the way that the answer is asked for.
    fn names_other_cause(&self) -> bool {
        self.param.starts_with("messages")
            || matches!(self.param, "model" | "input" | "stop")
            || self.all.has(OTHER_CAUSES)
            || self.message.has(OTHER_FAULTS)
    }

    /// What to do about the error, where the vendor's message cannot say it in our terms.
    fn advice(&self) -> Option<&'static str> {
        self.message.has(EFFORT_BESIDE_TOOLS).then_some(
            "use a preset of the Responses API, such as `openai` or `azure-responses`, or `Effort::None`",
        )
    }
}

/// An error within a stream has no status, but only a name such as `rate_limit_error`.
fn status_for_names(names: &ErrorText) -> u16 {
    for (status, phrases) in STATUSES {
        if names.has(phrases) {
            return *status;
        }
    }
    500
}
