//! The answers of a document's parts, as they become one value.

use std::sync::Arc;

use indexmap::IndexSet;

use super::complete::{self, IN_NO_PART};
use super::mend::Mender;
use super::seam::{Seam, Sides};
use super::settle::{self, Ruling, Settlement};
use super::split::{Part, Purpose};
use super::{doubt, merge};
use crate::json::Segment;
use crate::schema::Compiled;
use crate::source::cursor::ShapeCursor;
use crate::source::locate::Source;
use crate::source::node::{Json, Node};

/// The answers of the parts so far, as one value.
pub(crate) struct Merged {
    pub(super) schema: Arc<Compiled>,
    source: Arc<Source>,
    pub(super) value: Node,
    /// Where the last part that was merged ends.
    end: usize,
    /// The paths of the lists that that part had items for.
    last_lists: Vec<Vec<Segment>>,
    /// The answer for the bridge to the next part, if one has been read.
    bridge: Option<Node>,
    /// The answer for the overlap with the next part, if that has been read on its own.
    shared: Option<Node>,
}

/// What became of a part's answer.
pub(crate) enum Addition {
    Merged,
    /// It is to be added again, once this bridge or overlap has been read.
    ReadFirst(Part),
}

impl Merged {
    pub fn new(schema: Arc<Compiled>, source: Arc<Source>) -> Self {
        Self {
            schema,
            source,
            value: Node::default(),
            end: 0,
            last_lists: Vec::new(),
            bridge: None,
            shared: None,
        }
    }

    /// Takes in the next part's answer, whose places are those of the document.
    pub fn add(&mut self, part: &Part, found: &mut Node, most_bridge_bytes: usize) -> Addition {
        let (schema, source) = (self.schema.clone(), self.source.clone());
        let root = ShapeCursor::root(&schema.shapes);
        merge::prepare(found, root.clone(), part);
        let overlap = part.span.start..self.end;
        if self.shared.is_none() && doubt::has_doubt(&self.value, found, &overlap, root.clone()) {
            return Addition::ReadFirst(Part {
                span: overlap,
                header: None,
                purpose: Purpose::Overlap,
            });
        }

        let seam = Seam {
            document: source.text(),
            cut: self.end,
            later_start: part.span.start,
        };
        let lists = paths_of_lists(found);
        let mut lists_at_seam: IndexSet<Vec<Segment>> =
            self.last_lists.iter().chain(&lists).cloned().collect();
        if let Some(shared) = &self.shared {
            // If the overlap has an item of the list, no other reaches across all of it.
            lists_at_seam.retain(|path| {
                let (ours, theirs) = (items_at(&self.value, path), items_at(found, path));
                !doubt::lines_up(ours, theirs, items_at(shared, path))
            });
        }
        if let Some(bridge) = self.bridge.take() {
            self.mend(&seam, bridge, found, &lists_at_seam);
        } else if let Some(bridge) =
            self.bridge_over(&seam, found, &lists_at_seam, most_bridge_bytes)
        {
            return Addition::ReadFirst(bridge);
        }

        let (found, shared) = (std::mem::take(found), self.shared.take());
        merge::merge(&mut self.value, found, shared.as_ref(), root, source.text());
        self.end = part.span.end;
        self.last_lists = lists;
        Addition::Merged
    }

    /// Keeps the answer for a bridge or an overlap, until the part that waits for it is added
    /// again.
    pub fn add_extra(&mut self, extra: &Part, mut found: Node) {
        merge::prepare(&mut found, ShapeCursor::root(&self.schema.shapes), extra);
        if extra.purpose == Purpose::Bridge {
            self.bridge = Some(found);
        } else {
            self.shared = Some(found);
        }
    }

    fn bridge_over(
        &self,
        seam: &Seam<'_>,
        found: &Node,
        lists: &IndexSet<Vec<Segment>>,
        most_bytes: usize,
    ) -> Option<Part> {
        // There is no cut before the first part, nor after one that failed and was left out.
        let between = seam.document.get(seam.cut..seam.later_start);
        if seam.cut == 0 || between.is_some_and(|text| !text.trim().is_empty()) {
            return None;
        }
        lists.iter().find_map(|path| {
            let sides = Sides {
                before: items_at(&self.value, path),
                after: items_at(found, path),
                cursor: item_cursor(&self.schema, path)?,
            };
            seam.bridge(&sides, most_bytes)
        })
    }

    fn mend(
        &mut self,
        seam: &Seam<'_>,
        mut bridge: Node,
        found: &mut Node,
        lists: &IndexSet<Vec<Segment>>,
    ) {
        let span = bridge.part.clone();
        for path in lists {
            let (Some(items), Some(cursor)) =
                (list_at(&mut bridge, path), item_cursor(&self.schema, path))
            else {
                continue;
            };
            let (mut no_list_before, mut no_list_after) = (Vec::new(), Vec::new());
            let after = list_at(found, path).unwrap_or(&mut no_list_after);
            let mut mender = Mender {
                seam,
                before: list_at(&mut self.value, path).unwrap_or(&mut no_list_before),
                after,
                cursor,
            };
            mender.mend(std::mem::take(items), &span);
            // If no earlier part had this list, the mended item starts it.
            after.splice(..0, no_list_before);
        }
    }

    /// The next round of calls that settle what the parts disagree on. It is empty at the end.
    pub fn disputes(&mut self, most_bytes: usize) -> Vec<Settlement> {
        let shapes = &self.schema.shapes;
        settle::open(&mut self.value, shapes, &self.source, most_bytes)
    }

    pub fn settle(&mut self, rulings: Vec<Ruling>) {
        settle::close(&mut self.value, &self.schema.shapes, rulings);
    }

    /// The value in the user's shape. It has yet to be checked.
    pub fn finish(mut self) -> Node {
        let shapes = &self.schema.shapes;
        if self.value.is_null() {
            match complete::empty(shapes, shapes.root, &mut Vec::new()) {
                Some(empty) => self.value.value = empty,
                None => self.value.add_problem(IN_NO_PART, IN_NO_PART),
            }
        }
        complete::complete(&mut self.value, ShapeCursor::root(shapes));
        self.value
    }
}

/// The paths of the lists that have items, but not of those inside an item.
fn paths_of_lists(node: &Node) -> Vec<Vec<Segment>> {
    match &node.value {
        Json::List(items) if !items.is_empty() => vec![Vec::new()],
        Json::Object(members) => {
            let mut paths = Vec::new();
            for (key, member) in members {
                for mut path in paths_of_lists(member) {
                    path.insert(0, Segment::Key(key.clone()));
                    paths.push(path);
                }
            }
            paths
        }
        _ => Vec::new(),
    }
}

fn items_at<'n>(node: &'n Node, path: &[Segment]) -> &'n [Node] {
    let list = path.iter().try_fold(node, Node::child);
    list.map_or(&[], Node::items)
}

fn list_at<'n>(node: &'n mut Node, path: &[Segment]) -> Option<&'n mut Vec<Node>> {
    match &mut path.iter().try_fold(node, Node::child_mut)?.value {
        Json::List(items) => Some(items),
        _ => None,
    }
}

/// The shapes of a list's items. A tuple has none, since it is merged by position.
fn item_cursor<'s>(schema: &'s Compiled, path: &[Segment]) -> Option<ShapeCursor<'s>> {
    let mut list = ShapeCursor::root(&schema.shapes);
    for segment in path {
        list = list.child(segment);
    }
    let first = Segment::Index(0);
    (!list.requires(&first)).then(|| list.child(&first))
}
