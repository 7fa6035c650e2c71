//! Leaves out the optional values and list items that have problems.

use std::collections::HashSet;

use super::cursor::ShapeCursor;
use super::node::{Json, Node};
use crate::json::Segment;
use crate::schema::{Problem, Problems};

/// What may be left out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Optional {
    /// What the schema does not require.
    BySchema,
    /// Required fields too, outside lists, since another part of the document may have them.
    #[cfg(feature = "chunking")]
    InAPart,
}

/// Leaves out the smallest optional value around each problem, and adds each to `dropped`.
///
/// A problem with nothing optional around it stays on its node.
pub(super) fn prune(
    root: &mut Node,
    cursor: ShapeCursor<'_>,
    optional: Optional,
    dropped: &mut Vec<Problem>,
) {
    let mut pruner = Pruner {
        path: Vec::new(),
        dropped,
    };
    pruner.prune(root, cursor, optional);
}

/// The entry of `Answer::dropped` for a value with these problems.
pub(super) fn left_out(path: &[Segment], problems: Vec<Problem>) -> Problem {
    let message = match &problems[..] {
        [only] if only.path.segments() == path => only.message.clone(),
        _ => format!("left out because of {}", Problems::all(problems)),
    };
    Problem::new(
        path.iter().cloned().collect(),
        &message,
        "a value was left out",
    )
}

struct Pruner<'d> {
    /// In the answer as the model gave it.
    path: Vec<Segment>,
    dropped: &'d mut Vec<Problem>,
}

impl Pruner<'_> {
    /// Returns whether a problem remains in the node.
    fn prune(&mut self, node: &mut Node, cursor: ShapeCursor<'_>, optional: Optional) -> bool {
        let cursor = cursor.narrowed(node);
        blame_repeated_items(node, &cursor);
        let mut has_problems = !node.problems.is_empty();
        let mut removed = HashSet::new();
        for (segment, child) in node.children_mut() {
            let child_cursor = cursor.child(&segment);
            let may_be_null = child_cursor.allows_null() || optional != Optional::BySchema;
            let (step, optional_inside) = match segment {
                Segment::Index(index) => {
                    let position = *child.first_position.get_or_insert(index);
                    (Segment::Index(position), Optional::BySchema)
                }
                Segment::Key(_) => (segment.clone(), optional),
            };
            self.path.push(step);
            let dropped_before = self.dropped.len();
            if self.prune(child, child_cursor, optional_inside) {
                if !cursor.requires(&segment) {
                    self.leave_out(child, dropped_before);
                    removed.insert(segment);
                } else if may_be_null && !child.is_null() {
                    self.leave_out(child, dropped_before);
                } else {
                    has_problems = true;
                }
            }
            self.path.pop();
        }
        if !removed.is_empty() {
            remove(node, &removed);
        }
        has_problems
    }

    fn leave_out(&mut self, node: &mut Node, dropped_before: usize) {
        // What was left out inside it needs no entry of its own now.
        self.dropped.truncate(dropped_before);
        let problems = std::mem::take(node).all_problems(&self.path);
        self.dropped.push(left_out(&self.path, problems));
    }
}

fn remove(node: &mut Node, removed: &HashSet<Segment>) {
    match &mut node.value {
        Json::List(items) => {
            let mut segments = (0..).map(Segment::Index);
            items.retain(|_| {
                segments
                    .next()
                    .is_none_or(|segment| !removed.contains(&segment))
            });
        }
        Json::Object(members) => {
            members.retain(|key, _| !removed.contains(&Segment::Key(key.clone())));
        }
        _ => {}
    }
}

/// `uniqueItems` is reported for the list, but only the repeats need go.
fn blame_repeated_items(node: &mut Node, cursor: &ShapeCursor<'_>) {
    let Json::List(items) = &mut node.value else {
        return;
    };
    if node.problems.is_empty() || !cursor.wants_unique_items() {
        return;
    }
    let mut seen = HashSet::new();
    for item in items {
        if !seen.insert(item.identity()) {
            item.add_problem("it repeats an earlier item", "an item is repeated");
            // Any other problem of the list is found again when the rest is checked.
            node.problems.clear();
        }
    }
}
