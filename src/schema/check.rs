//! The one checking pipeline, for answers and for tool arguments: lift, coerce, check, deserialize.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::fit::{self, Fit, Terms};
use super::lower::{ENTRIES, JSON_TEXT, MORE_ITEMS, VALUE, item_key};
use super::problem::{found, wanted_by};
use super::shape::{Field, Kind, fold};
use super::validator::Validator;
use super::{Compiled, DEFAULT_NAME, Dialect, Parsing, Problem, Problems, select};
use crate::json::{Candidate, Document, Node, Path, Refusal, Repair, RepairKind, Segment};

/// How the model was asked.
#[derive(Clone, Copy)]
pub(crate) struct Asked<'a> {
    pub parsing: Parsing,
    pub sent: Sent,
    /// The name that the schema went by, in case the model writes out a call of it.
    pub name: Option<&'a str>,
    /// Whether the caller wants the answer as JSON too.
    pub keeps_json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sent {
    Natural,
    Lowered(Dialect),
    /// Either the natural form or OpenAI's.
    Unknown,
}

pub(crate) struct Checked<T> {
    pub value: T,
    pub repairs: Vec<Repair>,
    pub json: Option<Value>,
}

impl Compiled {
    pub fn check<T: DeserializeOwned>(&self, text: &str, asked: Asked<'_>) -> Result<Checked<T>, Problems> {
        let (mut document, mut latest) = (Document::new(text), None);
        // Only this closure is compiled anew for each `T`.
        let mut deserialize = |document: &Document<'_>, node| {
            let (value, took_every_key) = document.deserialize::<T>(node)?;
            latest = Some((node, value));
            Ok(took_every_key)
        };
        let Passed { node, repairs } =
            select::answer(&mut document, &mut self.judge(text, asked, &mut deserialize)?)?;
        let value = match latest {
            Some((deserialized, value)) if deserialized == node => value,
            _ => document.deserialize(node).map_err(|refusal| Problems::whole(refusal.to_string()))?.0,
        };
        Ok(Checked { value, repairs, json: asked.keeps_json.then(|| document.to_value(node)) })
    }

    fn judge<'j>(
        &'j self,
        text: &str,
        asked: Asked<'j>,
        deserialize: Deserialize<'j>,
    ) -> Result<Judge<'j>, Problems> {
        let (most, length) = (asked.parsing.max_bytes, text.len());
        if length > most {
            return Err(Problems::whole(format!("the reply has {length} bytes, over the limit of {most}")));
        }
        let form = match asked.sent {
            Sent::Natural => None,
            Sent::Lowered(dialect) => Some(self.form(dialect)),
            Sent::Unknown => Some(self.form(Dialect::OpenAi)),
        };
        // With these keys, a lowered value can pass for a natural one.
        let may_be_carried = form.is_some_and(|form| form.has_carriers)
            && [ENTRIES, JSON_TEXT].iter().any(|key| text.contains(key));
        Ok(Judge {
            terms: Terms {
                shapes: &self.shapes,
                parsing: asked.parsing,
                form,
                was_sent: matches!(asked.sent, Sent::Lowered(_)),
            },
            source: &self.source,
            validator: self.validator().map_err(|error| Problems::whole(error.to_string()))?,
            name: asked.name,
            may_be_carried,
            deserialize,
        })
    }
}

/// Makes the user's type of a node, and tells whether it surely had a place for every key.
type Deserialize<'j> = &'j mut dyn FnMut(&Document<'_>, Node) -> Result<bool, Refusal>;

/// Says whether one value is a right answer.
pub(super) struct Judge<'j> {
    pub terms: Terms<'j>,
    source: &'j Value,
    validator: &'j Validator,
    name: Option<&'j str>,
    may_be_carried: bool,
    deserialize: Deserialize<'j>,
}

pub(super) struct Passed {
    pub node: Node,
    pub repairs: Vec<Repair>,
}

