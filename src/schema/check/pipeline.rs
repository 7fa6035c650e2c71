//! Takes one value of a reply through the passes that need no Rust type.

use super::coerce::{self, Nulls, Permissions};
use super::matcher::{Flaw, Matcher, Strictness};
use super::names::Names;
use super::{Asked, Sent, buffering, call, doubt, explain};
use crate::json::{Candidate, Document, Node, Path, Repair, RepairKind, Segment};
use crate::schema::lift::{self, Lifting};
use crate::schema::lower::{ENTRIES, Form, JSON_TEXT, NO_VALUE};
use crate::schema::shape::Shapes;
use crate::schema::validator::Validator;
use crate::schema::{Compiled, Problem, Problems, wording};

pub(super) struct Pipeline<'p> {
    pub compiled: &'p Compiled,
    pub shapes: &'p Shapes,
    pub asked: Asked<'p>,
    pub names: Names<'p>,
    /// The lowered form that the reply may be in.
    form: Option<&'p Form>,
    validator: &'p Validator,
    /// How many problems are put into words. The rest are only counted.
    pub most_problems: usize,
}

/// A value in the user's shape, mended as far as it has one reading.
pub(super) struct Reading {
    pub node: Node,
    pub repairs: Vec<Repair>,
    /// The value as the model wrote it, if that was lifted.
    lowered: Option<Node>,
    /// Whether the validator's word is all that it needs. If not, it has something such as an
    /// undeclared key, or fits several branches of a union.
    pub is_plain: bool,
    is_known_to_be_valid: bool,
    /// Whether coercion was skipped, on the condition that the type takes all of the value.
    pub is_uncoerced: bool,
}

impl<'p> Pipeline<'p> {
    pub fn new(
        compiled: &'p Compiled,
        asked: Asked<'p>,
        most_problems: usize,
    ) -> Result<Self, Problems> {
        let validator = compiled
            .validator()
            .map_err(|error| Problems::setup_mistake(error.to_string()))?;
        Ok(Self {
            compiled,
            shapes: &compiled.shapes,
            asked,
            names: Names::new(asked, &compiled.shapes),
            form: compiled.form_for(asked.sent).map(|form| &**form),
            validator,
            most_problems,
        })
    }

    /// The deepest nesting that is read.
    pub fn max_depth(&self) -> usize {
        self.asked
            .parsing
            .max_depth
            .min(self.compiled.cost.max_depth())
    }

