//! Which of the values in a reply is the answer, if exactly one is.

use super::pipeline::{Pipeline, Reading};
use super::{bare, call, explain, lines};
use crate::json::{
    Broken, CALL_TAGS, Candidate, Container, Document, Found, Node, Path, Place, Repair,
    RepairKind, called_tools, clip, enclosing_tags, has_argument_elements, is_only_markup,
    is_space,
};
use crate::schema::shape::{Kind, fold};
use crate::schema::{Problem, Problems, wording};

/// Each value beside the answer is checked too, in case it fits. Past this many, one surely does.
const MOST_RIVALS: usize = 1000;

/// Markup that only lays text out, and the token `</s>` that ends a model's turn.
const LAYOUT_TAGS: [&str; 4] = ["pre", "code", "p", "s"];

pub(super) fn answer(
    document: &mut Document<'_>,
    pipeline: &Pipeline<'_>,
) -> Result<Reading, Problems> {
    let text = document.source();
    let (length, most) = (text.len(), pipeline.asked.parsing.max_bytes);
    if length > most {
        return Err(Problems::whole(format!(
            "the reply has {length} bytes, over the limit of {most}"
        )));
    }
    // Brackets and tags inside a string are only text.
    if text.trim_start_matches(is_space).starts_with('"')
        && let Ok(string) = Candidate::read(document, text, 0)
    {
        return pipeline.read(document, &string);
    }

    let mut found = Found::scan(document, pipeline.max_depth());
    let mut reading = match bare::answer(document, pipeline, &found) {
        Some(reading) => reading?,
        None => among_candidates(document, pipeline, &mut found)?,
    };
    if found.body_start > 0 {
        reading
            .repairs
            .insert(0, Repair::at_root(RepairKind::Reasoning));
    }
    Ok(reading)
}

fn among_candidates(
    document: &mut Document<'_>,
    pipeline: &Pipeline<'_>,
    found: &mut Found,
) -> Result<Reading, Problems> {
    if let Some(broken) = found.broken.iter().find(|broken| broken.spoils_the_reply()) {
        return Err(unreadable(document, pipeline, broken));
    }
    if let Some(list) = lines::as_a_list(document, pipeline.shapes, &mut found.candidates) {
        found.candidates = vec![list];
    }
    if found.candidates.len() > MOST_RIVALS || found.has_second_thoughts {
        return Err(Problems::whole(wording::SEVERAL));
    }
    let Some(answer) = choose(document, pipeline, found) else {
        return Err(why_none(document, pipeline, found));
    };

    let text = document.source();
    let before = &text[found.body_start..answer.range.start];
    let after = &text[answer.range.end..];
    let surroundings = surroundings(before, after);
    if surroundings.is_some() {
        check_calls(pipeline, [before, after])?;
        check_tags(pipeline, before, after)?;
    }

    let mut reading = pipeline.read(document, answer)?;
    // `I cannot say. Source: [1]` is no list of strings.
    if surroundings == Some(RepairKind::SurroundingText)
        && is_a_coerced_citation(document, answer, &reading)
    {
        return Err(Problems::whole(wording::ONLY_QUOTED));
    }
    if surroundings.is_some() && has_a_scalar_rival(document, pipeline, [before, after]) {
        return Err(Problems::whole(wording::SEVERAL));
    }
    let is_gathered = reading.repairs.iter().any(|repair| {
        matches!(repair.kind, RepairKind::ItemToList | RepairKind::JsonLines)
            && repair.path.segments().is_empty()
    });
    // Nothing marks the end of such a list, so `...` or `and 40 more` may follow it in any words.
    if is_gathered
        && (found.candidates.len() > 1 || !found.broken.is_empty() || !is_only_markup(after))
    {
        return Err(Problems::whole(wording::NOT_ONE_LIST));
    }
    if let Some(broken) = found
        .broken
        .iter()
        .find(|broken| is_a_broken_rival(broken, answer))
    {
        return Err(unreadable(document, pipeline, broken));
    }
    if check_rivals(document, pipeline, found, answer, &reading)? {
        reading
            .repairs
            .push(Repair::at_root(RepairKind::RepeatedAnswer));
    }
    if let Some(kind) = surroundings {
        reading.repairs.insert(0, Repair::at_root(kind));
    }
    Ok(reading)
}

