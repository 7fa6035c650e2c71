//! The phrases by which vendors' errors are told apart. Each is in lower case.
//!
//! `tests/it/providers/errors.jsonl` has errors that they are for.

pub const OUT_OF_QUOTA: &[&str] = &[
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
    "billing_not_active",
    "account is not active",
    "spending cap",
    "spending limit",
    "available credits",
    "out of credits",
    "insufficient credit",
    "insufficient balance",
    "insufficient_balance",
    "insufficient funds",
    "exceeded_current_quota",
    "limit: 0,",
    "limit: 0\n",
];

/// Under status 429, these mean a limit that no retry will outlast, unless a short wait is named.
pub const DAILY: &[&str] = &["perday", "per day", "per-day", "daily"];

pub const NO_VISION: &[&str] = &[
    "image input is not supported",
    "does not support image",
    "not a multimodal model",
    "support image input",
    "image_url is only supported",
    "unknown variant `image_url`",
];

/// Ollama's runner dies of a grammar that it cannot load.
pub const RUNNER_CRASHED: &[&str] = &["model runner has unexpectedly stopped"];

pub const FILTERED: &[&str] = &[
    "content_filter",
    "content_policy_violation",
    "input was flagged",
    "content filter",
    "content management policy",
    "content exists risk",
    "content violates",
    "data_inspection_failed",
    "flagged as potentially violating",
    "flagged by",
    "flagged for",
    "usage policy",
];

pub const TOO_LONG: &[&str] = &[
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
    "input is too long",
    "input length exceeds",
    "maximum model length",
    "max_model_len",
    "request too large for",
    "too many tokens in the prompt",
];

/// Google and xAI answer a wrong key with a 400.
pub const BAD_KEY: &[&str] = &[
    "api_key_invalid",
    "api key not valid",
    "api key expired",
    "incorrect api key",
];

pub const BAD_SCHEMA: &[&str] = &[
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
    "too much branching",
    "recursive schema",
    "specified schema",
    "invalid grammar",
];

pub const NAMES_OF_FORMAT: &[&str] = &[
    "response_format",
    "response format",
    "response type",
    "response mime type",
    "response_mime_type",
    "responsejsonschema",
    "json_schema",
    "json schema",
    "json mode",
    "text.format",
    "output_config.format",
    "output format",
    "structured output",
];

/// An error that speaks of these is about one schema, and not about schemas as such.
pub const PARTS_OF_SCHEMA: &[&str] = &[
    "schema",
    "$ref",
    "$defs",
    "anyof",
    "oneof",
    "allof",
    "properties",
    "property",
    "keyword",
    "enum",
    "pattern",
    "could not understand",
    "nesting",
];

pub const NAMES_OF_TOOL_CHOICE: &[&str] = &["tool_choice", "tool choice", "mode any", "any mode"];

pub const NAMES_OF_TOOLS: &[&str] = &[
    "tools",
    "tool_choice",
    "tool choice",
    "tool use",
    "tool calling",
    "function calling",
];

pub const REFUSALS: &[&str] = &[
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

/// These name tools or a format, but the cure is another API, name or history, not another way of
/// asking.
pub const OTHER_FAULTS: &[&str] = &[
    "function tools with reasoning_effort",
    "function.name",
    "].name",
    "different conversation",
];

pub const EFFORT_BESIDE_TOOLS: &[&str] = &["function tools with reasoning_effort"];

/// Claude up to 4.5 and Gemini 2.5 take a budget of tokens in place of a level.
pub const NAMES_OF_EFFORT_LEVEL: &[&str] = &[
    "adaptive",
    "effort parameter",
    "output_config.effort",
    "thinking level",
    "thinking_level",
    "thinkinglevel",
];

/// Causes that no other way of asking for the answer would cure.
pub const OTHER_CAUSES: &[&str] = &[
    "temperature",
    "top_p",
    "top_k",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "maxoutputtokens",
    "stop_sequences",
    "seed",
    "reasoning",
    "thinking",
    "effort",
    "image",
    "pdf",
    " url",
    "model not found",
    "invalid model",
    "unknown model",
    "not a valid model",
    "model identifier",
    "does not exist",
    "decommissioned",
    "tool_call_id",
    "tool_use_id",
    "tool output",
    "roles must alternate",
    "location is not supported",
];

/// The statuses that the names of errors stand for. An error within a stream has only its name.
pub const STATUSES: &[(u16, &[&str])] = &[
    (401, &["authentication", "invalid_api_key", "permission"]),
    (404, &["not_found"]),
    (408, &["timeout"]),
    (
        429,
        &[
            "rate_limit",
            "resource_exhausted",
            "too_many_requests",
            "throttl",
        ],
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
            "image",
            "unsupported",
            "validation",
        ],
    ),
];

/// Some of an error's texts, in lower case.
pub struct ErrorText(String);

impl ErrorText {
    pub fn of(parts: &[&str]) -> Self {
        Self(parts.join("\n").to_lowercase())
    }

    pub fn has(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.0.contains(phrase))
    }

    pub fn without(&self, phrases: &[&str]) -> Self {
        let mut text = self.0.clone();
        for phrase in phrases {
            text = text.replace(phrase, "");
        }
        Self(text)
    }
}
