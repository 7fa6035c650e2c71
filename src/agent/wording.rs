//! All that the loop says to models.

use std::fmt::Display;

use crate::schema::Problems;

pub const ANSWER_TOOL: &str = "Gives the final answer. Call it once, when you have the answer.";
pub const ACCEPTED: &str = "Answer accepted.";
pub const NOT_RUN_BESIDE_THE_ANSWER: &str = "Not run: the final answer was given in the same turn.";
pub const NOT_RUN_AFTER_THE_END: &str = "No result: the run ended first.";
pub const EMPTY_RESULT: &str = "(no output)";

pub const EMPTY_REPLY: &str = "the reply was empty";
pub const SEVERAL_ANSWERS: &str = "found more than one answer in this turn, expected exactly one";
pub const ENDLESS_WHITESPACE: &str = "the reply ran on in endless whitespace";
pub const TOO_LONG: &str = "the reply ran on past the size limit";
pub const NO_CALL: &str = "found text, expected a call of the answer tool";

pub fn system(instructions: Option<&str>, schema: Option<&str>) -> Option<String> {
    match (instructions, schema) {
        (Some(instructions), Some(schema)) => Some([instructions, "\n\n", schema].concat()),
        (only, None) | (None, only) => only.map(String::from),
    }
}

pub fn correct_json(problems: &Problems) -> String {
    format!(
        "Error: {} Reply with corrected JSON only.",
        sentence(problems)
    )
}

pub fn correct_text(problems: &Problems) -> String {
    format!("Error: {} Reply again.", sentence(problems))
}

pub fn call_the_tool(name: &str, problems: &Problems) -> String {
    format!(
        r#"Error: {} Give your answer by calling the "{name}" tool."#,
        sentence(problems)
    )
}

pub fn invalid_arguments(name: &str, problems: &Problems) -> String {
    format!(
        r#"Error: invalid "{name}": {} Fix the arguments and call again."#,
        sentence(problems)
    )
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

fn sentence(text: impl Display) -> String {
    let text = text.to_string();
    if text.ends_with('.') {
        text
    } else {
        text + "."
    }
}
