//! Lifts a reply while it arrives.

use std::collections::VecDeque;
use std::sync::Arc;

use super::lifter::Lifter;
use crate::json::{Grow, Preview, Roots, Step};
use crate::schema::lower::Form;
use crate::schema::shape::Kind;
use crate::schema::{Compiled, Sent};

/// Takes the steps of a reply as it is written, and queues those of its natural form.
pub(crate) struct LiftedSteps {
    /// `None` where there is nothing to lift.
    form: Option<Arc<Form>>,
    /// `None` once the reply has broken the form. The check of the whole reply will say how.
    lifter: Option<Lifter>,
    max_depth: usize,
    pub steps: VecDeque<Step<'static>>,
}

impl LiftedSteps {
    /// A preview of a reply that was asked for in this way.
    pub fn preview(compiled: Arc<Compiled>, sent: Sent, max_depth: usize) -> Preview<Self> {
        let shapes = &compiled.shapes;
        let takes_objects = shapes.can_be(shapes.root, |kind| {
            matches!(kind, Kind::Object(_) | Kind::Any)
        });
        let takes_lists = shapes.can_be(shapes.root, |kind| {
            matches!(kind, Kind::List(_) | Kind::Any)
        });
        let roots = Roots {
            // The root of a lowered form is always an object.
            object: takes_objects || sent != Sent::Natural,
            list: takes_lists,
        };
        let form = compiled.form_for(sent).filter(|form| form.differs());
        let mut lifted = Self {
            form: form.cloned(),
            lifter: None,
            max_depth,
            steps: VecDeque::new(),
        };
        lifted.restart();
        Preview::new(lifted, roots, max_depth)
    }

    fn restart(&mut self) {
        let drops_nulls = true;
        self.lifter = Some(Lifter::new(drops_nulls, self.max_depth));
    }
}

impl Grow for LiftedSteps {
    fn grow(&mut self, step: Step<'_>) {
        let Some(form) = &self.form else {
            return self.steps.grow(step);
        };
        if matches!(step, Step::Reset) {
            self.restart();
            self.steps.grow(step);
        } else if let Some(lifter) = &mut self.lifter
            && lifter.push(step, form, &mut self.steps).is_err()
        {
            self.lifter = None;
        }
    }
}

impl Grow for VecDeque<Step<'static>> {
    fn grow(&mut self, step: Step<'_>) {
        self.push_back(step.into_owned());
    }
}
