//! An object's keys: their spelling, their nulls, and those that have no place.

use std::collections::HashMap;

use super::{Coercer, Nulls, Permissions, Rewritten};
use crate::json::{Node, PathStep, RepairKind, Span};
use crate::schema::check::hidden::may_be_a_struct;
use crate::schema::shape::{Field, Id, Kind, Object};

impl Coercer<'_, '_> {
    /// `{"result": {"name": "Ada"}}` is `{"name": "Ada"}`, unless `result` is a key of the answer.
    #[inline]
    pub(super) fn object_or_wrapper(&mut self, members: Span, object: &Object, id: Id) -> Node {
        if let &[[key, inner]] = self.document.pairs(members)
            && (matches!(inner, Node::Object(_)) || self.document.string(inner).starts_with('{'))
            && self.is_a_wrapper(members, id)
            // `Data` is the field `data` in another case.
            && object.names.respelt(self.document.string(key)) == object.names.exact(self.document.string(key))
        {
            return self.wrapper(members, [key, inner], object, id);
        }
        self.object(members, object, id)
    }

    fn wrapper(&mut self, members: Span, [key, inner]: [Node; 2], object: &Object, id: Id) -> Node {
        self.is_plain = false;
        // The reading in which the key is the answer's own, if it can be.
        let own_shape = object.member(self.document.string(key)).next();
        let as_data = own_shape.map(|shape| {
            let value = self.attempt(inner, shape, self.permissions);
            (self.matcher.fits(self.document, value.node, shape), value)
        });
        let data_fits = matches!(as_data, Some((true, _)));
        if !as_data
            .as_ref()
            .is_some_and(|(fits, value)| *fits && value.node == inner)
        {
            let unwrapped = self.unwrap(inner, id);
            // `{"data": {"id": 7}}` is a `data` that lacks something, unless there is another `data` inside.
            let name = self.document.string(key);
            let is_its_field = object.field(name).is_some()
                && self.document.member(unwrapped.node, name).is_none();
            let is_a_reading = self.has_a_known_key(unwrapped.node, object)
                && (as_data.is_none() || self.matcher.fits(self.document, unwrapped.node, id));
            // In `{"result": {"value": [1]}}` for a map of lists, either key may be the wrapper.
            if is_a_reading && data_fits {
                return Node::Object(members);
            } else if is_a_reading && !is_its_field {
                return self.keep(unwrapped);
            }
        }
        match as_data {
            Some((_, value)) if value.node != inner => {
                let mark = self.log.mark();
                let value = self.keep(value);
                self.log.nest(mark, PathStep::Key(key));
                Node::Object(self.document.add_in_place_of(members, &[key, value]))
            }
            _ => Node::Object(members),
        }
    }

    fn has_a_known_key(&self, node: Node, object: &Object) -> bool {
        let Node::Object(members) = node else {
            return false;
        };
        let mut keys = self.document.members(members);
        keys.any(|(key, _)| object.member(key).next().is_some())
    }

    fn object(&mut self, members: Span, object: &Object, id: Id) -> Node {
        let mut rewritten = Rewritten::new(members);
        let mut needs_a_second_look = false;
        let mut likely = 0;
        for index in 0..members.len() / 2 {
            let [key, value] = self.document.pairs(members)[index];
            let shape = if let Some(position) = object.position(self.document.string(key), likely) {
                likely = position + 1;
                let field = &object.fields[position];
                if value == Node::Null && self.null_means_absent(field) {
                    needs_a_second_look = true;
                    continue;
                }
                field.shape
            } else if let Some(entry) = self.matcher.entry_for(self.document, key, object) {
                self.is_plain &= !self.shapes.is_typed || !may_be_a_struct(&self.shapes[id]);
                entry.value
            } else {
                needs_a_second_look = true;
                continue;
            };
            let coerced = self.child(PathStep::Key(key), value, shape);
            if coerced != value {
                rewritten.set(self.document, index * 2 + 1, coerced);
            }
        }
        let members = rewritten.finish(self.document);
        if !needs_a_second_look {
            return Node::Object(members);
        }

        let mut pairs = self.document.pairs(members).to_vec();
        self.respell_keys(&mut pairs, object);
        self.drop_nulls(&mut pairs, object);
        self.drop_undeclared_keys(&mut pairs, object);
        if pairs == self.document.pairs(members) {
            return Node::Object(members);
        }
        Node::Object(self.document.add_in_place_of(members, pairs.as_flattened()))
    }

