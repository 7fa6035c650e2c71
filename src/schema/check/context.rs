//! What every pass needs to know: the schema, and how the model was asked.

use std::cell::Cell;

use super::names::Names;
use crate::json::{Document, Node};
use crate::schema::lower::Form;
use crate::schema::shape::Shapes;
use crate::schema::validator::Validator;
use crate::schema::{Compiled, Dialect, Parsing, Problems, wording};

/// How the model was asked.
#[derive(Clone, Copy)]
pub(crate) struct Asked<'a> {
    pub parsing: Parsing,
    pub sent: Sent,
    /// The name that the schema went by, in case the model writes out a call of it.
    pub name: Option<&'a str>,
    /// The names of the other tools on offer. A call of one of them is never the answer.
    pub tools: &'a [&'a str],
    /// Whether the caller wants the answer as JSON too.
    pub keeps_json: bool,
}

/// The form that the model was given the schema in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sent {
    Natural,
    Lowered(Dialect),
    /// Either the natural form or OpenAI's.
    Unknown,
}

/// It serves one reply, and so one `Document`.
pub(super) struct Context<'c> {
    pub compiled: &'c Compiled,
    pub shapes: &'c Shapes,
    pub asked: Asked<'c>,
    pub names: Names<'c>,
    /// The lowered form that the reply may be in.
    pub form: Option<&'c Form>,
    pub validator: &'c Validator,
    /// The latest value that was validated, and whether it passed.
    last_verdict: Cell<Option<(Node, bool)>>,
    /// How many problems are put into words. The rest are only counted.
    pub most_problems: usize,
}

impl<'c> Context<'c> {
    pub fn new(
        compiled: &'c Compiled,
        asked: Asked<'c>,
        most_problems: usize,
    ) -> Result<Self, Problems> {
        let validator = compiled
            .validator()
            .map_err(|error| Problems::setup_mistake(error.to_string()))?;
        Ok(Self {
            compiled,
            shapes: &compiled.shapes,
            asked,
            names: Names::new(&compiled.shapes, asked.name, asked.tools),
            form: compiled.form_for(asked.sent).map(|form| &**form),
            validator,
            last_verdict: Cell::new(None),
            most_problems,
        })
    }

    /// Whether the schema passes the value. Several passes ask, most often about the same one.
    pub fn is_valid(&self, document: &Document<'_>, node: Node) -> bool {
        if let Some((last, is_valid)) = self.last_verdict.get()
            && last == node
        {
            return is_valid;
        }
        let is_valid = self.validator.is_valid(document, node);
        self.last_verdict.set(Some((node, is_valid)));
        is_valid
    }

    /// The deepest nesting that is read.
    pub fn max_depth(&self) -> usize {
        self.asked
            .parsing
            .max_depth
            .min(self.compiled.cost.max_depth())
    }

    /// The lowered form, if the model is known to have been sent it. Corrections speak of that
    /// form.
    pub fn sent_form(&self) -> Option<&'c Form> {
        self.form.filter(|_| self.asked.sent != Sent::Unknown)
    }

    /// A few words for what the whole answer should be.
    pub fn describe_the_answer(&self) -> String {
        wording::describe(self.shapes, self.sent_form(), self.shapes.root, "")
    }
}
