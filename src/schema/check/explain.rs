//! Puts what is wrong into words: in full for the model, and without its text for logs.

use serde_json::Value;

use super::context::Context;
use super::flaw::{Flaw, Flaws};
use crate::json::{Document, Node, Path, Segment, SerdeError, SerdeErrorKind};
use crate::schema::lower::is_our_key;
use crate::schema::shape::{Id, Kind, Shapes};
use crate::schema::validator::BrokenRule;
use crate::schema::{Problem, Problems, wording};

/// A problem whose message quotes nothing of the reply.
pub(super) fn problem(context: &Context<'_>, path: Path, message: &str) -> Problem {
    quoting(context, path, message, message)
}

/// A problem whose `message` quotes the reply, and whose `summary` does not.
pub(super) fn quoting(context: &Context<'_>, path: Path, message: &str, summary: &str) -> Problem {
    if path.segments().is_empty() {
        return Problem::new(path, message, summary);
    }
    // The keys of a map are the model's own words, so the summary shows `_` for them.
    let segments = path.segments().iter().map(|segment| match segment {
        Segment::Key(key) if !context.shapes.declares(key) && !is_our_key(key) => {
            Segment::Key("_".into())
        }
        _ => segment.clone(),
    });
    let summary = format!("{}: {summary}", segments.collect::<Path>());
    Problem::new(path, message, summary)
}

/// `found 2.5, expected an integer`.
pub(super) fn unexpected(
    document: &Document<'_>,
    context: &Context<'_>,
    path: Path,
    node: Node,
    wanted: &str,
) -> Problem {
    let message = wording::unexpected(document, node, wanted);
    quoting(context, path, &message, &wording::expected(wanted))
}

pub(super) fn flaws(document: &Document<'_>, context: &Context<'_>, flaws: Flaws) -> Problems {
    let listed = flaws.listed.into_iter();
    let problems = listed.map(|(path, flaw)| one_flaw(document, context, path, flaw));
    Problems::first_of(problems.collect(), flaws.total)
}

fn one_flaw(document: &Document<'_>, context: &Context<'_>, mut path: Path, flaw: Flaw) -> Problem {
    let shapes = context.shapes;
    let form = context.sent_form();
    match flaw {
        Flaw::Mismatch(node, id) => {
            // The allowed values are ordered by what the model wrote, which the summary must not
            // give away.
            let wanted = wording::describe(shapes, form, id, document.string(node));
            let message = wording::unexpected(document, node, &wanted);
            let summary = wording::expected(&wording::describe(shapes, form, id, ""));
            quoting(context, path, &message, &summary)
        }
        Flaw::Rule(node, id) => {
            if let Some(validator) = shapes[id].rules.validator()
                && let Some(rule) = validator.broken_rules(document, node).into_iter().next()
            {
                return broken_rule(document, context, path, rule);
            }
            problem(context, path, wording::TOO_INTRICATE)
        }
        Flaw::Missing(id, position) => {
            let field = &shapes[id].kind.fields()[position];
            path.0.push(Segment::Key(field.name.clone()));
            let wanted = wording::describe(shapes, form, field.shape, "");
            problem(context, path, &wording::missing(&wanted))
        }
        Flaw::UndeclaredKey(key, id) => {
            let key = document.string(key);
            path.0.push(Segment::Key(key.into()));
            problem(
                context,
                path,
                &wording::no_such_key(key, shapes[id].kind.fields()),
            )
        }
        Flaw::Tag {
            object,
            union,
            branch,
        } => {
            let name = match &shapes[branch].kind {
                Kind::Object(tagged) => &tagged.fields[tagged.tags[0]].name,
                _ => "",
            };
            path.0.push(Segment::Key(name.into()));
            let wanted = wording::one_of(tag_values(shapes, union, name), "");
            match document.member(object, name) {
                Some(tag) => unexpected(document, context, path, tag, &wanted),
                None => problem(context, path, &wording::missing(&wanted)),
            }
        }
        Flaw::Comment => problem(context, path, wording::COMMENT),
        Flaw::OutOfRange(node) => {
            unexpected(document, context, path, node, wording::FLOAT_IN_RANGE)
        }
    }
}

/// The values that the branches of a union allow for the field of this name.
fn tag_values<'s>(shapes: &'s Shapes, union: Id, name: &str) -> Vec<&'s Value> {
    let mut values = Vec::new();
    for leaf in shapes.leaves(union) {
        if let Kind::Object(object) = &shapes[leaf].kind
            && let Some(field) = object.field(name)
        {
            values.extend(shapes.kind(field.shape).values());
        }
    }
    values
}

/// The problems of a value that fits its shapes, and yet breaks rules that only the validator
/// knows.
pub(super) fn broken_rules(
    document: &Document<'_>,
    context: &Context<'_>,
    rules: Vec<BrokenRule>,
) -> Problems {
    if rules.is_empty() {
        return Problems::whole(wording::TOO_INTRICATE);
    }
    let problems = rules
        .into_iter()
        .map(|rule| broken_rule(document, context, Path::default(), rule));
    Problems::all(problems.collect())
}

fn broken_rule(
    document: &Document<'_>,
    context: &Context<'_>,
    mut path: Path,
    rule: BrokenRule,
) -> Problem {
    path.0.extend(rule.path.0);
    // What these rules want gives away the model's keys or text, so the summary names only the
    // rule.
    if matches!(
        &*rule.keyword,
        "additionalProperties" | "unevaluatedProperties" | "enum"
    ) {
        let message = wording::unexpected(document, rule.node, &rule.wanted);
        return quoting(
            context,
            path,
            &message,
            &wording::breaks_rule(&rule.keyword),
        );
    }
    unexpected(document, context, path, rule.node, &rule.wanted)
}

/// The problem of a value that its schema passes and its type does not.
pub(super) fn serde_error(context: &Context<'_>, error: &SerdeError) -> Problems {
    match error.kind() {
        SerdeErrorKind::Unbufferable => Problems::setup_mistake(wording::UNBUFFERABLE),
        SerdeErrorKind::MissingField(name) if !context.shapes.declares(name) => {
            Problems::setup_mistake(wording::hidden_field(name))
        }
        _ => Problems::one(refused_by_type(context, error.path(), &error.message())),
    }
}

/// A problem in a type's own words, which may quote anything.
pub(super) fn refused_by_type(context: &Context<'_>, path: Path, message: &str) -> Problem {
    // chrono's "premature end of input" does not say what would be right.
    let message = match expected_date_or_time(context, &path) {
        Some(wanted) => format!("{message}; {}", wording::expected(&wanted)),
        None => message.into(),
    };
    quoting(context, path, &message, wording::REFUSED_BY_TYPE)
}

/// What is wanted at this path, if that is a date or a time.
fn expected_date_or_time(context: &Context<'_>, path: &Path) -> Option<String> {
    let shapes = context.shapes;
    let mut id = shapes.root;
    for segment in path.segments() {
        id = shapes
            .leaves(id)
            .find_map(|leaf| shapes.child(leaf, segment))?;
    }
    let mut formats = shapes
        .leaves(id)
        .filter_map(|leaf| shapes[leaf].rules.simple.get("format")?.as_str());
    if !formats.any(|format| format.contains("date") || format.contains("time")) {
        return None;
    }
    Some(wording::describe(shapes, None, id, ""))
}
