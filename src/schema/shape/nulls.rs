//! Finds the fields for which `null` is not the same as being left out.
//!
//! Some vendors make a model write every field, with null for those that it has nothing for. That
//! is harmless for `Option<T>`, and erases data for `Option<Option<T>>`. Both have the same schema,
//! so the type itself is asked.

use std::collections::{HashSet, VecDeque};

use super::{Field, Id, Kind, NullField, Shapes};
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

    /// Gives the type each such field by itself, and sees what it reads the field as.
    pub(in crate::schema) fn probe_nulls(&mut self, probe: Probe) {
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
                for entry in &object.entries {
                    waiting.push_back((entry.value, longer(Some("0"))));
                }
                for (position, field) in object.fields.iter().enumerate() {
                    let path = longer(Some(&field.name));
                    if !field.is_required
                        && self.allows_null(field.shape)
                        && self[field.shape].default.is_none()
                        && let Some(verdict) = ask_the_type(&path, probe)
                    {
                        verdicts.push((leaf, position, verdict));
                    }
                    waiting.push_back((field.shape, path));
                }
            }
        }
        for (Id(at), position, verdict) in verdicts {
            if let Kind::Object(object) = &mut self.all[at].kind {
                object.fields[position].null = verdict;
            }
        }
    }
}

fn ask_the_type(path: &[Option<&str>], probe: Probe) -> Option<NullField> {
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
    match probe(&document, node).1.poisoned {
        Poisoned::OptionField => Some(NullField::SameAsAbsent),
        Poisoned::Other => Some(NullField::Distinct),
        Poisoned::Unseen => None,
    }
}