/// Of the values that stand where an answer does, the first that fits, or else the longest.
fn choose<'f>(
    document: &mut Document<'_>,
    pipeline: &Pipeline<'_>,
    found: &'f Found,
) -> Option<&'f Candidate> {
    let apart = found
        .candidates
        .iter()
        .filter(|candidate| candidate.place == Place::Apart);
    if found.ends_in_reasoning {
        return None;
    }
    if apart.clone().count() > 1 {
        for candidate in apart.clone() {
            if fits(document, pipeline, candidate) {
                return Some(candidate);
            }
        }
    }
    apart.max_by_key(|candidate| candidate.range.len())
}

fn fits(document: &mut Document<'_>, pipeline: &Pipeline<'_>, candidate: &Candidate) -> bool {
    let Ok(reading) = pipeline.read(document, candidate) else {
        return false;
    };
    !is_a_coerced_citation(document, candidate, &reading)
        && pipeline.check(document, &reading).is_ok()
}

/// The citation `[4]` makes a list of strings, or a number, if it is coerced.
fn is_a_coerced_citation(
    document: &Document<'_>,
    candidate: &Candidate,
    reading: &Reading,
) -> bool {
    candidate.could_be_a_citation(document) && !document.equal(reading.node, candidate.node)
}

/// Whether a line of the prose is an answer too, as `null` is after `Sorry, I mean:`.
fn has_a_scalar_rival(
    document: &mut Document<'_>,
    pipeline: &Pipeline<'_>,
    prose: [&str; 2],
) -> bool {
    let shapes = pipeline.shapes;
    if !shapes.can_be(shapes.root, |kind| {
        !matches!(kind, Kind::Object(_) | Kind::List(_))
    }) {
        return false;
    }
    prose.into_iter().flat_map(str::lines).any(|line| {
        Candidate::read(document, line, 0).is_ok_and(|scalar| fits(document, pipeline, &scalar))
    })
}

/// Fails if another value may be the answer as well. Tells whether the answer is given again.
fn check_rivals(
    document: &mut Document<'_>,
    pipeline: &Pipeline<'_>,
    found: &Found,
    answer: &Candidate,
    reading: &Reading,
) -> Result<bool, Problems> {
    let mut is_repeated = false;
    for other in found
        .candidates
        .iter()
        .filter(|other| other.range != answer.range)
    {
        if pipeline
            .read(document, other)
            .is_ok_and(|other| document.equal(other.node, reading.node))
        {
            is_repeated = true;
            continue;
        }
        let is_a_rival = match other.place {
            // `Result:\n{"error": "no contact found"}` is the answer, though it does not fit.
            Place::Apart => {
                container(other.node) == container(answer.node)
                    || container(other.node) == container(reading.node)
                    || holds_an_object(document, other.node)
            }
            // `Actually {"name": null}` takes back what came before it.
            Place::Quoted => {
                other.range.start > answer.range.start
                    && share_a_key(document, other.node, reading.node)
            }
        };
        if is_a_rival || fits(document, pipeline, other) {
            return Err(Problems::whole(wording::SEVERAL));
        }
    }
    Ok(is_repeated)
}

/// Broken JSON inside a sentence before the answer is a template: `The form is {"kind": <kind>}`.
fn is_a_broken_rival(broken: &Broken, answer: &Candidate) -> bool {
    let is_apart = broken.place == Place::Apart;
    is_apart
        || (Some(broken.container) == container(answer.node) && broken.start > answer.range.start)
}

fn container(node: Node) -> Option<Container> {
    match node {
        Node::Object(_) => Some(Container::Object),
        Node::List(_) => Some(Container::List),
        _ => None,
    }
}

