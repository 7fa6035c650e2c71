//! Writes a value in the lowered form, for examples and for the mock. Lifting undoes it.

use super::form::{Absence, Carrier, Form};
use super::keys::{ABSENT, ENTRIES, JSON_TEXT, KEY, MORE_ITEMS, NO_VALUE, NULL, VALUE, item_key};
use crate::json::{Candidate, Document, ExactJson, Node, Slice};
use crate::schema::check::{Matcher, Strictness};
use crate::schema::shape::{Id, Kind, List, Object};

/// Above the default limit on a reply's depth, so that a test can give an answer past that.
const MAX_DEPTH: usize = 256;

/// What does not fit its shape is left as it is, so that a test can give a wrong answer.
pub(super) fn encode(form: &Form, json: &str) -> String {
    // Without optional fields, even a form that needs no lifting has nulls to fill in.
    if !form.differs() && form.features.optional_fields {
        return json.into();
    }
    let mut document = Document::new(json);
    let Ok(Candidate { node, .. }) = Candidate::read(&mut document, json, MAX_DEPTH) else {
        return json.into();
    };
    let is_wrapped_already = document
        .only_member(node)
        .is_some_and(|(key, _)| Some(key) == form.wrapper);
    let mut matcher = Matcher::new(&form.shapes, Strictness::Schema);
    // With a wrapper around it, `{"names": [..]}` would no longer be the mistake that a test meant.
    let is_a_wrong_object = matches!(node, Node::Object(_))
        && matcher.branch(&document, node, form.shapes.root).is_none();
    if is_wrapped_already || is_a_wrong_object {
        return json.into();
    }
    let mut encoder = Encoder {
        form,
        document: &mut document,
        matcher,
    };
    let mut encoded = encoder.value(node, form.shapes.root);
    if let Some(wrapper) = form.wrapper {
        encoded = encoder.object_of([(wrapper, encoded)]);
    }
    ExactJson::of(&document, encoded).as_str().into()
}

struct Encoder<'e, 'a> {
    form: &'e Form,
    document: &'e mut Document<'a>,
    matcher: Matcher<'e>,
}

impl Encoder<'_, '_> {
    fn value(&mut self, node: Node, id: Id) -> Node {
        let shapes = &self.form.shapes;
        if !matches!(node, Node::Object(_) | Node::List(_)) {
            return node;
        }
        let Some(leaf) = self.matcher.branch(self.document, node, id) else {
            return node;
        };
        if self.is_behind_a_cycle(shapes.target(id), leaf) {
            return self.as_text(node);
        }
        match (&shapes[leaf].kind, node) {
            (Kind::Any | Kind::Enum(_), _) if self.form.may_be_text(leaf) => self.as_text(node),
            (Kind::Any, Node::List(_)) => self.value(node, Id::ANY_LIST),
            (Kind::Any, _) => self.value(node, Id::ANY_MAP),
            (Kind::List(list), Node::List(items)) => self.list(items, list, leaf),
            (Kind::Object(object), Node::Object(members)) => self.object(members, object, leaf),
            _ => node,
        }
    }

    /// Whether the way from a union to this leaf of it closes a cycle, and so is JSON text.
    fn is_behind_a_cycle(&self, id: Id, leaf: Id) -> bool {
        let shapes = &self.form.shapes;
        if id == leaf || self.form.features.recursion {
            return false;
        }
        let mut branches = shapes.children(id).into_iter();
        match branches.find(|&branch| shapes.leaves(branch).any(|below| below == leaf)) {
            Some(branch) => {
                self.form.is_text_in(id, branch) || self.is_behind_a_cycle(branch, leaf)
            }
            None => false,
        }
    }

    fn child(&mut self, node: Node, parent: Id, id: Id) -> Node {
        if self.form.is_text_in(parent, self.form.shapes.target(id)) {
            return self.as_text(node);
        }
        self.value(node, id)
    }

