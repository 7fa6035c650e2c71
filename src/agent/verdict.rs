//! Whether a turn of the model holds an answer, and whether that fits its schema.

use std::any::Any;

use serde::de::DeserializeOwned;

use super::strategy::{Plan, Strategy};
use super::wording;
use crate::json::{PastReasoning, Repair, RepairKind};
use crate::model::Turn;
use crate::schema::{Asked, Checked, Parsing, Problems};

impl Plan {
    /// The texts that the turn offers as its answer. It offers none if it only calls other tools.
    pub fn answers<'t>(&self, turn: &'t Turn) -> impl Iterator<Item = &'t str> {
        let calls = turn
            .tool_calls
            .iter()
            .filter(|call| self.is_answer(&call.name))
            .map(|call| call.arguments.as_str());
        calls.chain(turn.tool_calls.is_empty().then_some(turn.text.as_str()))
    }

    /// The turn's one answer, checked against the schema, or `None` if it offers none.
    pub fn verdict<T: DeserializeOwned + 'static>(
        &self,
        turn: &Turn,
        parsing: Parsing,
        keeps_json: bool,
    ) -> Option<Result<Checked<T>, Problems>> {
        let mut answers = self.answers(turn).peekable();
        let first = answers.next()?;
        let Some(schema) = self.schema.as_deref().filter(|_| !turn.is_empty()) else {
            return Some(plain_text(first));
        };
        let is_a_call = !turn.tool_calls.is_empty();
        let text_beside =
            Some(turn.text.as_str()).filter(|text| is_a_call && text.contains(['{', '[']));
        let keeps_json = keeps_json || answers.peek().is_some() || text_beside.is_some();
        let check = |text: &str| {
            let text = if text.trim().is_empty() { "{}" } else { text };
            schema.check::<T>(
                text,
                Asked {
                    parsing,
                    sent: self.sent,
                    name: Some(&self.name),
                    keeps_json,
                },
            )
        };
        let checked = match check(first) {
            Err(_)
                if self.strategy == Strategy::Tool && !is_a_call && !first.contains(['{', '[']) =>
            {
                Err(Problems::whole(wording::NO_CALL))
            }
            checked => checked,
        };
        Some(checked.and_then(|checked| {
            // Text that is no answer is only a remark, but a call that is none is a rival all the same.
            let mut others = answers
                .map(check)
                .chain(text_beside.map(check).filter(Result::is_ok));
            let all_agree = others.all(|other| other.is_ok_and(|other| other.json == checked.json));
            if all_agree {
                Ok(checked)
            } else {
                Err(Problems::whole(wording::SEVERAL_ANSWERS))
            }
        }))
    }
}

/// The text as the answer of a run whose `T` is `String`.
fn plain_text<T: 'static>(reply: &str) -> Result<Checked<T>, Problems> {
    let text = PastReasoning::of_whole(reply);
    let repairs =
        Vec::from_iter((text.len() < reply.len()).then(|| Repair::at_root(RepairKind::Reasoning)));
    let mut text = Some(text).filter(|text| !text.trim().is_empty());
    let value = (&mut text as &mut dyn Any)
        .downcast_mut::<Option<T>>()
        .and_then(Option::take);
    value
        .map(|value| Checked {
            value,
            repairs,
            json: None,
            doubt: None,
        })
        .ok_or_else(|| Problems::whole(wording::EMPTY_REPLY))
}
