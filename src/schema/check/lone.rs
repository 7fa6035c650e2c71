//! A reply that is a lone string, number or label.

use super::judge::{Judge, Passed};
use crate::json::{Candidate, Document, Found, Node, Repair, RepairKind, bare};
use crate::schema::Problems;
use crate::schema::shape::{Kind, Shapes};

/// The verdict on the reply, if it is such a one.
pub(super) fn verdict(
    document: &mut Document<'_>,
    judge: &mut Judge<'_>,
    candidates: &[Candidate],
    found: &Found,
) -> Option<Result<Passed, Problems>> {
    let (reply, shapes) = (document.source(), judge.terms.shapes);
    // Brackets may still lie inside a quoted string.
    let is_unquoted = |first: &Candidate| {
        !reply
            .get(found.body_start..first.place.start)
            .is_some_and(|before| before.contains('"'))
    };
    if !found.broken.is_empty()
        || found.ends_in_reasoning
        || candidates.first().is_some_and(is_unquoted)
    {
        return None;
    }
    let (text, wrapping) = bare(&reply[found.body_start..]);
    let start = text.as_ptr().addr() - reply.as_ptr().addr();
    if candidates.iter().any(|candidate| {
        candidate.place.start <= start || candidate.place.end >= start + text.len()
    }) {
        return None;
    }
    let mut judge_it = |document: &mut Document<'_>, mut reading: Candidate| {
        reading.repairs.splice(..0, wrapping.map(Repair::at_root));
        judge.judge(document, &mut reading)
    };
    let as_json = as_json(document, text).map(|reading| judge_it(document, reading));
    if let Some(Ok(_)) = as_json {
        return as_json;
    }
    // Prose that turns out to be no label is not worth quoting back.
    let labels = text
        .strip_suffix('.')
        .into_iter()
        .chain([text])
        .filter(|label| could_be_a_label(shapes, label));
    let mut as_labels = labels.map(|label| {
        let (node, repairs) = (
            Node::String(document.add_text(label)),
            vec![Repair::at_root(RepairKind::BareValue)],
        );
        judge_it(
            document,
            Candidate {
                node,
                place: start..start + label.len(),
                repairs,
                conflict: None,
            },
        )
    });
    as_labels.find(Result::is_ok).or(as_json)
}

fn as_json(document: &mut Document<'_>, text: &str) -> Option<Candidate> {
    let (json, repair) = match text.strip_suffix('.') {
        Some(sentence) => (sentence.into(), Some(RepairKind::SurroundingText)),
        // It was escaped for a string, and then written without the quotes.
        None if text.starts_with(['{', '[']) && text.contains("\\\"") => {
            (format!("\"{text}\""), Some(RepairKind::Escape))
        }
        None => (text.to_owned(), None),
    };
    let mut reading = Candidate::read(document, &json, 0).ok()?;
    reading.repairs.extend(repair.map(Repair::at_root));
    Some(reading)
}

/// Where any text would fit, a label cannot be told from a remark.
fn could_be_a_label(shapes: &Shapes, text: &str) -> bool {
    let is_choosy = |leaf| match shapes[leaf].kind {
        Kind::String => {
            !text.contains(' ')
                && ["pattern", "format"]
                    .iter()
                    .any(|rule| shapes[leaf].rules.simple.contains_key(*rule))
        }
        Kind::Any | Kind::List(_) => false,
        _ => !shapes[leaf].is_inferred,
    };
    !text.is_empty()
        && !text.starts_with(['{', '[', '"'])
        && shapes.leaves(shapes.root).all(is_choosy)
}
