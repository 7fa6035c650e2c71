//! A partial value that grows in place.

use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::chars::Container;
use super::step::{Grow, Step};
use super::{Path, Segment, number};

/// Each change carries its whole path, so what lies under a longer key is left out of partial
/// values.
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
    /// The key that the next value goes under.
    key: String,
    /// How many open containers and strings lie under a repeated or overlong key. They are left
    /// out, since a partial value only grows. The check of the whole reply judges the repeat.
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
        match step {
            Step::Open(Container::Object) => self.open(Map::new().into()),
            Step::Open(Container::List) => self.open(Value::Array(Vec::new())),
            Step::Close => self.close(),
            Step::Null => self.add_whole(Value::Null),
            Step::Bool(flag) => self.add_whole(flag.into()),
            Step::Integer(integer) => self.add_whole(integer.into()),
            Step::Number(digits) => self.add_whole(number::value(&digits).into()),
            Step::Text {
                piece,
                is_first,
                is_last,
            } => match (is_first, is_last) {
                (true, true) => self.add_whole(piece.into()),
                (true, false) => self.begin_string(&piece),
                (false, _) => self.append(&piece, is_last),
            },
            Step::Key(key) => {
                self.key = key.into_owned();
                Growth::default()
            }
            Step::Reset => {
                *self = Self::default();
                Growth::default()
            }
            Step::Comment => Growth::default(),
        }
    }

    fn open(&mut self, container: Value) -> Growth {
        let growth = self.add_unfinished(container);
        if growth.changed.is_some() {
            self.depth += 1;
        }
        growth
    }

    fn close(&mut self) -> Growth {
        if self.ignored > 0 {
            self.ignored -= 1;
            return Growth::default();
        }
        self.depth = self.depth.saturating_sub(1);
        Growth {
            changed: None,
            finished: Some(self.depth),
        }
    }

    fn begin_string(&mut self, piece: &str) -> Growth {
        // Room for a short string saves growing it piece by piece.
        let mut string = String::with_capacity(piece.len().max(32));
        string.push_str(piece);
        self.add_unfinished(string.into())
    }

    #[inline]
    fn append(&mut self, piece: &str, is_last: bool) -> Growth {
        let mut growth = Growth::default();
        if self.ignored > 0 {
            if is_last {
                self.ignored -= 1;
            }
        } else if let Some(Value::String(string)) = newest_mut(&mut self.root, self.depth) {
            string.push_str(piece);
            if !piece.is_empty() {
                growth.changed = Some(self.depth);
            }
            if is_last {
                growth.finished = Some(self.depth);
            }
        }
        growth
    }

    fn add_unfinished(&mut self, value: Value) -> Growth {
        if !self.add(value) {
            self.ignored += 1;
            return Growth::default();
        }
        Growth {
            changed: Some(self.depth),
            finished: None,
        }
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

    /// Puts the value into the innermost open container. Returns `false` if it is left out.
    fn add(&mut self, value: Value) -> bool {
        if self.depth == 0 {
            self.root = Some(value);
            return true;
        }
        if self.ignored > 0 {
            return false;
        }
        match newest_mut(&mut self.root, self.depth - 1) {
            Some(Value::Array(items)) => items.push(value),
            Some(Value::Object(members)) if self.key.len() <= LONGEST_KEY => {
                let Entry::Vacant(slot) = members.entry(std::mem::take(&mut self.key)) else {
                    return false;
                };
                slot.insert(value);
            }
            _ => return false,
        }
        true
    }

    /// A copy of the whole value, without the newest one at this depth.
    pub fn without_newest(&self, depth: usize) -> Option<Value> {
        let mut copy = self.root.clone();
        match newest_mut(&mut copy, depth.checked_sub(1)?)? {
            Value::Array(items) => {
                items.pop();
            }
            Value::Object(members) => {
                if let Some(key) = members.keys().next_back().cloned() {
                    members.shift_remove(&key);
                }
            }
            _ => {}
        }
        copy
    }

    /// The newest value at this depth, and its place.
    pub fn newest(&self, depth: usize) -> Option<(Path, &Value)> {
        let mut path = Vec::with_capacity(depth);
        let mut value = self.root.as_ref()?;
        for _ in 0..depth {
            let (segment, child) = match value {
                Value::Array(items) => (Segment::Index(items.len().checked_sub(1)?), items.last()?),
                Value::Object(members) => {
                    let (key, child) = members.iter().next_back()?;
                    (Segment::Key(key.clone()), child)
                }
                _ => return None,
            };
            path.push(segment);
            value = child;
        }
        Some((Path(path), value))
    }
}

#[inline]
fn newest_mut(root: &mut Option<Value>, depth: usize) -> Option<&mut Value> {
    let mut value = root.as_mut()?;
    for _ in 0..depth {
        value = match value {
            Value::Array(items) => items.last_mut()?,
            Value::Object(members) => members.values_mut().next_back()?,
            _ => return None,
        };
    }
    Some(value)
}

impl Grow for Tree {
    #[inline(always)]
    fn grow(&mut self, step: Step<'_>) {
        self.apply(step);
    }
}
