//! A schema reduced to a small graph of shapes: references followed, `allOf` merged, drafts levelled.
//!
//! Coercing, lowering and the prompt notation all walk this graph, so none of them knows the many
//! spellings of JSON Schema. It guides them only: the verdict on a value is the full validator's.

mod cost;
mod layout;
mod mark;
mod normalize;
mod part;
mod probing;
mod rules;
mod spelling;

use std::collections::{HashMap, HashSet};
use std::ops::Index;
use std::sync::OnceLock;

use serde_json::Value;

use crate::json::Segment;
pub(crate) use mark::{MARK_KEYWORD, Mark};

pub(super) use cost::Cost;
pub(crate) use layout::Layout;
pub(super) use probing::Probe;
pub(crate) use rules::Rules;
pub(crate) use spelling::{fold, is_typo};

/// A shape's place in its [`Shapes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(usize);

impl Id {
    pub const ANY: Self = Self(0);
    pub const NEVER: Self = Self(1);
    pub const ANY_LIST: Self = Self(2);
    pub const ANY_MAP: Self = Self(3);
    pub const STRING: Self = Self(4);
}

pub(crate) struct Shapes {
    all: Vec<Shape>,
    pub root: Id,
    /// Whether a Rust type stands behind the schema.
    pub is_typed: bool,
    /// Whether that type is made only of structs that have just the fields which the schema shows,
    /// and of other things that serde reads in our sight.
    pub has_only_plain_types: bool,
    field_names: OnceLock<HashSet<String>>,
    marks: mark::MarksFound,
}

#[derive(Default)]
pub(crate) struct Shape {
    pub kind: Kind,
    /// The name of its definition.
    pub name: Option<String>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub default: Option<Value>,
    /// Whether the schema gives `null` as its default, which `default` leaves out.
    pub is_null_by_default: bool,
    pub rules: Rules,
    pub precision: Precision,
    pub mark: Option<Mark>,
    /// Its kind was only inferred from its keywords, so the schema lets other kinds pass.
    pub is_inferred: bool,
}

/// How many digits of a number must be kept.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Precision {
    #[default]
    Exact,
    /// The schema asks for an `f32`.
    Single,
    /// It asks for an `f64`.
    Double,
    /// All of them, for a decimal type. That takes a string too, so it has a shape for each.
    Decimal,
}

#[derive(Default)]
pub(crate) enum Kind {
    #[default]
    Any,
    Never,
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Enum(Choices),
    List(List),
    Object(Object),
    Union(Union),
    /// A use of another shape, with a description of its own. It never points to another alias.
    Alias(Id),
}

impl Kind {
    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(object) = self {
            Some(object)
        } else {
            None
        }
    }

    /// An object's fields. Other kinds have none.
    pub fn fields(&self) -> &[Field] {
        self.as_object().map_or(&[], |object| &object.fields)
    }

    /// An enum's values. Other kinds have none.
    pub fn values(&self) -> &[Value] {
        if let Self::Enum(choices) = self {
            &choices.values
        } else {
            &[]
        }
    }
}

pub(crate) struct Choices {
    pub values: Vec<Value>,
    pub strings: Names,
}

pub(crate) struct List {
    /// The shapes of the first items, if it is a tuple.
    pub prefix: Vec<Id>,
    /// How many of those must be there.
    pub required: usize,
    pub rest: Id,
}

pub(crate) struct Object {
    pub fields: Vec<Field>,
    pub names: Names,
    /// The undeclared members that it takes. The first whose key fits applies.
    pub entries: Vec<Entry>,
    /// Whether the schema passes other keys without saying so.
    pub is_open: bool,
    /// The positions of the required fields that can hold only one value, and so name a branch.
    pub tags: Vec<usize>,
}

pub(crate) struct Field {
    pub name: String,
    pub shape: Id,
    pub is_required: bool,
    pub null: NullField,
}

