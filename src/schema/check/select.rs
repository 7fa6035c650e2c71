//! Which of the values in a reply is the answer, if exactly one is.
//!
//! A *rival* is another value that may be the answer as well. A reply with a rival is refused.

use super::context::Context;
use super::reading::Reading;
use super::{bare, call, explain, json_lines, pipeline};
use crate::json::wording::syntax_error;
use crate::json::{
    Broken, CALL_TAGS, Candidate, Container, Document, Found, Node, Path, Place, Repair,
    RepairKind, called_tools, enclosing_tags, has_argument_elements, has_fence, is_only_markup,
    is_space,
};
use crate::schema::shape::{Kind, fold};
use crate::schema::{Problem, Problems, wording};

/// Each value of a reply is checked in case it is a second answer. A reply with more is refused
/// unread.
const MOST_CANDIDATES: usize = 1000;

/// Markup that only lays text out, and the token `</s>` that ends a model's turn.
const LAYOUT_TAGS: [&str; 4] = ["pre", "code", "p", "s"];

pub(super) fn answer(
    document: &mut Document<'_>,
    context: &Context<'_>,
) -> Result<Reading, Problems> {
    let length = document.source().len();
    let max_bytes = context.asked.parsing.max_bytes;
    if length > max_bytes {
        return Err(Problems::whole(wording::too_long(length, max_bytes)));
    }
    if let Some(candidate) = whole_reply(document, context) {
        return pipeline::read(document, context, &candidate);
    }

    let mut found = Found::scan(document, context.max_depth());
    let mut reading = match bare::answer(document, context, &found) {
        Some(reading) => reading?,
        None => among_candidates(document, context, &mut found)?,
    };
    if found.body_start > 0 {
        reading
            .repairs
            .insert(0, Repair::at_root(RepairKind::Reasoning));
    }
    Ok(reading)
}

/// The value of a reply that has nothing else, as most replies do.
fn whole_reply(document: &mut Document<'_>, context: &Context<'_>) -> Option<Candidate> {
    let text = document.source();
    match text.trim_ascii().as_bytes() {
        [b'{', .., b'}'] | [b'[', .., b']'] => {
            document.reserve_for(text);
            Candidate::read(document, text, context.max_depth()).ok()
        }
        // This must come before any search, since brackets and tags inside a string are only text.
        _ if text.trim_start_matches(is_space).starts_with('"') => {
            Candidate::read_scalar(document, text)
        }
        _ => None,
    }
}

fn among_candidates(
    document: &mut Document<'_>,
    context: &Context<'_>,
    found: &mut Found,
) -> Result<Reading, Problems> {
    if let Some(broken) = found.broken.iter().find(|broken| broken.is_fatal()) {
        return Err(unreadable(document, context, broken));
    }
    if let Some(list) = json_lines::as_a_list(document, context.shapes, &mut found.candidates) {
        found.candidates = vec![list];
    }
    if found.candidates.len() > MOST_CANDIDATES || found.has_json_in_later_reasoning {
        return Err(Problems::whole(wording::SEVERAL));
    }
    let Some(answer) = choose(document, context, found) else {
        return Err(why_none(document, context, found));
    };

    let text = document.source();
    let before = &text[found.body_start..answer.range.start];
    let after = &text[answer.range.end..];
    let surroundings = surroundings(before, after);
    check_calls(context, &[before, after])?;
    check_tags(context, before, after)?;

    let mut reading = pipeline::read(document, context, answer)?;
    // `I cannot say. Source: [1]` is no list of strings.
    if surroundings == Some(RepairKind::SurroundingText)
        && is_a_coerced_citation(document, answer, &reading)
    {
        return Err(Problems::whole(wording::ONLY_QUOTED));
    }
    if has_a_scalar_rival(document, context, [before, after]) {
        return Err(Problems::whole(wording::SEVERAL));
    }
    // Without brackets, nothing marks the end of a list, so `...` or `and 40 more` may follow in
    // any words.
    let has_more = found.candidates.len() > 1 || !found.broken.is_empty() || !is_only_markup(after);
    if has_more && is_a_list_without_brackets(&reading) {
        return Err(Problems::whole(wording::NOT_ONE_LIST));
    }
    if let Some(broken) = found
        .broken
        .iter()
        .find(|broken| is_a_broken_rival(broken, answer))
    {
        return Err(unreadable(document, context, broken));
    }

    let repeats = count_repeats(document, context, found, answer, &reading)?;
    if repeats > 0 {
        reading
            .repairs
            .push(Repair::at_root(RepairKind::RepeatedAnswer));
    }
    if let Some(kind) = surroundings {
        reading.repairs.insert(0, Repair::at_root(kind));
    }
    Ok(reading)
}

/// Whether the answer is a list that was made of JSON Lines, or of one object.
fn is_a_list_without_brackets(reading: &Reading) -> bool {
    reading.repairs.iter().any(|repair| {
        matches!(repair.kind, RepairKind::ItemToList | RepairKind::JsonLines)
            && repair.path.segments().is_empty()
    })
}

/// Of the values that stand where an answer does, the first that fits, or else the longest.
fn choose<'f>(
    document: &mut Document<'_>,
    context: &Context<'_>,
    found: &'f Found,
) -> Option<&'f Candidate> {
    if found.ends_in_reasoning {
        return None;
    }
    let standalone = found
        .candidates
        .iter()
        .filter(|candidate| candidate.place == Place::Standalone);
    if standalone.clone().count() > 1 {
        for candidate in standalone.clone() {
            if fits(document, context, candidate) {
                return Some(candidate);
            }
        }
    }
    standalone.max_by_key(|candidate| candidate.range.len())
}

