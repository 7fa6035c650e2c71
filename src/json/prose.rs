//! What the words around JSON say about it.

use super::mark::{Mark, is_space};

/// Whether a value after this text is set apart from the sentence, unlike a citation.
pub(super) fn is_set_apart(before: &str) -> bool {
    let before = before.trim_end_matches(|c| c != '\n' && is_space(c));
    before.is_empty()
        || ["\n", ":", ">", "```", "```json", " is", " are", " be"]
            .iter()
            .any(|end| before.ends_with(end))
}

/// Whether a list of only such numbers could be a citation.
pub(super) fn could_be_cited(number: i64) -> bool {
    (0..1000).contains(&number)
}

/// Whether a remark says that there is more than was written.
pub(crate) fn hints_at_more(remark: &str) -> bool {
    const WORDS: [&str; 13] = [
        "more",
        "other",
        "others",
        "rest",
        "remaining",
        "etc",
        "repeat",
        "continue",
        "continues",
        "additional",
        "omitted",
        "truncated",
        "todo",
    ];
    let remark = remark.to_lowercase();
    ["...", "…", "so on"]
        .iter()
        .any(|sign| remark.contains(sign))
        || remark
            .split(|c: char| !c.is_alphabetic())
            .any(|word| WORDS.contains(&word))
}

/// Whether the text ends as an object does before a member's value: its opening brace was lost.
pub(super) fn follows_a_key(before: &str) -> bool {
    ['"', '\''].into_iter().any(|quote| {
        let key = before
            .trim_end()
            .strip_suffix(':')
            .and_then(|before| before.strip_suffix(quote)?.rsplit_once(quote));
        key.is_some_and(|(before, _)| {
            before
                .trim_end_matches(' ')
                .chars()
                .next_back()
                .is_none_or(|c| matches!(c, ',' | '\n'))
        })
    })
}

/// Whether the text goes on with another member: the object was closed too early.
pub(super) fn precedes_a_key(after: &str) -> bool {
    let after = after.trim_start_matches(|c| matches!(Mark::of(c), Mark::Space | Mark::Close(_)));
    let after = after.strip_prefix(',').unwrap_or(after).trim_start();
    ['"', '\''].into_iter().any(|quote| {
        after
            .strip_prefix(quote)
            .and_then(|key| key.split_once(quote))
            .is_some_and(|(_, after)| after.starts_with(':'))
    })
}

/// Whether the text between a value and a stray closing bracket is the rest of that value.
pub(super) fn is_the_rest_of_a_value(gap: &str, after_the_bracket: &str) -> bool {
    let gap = gap.trim_start_matches(|c| is_space(c) || matches!(c, '}' | ']'));
    let ends_a_line = || {
        !after_the_bracket
            .trim_start_matches(' ')
            .starts_with(char::is_alphanumeric)
    };
    gap.starts_with(',') || gap.contains('"') || (gap.contains(':') && ends_a_line())
}

/// The tool that the text names just before its arguments, as chat templates spell a call.
pub(crate) fn tool_named_by(before: &str) -> Option<&str> {
    let before = before.trim_end();
    if let Some(tag) = before.strip_suffix('>') {
        return tag.rsplit_once("<function=").map(|(_, name)| name);
    }
    let call = before
        .strip_suffix("[ARGS]")
        .or_else(|| before.strip_suffix('('))?;
    call.rsplit(|c| Mark::of(c) != Mark::Word)
        .next()
        .filter(|name| !name.is_empty())
}
