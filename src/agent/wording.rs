//! All that the loop says to models.

use super::Strategy;
use crate::schema::Problems;

pub const ANSWER_TOOL: &str = "Gives the final answer. Call it once, when you have the answer.";

// The results of calls.
pub const ACCEPTED: &str = "Answer accepted.";
pub const ANSWERED_TOO_SOON: &str = "Not accepted: the answer was given before the other calls of \
    this turn had run. Read their results, do not repeat them, and give the answer again on its own.";
pub const EMPTY_RESULT: &str = "(no output)";
pub const NOT_RUN: &str = "Not run: the run ended before this call was started.";
pub const NOT_APPROVED: &str = "Not run: this call was waiting for approval.";
pub const FAILED: &str =
    "Failed: the tool ended with an error, and may have done part of its work.";
pub const INTERRUPTED: &str =
    "Interrupted: the run ended while the tool was running, and it may have done part of its work.";

// What may be wrong with an answer or with a call's arguments.
pub const EMPTY_REPLY: &str = "the reply was empty";
pub const SEVERAL_ANSWERS: &str = "found more than one answer in this turn, expected exactly one";
pub const ENDLESS_WHITESPACE: &str = "the reply ran on in endless whitespace";
pub const TOO_LONG: &str = "the reply ran on past the size limit";
pub const NO_CALL: &str = "found text, expected a call of the answer tool";
pub const CUT_OFF: &str = "an earlier reply was cut off before its end";
pub const ARGUMENTS_CUT_OFF: &str = "the arguments may be cut off, expected one whole JSON object";
pub const ARGUMENTS_IN_TEXT: &str =
    "the call has no arguments and the text has markup for it, expected the arguments in the call";
pub const LOST_FIELD: &str = "left out, though it was given before and nothing was wrong with it";
pub const NO_HINT: &str = "this was not accepted";

/// The parts that there are, a paragraph each.
pub fn system(parts: [Option<&str>; 4]) -> Option<String> {
    let mut parts = parts.into_iter().flatten();
    let mut system = parts.next()?.to_owned();
    for part in parts {
        system += "\n\n";
        system += part;
    }
    Some(system)
}

pub fn correction(strategy: Strategy, output_name: &str, problems: &str) -> String {
    let problems = sentence(problems);
    match strategy {
        Strategy::Provider | Strategy::Text => {
            format!("Error: {problems} Reply with corrected JSON only.")
        }
        // A small model otherwise describes the call, and never makes it.
        Strategy::Tool => {
            format!(
                r#"Error: {problems} Do not explain or apologize. Give your answer by calling the "{output_name}" tool."#
            )
        }
        Strategy::Plain => format!("Error: {problems} Reply again."),
    }
}

pub fn invalid_arguments(name: &str, problems: &str) -> String {
    let problems = sentence(problems);
    format!(r#"Error: invalid "{name}": {problems} Fix the arguments and call again."#)
}

pub fn doubt(problems: &Problems) -> String {
    let problems = sentence(&problems.to_string());
    format!("{problems} If it is right as it is, give it again unchanged.")
}

pub fn denied(why: &str) -> String {
    format!("Not run: the call was denied. {why}")
        .trim_end()
        .to_owned()
}

pub fn unknown_tool<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let name = crate::json::clip(name, 80);
    match &known.map(|name| format!("{name:?}")).collect::<Vec<_>>()[..] {
        [] => format!("Error: there is no tool named {name:?}, nor any other. Reply directly."),
        known => format!(
            "Error: there is no tool named {name:?}. The tools are {}.",
            known.join(", ")
        ),
    }
}

fn sentence(text: &str) -> String {
    if text.ends_with('.') {
        text.to_owned()
    } else {
        format!("{text}.")
    }
}

pub fn record_type(notation: &str) -> String {
    format!("The record has this type:\n{notation}")
}
