//! An object's keys: their spelling, their nulls, and those that have no place.

use std::collections::BTreeSet;

use super::{Attempt, Coercer, Nulls, Rewritten};
use crate::json::{Node, PathStep, RepairKind, Slice, repeated_keys};
use crate::schema::check::hidden_fields::may_be_a_struct;
use crate::schema::shape::{Field, Id, Kind, Object};

impl Coercer<'_, '_> {
    /// `{"result": {"name": "Ada"}}` is `{"name": "Ada"}`, unless `result` is a key of the answer.
    #[inline]
    pub(super) fn object_or_wrapper(&mut self, members: Slice, object: &Object, id: Id) -> Node {
        if let [[key, inner]] = *self.document.pairs(members)
            && (matches!(inner, Node::Object(_)) || self.document.string(inner).starts_with('{'))
            && self.inside_wrapper(members, id).is_some()
        {
            // `Data` is no wrapper if it is the field `data` in another case.
            let name = self.document.string(key);
            if object.names.respelt(name) == object.names.exact(name) {
                return self.possible_wrapper(members, object, id);
            }
        }
        self.object(members, object, id)
    }

    /// An object with one neutral key, which may be a wrapper or may be the answer's own data.
    fn possible_wrapper(&mut self, members: Slice, object: &Object, id: Id) -> Node {
        self.may_lose_data = true;
        let unchanged = Node::Object(members);
        let [key, inner] = self.document.pairs(members)[0];
        let Some(shape) = object.member(self.document.string(key)).next() else {
            // The object has no place for the key, so it can only be a wrapper.
            let unwrapped = self.without_wrapper(inner, id);
            if self.has_a_known_key(unwrapped.node, object) {
                return self.keep(unwrapped);
            }
            return unchanged;
        };

        let as_data = self.attempt(inner, shape, self.permissions);
        let fits_as_data = self.matcher.fits(self.document, as_data.node, shape);
        if fits_as_data && as_data.node == inner {
            return unchanged;
        }
        let unwrapped = self.without_wrapper(inner, id);
        if self.has_a_known_key(unwrapped.node, object)
            && self.matcher.fits(self.document, unwrapped.node, id)
        {
            // In `{"result": {"value": [1]}}` for a map of lists, either key may be the wrapper.
            if fits_as_data {
                return unchanged;
            }
            // `{"data": {"id": 7}}` is a field `data` that lacks something, unless another `data`
            // is inside.
            let name = self.document.string(key);
            if object.field(name).is_none() || self.document.member(unwrapped.node, name).is_some()
            {
                return self.keep(unwrapped);
            }
        }
        self.keep_as_only_member(members, as_data)
    }

    fn keep_as_only_member(&mut self, members: Slice, attempt: Attempt) -> Node {
        let [key, original] = self.document.pairs(members)[0];
        if attempt.node == original {
            return Node::Object(members);
        }
        let checkpoint = self.log.checkpoint();
        let value = self.keep(attempt);
        self.log.nest(checkpoint, PathStep::Key(key));
        Node::Object(self.document.add_in_place_of(members, &[key, value]))
    }

    fn has_a_known_key(&self, node: Node, object: &Object) -> bool {
        let Node::Object(members) = node else {
            return false;
        };
        let mut keys = self.document.members(members);
        keys.any(|(key, _)| object.member(key).next().is_some())
    }

    /// Coerces the values of the members that have a place, and then mends the keys of the others.
    fn object(&mut self, members: Slice, object: &Object, id: Id) -> Node {
        if self.is_a_map_that_needs_no_coercion(members, object, id) {
            return Node::Object(members);
        }
        let mut rewritten = Rewritten::new(members);
        let mut has_keys_to_mend = false;
        let mut has_entries = false;
        let mut next_field = 0;
        for index in 0..members.len() / 2 {
            let [key, value] = self.document.pairs(members)[index];
            let shape =
                if let Some(position) = object.position(self.document.string(key), next_field) {
                    next_field = position + 1;
                    let field = &object.fields[position];
                    if value == Node::Null && self.null_means_absent(field) {
                        has_keys_to_mend = true;
                        continue;
                    }
                    field.shape
                } else if let Some(entry) = self.matcher.entry_for(self.document, key, object) {
                    has_entries = true;
                    entry.value
                } else {
                    has_keys_to_mend = true;
                    continue;
                };
            let coerced = self.child(PathStep::Key(key), value, shape);
            if coerced != value {
                rewritten.set(self.document, index * 2 + 1, coerced);
            }
        }
        // Beside a flattened map, an entry's key may set a field that the schema does not show.
        if has_entries && self.shapes.is_typed && may_be_a_struct(&self.shapes[id]) {
            self.may_lose_data = true;
        }
        let members = rewritten.finish(self.document);
        if has_keys_to_mend {
            return self.mend_keys(members, object);
        }
        Node::Object(members)
    }

