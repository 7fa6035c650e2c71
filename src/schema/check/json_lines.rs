//! JSON Lines in place of a list.

use crate::json::{Candidate, Document, Node, Path, Repair, RepairKind, Segment, is_space};
use crate::schema::shape::{Kind, Shapes};

/// The objects as one list, if a list is wanted and only commas and spaces stand between them.
pub(super) fn as_a_list(
    document: &mut Document<'_>,
    shapes: &Shapes,
    lines: &mut [Candidate],
) -> Option<Candidate> {
    let [first, .., last] = &*lines else {
        return None;
    };
    let is_wanted = shapes.can_be(shapes.root, |kind| matches!(kind, Kind::List(_)))
        && !shapes.can_be(shapes.root, |kind| {
            matches!(kind, Kind::Object(_) | Kind::Any)
        });
    let are_objects = lines
        .iter()
        .all(|line| matches!(line.node, Node::Object(_)));
    let are_adjacent = lines.array_windows().all(|[line, next]| {
        let between = &document.source()[line.range.end..next.range.start];
        between.chars().all(|c| c == ',' || is_space(c))
    });
    // Equal lines could as well be one answer repeated.
    let are_equal = lines
        .iter()
        .all(|line| document.equal(line.node, first.node));
    if !is_wanted || !are_objects || !are_adjacent || are_equal {
        return None;
    }

    let items: Vec<_> = lines.iter().map(|line| line.node).collect();
    let mut list = Candidate {
        node: Node::List(document.add_nodes(&items)),
        range: first.range.start..last.range.end,
        place: first.place,
        repairs: vec![Repair::at_root(RepairKind::JsonLines)],
        conflict: None,
    };
    for (index, line) in lines.iter_mut().enumerate() {
        if list.conflict.is_none() {
            list.conflict = line.conflict.take().map(|path| within_item(index, path));
        }
        for mut repair in line.repairs.drain(..) {
            repair.path = within_item(index, repair.path);
            list.repairs.push(repair);
        }
    }
    Some(list)
}

fn within_item(index: usize, mut path: Path) -> Path {
    path.0.insert(0, Segment::Index(index));
    path
}
