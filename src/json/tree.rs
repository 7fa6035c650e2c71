//! A value that grows in place, and the deltas that tell another copy how.

use serde::{Deserialize, Serialize};
use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::mark::Container;
use super::step::{Grow, Step};
use super::{Path, Segment, number};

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
    /// Makes the same change to a copy, which starts as `null`. Returns whether its place was there.
    pub fn apply(&self, copy: &mut Value) -> bool {
        let (Self::Set { path, .. } | Self::Append { path, .. }) = self;
        let place = path
            .0
            .iter()
            .try_fold(copy, |parent, segment| match (parent, segment) {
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
            });
        match (self, place) {
            (Self::Set { value, .. }, Some(place)) => *place = value.clone(),
            (Self::Append { text, .. }, Some(Value::String(string))) => string.push_str(text),
            _ => return false,
        }
        true
    }
}

/// Each change carries its whole path, so what lies under a longer key is left out of partial values.
const LONGEST_KEY: usize = 1024;

/// What one step did to a [`Tree`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Growth {
    /// How deep the value lies that appeared or grew.
    pub changed: Option<usize>,
    /// How deep the value lies that became whole.
    pub finished: Option<usize>,
}

/// Only the last child of each open container can still grow, so no path needs to be kept.
#[derive(Debug, Default)]
pub(crate) struct Tree {
    root: Option<Value>,
    /// How many containers are open.
    depth: usize,
    key: String,
    /// How many open containers and strings lie under a repeated or overlong key, which is left out.
    ignored: usize,
}

impl Tree {
    pub fn value(&self) -> Option<&Value> {
        self.root.as_ref()
    }

    /// How many containers are open.
    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn take(&mut self) -> Option<Value> {
        std::mem::take(self).root
    }

    #[inline(always)]
    pub fn apply(&mut self, step: Step<'_>) -> Growth {
        let here = Some(self.depth);
        match step {
            Step::Reset => *self = Self::default(),
            Step::Key(key) => self.key = key.into_owned(),
            Step::Open(container) => {
                if self.add(if container == Container::Object {
                    Map::new().into()
                } else {
                    Value::Array(Vec::new())
                }) {
                    self.depth += 1;
                    return Growth {
                        changed: here,
                        finished: None,
                    };
                }
                self.ignored += 1;
            }
            Step::Close
            | Step::Text {
                is_first: false,
                is_last: true,
                ..
            } if self.ignored > 0 => self.ignored -= 1,
            Step::Close => {
                self.depth = self.depth.saturating_sub(1);
                return Growth {
                    changed: None,
                    finished: Some(self.depth),
                };
            }
            Step::Null => return self.add_whole(Value::Null),
            Step::Bool(flag) => return self.add_whole(flag.into()),
            Step::Integer(integer) => return self.add_whole(integer.into()),
            Step::Number(digits) => return self.add_whole(number::value(&digits).into()),
            Step::Comment => {}
            Step::Text {
                piece,
                is_first: true,
                is_last,
            } => {
                // Room for a short string saves growing it piece by piece.
                let mut string = String::with_capacity(if is_last {
                    piece.len()
                } else {
                    piece.len().max(32)
                });
                string.push_str(&piece);
                if self.add(string.into()) {
                    return Growth {
                        changed: here,
                        finished: here.filter(|_| is_last),
                    };
                }
                self.ignored += usize::from(!is_last);
            }
            Step::Text { piece, is_last, .. } => {
                if let (0, Some(Value::String(string))) =
                    (self.ignored, last_mut(&mut self.root, self.depth))
                {
                    string.push_str(&piece);
                    return Growth {
                        changed: here.filter(|_| !piece.is_empty()),
                        finished: here.filter(|_| is_last),
                    };
                }
            }
        }
        Growth::default()
    }

    fn add_whole(&mut self, value: Value) -> Growth {
        if !self.add(value) {
            return Growth::default();
        }
        Growth {
            changed: Some(self.depth),
            finished: Some(self.depth),
        }
    }

    fn add(&mut self, value: Value) -> bool {
        let Some(parent_depth) = self.depth.checked_sub(1) else {
            self.root = Some(value);
            return true;
        };
        match last_mut(&mut self.root, parent_depth).filter(|_| self.ignored == 0) {
            Some(Value::Array(items)) => items.push(value),
            Some(Value::Object(_)) if self.key.len() > LONGEST_KEY => return false,
            Some(Value::Object(members)) => match members.entry(std::mem::take(&mut self.key)) {
                Entry::Vacant(slot) => _ = slot.insert(value),
                Entry::Occupied(_) => return false,
            },
            _ => return false,
        }
        true
    }

    /// A copy of the value, less the newest at this depth.
    pub fn without_newest(&self, depth: usize) -> Option<Value> {
        let mut copy = self.root.clone();
        match last_mut(&mut copy, depth.checked_sub(1)?)? {
            Value::Array(items) => items.pop(),
            Value::Object(members) => members
                .keys()
                .next_back()
                .cloned()
                .and_then(|key| members.shift_remove(&key)),
            _ => None,
        };
        copy
    }

    /// The newest value at this depth, and its place.
    pub fn newest(&self, depth: usize) -> Option<(Path, &Value)> {
        let (mut path, mut value) = (Vec::with_capacity(depth), self.root.as_ref()?);
        for _ in 0..depth {
            let (segment, child) = match value {
                Value::Array(items) => (Segment::Index(items.len().checked_sub(1)?), items.last()?),
                Value::Object(members) => members
                    .iter()
                    .next_back()
                    .map(|(key, child)| (Segment::Key(key.clone()), child))?,
                _ => return None,
            };
            path.push(segment);
            value = child;
        }
        Some((Path(path), value))
    }
}

#[inline]
fn last_mut(root: &mut Option<Value>, depth: usize) -> Option<&mut Value> {
    (0..depth).try_fold(root.as_mut()?, |parent, _| match parent {
        Value::Array(items) => items.last_mut(),
        Value::Object(members) => members.values_mut().next_back(),
        _ => None,
    })
}

impl Grow for Tree {
    #[inline(always)]
    fn grow(&mut self, step: Step<'_>) {
        self.apply(step);
    }
}
