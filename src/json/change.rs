//! The deltas that tell a copy of a partial value how it grew.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Path, Segment};

/// How a partial value grew. It is small, so a server can forward it to a browser as JSON.
///
/// ```
/// use formwork::Change;
/// use serde_json::json;
///
/// let change: Change = serde_json::from_str(r#"{"op": "append", "path": ["name"], "text": "ice"}"#)?;
/// let mut copy = json!({"name": "Al"});
/// assert!(change.apply(&mut copy));
/// assert_eq!(copy, json!({"name": "Alice"}));
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Change {
    /// A value appeared: the root, a new key, or the next item of a list.
    Set {
        /// Where.
        path: Path,
        /// As much of it as there is.
        value: Value,
    },
    /// A string grew.
    Append {
        /// Where.
        path: Path,
        /// What was added.
        text: String,
    },
}

impl Change {
    /// Makes the same change to a copy, which starts as `null`. Returns whether its place was
    /// there.
    pub fn apply(&self, copy: &mut Value) -> bool {
        let (Self::Set { path, .. } | Self::Append { path, .. }) = self;
        let mut place = copy;
        for segment in path.segments() {
            match child_or_new(place, segment) {
                Some(child) => place = child,
                None => return false,
            }
        }
        match (self, place) {
            (Self::Set { value, .. }, place) => *place = value.clone(),
            (Self::Append { text, .. }, Value::String(string)) => string.push_str(text),
            _ => return false,
        }
        true
    }
}

/// The child at this step. A new key, or the item just past the end, is added as null.
fn child_or_new<'v>(parent: &'v mut Value, segment: &Segment) -> Option<&'v mut Value> {
    match (parent, segment) {
        (Value::Object(members), Segment::Key(key)) => {
            Some(members.entry(key).or_insert(Value::Null))
        }
        (Value::Array(items), &Segment::Index(index)) => {
            if index == items.len() {
                items.push(Value::Null);
            }
            items.get_mut(index)
        }
        _ => None,
    }
}
