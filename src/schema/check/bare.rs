//! A reply that is a lone string, number or label.

use super::pipeline::{Pipeline, Reading};
use crate::json::{Candidate, Document, Found, Node, Place, Repair, RepairKind, bare};
use crate::schema::shape::{Kind, Shapes};
use crate::schema::{Problems, wording};

/// `Label: spam` announces its answer as well as `Answer: spam` does.
const ANNOUNCEMENTS: [&str; 3] = ["label", "category", "classification"];

/// The reply's reading, or `None` if the reply is not such a one.
pub(super) fn answer(
    document: &mut Document<'_>,
    pipeline: &Pipeline<'_>,
    found: &Found,
) -> Option<Result<Reading, Problems>> {
    let reply = document.source();
    // Brackets may still lie inside a quoted string.
    let has_unquoted_brackets = found
        .candidates
        .first()
        .is_some_and(|first| !reply[found.body_start..first.range.start].contains('"'));
    if has_unquoted_brackets || !found.broken.is_empty() || found.ends_in_reasoning {
        return None;
    }
    let (text, wrapping) = bare(&reply[found.body_start..], |name| {
        pipeline.names.is_neutral(name, pipeline.shapes.root)
            || ANNOUNCEMENTS
                .iter()
                .any(|known| name.eq_ignore_ascii_case(known))
    });

    let read = |document: &mut Document<'_>, mut candidate: Candidate| {
        candidate.repairs.splice(..0, wrapping.map(Repair::at_root));
        pipeline.read(document, &candidate)
    };
    let as_json = as_json(document, text).map(|candidate| read(document, candidate));
    // `U.S.A.` keeps its full stop if it fits with it. `Calm.` does not.
    let labels = [Some(text), text.strip_suffix('.')].into_iter().flatten();
    let mut as_label = None;
    for label in labels.filter(|label| could_be_a_label(pipeline.shapes, label)) {
        let candidate = label_candidate(document, label);
        as_label = read(document, candidate)
            .ok()
            .filter(|reading| pipeline.check(document, reading).is_ok());
        if as_label.is_some() {
            break;
        }
    }
    match (as_json, as_label) {
        (Some(Ok(json)), Some(label)) if pipeline.check(document, &json).is_ok() => {
            // `None` may be null, or a label of that name.
            let is_ambiguous =
                json.node == Node::Null && matches!(label.node, Node::String(_)) && text != "null";
            Some(if is_ambiguous {
                Err(Problems::whole(wording::SEVERAL))
            } else {
                Ok(json)
            })
        }
        (_, Some(label)) => Some(Ok(label)),
        // Prose that turns out to be no label is not worth quoting back.
        (as_json, None) => as_json,
    }
}

fn as_json(document: &mut Document<'_>, text: &str) -> Option<Candidate> {
    let (json, repair) = match text.strip_suffix('.') {
        Some(sentence) => (sentence.into(), Some(RepairKind::SurroundingText)),
        // `{\"a\": 1}` was escaped for a string, and then written without the quotes.
        None if text.starts_with(['{', '[']) && text.contains("\\\"") => {
            (format!("\"{text}\""), Some(RepairKind::Escape))
        }
        None => (text.to_owned(), None),
    };
    let mut candidate = Candidate::read(document, &json, 0).ok()?;
    candidate.repairs.extend(repair.map(Repair::at_root));
    Some(candidate)
}

fn label_candidate(document: &mut Document<'_>, label: &str) -> Candidate {
    Candidate {
        node: Node::String(document.add_text(label)),
        range: 0..label.len(),
        place: Place::Apart,
        repairs: vec![Repair::at_root(RepairKind::BareValue)],
        conflict: None,
    }
}

/// Where any text would fit, a label cannot be told from a remark such as `Sorry, I cannot.`
fn could_be_a_label(shapes: &Shapes, text: &str) -> bool {
    if text.is_empty() || text.starts_with(['{', '[', '"']) {
        return false;
    }
    shapes
        .leaves(shapes.root)
        .all(|leaf| match shapes[leaf].kind {
            Kind::String => {
                let rules = &shapes[leaf].rules.simple;
                !text.contains(' ')
                    && (rules.contains_key("pattern") || rules.contains_key("format"))
            }
            Kind::Any | Kind::List(_) => false,
            _ => !shapes[leaf].is_inferred,
        })
}
