//! Mistakes in the set-up of a run, which are named before any call is paid for.

use super::error::Cause;
use super::machine::State;
use super::settings::Settings;
use super::tool::Definition;
use crate::model::names::is_portable_name;
use crate::model::{ErrorKind, Message};
use crate::schema::{Compiled, DEFAULT_NAME};
use crate::source;

pub(super) fn check(
    settings: &Settings,
    schema: Option<&Compiled>,
    state: &State,
) -> Result<(), Cause> {
    check_settings(settings).map_err(Cause::config)?;
    check_output(settings, schema, &state.task.output_name).map_err(Cause::config)?;
    check_history(&state.conversation.messages).map_err(Cause::config)?;
    let mut models = settings.models.iter();
    if !settings.tools.is_empty() && !models.all(|model| model.capabilities().tools) {
        let message = "the agent has tools, but its model cannot call any";
        return Err(Cause::new(ErrorKind::Unsupported, message));
    }
    Ok(())
}

/// Checks a tool that is about to join an agent.
pub(super) fn check_tool(settings: &Settings, tool: &Definition) -> Result<(), String> {
    let name = &tool.name;
    if settings.tool(name).is_some() {
        return Err(format!(
            "two tools are named {name:?}; give each its own name"
        ));
    }
    check_name("tool", name)?;
    match tool.parameters.error() {
        Some(error) => Err(format!("the tool {name:?} has an {error}")),
        None if tool.parameters.shapes.has_marks() => Err(format!(
            "the tool {name:?} has `quoted` or `cited` parameters, which only an answer can have"
        )),
        None => Ok(()),
    }
}

fn check_settings(settings: &Settings) -> Result<(), String> {
    if let Some(mistake) = &settings.tool_mistake {
        return Err(mistake.clone());
    }
    let counts = [
        ("max_attempts", settings.max_attempts == 0),
        ("max_steps", settings.max_steps == 0),
        ("max_concurrent_tools", settings.max_concurrent_tools == 0),
        ("max_tokens", settings.max_tokens == Some(0)),
    ];
    for (name, is_zero) in counts {
        if is_zero {
            return Err(format!("`{name}` must be at least 1"));
        }
    }
    let amounts = [
        ("temperature", settings.temperature),
        ("max_cost", settings.ceilings.cost),
    ];
    for (name, amount) in amounts {
        if amount.is_some_and(|amount| !amount.is_finite() || amount < 0.0) {
            return Err(format!(
                "`{name}` must be a finite number, and not negative"
            ));
        }
    }
    if let Some(top_p) = settings.top_p
        && !(0.0..=1.0).contains(&top_p)
    {
        return Err("`top_p` must be from 0 to 1".into());
    }
    if settings.stop.iter().any(String::is_empty) {
        return Err("`stop` must not hold an empty text".into());
    }
    Ok(())
}

fn check_output(settings: &Settings, schema: Option<&Compiled>, name: &str) -> Result<(), String> {
    if name != DEFAULT_NAME {
        check_name("output", name)?;
    }
    let Some(schema) = schema else {
        return Ok(());
    };
    if settings.tool(name).is_some() {
        return Err(format!(
            "a tool and the output are both named {name:?}; rename one"
        ));
    }
    if let Some(error) = schema.error() {
        return Err(format!("the output has an {error}"));
    }
    match source::mistake_in_marks(schema) {
        Some(mistake) => Err(mistake.into()),
        None => Ok(()),
    }
}

/// Names must suit every vendor, so that changing the model never breaks them.
fn check_name(what: &str, name: &str) -> Result<(), String> {
    if is_portable_name(name) {
        return Ok(());
    }
    Err(format!(
        "the {what} name {name:?} must be 1 to 64 ASCII letters, digits, `_` or `-`, \
         and begin with a letter or `_`"
    ))
}

/// Each call must have one result, straight after its turn. Trimming a history easily breaks that.
fn check_history(messages: &[Message]) -> Result<(), String> {
    let mut unanswered: Vec<&str> = Vec::new();
    let mut turn_index = 0;
    for (index, message) in messages.iter().enumerate() {
        match message {
            Message::Tool(result) => {
                let Some(position) = unanswered.iter().position(|id| *id == result.call_id) else {
                    return Err(format!(
                        "message {index} of the history is the result of no call before it; \
                         keep or drop a turn together with its results"
                    ));
                };
                unanswered.swap_remove(position);
            }
            _ if !unanswered.is_empty() => break,
            Message::Assistant(turn) => {
                turn_index = index;
                unanswered.extend(turn.tool_calls.iter().map(|call| call.id.as_str()));
            }
            Message::User { .. } => {}
        }
    }
    if unanswered.is_empty() {
        return Ok(());
    }
    Err(format!(
        "message {turn_index} of the history has a call with no result after it; \
         keep or drop a turn together with its results"
    ))
}
