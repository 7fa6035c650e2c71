//! What the reasons that servers give for a reply's end mean.
//!
//! Gateways pass on the reasons of whichever vendor they reach, so one table serves every API.

use super::not_a_reply::NotAReply;
use super::wording;
use crate::model::Finish;

const NORMAL: &[&str] = &[
    "completed",
    "end_turn",
    "eos",
    "eos_token",
    "stop",
    "stop_sequence",
];

const CALLS: &[&str] = &["function_call", "tool_call", "tool_calls", "tool_use"];

const CUT_OFF: &[&str] = &[
    "context_length_exceeded",
    "continuation",
    "length",
    "max_completion_tokens",
    "max_length",
    "max_output_tokens",
    "max_tokens",
    "model_context_window_exceeded",
    "model_length",
    "token_limit",
];

/// These match the end of a reason too, as in Gemini's `IMAGE_SAFETY`.
const FILTERED: &[&str] = &[
    "blocklist",
    "content_filter",
    "content_filtered",
    "error_toxic",
    "escalation",
    "guardrail_intervened",
    "model_armor",
    "prohibited_content",
    "recitation",
    "refusal",
    "safety",
    "sensitive",
    "spii",
];

const INTERRUPTED: &[&str] = &[
    "abort",
    "aborted",
    "canceled",
    "cancelled",
    "language",
    "missing_thought_signature",
    "other",
    "pause_turn",
    "repetition",
    "timeout",
    "too_many_tool_calls",
];

/// These match the end of a reason too, as in Z.ai's `network_error`.
const FAILED: &[&str] = &["error", "failed", "insufficient_system_resource"];

/// The meaning of a reason in any letter case, or `None` if the reply goes on.
pub fn parse(reason: &str) -> Result<Option<Finish>, NotAReply> {
    if reason.is_empty() {
        return Ok(None);
    }
    // Nearly every reply ends so, which needs no copy in lower case.
    if NORMAL.contains(&reason) {
        return Ok(Some(Finish::Stop));
    }
    let name = reason.trim().to_ascii_lowercase();
    let finish = match name.as_str() {
        "" | "finish_reason_unspecified" => return Ok(None),
        name if NORMAL.contains(&name) || CALLS.contains(&name) => Finish::Stop,
        name if CUT_OFF.contains(&name) => Finish::Length,
        name if INTERRUPTED.contains(&name) => Finish::Interrupted(reason.to_owned()),
        "schema_enforcement_failed" => Finish::Voided("the output never matched the schema".into()),
        name if name.starts_with("malformed_") || name == "unexpected_tool_call" => {
            Finish::Malformed(wording::unreadable_output(reason))
        }
        name if ends_with_any(name, FILTERED) => {
            Finish::Refusal(format!("a filter blocked the reply ({reason})."))
        }
        name if ends_with_any(name, FAILED) => return Err(NotAReply::Failed),
        _ => Finish::Other(reason.to_owned()),
    };
    Ok(Some(finish))
}

fn ends_with_any(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending))
}

/// Whether the reason says that the reply ends in a tool call.
pub fn is_a_call(reason: &str) -> bool {
    CALLS.iter().any(|name| reason.eq_ignore_ascii_case(name))
}

/// A refusal, with the first of these explanations that says anything.
pub fn refusal(explanations: &[&str]) -> Finish {
    let explanation = explanations.iter().find(|text| !text.is_empty());
    Finish::Refusal(
        explanation
            .unwrap_or(&"the model gave no reason")
            .to_string(),
    )
}
