//! One shape: the kind of value that it takes, and what else the schema says of it.

use std::sync::OnceLock;

use serde_json::Value;

use super::{Id, Mark, Names, Rules};

#[derive(Default)]
pub(crate) struct Shape {
    pub kind: Kind,
    /// The name of its definition: `Address` for `#/$defs/Address`.
    pub name: Option<String>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub default: Option<Value>,
    /// Whether the schema gives `null` as its default, which `default` leaves out.
    pub is_null_by_default: bool,
    pub rules: Rules,
    pub precision: Precision,
    pub mark: Option<Mark>,
    /// Whether the schema states no `type`. `{"minimum": 1}` is taken for a number, but it lets any
    /// string pass too.
    pub is_inferred: bool,
}

impl Shape {
    /// The rules and the default that a model is shown. `"minLength": 0` says nothing, and a tuple
    /// shows its own `maxItems`.
    pub(in crate::schema) fn rules_to_show(&self) -> impl Iterator<Item = (&str, &Value)> {
        let rules = self.rules.iter();
        let rules = rules.filter(|(keyword, value)| !self.is_implied(keyword, value));
        rules.chain(self.default.iter().map(|default| ("default", default)))
    }

    fn is_implied(&self, keyword: &str, value: &Value) -> bool {
        match (&self.kind, keyword) {
            (Kind::List(list), "maxItems") => list.rest == Id::NEVER && *value == list.prefix.len(),
            (_, "minItems" | "minLength" | "minProperties") => *value == 0,
            _ => false,
        }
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

/// How many digits of a number must be kept.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Precision {
    #[default]
    Exact,
    /// The schema asks for an `f32`.
    Single,
    /// The schema asks for an `f64`.
    Double,
    /// All of them, for a decimal type. Such a type is a union of a number and a string.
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
    /// A use of another shape, which can have a description of its own, as in
    /// `{"$ref": "#/$defs/Address", "description": "Where to ship."}`. It never points to an alias.
    Alias(Id),
}

impl Kind {
    pub fn as_object(&self) -> Option<&Object> {
        match self {
            Self::Object(object) => Some(object),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&List> {
        match self {
            Self::List(list) => Some(list),
            _ => None,
        }
    }

    /// An object's fields. Other kinds have none.
    pub fn fields(&self) -> &[Field] {
        match self {
            Self::Object(object) => &object.fields,
            _ => &[],
        }
    }

    /// An enum's values. Other kinds have none.
    pub fn values(&self) -> &[Value] {
        match self {
            Self::Enum(choices) => &choices.values,
            _ => &[],
        }
    }
}

/// The values of an `enum`, or the one of a `const`.
pub(crate) struct Choices {
    pub values: Vec<Value>,
    /// The positions of the values that are strings.
    pub strings: Names,
}

impl Choices {
    pub(super) fn new(values: Vec<Value>) -> Self {
        let positions = values.iter().enumerate();
        let strings = positions.filter_map(|(position, value)| Some((position, value.as_str()?)));
        Self {
            strings: Names::new(strings),
            values,
        }
    }

    pub fn has_string(&self, text: &str) -> bool {
        // A few comparisons are quicker than a hash.
        if self.values.len() <= 8 {
            self.values.iter().any(|value| value == text)
        } else {
            self.strings.exact(text).is_some()
        }
    }
}

pub(crate) struct List {
    /// The shapes of the first items, if it is a tuple.
    pub prefix: Vec<Id>,
    /// How many of those must be there.
    pub required: usize,
    /// The shape of all further items.
    pub rest: Id,
}

impl List {
    /// The shape of the item at this position.
    #[inline]
    pub fn item(&self, position: usize) -> Id {
        self.prefix.get(position).copied().unwrap_or(self.rest)
    }

    pub fn is_tuple(&self) -> bool {
        !self.prefix.is_empty()
    }
}

pub(crate) struct Object {
    pub fields: Vec<Field>,
    /// The positions of the fields.
    pub names: Names,
    /// The undeclared members that it takes, as a map does. The first whose key fits applies.
    pub entries: Vec<Entry>,
    /// Whether other keys pass only because the schema has no `additionalProperties`.
    pub is_open: bool,
    /// The positions of the required fields that can hold only one value, as `"kind": "circle"`
    /// does. They tell which branch of a union a value is meant to be.
    pub tags: Vec<usize>,
}

impl Object {
    pub(super) fn new(fields: Vec<Field>, entries: Vec<Entry>, is_open: bool) -> Self {
        Self {
            names: Names::new(fields.iter().map(|field| field.name.as_str()).enumerate()),
            fields,
            entries,
            is_open,
            tags: Vec::new(),
        }
    }

    /// The position of the field with this name. Models mostly keep the fields' order, so the
    /// `likely` position is tried first.
    #[inline]
    pub fn position(&self, name: &str, likely: usize) -> Option<usize> {
        match self.fields.get(likely) {
            Some(field) if field.name == name => Some(likely),
            _ => self.names.exact(name),
        }
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        let position = self.names.exact(name)?;
        Some(&self.fields[position])
    }

    /// The shapes that the member under this key can have: its field's, or else the entries'.
    pub fn member(&self, key: &str) -> impl Iterator<Item = Id> {
        let field = self.field(key).map(|field| field.shape);
        let entries = match field {
            Some(_) => [].as_slice(),
            None => &self.entries,
        };
        let values = entries.iter().map(|entry| entry.value);
        field.into_iter().chain(values)
    }

    pub fn is_map(&self) -> bool {
        self.fields.is_empty() && !self.entries.is_empty()
    }
}

/// Like `required` in what the model is asked, but a reply without these fields is still valid.
pub(crate) const EXPECTED_KEYWORD: &str = "x-formwork-expected";

pub(crate) struct Field {
    pub name: String,
    pub shape: Id,
    pub is_required: bool,
    /// Whether the model is asked to write it every time. That is so if it is required, or is
    /// listed under [`EXPECTED_KEYWORD`].
    pub is_expected: bool,
    pub null: NullField,
}

/// For an optional field that takes null: whether null means the same as leaving it out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NullField {
    /// `Option<T>`.
    SameAsAbsent,
    /// `Option<Option<T>>`, or a field with a default of its own.
    Distinct,
    /// We cannot tell, since serde reads the field from a buffer of its own, as in a tagged enum.
    Unknown,
}

/// The shapes of a map's keys and values.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub key: Id,
    pub value: Id,
}

/// An `anyOf`, a `oneOf`, or a `type` that lists several.
pub(crate) struct Union {
    pub branches: Vec<Id>,
    pub(super) leaves: OnceLock<Vec<Id>>,
}

impl Union {
    pub(super) fn new(branches: Vec<Id>) -> Self {
        Self {
            branches,
            leaves: OnceLock::new(),
        }
    }
}