    fn is_undeclared(&mut self, key: Node, object: &Object) -> bool {
        object.field(self.document.string(key)).is_none()
            && self.matcher.entry_for(self.document, key, object).is_none()
    }

    /// `pickupTime` is `pickup_time`, unless another spelling of it has another value.
    fn respell_keys(&mut self, pairs: &mut Vec<[Node; 2]>, object: &Object) {
        if !self.permissions.respell {
            return;
        }
        // The field that each member is meant for, and each field's value if all its spellings agree.
        let mut positions = Vec::with_capacity(pairs.len());
        let mut values: HashMap<usize, Option<Node>> = HashMap::new();
        let mut is_present = vec![false; object.fields.len()];
        for &[key, value] in pairs.iter() {
            let exact = object.names.exact(self.document.string(key));
            let mut respelt = None;
            if let Some(position) = exact {
                is_present[position] = true;
            } else if self.is_undeclared(key, object) {
                respelt = object.names.respelt(self.document.string(key));
            }
            if let Some(position) = exact.or(respelt) {
                let agreed = values.entry(position).or_insert(Some(value));
                *agreed = agreed.filter(|&other| self.document.equal(other, value));
            }
            positions.push(respelt);
        }

        for ([key, value], position) in std::mem::take(pairs).into_iter().zip(positions) {
            let Some(position) = position.filter(|position| values[position].is_some()) else {
                pairs.push([key, value]);
                continue;
            };
            let field = &object.fields[position];
            let name = Node::String(self.document.add_text(&field.name));
            if std::mem::replace(&mut is_present[position], true) {
                self.log
                    .repair_at(PathStep::Key(key), RepairKind::DuplicateKey);
                continue;
            }
            self.log
                .repair_at(PathStep::Key(name), RepairKind::KeySpelling);
            // The schema passed this value, if at all, only as that of an undeclared key.
            let permissions = self.permissions.unchecked();
            let outer = std::mem::replace(&mut self.permissions, permissions);
            pairs.push([name, self.child(PathStep::Key(name), value, field.shape)]);
            self.permissions = outer;
        }
    }

    fn drop_nulls(&mut self, pairs: &mut Vec<[Node; 2]>, object: &Object) {
        pairs.retain(|&[key, value]| {
            let field = object.field(self.document.string(key));
            let is_absent =
                value == Node::Null && field.is_some_and(|field| self.null_means_absent(field));
            if is_absent && self.permissions.nulls == Nulls::Repaired {
                self.log
                    .repair_at(PathStep::Key(key), RepairKind::NullAsAbsent);
            }
            !is_absent
        });
    }

    #[inline]
    fn null_means_absent(&self, field: &Field) -> bool {
        let shapes = self.shapes;
        if field.is_required || shapes.allows_null(field.shape) {
            return false;
        }
        match self.permissions.nulls {
            Nulls::Kept => false,
            Nulls::AskedFor => true,
            // Python's `None` is read as null, and may be a label of that name without its quotes.
            Nulls::Repaired => shapes
                .leaves(field.shape)
                .all(|leaf| match &shapes[leaf].kind {
                    Kind::Enum(choices) => !choices.has_string("None"),
                    _ => !shapes[leaf].is_inferred,
                }),
        }
    }

    /// `{"name": "Ada", "pet": "cat"}` loses nothing that `struct Guest { name }` could hold.
    ///
    /// Where a field is absent the key may be meant for it, as `qty` is for `quantity`.
    fn drop_undeclared_keys(&mut self, pairs: &mut Vec<[Node; 2]>, object: &Object) {
        let keys = pairs.iter().map(|&[key, _]| self.document.string(key));
        let has_every_field =
            keys.filter(|key| object.field(key).is_some()).count() == object.fields.len();
        let may_drop =
            self.permissions.drop_keys && self.shapes.is_typed && object.is_open && has_every_field;
        pairs.retain(|&[key, _]| {
            if !self.is_undeclared(key, object) {
                return true;
            }
            // Such a key is still here only because it contradicts its field.
            if !may_drop || object.names.respelt(self.document.string(key)).is_some() {
                self.is_plain = false;
                return true;
            }
            self.log.repair_at(PathStep::Key(key), RepairKind::ExtraKey);
            false
        });
    }
}

impl Permissions {
    /// Those for a part of a valid value that the schema has not looked at.
    pub(super) fn unchecked(self) -> Self {
        Self {
            convert: self.respell,
            nulls: match self.nulls {
                Nulls::Kept if self.respell => Nulls::Repaired,
                nulls => nulls,
            },
            ..self
        }
    }
}
