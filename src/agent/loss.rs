//! Fields that a correction lost, though nothing was wrong with them.
//!
//! Told that `age` is wrong in `{"name": "Ada", "age": -4, "phone": "555"}`, a model may reply
//! `{"name": "Ada", "age": 36}`. That fits if `phone` is optional, but it is not what the text
//! says.

use std::slice;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{FailedAttempt, wording};
use crate::json::{Path, Segment, parse_partial};
use crate::schema::{Asked, Compiled, Problem, Problems, Sent};

/// Each suspect costs a check of the whole answer, and a correction lists no more than this anyway.
const MOST_SUSPECTS: usize = 20;

/// A field that an earlier answer had, and that the new one leaves out or empties.
struct Suspect {
    parent: Vec<Segment>,
    key: String,
    value: Value,
}

/// The fields of the earlier attempts that `text`, which fits the schema, has lost.
pub(super) fn lost_fields<T: DeserializeOwned>(
    schema: &Compiled,
    asked: Asked<'_>,
    earlier: &[FailedAttempt],
    text: &str,
) -> Option<Problems> {
    if earlier.is_empty() {
        return None;
    }
    let answer = schema.read(text, asked).ok()?.0.to_value();
    let mut values = Vec::new();
    let mut search = Search::default();
    for attempt in earlier.iter().rev() {
        let (value, problems) = recall::<T>(schema, asked, attempt);
        values.extend(value);
        search.problems.extend(problems.iter().cloned());
    }
    for before in &values {
        search.compare(before, &answer);
    }
    let suspects = search.suspects;
    if suspects.is_empty() {
        return None;
    }

    // A key that the type has no place for, or that belongs to another variant, is no loss. Only
    // one that can be put back is. Some can be only together, as the parts of a flattened address.
    let put_back = |suspects: &[Suspect]| {
        let mut trial = answer.clone();
        for suspect in suspects {
            suspect.put_into(&mut trial);
        }
        let asked = Asked {
            sent: Sent::Natural,
            ..asked
        };
        let checked = schema.check::<T>(&trial.to_string(), asked).ok()?;
        Some(checked.json?.to_value())
    };
    let with_all = put_back(&suspects);
    let mut lost = Vec::new();
    for suspect in &suspects {
        let is_lost = match &with_all {
            Some(value) => suspect.is_in(value),
            None => put_back(slice::from_ref(suspect)).is_some_and(|value| suspect.is_in(&value)),
        };
        if is_lost {
            lost.push((suspect.path(), wording::LOST_FIELD.to_owned()));
        }
    }
    if lost.is_empty() {
        return None;
    }
    Some(
        Problems::hints(lost).with_summary("the correction left out a field that was given before"),
    )
}

/// What an attempt said and what was wrong with it, both in the user's shape.
///
/// The problems that the model was told of have the paths of the form that it was asked for.
fn recall<T: DeserializeOwned>(
    schema: &Compiled,
    asked: Asked<'_>,
    attempt: &FailedAttempt,
) -> (Option<Value>, Problems) {
    let Ok((json, _)) = schema.read(&attempt.text, asked) else {
        return (parse_partial(&attempt.text), attempt.problems.clone());
    };
    let problems = match schema.check_json::<T>(&json, asked.parsing) {
        Ok(_) => attempt.problems.clone(),
        Err(problems) => problems,
    };
    (Some(json.to_value()), problems)
}

#[derive(Default)]
struct Search {
    /// All that was wrong with the earlier attempts.
    problems: Vec<Problem>,
    path: Vec<Segment>,
    suspects: Vec<Suspect>,
}

impl Search {
    fn compare(&mut self, before: &Value, after: &Value) {
        match (before, after) {
            (Value::Object(before), Value::Object(after)) => {
                for (key, was) in before {
                    self.path.push(Segment::Key(key.clone()));
                    match after.get(key) {
                        _ if is_nothing(was) => {}
                        Some(is) if !is_nothing(is) => self.compare(was, is),
                        _ => self.suspect(key, was),
                    }
                    self.path.pop();
                }
            }
            // Once items have come or gone, there is no telling which is which.
            (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
                for (index, (was, is)) in before.iter().zip(after).enumerate() {
                    self.path.push(Segment::Index(index));
                    self.compare(was, is);
                    self.path.pop();
                }
            }
            _ => {}
        }
    }

    fn suspect(&mut self, key: &str, value: &Value) {
        let parent = &self.path[..self.path.len() - 1];
        let is_known = |suspect: &Suspect| suspect.key == key && suspect.parent == parent;
        if self.suspects.len() < MOST_SUSPECTS
            && !self.suspects.iter().any(is_known)
            && !self.problems.iter().any(|one| self.concerns(one, key))
        {
            self.suspects.push(Suspect {
                parent: parent.to_vec(),
                key: key.to_owned(),
                value: value.clone(),
            });
        }
    }

    /// Whether the problem may have asked for the field at the present path to go.
    fn concerns(&self, problem: &Problem, key: &str) -> bool {
        let place = problem.path.segments();
        if place.is_empty() {
            return names(&problem.message, key);
        }
        place.starts_with(&self.path) || self.path.starts_with(place)
    }
}

/// A hint with no place can only name its field: "Leave out the phone number." names
/// `phone_number`, but "That is invalid." does not name `id`.
fn names(hint: &str, key: &str) -> bool {
    let key = words(key);
    !key.is_empty() && words(hint).windows(key.len()).any(|words| words == key)
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Where a dialect makes every field required, these are how a model leaves one out.
fn is_nothing(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}

impl Suspect {
    fn path(&self) -> Path {
        let key = Segment::Key(self.key.clone());
        self.parent.iter().cloned().chain([key]).collect()
    }

    fn put_into(&self, answer: &mut Value) {
        let parent = self
            .parent
            .iter()
            .try_fold(answer, |value, segment| match segment {
                Segment::Key(key) => value.get_mut(key),
                Segment::Index(index) => value.get_mut(index),
            });
        if let Some(Value::Object(parent)) = parent {
            parent.insert(self.key.clone(), self.value.clone());
        }
    }

    fn is_in(&self, answer: &Value) -> bool {
        let parent = self
            .parent
            .iter()
            .try_fold(answer, |value, segment| match segment {
                Segment::Key(key) => value.get(key),
                Segment::Index(index) => value.get(index),
            });
        parent.is_some_and(|parent| !is_nothing(&parent[&self.key]))
    }
}
