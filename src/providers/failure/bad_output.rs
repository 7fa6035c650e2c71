//! Errors that are really the model's own bad output, which a correction can cure.

use serde::Deserialize;

use super::Report;
use crate::model::Finish;
use crate::providers::http::Secrets;
use crate::providers::wire::{Draft, Verbatim};

pub struct BadOutput<'a> {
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

impl Report {
    pub fn bad_output(&self, secrets: &Secrets) -> Option<BadOutput<'_>> {
        self.failed_generation(secrets)
            .or_else(|| self.unparsed_output())
            .or_else(|| self.unparsed_call())
    }

    /// Groq checks what the model wrote, and answers 400 if it is wrong.
    fn failed_generation(&self, secrets: &Secrets) -> Option<BadOutput<'_>> {
        const CUT_OFF: &str = "max completion tokens reached";

        let may_be_call = match self.field("code") {
            "tool_use_failed" => true,
            "json_validate_failed" | "output_parse_failed" => false,
            _ => return None,
        };
        let (text, finish) = match self.field("failed_generation") {
            notice if notice.starts_with(CUT_OFF) => ("", Finish::Length),
            text if self.message.contains(CUT_OFF) => (text, Finish::Length),
            text => (text, Finish::Malformed(self.quote(secrets))),
        };
        Some(BadOutput {
            text,
            may_be_call,
            finish,
        })
    }

    /// llama.cpp answers 500, and quotes the output in its message.
    fn unparsed_output(&self) -> Option<BadOutput<'_>> {
        let rest = self.message.strip_prefix("Failed to parse ")?;
        let text = if rest.starts_with("input") {
            rest.split_once(": ").map_or("", |(_place, text)| text)
        } else if rest.starts_with("tool call") {
            ""
        } else {
            return None;
        };
        let finish = Finish::Malformed("the server could not parse the model's output".into());
        Some(BadOutput {
            text,
            may_be_call: false,
            finish,
        })
    }

    /// Ollama answers 500 with `error parsing tool call: raw='..'`, which quotes the output.
    fn unparsed_call(&self) -> Option<BadOutput<'_>> {
        self.message
            .starts_with("error parsing tool call")
            .then(|| BadOutput {
                text: "",
                may_be_call: false,
                finish: Finish::Malformed(
                    "the server could not parse the model's tool call".into(),
                ),
            })
    }
}

impl BadOutput<'_> {
    /// Adds what a stream has not brought already.
    pub fn add_to(self, draft: &mut Draft) {
        match serde_json::from_str::<FailedCall>(self.text) {
            Ok(call) if self.may_be_call && draft.turn().tool_calls.is_empty() => {
                draft.call("", &call.name, call.arguments.text().unwrap_or_default())
            }
            _ if draft.is_empty() => draft.text(self.text.into()),
            _ => {}
        }
        draft.finish(self.finish);
    }
}
