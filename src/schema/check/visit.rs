//! Goes through a value together with its shapes.

use super::matcher::{Matcher, Strictness};
use crate::json::{Document, Node, PathStep};
use crate::schema::shape::{Id, Kind, Shapes};

/// A value that [`visit_all`] has come to.
pub(super) struct Visit<'v> {
    pub node: Node,
    /// The shape of its place, which may be a union.
    pub id: Id,
    /// The branch of that shape which the value is in, and so the variant that the model meant.
    pub leaf: Id,
    pub path: &'v [PathStep],
}

/// Calls the visitor for each value of an answer that has a shape, parents first.
pub(super) fn visit_all(
    document: &Document<'_>,
    shapes: &Shapes,
    root: Node,
    visitor: &mut dyn FnMut(Visit<'_>),
) {
    let mut walker = Walker {
        document,
        shapes,
        matcher: Matcher::new(shapes, Strictness::Schema),
        path: Vec::new(),
        visitor,
    };
    walker.visit(root, shapes.root);
}

struct Walker<'w> {
    document: &'w Document<'w>,
    shapes: &'w Shapes,
    matcher: Matcher<'w>,
    path: Vec<PathStep>,
    visitor: &'w mut dyn FnMut(Visit<'_>),
}

impl Walker<'_> {
    fn visit(&mut self, node: Node, id: Id) {
        let document = self.document;
        let Some(leaf) = self.matcher.branch(document, node, id) else {
            return;
        };
        (self.visitor)(Visit {
            node,
            id,
            leaf,
            path: &self.path,
        });
        let kind = match (&self.shapes[leaf].kind, node) {
            (Kind::Any, Node::List(_)) => self.shapes.kind(Id::ANY_LIST),
            (Kind::Any, _) => self.shapes.kind(Id::ANY_MAP),
            (kind, _) => kind,
        };
        match (kind, node) {
            (Kind::List(list), Node::List(items)) => {
                for (index, &item) in document.nodes(items).iter().enumerate() {
                    self.visit_child(PathStep::Index(index), item, list.item(index));
                }
            }
            (Kind::Object(object), Node::Object(members)) => {
                for &[key, value] in document.pairs(members) {
                    let shape = if let Some(field) = object.field(document.string(key)) {
                        field.shape
                    } else if let Some(entry) = self.matcher.entry_for(document, key, object) {
                        entry.value
                    } else {
                        Id::ANY
                    };
                    self.visit_child(PathStep::Key(key), value, shape);
                }
            }
            _ => {}
        }
    }

    fn visit_child(&mut self, step: PathStep, node: Node, id: Id) {
        self.path.push(step);
        self.visit(node, id);
        self.path.pop();
    }
}
