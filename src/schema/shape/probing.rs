//! Learns from a Rust type what its schema does not tell.
//!
//! `Option<T>` and `Option<Option<T>>` have the same schema, yet a vendor that writes null for
//! every absent field erases data in the second. And a struct may have aliases and skipped fields.
//!
//! To learn about `address.city`, the type is given `{"address": {"city": POISON}}`, where `POISON`
//! is a node that no type accepts. Our deserializer notes what serde asked it for at that node.

use std::collections::VecDeque;

use super::{Field, Id, Kind, NullField, Object, Precision, Shapes};
use crate::json::{Document, Node, Observed, Poisoned};

/// Reads a node as the user's type. It tells whether that succeeded, and what was seen.
pub(in crate::schema) type Probe = fn(&Document<'_>, Node) -> (bool, Observed);

/// Deeper fields are not probed, which keeps the work in proportion to the schema.
const DEEPEST: usize = 16;

/// One step from the root to the place that is probed.
#[derive(Clone, Copy)]
enum Step<'s> {
    Key(&'s str),
    FirstItem,
}

/// A key that a map of strings and a map of integers both take.
const ANY_MAP_KEY: &str = "0";

impl Shapes {
    pub(in crate::schema) fn probe(&mut self, probe: Probe) {
        let mut is_plain_struct = self.per_shape(false);
        let mut nulls = Vec::new();
        for (id, object, path) in self.objects_with_paths() {
            is_plain_struct[id] = declares_all_fields(object, &observe(&path, probe));
            for (position, field) in object.fields.iter().enumerate() {
                if let Some(null) = self.probe_null(field, &path, probe) {
                    nulls.push((id, position, null));
                }
            }
        }
        let are_plain = self
            .graph()
            .reached()
            .all(|id| is_plain_struct[id] || self.is_plain(id));
        self.has_only_plain_types = are_plain;
        for (id, position, null) in nulls {
            if let Kind::Object(object) = &mut self.all[id].kind {
                object.fields[position].null = null;
            }
        }
    }

    /// Each object, with the shortest path that leads to it.
    fn objects_with_paths(&self) -> Vec<(Id, &Object, Vec<Step<'_>>)> {
        let mut objects = Vec::new();
        let mut is_seen = self.per_shape(false);
        let mut waiting = VecDeque::from([(self.root, Vec::new())]);
        while let Some((id, path)) = waiting.pop_front() {
            if path.len() > DEEPEST {
                continue;
            }
            for leaf in self.leaves(id) {
                if is_seen[leaf] {
                    continue;
                }
                is_seen[leaf] = true;
                match &self[leaf].kind {
                    Kind::List(list) => {
                        waiting.push_back((list.item(0), extended(&path, Step::FirstItem)));
                    }
                    Kind::Object(object) => {
                        for entry in &object.entries {
                            let path = extended(&path, Step::Key(ANY_MAP_KEY));
                            waiting.push_back((entry.value, path));
                        }
                        for field in &object.fields {
                            let path = extended(&path, Step::Key(&field.name));
                            waiting.push_back((field.shape, path));
                        }
                        objects.push((leaf, object, path.clone()));
                    }
                    _ => {}
                }
            }
        }
        objects
    }

    /// What null means in a field of the object at this path, if the type tells.
    fn probe_null(&self, field: &Field, path: &[Step<'_>], probe: Probe) -> Option<NullField> {
        let has_default = self[field.shape].default.is_some();
        if field.is_required || has_default || !self.allows_null(field.shape) {
            return None;
        }
        match observe(&extended(path, Step::Key(&field.name)), probe).poisoned {
            Poisoned::OptionField => Some(NullField::SameAsAbsent),
            Poisoned::Other => Some(NullField::Distinct),
            Poisoned::Unseen => None,
        }
    }

    /// For what is not a struct: whether serde either reads all of a valid value or refuses it.
    fn is_plain(&self, id: Id) -> bool {
        let shape = &self[id];
        match &shape.kind {
            // A map that has a name, or is the root, may be a struct with a flattened map.
            Kind::Object(object) => {
                object.is_map() && shape.name.is_none() && id != self.target(self.root)
            }
            // An `Option` or an enum of unit variants has no second branch to mistake a value for.
            Kind::Union(_) => {
                let leaves = self.leaves(id).map(|leaf| &self[leaf].kind);
                let others = leaves.filter(|kind| !matches!(kind, Kind::Null | Kind::Enum(_)));
                others.count() <= 1
            }
            // A decimal needs its digits as a string. And `1e-400` is above 0 until it is rounded.
            Kind::Number => {
                let mut rules = shape.rules.iter();
                let has_exclusive_bound = rules.any(|(rule, _)| rule.starts_with("exclusive"));
                shape.precision != Precision::Decimal && !has_exclusive_bound
            }
            _ => true,
        }
    }
}

fn extended<'s>(path: &[Step<'s>], step: Step<'s>) -> Vec<Step<'s>> {
    [path, &[step]].concat()
}

/// Whether serde asked for a struct, and the schema shows each name that the struct takes.
fn declares_all_fields(object: &Object, observed: &Observed) -> bool {
    let Some(names) = observed.poisoned_struct else {
        return false;
    };
    names.iter().all(|name| object.field(name).is_some())
}

/// What the type does with a value that has only this path, and poison at its end.
fn observe(path: &[Step<'_>], probe: Probe) -> Observed {
    let mut document = Document::new("");
    let mut node = Node::Poison;
    for step in path.iter().rev() {
        node = match step {
            Step::FirstItem => Node::List(document.add_nodes(&[node])),
            Step::Key(key) => {
                let key = Node::String(document.add_text(key));
                Node::Object(document.add_nodes(&[key, node]))
            }
        };
    }
    let (_, observed) = probe(&document, node);
    observed
}
