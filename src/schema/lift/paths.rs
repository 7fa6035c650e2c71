//! Problems are found in the lifted value, but the model knows only the value that it wrote.

use super::Lifting;
use super::lifter::Lifter;
use crate::json::{Container, Document, Grow, Node, Path, Segment, Step, Walk};

/// A path in the lifted value as the path of the same thing in the written one.
///
/// It lifts the value again, and sees where the lifter is reading when it gets to that path.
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
        let depth = self.open.len();
        let wanted = depth.checked_sub(1).and_then(|at| self.path.get(at));
        match step {
            Step::Key(key) => {
                self.is_key_on_the_path =
                    matches!(wanted, Some(Segment::Key(name)) if *name == key);
            }
            Step::Close => _ = self.open.pop(),
            Step::Comment => {}
            _ => {
                let is_on_the_path = self.open.last_mut().is_none_or(|parent| {
                    parent.items += 1;
                    parent.is_on_the_path
                        && match parent.container {
                            Container::Object => self.is_key_on_the_path,
                            Container::List => wanted == Some(&Segment::Index(parent.items - 1)),
                        }
                });
                if is_on_the_path {
                    self.reached.get_or_insert(depth);
                }
                if let Step::Open(container) = step {
                    self.open.push(OpenContainer {
                        container,
                        is_on_the_path,
                        items: 0,
                    });
                }
            }
        }
    }
}