/// Whether it matters if an optional field that takes null is null or is left out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NullField {
    /// `Option<T>`.
    SameAsAbsent,
    /// `Option<Option<T>>`, or a field with a default of its own.
    Distinct,
    /// serde reads the field out of our sight, as in a tagged enum.
    Unknown,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub key: Id,
    pub value: Id,
}

pub(crate) struct Union {
    pub branches: Vec<Id>,
    leaves: OnceLock<Vec<Id>>,
}

/// Finds a name's position, as it is spelt or in another case.
#[derive(Default)]
pub(crate) struct Names {
    exact: HashMap<String, usize>,
    /// `None` where two names differ only in case.
    folded: HashMap<String, Option<usize>>,
}

impl Names {
    fn new<'a>(names: impl Iterator<Item = (usize, &'a str)>) -> Self {
        let mut index = Self::default();
        for (position, name) in names {
            if index.exact.insert(name.into(), position).is_none() {
                index
                    .folded
                    .entry(fold(name))
                    .and_modify(|shared| *shared = None)
                    .or_insert(Some(position));
            }
        }
        index
    }

    pub fn exact(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied()
    }

    pub fn respelt(&self, name: &str) -> Option<usize> {
        self.spellings(name).flatten()
    }

    /// `None` if no name is spelt like this, and `Some(None)` if several are.
    pub fn spellings(&self, name: &str) -> Option<Option<usize>> {
        if self.folded.is_empty() {
            return None;
        }
        self.folded.get(&fold(name)).copied()
    }
}

impl Choices {
    pub fn has_string(&self, text: &str) -> bool {
        if self.values.len() <= 8 {
            self.values.iter().any(|value| value == text)
        } else {
            self.strings.exact(text).is_some()
        }
    }
}

impl List {
    /// The shape of the item at this position.
    #[inline]
    pub fn item(&self, position: usize) -> Id {
        self.prefix.get(position).copied().unwrap_or(self.rest)
    }
}

impl Object {
    /// The position of the field with this name. Models mostly keep the order, so `likely` comes first.
    #[inline]
    pub fn position(&self, name: &str, likely: usize) -> Option<usize> {
        if self
            .fields
            .get(likely)
            .is_some_and(|field| field.name == name)
        {
            Some(likely)
        } else {
            self.names.exact(name)
        }
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.names
            .exact(name)
            .map(|position| &self.fields[position])
    }

    /// The shapes that the member under this key can have: its field's, or else those of the entries.
    pub fn member(&self, key: &str) -> impl Iterator<Item = Id> {
        let field = self.field(key).map(|field| field.shape);
        let entries = if field.is_none() {
            &self.entries[..]
        } else {
            &[]
        };
        field
            .into_iter()
            .chain(entries.iter().map(|entry| entry.value))
    }

    pub fn is_map(&self) -> bool {
        self.fields.is_empty() && !self.entries.is_empty()
    }
}

impl From<Kind> for Shape {
    fn from(kind: Kind) -> Self {
        Self {
            kind,
            ..Self::default()
        }
    }
}

impl Index<Id> for Shapes {
    type Output = Shape;

    #[inline]
    fn index(&self, id: Id) -> &Shape {
        &self.all[id.0]
    }
}

impl Shapes {
    /// The shape itself, or the one that it is an alias of.
    #[inline]
    pub fn target(&self, id: Id) -> Id {
        if let Kind::Alias(target) = self[id].kind {
            target
        } else {
            id
        }
    }

    #[inline]
    pub fn kind(&self, id: Id) -> &Kind {
        &self[self.target(id)].kind
    }

    /// What a value of this shape can be, with aliases followed and unions flattened.
    pub fn leaves(&self, id: Id) -> impl Iterator<Item = Id> + Clone {
        let id = self.target(id);
        let (only, several) = match &self[id].kind {
            Kind::Union(union) => (
                None,
                union.leaves.get_or_init(|| self.flatten(id)).as_slice(),
            ),
            _ => (Some(id), &[][..]),
        };
        only.into_iter().chain(several.iter().copied())
    }