    fn list(&mut self, items: Slice, list: &List, id: Id) -> Node {
        let mut items = self.document.nodes(items).to_vec();
        for (position, item) in items.iter_mut().enumerate() {
            *item = self.child(*item, id, list.item(position));
        }
        if self.form.carrier(id) != Carrier::Items {
            return Node::List(self.document.add_nodes(&items));
        }
        self.tuple_as_object(items, list)
    }

    fn tuple_as_object(&mut self, mut items: Vec<Node>, list: &List) -> Node {
        let more = items.split_off(list.prefix.len().min(items.len()));
        // Without optional fields, each optional item that is left out is written as null.
        if !self.form.features.optional_fields && items.len() >= list.required {
            items.resize(list.prefix.len(), Node::Null);
        }
        let mut members = Vec::new();
        for (position, item) in items.into_iter().enumerate() {
            members.extend([self.string(&item_key(position)), item]);
        }
        if list.rest != Id::NEVER || !more.is_empty() {
            let more = Node::List(self.document.add_nodes(&more));
            members.extend([self.string(MORE_ITEMS), more]);
        }
        Node::Object(self.document.add_nodes(&members))
    }

    fn object(&mut self, members: Slice, object: &Object, id: Id) -> Node {
        let carrier = self.form.carrier(id);
        let entries = self.document.member(Node::Object(members), ENTRIES);
        let is_lowered_already = matches!(entries, Some(Node::List(_)));
        if carrier == Carrier::Entries && is_lowered_already {
            return Node::Object(members);
        }
        let mut encoded = self.fields(Node::Object(members), object, id);
        let mut pairs = Vec::new();
        for [key, value] in self.document.pairs(members).to_vec() {
            if object.field(self.document.string(key)).is_some() {
                continue;
            }
            let Some(entry) = self.matcher.entry_for(self.document, key, object) else {
                encoded.extend([key, value]);
                continue;
            };
            let value = self.child(value, id, entry.value);
            if carrier == Carrier::Natural {
                encoded.extend([key, value]);
            } else {
                pairs.push(self.object_of([(KEY, key), (VALUE, value)]));
            }
        }
        let pairs = Node::List(self.document.add_nodes(&pairs));
        match carrier {
            Carrier::Pairs if encoded.is_empty() => return pairs,
            // A key that the map does not take has no place among the pairs.
            Carrier::Pairs => return Node::Object(members),
            Carrier::Entries => encoded.extend([self.string(ENTRIES), pairs]),
            Carrier::Natural | Carrier::Items => {}
        }
        Node::Object(self.document.add_nodes(&encoded))
    }

    /// The keys and values of the declared fields.
    fn fields(&mut self, node: Node, object: &Object, id: Id) -> Vec<Node> {
        let mut encoded = Vec::new();
        for field in &object.fields {
            let given = self.document.member(node, &field.name);
            let value = match (given, self.form.absence(field)) {
                (Some(Node::Null), Absence::MarkedLikeNull) => self.marker(NULL),
                (Some(value), _) => self.child(value, id, field.shape),
                (None, _) if field.shape == Id::NEVER => continue,
                (None, Absence::Natural) => continue,
                (None, Absence::KeptNull | Absence::DroppedNull) => Node::Null,
                (None, Absence::Marked | Absence::MarkedLikeNull) => self.marker(ABSENT),
            };
            encoded.extend([self.string(&field.name), value]);
        }
        encoded
    }

    fn as_text(&mut self, node: Node) -> Node {
        let text = self.string(ExactJson::of(self.document, node).as_str());
        self.object_of([(JSON_TEXT, text)])
    }

    fn marker(&mut self, meaning: &str) -> Node {
        let meaning = self.string(meaning);
        self.object_of([(NO_VALUE, meaning)])
    }

    fn object_of<const N: usize>(&mut self, members: [(&str, Node); N]) -> Node {
        let members = members.map(|(key, value)| [self.string(key), value]);
        Node::Object(self.document.add_nodes(members.as_flattened()))
    }

    fn string(&mut self, text: &str) -> Node {
        Node::String(self.document.add_text(text))
    }
}
