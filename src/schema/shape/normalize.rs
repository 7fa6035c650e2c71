//! Builds the graph of shapes from a JSON Schema.
//!
//! A shape stands for a set of subschemas that apply together. Each set is built once, from a
//! queue, so recursion ends, shared references stay shared and no chain of them deepens the stack.

use std::collections::{HashMap, HashSet};

use jsonschema::Draft;
use serde_json::Value;

use super::part::{Part, STRUCTURAL};
use super::rules::SIMPLE;
use super::{
    Choices, Entry, Field, Id, Kind, List, MARK_KEYWORD, Names, NullField, Object, Precision,
    Rules, Shape, Shapes, Union,
};

const TYPES: [&str; 7] = [
    "object", "array", "string", "number", "integer", "boolean", "null",
];

impl Shapes {
    pub fn new(source: &Value, draft: Draft, is_typed: bool) -> Self {
        let any_map = Object::new(
            Vec::new(),
            vec![Entry {
                key: Id::STRING,
                value: Id::ANY,
            }],
            false,
        );
        let any_list = List {
            prefix: Vec::new(),
            required: 0,
            rest: Id::ANY,
        };
        let all = [
            Kind::Any,
            Kind::Never,
            Kind::List(any_list),
            Kind::Object(any_map),
            Kind::String,
        ]
        .map(Shape::from);
        let mut shapes = Self {
            all: all.into(),
            root: Id::ANY,
            is_typed,
            has_only_plain_types: false,
            field_names: Default::default(),
            marks: Default::default(),
        };
        Part::with_root(source, draft, |root| {
            let allowance = 1000 + 8 * size(source);
            let mut normalizer = Normalizer {
                shapes: &mut shapes,
                known: HashMap::new(),
                waiting: Vec::new(),
                allowance,
            };
            normalizer.shapes.root = normalizer.intern(vec![root]);
            while let Some((id, parts)) = normalizer.waiting.pop() {
                let shape = normalizer.build(parts);
                let slot = &mut normalizer.shapes.all[id.0];
                *slot = Shape {
                    name: slot.name.take(),
                    ..shape
                };
            }
        });
        shapes.shorten_aliases();
        shapes.describe_fields();
        shapes
    }

    /// Notes what can be told of each field only once all shapes are built.
    fn describe_fields(&mut self) {
        for at in 0..self.all.len() {
            let mut tags = Vec::new();
            let mut nulls = Vec::new();
            for (position, field) in self.all[at].kind.fields().iter().enumerate() {
                if field.is_required && self.kind(field.shape).values().len() == 1 {
                    tags.push(position);
                }
                nulls.push(self.null_by_the_schema(field));
            }
            if let Kind::Object(object) = &mut self.all[at].kind {
                object.tags = tags;
                for (field, null) in object.fields.iter_mut().zip(nulls) {
                    field.null = null;
                }
            }
        }
    }

    /// Points each alias at the end of its chain. A chain that never ends constrains nothing.
    fn shorten_aliases(&mut self) {
        for start in 0..self.all.len() {
            let (mut chain, mut end) = (Vec::new(), Id(start));
            while let Kind::Alias(next) = self[end].kind {
                self.all[end.0].kind = Kind::Any;
                chain.push(end);
                end = next;
            }
            // An alias takes over the mark of one that it now skips, such as a newtype's.
            let mut mark = None;
            for alias in chain.into_iter().rev().filter(|&alias| alias != end) {
                mark = self[alias].mark.or(mark);
                self.all[alias.0].mark = mark;
                self.all[alias.0].kind = Kind::Alias(end);
            }
        }
    }
}

struct Normalizer<'s, 'r> {
    shapes: &'s mut Shapes,
    known: HashMap<Vec<(usize, u8, bool)>, Id>,
    waiting: Vec<(Id, Vec<Part<'r>>)>,
    /// Unions inside `allOf` multiply. Past this many parts, what is left is only checked, not shaped.
    allowance: usize,
}

impl<'r> Normalizer<'_, 'r> {
    fn intern(&mut self, mut parts: Vec<Part<'r>>) -> Id {
        if parts.iter().any(|part| part.schema == false) {
            return Id::NEVER;
        }
        let mut seen = HashSet::new();
        parts.retain(|part| {
            part.schema
                .as_object()
                .is_some_and(|schema| !schema.is_empty())
                && seen.insert(part.identity())
        });
        let key: Vec<_> = parts.iter().map(Part::identity).collect();
        if let Some(&id) = self.known.get(&key) {
            return id;
        }
        if parts.is_empty() || (parts.len() > 1 && self.allowance < parts.len()) {
            return Id::ANY;
        }
        self.allowance = self.allowance.saturating_sub(parts.len());
        let id = self.add(Shape::default());
        self.known.insert(key, id);
        self.waiting.push((id, parts));
        id
    }

