//! A reply that is a lone label, number or string, with no brackets to find it by.

use super::RepairKind;
use super::mark::is_space;

/// The names under which a model announces its answer, as a tag or before a colon.
const ANNOUNCEMENTS: [&str; 9] = [
    "answer",
    "final answer",
    "final_answer",
    "result",
    "output",
    "json",
    "label",
    "category",
    "classification",
];

/// The reply without its fence, tags and emphasis, and what to call taking them off.
pub(crate) fn bare(reply: &str) -> (&str, Option<RepairKind>) {
    let (mut text, mut wrapping) = (reply.trim_matches(is_space), None);
    if text.starts_with('"') && text.ends_with('"') {
        return (text, wrapping);
    }
    if let Some(inside) = fenced(text) {
        (text, wrapping) = (inside.trim_matches(is_space), Some(RepairKind::Fence));
    }
    for unwrap in [before_a_stop_token, tagged, announced, emphasized] {
        if let Some(inside) = unwrap(text) {
            (text, wrapping) = (
                inside.trim_matches(is_space),
                wrapping.or(Some(RepairKind::SurroundingText)),
            );
        }
    }
    (text, wrapping)
}

/// The content of the only fence, if the text ends with it: what follows could take it back.
fn fenced(text: &str) -> Option<&str> {
    let (before, inside) = text.strip_suffix("```")?.split_once("```")?;
    let is_a_language = |word: &str| {
        ["", "json", "text", "txt", "plaintext"].contains(&word.trim().to_lowercase().as_str())
    };
    let content = inside
        .split_once('\n')
        .filter(|(first, _)| is_a_language(first))
        .map_or(inside, |(_, content)| content);
    (!inside.contains("```") && (before.is_empty() || before.trim_end().ends_with(':')))
        .then_some(content)
}

fn before_a_stop_token(text: &str) -> Option<&str> {
    Some(text.strip_suffix("|>")?.rsplit_once("<|")?.0)
}

/// The content of the one element that announces the answer, or of one that is the whole text.
fn tagged(text: &str) -> Option<&str> {
    let content = |name: &str| {
        let opener = format!("<{name}>");
        let (inside, after) = text
            .split_once(&opener)?
            .1
            .split_once(&format!("</{name}>"))?;
        Some((inside, after.contains(&opener)))
    };
    let mut announced = ANNOUNCEMENTS.into_iter().filter_map(content);
    match (announced.next(), announced.next()) {
        (Some((inside, false)), None) => Some(inside),
        (Some(_), _) => None,
        (None, _) => {
            let (name, rest) = text.strip_prefix('<')?.split_once('>')?;
            rest.strip_suffix(&format!("</{name}>"))
                .filter(|_| !name.to_lowercase().contains("error"))
        }
    }
}

fn announced(text: &str) -> Option<&str> {
    const SENTENCE: &str = "the answer is ";
    let (name, rest) = text.split_once(':').unwrap_or_default();
    if ANNOUNCEMENTS
        .iter()
        .any(|known| name.eq_ignore_ascii_case(known))
    {
        return Some(rest);
    }
    text.split_at_checked(SENTENCE.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(SENTENCE))
        .map(|(_, rest)| rest)
}

fn emphasized(text: &str) -> Option<&str> {
    let text = text.strip_suffix('.').unwrap_or(text);
    ["**", "*", "`"]
        .into_iter()
        .find_map(|mark| text.strip_prefix(mark)?.strip_suffix(mark))
}
