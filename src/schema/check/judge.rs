//! Whether one value is a right answer: lift, coerce, check the schema, and make the user's type.

use serde_json::Value;

use super::shown::Rewritten;
use crate::json::{Candidate, Document, Node, Refusal, Repair, RepairKind};
use crate::schema::fit::{self, Fit, Terms};
use crate::schema::shape::{Field, Kind, Object, fold};
use crate::schema::validator::Validator;
use crate::schema::wording::{self as problem, CONFLICT, ECHO};
use crate::schema::{DEFAULT_NAME, Problem, Problems};

/// Makes the user's type of a node, and tells whether it surely had a place for every key.
pub(super) type Deserialize<'j> = &'j mut dyn FnMut(&Document<'_>, Node) -> Result<bool, Refusal>;

pub(super) struct Judge<'j> {
    pub terms: Terms<'j>,
    pub source: &'j Value,
    pub validator: &'j Validator,
    pub name: Option<&'j str>,
    /// Whether the reply has keys with which a lowered value can pass for a natural one.
    pub may_be_carried: bool,
    pub deserialize: Deserialize<'j>,
}

pub(super) struct Passed {
    pub node: Node,
    pub repairs: Vec<Repair>,
}

impl Passed {
    pub fn has_at_root(&self, kind: RepairKind) -> bool {
        self.repairs
            .iter()
            .any(|repair| repair.kind == kind && repair.path.segments().is_empty())
    }
}

impl Judge<'_> {
    pub fn judge(
        &mut self,
        document: &mut Document<'_>,
        candidate: &mut Candidate,
    ) -> Result<Passed, Problems> {
        if let Some(path) = candidate.conflict.take() {
            return Err(Problems::one(Problem::new(path, CONFLICT, CONFLICT)));
        } else if self.is_the_schema(document, candidate.node)
            || self.is_the_notation(document, candidate.node)
        {
            return Err(Problems::whole(ECHO));
        }
        let mut repairs = std::mem::take(&mut candidate.repairs);
        let arguments =
            fit::arguments_of_a_call(document, candidate.node, self.terms.shapes, |name| {
                self.is_our_name(name)
            });
        repairs.extend(arguments.map(|_| Repair::at_root(RepairKind::ToolCallText)));
        let node = self.conform(document, arguments.unwrap_or(candidate.node), &mut repairs)?;
        Ok(Passed { node, repairs })
    }

    /// As [`judge`](Self::judge), without coercion.
    pub fn judge_exactly(
        &mut self,
        document: &mut Document<'_>,
        candidate: &mut Candidate,
    ) -> Result<Passed, Problems> {
        let coerce = std::mem::replace(&mut self.terms.parsing.coerce, false);
        let verdict = self.judge(document, candidate);
        self.terms.parsing.coerce = coerce;
        verdict
    }

    fn conform(
        &mut self,
        document: &mut Document<'_>,
        whole: Node,
        repairs: &mut Vec<Repair>,
    ) -> Result<Node, Problems> {
        let wrapper = self.terms.form.and_then(|form| form.wrapper);
        let content = document
            .only_member(whole)
            .filter(|(key, _)| Some(*key) == wrapper)
            .map(|(_, content)| content);
        let (written, wrapper) = (content.unwrap_or(whole), content.and(wrapper));
        let is_valid = self.validator.is_valid(document.at(&written));

        // The usual case: the value is right as it stands, and the type takes all of it.
        let has_nothing_to_lift =
            !self.may_be_carried && (wrapper.is_none() || self.terms.was_sent);
        let taken = (is_valid && has_nothing_to_lift && self.terms.shapes.is_typed)
            .then(|| (self.deserialize)(document, written));
        if let Some(Ok(true)) = taken {
            return Ok(written);
        }

        let fitted = match fit::fit(document, whole, self.terms, is_valid) {
            Fit::Fits {
                node,
                repairs: more,
            } => {
                repairs.extend(more);
                node
            }
            // The shapes are stricter than the schema in a few corners, and the schema decides.
            Fit::Flawed {
                is_accident: false, ..
            } if is_valid && !self.may_be_carried => written,
            Fit::Flawed { problems, .. } => return Err(problems),
        };
        let (rewritten, is_unchanged) = (
            Rewritten {
                written,
                fitted,
                wrapper,
            },
            fitted == written,
        );
        if !((is_valid && is_unchanged) || self.validator.is_valid(document.at(&fitted))) {
            return Err(self.beyond_the_shapes(document, rewritten));
        }
        match taken
            .filter(|_| is_unchanged)
            .unwrap_or_else(|| (self.deserialize)(document, fitted))
        {
            Ok(_) => Ok(fitted),
            Err(refusal) => Err(Problems::one(Problem::new(
                rewritten.path_as_written(document, refusal.path()),
                &refusal.summary(),
                "the type refuses a value",
            ))),
        }
    }

    /// The problems of a value that fits its shapes, and yet breaks a rule that only the validator knows.
    fn beyond_the_shapes(&self, document: &Document<'_>, value: Rewritten) -> Problems {
        // The validator explains every branch of every union, which is exponential in their depth.
        if document.is_deeper_than(value.fitted, 4) && self.terms.shapes.has_branching_containers()
        {
            return Problems::whole(
                "a value fits more than one alternative of a `oneOf`, or breaks a conditional rule of the schema",
            );
        }
        let errors: Vec<_> = self
            .validator
            .iter_errors(document.at(&value.fitted))
            .take(100)
            .collect();
        let problems = errors.iter().map(|error| {
            let (path, message) = problem::broken_rule(document, value.fitted, error);
            Problem::new(
                value.path_as_written(document, path),
                &message,
                "a rule is broken",
            )
        });
        Problems::capped(problems, errors.len())
    }

    fn is_the_schema(&self, document: &Document<'_>, node: Node) -> bool {
        let (Node::Object(members), Some(schema)) = (node, self.source.as_object()) else {
            return false;
        };
        members.len() == schema.len() * 2
            && !schema.is_empty()
            && document
                .members(members)
                .all(|(key, _)| schema.contains_key(key))
            && document.to_value(node) == *self.source
    }

    /// Whether each of several text fields holds the name of its type.
    fn is_the_notation(&self, document: &Document<'_>, node: Node) -> bool {
        let (Node::Object(members), shapes) = (node, self.terms.shapes) else {
            return false;
        };
        let is_text =
            |field: &Field| shapes.can_be(field.shape, |kind| matches!(kind, Kind::String));
        let has_only_text = |object: &Object| !object.is_map() && object.fields.iter().all(is_text);
        members.len() > 2
            && document
                .members(members)
                .all(|(_, value)| document.string(value) == "string")
            && shapes.can_be(shapes.root, |kind| {
                kind.as_object().is_some_and(has_only_text)
            })
    }

    pub fn is_our_name(&self, called: &str) -> bool {
        let called = called.strip_prefix("functions.").unwrap_or(called);
        let title = self.source["title"].as_str();
        let mut names = [self.name.unwrap_or(DEFAULT_NAME)].into_iter().chain(title);
        (self.name.is_none() && title.is_none()) || names.any(|name| fold(name) == fold(called))
    }
}