    fn add(&mut self, shape: Shape) -> Id {
        self.shapes.all.push(shape);
        Id(self.shapes.all.len() - 1)
    }

    fn build(&mut self, mut parts: Vec<Part<'r>>) -> Shape {
        let shape = if let [only] = &parts[..]
            && let Some(target) = only.alias()
        {
            let target = self.intern(vec![target]);
            let name = only.schema["$ref"]
                .as_str()
                .and_then(|reference| reference.rsplit_once('/'));
            if target.0 > Id::STRING.0 && self.shapes[target].name.is_none() {
                self.shapes.all[target.0].name = name.map(|(_, name)| name.into());
            }
            Kind::Alias(target).into()
        } else {
            parts = Part::expand(parts);
            self.combine(&parts)
        };
        let own = |keyword| {
            parts
                .iter()
                .filter(|part| !part.is_carried)
                .find_map(|part| part.schema.get(keyword))
        };
        let text = |keyword| own(keyword).and_then(Value::as_str).map(String::from);
        let default = own("default").filter(|default| !default.is_null()).cloned();
        Shape {
            title: text("title"),
            description: text("description"),
            default,
            mark: own(MARK_KEYWORD).and_then(|value| self.shapes.marks.note(value)),
            is_null_by_default: own("default").is_some_and(Value::is_null),
            ..shape
        }
    }