fn fits(document: &mut Document<'_>, context: &Context<'_>, candidate: &Candidate) -> bool {
    let Ok(reading) = pipeline::read(document, context, candidate) else {
        return false;
    };
    !is_a_coerced_citation(document, candidate, &reading)
        && pipeline::check(document, context, &reading).is_ok()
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
    context: &Context<'_>,
    prose: [&str; 2],
) -> bool {
    let shapes = context.shapes;
    let can_be_a_scalar = shapes.can_be(shapes.root, |kind| {
        !matches!(kind, Kind::Object(_) | Kind::List(_))
    });
    if !can_be_a_scalar {
        return false;
    }
    for line in prose.into_iter().flat_map(str::lines) {
        if let Some(scalar) = Candidate::read_scalar(document, line)
            && fits(document, context, &scalar)
        {
            return true;
        }
    }
    false
}

/// How many other values equal the answer. Fails if one that does not is a rival.
fn count_repeats(
    document: &mut Document<'_>,
    context: &Context<'_>,
    found: &Found,
    answer: &Candidate,
    reading: &Reading,
) -> Result<usize, Problems> {
    let mut repeats = 0;
    for other in &found.candidates {
        if other.range == answer.range {
            continue;
        }
        if let Ok(other) = pipeline::read(document, context, other)
            && document.equal(other.node, reading.node)
        {
            repeats += 1;
        } else if looks_like_an_answer(document, other, answer, reading)
            || fits(document, context, other)
        {
            return Err(Problems::whole(wording::SEVERAL));
        }
    }
    Ok(repeats)
}

/// Whether the `other` value is a rival even if it does not fit the schema.
fn looks_like_an_answer(
    document: &Document<'_>,
    other: &Candidate,
    answer: &Candidate,
    reading: &Reading,
) -> bool {
    match other.place {
        // `Result:\n{"error": "no contact found"}` is the answer, though it does not fit.
        Place::Standalone => {
            container(other.node) == container(answer.node)
                || container(other.node) == container(reading.node)
                || holds_an_object(document, other.node)
        }
        // `Actually {"name": null}` takes back what came before it.
        Place::InSentence => {
            other.range.start > answer.range.start
                && share_a_key(document, other.node, reading.node)
        }
    }
}

/// Broken JSON may be a corrected answer, as in `{..} or rather {"kind": hen}`. Inside a sentence
/// before the answer it is only a template: `The form is {"kind": <kind>}`.
fn is_a_broken_rival(broken: &Broken, answer: &Candidate) -> bool {
    broken.place == Place::Standalone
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
fn check_calls(context: &Context<'_>, prose: &[&str]) -> Result<(), Problems> {
    for name in prose.iter().flat_map(|text| called_tools(text)) {
        if !context.names.is_the_answer_tool(name) {
            return Err(call::another_call(name));
        }
    }
    // In `<parameter name="children">[{"name": "docs"}]`, the JSON is only one of the arguments.
    if prose.iter().any(|text| has_argument_elements(text)) {
        return Err(Problems::whole(wording::CALL_AS_ELEMENTS));
    }
    Ok(())
}

/// Fails if the value lies in an element whose name means something, such as `<example>`.
fn check_tags(context: &Context<'_>, before: &str, after: &str) -> Result<(), Problems> {
    for tag in enclosing_tags(before, after) {
        let name = fold(tag);
        let is_known = CALL_TAGS
            .iter()
            .chain(&LAYOUT_TAGS)
            .any(|known| fold(known) == name);
        if !is_known && !context.names.is_neutral(tag, context.shapes.root) {
            let message = wording::inside_tag(tag);
            return Err(Problems::one(Problem::new(
                Path::default(),
                &message,
                wording::INSIDE_A_TAG,
            )));
        }
    }
    Ok(())
}

/// What to say when no value stands where an answer does.
fn why_none(document: &Document<'_>, context: &Context<'_>, found: &Found) -> Problems {
    if let Err(call) = check_calls(context, &[&document.source()[found.body_start..]]) {
        return call;
    }
    if let Some(broken) = found.broken.first() {
        return unreadable(document, context, broken);
    }
    if !found.candidates.is_empty() && !found.ends_in_reasoning {
        return Problems::whole(wording::ONLY_QUOTED);
    }
    if let Some(broken) = &found.false_start {
        return unreadable(document, context, broken);
    }
    let has_reasoning = found.body_start > 0 || found.ends_in_reasoning;
    Problems::whole(wording::no_json(
        has_reasoning,
        &context.describe_the_answer(),
    ))
}

fn unreadable(document: &Document<'_>, context: &Context<'_>, broken: &Broken) -> Problems {
    let path = broken.path.clone();
    let wanted = syntax_error(broken.error.kind, context.max_depth());
    let Some(excerpt) = broken.error.excerpt(document.source()) else {
        return Problems::one(explain::problem(context, path, &wanted));
    };
    let message = wording::invalid_json(Some(&excerpt), &wanted);
    let summary = wording::invalid_json(None, &wanted);
    Problems::one(explain::quoting(context, path, &message, &summary))
}

/// The repair to report for leaving out the text before and after the answer.
fn surroundings(before: &str, after: &str) -> Option<RepairKind> {
    let around = [before, after];
    if around.iter().all(|text| text.trim_ascii().is_empty()) {
        None
    } else if around.iter().any(|text| has_fence(text)) {
        Some(RepairKind::Fence)
    } else if around.iter().all(|text| text.chars().all(is_space)) {
        Some(RepairKind::OddCharacter)
    } else {
        Some(RepairKind::SurroundingText)
    }
}
