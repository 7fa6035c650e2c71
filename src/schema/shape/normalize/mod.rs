//! Builds the graph of shapes from a JSON Schema.
//!
//! A shape stands for a set of subschemas that all apply to one value. In
//!
//! ```json
//! {"allOf": [
//!     {"properties": {"id": {"type": "integer"}}},
//!     {"properties": {"id": {"minimum": 0}}}
//! ]}
//! ```
//!
//! the field `id` has one shape, made of `{"type": "integer"}` and `{"minimum": 0}`.
//!
//! A set gets its [`Id`] when it is first met, and its shape is built later, from a queue. So a
//! recursive schema ends, a shared definition stays shared, and a long chain needs no deep stack.

mod containers;
mod finish;
mod types;

use std::sync::OnceLock;

use ahash::{AHashMap, AHashSet};
use jsonschema::{Draft, JsonType};
use serde_json::Value;

use super::keywords::Keywords;
use super::mark::MarksFound;
use super::subschema::{self, Identity, Subschema};
use super::{
    Choices, Entry, Id, Kind, List, MARK_KEYWORD, Object, PerShape, Precision, Rules, Shape,
    Shapes, Union,
};

impl Shapes {
    /// The schema `is_typed` if a Rust type stands behind it.
    pub fn new(source: &Value, draft: Draft, is_typed: bool) -> Self {
        let mut shapes = Self {
            all: built_in_shapes(),
            root: Id::ANY,
            is_typed,
            has_only_plain_types: false,
            marks: MarksFound::default(),
            field_names: OnceLock::new(),
            graph: OnceLock::new(),
        };
        Subschema::with_root(source, draft, |root| {
            let mut normalizer = Normalizer {
                shapes: &mut shapes,
                known: AHashMap::new(),
                waiting: Vec::new(),
                budget: 1000 + 8 * count_values(source),
            };
            normalizer.build_all(root);
        });
        shapes.finish();
        shapes
    }
}

/// The shapes that the constants of [`Id`] stand for, in their order.
fn built_in_shapes() -> PerShape<Shape> {
    let any_list = List {
        prefix: Vec::new(),
        required: 0,
        rest: Id::ANY,
    };
    let any_entry = Entry {
        key: Id::STRING,
        value: Id::ANY,
    };
    let any_map = Object::new(Vec::new(), vec![any_entry], false);
    let kinds = [
        Kind::Any,
        Kind::Never,
        Kind::List(any_list),
        Kind::Object(any_map),
        Kind::String,
    ];
    kinds.into_iter().map(Shape::from).collect()
}

fn count_values(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(count_values).sum::<usize>(),
        Value::Object(members) => 1 + members.values().map(count_values).sum::<usize>(),
        _ => 1,
    }
}

struct Normalizer<'s, 'r> {
    shapes: &'s mut Shapes,
    known: AHashMap<Vec<Identity>, Id>,
    /// The sets that have an id, and no shape yet.
    waiting: Vec<(Id, Vec<Subschema<'r>>)>,
    /// How many more subschemas may be put into sets. An `allOf` of 40 unions has 2^40 sets. Past
    /// the budget, a set is taken for "any value", and only the validator checks it.
    budget: usize,
}

impl<'r> Normalizer<'_, 'r> {
    fn build_all(&mut self, root: Subschema<'r>) {
        self.shapes.root = self.intern(vec![root]);
        while let Some((id, subschemas)) = self.waiting.pop() {
            let shape = self.build(subschemas);
            // A `$ref` to the shape may have named it already.
            let name = self.shapes.all[id].name.take();
            self.shapes.all[id] = Shape { name, ..shape };
        }
    }

    /// The id of the shape for this set. A new set is queued, so the shape cannot be read yet.
    fn intern(&mut self, mut subschemas: Vec<Subschema<'r>>) -> Id {
        if has_false_schema(&subschemas) {
            return Id::NEVER;
        }
        let mut seen = AHashSet::new();
        subschemas.retain(|subschema| {
            // `true` and `{}` say nothing.
            let has_keywords = subschema.keywords().next().is_some();
            has_keywords && seen.insert(subschema.identity())
        });
        let key: Vec<_> = subschemas.iter().map(Subschema::identity).collect();
        if let Some(&id) = self.known.get(&key) {
            return id;
        }
        // Sets of one cannot multiply, so they are always built.
        let is_over_budget = subschemas.len() > 1 && subschemas.len() > self.budget;
        if subschemas.is_empty() || is_over_budget {
            return Id::ANY;
        }
        self.budget = self.budget.saturating_sub(subschemas.len());
        let id = self.add(Shape::default());
        self.known.insert(key, id);
        self.waiting.push((id, subschemas));
        id
    }

    fn add(&mut self, shape: Shape) -> Id {
        self.shapes.all.push(shape)
    }

    fn build(&mut self, subschemas: Vec<Subschema<'r>>) -> Shape {
        if let [only] = &subschemas[..]
            && let Some(target) = only.alias_target()
        {
            let alias = self.alias(only, target);
            return self.annotate(alias, &subschemas);
        }
        let subschemas = subschema::expand(subschemas);
        let merged = self.merge(&subschemas);
        self.annotate(merged, &subschemas)
    }

