//! Fields that a correction lost, though nothing was wrong with them.
//!
//! Told that `age` is wrong in `{"name": "Ada", "age": -4, "phone": "555"}`, a model may reply
//! `{"name": "Ada", "age": 36}`. That fits if `phone` is optional, but it is not what the text says.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{FailedAttempt, wording};
use crate::json::{Path, Segment, parse_partial};
use crate::schema::{Asked, Compiled, Problem, Problems};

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
    let answer = parse_partial(text)?;
    let mut search = Search {
        problems: earlier.iter().flat_map(|one| one.problems.iter()).collect(),
        path: Vec::new(),
        suspects: Vec::new(),
    };
    for attempt in earlier.iter().rev() {
        if let Some(before) = parse_partial(&attempt.text) {
            search.compare(&before, &answer);
        }
    }
    if search.suspects.is_empty() {
        return None;
    }

    // A key that the type has no place for, or that belongs to another variant, is no loss. Only
    // one that can be put back, and then shows in the value, is.
    let read = |value: &Value| schema.check::<T>(&value.to_string(), asked).ok()?.json;
    let without = read(&answer)?;
    let mut lost = Vec::new();
    for suspect in search.suspects {
        let path = suspect.path();
        let with = suspect.put_into(&answer).and_then(|answer| read(&answer));
        if with.is_some_and(|with| with != without) {
            lost.push((path, wording::LOST_FIELD.to_owned()));
        }
    }
    if lost.is_empty() {
        return None;
    }
    Some(
        Problems::hints(lost).with_summary("the correction left out a field that was given before"),
    )
}

struct Search<'a> {
    /// All that the model has been told was wrong.
    problems: Vec<&'a Problem>,
    path: Vec<Segment>,
    suspects: Vec<Suspect>,
}

impl Search<'_> {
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
        let place = without_wrapper(problem.path.segments());
        let field = without_wrapper(&self.path);
        if place.is_empty() {
            // A hint with no place, such as "Leave out the phone number.", can only name it.
            let message = problem.message.to_lowercase();
            let key = key.to_lowercase();
            return message.contains(&key) || message.contains(&key.replace('_', " "));
        }
        place.starts_with(field) || field.starts_with(place)
    }
}

/// A root that is no object is asked for as `{"value": ..}`, which a validator's path knows nothing of.
fn without_wrapper(path: &[Segment]) -> &[Segment] {
    match path {
        [Segment::Key(key), rest @ ..] if key == "value" && !rest.is_empty() => rest,
        _ => path,
    }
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

    fn put_into(self, answer: &Value) -> Option<Value> {
        let mut answer = answer.clone();
        let mut parent = &mut answer;
        for segment in &self.parent {
            parent = match segment {
                Segment::Key(key) => parent.get_mut(key)?,
                Segment::Index(index) => parent.get_mut(index)?,
            };
        }
        parent.as_object_mut()?.insert(self.key, self.value);
        Some(answer)
    }
}
