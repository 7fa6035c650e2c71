//! The kind of a vendor's error. A status is too coarse, so the wording decides first.
//!
//! Every phrase here is in lower case, and is looked for in the message, the codes and the details.

use super::Report;
use crate::model::ErrorKind;
use crate::providers::wire::Call;

const OUT_OF_QUOTA: &[&str] = &[
    "insufficient_quota",
    "billing_error",
    "billing_hard_limit_reached",
    "credit_balance_exhausted",
    "credit balance is too low",
    "reached your specified",
    "spend_limit_exceeded",
    "spend_limit_reached",
    "usage_limit_exceeded",
    "usage_limit_reached",
];

/// Under status 429, these mean a limit that no retry will outlast.
const DAILY: &[&str] = &["perday", "per day"];

const FILTERED: &[&str] = &[
    "content_filter",
    "content_policy_violation",
    "input was flagged",
];

const TOO_LONG: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context limit",
    "context size",
    "context window",
    "exceeds the maximum number of tokens",
    "maximum prompt length",
    "prompt is too long",
    "reduce the length of the messages",
];

/// Google and xAI answer a wrong key with a 400.
const BAD_KEY: &[&str] = &[
    "api_key_invalid",
    "api key not valid",
    "api key expired",
    "incorrect api key",
];

const BAD_SCHEMA: &[&str] = &[
    "invalid schema",
    "invalid json schema",
    "invalid_json_schema",
    "unsupported json schema",
    "format.schema",
    "input_schema",
    "response_schema",
    "response_json_schema",
    "].parameters",
    "function.parameters",
    "schema is too complex",
    "schema conversion failed",
    "grammar is too large",
    "failed to parse grammar",
    "too many optional parameters",
    "too many parameters with union types",
    "too many states",
    "not supported by xgrammar",
];

const NAMES_OF_FORMAT: &[&str] = &[
    "response_format",
    "response format",
    "response type",
    "response mime type",
    "response_mime_type",
    "responsejsonschema",
    "json_schema",
    "json mode",
    "text.format",
    "output_config.format",
    "output format",
    "structured output",
];

const NAMES_OF_TOOLS: &[&str] = &[
    "tools",
    "tool_choice",
    "tool choice",
    "tool use",
    "tool calling",
    "function calling",
];

const REFUSALS: &[&str] = &[
    "not support",
    "n't support",
    "unsupported",
    "unavailable",
    "not available",
    "not enabled",
    "not allowed",
    "not permitted",
    "no endpoints found",
    "incompatible",
    "cannot be combined",
    "cannot use",
    "unknown",
    "unrecognized",
    "invalid",
    "must be",
    "requires",
];

/// These name tools or a format, but the cure is another API, name or history, not another way of asking.
const OTHER_FAULTS: &[&str] = &[
    "function tools with reasoning_effort",
    "function.name",
    "].name",
    "different conversation",
];

/// The statuses that the names of errors stand for. An error within a stream has only its name.
const STATUSES: &[(u16, &[&str])] = &[
    (401, &["authentication", "invalid_api_key", "permission"]),
    (404, &["not_found"]),
    (408, &["timeout"]),
    (
        429,
        &["rate_limit", "resource_exhausted", "too_many_requests"],
    ),
    (
        400,
        &[
            "invalid_",
            "bad_request",
            "context_",
            "content_filter",
            "policy",
            "too_large",
        ],
    ),
];

struct Wording(String);

impl Wording {
    fn of(parts: &[&str]) -> Self {
        Self(parts.join("\n").to_lowercase())
    }

    fn has(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.0.contains(phrase))
    }
}

pub(super) fn kind(report: &Report, call: &Call, told_to_wait: bool) -> ErrorKind {
    let names = Wording::of(&["code", "type", "status"].map(|name| report.field(name)));
    let all = Wording::of(&[
        &report.message,
        &names.0,
        &report.error["details"].to_string(),
    ]);
    let by_name = || {
        STATUSES
            .iter()
            .find(|(_, signs)| names.has(signs))
            .map(|&(status, _)| status)
    };
    let status = report.status().or_else(by_name).unwrap_or(500);

    let rejection = rejection(report, call);
    match status {
        300..400 => ErrorKind::Config,
        // Such a message quotes the schema, whose own names could pass for any of the phrases below.
        400 | 422 if rejection == Some(ErrorKind::SchemaRejected) => ErrorKind::SchemaRejected,
        _ if all.has(OUT_OF_QUOTA) => ErrorKind::QuotaExceeded,
        429 if all.has(DAILY) => ErrorKind::QuotaExceeded,
        400 | 403 if all.has(FILTERED) => ErrorKind::Refused,
        402 if !told_to_wait => ErrorKind::QuotaExceeded,
        402 | 429 => ErrorKind::RateLimited,
        401 | 403 => ErrorKind::Auth,
        _ if all.has(BAD_KEY) => ErrorKind::Auth,
        _ if all.has(TOO_LONG) => ErrorKind::ContextOverflow,
        400 | 404 | 422 => rejection.unwrap_or(ErrorKind::BadRequest),
        // llama.cpp refuses tools with a 500.
        500 if all.has(&["unsupported param", "--jinja"]) => {
            rejection.unwrap_or(ErrorKind::BadRequest)
        }
        408 | 504 => ErrorKind::Timeout,
        409 | 500.. => ErrorKind::Unavailable,
        _ => ErrorKind::BadRequest,
    }
}

/// Whether it is being made to call a tool that the vendor refuses.
pub(super) fn is_about_tool_choice(report: &Report) -> bool {
    Wording::of(&[&report.message, report.field("param")]).has(&[
        "tool_choice",
        "tool choice",
        "mode any",
        "any mode",
    ])
}

/// Whether the vendor refuses a schema, or a way of asking, that this request really used.
fn rejection(report: &Report, call: &Call) -> Option<ErrorKind> {
    let message = Wording::of(&[&report.message]);
    let param = Wording::of(&[report.field("param")]);
    let all = Wording::of(&[&message.0, &param.0, report.field("code")]);
    let (has_format, has_tools) = (call.format().is_some(), !call.request.tools.is_empty());
    let refuses = |feature| param.has(feature) || (message.has(feature) && message.has(REFUSALS));

    if message.has(OTHER_FAULTS) {
        None
    } else if (has_format || has_tools) && all.has(BAD_SCHEMA) {
        Some(ErrorKind::SchemaRejected)
    } else if (has_format && refuses(NAMES_OF_FORMAT)) || (has_tools && refuses(NAMES_OF_TOOLS)) {
        Some(ErrorKind::FormatRejected)
    } else {
        None
    }
}
