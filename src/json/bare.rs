//! A reply that is a lone label, number or string, with no brackets to find it by.

use super::RepairKind;
use super::chars::is_space;
use super::fence::split_at_only_block;

/// The reply without its fence, tags and emphasis, and the repair to report if it had any.
///
/// A name that announces the value, as in `<answer>42</answer>` or `Answer: 42`, must be neutral.
pub(crate) fn bare_value(
    reply: &str,
    is_neutral: impl Fn(&str) -> bool,
) -> (&str, Option<RepairKind>) {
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
    let text = text.trim_prefix("<|message|>");
    if let Some(unclosed) = text.strip_suffix("|>")
        && let Some((before, _)) = unclosed.rsplit_once("<|")
    {
        return before.trim_end();
    }
    text
}

/// The content of the only fence, if the text ends with it. Text after it could take it back.
fn fenced(text: &str) -> Option<&str> {
    let (before, content) = split_at_only_block(text)?;
    // `It is:` announces the answer, and `It does not print` does not.
    if before.is_empty() || before.trim_end().ends_with(':') {
        Some(content)
    } else {
        None
    }
}

/// The name and content of the element that the text ends with, if it has no other.
fn tagged(text: &str) -> Option<(&str, &str)> {
    let (rest, name) = text.strip_suffix('>')?.rsplit_once("</")?;
    let (before, inside) = rest.split_once(&format!("<{name}>"))?;
    if before.contains('<') || inside.contains("</") {
        return None;
    }
    Some((name, inside))
}

/// The name and the value in `Answer: 42`, `**Answer:** 42` or `The answer is 42`.
fn announced(text: &str) -> Option<(&str, &str)> {
    if let Some(sentence) = text.strip_prefix("The ")
        && let Some((name, rest)) = sentence.split_once(" is")
    {
        return Some((name, rest.strip_prefix([':', ' '])?));
    }
    let (name, rest) = text.split_once(":**").or(text.split_once(':'))?;
    Some((name.trim_matches('*'), rest))
}

/// `42` for `**42**.`
fn emphasized(text: &str) -> Option<&str> {
    let text = text.trim_suffix('.');
    ["**", "*", "`"]
        .into_iter()
        .find_map(|mark| text.strip_circumfix(mark, mark))
}
