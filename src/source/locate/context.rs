//! What the text around a number does to its value: a sign before it, or a scale after it.

use std::ops::Range;

const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];
pub(super) const DASHES: [char; 6] = ['-', '−', '－', '–', '\u{2010}', '\u{2011}'];

pub(super) struct Signs {
    pub may_be_positive: bool,
    /// The number with its sign, if it may be negative.
    pub negative: Option<Range<usize>>,
}

pub(super) fn signs(text: &str, number: Range<usize>) -> Signs {
    let before = without_currency(&text[..number.start]);
    let after = &text[number.end..];
    let has_separator = text[number.clone()].contains(['.', ',']);
    let (may_be_positive, negative) = if let Some(sign) = leading_minus(before) {
        (false, Some(sign..number.end))
    } else if before.ends_with('(') && after.starts_with(')') {
        // Accountants write a loss as "(50)", and everyone else an aside.
        (true, Some(before.len() - 1..number.end + 1))
    } else if let Some(rest) = after.strip_prefix('-')
        && has_separator
        && (rest.is_empty() || rest.starts_with(char::is_whitespace))
    {
        // Tills write "50.00-". In "50- and 60-year" it is a hyphen.
        (false, Some(number.start..number.end + 1))
    } else {
        (true, None)
    };
    Signs {
        may_be_positive,
        negative,
    }
}

/// Without the "€ ", "US$" or "CHF " that it ends in, which may stand between a sign and its
/// number.
fn without_currency(before: &str) -> &str {
    let unspaced = before.trim_suffix([' ', '\u{a0}']);
    let before_symbol = unspaced.strip_suffix(CURRENCIES);
    let code = before_symbol.unwrap_or(unspaced);
    let letters = code
        .bytes()
        .rev()
        .take(4)
        .take_while(u8::is_ascii_uppercase)
        .count();
    match (before_symbol, letters) {
        (Some(_), 0..=2) | (None, 3) => &code[..code.len() - letters],
        _ => before,
    }
}

/// Where the minus starts that `before` ends in.
fn leading_minus(before: &str) -> Option<usize> {
    if let Some(rest) = before.strip_suffix(DASHES) {
        // In "10-20", "3%-5%", "10€-20€", "A-5" and "text--5" it is no sign.
        let opens = |c: char| {
            c.is_whitespace() || "([{:=,;|<>~\"'“".contains(c) || super::script::is_unspaced(c)
        };
        let last = rest.trim_end_matches(CURRENCIES).chars().next_back();
        return last.is_none_or(opens).then_some(rest.len());
    }
    let rest = without_last_word(before, &["minus", "negative"])?;
    // "10 minus 5" has no negative number in it.
    (!rest.trim_end().ends_with(char::is_numeric)).then_some(rest.len())
}

/// The text before its last word and the space after that, if the word is one of these.
pub(super) fn without_last_word<'t>(before: &'t str, words: &[&str]) -> Option<&'t str> {
    let before = before.strip_suffix(' ')?;
    let rest = before.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let is_last = |word: &&str| word.eq_ignore_ascii_case(&before[rest.len()..]);
    words.iter().any(is_last).then_some(rest)
}

pub(super) enum Scale {
    None,
    /// "5 million" and "5万", which end at `end`.
    Times {
        zeros: i64,
        end: usize,
    },
    /// The digits are only a part of a number that is not read, such as "1½", "1/5" or "3万5000".
    Unread,
}

pub(super) fn scale(text: &str, digits: Range<usize>) -> Scale {
    const SCALES: [(&str, i64); 10] = [
        (" hundred", 2),
        (" thousand", 3),
        (" million", 6),
        (" billion", 9),
        (" trillion", 12),
        ("千", 3),
        ("万", 4),
        ("萬", 4),
        ("億", 8),
        ("亿", 8),
    ];
    let (before, after) = (&text[..digits.start], &text[digits.end..]);
    let follows_a_scale = before
        .strip_suffix(['千', '万', '萬', '億', '亿'])
        .is_some_and(|rest| rest.ends_with(char::is_numeric));
    if follows_a_scale
        || after.starts_with(char::is_numeric)
        || after.starts_with(" dozen")
        || is_in_a_fraction(text, digits.clone())
    {
        return Scale::Unread;
    }
    for (name, zeros) in SCALES {
        if let Some((start, rest)) = after.split_at_checked(name.len())
            && start.eq_ignore_ascii_case(name)
        {
            let goes_on = rest.starts_with(char::is_numeric)
                || SCALES.iter().any(|(name, _)| rest.starts_with(name));
            if goes_on {
                return Scale::Unread;
            }
            return Scale::Times {
                zeros,
                end: digits.end + name.len(),
            };
        }
    }
    Scale::None
}

/// Whether the digits are one side of "1/5". A date such as "1/5/2024" or "05/2024" is no fraction.
fn is_in_a_fraction(text: &str, digits: Range<usize>) -> bool {
    let is_part = |byte: &&u8| byte.is_ascii_digit() || **byte == b'/';
    let bytes = text.as_bytes();
    let start = digits.start
        - bytes[..digits.start]
            .iter()
            .rev()
            .take(8)
            .take_while(is_part)
            .count();
    let end = digits.end
        + bytes[digits.end..]
            .iter()
            .take(8)
            .take_while(is_part)
            .count();
    let is_short = |side: &str| (1..=2).contains(&side.len()) && !side.contains('/');
    text[start..end]
        .split_once('/')
        .is_some_and(|(above, below)| is_short(above) && is_short(below))
}
