//! Fitting an object's keys to its fields.

use std::collections::{HashMap, hash_map};

use super::Fitter;
use super::ledger::{Flaw, Hop};
use crate::json::{Node, RepairKind, Span};
use crate::schema::lower::{Carrier, ENTRIES};
use crate::schema::shape::{Entry, Id, Kind, Object, is_typo};

/// The key of a member that is to be left out.
const GONE: Node = Node::Null;

/// An object that is being fitted.
#[derive(Clone, Copy)]
struct Open<'s> {
    object: &'s Object,
    id: Id,
    /// Where its members begin in `scratch`, and its fields in `seen`.
    members: usize,
    fields: usize,
}

impl<'s> Fitter<'s, '_, '_> {
    pub(super) fn object(&mut self, members: Span, object: &'s Object, id: Id) -> Node {
        let open = Open {
            object,
            id,
            members: self.scratch.len(),
            fields: self.seen.len(),
        };
        self.seen.resize(open.fields + object.fields.len(), false);
        self.scratch.extend_from_slice(self.document.nodes(members));
        // Exact keys go first, so that it is known which fields are left for the others.
        let (mut strangers, mut likely) = (Vec::new(), 0);
        for slot in (open.members..self.scratch.len()).step_by(2) {
            match object.position(self.document.string(self.scratch[slot]), likely) {
                Some(position) => {
                    self.field(open, slot, position);
                    likely = position + 1;
                }
                None => strangers.push(slot),
            }
        }
        if !strangers.is_empty() {
            self.strangers(open, &strangers, Node::Object(members));
        }
        for (position, field) in object.fields.iter().enumerate() {
            if field.is_required && !self.seen[open.fields + position] {
                self.ledger
                    .flaw_at(Hop::name(&field.name), Flaw::Missing(field.shape));
            }
        }
        self.seen.truncate(open.fields);
        let fitted = self.gather_members(open.members, Some(members));
        self.ruled(fitted, id)
    }

    pub(super) fn gather_members(&mut self, start: usize, were: Option<Span>) -> Node {
        let mut kept = start;
        for slot in (start..self.scratch.len()).step_by(2) {
            if self.scratch[slot] != GONE {
                self.scratch.copy_within(slot..slot + 2, kept);
                kept += 2;
            }
        }
        self.scratch.truncate(kept);
        Node::Object(self.gather(start, were))
    }

    #[inline]
    fn field(&mut self, open: Open<'s>, slot: usize, position: usize) {
        let (field, value) = (&open.object.fields[position], self.scratch[slot + 1]);
        self.seen[open.fields + position] = true;
        if value == Node::Null
            && !field.is_required
            && self.means_absent(Hop::name(&field.name), field.shape)
        {
            self.scratch[slot] = GONE;
        } else {
            self.scratch[slot + 1] = self.child(Hop::name(&field.name), value, field.shape);
        }
    }

    /// Whether a null in an optional place of this shape stands for nothing being there.
    pub(super) fn means_absent(&mut self, hop: Hop<'s>, id: Id) -> bool {
        let shapes = self.terms.shapes;
        let was_asked_for = self
            .terms
            .form
            .is_some_and(|form| !form.features.optional_fields);
        if shapes.allows_null(id) {
            return false;
        } else if was_asked_for && self.terms.was_sent {
            return true;
        }
        // Null is how Python's `None` is read, which may be this label without its quotes.
        let could_be_the_label = shapes.can_be(
            id,
            |kind| matches!(kind, Kind::Enum(choices) if choices.has_string("None")),
        );
        let is_absent = (was_asked_for || self.terms.parsing.coerce)
            && !shapes.leaves(id).any(|leaf| shapes[leaf].is_inferred)
            && !could_be_the_label;
        if is_absent {
            self.ledger.repair_at(hop, RepairKind::NullAsAbsent);
        }
        is_absent
    }

    /// The members whose keys are not exactly those of a field.
    fn strangers(&mut self, open: Open<'s>, slots: &[usize], whole: Node) {
        let Open { object, id, .. } = open;
        if self.is_a_schema(whole, object) {
            self.seen[open.fields..].fill(true);
            self.ledger.tally.strays += slots.len();
            return self.ledger.flaw(Flaw::Echo);
        }
        let (mut unknown, mut may_collide) = (Vec::new(), false);
        for &slot in slots {
            let (key, value) = (self.scratch[slot], self.scratch[slot + 1]);
            let name = self.document.string(key);
            if let (ENTRIES, Node::List(pairs), Carrier::Entries) = (name, value, self.carrier(id))
            {
                self.scratch[slot] = GONE;
                self.within(Hop::name(ENTRIES).for_model_only(), |this| {
                    this.lift_pairs(pairs, object)
                });
                may_collide = true;
                continue;
            }
            let respelt = object
                .names
                .respelt(name)
                .filter(|_| self.terms.parsing.coerce);
            let is_taken = respelt.is_some_and(|position| self.seen[open.fields + position]);
            match (respelt, self.entry_for(key, object)) {
                (Some(position), entry) if entry.is_none() || !is_taken => {
                    let name = &object.fields[position].name;
                    self.ledger
                        .repair_at(Hop::name(name), RepairKind::KeySpelling);
                    self.scratch[slot] = Node::String(self.document.add_text(name));
                    self.field(open, slot, position);
                    may_collide |= is_taken;
                }
                (_, Some(entry)) => {
                    self.note_if_not_as_sent(id);
                    self.scratch[slot] = self.child(Hop::key(key), key, entry.key);
                    self.scratch[slot + 1] = self.child(Hop::key(key), value, entry.value);
                    may_collide |= self.scratch[slot] != key;
                }
                _ => unknown.push((key, value)),
            }
        }
        self.unknown_keys(open, &unknown, whole);
        if may_collide {
            self.merge_repeated_keys(open.members);
        }
    }

