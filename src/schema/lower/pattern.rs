//! Which patterns a vendor can enforce.

use std::str::Chars;

/// The punctuation that may follow a backslash. In a class it needs none: `\.` becomes `[.]`.
const ESCAPABLE: &str = ".+*?()$/|-";

/// The highest count in `{n,m}` that is sent, since a vendor spells out each repetition.
const HIGHEST_COUNT: u64 = 256;

#[derive(Clone, Copy)]
pub(super) enum Patterns {
    None,
    /// Those without lookaround, backreferences, word boundaries, Unicode classes or large counts.
    Regular,
    /// Those that become a grammar for raw JSON text. They must be anchored, and unable to match a
    /// quote or a backslash, or the model could end its string too early.
    Grammar,
}

impl Patterns {
    /// The pattern as the vendor takes it, if it does.
    pub fn translate(self, pattern: &str) -> Option<String> {
        match self {
            Self::Regular if is_regular(pattern) => Some(pattern.into()),
            Self::Grammar if is_regular(pattern) => for_grammar(pattern),
            _ => None,
        }
    }
}

/// It may refuse a pattern that would do, which then is only described to the model.
fn is_regular(pattern: &str) -> bool {
    // `(?:a)` is a plain group. `(?=a)`, `(?<name>a)` and `(?i)` are not.
    let has_special_group = after_each(pattern, "(?").any(|rest| !rest.starts_with(':'));
    // `\1` and `\k` refer back, `\p` is a Unicode class, and the others match a place.
    let has_special_escape = after_each(pattern, r"\")
        .any(|rest| rest.starts_with(|escaped| "123456789kpPbBAZz".contains(escaped)));
    let has_large_count = after_each(pattern, "{")
        .filter_map(|rest| rest.split_once('}'))
        .flat_map(|(counts, _)| counts.split(','))
        .any(|count| count.parse::<u64>().is_ok_and(|n| n > HIGHEST_COUNT));
    !has_special_group && !has_special_escape && !has_large_count
}

/// What follows each `mark`, up to the next.
fn after_each<'p>(pattern: &'p str, mark: &'p str) -> impl Iterator<Item = &'p str> {
    pattern.split(mark).skip(1)
}

/// The pattern in the syntax that llama.cpp's converter knows: `^[0-9]+[.]$` for `^\d+\.$`.
///
/// Only what is plainly well formed passes, since llama-server loops for ever on a stray `}`.
fn for_grammar(pattern: &str) -> Option<String> {
    let unanchored = pattern.strip_circumfix('^', '$')?;
    let mut chars = unanchored.chars();
    let mut out = String::from("^");
    let mut open_groups = 0usize;
    while let Some(c) = chars.next() {
        match c {
            // There is nothing to repeat, as in `(*a)`, or the quantifier is lazy, as in `a+?`.
            '*' | '+' | '?' | '{' if out.ends_with(['^', '(', '|', '*', '+', '?', '}']) => {
                return None;
            }
            '{' => out += &read_count(&mut chars)?,
            '[' => out += &read_class(&mut chars)?,
            '\\' => out += &format!("[{}]", escape_as_class_members(chars.next()?)?),
            '(' => {
                chars = chars.as_str().trim_start_matches("?:").chars();
                open_groups += 1;
                out.push(c);
            }
            ')' => {
                open_groups = open_groups.checked_sub(1)?;
                out.push(c);
            }
            // In `^a|b$`, each anchor belongs to only one alternative.
            '|' if open_groups == 0 => return None,
            '.' | '$' | ']' | '}' => return None,
            _ if is_safe(c) => out.push(c),
            _ => return None,
        }
    }
    if unanchored.is_empty() || open_groups > 0 {
        return None;
    }
    Some(out + "$")
}

/// Reads `{2}`, `{2,}` or `{2,5}` from after its brace, and returns the whole of it.
fn read_count(chars: &mut Chars<'_>) -> Option<String> {
    let (counts, rest) = chars.as_str().split_once('}')?;
    *chars = rest.chars();
    let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
    let is_well_formed = is_count(least) && (most.is_empty() || is_count(most));
    is_well_formed.then(|| format!("{{{counts}}}"))
}

fn is_count(text: &str) -> bool {
    !text.starts_with('+') && text.parse::<u16>().is_ok()
}

/// Reads a class such as `[a-z\d]` from after its bracket, and returns the whole of it.
fn read_class(chars: &mut Chars<'_>) -> Option<String> {
    let mut members = String::new();
    loop {
        match chars.next()? {
            ']' if members.is_empty() => return None,
            ']' => return Some(format!("[{members}]")),
            '[' => return None,
            // Without its backslash, the hyphen in `[a\-z]` would make a range.
            '\\' if chars.as_str().starts_with('-') => return None,
            '\\' => members += &escape_as_class_members(chars.next()?)?,
            '-' if !members.is_empty() && !chars.as_str().starts_with(']') => {
                let first = members.chars().next_back()?;
                let last = chars.next()?;
                if !is_safe_range(first, last) {
                    return None;
                }
                members.extend(['-', last]);
            }
            c if is_safe(c) => members.push(c),
            _ => return None,
        }
    }
}

/// `0-9` for the `d` of `\d`.
fn escape_as_class_members(escaped: char) -> Option<String> {
    match escaped {
        'd' => Some("0-9".into()),
        'w' => Some("0-9A-Za-z_".into()),
        _ if ESCAPABLE.contains(escaped) => Some(escaped.into()),
        _ => None,
    }
}

/// A `^` is not, since `[^a]` matches a quote.
fn is_safe(c: char) -> bool {
    c.is_ascii() && !c.is_ascii_control() && !matches!(c, '"' | '^')
}

/// `A-z` spans the backslash, and ` -~` the quote too.
fn is_safe_range(first: char, last: char) -> bool {
    matches!(
        (first, last),
        ('0'..='9', '0'..='9') | ('a'..='z', 'a'..='z') | ('A'..='Z', 'A'..='Z')
    )
}

#[cfg(test)]
mod tests {
    use super::Patterns;

    #[test]
    fn stray_brackets_and_quantifiers_make_no_grammar() {
        for pattern in [
            "^a}$", "^a{b}$", "^a{,2}$", "^a{2$", "^*a$", "^(|+)$", "^(a$", "^a)$", "^[a$",
            "^[]a]$",
        ] {
            assert_eq!(Patterns::Grammar.translate(pattern), None, "{pattern}");
        }
    }
}
