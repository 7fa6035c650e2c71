//! Takes one value of a reply through the passes that need no Rust type.

use super::coerce::{self, Nulls, Permissions};
use super::context::{Context, Sent};
use super::flaw::Wanted;
use super::matcher::{Matcher, Strictness};
use super::reading::Reading;
use super::{call, doubt, explain, serde_cost};
use crate::json::{Candidate, Document, Node, Path, Repair, RepairKind, Segment};
use crate::schema::lift::{self, Lifting};
use crate::schema::lower::{ENTRIES, Form, JSON_TEXT, NO_VALUE};
use crate::schema::{Problem, Problems, wording};

/// Takes the arguments out of a call, lifts them and coerces them.
pub(super) fn read(
    document: &mut Document<'_>,
    context: &Context<'_>,
    candidate: &Candidate,
) -> Result<Reading, Problems> {
    refuse_conflict(context, candidate.conflict.as_ref())?;
    let mut repairs = candidate.repairs.clone();

    let mut written = candidate.node;
    if let Some(arguments) = call::arguments(document, context, candidate)? {
        repairs.push(Repair::at_root(RepairKind::ToolCallText));
        written = arguments;
    }

    let lifted = lift(document, context, written)?;
    let mut reading = coerce(document, context, lifted.unwrap_or(written));
    if lifted.is_some() {
        reading.lowered = Some(written);
        if context.asked.sent == Sent::Unknown {
            repairs.push(Repair::at_root(RepairKind::Lifted));
        }
    }
    if !repairs.is_empty() {
        repairs.append(&mut reading.repairs);
        reading.repairs = repairs;
    }
    Ok(reading)
}

/// Fails if there is a key that was given twice, with different values.
pub(super) fn refuse_conflict(context: &Context<'_>, key: Option<&Path>) -> Result<(), Problems> {
    match key {
        Some(path) => Err(Problems::one(explain::problem(
            context,
            path.clone(),
            wording::CONFLICT,
        ))),
        None => Ok(()),
    }
}

/// The value in the user's shape, or `None` if it is in that already.
fn lift(
    document: &mut Document<'_>,
    context: &Context<'_>,
    written: Node,
) -> Result<Option<Node>, Problems> {
    let Some(lifting) = lifting(context).filter(|lifting| lifting.form.differs()) else {
        return Ok(None);
    };
    if !lifting.was_sent && !looks_lowered(document, context, written, lifting.form) {
        return Ok(None);
    }
    match lift::lift(document, written, lifting) {
        Ok(lifted) => {
            refuse_conflict(context, lifted.conflict.as_ref())?;
            if !lifting.was_sent && document.equal(lifted.node, written) {
                return Ok(None);
            }
            Ok(Some(lifted.node))
        }
        Err((path, error)) if lifting.was_sent => Err(Problems::one(explain::problem(
            context,
            path,
            &error.to_string(),
        ))),
        Err(_) => Ok(None),
    }
}

fn lifting<'c>(context: &Context<'c>) -> Option<Lifting<'c>> {
    Some(Lifting {
        form: context.form?,
        was_sent: context.asked.sent != Sent::Unknown,
        max_depth: context.max_depth(),
    })
}

/// Whether a reply that may be in either form is worth lifting: it has a key of the lowered form,
/// or is invalid as it stands.
fn looks_lowered(
    document: &Document<'_>,
    context: &Context<'_>,
    written: Node,
    form: &Form,
) -> bool {
    if let Some((key, _)) = document.only_member(written)
        && form.wrapper == Some(key)
    {
        return true;
    }
    if !form.has_carriers {
        return false;
    }
    let reply = document.source().as_bytes();
    let mut keys = [ENTRIES, JSON_TEXT, NO_VALUE].into_iter();
    keys.any(|key| memchr::memmem::find(reply, key.as_bytes()).is_some())
        || !context.is_valid(document, written)
}

pub(super) fn coerce(document: &mut Document<'_>, context: &Context<'_>, node: Node) -> Reading {
    // Most answers are right. If the type is made of plain structs, deserializing shows whether it
    // ignores a key, so coercion can wait until then.
    if context.shapes.has_only_plain_types
        && !document.has_comments()
        && context.is_valid(document, node)
    {
        return Reading {
            node,
            repairs: Vec::new(),
            lowered: None,
            is_uncoerced: true,
            may_lose_data: false,
        };
    }
    coerce_now(document, context, node)
}

/// Coerces a reading for which [`coerce`] skipped that.
pub(super) fn coerce_if_skipped(
    document: &mut Document<'_>,
    context: &Context<'_>,
    reading: &mut Reading,
) {
    if !reading.is_uncoerced {
        return;
    }
    let coerced = coerce_now(document, context, reading.node);
    reading.node = coerced.node;
    reading.repairs.extend(coerced.repairs);
    reading.is_uncoerced = false;
    reading.may_lose_data = coerced.may_lose_data;
}

