//! Lifting: a value in the lowered form, put back into the user's shape.

use super::Fitter;
use super::ledger::{Flaw, Hop, Trial};
use super::union::is_exact;
use crate::json::{Node, RepairKind, Span};
use crate::schema::lower::{
    Carrier, ENTRIES, JSON_TEXT, KEY, MORE_ITEMS, VALUE, is_item_key, item_key, item_position,
};
use crate::schema::shape::{Id, Kind, List, Object};

impl<'s> Fitter<'s, '_, '_> {
    /// Fits the whole answer, with or without the wrapper around a root that is no object.
    pub(super) fn root(&mut self, node: Node) -> Node {
        let shapes = self.terms.shapes;
        let (Some(wrapper), Node::Object(members)) =
            (self.terms.form.and_then(|form| form.wrapper), node)
        else {
            return self.fit(node, shapes.root);
        };
        let hop = Hop::name(wrapper).for_model_only();
        let inner = self.document.member(node, wrapper);
        if let Some(inner) = inner.filter(|_| members.len() == 2) {
            self.lifted();
            return self.child(hop, inner, shapes.root);
        }
        let bare = self.attempt_fit(node, shapes.root);
        if bare.fits()
            || !self.terms.was_sent
            || (inner.is_none()
                && shapes.can_be(shapes.root, |kind| matches!(kind, Kind::Object(_))))
        {
            return self.ledger.keep(bare);
        }
        self.flag_other_keys(members, |key| key == wrapper);
        match inner {
            Some(inner) => _ = self.child(hop, inner, shapes.root),
            None => self.ledger.flaw_at(hop, Flaw::Missing(shapes.root)),
        }
        node
    }

    #[inline]
    pub(super) fn carrier(&self, id: Id) -> Carrier {
        self.terms
            .form
            .filter(|form| form.has_carriers)
            .map_or(Carrier::Natural, |form| form.carrier(self.terms.shapes, id))
    }

    #[inline]
    pub(super) fn note_if_not_as_sent(&mut self, id: Id) {
        self.ledger.tally.strays +=
            usize::from(self.terms.was_sent && self.carrier(id) != Carrier::Natural);
    }

    fn lifted(&mut self) {
        if !self.terms.was_sent {
            self.ledger.repair(RepairKind::Lifted);
        }
    }

    /// A value of any shape needs no fitting, but there may be something to lift inside it.
    pub(super) fn any(&mut self, node: Node) -> Node {
        match (node, self.terms.shapes.kind(Id::ANY_MAP)) {
            _ if self.carrier(Id::ANY_MAP) == Carrier::Natural => node,
            (Node::List(_), _) => self.fit(node, Id::ANY_LIST),
            (Node::Object(members), Kind::Object(map)) => self.object(members, map, Id::ANY_MAP),
            _ => node,
        }
    }

    /// Whether the node is an object with a key that only the lowered form of this shape would have.
    pub(super) fn has_keys_of_the_carrier(&self, node: Node, id: Id) -> bool {
        let Node::Object(members) = node else {
            return false;
        };
        match self.carrier(id) {
            Carrier::Entries => self.document.member(node, ENTRIES).is_some(),
            Carrier::Items => self
                .document
                .members(members)
                .any(|(key, _)| is_item_key(key)),
            Carrier::Natural | Carrier::Pairs => false,
        }
    }

    /// Whether anything in a fitted value still has a key of the lowered form.
    pub(super) fn is_left_lowered(&self, node: Node) -> bool {
        match node {
            _ if !self.terms.form.is_some_and(|form| form.has_carriers) => false,
            Node::List(items) => self
                .document
                .nodes(items)
                .iter()
                .any(|&item| self.is_left_lowered(item)),
            Node::Object(members) => {
                self.document
                    .members(members)
                    .any(|(key, member)| match (key, member) {
                        (ENTRIES, Node::List(_)) | (JSON_TEXT, Node::String(_)) => true,
                        _ => is_item_key(key) || self.is_left_lowered(member),
                    })
            }
            _ => false,
        }
    }

