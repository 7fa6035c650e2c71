//! Fills in what can be told only once all shapes are built.

use crate::schema::shape::{Field, Id, Kind, NullField, Shapes};

impl Shapes {
    pub(super) fn finish(&mut self) {
        for id in self.all.ids() {
            self.shorten_alias_chain(id);
        }
        for id in self.all.ids() {
            self.describe_fields(id);
        }
    }

    /// Points each alias of a chain at the chain's end. A chain that is a cycle allows any value.
    fn shorten_alias_chain(&mut self, start: Id) {
        let mut chain = Vec::new();
        let mut end = start;
        while let Kind::Alias(next) = self[end].kind {
            // A cycle stops when it comes back here.
            self.all[end].kind = Kind::Any;
            chain.push(end);
            end = next;
        }
        // An alias takes over the mark of one that it now skips, such as a newtype's.
        let mut mark = None;
        for alias in chain.into_iter().rev() {
            if alias != end {
                mark = self[alias].mark.or(mark);
                self.all[alias].mark = mark;
                self.all[alias].kind = Kind::Alias(end);
            }
        }
    }

    fn describe_fields(&mut self, id: Id) {
        let mut tags = Vec::new();
        let mut nulls = Vec::new();
        for (position, field) in self[id].kind.fields().iter().enumerate() {
            if field.is_required && self.kind(field.shape).values().len() == 1 {
                tags.push(position);
            }
            nulls.push(self.meaning_of_null(field));
        }
        if let Kind::Object(object) = &mut self.all[id].kind {
            object.tags = tags;
            for (field, null) in object.fields.iter_mut().zip(nulls) {
                field.null = null;
            }
        }
    }

    /// What the schema alone tells of a null in this field. Probing the Rust type may tell more.
    fn meaning_of_null(&self, field: &Field) -> NullField {
        let shape = &self[field.shape];
        let has_default = shape.is_null_by_default || shape.default.is_some();
        if self.is_typed && !has_default {
            return NullField::Unknown;
        }
        // A type may mean something else by `"default": null`. It is also what schemars writes for
        // `#[serde(default, deserialize_with = "double_option")]`.
        if !self.is_typed && shape.is_null_by_default {
            return NullField::SameAsAbsent;
        }
        NullField::Distinct
    }
}
