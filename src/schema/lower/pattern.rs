//! Which patterns a vendor can enforce.

use std::str::Chars;

/// What a backslash makes literal, and a class takes as it is.
const ESCAPABLE: &str = ".+*?()$/|";

#[derive(Clone, Copy)]
pub(super) enum Patterns {
    None,
    /// Those without lookaround, backreferences, word boundaries, Unicode classes or large counts.
    Regular,
    /// Those that become a grammar for raw JSON text: anchored, and unable to match a quote or backslash.
    Grammar,
}

impl Patterns {
    /// The pattern as the vendor takes it, if it does.
    pub fn translate(self, pattern: &str) -> Option<String> {
        match self {
            Self::Regular if is_regular(pattern) => Some(pattern.into()),
            Self::Grammar if is_regular(pattern) => {
                for_grammar(pattern.strip_prefix('^')?.strip_suffix('$')?)
            }
            _ => None,
        }
    }
}

fn is_regular(pattern: &str) -> bool {
    let braces = pattern
        .split('{')
        .skip(1)
        .filter_map(|rest| rest.split_once('}'));
    let mut counts = braces
        .flat_map(|(inside, _)| inside.split(','))
        .flat_map(str::parse::<u64>);
    counts.all(|count| count <= 256)
        && pattern
            .split("(?")
            .skip(1)
            .all(|group| group.starts_with(':'))
        && pattern
            .split('\\')
            .skip(1)
            .all(|escape| !escape.starts_with(|c| "123456789bBkpPAZz".contains(c)))
}

/// Only what is plainly well formed passes: llama-server loops for ever on a stray `}`.
fn for_grammar(inside: &str) -> Option<String> {
    let (mut out, mut chars, mut groups) = (String::from("^"), inside.chars(), 0usize);
    while let Some(c) = chars.next() {
        match c {
            '*' | '+' | '?' | '{' if out.ends_with(['^', '(', '|', '*', '+', '?', '}']) => {
                return None;
            }
            '{' => out += &count(&mut chars)?,
            '[' => out += &class(&mut chars)?,
            '\\' => out += &format!("[{}]", escape(chars.next()?)?),
            '(' => {
                chars = chars.as_str().trim_start_matches("?:").chars();
                groups += 1;
                out.push(c);
            }
            ')' => {
                groups = groups.checked_sub(1)?;
                out.push(c);
            }
            // Outside a group, each anchor belongs to only one alternative.
            '|' if groups == 0 => return None,
            '.' | '$' | ']' | '}' => return None,
            _ => out.push(plain(c)?),
        }
    }
    (!inside.is_empty() && groups == 0).then(|| out + "$")
}

/// The rest of `{2}`, `{2,}` or `{2,5}`.
fn count(chars: &mut Chars<'_>) -> Option<String> {
    let (inside, rest) = chars.as_str().split_once('}')?;
    *chars = rest.chars();
    let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
    let is_number = |text: &str| !text.starts_with('+') && text.parse::<u16>().is_ok();
    (is_number(least) && (most.is_empty() || is_number(most))).then(|| format!("{{{inside}}}"))
}

/// The rest of a class in brackets.
fn class(chars: &mut Chars<'_>) -> Option<String> {
    let mut members = String::new();
    loop {
        match chars.next()? {
            ']' => return (!members.is_empty()).then(|| format!("[{members}]")),
            '[' => return None,
            '\\' => members += &escape(chars.next().filter(|&escaped| escaped != '-')?)?,
            '-' if !members.is_empty() && !chars.as_str().starts_with(']') => {
                // A range that leaves the digits or the letters of one case may span the quote or backslash.
                let ends = [members.chars().next_back()?, chars.next()?];
                let kinds = [
                    char::is_ascii_digit,
                    char::is_ascii_lowercase,
                    char::is_ascii_uppercase,
                ];
                kinds.iter().find(|is_of_it| ends.iter().all(is_of_it))?;
                members.extend(['-', ends[1]]);
            }
            other => members.push(plain(other)?),
        }
    }
}

/// What follows a backslash, as the members of a class.
fn escape(c: char) -> Option<String> {
    match c {
        'd' => Some("0-9".into()),
        'w' => Some("0-9A-Za-z_".into()),
        _ => (c == '-' || ESCAPABLE.contains(c)).then(|| c.into()),
    }
}

fn plain(c: char) -> Option<char> {
    (c.is_ascii() && !c.is_ascii_control() && !matches!(c, '"' | '^')).then_some(c)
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