    fn alias(&mut self, alias: &Subschema<'r>, target: Subschema<'r>) -> Shape {
        let id = self.intern(vec![target]);
        // `#/$defs/Address` gives its target the name `Address`.
        if let Some(Value::String(reference)) = alias.written("$ref")
            && let Some((_, name)) = reference.rsplit_once('/')
            && !id.is_built_in()
        {
            self.shapes.all[id].name.get_or_insert_with(|| name.into());
        }
        Kind::Alias(id).into()
    }

    /// Adds what describes a value without constraining it.
    fn annotate(&mut self, mut shape: Shape, subschemas: &[Subschema<'r>]) -> Shape {
        if let Some(Value::String(title)) = annotation(subschemas, "title") {
            shape.title = Some(title.clone());
        }
        if let Some(Value::String(description)) = annotation(subschemas, "description") {
            shape.description = Some(description.clone());
        }
        match annotation(subschemas, "default") {
            Some(Value::Null) => shape.is_null_by_default = true,
            default => shape.default = default.cloned(),
        }
        if let Some(mark) = annotation(subschemas, MARK_KEYWORD) {
            shape.mark = self.shapes.marks.note(mark);
        }
        shape
    }

    /// The one shape that meets all the subschemas. Their `$ref`s and `allOf`s are expanded
    /// already.
    fn merge(&mut self, subschemas: &[Subschema<'r>]) -> Shape {
        if has_false_schema(subschemas) {
            return Kind::Never.into();
        }
        for (position, subschema) in subschemas.iter().enumerate() {
            for keyword in ["anyOf", "oneOf"] {
                if subschema.has(keyword) {
                    return self.union(subschemas, position, keyword);
                }
            }
        }
        let stated_types = types::stated(subschemas);
        if let Some(values) = types::listed_values(subschemas, stated_types.as_deref()) {
            return match &values[..] {
                [] => Kind::Never.into(),
                [Value::Null] => Kind::Null.into(),
                _ => Kind::Enum(Choices::new(values)).into(),
            };
        }
        let is_inferred = stated_types.is_none();
        let json_types = stated_types.unwrap_or_else(|| types::inferred(subschemas));
        match json_types[..] {
            [] if is_inferred => Shape {
                kind: Kind::Any,
                rules: Rules::gather(subschemas, &Keywords::NONE),
                ..Shape::default()
            },
            [] => Kind::Never.into(),
            [json_type] => self.of_type(subschemas, json_type, is_inferred),
            _ => {
                let mut branches = Vec::new();
                for json_type in json_types {
                    let branch = self.of_type(subschemas, json_type, is_inferred);
                    branches.push(self.add(branch));
                }
                Kind::Union(Union::new(branches)).into()
            }
        }
    }

    /// The union under `keyword` of the subschema at `position`.
    ///
    /// Each branch inherits all that stands beside the union: `{"type": "string", "anyOf": [a, b]}`
    /// is a string that meets `a`, or a string that meets `b`.
    fn union(&mut self, subschemas: &[Subschema<'r>], position: usize, keyword: &str) -> Shape {
        let mut inherited = subschemas.to_vec();
        inherited[position].mark_expanded(keyword);
        inherited.retain(Subschema::has_constraints);
        for subschema in &mut inherited {
            subschema.is_inherited = true;
        }
        let mut branches = Vec::new();
        for branch in subschemas[position].children(keyword) {
            let mut set = inherited.clone();
            set.push(branch);
            branches.push(self.intern(set));
        }
        Kind::Union(Union::new(branches)).into()
    }

    /// What the subschemas ask of a value of this one type.
    fn of_type(
        &mut self,
        subschemas: &[Subschema<'r>],
        json_type: JsonType,
        is_inferred: bool,
    ) -> Shape {
        let rules = Rules::gather(subschemas, &Keywords::of(json_type));
        let kind = match json_type {
            JsonType::Object => Kind::Object(self.object(subschemas)),
            JsonType::Array => Kind::List(self.list(subschemas, &rules)),
            JsonType::String => Kind::String,
            JsonType::Number => Kind::Number,
            JsonType::Integer => Kind::Integer,
            JsonType::Boolean => Kind::Boolean,
            JsonType::Null => Kind::Null,
        };
        Shape {
            kind,
            rules,
            precision: self.precision(subschemas, json_type),
            is_inferred,
            ..Shape::default()
        }
    }

    fn precision(&self, subschemas: &[Subschema<'r>], json_type: JsonType) -> Precision {
        match json_type {
            JsonType::String | JsonType::Number
                if self.shapes.is_typed && types::is_decimal(subschemas) =>
            {
                Precision::Decimal
            }
            JsonType::Number if types::says(subschemas, "format", "float") => Precision::Single,
            JsonType::Number if types::says(subschemas, "format", "double") => Precision::Double,
            _ => Precision::Exact,
        }
    }
}

/// The schema `false` lets no value pass.
fn has_false_schema(subschemas: &[Subschema<'_>]) -> bool {
    subschemas.iter().any(|subschema| subschema.json == false)
}

/// The first value of this keyword. A branch does not repeat the description of its union.
fn annotation<'r>(subschemas: &[Subschema<'r>], keyword: &str) -> Option<&'r Value> {
    subschemas
        .iter()
        .filter(|subschema| !subschema.is_inherited)
        .find_map(|subschema| subschema.written(keyword))
}
