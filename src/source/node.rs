//! A JSON value that keeps its numbers' digits, and carries what is known about each of its parts.

use std::fmt;

use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::evidence::Places;
use super::number::Number;
use crate::json::{ExactJson, Path, Segment};
use crate::schema::Problem;

/// A value, with its places and problems. Those move with it when the tree is pruned or merged.
#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub(super) value: Json,
    pub(super) places: Option<Places>,
    /// Their paths start at this node.
    pub(super) problems: Vec<Problem>,
    /// For a list's item, its position before any item was left out.
    pub(super) first_position: Option<usize>,
    /// In a document that is read in parts, the last part that gave this value.
    #[cfg(feature = "chunking")]
    pub(super) part: super::locate::Span,
    /// The other values that parts gave for this one.
    #[cfg(feature = "chunking")]
    pub(super) rivals: Vec<Node>,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Json {
    #[default]
    Null,
    Bool(bool),
    /// As it was written.
    Number(Box<RawValue>),
    String(String),
    List(Vec<Node>),
    Object(Members),
}

pub(super) type Members = IndexMap<String, Node>;

impl Json {
    pub fn children_mut(&mut self) -> Vec<(Segment, &mut Node)> {
        match self {
            Json::List(items) => (0..).map(Segment::Index).zip(items).collect(),
            Json::Object(members) => members
                .iter_mut()
                .map(|(key, member)| (Segment::Key(key.clone()), member))
                .collect(),
            _ => Vec::new(),
        }
    }
}

impl From<Json> for Node {
    fn from(value: Json) -> Self {
        Self {
            value,
            ..Self::default()
        }
    }
}

impl Node {
    pub fn parse(json: &str) -> serde_json::Result<Self> {
        Self::from_raw(serde_json::from_str(json)?, 0)
    }

    // A `Value` would round 12345678901234567.89, so each level is read as raw text.
    fn from_raw(raw: &RawValue, depth: usize) -> serde_json::Result<Self> {
        const DEEPEST: usize = 256;
        if depth > DEEPEST {
            return Err(serde::de::Error::custom("the value is nested too deeply"));
        }
        let json = raw.get();
        let value = match json.as_bytes().first() {
            Some(b'n') => Json::Null,
            Some(b't') => Json::Bool(true),
            Some(b'f') => Json::Bool(false),
            Some(b'"') => Json::String(serde_json::from_str(json)?),
            Some(b'[') => {
                let mut items = Vec::new();
                for item in serde_json::from_str::<Vec<&RawValue>>(json)? {
                    items.push(Self::from_raw(item, depth + 1)?);
                }
                Json::List(items)
            }
            Some(b'{') => {
                let raw_members: IndexMap<String, &RawValue> = serde_json::from_str(json)?;
                let mut members = Members::with_capacity(raw_members.len());
                for (key, member) in raw_members {
                    members.insert(key, Self::from_raw(member, depth + 1)?);
                }
                Json::Object(members)
            }
            _ => Json::Number(raw.to_owned()),
        };
        Ok(value.into())
    }

