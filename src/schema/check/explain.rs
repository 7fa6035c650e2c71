//! Puts what is wrong into words: in full for the model, and without its text for logs.

use serde_json::Value;

use super::matcher::{Flaw, Flaws};
use super::pipeline::Pipeline;
use crate::json::{Document, Node, Path, Refusal, RefusalKind, Segment};
use crate::schema::lower::is_our_key;
use crate::schema::shape::{Id, is_typo};
use crate::schema::validator::BrokenRule;
use crate::schema::{Problem, Problems, wording};

/// A problem whose message quotes nothing of the reply.
pub(super) fn problem(pipeline: &Pipeline<'_>, path: Path, message: &str) -> Problem {
    quoting(pipeline, path, message, message)
}

/// A problem whose `message` quotes the reply, and whose `summary` does not.
pub(super) fn quoting(
    pipeline: &Pipeline<'_>,
    path: Path,
    message: &str,
    summary: &str,
) -> Problem {
    if path.segments().is_empty() {
        return Problem::new(path, message, summary);
    }
    // The keys of a map are the model's own words.
    let segments = path.segments().iter().map(|segment| match segment {
        Segment::Key(key) if !pipeline.shapes.declares(key) && !is_our_key(key) => {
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
    pipeline: &Pipeline<'_>,
    path: Path,
    node: Node,
    wanted: &str,
) -> Problem {
    let message = format!(
        "found {}, expected {wanted}",
        wording::found(document, node)
    );
    quoting(pipeline, path, &message, &format!("expected {wanted}"))
}

pub(super) fn flaws(document: &Document<'_>, pipeline: &Pipeline<'_>, flaws: Flaws) -> Problems {
    let listed = flaws.listed.into_iter();
    let problems = listed.map(|(path, flaw)| self::flaw(document, pipeline, path, flaw));
    Problems::first_of(problems.collect(), flaws.total)
}

pub(super) fn flaw(
    document: &Document<'_>,
    pipeline: &Pipeline<'_>,
    mut path: Path,
    flaw: Flaw,
) -> Problem {
    let shapes = pipeline.shapes;
    let describe = |id, written| wording::describe(shapes, pipeline.sent_form(), id, written);
    match flaw {
        Flaw::Mismatch(node, id) => {
            let wanted = describe(id, document.string(node));
            let message = format!(
                "found {}, expected {wanted}",
                wording::found(document, node)
            );
            quoting(
                pipeline,
                path,
                &message,
                &format!("expected {}", describe(id, "")),
            )
        }
        Flaw::Rule(node, id) => {
            let rules = shapes[id].rules.validator();
            match rules.and_then(|rules| rules.broken_rules(document, node).into_iter().next()) {
                Some(rule) => broken_rule(document, pipeline, path, rule),
                None => problem(pipeline, path, wording::TOO_INTRICATE),
            }
        }
        Flaw::Missing(id, position) => {
            let field = &shapes[id].kind.fields()[position];
            path.0.push(Segment::Key(field.name.clone()));
            problem(
                pipeline,
                path,
                &format!("missing, expected {}", describe(field.shape, "")),
            )
        }
        Flaw::UndeclaredKey(key, id) => {
            let key = document.string(key);
            path.0.push(Segment::Key(key.into()));
            problem(pipeline, path, &no_such_key(pipeline, key, id))
        }
        Flaw::Tag {
            object,
            union,
            branch,
        } => {
            let tagged = shapes[branch].kind.as_object();
            let name = tagged.map_or("", |tagged| &tagged.fields[tagged.tags[0]].name);
            let fields = shapes
                .leaves(union)
                .filter_map(|leaf| shapes[leaf].kind.as_object()?.field(name));
            let tags = fields.flat_map(|field| shapes.kind(field.shape).values());
            let wanted = wording::one_of(tags.collect(), "");
            path.0.push(Segment::Key(name.into()));
            match document.member(object, name) {
                Some(tag) => unexpected(document, pipeline, path, tag, &wanted),
                None => problem(pipeline, path, &format!("missing, expected {wanted}")),
            }
        }
        Flaw::Comment => problem(pipeline, path, wording::COMMENT),
        Flaw::OutOfRange(node) => unexpected(
            document,
            pipeline,
            path,
            node,
            "a number that is still in range as a float",
        ),
    }
}

pub(super) fn no_such_key(pipeline: &Pipeline<'_>, key: &str, id: Id) -> String {
    let fields = pipeline.shapes[id].kind.fields();
    match fields.iter().find(|field| is_typo(key, &field.name)) {
        Some(field) => format!(
            "there is no such key; did you mean {}?",
            Value::from(&*field.name)
        ),
        None => format!(
            "this key is not allowed; the allowed keys are {}",
            wording::names_of(fields)
        ),
    }
}

/// The problems of a value that fits its shapes, and yet breaks rules that only the validator knows.
pub(super) fn broken_rules(
    document: &Document<'_>,
    pipeline: &Pipeline<'_>,
    rules: Vec<BrokenRule>,
) -> Problems {
    if rules.is_empty() {
        return Problems::whole(wording::TOO_INTRICATE);
    }
    let problems = rules
        .into_iter()
        .map(|rule| broken_rule(document, pipeline, Path::default(), rule));
    Problems::all(problems.collect())
}

fn broken_rule(
    document: &Document<'_>,
    pipeline: &Pipeline<'_>,
    mut path: Path,
    rule: BrokenRule,
) -> Problem {
    path.0.extend(rule.path.0);
    // These name the keys that the model wrote, or are ordered by its text.
    if matches!(
        &*rule.keyword,
        "additionalProperties" | "unevaluatedProperties" | "enum"
    ) {
        let message = format!(
            "found {}, expected {}",
            wording::found(document, rule.node),
            rule.wanted
        );
        return quoting(
            pipeline,
            path,
            &message,
            &format!("breaks the schema's `{}` rule", rule.keyword),
        );
    }
    unexpected(document, pipeline, path, rule.node, &rule.wanted)
}

/// The problem of a value that its schema passes and its type does not.
pub(super) fn refusal(pipeline: &Pipeline<'_>, refusal: &Refusal) -> Problems {
    match refusal.kind() {
        RefusalKind::Unbufferable => Problems::setup_mistake(wording::UNBUFFERABLE),
        RefusalKind::MissingField(name) if !pipeline.shapes.declares(name) => {
            Problems::setup_mistake(wording::hidden_field(name))
        }
        _ => Problems::one(refused(pipeline, refusal.path(), &refusal.message())),
    }
}

/// A problem in a type's own words, which may quote anything.
pub(super) fn refused(pipeline: &Pipeline<'_>, path: Path, message: &str) -> Problem {
    // chrono's "premature end of input" does not say what would be right.
    let message = match format_at(pipeline, &path) {
        Some(wanted) => format!("{message}; expected {wanted}"),
        _ => message.into(),
    };
    quoting(pipeline, path, &message, "the type refuses this value")
}

/// What is wanted at this path, if that is a date or a time.
fn format_at(pipeline: &Pipeline<'_>, path: &Path) -> Option<String> {
    let shapes = pipeline.shapes;
    let mut id = shapes.root;
    for segment in path.segments() {
        id = shapes
            .leaves(id)
            .find_map(|leaf| shapes.child(leaf, segment))?;
    }
    let mut formats = shapes
        .leaves(id)
        .filter_map(|leaf| shapes[leaf].rules.simple.get("format")?.as_str());
    let has_a_format = formats.any(|format| format.contains("date") || format.contains("time"));
    has_a_format.then(|| wording::describe(shapes, None, id, ""))
}
