//! What the text around JSON says about it, judged by its form alone.

use super::families::{BEFORE_THE_JSON, ends_with_a_tool_name};
use super::mark::{Mark, is_space};

/// Where a value stands in a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// Where an answer does: at the start of a line, after a fence or a tag, or at the end of a
    /// one-line reply after a colon.
    Apart,
    /// Inside a sentence: `I cannot return {"approved": true} because the tests fail.`
    Quoted,
}

impl Place {
    /// The place of a value with this text before and after it.
    pub(super) fn between(before: &str, after: &str) -> Self {
        if is_set_apart(before) {
            let is_a_part = goes_on(after)
                || before.trim_end().ends_with("<!--")
                || before.trim_end().ends_with("/*");
            return if is_a_part { Self::Quoted } else { Self::Apart };
        }
        // Inline code or bold, as in "Here it is: `[1, 2]`."
        let before = before.trim_end_matches(|c| is_blank(c) || matches!(c, '`' | '*'));
        if !is_only_markup(after) {
            return Self::Quoted;
        }
        let is_alone = before.is_empty() || before.ends_with('\n');
        if is_alone || (before.ends_with([':', '：']) && !before.trim_start().contains('\n')) {
            Self::Apart
        } else {
            Self::Quoted
        }
    }
}

/// Whether the line goes on as a sentence or as code that the value is only a part of:
/// `{..} is what I would say if`, `["a"] * 3`, `["a"].concat(rest)`, `[2023](link)`, `["a"] ...`.
fn goes_on(after: &str) -> bool {
    let rest = after.trim_start_matches(is_blank);
    let has_a_gap = rest.len() < after.len();
    let is_a_method = rest
        .strip_prefix('.')
        .is_some_and(|name| name.starts_with(char::is_lowercase));
    ["...", "…", "* ", "+"]
        .iter()
        .any(|sign| rest.starts_with(sign))
        || if has_a_gap {
            rest.starts_with(char::is_lowercase)
        } else {
            is_a_method || rest.starts_with('(')
        }
}

/// Whether a value after this text starts a line, or follows a fence, a tag or the mark of a call.
pub(super) fn is_set_apart(before: &str) -> bool {
    let before = before.trim_end_matches(is_blank);
    before.is_empty()
        || before.ends_with('\n')
        || without_fence(before).is_some()
        || last_tag(before).is_some_and(|tag| !is_mentioned(before, tag))
        || BEFORE_THE_JSON.iter().any(|mark| before.ends_with(mark))
        || ends_with_a_tool_name(before)
}

/// Whether the closing tag that the text ends with is a word of its sentence: `It says </think>`.
fn is_mentioned(text: &str, tag: &str) -> bool {
    let before = &text[..text.len() - tag.len() - "<>".len()];
    let line = before.trim_end_matches(is_blank);
    tag.starts_with('/')
        && before.ends_with([' ', '"', '\'', '`'])
        && !line.is_empty()
        && !line.ends_with('\n')
}

/// Whether the text has nothing to say: it holds only spaces, fences, tags and closing marks.
pub(crate) fn is_only_markup(text: &str) -> bool {
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|c| is_space(c) || matches!(c, '`' | '~' | '*' | ')'));
        match first_tag(rest) {
            Some(tag) => rest = &rest[tag.len() + "<>".len()..],
            // One full stop ends a sentence. Three stand for more.
            None => return matches!(rest.trim_end(), "" | "." | "。"),
        }
    }
}

/// The names of the elements that a value lies in: `example` for `<example>{..}</example>`.
pub(crate) fn enclosing_tags<'a>(before: &'a str, after: &'a str) -> Vec<&'a str> {
    let before = before.trim_end();
    let before = without_fence(before).unwrap_or(before).trim_end();
    let mut names = Vec::from_iter(last_tag(before).and_then(element_name));

    let mut opened_after = Vec::new();
    for (at, _) in after.match_indices('<') {
        let Some(tag) = first_tag(&after[at..]) else {
            continue;
        };
        match tag.strip_prefix('/').and_then(element_name) {
            Some(closed) if opened_after.last() == Some(&closed) => _ = opened_after.pop(),
            Some(closed) => names.push(closed),
            None => opened_after.extend(element_name(tag)),
        }
    }
    names
}

/// No tag is longer, so looking for one takes constant time.
const LONGEST_TAG: usize = 120;

/// What stands between the angle brackets that the text begins with.
fn first_tag(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('<')?;
    let end = rest.bytes().take(LONGEST_TAG).position(|b| b == b'>')?;
    Some(&rest[..end]).filter(|tag| is_a_tag(tag))
}

/// What stands between the angle brackets that the text ends with.
fn last_tag(text: &str) -> Option<&str> {
    let rest = text.strip_suffix('>')?;
    let length = rest
        .bytes()
        .rev()
        .take(LONGEST_TAG)
        .position(|b| b == b'<')?;
    Some(&rest[rest.len() - length..]).filter(|tag| is_a_tag(tag))
}

/// `answer`, `/answer` and `|im_end|` are tags. What `a < b and c > d` encloses is not.
fn is_a_tag(inside: &str) -> bool {
    inside.starts_with(|c: char| c.is_alphabetic() || matches!(c, '/' | '|' | '｜'))
        && !inside.contains(['\n', '<', '>', '{', '['])
}

/// The name in an opening tag. A special token such as `<|message|>` has none.
fn element_name(tag: &str) -> Option<&str> {
    let name = tag.split([' ', '=']).next()?;
    (name.starts_with(char::is_alphabetic) && !tag.ends_with(['|', '/'])).then_some(name)
}

/// The text before the fence that it ends with, which may name a language.
fn without_fence(text: &str) -> Option<&str> {
    let text = text.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
    text.strip_suffix("```").or(text.strip_suffix("~~~"))
}

/// A space that does not end a line.
pub(super) fn is_blank(c: char) -> bool {
    c != '\n' && is_space(c)
}

/// Whether a list of only such numbers could be a citation.
pub(super) fn could_be_cited(number: i64) -> bool {
    (0..1000).contains(&number)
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
