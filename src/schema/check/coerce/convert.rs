//! A value of a JSON type that its place does not admit.

use super::{Attempt, Attempts, Coercer};
use crate::json::{Candidate, Node, PathStep, RepairKind, Slice, unfenced};
use crate::schema::shape::{Id, Kind};

impl Coercer<'_, '_> {
    pub(super) fn convert(&mut self, node: Node, id: Id) -> Node {
        let converted = match node {
            _ if !self.permissions.convert => None,
            Node::Object(members) => self.convert_object(members, id),
            Node::List(items) => self.only_item(items, id),
            _ => self
                .convert_scalar(node, id)
                .or_else(|| self.json_in_string(node, id)),
        };
        // The schema of a decimal passes `"05000"` as text, where no bound applies.
        self.may_lose_data |= converted.is_none();
        converted.unwrap_or(node)
    }

    /// `{"value": 3}` for a number, or `{"hotel": "Quay Inn"}` for a list of such objects.
    fn convert_object(&mut self, members: Slice, id: Id) -> Option<Node> {
        let mut attempts = Attempts::new();
        if let Some(inner) = self.inside_wrapper(members, id) {
            attempts.push(self.without_wrapper(inner, id));
        }
        for leaf in self.shapes.leaves(id) {
            attempts.extend(self.list_of_one(Node::Object(members), leaf));
        }
        match &attempts[..] {
            // It is kept even if it does not fit, so that the correction names what is wrong inside
            // it.
            [only] => Some(self.keep(only.clone())),
            _ => self.keep_only_fit(attempts, id),
        }
    }

    /// The value of an object's only member, if its key is as neutral as that of `{"result": 3}`.
    #[inline]
    pub(super) fn inside_wrapper(&self, members: Slice, id: Id) -> Option<Node> {
        let node = Node::Object(members);
        let (key, inner) = self.document.only_member(node)?;
        if !self.permissions.respell
            || self.document.is_commented(node)
            || !self.names.is_neutral(key, id)
        {
            return None;
        }
        Some(inner)
    }

    pub(super) fn without_wrapper(&mut self, inner: Node, id: Id) -> Attempt {
        let content = self.attempt(inner, id, self.permissions.for_unvalidated_part());
        self.tentatively(|this| {
            this.log.repair(RepairKind::Wrapper);
            this.keep(content)
        })
    }

    /// Only an object with a field of the item is made a list. Text may be several items, or none.
    fn list_of_one(&mut self, node: Node, leaf: Id) -> Option<Attempt> {
        let shapes = self.shapes;
        let Kind::List(list) = &shapes[leaf].kind else {
            return None;
        };
        if !list.prefix.is_empty() || !shapes.can_be(list.rest, |kind| !kind.fields().is_empty()) {
            return None;
        }
        let item = self.attempt(node, list.rest, self.permissions);
        if !self.has_a_field(item.node, list.rest) {
            return None;
        }
        Some(self.tentatively(|this| {
            this.log.repair(RepairKind::ItemToList);
            let checkpoint = this.log.checkpoint();
            let item = this.keep(item);
            this.log.nest(checkpoint, PathStep::Index(0));
            Node::List(this.document.add_nodes(&[item]))
        }))
    }

    fn has_a_field(&self, node: Node, id: Id) -> bool {
        self.shapes.can_be(id, |kind| {
            kind.fields()
                .iter()
                .any(|field| self.document.member(node, &field.name).is_some())
        })
    }

    /// `["Blue Comet"]` for a string.
    fn only_item(&mut self, items: Slice, id: Id) -> Option<Node> {
        let &[item] = self.document.nodes(items) else {
            return None;
        };
        if matches!(item, Node::Null | Node::List(_)) {
            return None;
        }
        let item = self.attempt(item, id, self.permissions);
        // `[{"key": "a", "value": "b"}]` is no map with the keys `key` and `value`.
        if matches!(item.node, Node::Object(_)) && !self.has_a_field(item.node, id) {
            return None;
        }
        self.log.repair(RepairKind::ListToItem);
        Some(self.keep(item))
    }

    /// `"[\"egg\", \"soy\"]"` for a list.
    fn json_in_string(&mut self, node: Node, id: Id) -> Option<Node> {
        let text = self
            .document
            .string(node)
            .trim_start()
            .trim_start_matches('"');
        let wants_a_container = self
            .shapes
            .can_be(id, |kind| matches!(kind, Kind::Object(_) | Kind::List(_)));
        if !wants_a_container || !text.starts_with(['{', '[', '`']) {
            return None;
        }
        let inner = self.decode(node)?;
        self.log.repair(RepairKind::JsonInString);
        let inner = self.attempt(inner, id, self.permissions);
        Some(self.keep(inner))
    }

    fn decode(&mut self, string: Node) -> Option<Node> {
        if let Some(&known) = self.decoded.get(&string) {
            return known;
        }
        let text = self.document.string(string).trim();
        let text = unfenced(text).unwrap_or(text).to_owned();
        let node = match Candidate::read(self.document, &text, self.depth_left) {
            Ok(candidate) if candidate.conflict.is_none() => Some(candidate.node),
            _ => None,
        };
        self.decoded.insert(string, node);
        node
    }
}