impl Judge<'_> {
    pub fn judge(
        &mut self,
        document: &mut Document<'_>,
        candidate: &mut Candidate,
    ) -> Result<Passed, Problems> {
        if let Some(path) = candidate.conflict.take() {
            return Err(Problems::one(Problem::new(path, "this key is given twice, with different values")));
        }
        let (mut node, mut repairs) = (candidate.node, std::mem::take(&mut candidate.repairs));
        if self.is_the_schema(document, node) {
            return Err(Problems::whole("found the schema itself, expected the actual values"));
        }
        if let Some(arguments) =
            fit::arguments_of_a_call(document, node, self.terms.shapes, |name| self.is_our_name(name))
        {
            repairs.push(Repair::at_root(RepairKind::ToolCallText));
            node = arguments;
        }

        // The usual case: the value is right as it stands, and the type has taken all of it.
        let wrapper = self.terms.form.and_then(|form| form.wrapper);
        let content =
            document.only_member(node).filter(|(key, _)| Some(*key) == wrapper).map(|(_, content)| content);
        let bare = content.unwrap_or(node);
        let is_valid = self.validator.is_valid(document.at(&bare));
        let has_no_report = content.is_none() || self.terms.was_sent;
        let taken = (is_valid && self.terms.shapes.is_typed && !self.may_be_carried && has_no_report)
            .then(|| (self.deserialize)(document, bare));
        if let Some(Ok(true)) = taken {
            return Ok(Passed { node: bare, repairs });
        }

        let fitted = match fit::fit(document, node, self.terms, is_valid) {
            Fit::Fits { node, repairs: more } => {
                repairs.extend(more);
                node
            }
            // The shapes are stricter than the schema in a few corners, and the schema decides.
            Fit::Flawed { is_accident: false, .. } if is_valid && !self.may_be_carried => bare,
            Fit::Flawed { problems, .. } => return Err(problems),
        };
        let as_shown = |document: &Document<'_>, path| {
            path_as_written(document, node, fitted, path, content.and(wrapper))
        };
        if !(is_valid && fitted == bare) && !self.validator.is_valid(document.at(&fitted)) {
            let errors: Vec<_> = self.validator.iter_errors(document.at(&fitted)).take(100).collect();
            let problems = errors.iter().map(deepest).map(|error| {
                let (path, node) = locate(document, fitted, error);
                Problem::new(
                    as_shown(document, path),
                    &format!("found {}, expected {}", found(document, node), wanted_by(error.kind())),
                )
            });
            return Err(Problems::capped(problems, errors.len()));
        }
        match taken.filter(|_| fitted == bare).unwrap_or_else(|| (self.deserialize)(document, fitted)) {
            Ok(_) => Ok(Passed { node: fitted, repairs }),
            Err(refusal) => {
                Err(Problems::one(Problem::new(as_shown(document, refusal.path()), &refusal.summary())))
            }
        }
    }

    fn is_the_schema(&self, document: &Document<'_>, node: Node) -> bool {
        let (Node::Object(members), Some(schema)) = (node, self.source.as_object()) else { return false };
        let is_the_notation = members.len() > 2
            && document.members(members).all(|(_, value)| document.string(value) == "string");
        let is_the_source = || {
            members.len() == schema.len() * 2
                && !schema.is_empty()
                && document.members(members).all(|(key, _)| schema.contains_key(key))
                && document.to_value(node) == *self.source
        };
        (is_the_notation && self.has_only_text_fields()) || is_the_source()
    }

    /// Where values can be anything, or are keyed freely, "string" may well be what was meant.
    fn has_only_text_fields(&self) -> bool {
        let shapes = self.terms.shapes;
        let is_text = |field: &Field| shapes.can_be(field.shape, |kind| matches!(kind, Kind::String));
        shapes.can_be(shapes.root, |kind| matches!(kind, Kind::Object(object) if !object.is_map() && object.fields.iter().all(is_text)))
    }

    fn is_our_name(&self, called: &str) -> bool {
        let title = self.source["title"].as_str();
        let is_unnamed = self.name.is_none() && title.is_none();
        is_unnamed
            || [self.name.unwrap_or(DEFAULT_NAME)]
                .into_iter()
                .chain(title)
                .any(|name| fold(name) == fold(called))
    }
}

/// The error itself or, for a union, the first of the branch that came closest.
fn deepest<'e, 'i>(error: &'e ValidationError<'i>) -> &'e ValidationError<'i> {
    let (ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context }) =
        error.kind()
    else {
        return error;
    };
    let is_other_branch =
        |error: &ValidationError<'_>| matches!(error.kind().keyword(), "type" | "const" | "enum");
    let closest = context.iter().min_by_key(|errors| (errors.iter().any(is_other_branch), errors.len()));
    closest.and_then(|errors| errors.first()).map_or(error, deepest)
}

fn locate(document: &Document<'_>, mut node: Node, error: &ValidationError<'_>) -> (Path, Node) {
    let segments = error.instance_path().segments().map_while(|step| {
        let step = step.to_string();
        let (segment, child) = match node {
            Node::List(items) => step
                .parse()
                .ok()
                .and_then(|index| Some((Segment::Index(index), *document.nodes(items).get(index)?)))?,
            _ => (document.member(node, &step)).map(|child| (Segment::Key(step), child))?,
        };
        node = child;
        Some(segment)
    });
    (segments.collect(), node)
}

/// A path in the fitted value, turned into the path of the same value in what the model wrote.
fn path_as_written(
    document: &Document<'_>,
    mut written: Node,
    mut fitted: Node,
    path: Path,
    wrapper: Option<&str>,
) -> Path {
    let mut shown = Vec::new();
    let mut descend = |written: &mut Node, steps: Vec<Segment>| {
        for step in steps {
            *written = document.child(*written, &step).unwrap_or(Node::Null);
            shown.push(step);
        }
    };
    descend(&mut written, wrapper.map(|key| Segment::Key(key.into())).into_iter().collect());
    for segment in path.0 {
        let key = |name: &str| Segment::Key(name.into());
        let pair_in = |pairs: Option<Node>, name: &str| {
            let Node::List(pairs) = pairs? else { return None };
            let has_it = |&pair: &Node| {
                document.member(pair, "key").is_some_and(|key| found(document, key).trim_matches('"') == name)
            };
            document.nodes(pairs).iter().position(has_it).map(Segment::Index)
        };
        let steps = match (&segment, fitted) {
            _ if document.child(written, &segment).is_some() => None,
            (Segment::Key(name), _) => {
                pair_in(Some(written), name).map(|pair| vec![pair, key(VALUE)]).or_else(|| {
                    pair_in(document.member(written, ENTRIES), name)
                        .map(|pair| vec![key(ENTRIES), pair, key(VALUE)])
                })
            }
            (&Segment::Index(index), Node::List(items)) => match document.member(written, MORE_ITEMS) {
                _ if document.member(written, &item_key(index)).is_some() => {
                    Some(vec![key(&item_key(index))])
                }
                Some(Node::List(more)) => (index + more.len())
                    .checked_sub(items.len())
                    .map(|at| vec![key(MORE_ITEMS), Segment::Index(at)]),
                _ => None,
            },
            _ => None,
        };
        fitted = document.child(fitted, &segment).unwrap_or(Node::Null);
        descend(&mut written, steps.unwrap_or_else(|| vec![segment]));
    }
    Path(shown)
}
