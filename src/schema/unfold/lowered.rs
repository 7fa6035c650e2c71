//! Questions about all the shapes that one value can have.

use crate::schema::lower::{Carrier, Form};
use crate::schema::shape::{Field, Id, Kind, List, Shapes};

#[derive(Clone, Copy)]
pub(super) struct Lowered<'a> {
    pub shapes: &'a Shapes,
    pub form: &'a Form,
}

impl Lowered<'_> {
    pub fn leaves(self, uses: impl IntoIterator<Item = Id>) -> Vec<Id> {
        let mut leaves = Vec::new();
        for leaf in uses.into_iter().flat_map(|id| self.shapes.leaves(id)) {
            match self.shapes[leaf].kind {
                Kind::Any => leaves.extend([leaf, Id::ANY_LIST, Id::ANY_MAP]),
                _ => leaves.push(leaf),
            }
        }
        leaves.sort_unstable();
        leaves.dedup();
        leaves
    }

    pub fn carries(self, leaves: &[Id], carrier: Carrier) -> bool {
        leaves
            .iter()
            .any(|&leaf| self.form.carrier(self.shapes, leaf) == carrier)
    }

    pub fn items(self, leaves: &[Id], position: usize) -> Vec<Id> {
        let item = |&leaf: &Id| match &self.shapes[leaf].kind {
            Kind::List(list) => Some(list.item(position)).filter(|&item| item != Id::NEVER),
            _ => None,
        };
        leaves.iter().filter_map(item).collect()
    }

    pub fn is_past_the_prefix(self, leaves: &[Id], position: usize) -> bool {
        leaves
            .iter()
            .any(|&leaf| matches!(&self.shapes[leaf].kind, Kind::List(list) if list.prefix.len() == position))
    }

    /// Whether a null under this key could stand for a field that is left out.
    pub fn null_is_no_member(self, leaves: &[Id], key: &str) -> bool {
        let is_left_out =
            |field: &Field| !field.is_required && !self.shapes.allows_null(field.shape);
        leaves
            .iter()
            .filter_map(|&leaf| self.shapes[leaf].kind.as_object()?.field(key))
            .any(is_left_out)
    }

    pub fn null_is_no_item(self, leaves: &[Id], position: usize) -> bool {
        let is_left_out = |list: &List| {
            position >= list.required
                && list
                    .prefix
                    .get(position)
                    .is_some_and(|&item| !self.shapes.allows_null(item))
        };
        leaves
            .iter()
            .any(|&leaf| matches!(&self.shapes[leaf].kind, Kind::List(list) if is_left_out(list)))
    }

    pub fn members(self, leaves: &[Id], key: &str) -> Vec<Id> {
        let objects = leaves
            .iter()
            .filter_map(|&leaf| self.shapes[leaf].kind.as_object());
        objects.flat_map(|object| object.member(key)).collect()
    }
}