    /// The form that corrections speak of, unless that is the natural one.
    pub fn sent_form(&self) -> Option<&'p Form> {
        self.form.filter(|_| self.asked.sent != Sent::Unknown)
    }

    /// A few words for what the whole answer should be.
    pub fn describe_the_answer(&self) -> String {
        wording::describe(self.shapes, self.sent_form(), self.shapes.root, "")
    }

    pub fn read(
        &self,
        document: &mut Document<'_>,
        candidate: &Candidate,
    ) -> Result<Reading, Problems> {
        self.refuse_conflict(candidate.conflict.clone())?;
        let mut repairs = candidate.repairs.clone();

        let mut written = candidate.node;
        if let Some(arguments) = call::arguments(document, candidate, self)? {
            repairs.push(Repair::at_root(RepairKind::ToolCallText));
            written = arguments;
        }

        let lifted = self.lift(document, written)?;
        if lifted.is_some() && self.asked.sent == Sent::Unknown {
            repairs.push(Repair::at_root(RepairKind::Lifted));
        }

        let mut reading = self.coerce(document, lifted.unwrap_or(written));
        reading.repairs.splice(..0, repairs);
        reading.lowered = lifted.map(|_| written);
        Ok(reading)
    }

    pub fn refuse_conflict(&self, conflict: Option<Path>) -> Result<(), Problems> {
        match conflict {
            Some(path) => Err(Problems::one(explain::problem(
                self,
                path,
                wording::CONFLICT,
            ))),
            None => Ok(()),
        }
    }

    /// The value in the user's shape, or `None` if it is in that already.
    fn lift(&self, document: &mut Document<'_>, written: Node) -> Result<Option<Node>, Problems> {
        let Some(lifting) = self.lifting().filter(|lifting| lifting.form.differs()) else {
            return Ok(None);
        };
        if !lifting.was_sent && !self.looks_lowered(document, written, lifting.form) {
            return Ok(None);
        }
        match lift::lift(document, written, lifting) {
            Ok(lifted) => {
                self.refuse_conflict(lifted.conflict)?;
                let is_unchanged = !lifting.was_sent && document.equal(lifted.node, written);
                Ok(Some(lifted.node).filter(|_| !is_unchanged))
            }
            Err((path, error)) if lifting.was_sent => Err(Problems::one(explain::problem(
                self,
                path,
                &error.to_string(),
            ))),
            Err(_) => Ok(None),
        }
    }

    fn lifting(&self) -> Option<Lifting<'p>> {
        Some(Lifting {
            form: self.form?,
            was_sent: self.asked.sent != Sent::Unknown,
            max_depth: self.max_depth(),
        })
    }

    /// Whether a reply to either form is worth lifting: it has a key of ours, or is invalid as it stands.
    fn looks_lowered(&self, document: &Document<'_>, written: Node, form: &Form) -> bool {
        if document
            .only_member(written)
            .is_some_and(|(key, _)| Some(key) == form.wrapper)
        {
            return true;
        }
        let has_key = |key| memchr::memmem::find(document.source().as_bytes(), key).is_some();
        form.has_carriers
            && ([ENTRIES, JSON_TEXT, NO_VALUE]
                .map(str::as_bytes)
                .into_iter()
                .any(has_key)
                || !self.validator.is_valid(document, written))
    }

    pub fn coerce(&self, document: &mut Document<'_>, node: Node) -> Reading {
        // The short way for right answers. A plain struct shows by itself if it passes over a key.
        if self.shapes.has_only_plain_types
            && !document.has_comments()
            && self.validator.is_valid(document, node)
        {
            return Reading {
                node,
                repairs: Vec::new(),
                lowered: None,
                is_plain: true,
                is_known_to_be_valid: true,
                is_uncoerced: true,
            };
        }
        self.coerce_in_full(document, node)
    }

    /// Takes the long way with a reading that the type did not take whole.
    pub fn coerce_after_all(&self, document: &mut Document<'_>, reading: &mut Reading) {
        let mut coerced = self.coerce_in_full(document, reading.node);
        coerced.repairs.splice(..0, reading.repairs.drain(..));
        coerced.lowered = reading.lowered;
        *reading = coerced;
    }

    fn coerce_in_full(&self, document: &mut Document<'_>, node: Node) -> Reading {
        let is_on = self.asked.parsing.coerce;
        // The shapes only approximate a schema that was written by hand, so they must not convert
        // anything in a value that it passes.
        let is_valid = !self.shapes.is_typed && self.validator.is_valid(document, node);
        let writes_every_field = self.form.is_some_and(|form| !form.features.optional_fields);
        let nulls = match self.asked.sent {
            _ if is_valid => Nulls::Kept,
            Sent::Lowered(_) if writes_every_field => Nulls::AskedFor,
            _ if is_on || writes_every_field => Nulls::Repaired,
            _ => Nulls::Kept,
        };
        let permissions = Permissions {
            respell: is_on,
            convert: is_on && !is_valid,
            drop_keys: true,
            nulls,
        };
        let coerced = coerce::coerce(document, node, self, permissions);
        Reading {
            node: coerced.node,
            repairs: coerced.repairs,
            lowered: None,
            is_plain: coerced.is_plain && !document.has_comments(),
            is_known_to_be_valid: is_valid && coerced.node == node,
            is_uncoerced: false,
        }
    }

    /// Checks the reading against the whole schema, and against the rule that nothing is lost.
    pub fn check(&self, document: &Document<'_>, reading: &Reading) -> Result<(), Problems> {
        let is_valid =
            reading.is_known_to_be_valid || self.validator.is_valid(document, reading.node);
        if is_valid && reading.is_plain {
            return Ok(());
        }
        let mut matcher = Matcher::new(self.shapes, Strictness::Schema);
        // Where the shapes are stricter than a hand-written schema, the schema decides.
        let counts = if is_valid && !self.shapes.is_typed {
            Flaw::is_a_loss
        } else {
            |_: &Flaw| true
        };
        let flaws = matcher.flaws(document, reading.node, counts, self.most_problems);
        if flaws.total == 0 && is_valid {
            return buffering::check_cost(document, self.shapes, reading.node);
        }
        if doubt::is_an_echo(document, self, reading.node) {
            return Err(Problems::whole(wording::ECHO));
        }
        if flaws.total > 0 {
            return Err(explain::flaws(document, self, flaws));
        }
        let rules = self.validator.broken_rules(document, reading.node);
        Err(explain::broken_rules(document, self, rules))
    }

    pub fn refuse_comments(
        &self,
        document: &Document<'_>,
        reading: &Reading,
    ) -> Result<(), Problems> {
        if !document.has_comments() {
            return Ok(());
        }
        let is_a_comment = |flaw: &Flaw| matches!(flaw, Flaw::Comment);
        let mut matcher = Matcher::new(self.shapes, Strictness::Schema);
        match matcher.flaws(document, reading.node, is_a_comment, self.most_problems) {
            flaws if flaws.total > 0 => Err(explain::flaws(document, self, flaws)),
            _ => Ok(()),
        }
    }

    /// The problems of a reading as the model is told them: few, and in the form that it wrote.
    pub fn as_correction(
        &self,
        document: &Document<'_>,
        reading: &Reading,
        problems: Problems,
    ) -> Problems {
        if problems.is_setup_mistake() {
            return problems;
        }
        let as_written = problems.iter().cloned().map(|mut problem| {
            if let (Some(written), Some(lifting)) = (reading.lowered, self.lifting()) {
                problem.path = lift::path_as_written(document, written, lifting, &problem.path);
            }
            self.missing_wrapper(reading, &problem).unwrap_or(problem)
        });
        Problems::capped(as_written, problems.len() + problems.omitted())
    }

    /// A model that was asked for `{"value": [..]}` and wrote `{"names": [..]}` lacks a key, not a list.
    fn missing_wrapper(&self, reading: &Reading, problem: &Problem) -> Option<Problem> {
        let wrapper = self.sent_form()?.wrapper?;
        let takes_objects = self
            .shapes
            .can_be(self.shapes.root, |kind| kind.as_object().is_some());
        if !problem.path.segments().is_empty()
            || takes_objects
            || !matches!(reading.node, Node::Object(_))
        {
            return None;
        }
        let message = format!("missing, expected {}", self.describe_the_answer());
        let path = Path(vec![Segment::Key(wrapper.into())]);
        Some(explain::problem(self, path, &message))
    }
}