fn holds_an_object(document: &Document<'_>, node: Node) -> bool {
    match node {
        Node::List(items) => document
            .nodes(items)
            .iter()
            .any(|item| matches!(item, Node::Object(_))),
        _ => matches!(node, Node::Object(_)),
    }
}

fn share_a_key(document: &Document<'_>, other: Node, answer: Node) -> bool {
    let Node::Object(members) = other else {
        return false;
    };
    // A few keys tell enough, and keep the time linear.
    let mut keys = document.members(members).take(16);
    keys.any(|(key, _)| document.member(answer, key).is_some())
}

/// Fails if the prose calls a tool in any other way than the answer tool with JSON.
fn check_calls(pipeline: &Pipeline<'_>, prose: [&str; 2]) -> Result<(), Problems> {
    for name in prose.into_iter().flat_map(called_tools) {
        if !pipeline.names.may_be_the_answer_tool(name) {
            return Err(call::another_call(name));
        }
    }
    // In `<parameter name="children">[{"name": "docs"}]`, the JSON is only one of the arguments.
    if prose.into_iter().any(has_argument_elements) {
        return Err(Problems::whole(wording::CALL_AS_ELEMENTS));
    }
    Ok(())
}

/// Fails if the value lies in an element whose name means something, such as `<example>`.
fn check_tags(pipeline: &Pipeline<'_>, before: &str, after: &str) -> Result<(), Problems> {
    for tag in enclosing_tags(before, after) {
        let name = fold(tag);
        let is_known = CALL_TAGS
            .iter()
            .chain(&LAYOUT_TAGS)
            .any(|known| fold(known) == name);
        if !is_known && !pipeline.names.is_neutral(tag, pipeline.shapes.root) {
            let message = format!(
                "found JSON inside <{}>, expected the answer alone",
                clip(tag, 40)
            );
            let summary = "found JSON only inside a tag";
            return Err(Problems::one(Problem::new(
                Path::default(),
                &message,
                summary,
            )));
        }
    }
    Ok(())
}

/// What to say when no value stands where an answer does.
fn why_none(document: &Document<'_>, pipeline: &Pipeline<'_>, found: &Found) -> Problems {
    if let Err(call) = check_calls(pipeline, [&document.source()[found.body_start..], ""]) {
        return call;
    }
    if let Some(broken) = found.broken.first() {
        return unreadable(document, pipeline, broken);
    }
    if !found.candidates.is_empty() && !found.ends_in_reasoning {
        return Problems::whole(wording::ONLY_QUOTED);
    }
    if let Some(broken) = &found.false_start {
        return unreadable(document, pipeline, broken);
    }
    let has_reasoning = found.body_start > 0 || found.ends_in_reasoning;
    let outside = if has_reasoning {
        " after the reasoning"
    } else {
        ""
    };
    Problems::whole(format!(
        "found no JSON{outside}, expected {}",
        pipeline.describe_the_answer()
    ))
}

fn unreadable(document: &Document<'_>, pipeline: &Pipeline<'_>, broken: &Broken) -> Problems {
    let wanted = broken.fault.explain(pipeline.max_depth());
    let problem = match broken.fault.excerpt(document.source()) {
        Some(excerpt) => {
            let message = format!("invalid JSON at {excerpt:?}; {wanted}");
            explain::quoting(
                pipeline,
                broken.path.clone(),
                &message,
                &format!("invalid JSON; {wanted}"),
            )
        }
        None => explain::problem(pipeline, broken.path.clone(), &wanted),
    };
    Problems::one(problem)
}

/// What the text before and after the answer amounts to.
fn surroundings(before: &str, after: &str) -> Option<RepairKind> {
    let around = [before, after];
    if around.iter().all(|text| text.trim_ascii().is_empty()) {
        None
    } else if around.iter().any(|text| text.contains("```")) {
        Some(RepairKind::Fence)
    } else if around.iter().all(|text| text.chars().all(is_space)) {
        Some(RepairKind::OddCharacter)
    } else {
        Some(RepairKind::SurroundingText)
    }
}
