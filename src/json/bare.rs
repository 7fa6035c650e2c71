//! A reply that is a lone label, number or string, with no brackets to find it by.

use super::RepairKind;
use super::mark::is_space;

/// The reply without its fence, tags and emphasis, and what to call taking them off.
pub(crate) fn bare(reply: &str) -> (&str, Option<RepairKind>) {
    let (mut text, mut wrapping) = (reply.trim_matches(is_space), None);
    if text.starts_with('"') && text.ends_with('"') {
        return (text, wrapping);
    }
    if let Some(inside) = fenced(text) {
        (text, wrapping) = (inside, Some(RepairKind::Fence));
    }
    for unwrap in [tagged, emphasized] {
        if let Some(inside) = unwrap(text.trim_matches(is_space)) {
            (text, wrapping) = (inside, wrapping.or(Some(RepairKind::SurroundingText)));
        }
    }
    (text.trim_matches(is_space), wrapping)
}

/// The content of the text's only fence.
fn fenced(text: &str) -> Option<&str> {
    let mut parts = text.split("```").skip(1);
    let (inside, _after, None) = (parts.next()?, parts.next()?, parts.next()) else { return None };
    match inside.split_once('\n') {
        Some((_language, content)) if !content.trim().is_empty() => Some(content),
        _ => Some(inside),
    }
}

/// The content of the element that the text ends with, if there is only one of its name.
fn tagged(text: &str) -> Option<&str> {
    let (before, name) = text.strip_suffix('>')?.rsplit_once("</")?;
    let opener = format!("<{name}>");
    let (_, inside) = before.split_once(&opener)?;
    (!inside.contains(&opener) && !name.eq_ignore_ascii_case("error")).then_some(inside)
}

fn emphasized(text: &str) -> Option<&str> {
    ["**", "*", "`"].into_iter().find_map(|mark| text.strip_prefix(mark)?.strip_suffix(mark))
}
