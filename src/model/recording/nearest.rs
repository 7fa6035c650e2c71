//! How a request that was not recorded differs from the nearest one that was.

use serde_json::Value;

use crate::json::{Path, Segment, clip};

/// The message for a request that is missing. `hidden_cause` is given if a recorded one looks the
/// same, as in "for another model".
pub(super) fn explain(request: &Value, recorded: &[Value], hidden_cause: &str) -> String {
    let advice = "Record again with `Recording::new`";
    let Some(nearest) = recorded
        .iter()
        .min_by_key(|recorded| distance(request, recorded))
    else {
        return format!("this request was not recorded, nor was any other. {advice}");
    };
    let mut path = Vec::new();
    let mut ours = request;
    let mut theirs = nearest;
    while let Some((segment, left, right)) = children(ours, theirs)
        .into_iter()
        .find(|(_, left, right)| left != right)
    {
        path.push(segment);
        ours = left;
        theirs = right;
    }
    if ours == theirs {
        return format!("this request was recorded {hidden_cause}. {advice}");
    }
    let (ours, theirs) = (show(ours), show(theirs));
    let difference = common_prefix(ours.chars(), theirs.chars());
    format!(
        "this request was not recorded: at {} it has {}, where the nearest has {}. {advice}",
        Path(path),
        excerpt(&ours, difference),
        excerpt(&theirs, difference)
    )
}

fn show(value: &Value) -> String {
    if value.is_null() {
        "nothing".into()
    } else {
        value.to_string()
    }
}

/// One line of the text, from a little before the character at `position`.
fn excerpt(text: &str, position: usize) -> String {
    let skipped = position.saturating_sub(20);
    let rest: String = text.chars().skip(skipped).take(100).collect();
    let ellipsis = if skipped > 0 { "…" } else { "" };
    format!("{ellipsis}{}", clip(&rest, 80))
}

/// The children of two containers of one kind, side by side.
fn children<'v>(left: &'v Value, right: &'v Value) -> Vec<(Segment, &'v Value, &'v Value)> {
    match (left, right) {
        (Value::Object(ours), Value::Object(theirs)) => {
            let keys = ours
                .keys()
                .chain(theirs.keys().filter(|key| !ours.contains_key(*key)));
            keys.map(|key| (Segment::Key(key.clone()), &left[key], &right[key]))
                .collect()
        }
        (Value::Array(ours), Value::Array(theirs)) => (0..ours.len().max(theirs.len()))
            .map(|index| (Segment::Index(index), &left[index], &right[index]))
            .collect(),
        _ => Vec::new(),
    }
}

/// Roughly how many bytes differ.
fn distance(left: &Value, right: &Value) -> usize {
    match (left, right) {
        (Value::Object(_), Value::Object(_)) | (Value::Array(_), Value::Array(_)) => {
            children(left, right)
                .into_iter()
                .map(|(_, left, right)| distance(left, right))
                .sum()
        }
        _ if left == right => 0,
        (Value::String(left), Value::String(right)) => {
            let alike = common_prefix(left.bytes(), right.bytes())
                + common_prefix(left.bytes().rev(), right.bytes().rev());
            left.len().max(right.len()) - alike.min(left.len()).min(right.len())
        }
        _ => left.to_string().len().max(right.to_string().len()),
    }
}

fn common_prefix<T: PartialEq>(
    left: impl Iterator<Item = T>,
    right: impl Iterator<Item = T>,
) -> usize {
    left.zip(right)
        .take_while(|(left, right)| left == right)
        .count()
}