    /// The entry that a key belongs to or, where it must belong to one, the entry to blame.
    pub(super) fn entry_for(&mut self, key: Node, object: &Object) -> Option<Entry> {
        let (last, earlier) = object.entries.split_last()?;
        let mut takes_it = |entry: &&Entry| self.attempt_fit(key, entry.key).fits();
        earlier
            .iter()
            .find(&mut takes_it)
            .or(Some(last).filter(|last| !object.is_ajar || takes_it(last)))
            .copied()
    }

    fn unknown_keys(&mut self, open: Open<'s>, members: &[(Node, Node)], whole: Node) {
        let (object, is_typed) = (open.object, self.terms.shapes.is_typed);
        let is_all_optional = object.fields.iter().all(|field| !field.is_required);
        if object.is_ajar
            && is_all_optional
            && !object.fields.is_empty()
            && matches!(whole, Node::Object(all) if all.len() == members.len() * 2)
        {
            self.ledger.tally.strays += members.len();
            return self.ledger.flaw(Flaw::NoKnownKey(open.id));
        }
        for (count, &(key, value)) in members.iter().enumerate() {
            self.ledger.tally.strays += 1;
            // Where the key stays in the value and the object is otherwise sound, a near miss loses nothing.
            let could_be_lost = count < 32 && (is_typed || is_all_optional || !object.is_ajar);
            let absent = object
                .fields
                .iter()
                .zip(&self.seen[open.fields..])
                .filter(|(_, seen)| could_be_lost && !**seen);
            match absent
                .map(|(field, _)| &field.name)
                .find(|name| is_typo(self.document.string(key), name))
            {
                Some(name) => self.ledger.flaw_at(Hop::key(key), Flaw::Misspelt(name)),
                None if is_all_optional && self.holds_only_absent_fields(open, value) => {
                    self.ledger.flaw_at(Hop::key(key), Flaw::Wrapped)
                }
                None if !object.is_ajar => self
                    .ledger
                    .flaw_at(Hop::key(key), Flaw::UnknownKey(open.id)),
                None if is_typed => self.ledger.repair_at(Hop::key(key), RepairKind::ExtraKey),
                None => {}
            }
        }
    }

    fn holds_only_absent_fields(&self, open: Open<'s>, value: Node) -> bool {
        let is_absent = |(name, _)| {
            open.object
                .names
                .exact(name)
                .is_some_and(|at| !self.seen[open.fields + at])
        };
        matches!(value, Node::Object(members) if members.len() > 0 && self.document.members(members).all(is_absent))
    }

    /// Whether the object is the schema echoed back: its `properties` describe the fields.
    fn is_a_schema(&self, node: Node, object: &Object) -> bool {
        let Some(Node::Object(properties)) = self.document.member(node, "properties") else {
            return false;
        };
        let describes_a_field =
            |(name, value): (&str, Node)| {
                let is_said = |keyword: &&str| self.document.member(value, keyword).is_some();
                object.field(name).is_some_and(|field| {
                let could_be_its_value =
                    |kind: &Kind| matches!(kind, Kind::Object(of) if of.field("type").is_some());
                ["type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const"].iter().any(is_said)
                    && (self.document.member(node, "type").is_some()
                        || !self.terms.shapes.can_be(field.shape, could_be_its_value))
            })
            };
        object.field("properties").is_none()
            && self.document.members(properties).any(describes_a_field)
    }

    /// Of members from `start` on that have come to share a key, keeps one, provided that they agree.
    pub(super) fn merge_repeated_keys(&mut self, start: usize) {
        let mut first_values = HashMap::new();
        for [key, value] in self.scratch[start..]
            .as_chunks_mut()
            .0
            .iter_mut()
            .filter(|[key, _]| *key != GONE)
        {
            match first_values.entry(self.document.string(*key)) {
                hash_map::Entry::Vacant(slot) => _ = slot.insert(*value),
                hash_map::Entry::Occupied(first) if self.document.equal(*first.get(), *value) => {
                    self.ledger
                        .repair_at(Hop::key(*key), RepairKind::DuplicateKey);
                    *key = GONE;
                }
                hash_map::Entry::Occupied(_) => self.ledger.flaw_at(Hop::key(*key), Flaw::Conflict),
            }
        }
    }
}
