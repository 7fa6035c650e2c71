//! Errors that are really the model's own bad output, which a correction can cure.

use serde::Deserialize;

use super::report::ErrorReport;
use crate::model::Finish;
use crate::providers::http::Secrets;
use crate::providers::wire::{ReplyBuilder, Verbatim, wording};

pub struct BadOutput<'a> {
    /// What the model wrote, as far as the error quotes it.
    text: &'a str,
    may_be_call: bool,
    finish: Finish,
}

#[derive(Deserialize)]
struct FailedCall<'a> {
    name: String,
    #[serde(borrow, default, alias = "parameters")]
    arguments: Verbatim<'a>,
}

impl<'a> BadOutput<'a> {
    pub fn find(report: &'a ErrorReport, secrets: &Secrets) -> Option<Self> {
        match report.field("code") {
            "tool_use_failed" => Some(Self::from_groq(report, true, secrets)),
            "json_validate_failed" | "output_parse_failed" => {
                Some(Self::from_groq(report, false, secrets))
            }
            _ => Self::from_local_server(&report.message),
        }
    }

    /// Groq checks what the model wrote, and answers 400 with it in `failed_generation`.
    fn from_groq(report: &'a ErrorReport, may_be_call: bool, secrets: &Secrets) -> Self {
        const CUT_OFF: &str = "max completion tokens reached";

        let (text, finish) = match report.field("failed_generation") {
            notice if notice.starts_with(CUT_OFF) => ("", Finish::Length),
            text if report.message.contains(CUT_OFF) => (text, Finish::Length),
            text => (text, Finish::Malformed(report.quote(secrets))),
        };
        Self {
            text,
            may_be_call,
            finish,
        }
    }

    /// llama.cpp answers 500 with `Failed to parse input at pos 7: OUTPUT`, and Ollama with
    /// `error parsing tool call: raw='..'`.
    fn from_local_server(message: &'a str) -> Option<Self> {
        let (text, why) = if let Some(rest) = message.strip_prefix("Failed to parse input") {
            let output = rest.split_once(": ").map_or("", |(_place, output)| output);
            (output, wording::UNPARSED_OUTPUT)
        } else if message.starts_with("Failed to parse tool call") {
            ("", wording::UNPARSED_OUTPUT)
        } else if message.starts_with("error parsing tool call") {
            ("", wording::UNPARSED_CALL)
        } else {
            return None;
        };
        Some(Self {
            text,
            may_be_call: false,
            finish: Finish::Malformed(why.into()),
        })
    }

    /// Adds what a stream has not brought already.
    pub fn add_to(self, builder: &mut ReplyBuilder) {
        if self.may_be_call
            && builder.turn().tool_calls.is_empty()
            && let Ok(call) = serde_json::from_str::<FailedCall>(self.text)
        {
            builder.call("", &call.name, call.arguments.text().unwrap_or_default());
        } else if builder.is_empty() {
            builder.text(self.text.into());
        }
        builder.finish(self.finish);
    }
}
