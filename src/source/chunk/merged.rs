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
}

/// What became of a part's answer.
pub(crate) enum Addition {
    Merged,
    /// It cannot be merged with certainty. This shorter part is to be read in its place.
    ReadInstead(Part),
    /// It is to be added again, once this bridge has been read.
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
        }
    }

    /// Takes in the next part's answer, whose places are those of the document.
    pub fn add(&mut self, part: &Part, found: &mut Node, most_bridge_bytes: usize) -> Addition {
        let (schema, source) = (self.schema.clone(), self.source.clone());
        let root = ShapeCursor::root(&schema.shapes);
        merge::prepare(found, root.clone(), part);
        if let Some(shorter) = self.part_without_doubt(part, found) {
            return Addition::ReadInstead(shorter);
        }

        let seam = Seam {
            document: source.text(),
            cut: self.end,
            later_start: part.span.start,
        };
        let lists = paths_of_lists(found);
        let lists_at_seam: IndexSet<Vec<Segment>> =
            self.last_lists.iter().chain(&lists).cloned().collect();
        if let Some(bridge) = self.bridge.take() {
            self.mend(&seam, bridge, found, &lists_at_seam);
        } else if let Some(bridge) =
            self.bridge_over(&seam, part, found, &lists_at_seam, most_bridge_bytes)
        {
            return Addition::ReadFirst(bridge);
        }

        merge::merge(&mut self.value, std::mem::take(found), root, source.text());
        self.end = part.span.end;
        self.last_lists = lists;
        Addition::Merged
    }

    /// Keeps the answer for a bridge, until the part that waits for it is added again.
    pub fn add_bridge(&mut self, bridge: &Part, mut found: Node) {
        merge::prepare(&mut found, ShapeCursor::root(&self.schema.shapes), bridge);
        self.bridge = Some(found);
    }

    /// The part that starts at the line after the doubtful text, or else where the overlap ends.
    fn part_without_doubt(&self, part: &Part, found: &Node) -> Option<Part> {
        let cursor = ShapeCursor::root(&self.schema.shapes);
        let doubt_ends = doubt::end_of_doubt(&self.value, found, &part.span, cursor)
            .filter(|&end| end > part.span.start)?;
        let overlap_ends = self.value.part.end.min(part.span.end).max(doubt_ends);
        let start = match self.source.text()[doubt_ends..overlap_ends].find('\n') {
            Some(offset) => doubt_ends + offset + 1,
            None => overlap_ends,
        };
        Some(Part {
            span: start..part.span.end,
            header: None,
            purpose: Purpose::Whole,
        })
    }

    fn bridge_over(
        &self,
        seam: &Seam<'_>,
        part: &Part,
        found: &Node,
        lists: &IndexSet<Vec<Segment>>,
        most_bytes: usize,
    ) -> Option<Part> {
        // There is no cut before the first part, nor after one that failed and was left out.
        let between = seam.document.get(seam.cut..seam.later_start);
        if seam.cut == 0 || between.is_some_and(|text| !text.trim().is_empty()) {
            return None;
        }
        let header_bytes = part.header.as_ref().map_or(0, |header| header.len() + 1);
        let room = most_bytes.saturating_sub(header_bytes).max(most_bytes / 2);
        let mut bridge = lists.iter().find_map(|path| {
            let sides = Sides {
                before: items_at(&self.value, path),
                after: items_at(found, path),
                cursor: item_cursor(&self.schema, path)?,
            };
            seam.bridge(&sides, room)
        })?;
        // Rows make no sense without their table's header.
        if let (None, Some(header)) = (&bridge.header, &part.header)
            && header.end <= bridge.span.start
        {
            bridge.header = Some(header.clone());
        }
        Some(bridge)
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
    match path
        .iter()
        .try_fold(node, Node::child)
        .map(|list| &list.value)
    {
        Some(Json::List(items)) => items,
        _ => &[],
    }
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
