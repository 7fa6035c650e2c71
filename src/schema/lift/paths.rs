//! Problems are found in the lifted value, but the model knows only the value that it wrote.

use super::Lifting;
use super::lifter::Lifter;
use crate::json::{Container, Document, Grow, Node, Path, Segment, Step, Walk};

/// A path in the lifted value as the path of the same thing in the written one: `stock[0].value`
/// for `stock.apples`.
///
/// It lifts the value again, and notes where the lifter is reading each time that it gets one step
/// further along the path. Steps that lead nowhere, as to a missing field, are kept as they are.
pub(in crate::schema) fn path_as_written(
    document: &Document<'_>,
    written: Node,
    lifting: Lifting<'_>,
    path: &Path,
) -> Path {
    let mut lifter = Lifter::new(lifting.was_sent, lifting.max_depth);
    let mut follower = Follower {
        path: path.segments(),
        open: Vec::new(),
        is_key_on_the_path: false,
        reached: None,
    };
    let mut walk = Walk::new(written);
    // How far the path has been followed, and where that is in the written value.
    let mut followed = 0;
    let mut written_path = Path::default();
    while let Some(step) = walk.next(document) {
        // An object is passed on only at its first key, which is one step too far in.
        let is_a_key = matches!(step, Step::Key(_));
        if lifter.push(step, lifting.form, &mut follower).is_err() {
            break;
        }
        if let Some(depth) = follower.reached.take() {
            followed = depth;
            written_path = walk.path(document);
            if is_a_key {
                written_path.0.pop();
            }
        }
    }
    written_path
        .0
        .extend_from_slice(&path.segments()[followed..]);
    written_path
}

/// Watches a lifted value for the values that lie on one path.
struct Follower<'p> {
    path: &'p [Segment],
    open: Vec<OpenContainer>,
    is_key_on_the_path: bool,
    /// The depth of the first such value that has begun since this was last taken.
    reached: Option<usize>,
}

struct OpenContainer {
    container: Container,
    is_on_the_path: bool,
    items: usize,
}

impl Grow for Follower<'_> {
    fn grow(&mut self, step: Step<'_>) {
        match step {
            Step::Key(key) => {
                self.is_key_on_the_path =
                    matches!(self.wanted_segment(), Some(Segment::Key(name)) if *name == key);
            }
            Step::Close => _ = self.open.pop(),
            Step::Comment => {}
            _ => self.begin_value(&step),
        }
    }
}

impl Follower<'_> {
    /// The step of the path that leads into the innermost open container.
    fn wanted_segment(&self) -> Option<&Segment> {
        self.path.get(self.open.len().checked_sub(1)?)
    }

    fn begin_value(&mut self, first: &Step<'_>) {
        let is_on_the_path = self.is_next_value_on_the_path();
        if is_on_the_path {
            self.reached.get_or_insert(self.open.len());
        }
        if let Some(parent) = self.open.last_mut() {
            parent.items += 1;
        }
        if let Step::Open(container) = *first {
            self.open.push(OpenContainer {
                container,
                is_on_the_path,
                items: 0,
            });
        }
    }

    fn is_next_value_on_the_path(&self) -> bool {
        let Some(parent) = self.open.last() else {
            return true;
        };
        let is_wanted = match parent.container {
            Container::Object => self.is_key_on_the_path,
            Container::List => self.wanted_segment() == Some(&Segment::Index(parent.items)),
        };
        parent.is_on_the_path && is_wanted
    }
}
