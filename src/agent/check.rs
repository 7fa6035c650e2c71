//! Whether the answer in a turn fits its schema, is whole, and is free of doubt.

use std::any::Any;

use serde::de::{DeserializeOwned, IgnoredAny};

use super::machine::{Machine, State, Verdict};
use super::validator::{self, Validators};
use super::{Context, Strategy, loss, wording};
use crate::json::{ExactJson, PastReasoning, Repair, RepairKind};
use crate::model::{ToolCall, or_empty_object};
use crate::schema::{Asked, Checked, Compiled, Problems};
use crate::source::Extracted;

/// An answer that has yet to meet only the validators.
pub(super) struct Fitting<T> {
    pub value: T,
    pub repairs: Vec<Repair>,
    /// Kept if the caller asked for it, or a rule needed it.
    pub json: Option<ExactJson>,
}

/// An answer that has met the validators too.
pub(super) struct Passed<T> {
    pub value: T,
    pub repairs: Vec<Repair>,
    pub json: Option<ExactJson>,
    /// Its places, changes and dropped values, if the run has an extraction.
    pub extracted: Option<Box<Extracted>>,
}

impl<T> Passed<T> {
    /// The value in the user's shape, as it was before any validator changed it.
    pub fn take_json(&mut self) -> Option<ExactJson> {
        match &self.extracted {
            Some(extracted) => Some(extracted.value.to_json()),
            None => self.json.take(),
        }
    }
}

/// Puts the answer in the open turn to its schema and to the validators.
pub(super) async fn judge<T: DeserializeOwned + 'static, D: 'static>(
    machine: &Machine,
    validators: &Validators<T, D>,
    context: &Context<D>,
    keeps_json: bool,
) -> Result<Passed<T>, Verdict> {
    let fitting = answer(machine, keeps_json)?;
    Ok(Passed {
        value: validator::run_all(validators, context, fitting.value).await?,
        repairs: fitting.repairs,
        json: fitting.json,
        extracted: None,
    })
}

/// Checks the answer in the open turn.
pub(super) fn answer<T: DeserializeOwned + 'static>(
    machine: &Machine,
    keeps_json: bool,
) -> Result<Fitting<T>, Verdict> {
    let state = machine.state();
    if state.conversation.is_turn_empty() {
        return Err(Verdict::Misfit(Problems::whole(wording::EMPTY_REPLY)));
    }
    let Some(schema) = machine.schema() else {
        return plain_text(state);
    };
    let has_calls = !state.conversation.calls.is_empty();
    let is_correction = !state.failed_attempts.is_empty();
    let tools = machine.settings().tools.iter();
    let tools: Vec<&str> = tools.map(|tool| &*tool.name).collect();
    let asked = Asked {
        tools: &tools,
        parsing: machine.settings().parsing,
        sent: machine.sent(),
        name: Some(&state.task.output_name),
        keeps_json: keeps_json
            || is_correction
            || state.unknown_ending.is_some()
            || (has_calls && has_several_parts(machine)),
    };
    let checked = if has_calls {
        check_calls::<T>(machine, schema, asked)
    } else {
        check_text::<T>(machine, schema, asked)
    };
    let checked = checked.map_err(Verdict::Misfit)?;

    if state.unknown_ending.is_some() && !is_closed(&state.text, checked.json.as_ref()) {
        return Err(Verdict::MayBeCutOff);
    }
    if let Some(value) = &checked.json
        && !state.is_confirmed(&state.task.output_name, value)
        && let Some(problems) = checked
            .doubt
            .or_else(|| loss::lost_fields::<T>(schema, asked, state.own_attempts(), &state.text))
    {
        let value = value.clone();
        return Err(Verdict::Doubtful { problems, value });
    }
    Ok(Fitting {
        value: checked.value,
        repairs: checked.repairs,
        json: checked.json,
    })
}

/// Whether the turn has several calls, or text beside its call, which may have to be compared.
fn has_several_parts(machine: &Machine) -> bool {
    let conversation = &machine.state().conversation;
    conversation.calls.len() > 1 || !conversation.turn.text.is_empty()
}

