//! A change to a record: the schema of changes, and applying them.
//!
//! A change follows the record's own nesting down to the one value that it is about:
//!
//! | in | change |
//! |---|---|
//! | an object | `{"guests": 7}`, `{"note": null}`, `{"address": {"city": "Porto"}}` |
//! | a list | `{"add": ..}`, `{"remove": 2}`, `{"index": 0, "change": ..}` |
//! | a map | `{"key": "Ann", "value": ..}`, `{"remove": "Ann"}`, `{"key": "Ann", "change": ..}` |
//! | a list, a map or an optional object | `{"set": ..}` replaces the whole |
//!
//! Each form is a closed object with no optional key, which every strict vendor can enforce.

mod apply;
mod record;
mod schema;
mod show;

use serde::{Deserialize, Serialize};

pub(super) use self::apply::apply;
pub(super) use self::record::{check, introduce};
pub(super) use self::schema::{Changes, changes};
use crate::json::Path;
use crate::schema::shape::{Id, Kind, Mark, Object, Shapes};

pub(super) const CHANGES: &str = "changes";
const ADD: &str = "add";
const REMOVE: &str = "remove";
const INDEX: &str = "index";
const KEY: &str = "key";
const VALUE: &str = "value";
const CHANGE: &str = "change";

/// One thing that [`Agent::update`](crate::Agent::update) changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edit {
    /// Where it is in the new record. A removed item has its index in the old one.
    pub path: Path,
    /// What happened there.
    pub kind: EditKind,
}

/// What an [`Edit`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EditKind {
    /// The value was replaced.
    Set,
    /// The field is now null or absent.
    Cleared,
    /// The list or map has a new item.
    Added,
    /// The list or map has lost an item.
    Removed,
}

/// How a value of some shape is changed.
#[derive(Clone, Copy)]
enum Target<'s> {
    /// The change is the new value: a scalar, an enum, a tuple, or anything `cited`.
    Whole,
    Struct(&'s Object),
    List(Id),
    Map(Id),
}

impl<'s> Target<'s> {
    fn of(shapes: &'s Shapes, id: Id) -> Self {
        let mut leaves = shapes
            .leaves(id)
            .filter(|&leaf| !matches!(shapes[leaf].kind, Kind::Null));
        let (Some(leaf), None) = (leaves.next(), leaves.next()) else {
            return Self::Whole;
        };
        let marks = [id, shapes.target(id), leaf].map(|id| shapes[id].mark);
        if marks.contains(&Some(Mark::Cited)) {
            return Self::Whole;
        }
        match &shapes[leaf].kind {
            Kind::List(list) if list.prefix.is_empty() => Self::List(list.rest),
            Kind::Object(object) => match (&object.fields[..], &object.entries[..]) {
                ([], [entry]) => Self::Map(entry.value),
                ([], _) => Self::Whole,
                _ => Self::Struct(object),
            },
            _ => Self::Whole,
        }
    }

    /// The key that replaces the whole value. A struct may have a field of that name.
    fn set_key(self) -> String {
        let mut key = String::from("set");
        while matches!(self, Self::Struct(object) if object.field(&key).is_some()) {
            key.push('_');
        }
        key
    }
}
