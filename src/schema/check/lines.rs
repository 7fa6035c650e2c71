//! JSON Lines in place of a list.

use crate::json::{Candidate, Document, Node, Path, Repair, RepairKind, Segment, is_space};
use crate::schema::fit::Terms;
use crate::schema::shape::Kind;

/// The objects as one list, if a list is wanted and only commas and spaces stand between them.
pub(super) fn as_a_list(
    document: &mut Document<'_>,
    terms: Terms<'_>,
    lines: &mut [Candidate],
) -> Option<Candidate> {
    let [first, .., last] = &*lines else {
        return None;
    };
    let (shapes, text, place) = (
        terms.shapes,
        document.source(),
        first.place.start..last.place.end,
    );
    let is_wanted = shapes.can_be(shapes.root, |kind| matches!(kind, Kind::List(_)))
        && !shapes.can_be(shapes.root, |kind| {
            matches!(kind, Kind::Object(_) | Kind::Any)
        });
    let is_a_run = lines
        .windows(2)
        .all(|pair| adjoin(text, &pair[0], &pair[1]))
        && lines
            .iter()
            .all(|line| matches!(line.node, Node::Object(_)));
    // Equal lines could as well be one answer repeated.
    if !(is_wanted && is_a_run)
        || lines
            .iter()
            .all(|line| document.equal(line.node, first.node))
    {
        return None;
    }
    let items: Vec<_> = lines.iter().map(|line| line.node).collect();
    let (mut repairs, mut conflict) = (vec![Repair::at_root(RepairKind::JsonLines)], None);
    for (index, line) in lines.iter_mut().enumerate() {
        let within = |path: Path| [Segment::Index(index)].into_iter().chain(path.0).collect();
        conflict = conflict.or(line.conflict.take().map(within));
        repairs.extend(line.repairs.drain(..).map(|repair| Repair {
            path: within(repair.path),
            ..repair
        }));
    }
    Some(Candidate {
        node: Node::List(document.add_nodes(&items)),
        place,
        repairs,
        conflict,
    })
}

pub(super) fn adjoin(text: &str, first: &Candidate, second: &Candidate) -> bool {
    text[first.place.end..second.place.start]
        .chars()
        .all(|c| c == ',' || is_space(c))
}
