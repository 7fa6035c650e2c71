//! Problems are found in the fitted value, but the model knows only the value that it wrote.

use crate::json::{Document, Node, Path, Segment};
use crate::schema::lower::{ENTRIES, KEY, MORE_ITEMS, VALUE, item_key};

/// A value as the model wrote it, and as it was fitted.
#[derive(Clone, Copy)]
pub(super) struct Rewritten {
    pub written: Node,
    pub fitted: Node,
    /// The key that the written value has around it.
    pub wrapper: Option<&'static str>,
}

impl Rewritten {
    /// A path in the fitted value as the path of the same thing in the written one.
    pub fn path_as_written(mut self, document: &Document<'_>, path: Path) -> Path {
        let mut shown = Vec::from_iter(self.wrapper.map(key));
        for segment in path.0 {
            let steps = self
                .carried(document, &segment)
                .unwrap_or_else(|| vec![segment.clone()]);
            self.fitted = document.child(self.fitted, &segment).unwrap_or(Node::Null);
            self.written = steps
                .iter()
                .try_fold(self.written, |node, step| document.child(node, step))
                .unwrap_or(Node::Null);
            shown.extend(steps);
        }
        Path(shown)
    }

    /// The steps through the lowered form to this child, unless it was written in its natural place.
    fn carried(&self, document: &Document<'_>, segment: &Segment) -> Option<Vec<Segment>> {
        let member = |name: &str| document.member(self.written, name);
        let pair = |pairs, name: &str| {
            let Node::List(pairs) = pairs else {
                return None;
            };
            let has_it = |&pair: &Node| {
                document
                    .member(pair, KEY)
                    .is_some_and(|key| document.string(key) == name)
            };
            document
                .nodes(pairs)
                .iter()
                .position(has_it)
                .map(Segment::Index)
        };
        Some(match (segment, self.fitted, member(MORE_ITEMS)) {
            _ if document.child(self.written, segment).is_some() => return None,
            (Segment::Key(name), ..) => match member(ENTRIES) {
                Some(entries) => vec![key(ENTRIES), pair(entries, name)?, key(VALUE)],
                None => vec![pair(self.written, name)?, key(VALUE)],
            },
            (&Segment::Index(index), ..) if member(&item_key(index)).is_some() => {
                vec![key(&item_key(index))]
            }
            (&Segment::Index(index), Node::List(items), Some(Node::List(more))) => {
                vec![
                    key(MORE_ITEMS),
                    Segment::Index((index + more.len()).checked_sub(items.len())?),
                ]
            }
            _ => return None,
        })
    }
}

fn key(name: &str) -> Segment {
    Segment::Key(name.into())
}