    /// A map that came as a list, or a tuple that came as an object.
    pub(super) fn lift(&mut self, node: Node, id: Id) -> Option<Trial<'s>> {
        let (kind, carrier) = (&self.terms.shapes[id].kind, self.carrier(id));
        let is_carried = matches!(
            (carrier, node),
            (Carrier::Pairs, Node::List(_)) | (Carrier::Items, Node::Object(_))
        );
        let lift = |this: &mut Self| {
            let start = this.scratch.len();
            let lifted = match (kind, node) {
                (Kind::Object(map), Node::List(pairs)) => {
                    this.lift_pairs(pairs, map);
                    this.merge_repeated_keys(start);
                    this.gather_members(start, None)
                }
                (Kind::List(tuple), Node::Object(members)) => this.lift_items(members, tuple),
                _ => node,
            };
            this.ruled(lifted, id)
        };
        is_carried.then(|| self.attempt(lift))
    }

    /// Adds a member to `scratch` for each pair.
    pub(super) fn lift_pairs(&mut self, pairs: Span, map: &Object) {
        self.lifted();
        for index in 0..pairs.len() {
            let pair = self.document.nodes(pairs)[index];
            self.within(Hop::index(index).for_model_only(), |this| {
                this.lift_pair(pair, map)
            });
        }
    }

    fn lift_pair(&mut self, pair: Node, map: &Object) {
        let has_two_members = matches!(pair, Node::Object(members) if members.len() == 4);
        let parts = self
            .document
            .member(pair, KEY)
            .zip(self.document.member(pair, VALUE));
        let (key, value) = match parts.filter(|_| has_two_members) {
            Some((Node::String(key) | Node::Number(key), value)) => (Node::String(key), value),
            Some((Node::Integer(key), value)) => (
                Node::String(self.document.add_text(&key.to_string())),
                value,
            ),
            _ => return self.ledger.flaw(Flaw::NotAPair(pair)),
        };
        let Some(entry) = self.entry_for(key, map).or(map.entries.last().copied()) else {
            return;
        };
        let key = self.child(Hop::name(KEY).for_user_as(Hop::key(key)), key, entry.key);
        let value = self.child(
            Hop::name(VALUE).for_user_as(Hop::key(key)),
            value,
            entry.value,
        );
        self.scratch.extend([key, value]);
    }

    fn lift_items(&mut self, members: Span, tuple: &List) -> Node {
        self.lifted();
        self.flag_other_keys(members, |key| {
            key == MORE_ITEMS || item_position(key).is_some_and(|at| at < tuple.prefix.len())
        });
        let mut given = vec![None; tuple.prefix.len()];
        for &[key, item] in self.document.nodes(members).as_chunks().0 {
            if let Some(slot) =
                item_position(self.document.string(key)).and_then(|at| given.get_mut(at))
            {
                *slot = Some((key, item));
            }
        }
        let more = match self.document.member(Node::Object(members), MORE_ITEMS) {
            Some(Node::List(more)) => self.document.nodes(more).to_vec(),
            None | Some(Node::Null) => Vec::new(),
            Some(other) => {
                self.ledger
                    .flaw_at(Hop::name(MORE_ITEMS), Flaw::Mismatch(other, Id::ANY_LIST));
                Vec::new()
            }
        };
        // Optional items that were left out or null end the tuple, unless more follow them.
        while more.is_empty() && given.len() > tuple.required {
            let last = given.len() - 1;
            let takes_null = self.terms.shapes.allows_null(tuple.prefix[last]);
            if given[last].is_some_and(|(_, item)| item != Node::Null || takes_null) {
                break;
            }
            given.pop();
        }
        let start = self.scratch.len();
        for (position, (given, &shape)) in given.into_iter().zip(&tuple.prefix).enumerate() {
            let Some((key, item)) = given else {
                let key = Node::String(self.document.add_text(&item_key(position)));
                self.ledger.flaw_at(Hop::key(key), Flaw::Missing(shape));
                continue;
            };
            let item = self.child(Hop::key(key).for_user_as(Hop::index(position)), item, shape);
            self.scratch.push(item);
        }
        for (index, item) in more.into_iter().enumerate() {
            let hop = Hop::index(index).for_user_as(Hop::index(tuple.prefix.len() + index));
            let item = self.within(Hop::name(MORE_ITEMS).for_model_only(), |this| {
                this.child(hop, item, tuple.rest)
            });
            self.scratch.push(item);
        }
        Node::List(self.gather(start, None))
    }

    /// A value that came as JSON text, which was asked for in its natural form.
    #[inline]
    pub(super) fn lift_json_text(&mut self, node: Node, id: Id) -> Option<Node> {
        let (shapes, form) = (
            self.terms.shapes,
            self.terms.form.filter(|form| form.has_carriers)?,
        );
        let (JSON_TEXT, text @ Node::String(_)) = self.document.only_member(node)? else {
            return None;
        };
        if !form.may_be_text(shapes.leaves(id)) {
            return None;
        }
        self.lifted();
        Some(self.within(Hop::name(JSON_TEXT).for_model_only(), |this| {
            let Some(inner) = this.decode(text) else {
                this.ledger.flaw(Flaw::NotJsonText(text));
                return node;
            };
            // A model that keeps to the lowered form of a recursive type inside the text is understood too.
            match this.attempt_as_natural(inner, id) {
                natural if is_exact(&natural) && natural.tally.strays == 0 => {
                    this.ledger.keep(natural)
                }
                _ => this.fit(inner, id),
            }
        }))
    }

    fn attempt_as_natural(&mut self, node: Node, id: Id) -> Trial<'s> {
        // The trials that are remembered hold for one form only.
        let lowered = (self.terms.form.take(), std::mem::take(&mut self.trials));
        let trial = self.attempt_fit(node, id);
        (self.terms.form, self.trials) = lowered;
        trial
    }

    fn flag_other_keys(&mut self, members: Span, is_expected: impl Fn(&str) -> bool) {
        for &[key, _] in self.document.nodes(members).as_chunks().0 {
            if !is_expected(self.document.string(key)) {
                self.ledger.flaw_at(Hop::key(key), Flaw::StrayKey);
            }
        }
    }
}