fn check_text<T: DeserializeOwned>(
    machine: &Machine,
    schema: &Compiled,
    asked: Asked<'_>,
) -> Result<Checked<T>, Problems> {
    let text = &machine.state().text;
    schema.check(text, asked).map_err(|problems| {
        let is_prose = !text.contains(['{', '[']) && !problems.is_setup_mistake();
        if is_prose && machine.strategy() == Strategy::Tool && !machine.has_native_in_reserve() {
            Problems::whole(wording::NO_CALL)
        } else {
            problems
        }
    })
}

/// Checks the first call of the answer tool. Whatever else in the turn is an answer must agree.
fn check_calls<T: DeserializeOwned>(
    machine: &Machine,
    schema: &Compiled,
    asked: Asked<'_>,
) -> Result<Checked<T>, Problems> {
    let state = machine.state();
    let checked = schema.check::<T>(or_empty_object(&state.text), asked)?;
    for (index, call) in machine.answer_calls().enumerate() {
        check_arrival(state, call)?;
        if index > 0 {
            match schema.check::<T>(or_empty_object(&call.arguments), asked) {
                Ok(other) if other.json == checked.json => {}
                _ => return Err(Problems::whole(wording::SEVERAL_ANSWERS)),
            }
        }
    }
    // Text that does not fit, such as "See [1].", is a remark and no second answer.
    let text = &state.conversation.turn.text;
    if text.contains(['{', '['])
        && let Ok(other) = schema.check::<T>(text, asked)
        && other.json != checked.json
    {
        return Err(Problems::whole(wording::SEVERAL_ANSWERS));
    }
    Ok(checked)
}

/// Whether all the arguments of a tool's call have arrived. `json` is what they were read as.
pub(super) fn check_delivery(
    state: &State,
    call: &ToolCall,
    json: Option<&ExactJson>,
) -> Result<(), Problems> {
    let takes_none = json.is_some_and(|json| json.is_null());
    if takes_none {
        return Ok(());
    }
    if state.unknown_ending.is_some() && !is_closed(&call.arguments, json) {
        return Err(Problems::whole(wording::ARGUMENTS_CUT_OFF));
    }
    check_arrival(state, call)
}

/// A server that cannot parse its model's markup sends an empty call, and leaves the arguments in
/// the text: `<invoke name="find"><parameter name="q">tea</parameter></invoke>`.
fn check_arrival(state: &State, call: &ToolCall) -> Result<(), Problems> {
    let text = &state.conversation.turn.text;
    let is_empty = matches!(call.arguments.trim(), "" | "{}");
    if is_empty && text.contains('<') && text.contains(&call.name) {
        let text = PastReasoning::of_whole(text);
        if text.contains('<') && text.contains(&call.name) {
            return Err(Problems::whole(wording::ARGUMENTS_IN_TEXT));
        }
    }
    Ok(())
}

/// Whether the value was written as one closed object or list, so that it cannot have been cut off.
///
/// `12` may be the start of `125`, and `{"id": 1}` the first line of a longer list.
fn is_closed(text: &str, json: Option<&ExactJson>) -> bool {
    let text = PastReasoning::of_whole(text);
    let (Some(json), Some(start), Some(end)) =
        (json, text.find(['{', '[']), text.rfind(['}', ']']))
    else {
        return false;
    };
    if json.is_object() {
        return true;
    }
    let Some(brackets) = text.get(start..=end) else {
        return false;
    };
    let is_one_value = serde_json::from_str::<IgnoredAny>(brackets).is_ok();
    let has_more = text[end + 1..].contains(char::is_alphanumeric);
    let lacks_its_list = json.is_array() && !brackets.contains('[');
    is_one_value && !has_more && !lacks_its_list
}

/// The text as the answer of a run whose `T` is `String`.
fn plain_text<T: 'static>(state: &State) -> Result<Fitting<T>, Verdict> {
    let text = PastReasoning::of_whole(&state.text);
    let is_blank = text.trim().is_empty();
    let mut repairs = Vec::new();
    if text.len() < state.text.len() {
        repairs.push(Repair::at_root(RepairKind::Reasoning));
    }
    let text: Box<dyn Any> = Box::new(text);
    match text.downcast::<T>() {
        Ok(_) if is_blank => Err(Verdict::Misfit(Problems::whole(wording::EMPTY_REPLY))),
        Ok(_) if state.unknown_ending.is_some() => Err(Verdict::MayBeCutOff),
        Ok(value) => Ok(Fitting {
            value: *value,
            repairs,
            json: None,
        }),
        Err(_) => unreachable!("only a run for a `String` has no schema"),
    }
}