    pub fn to_json(&self) -> ExactJson {
        ExactJson::from_serialized(self.to_string())
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self.value, Json::Null)
    }

    /// Whether it is null, or an object of nothing but nulls.
    #[cfg(feature = "chunking")]
    pub(super) fn is_blank(&self) -> bool {
        match &self.value {
            Json::Null => true,
            Json::Object(members) => members.values().all(Self::is_blank),
            _ => false,
        }
    }

    pub(super) fn as_str(&self) -> Option<&str> {
        match &self.value {
            Json::String(text) => Some(text),
            _ => None,
        }
    }

    /// The items of a list, and none of any other value.
    #[cfg(feature = "chunking")]
    pub(super) fn items(&self) -> &[Self] {
        match &self.value {
            Json::List(items) => items,
            _ => &[],
        }
    }

    pub(super) fn member(&self, key: &str) -> Option<&Self> {
        match &self.value {
            Json::Object(members) => members.get(key),
            _ => None,
        }
    }

    pub(super) fn child(&self, segment: &Segment) -> Option<&Self> {
        match (&self.value, segment) {
            (Json::List(items), Segment::Index(index)) => items.get(*index),
            (Json::Object(members), Segment::Key(key)) => members.get(key),
            // A JSON Pointer cannot tell a map's key "2024" from an index.
            (Json::Object(members), Segment::Index(index)) => members.get(&index.to_string()),
            _ => None,
        }
    }

    pub(super) fn child_mut(&mut self, segment: &Segment) -> Option<&mut Self> {
        match (&mut self.value, segment) {
            (Json::List(items), Segment::Index(index)) => items.get_mut(*index),
            (Json::Object(members), Segment::Key(key)) => members.get_mut(key),
            (Json::Object(members), Segment::Index(index)) => members.get_mut(&index.to_string()),
            _ => None,
        }
    }

    pub(super) fn children(&self) -> Vec<(Segment, &Self)> {
        match &self.value {
            Json::List(items) => (0..).map(Segment::Index).zip(items).collect(),
            Json::Object(members) => {
                let keys = members.keys().cloned().map(Segment::Key);
                keys.zip(members.values()).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn children_mut(&mut self) -> Vec<(Segment, &mut Self)> {
        self.value.children_mut()
    }

    /// The deepest node on the way to `path`, and the steps that lead nowhere from there.
    pub(super) fn descend<'p>(&mut self, path: &'p [Segment]) -> (&mut Self, &'p [Segment]) {
        match path.split_first() {
            Some((first, rest)) if self.child(first).is_some() => self
                .child_mut(first)
                .expect("the child was just found")
                .descend(rest),
            _ => (self, path),
        }
    }

    /// Calls `visit` with each node and its path, parents first.
    pub(super) fn walk<'n>(&'n self, visit: &mut impl FnMut(&[Segment], &'n Self)) {
        self.walk_from(&mut Vec::new(), visit);
    }

    fn walk_from<'n>(
        &'n self,
        path: &mut Vec<Segment>,
        visit: &mut impl FnMut(&[Segment], &'n Self),
    ) {
        visit(path, self);
        for (segment, child) in self.children() {
            path.push(segment);
            child.walk_from(path, visit);
            path.pop();
        }
    }

    /// Hangs each problem on the value that it is about.
    pub fn attach(&mut self, problems: &[Problem]) {
        for problem in problems {
            let (node, rest) = self.descend(problem.path.segments());
            let rest = rest.iter().cloned().collect();
            node.problems.push(problem.moved_to(rest));
        }
    }

    #[cfg(feature = "chunking")]
    pub fn has_problems(&self) -> bool {
        !self.all_problems(&[]).is_empty()
    }

    pub(super) fn add_problem(&mut self, message: &str, summary: &str) {
        self.problems
            .push(Problem::new(Path::default(), message, summary));
    }

    /// The problems of this value and of all inside it, with paths that start at `base`.
    pub(super) fn all_problems(&self, base: &[Segment]) -> Vec<Problem> {
        let mut all = Vec::new();
        self.walk(&mut |path, node| {
            for problem in &node.problems {
                let steps = base.iter().chain(path).chain(problem.path.segments());
                all.push(problem.moved_to(steps.cloned().collect()));
            }
        });
        all
    }

    /// A text that is the same for two nodes exactly when their values are equal.
    pub(super) fn identity(&self) -> String {
        match &self.value {
            Json::Number(digits) => match Number::parse(digits.get()) {
                Some(number) => number.to_string(),
                None => digits.to_string(),
            },
            Json::List(items) => {
                let items: Vec<String> = items.iter().map(Self::identity).collect();
                format!("[{}]", items.join(","))
            }
            Json::Object(members) => {
                let mut members: Vec<String> = members
                    .iter()
                    .map(|(key, member)| format!("{key:?}:{}", member.identity()))
                    .collect();
                members.sort_unstable();
                format!("{{{}}}", members.join(","))
            }
            Json::Null | Json::Bool(_) | Json::String(_) => self.to_string(),
        }
    }

    /// Whether this says all that `piece` does, as `{"a": "xy", "b": 2}` does of `{"a": "x"}`.
    #[cfg(feature = "chunking")]
    pub(super) fn includes(&self, piece: &Self) -> bool {
        match (&self.value, &piece.value) {
            (_, Json::Null) => true,
            (_, Json::List(items)) if items.is_empty() => true,
            (Json::Object(_), Json::Object(members)) => members.iter().all(|(key, member)| {
                self.member(key)
                    .unwrap_or(&Self::default())
                    .includes(member)
            }),
            (Json::String(whole), Json::String(piece)) => whole.contains(piece.as_str()),
            _ => self.equals(piece),
        }
    }

    pub(super) fn equals(&self, other: &Self) -> bool {
        match (&self.value, &other.value) {
            (Json::String(ours), Json::String(theirs)) => ours == theirs,
            _ => self.identity() == other.identity(),
        }
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            Json::Null => serializer.serialize_unit(),
            Json::Bool(value) => value.serialize(serializer),
            Json::Number(digits) => digits.serialize(serializer),
            Json::String(text) => text.serialize(serializer),
            Json::List(items) => items.serialize(serializer),
            Json::Object(members) => members.serialize(serializer),
        }
    }
}

/// Compact JSON.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
