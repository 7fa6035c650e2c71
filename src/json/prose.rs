//! What the text around JSON says about it, judged by its form alone.

use super::chars::{CharClass, is_space};
use super::families::{BEFORE_THE_JSON, ends_with_a_tool_name};
use super::fence::strip_opening_fence;

/// Where a value stands in a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// Where an answer does: at the start of a line, after a fence or a tag, or at the end of a
    /// one-line reply after a colon.
    Standalone,
    /// Inside a sentence: `I cannot return {"approved": true} because the tests fail.`
    InSentence,
}

impl Place {
    /// The place of a value with this text before and after it.
    pub(super) fn between(before: &str, after: &str) -> Self {
        let is_standalone = if is_standalone_after(before) {
            !line_continues(after) && !opens_a_comment(before)
        } else {
            is_announced_by(before) && is_only_markup(after)
        };
        if is_standalone {
            Self::Standalone
        } else {
            Self::InSentence
        }
    }
}

fn opens_a_comment(before: &str) -> bool {
    let before = before.trim_end();
    before.ends_with("<!--") || before.ends_with("/*")
}

/// Whether the text is one line that ends with a colon, or the value's line has only emphasis so
/// far.
fn is_announced_by(before: &str) -> bool {
    // Inline code or bold, as in "Here it is: `[1, 2]`."
    let before = before.trim_end_matches(|c| is_blank(c) || matches!(c, '`' | '*'));
    let starts_a_line = before.is_empty() || before.ends_with('\n');
    // With several lines, the value may be a mere part of YAML: `- name: Ida\n  pets: []`.
    starts_a_line || (before.ends_with([':', '：']) && !before.trim_start().contains('\n'))
}

/// Whether the line goes on as a sentence, or as code that the value is only a part of.
fn line_continues(after: &str) -> bool {
    let rest = after.trim_start_matches(is_blank);
    // `["a"] ...` or `["a"] * 3`
    if ["...", "…", "* ", "+"]
        .iter()
        .any(|sign| rest.starts_with(sign))
    {
        return true;
    }
    // `{..} is what I would say if`
    if rest.len() < after.len() {
        return rest.starts_with(char::is_lowercase);
    }
    // `["a"].concat(rest)` or `[2023](link)`
    match rest.strip_prefix('.') {
        Some(method) => method.starts_with(char::is_lowercase),
        None => rest.starts_with('('),
    }
}

/// Whether a value after this text starts a line, or follows a fence, a tag or the marker of a
/// call.
pub(super) fn is_standalone_after(before: &str) -> bool {
    let before = before.trim_end_matches(is_blank);
    before.is_empty()
        || before.ends_with('\n')
        || strip_opening_fence(before).is_some()
        || last_tag(before).is_some_and(|tag| !is_mentioned(before, tag))
        || BEFORE_THE_JSON
            .iter()
            .any(|marker| before.ends_with(marker))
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
    let before = strip_opening_fence(before).unwrap_or(before).trim_end();
    let mut names = Vec::from_iter(last_tag(before).and_then(element_name));

    // An element may have been opened further up, so each closing tag with no opener of its own
    // counts.
    let mut opened_after = Vec::new();
    for (at, _) in after.match_indices('<') {
        let Some(tag) = first_tag(&after[at..]) else {
            continue;
        };
        match tag.strip_prefix('/').and_then(element_name) {
            Some(closed) if opened_after.last() == Some(&closed) => {
                opened_after.pop();
            }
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
    if !name.starts_with(char::is_alphabetic) || tag.ends_with(['|', '/']) {
        return None;
    }
    Some(name)
}

/// A space that does not end a line.
pub(super) fn is_blank(c: char) -> bool {
    c != '\n' && is_space(c)
}

/// Whether a list of only such numbers could be a citation, as `[2, 3]` could.
pub(super) fn is_citation_number(number: i64) -> bool {
    (0..1000).contains(&number)
}

/// Whether the text ends as `"label": "root", "child":` does, in an object that lost its opening
/// brace.
pub(super) fn follows_a_key(before: &str) -> bool {
    let Some(before_colon) = before.trim_end().strip_suffix(':') else {
        return false;
    };
    for quote in ['"', '\''] {
        if let Some(unclosed) = before_colon.strip_suffix(quote)
            && let Some((before_key, _)) = unclosed.rsplit_once(quote)
        {
            // `The record for "Tom":` is prose.
            let before_key = before_key.trim_end_matches(' ');
            return before_key.is_empty() || before_key.ends_with([',', '\n']);
        }
    }
    false
}

/// Whether the text goes on as `, "tail": true}` does, after an object that was closed too early.
pub(super) fn precedes_a_key(after: &str) -> bool {
    let after = after
        .trim_start_matches(|c| matches!(CharClass::of(c), CharClass::Space | CharClass::Close(_)));
    let after = after.trim_prefix(',').trim_start();
    for quote in ['"', '\''] {
        if let Some(opened) = after.strip_prefix(quote)
            && let Some((_, after_key)) = opened.split_once(quote)
        {
            return after_key.starts_with(':');
        }
    }
    false
}

/// Whether the text between a value and a stray closing bracket is the rest of that value.
///
/// It is in `[1, 2], 3]` and in `{a: 1} b: 2}`. It is not in `{a: 1} Note: the final } matters.`
pub(super) fn is_the_rest_of_a_value(gap: &str, after_the_bracket: &str) -> bool {
    let gap = gap.trim_start_matches(|c| is_space(c) || matches!(c, '}' | ']'));
    let sentence_continues = after_the_bracket
        .trim_start_matches(' ')
        .starts_with(char::is_alphanumeric);
    gap.starts_with(',') || gap.contains('"') || (gap.contains(':') && !sentence_continues)
}
