//! Markdown's code fences.

const FENCE: &str = "```";

/// The languages under which a fence holds the value itself, and not code that makes it.
const LANGUAGES: [&str; 5] = ["", "json", "text", "txt", "plaintext"];

pub(crate) fn has_fence(text: &str) -> bool {
    text.contains(FENCE)
}

/// The content of a text that begins and ends with a fence, without the name of its language.
pub(crate) fn unfenced(text: &str) -> Option<&str> {
    let inside = text.strip_circumfix(FENCE, FENCE)?;
    if let Some((first_line, content)) = inside.split_once('\n')
        && LANGUAGES.contains(&first_line.trim().to_lowercase().as_str())
    {
        return Some(content);
    }
    // On one line, `json` names the language in `json{"a": 1}`, and is content in `jsonnet`.
    match inside.strip_prefix("json") {
        Some(content) if content.trim_start().starts_with(['{', '[', '"']) => Some(content),
        _ => Some(inside),
    }
}

/// The text before the only fenced block, and the block's content, if the text ends with that
/// block.
pub(super) fn split_at_only_block(text: &str) -> Option<(&str, &str)> {
    let (before, block) = text.split_at(text.find(FENCE)?);
    let content = unfenced(block)?;
    if has_fence(content) {
        return None;
    }
    Some((before, content))
}

/// The text before the opening fence that it ends with, which may name any language.
pub(super) fn strip_opening_fence(text: &str) -> Option<&str> {
    let text = text.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
    text.strip_suffix(FENCE).or(text.strip_suffix("~~~"))
}
