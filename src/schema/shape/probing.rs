//! Asks a Rust type what its schema does not tell, by giving it one place of a value at a time.
//!
//! `Option<T>` and `Option<Option<T>>` have the same schema, yet a vendor that writes null for every
//! absent field erases data in the second. And a struct may have aliases and skipped fields.

use std::collections::{HashSet, VecDeque};

use super::{Field, Id, Kind, Layout, NullField, Object, Precision, Shapes};
use crate::json::{Document, Node, Observed, Poisoned};

/// Reads a node as the user's type. It tells whether that succeeded, and what was seen.
pub(in crate::schema) type Probe = fn(&Document<'_>, Node) -> (bool, Observed);

/// Deeper fields stay `Unknown`, which keeps the work in proportion to the schema.
const DEEPEST: usize = 16;

impl Shapes {
    pub(super) fn null_by_the_schema(&self, field: &Field) -> NullField {
        let shape = &self[field.shape];
        match (self.is_typed, shape.is_null_by_default) {
            (false, true) => NullField::SameAsAbsent,
            (true, false) if shape.default.is_none() => NullField::Unknown,
            // Among these is `#[serde(default, deserialize_with = "double_option")]`.
            _ => NullField::Distinct,
        }
    }

    pub(in crate::schema) fn probe(&mut self, probe: Probe) {
        let mut plain_structs = HashSet::new();
        let mut verdicts = Vec::new();
        let mut seen = HashSet::new();
        // Each shape with the keys that lead to it. `None` leads into a list.
        let mut waiting = VecDeque::from([(self.root, Vec::<Option<&str>>::new())]);
        while let Some((id, path)) = waiting.pop_front() {
            if path.len() > DEEPEST {
                continue;
            }
            let longer = |key| [&path[..], &[key]].concat();
            for leaf in self.leaves(id).filter(|&leaf| seen.insert(leaf)) {
                if let Kind::List(list) = &self[leaf].kind {
                    waiting.push_back((list.item(0), longer(None)));
                }
                let Kind::Object(object) = &self[leaf].kind else {
                    continue;
                };
                if has_just_these_fields(object, &ask_the_type(&path, probe)) {
                    plain_structs.insert(leaf);
                }
                for entry in &object.entries {
                    waiting.push_back((entry.value, longer(Some("0"))));
                }
                for (position, field) in object.fields.iter().enumerate() {
                    let path = longer(Some(&field.name));
                    if !field.is_required
                        && self.allows_null(field.shape)
                        && self[field.shape].default.is_none()
                        && let Some(verdict) = null_field(&ask_the_type(&path, probe))
                    {
                        verdicts.push((leaf, position, verdict));
                    }
                    waiting.push_back((field.shape, path));
                }
            }
        }
        let layout = Layout::new(self, 0);
        let are_plain = layout
            .reached()
            .all(|id| plain_structs.contains(&id) || self.is_plain(id));
        self.has_only_plain_types = are_plain;
        for (Id(at), position, verdict) in verdicts {
            if let Kind::Object(object) = &mut self.all[at].kind {
                object.fields[position].null = verdict;
            }
        }
    }

    /// Whether a value that the schema passes here can only be read whole, or be refused.
    ///
    /// A map with a name may be a struct with a flattened map.
    fn is_plain(&self, id: Id) -> bool {
        let shape = &self[id];
        match &shape.kind {
            Kind::Object(object) => {
                object.is_map() && shape.name.is_none() && id != self.target(self.root)
            }
            Kind::Union(_) => {
                let mut others = self
                    .leaves(id)
                    .filter(|&leaf| !matches!(self[leaf].kind, Kind::Null | Kind::Enum(_)));
                others.nth(1).is_none()
            }
            Kind::Number => {
                let is_exclusive = shape
                    .rules
                    .iter()
                    .any(|(rule, _)| rule.starts_with("exclusive"));
                shape.precision != Precision::Decimal && !is_exclusive
            }
            _ => true,
        }
    }
}

fn has_just_these_fields(object: &Object, observed: &Observed) -> bool {
    let fields = observed.poisoned_struct;
    fields.is_some_and(|names| names.iter().all(|name| object.field(name).is_some()))
}

fn null_field(observed: &Observed) -> Option<NullField> {
    match observed.poisoned {
        Poisoned::OptionField => Some(NullField::SameAsAbsent),
        Poisoned::Other => Some(NullField::Distinct),
        Poisoned::Unseen => None,
    }
}

/// What the type does with a value that has only this path, and poison at its end.
fn ask_the_type(path: &[Option<&str>], probe: Probe) -> Observed {
    let mut document = Document::new("");
    let mut node = Node::Poison;
    for key in path.iter().rev() {
        node = match key {
            None => Node::List(document.add_nodes(&[node])),
            Some(key) => {
                let key = Node::String(document.add_text(key));
                Node::Object(document.add_nodes(&[key, node]))
            }
        };
    }
    probe(&document, node).1
}