fn coerce_now(document: &mut Document<'_>, context: &Context<'_>, node: Node) -> Reading {
    let is_enabled = context.asked.parsing.coerce;
    // The shapes only approximate a schema that was written by hand, so they must not convert
    // anything in a value that it passes.
    let is_valid = !context.shapes.is_typed && context.is_valid(document, node);
    let writes_every_field = context
        .form
        .is_some_and(|form| !form.features.optional_fields);
    let nulls = if is_valid {
        Nulls::Kept
    } else if writes_every_field && context.sent_form().is_some() {
        Nulls::AskedFor
    } else if writes_every_field || is_enabled {
        Nulls::Repaired
    } else {
        Nulls::Kept
    };
    let permissions = Permissions {
        respell: is_enabled,
        convert: is_enabled && !is_valid,
        drop_keys: true,
        nulls,
    };
    let coerced = coerce::coerce(document, context, node, permissions);
    Reading {
        node: coerced.node,
        repairs: coerced.repairs,
        lowered: None,
        is_uncoerced: false,
        may_lose_data: coerced.may_lose_data || document.has_comments(),
    }
}

/// Checks the reading against the whole schema, and against the rule that nothing is lost.
pub(super) fn check(
    document: &Document<'_>,
    context: &Context<'_>,
    reading: &Reading,
) -> Result<(), Problems> {
    let is_valid = context.is_valid(document, reading.node);
    if is_valid && !reading.may_lose_data {
        return Ok(());
    }
    // Where the shapes are stricter than a hand-written schema, the schema decides.
    let wanted = if is_valid && !context.shapes.is_typed {
        Wanted::Losses
    } else {
        Wanted::All
    };
    let mut matcher = Matcher::new(context.shapes, Strictness::Schema);
    let flaws = matcher.flaws(
        document,
        reading.node,
        context.shapes.root,
        wanted,
        context.most_problems,
    );
    if flaws.total == 0 && is_valid {
        return serde_cost::check(document, context.shapes, reading.node);
    }
    if doubt::is_an_echo(document, context, reading.node) {
        return Err(Problems::whole(wording::ECHO));
    }
    if flaws.total > 0 {
        return Err(explain::flaws(document, context, flaws));
    }
    let rules = context.validator.broken_rules(document, reading.node);
    Err(explain::broken_rules(document, context, rules))
}

/// Fails if a comment may stand for data, as in `{"name": "Ada" /* other fields */}`.
pub(super) fn refuse_comments(
    document: &Document<'_>,
    context: &Context<'_>,
    reading: &Reading,
) -> Result<(), Problems> {
    if !document.has_comments() {
        return Ok(());
    }
    let mut matcher = Matcher::new(context.shapes, Strictness::Schema);
    let flaws = matcher.flaws(
        document,
        reading.node,
        context.shapes.root,
        Wanted::Comments,
        context.most_problems,
    );
    if flaws.total > 0 {
        return Err(explain::flaws(document, context, flaws));
    }
    Ok(())
}

/// The problems of a reading as the model is told them: few, and with paths in the form that it
/// wrote.
pub(super) fn as_correction(
    document: &Document<'_>,
    context: &Context<'_>,
    reading: &Reading,
    problems: Problems,
) -> Problems {
    if problems.is_setup_mistake() {
        return problems;
    }
    let as_written = problems.iter().cloned().map(|mut problem| {
        if let (Some(written), Some(lifting)) = (reading.lowered, lifting(context)) {
            problem.path = lift::path_as_written(document, written, lifting, &problem.path);
        }
        missing_wrapper(context, reading, &problem).unwrap_or(problem)
    });
    Problems::capped(as_written, problems.len() + problems.omitted())
}

/// A model that was asked for `{"value": [..]}` and wrote `{"names": [..]}` lacks a key, not a
/// list.
fn missing_wrapper(context: &Context<'_>, reading: &Reading, problem: &Problem) -> Option<Problem> {
    let wrapper = context.sent_form()?.wrapper?;
    let shapes = context.shapes;
    let takes_objects = shapes.can_be(shapes.root, |kind| kind.as_object().is_some());
    let is_at_the_root = problem.path.segments().is_empty();
    if !is_at_the_root || takes_objects || !matches!(reading.node, Node::Object(_)) {
        return None;
    }
    let path = Path(vec![Segment::Key(wrapper.into())]);
    Some(explain::problem(
        context,
        path,
        &wording::missing(&context.describe_the_answer()),
    ))
}
