//! Which shapes must be written once under a name, rather than wherever they are used.

use std::collections::{HashMap, HashSet};

use super::{Id, Shape, Shapes};

pub(crate) struct Layout {
    /// Every shape that the root reaches, with how often it is used.
    uses: HashMap<Id, usize>,
    /// The uses that close a cycle, as user and used.
    loops: HashSet<(Id, Id)>,
    recursive: HashSet<Id>,
    /// Shapes that are used more than once and too large to repeat.
    shared: HashSet<Id>,
    names: HashMap<Id, String>,
    taken: HashSet<String>,
    unwritten: Vec<Id>,
}

impl Layout {
    /// A shape of up to about `repeatable` parts is repeated at each use.
    pub fn new(shapes: &Shapes, repeatable: usize) -> Self {
        let root = shapes.target(shapes.root);
        let (mut uses, mut loops, mut finished) =
            (HashMap::from([(root, 1)]), HashSet::new(), Vec::new());
        let (mut open, mut trail) = (
            HashSet::from([root]),
            vec![(root, shapes.children(root).into_iter())],
        );
        while let Some((id, children)) = trail.last_mut() {
            let id = *id;
            let Some(child) = children.next() else {
                open.remove(&id);
                finished.push(id);
                trail.pop();
                continue;
            };
            let count = uses.entry(child).or_insert(0);
            *count += 1;
            if open.contains(&child) {
                loops.insert((id, child));
            } else if *count == 1 {
                open.insert(child);
                trail.push((child, shapes.children(child).into_iter()));
            }
        }
        let (mut weights, mut shared) = (HashMap::new(), HashSet::new());
        for id in finished {
            let children: usize = shapes
                .children(id)
                .iter()
                .map(|child| weights.get(child).unwrap_or(&1))
                .sum();
            let weight = own_weight(shapes, id) + children;
            let is_shared = uses[&id] > 1 && weight > repeatable;
            shared.extend(is_shared.then_some(id));
            weights.insert(id, if is_shared { 1 } else { weight });
        }
        let recursive = loops.iter().map(|&(_, used)| used).collect();
        Self {
            uses,
            loops,
            recursive,
            shared,
            names: HashMap::new(),
            taken: HashSet::new(),
            unwritten: Vec::new(),
        }
    }

    pub fn reached(&self) -> impl Iterator<Item = Id> {
        self.uses.keys().copied()
    }

    pub fn closes_a_loop(&self, user: Id, used: Id) -> bool {
        self.loops.contains(&(user, used))
    }

    pub fn is_recursive(&self, id: Id) -> bool {
        self.recursive.contains(&id)
    }

    pub fn is_shared(&self, id: Id) -> bool {
        self.shared.contains(&id)
    }

    /// The shape's name, which is safe in a `$ref`. Naming a shape queues it to be written.
    pub fn name(&mut self, shapes: &Shapes, id: Id) -> &str {
        self.names.entry(id).or_insert_with(|| {
            let given = if id == Id::ANY {
                Some("JsonValue")
            } else {
                shapes[id].name.as_deref().or(shapes[id].title.as_deref())
            };
            let last_word = given
                .unwrap_or_default()
                .rsplit('.')
                .next()
                .unwrap_or_default();
            let mut name: String = last_word
                .chars()
                .filter(char::is_ascii_alphanumeric)
                .take(40)
                .collect();
            match name.get_mut(..1) {
                Some(first) if first.starts_with(char::is_alphabetic) => {
                    first.make_ascii_uppercase()
                }
                _ => name.insert_str(0, "Item"),
            }
            while !self.taken.insert(name.clone()) {
                name += &self.taken.len().to_string();
            }
            self.unwritten.push(id);
            name
        })
    }

    /// A shape that has been named and not yet written.
    pub fn next_unwritten(&mut self) -> Option<(Id, String)> {
        self.unwritten.pop().map(|id| (id, self.names[&id].clone()))
    }
}

/// About how many parts a shape is worth when written out, without its children.
fn own_weight(shapes: &Shapes, id: Id) -> usize {
    let shape = &shapes[id];
    let (choices, fields) = (shape.kind.values(), shape.kind.fields());
    let words = shape.description.as_ref().map_or(0, String::len) / 32;
    // An alias is written wherever its user is. Its text, like the rest, counts only if it is long.
    let aliases = shapes
        .uses(id)
        .into_iter()
        .filter(|&used| shapes.target(used) != used);
    let long_text: usize = aliases
        .flat_map(|alias| {
            annotation_lengths(&shapes[alias])
                .chain(shapes[alias].description.as_ref().map(String::len))
        })
        .chain(annotation_lengths(shape))
        .chain(choices.iter().map(|value| value.to_string().len()))
        .chain(fields.iter().map(|field| field.name.len()))
        .map(|length| length / 64)
        .sum();
    1 + choices.len() / 2 + words + shape.rules.iter().count() / 2 + long_text
}

fn annotation_lengths(shape: &Shape) -> impl Iterator<Item = usize> {
    let values = shape
        .rules
        .iter()
        .map(|(_, value)| value)
        .chain(&shape.default);
    values
        .map(|value| value.to_string().len())
        .chain(shape.title.as_ref().map(String::len))
}