    fn flatten(&self, union: Id) -> Vec<Id> {
        let (mut leaves, mut seen, mut waiting) = (Vec::new(), HashSet::new(), vec![union]);
        while let Some(id) = waiting.pop().map(|id| self.target(id)) {
            match &self[id].kind {
                _ if !seen.insert(id) => {}
                Kind::Union(union) => waiting.extend(union.branches.iter().rev()),
                Kind::Never => {}
                _ => leaves.push(id),
            }
        }
        leaves
    }

    pub fn can_be(&self, id: Id, is_wanted: impl Fn(&Kind) -> bool) -> bool {
        self.leaves(id).any(|leaf| is_wanted(&self[leaf].kind))
    }

    /// Whether any object has a field of this name. If so, the name is the programmer's word.
    pub fn declares(&self, name: &str) -> bool {
        let names = self.field_names.get_or_init(|| {
            let fields = self.all.iter().flat_map(|shape| shape.kind.fields());
            fields.map(|field| field.name.clone()).collect()
        });
        names.contains(name)
    }

    /// The path of a value that must be there and that nothing can fit, such as an empty `enum`.
    pub fn impossible_value(&self) -> Option<Vec<&str>> {
        let mut seen = HashSet::new();
        // Each shape to look at, with the position of its parent here and the name that it has there.
        let mut trail = vec![(self.root, 0, "")];
        let mut next = 0;
        while let Some(&(id, ..)) = trail.get(next) {
            if self
                .leaves(id)
                .all(|leaf| matches!(self[leaf].kind, Kind::Never))
            {
                let mut path = Vec::new();
                while next > 0 {
                    path.insert(0, trail[next].2);
                    next = trail[next].1;
                }
                return Some(path);
            }
            for field in self.kind(id).fields() {
                let is_certain = field.is_required && !self[self.target(id)].is_inferred;
                if is_certain && seen.insert(self.target(field.shape)) {
                    trail.push((field.shape, next, &field.name));
                }
            }
            next += 1;
        }
        None
    }

    pub fn allows_null(&self, id: Id) -> bool {
        self.can_be(id, |kind| match kind {
            Kind::Enum(choices) => choices.values.contains(&Value::Null),
            _ => matches!(kind, Kind::Null | Kind::Any),
        })
    }

    /// The shape of what a value of this leaf has at this step.
    pub fn child(&self, leaf: Id, segment: &Segment) -> Option<Id> {
        match (&self[leaf].kind, segment) {
            (Kind::Object(object), Segment::Key(key)) => object.member(key).next(),
            (Kind::List(list), &Segment::Index(index)) => Some(list.item(index)),
            _ => None,
        }
    }

    /// The shapes that this one is made of, with aliases followed.
    pub fn children(&self, id: Id) -> Vec<Id> {
        self.uses(id)
            .into_iter()
            .map(|child| self.target(child))
            .collect()
    }

    pub fn uses(&self, id: Id) -> Vec<Id> {
        match &self[id].kind {
            Kind::List(list) => list.prefix.iter().copied().chain([list.rest]).collect(),
            Kind::Object(object) => {
                let entries = object
                    .entries
                    .iter()
                    .flat_map(|entry| [entry.key, entry.value]);
                object
                    .fields
                    .iter()
                    .map(|field| field.shape)
                    .chain(entries)
                    .collect()
            }
            Kind::Union(union) => union.branches.clone(),
            _ => Vec::new(),
        }
    }

    /// What the schema says this shape means. A title counts if it says more than the `key` does.
    pub fn meaning(&self, id: Id, key: &str) -> Option<&str> {
        let shape = &self[id];
        let title = || {
            shape
                .title
                .as_deref()
                .filter(|title| title.trim().contains(' ') && fold(title) != fold(key))
        };
        shape
            .description
            .as_deref()
            .or_else(title)
            .filter(|text| !text.trim().is_empty())
    }
}