    /// A quick test for a map of scalars, such as `{"ann": 3, "bob": 4}`, that looks at no key.
    #[inline]
    fn is_a_map_that_needs_no_coercion(&self, members: Slice, object: &Object, id: Id) -> bool {
        let ([], [entry]) = (&object.fields[..], &object.entries[..]) else {
            return false;
        };
        let mut values = self.document.pairs(members).iter().map(|&[_, value]| value);
        entry.key == Id::STRING
            && !may_be_a_struct(&self.shapes[id])
            && values.all(|value| self.needs_no_coercion(value, entry.value))
    }

    fn mend_keys(&mut self, members: Slice, object: &Object) -> Node {
        let mut pairs = self.document.pairs(members).to_vec();
        if self.permissions.respell {
            pairs = self.respell_keys(pairs, object);
        }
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
    fn respell_keys(&mut self, pairs: Vec<[Node; 2]>, object: &Object) -> Vec<[Node; 2]> {
        // The position of the field that each member is meant for, if there is one.
        let mut meant = Vec::with_capacity(pairs.len());
        let mut is_present = vec![false; object.fields.len()];
        let mut is_any_misspelt = false;
        for &[key, _] in &pairs {
            let mut position = object.names.exact(self.document.string(key));
            if let Some(position) = position {
                is_present[position] = true;
            } else if self.is_undeclared(key, object) {
                position = object.names.respelt(self.document.string(key));
                is_any_misspelt |= position.is_some();
            }
            meant.push(position);
        }
        if !is_any_misspelt {
            return pairs;
        }
        let repeats = repeated_keys(self.document, &pairs, |at| meant[at]);
        let conflicts = repeats.iter().filter(|repeat| repeat.is_conflict);
        let conflicting: BTreeSet<usize> =
            conflicts.filter_map(|repeat| meant[repeat.again]).collect();

        let mut mended = Vec::with_capacity(pairs.len());
        for ([key, value], position) in pairs.into_iter().zip(meant) {
            match position {
                Some(position)
                    if !conflicting.contains(&position)
                        && !self.document.is_named(key, &object.fields[position].name) =>
                {
                    if is_present[position] {
                        self.log
                            .repair_at(PathStep::Key(key), RepairKind::DuplicateKey);
                    } else {
                        is_present[position] = true;
                        mended.push(self.respell_member(value, &object.fields[position]));
                    }
                }
                _ => mended.push([key, value]),
            }
        }
        mended
    }

    /// The member that has this value under the field's own name.
    fn respell_member(&mut self, value: Node, field: &Field) -> [Node; 2] {
        let key = Node::String(self.document.add_text(&field.name));
        self.log
            .repair_at(PathStep::Key(key), RepairKind::KeySpelling);
        // The schema passed this value, if at all, only as that of an undeclared key.
        let outer = self.permissions;
        self.permissions = outer.for_unvalidated_part();
        let value = self.child(PathStep::Key(key), value, field.shape);
        self.permissions = outer;
        [key, value]
    }

    /// Leaves out `"nights": null` where the field is optional and takes no null.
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
            // Another spelling of a field is still here only if it contradicts that field, so it
            // stays.
            if !may_drop || object.names.respelt(self.document.string(key)).is_some() {
                self.may_lose_data = true;
                return true;
            }
            self.log.repair_at(PathStep::Key(key), RepairKind::ExtraKey);
            false
        });
    }
}
