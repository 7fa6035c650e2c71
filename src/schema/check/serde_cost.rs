//! Estimates how much work serde will have with untagged enums, since nothing can stop it once
//! begun.
//!
//! For `enum Tree { Left { next: Box<Tree>, left: bool }, Right { next: Box<Tree>, right: bool } }`
//! serde reads all of `next` for each variant, so the work doubles with each level.

use ahash::AHashMap;

use super::likeness::{Likeness, likeness};
use crate::json::{Document, Node};
use crate::schema::shape::{Id, Kind, Shapes};
use crate::schema::{Problems, wording};

pub(super) fn check(document: &Document<'_>, shapes: &Shapes, root: Node) -> Result<(), Problems> {
    let mut estimate = Estimate {
        document,
        shapes,
        known: AHashMap::new(),
    };
    let most = 100_000 + 100 * document.node_count();
    if shapes.is_typed && estimate.reads(root, shapes.root) > most {
        return Err(Problems::whole(wording::UNIONS_TOO_DEEP));
    }
    Ok(())
}

struct Estimate<'e> {
    document: &'e Document<'e>,
    shapes: &'e Shapes,
    known: AHashMap<(Node, Id), usize>,
}

impl Estimate<'_> {
    /// How many values serde reads if it tries every branch that no tag rules out.
    fn reads(&mut self, node: Node, id: Id) -> usize {
        if !node.is_container() {
            return 1;
        }
        if let Some(&reads) = self.known.get(&(node, id)) {
            return reads;
        }
        let document = self.document;
        let shapes = self.shapes;
        let mut reads: usize = 1;
        for leaf in shapes.leaves(id) {
            match (&shapes[leaf].kind, node) {
                (Kind::List(list), Node::List(items)) => {
                    for (index, &item) in document.nodes(items).iter().enumerate() {
                        reads = reads.saturating_add(self.reads(item, list.item(index)));
                    }
                }
                (Kind::Object(object), Node::Object(members))
                    if likeness(document, shapes, node, leaf) != Likeness::OtherTag =>
                {
                    for (key, value) in document.members(members) {
                        if let Some(shape) = object.member(key).next() {
                            reads = reads.saturating_add(self.reads(value, shape));
                        }
                    }
                }
                _ => {}
            }
        }
        self.known.insert((node, id), reads);
        reads
    }
}
