//! A value of a JSON type that its place does not admit.

use super::{Coercer, Try};
use crate::json::{Candidate, Node, PathStep, RepairKind, Span};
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
        self.is_plain &= converted.is_some();
        converted.unwrap_or(node)
    }

    /// `{"value": 3}` for a number, or `{"hotel": "Quay Inn"}` for a list of such objects.
    fn convert_object(&mut self, members: Span, id: Id) -> Option<Node> {
        let mut readings = Vec::new();
        if self.is_a_wrapper(members, id) {
            readings.push(self.unwrap(self.document.pairs(members)[0][1], id));
        }
        for leaf in self.shapes.leaves(id) {
            readings.extend(self.list_of_one(Node::Object(members), leaf));
        }
        match &readings[..] {
            // What is wrong inside it says more than that it is an object.
            [only] => Some(self.keep(only.clone())),
            _ => self.only_reading(readings, id),
        }
    }

    /// Whether the object has one member, whose key says nothing about it.
    pub(super) fn is_a_wrapper(&self, members: Span, id: Id) -> bool {
        let node = Node::Object(members);
        self.permissions.respell
            && !self.document.is_commented(node)
            && self
                .document
                .only_member(node)
                .is_some_and(|(key, _)| self.names.is_neutral(key, id))
    }

    pub(super) fn unwrap(&mut self, inner: Node, id: Id) -> Try {
        let content = self.attempt(inner, id, self.permissions.unchecked());
        self.tentatively(|this| {
            this.log.repair(RepairKind::Wrapper);
            this.keep(content)
        })
    }

    /// Only an object with a field of the item is made a list. Text may be several items, or none.
    fn list_of_one(&mut self, node: Node, leaf: Id) -> Option<Try> {
        let shapes = self.shapes;
        let Kind::List(list) = &shapes[leaf].kind else {
            return None;
        };
        if !list.prefix.is_empty() || !shapes.can_be(list.rest, |kind| !kind.fields().is_empty()) {
            return None;
        }
        let item = self.attempt(node, list.rest, self.permissions);
        self.has_a_field(item.node, list.rest).then(|| {
            self.tentatively(|this| {
                this.log.repair(RepairKind::ItemToList);
                let mark = this.log.mark();
                let item = this.keep(item);
                this.log.nest(mark, PathStep::Index(0));
                Node::List(this.document.add_nodes(&[item]))
            })
        })
    }

    fn has_a_field(&self, node: Node, id: Id) -> bool {
        self.shapes.can_be(id, |kind| {
            kind.fields()
                .iter()
                .any(|field| self.document.member(node, &field.name).is_some())
        })
    }

    /// `["Blue Comet"]` for a string.
    fn only_item(&mut self, items: Span, id: Id) -> Option<Node> {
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
        let fenced = text
            .strip_prefix("```")
            .and_then(|text| text.strip_suffix("```"));
        let text = fenced
            .map_or(text, |inside| inside.trim_start_matches("json"))
            .to_owned();
        let candidate = Candidate::read(self.document, &text, self.depth_left).ok();
        let node = candidate
            .filter(|read| read.conflict.is_none())
            .map(|read| read.node);
        self.decoded.insert(string, node);
        node
    }
}
