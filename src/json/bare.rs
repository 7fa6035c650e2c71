//! A reply that is a lone label, number or string, with no brackets to find it by.

use super::RepairKind;
use super::mark::is_space;

/// The reply without its fence, tags and emphasis, and what to call taking them off.
///
/// A name that announces the value, as in `<answer>42</answer>` or `Answer: 42`, must be neutral.
pub(crate) fn bare(reply: &str, is_neutral: impl Fn(&str) -> bool) -> (&str, Option<RepairKind>) {
    let whole = reply.trim_matches(is_space);
    if whole.starts_with('"') && whole.ends_with('"') {
        return (whole, None);
    }
    let text = without_special_tokens(whole);
    let fenced = fenced(text);
    let text = fenced.unwrap_or(text).trim_matches(is_space);
    let text = match tagged(text).or_else(|| announced(text)) {
        Some((name, inside)) if is_neutral(name) => inside.trim_matches(is_space),
        _ => text,
    };
    let text = emphasized(text).unwrap_or(text);
    let repair = if fenced.is_some() {
        Some(RepairKind::Fence)
    } else if text.len() < whole.len() {
        Some(RepairKind::SurroundingText)
    } else {
        None
    };
    (text, repair)
}

/// `42` for `<|message|>42<|im_end|>`.
fn without_special_tokens(text: &str) -> &str {
    let text = text.strip_prefix("<|message|>").unwrap_or(text);
    match text
        .strip_suffix("|>")
        .and_then(|text| text.rsplit_once("<|"))
    {
        Some((before, _)) => before.trim_end(),
        None => text,
    }
}

/// The content of the only fence, if the text ends with it: what follows could take it back.
fn fenced(text: &str) -> Option<&str> {
    const LANGUAGES: [&str; 5] = ["", "json", "text", "txt", "plaintext"];
    let (before, inside) = text.strip_suffix("```")?.split_once("```")?;
    let is_announced = before.is_empty() || before.trim_end().ends_with(':');
    if inside.contains("```") || !is_announced {
        return None;
    }
    match inside.split_once('\n') {
        Some((first, content)) if LANGUAGES.contains(&&*first.trim().to_lowercase()) => {
            Some(content)
        }
        _ => Some(inside),
    }
}

/// The name and content of the element that the text ends with, if it has no other.
fn tagged(text: &str) -> Option<(&str, &str)> {
    let (rest, name) = text.strip_suffix('>')?.rsplit_once("</")?;
    let (before, inside) = rest.split_once(&format!("<{name}>"))?;
    (!before.contains('<') && !inside.contains("</")).then_some((name, inside))
}

/// The name and the value in `Answer: 42`, `**Answer:** 42` or `The answer is 42`.
fn announced(text: &str) -> Option<(&str, &str)> {
    if let Some((name, rest)) = text
        .strip_prefix("The ")
        .and_then(|text| text.split_once(" is"))
    {
        return Some((name, rest.strip_prefix([':', ' '])?));
    }
    let (name, rest) = text.split_once(":**").or(text.split_once(':'))?;
    Some((name.trim_matches('*'), rest))
}

fn emphasized(text: &str) -> Option<&str> {
    let text = text.strip_suffix('.').unwrap_or(text);
    ["**", "*", "`"]
        .into_iter()
        .find_map(|mark| text.strip_prefix(mark)?.strip_suffix(mark))
}
