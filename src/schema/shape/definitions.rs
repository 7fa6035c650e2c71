//! Which shapes are written once under a name, rather than wherever they are used.
//!
//! Repeating every shape would take exponential space where definitions each use the next twice.

use std::collections::{HashMap, HashSet};

use super::{Id, PerShape, Shape, Shapes};

/// The named shapes of one lowered schema, or of one prompt, while that is being written.
pub(in crate::schema) struct Definitions<'s> {
    shapes: &'s Shapes,
    is_shared: PerShape<bool>,
    names: HashMap<Id, String>,
    taken_names: HashSet<String>,
    unwritten: Vec<Id>,
}

impl<'s> Definitions<'s> {
    /// A shape whose weight is up to `heaviest_repeated` is repeated at each use.
    ///
    /// A shape's weight is about the number of shapes that it takes to write it out.
    pub fn new(shapes: &'s Shapes, heaviest_repeated: usize) -> Self {
        let graph = shapes.graph();
        let mut is_shared = shapes.per_shape(false);
        // What one use of each shape adds to its parent. A reference adds 1.
        let mut weights = shapes.per_shape(1);
        for id in graph.reached() {
            let children = shapes.children(id).into_iter();
            let children: usize = children.map(|child| weights[child]).sum();
            let weight = own_weight(shapes, id) + children;
            if graph.use_count(id) > 1 && weight > heaviest_repeated {
                is_shared[id] = true;
            } else {
                weights[id] = weight;
            }
        }
        Self {
            shapes,
            is_shared,
            names: HashMap::new(),
            taken_names: HashSet::new(),
            unwritten: Vec::new(),
        }
    }

    /// Whether the shape is used more than once, and is too heavy to repeat.
    pub fn is_shared(&self, id: Id) -> bool {
        self.is_shared[id]
    }

    /// The shape's name, which is unique and safe in a `$ref`. Naming a shape queues it to be
    /// written.
    pub fn name(&mut self, id: Id) -> &str {
        self.names.entry(id).or_insert_with(|| {
            let mut name = preferred_name(self.shapes, id);
            while !self.taken_names.insert(name.clone()) {
                name += &self.taken_names.len().to_string();
            }
            self.unwritten.push(id);
            name
        })
    }

    /// A shape that has been named and not yet written.
    pub fn next_unwritten(&mut self) -> Option<(Id, String)> {
        let id = self.unwritten.pop()?;
        Some((id, self.names[&id].clone()))
    }
}

/// A name like that of a type: `Pod` for `io.k8s.api.core.v1.Pod`, and `Item404` for `404`.
fn preferred_name(shapes: &Shapes, id: Id) -> String {
    const LONGEST: usize = 40;

    if id == Id::ANY {
        return "JsonValue".into();
    }
    let given = shapes[id].name.as_deref().or(shapes[id].title.as_deref());
    let given = given.unwrap_or_default();
    let last_word = given.rsplit('.').next().unwrap_or_default();
    let safe_chars = last_word.chars().filter(char::is_ascii_alphanumeric);
    let mut name: String = safe_chars.take(LONGEST).collect();
    if name.starts_with(char::is_alphabetic) {
        name[..1].make_ascii_uppercase();
    } else {
        name.insert_str(0, "Item");
    }
    name
}

/// The shape's weight without its children.
///
/// Text counts too, or one 10 KB description that 200 fields share would be sent 200 times.
fn own_weight(shapes: &Shapes, id: Id) -> usize {
    let shape = &shapes[id];
    let values = shape.kind.values();
    let mut weight = 1 + values.len() / 2 + shape.rules.iter().count() / 2;
    weight += shape.description.as_ref().map_or(0, String::len) / 32;
    weight += annotation_weight(shape);
    for value in values {
        weight += text_weight(&value.to_string());
    }
    for field in shape.kind.fields() {
        weight += text_weight(&field.name);
    }
    // An alias is written wherever its parent is.
    for child in shapes.uses(id) {
        if shapes.target(child) != child {
            let alias = &shapes[child];
            weight += alias.description.as_deref().map_or(0, text_weight);
            weight += annotation_weight(alias);
        }
    }
    weight
}

/// The weight of the text in a shape's title, rules and default.
fn annotation_weight(shape: &Shape) -> usize {
    let mut weight = shape.title.as_deref().map_or(0, text_weight);
    let rules = shape.rules.iter().map(|(_, value)| value);
    for value in rules.chain(&shape.default) {
        weight += text_weight(&value.to_string());
    }
    weight
}

/// Only long text weighs anything.
fn text_weight(text: &str) -> usize {
    text.len() / 64
}