    fn combine(&mut self, parts: &[Part<'r>]) -> Shape {
        if parts.iter().any(|part| part.schema == false) {
            return Kind::Never.into();
        }
        let mut unions = parts
            .iter()
            .enumerate()
            .flat_map(|(at, part)| ["anyOf", "oneOf"].map(|keyword| (at, part, keyword)));
        if let Some((at, part, keyword)) =
            unions.find(|(_, part, keyword)| part.get(keyword).is_some())
        {
            // Whatever stands beside a union applies to each of its branches.
            let mut carried = parts.to_vec();
            carried[at].spend(keyword);
            carried.retain(Part::has_substance);
            carried.iter_mut().for_each(|part| part.is_carried = true);
            let branches = part
                .subschemas(keyword)
                .into_iter()
                .map(|branch| self.intern([&carried[..], &[branch]].concat()));
            return union(branches.collect());
        }
        let stated = stated_types(parts);
        if let Some(values) = listed_values(parts, stated.as_deref().unwrap_or(&TYPES)) {
            let strings = Names::new(
                values
                    .iter()
                    .enumerate()
                    .filter_map(|(at, value)| Some((at, value.as_str()?))),
            );
            return match &values[..] {
                [] => Kind::Never,
                [Value::Null] => Kind::Null,
                _ => Kind::Enum(Choices { values, strings }),
            }
            .into();
        }
        let is_inferred = stated.is_none();
        let mut typed = |json_type| Shape {
            is_inferred,
            ..self.typed(parts, json_type)
        };
        match stated.unwrap_or_else(|| hinted_types(parts))[..] {
            [] if is_inferred => Shape {
                rules: Rules::gather(parts, ""),
                ..Shape::default()
            },
            [] => Kind::Never.into(),
            [only] => typed(only),
            ref several => {
                let branches: Vec<_> = several.iter().map(|json_type| typed(json_type)).collect();
                union(
                    branches
                        .into_iter()
                        .map(|branch| self.add(branch))
                        .collect(),
                )
            }
        }
    }

    fn typed(&mut self, parts: &[Part<'r>], json_type: &str) -> Shape {
        let rules = Rules::gather(
            parts,
            if json_type == "integer" {
                "number"
            } else {
                json_type
            },
        );
        let kind = match json_type {
            "object" => Kind::Object(self.object(parts)),
            "array" => Kind::List(self.list(parts, &rules)),
            "string" => Kind::String,
            "number" => Kind::Number,
            "integer" => Kind::Integer,
            "boolean" => Kind::Boolean,
            _ => Kind::Null,
        };
        Shape {
            kind,
            rules,
            precision: self.precision(parts, json_type),
            ..Shape::default()
        }
    }

    fn precision(&self, parts: &[Part<'r>], json_type: &str) -> Precision {
        // This is all that schemars says of `rust_decimal::Decimal` and `bigdecimal::BigDecimal`.
        const DECIMAL: &str = r"^-?\d+(\.\d+)?([eE]\d+)?$";
        let has = |keyword, wanted: &str| {
            parts
                .iter()
                .any(|part| part.get(keyword).is_some_and(|value| value == wanted))
        };
        match json_type {
            "string" | "number"
                if self.shapes.is_typed
                    && has("pattern", DECIMAL)
                    && stated_types(parts).is_some_and(|types| types.contains(&"number")) =>
            {
                Precision::Decimal
            }
            "number" if has("format", "float") => Precision::Single,
            "number" if has("format", "double") => Precision::Double,
            _ => Precision::Exact,
        }
    }

    fn list(&mut self, parts: &[Part<'r>], rules: &Rules) -> List {
        let sides = parts.iter().map(|part| match part.get("items") {
            Some(Value::Array(_)) => (part.subschemas("items"), part.subschema("additionalItems")),
            _ => (
                part.subschemas("prefixItems"),
                part.subschema("items")
                    .or_else(|| part.subschema("unevaluatedItems")),
            ),
        });
        let sides: Vec<_> = sides.collect();
        let length = sides
            .iter()
            .map(|(prefix, _)| prefix.len())
            .max()
            .unwrap_or(0);
        let mut item = |at| {
            self.intern(
                sides
                    .iter()
                    .filter_map(|(prefix, rest)| prefix.get(at).or(rest.as_ref()).cloned())
                    .collect(),
            )
        };
        let is_full = length > 0 && rules.count("maxItems").is_some_and(|most| most <= length);
        List {
            prefix: (0..length).map(&mut item).collect(),
            required: rules.count("minItems").unwrap_or(0).min(length),
            rest: if is_full { Id::NEVER } else { item(length) },
        }
    }

    fn object(&mut self, parts: &[Part<'r>]) -> Object {
        let all = |keyword| parts.iter().filter_map(move |part| part.subschema(keyword));
        let mut others: Vec<_> = all("additionalProperties").collect();
        if others.is_empty() {
            others.extend(all("unevaluatedProperties"));
        }
        let mut entries = Vec::new();
        for (pattern, value) in parts
            .iter()
            .flat_map(|part| part.named_subschemas("patternProperties"))
        {
            let mut key = Shape::from(Kind::String);
            key.rules.tighten("pattern", &pattern.into());
            entries.push(Entry {
                key: self.add(key),
                value: self.intern(vec![value]),
            });
        }
        let fields = self.fields(parts);
        let is_unstated = others.is_empty();
        // An object that declares nothing is a map of anything, unless it is an empty Rust struct.
        let is_open =
            is_unstated && (self.shapes.is_typed || !fields.is_empty() || !entries.is_empty());
        let value = self.intern(others);
        if !is_open && value != Id::NEVER {
            let key = self.key(&Part::expand(all("propertyNames").collect()));
            entries.push(Entry { key, value });
        }
        Object::new(fields, entries, is_open)
    }

    /// The shape of an object's keys. They are strings, whatever else their schema would admit.
    fn key(&mut self, parts: &[Part<'r>]) -> Id {
        let has = |keyword| parts.iter().any(|part| part.get(keyword).is_some());
        let key = if ["enum", "const", "anyOf", "oneOf"].into_iter().any(has) {
            self.combine(parts)
        } else {
            self.typed(parts, "string")
        };
        match key.kind {
            Kind::String if key.rules.iter().next().is_none() => Id::STRING,
            Kind::String | Kind::Enum(_) | Kind::Union(_) => self.add(key),
            _ => Id::STRING,
        }
    }

    fn fields(&mut self, parts: &[Part<'r>]) -> Vec<Field> {
        let names = |part: &Part<'r>| {
            part.get("properties")
                .and_then(Value::as_object)
                .into_iter()
                .flat_map(|all| all.keys())
        };
        let required = parts
            .iter()
            .filter_map(|part| part.get("required")?.as_array())
            .flatten()
            .filter_map(Value::as_str);
        let is_required: HashSet<_> = required.clone().collect();
        // A field that only a condition declares must still have a place in a closed form.
        let mut conditions: Vec<_> = parts
            .iter()
            .flat_map(|part| ["then", "else"].map(|side| part.subschema(side)))
            .flatten()
            .collect();
        for part in parts {
            let dependents = part
                .named_subschemas("dependencies")
                .chain(part.named_subschemas("dependentSchemas"));
            conditions.extend(dependents.map(|(_, dependent)| dependent));
        }
        let conditions = Part::expand(conditions);
        let declared = parts.iter().flat_map(names).map(String::as_str);
        let mut seen = HashSet::new();
        let all = declared
            .chain(required)
            .chain(conditions.iter().flat_map(names).map(String::as_str));
        let field = |name: &str| {
            let applying = parts.iter().filter_map(|part| {
                match part.get("properties").and_then(|all| all.get(name)) {
                    Some(schema) => Some(part.child(schema)),
                    None => part
                        .subschema("additionalProperties")
                        .filter(|_| part.get("patternProperties").is_none()),
                }
            });
            Field {
                name: name.into(),
                shape: self.intern(applying.collect()),
                is_required: is_required.contains(name),
                null: NullField::Unknown,
            }
        };
        all.filter(|name| seen.insert(*name)).map(field).collect()
    }
}

impl Object {
    fn new(fields: Vec<Field>, entries: Vec<Entry>, is_open: bool) -> Self {
        Self {
            names: Names::new(fields.iter().map(|field| field.name.as_str()).enumerate()),
            fields,
            entries,
            is_open,
            tags: Vec::new(),
        }
    }
}

fn union(branches: Vec<Id>) -> Shape {
    Kind::Union(Union {
        branches,
        leaves: Default::default(),
    })
    .into()
}

/// The types that every part allows, if any part states some.
fn stated_types(parts: &[Part<'_>]) -> Option<Vec<&'static str>> {
    let stated: Vec<_> = parts.iter().filter_map(|part| part.get("type")).collect();
    let names = |types: &Value, name: &str| {
        types == name
            || types
                .as_array()
                .is_some_and(|all| all.iter().any(|one| one == name))
    };
    let allows = |name| {
        stated
            .iter()
            .all(|types| names(types, name) || (name == "integer" && names(types, "number")))
    };
    let allowed = TYPES
        .into_iter()
        .filter(|&name| allows(name) && !(name == "integer" && allows("number")));
    (!stated.is_empty()).then(|| allowed.collect())
}

fn hinted_types(parts: &[Part<'_>]) -> Vec<&'static str> {
    let is_used = |keyword: &&str| parts.iter().any(|part| part.get(keyword).is_some());
    let is_hinted = |name: &&str| {
        STRUCTURAL
            .iter()
            .chain(&SIMPLE)
            .any(|(of, keywords)| of == name && keywords.iter().any(is_used))
    };
    TYPES.into_iter().filter(is_hinted).collect()
}

/// The values of these types that every `enum` and `const` allows, if there are any of those.
fn listed_values(parts: &[Part<'_>], types: &[&str]) -> Option<Vec<Value>> {
    let lists = parts.iter().flat_map(|part| {
        [
            part.get("const").map(std::slice::from_ref),
            part.get("enum")
                .and_then(Value::as_array)
                .map(Vec::as_slice),
        ]
    });
    let lists: Vec<_> = lists.flatten().collect();
    let (first, others) = lists.split_first()?;
    let has_type = |value: &Value| match value.as_f64() {
        Some(number) => {
            types.contains(&"number") || (types.contains(&"integer") && number.fract() == 0.0)
        }
        None => types.contains(&jsonschema::JsonType::from(value).to_string().as_str()),
    };
    Some(
        first
            .iter()
            .filter(|value| has_type(value) && others.iter().all(|list| list.contains(value)))
            .cloned()
            .collect(),
    )
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(members) => members.values().map(size).sum(),
        _ => 0,
    }
}
