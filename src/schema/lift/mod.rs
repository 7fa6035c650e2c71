//! Lifting: a value in the lowered form, put back into the user's shape.
//!
//! The [`Lifter`] is the one place that decodes that form. It works step by step, so a whole reply
//! and one that still arrives take the same code.

mod expected;
mod lifter;
mod paths;

use std::collections::VecDeque;
use std::sync::Arc;

pub(super) use self::lifter::LiftError;
use self::lifter::Lifter;
pub(super) use self::paths::path_as_written;
use super::lower::Form;
use super::shape::Kind;
use super::{Compiled, Sent};
use crate::json::{Builder, Document, Grow, Node, Path, Preview, Roots, Step, Walk};

/// How a whole value is lifted.
#[derive(Clone, Copy)]
pub(super) struct Lifting<'f> {
    pub form: &'f Form,
    /// Whether the form is known to have been sent. If not, a null may be meant as it stands.
    pub was_sent: bool,
    pub max_depth: usize,
}

/// A value in the user's shape.
pub(super) struct Lifted {
    pub node: Node,
    /// A key that it has come to have twice, with different values.
    pub conflict: Option<Path>,
}

/// The error comes with its place in the written value.
pub(super) fn lift(
    document: &mut Document<'_>,
    written: Node,
    lifting: Lifting<'_>,
) -> Result<Lifted, (Path, LiftError)> {
    // Most often there is only the wrapper, and what it holds need not be copied.
    if !lifting.form.differs_below_the_root
        && let Some((key, node)) = document.only_member(written)
        && Some(key) == lifting.form.wrapper
    {
        return Ok(Lifted {
            node,
            conflict: None,
        });
    }
    let mut lifter = Lifter::new(lifting.was_sent, lifting.max_depth);
    let mut builder = Builder::new(document);
    let mut walk = Walk::new(written);
    while let Some(step) = walk.next(builder.document) {
        if let Err(error) = lifter.push(step, lifting.form, &mut builder) {
            return Err((walk.path(builder.document), error));
        }
    }
    let built = builder.finish();
    Ok(Lifted {
        node: built.node,
        conflict: built.conflict,
    })
}

/// Takes the steps of a reply as it is written, and queues those of the value that it means.
pub(crate) struct Unfold {
    /// `None` where the natural form was asked for.
    form: Option<Arc<Form>>,
    /// `None` once the reply has left the form. The check of the whole reply says how.
    lifter: Option<Lifter>,
    max_depth: usize,
    pub steps: VecDeque<Step<'static>>,
}

impl Unfold {
    /// A preview of a reply that was asked for in this way.
    pub fn preview(compiled: Arc<Compiled>, sent: Sent, max_depth: usize) -> Preview<Self> {
        let shapes = &compiled.shapes;
        let takes_objects = |kind: &Kind| matches!(kind, Kind::Object(_) | Kind::Any);
        let roots = Roots {
            object: sent != Sent::Natural || shapes.can_be(shapes.root, takes_objects),
            list: shapes.can_be(shapes.root, |kind| {
                matches!(kind, Kind::List(_) | Kind::Any)
            }),
        };
        let unfold = Self {
            form: compiled
                .form_for(sent)
                .filter(|form| form.differs())
                .cloned(),
            lifter: Some(Lifter::new(true, max_depth)),
            max_depth,
            steps: VecDeque::new(),
        };
        Preview::new(unfold, roots, max_depth)
    }
}

impl Grow for Unfold {
    fn grow(&mut self, step: Step<'_>) {
        match (&self.form, &mut self.lifter) {
            (None, _) => self.steps.grow(step),
            _ if step == Step::Reset => {
                self.lifter = Some(Lifter::new(true, self.max_depth));
                self.steps.grow(step);
            }
            (Some(form), Some(lifter)) => {
                if lifter.push(step, form, &mut self.steps).is_err() {
                    self.lifter = None;
                }
            }
            (Some(_), None) => {}
        }
    }
}

impl Grow for VecDeque<Step<'static>> {
    fn grow(&mut self, step: Step<'_>) {
        self.push_back(step.into_owned());
    }
}
