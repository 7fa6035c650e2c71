//! The numbers that a text writes in digits, and what each can be read as.

use std::ops::Range;

use super::context::{self, Scale, signs};
use super::script::ascii_digit;
use crate::source::number::Number;

/// Characters that may stand between the digits of one number.
const SEPARATORS: &str = ".,'’\u{a0}\u{202f}\u{2009}．，٫٬·\u{ad}\u{200b}";

/// The ranges of the text's numbers, in order and without their signs.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let mut numerals = Vec::new();
    let mut offset = 0;
    while let Some(skipped) = text[offset..].find(is_digit) {
        let start = offset + skipped;
        offset = start + joined_digits(&text[start..]);
        if is_one_number(text, start..offset) {
            numerals.push(with_leading_point(text, start)..offset);
            continue;
        }
        let mut piece_start = start;
        for piece in text[start..offset].split_inclusive(is_list_separator) {
            let digits = piece.trim_end_matches(is_list_separator);
            numerals.push(piece_start..piece_start + digits.len());
            piece_start += piece.len();
        }
    }
    numerals
}

fn is_digit(c: char) -> bool {
    ascii_digit(c).is_some()
}

fn is_list_separator(c: char) -> bool {
    matches!(c, ',' | '，' | '\u{a0}')
}

/// The length of the digits that `text` starts with, and of the separators between them.
fn joined_digits(text: &str) -> usize {
    let mut rest = text.trim_start_matches(is_digit);
    while let Some(after) = rest.strip_prefix(|c| SEPARATORS.contains(c))
        && after.starts_with(is_digit)
    {
        rest = after.trim_start_matches(is_digit);
    }
    text.len() - rest.len()
}

/// Whether the commas in these digits belong to a number, as in "1,250".
///
/// They do not in "1,2,3", nor in the CSV row "bolt,3,450".
fn is_one_number(text: &str, digits: Range<usize>) -> bool {
    let written = &text[digits.clone()];
    if !written.contains(is_list_separator) {
        return true;
    }
    let follows_a_field = text[..digits.start].ends_with(',');
    let precedes_a_field = text[digits.end..]
        .strip_prefix(',')
        .is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    !follows_a_field && !precedes_a_field && !magnitudes(written).is_empty()
}

/// Takes in the point of ".5", but not that of "No.5" or of "Total....5".
fn with_leading_point(text: &str, start: usize) -> usize {
    match text[..start].strip_suffix('.') {
        Some(before) if before.is_empty() || before.ends_with([' ', '\t', '\n', '$', '(', '-']) => {
            before.len()
        }
        _ => start,
    }
}

/// Calls `found` with each value that a numeral can be read as, and the bytes that it takes.
pub(super) fn read(
    text: &str,
    numerals: &[Range<usize>],
    mut found: impl FnMut(Number, Range<usize>),
) {
    let mut found_magnitude = |magnitude: Number, digits: Range<usize>| {
        let (magnitude, digits) = match context::scale(text, digits.clone()) {
            Scale::None => (magnitude, digits),
            Scale::Times { zeros, end } => (magnitude.shifted(zeros), digits.start..end),
            Scale::Unread => return,
        };
        let signs = signs(text, digits.clone());
        if let Some(span) = signs.negative {
            found(magnitude.negated(), span);
        }
        if signs.may_be_positive {
            found(magnitude, digits);
        }
    };
    let mut spaced_end = 0;
    let mut claimed_end = 0;
    for numeral in numerals {
        if numeral.start >= spaced_end
            && let Some(spaced) = spaced_groups(text, numeral.clone())
        {
            spaced_end = spaced.end;
            for magnitude in magnitudes(&text[spaced.clone()]) {
                found_magnitude(magnitude, spaced.clone());
            }
            // "2 450" may also be a quantity and a price, but "2 000" may not.
            if text[spaced.clone()].contains(" 0") {
                claimed_end = spaced.end;
            }
        }
        if numeral.start < claimed_end {
            continue;
        }
        let exponent = exponent_length(&text[numeral.end..]);
        let scientific = numeral.start..numeral.end + exponent;
        if exponent > 0
            && let Some(magnitude) = Number::parse(&text[scientific.clone()])
        {
            claimed_end = scientific.end;
            found_magnitude(magnitude, scientific);
            continue;
        }
        for magnitude in magnitudes(&text[numeral.clone()]) {
            found_magnitude(magnitude, numeral.clone());
        }
    }
}

/// The whole of "1 250 000,50", given its first numeral.
fn spaced_groups(text: &str, first: Range<usize>) -> Option<Range<usize>> {
    if first.len() > 3 {
        return None;
    }
    let mut end = first.end;
    while let Some(rest) = text[end..].strip_prefix(' ')
        && rest.bytes().take_while(u8::is_ascii_digit).count() == 3
    {
        let length = joined_digits(rest);
        end += 1 + length;
        if length > 3 {
            break;
        }
    }
    (end > first.end).then_some(first.start..end)
}

/// The length of the "e-3" that `rest` starts with, or 0. That of the code "4e2f" does not count.
fn exponent_length(rest: &str) -> usize {
    let Some(signed) = rest.strip_prefix(['e', 'E']) else {
        return 0;
    };
    let digits = signed.trim_prefix(['+', '-']);
    let after = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    if after.len() == digits.len() || after.starts_with(char::is_alphabetic) {
        return 0;
    }
    rest.len() - after.len()
}

/// What the digits can mean. "12.500" is 12.5 in one country, and 12500 in the next.
fn magnitudes(written: &str) -> Vec<Number> {
    if written.bytes().all(|byte| byte.is_ascii_digit()) {
        return vec![Number::new(written, "")];
    }
    let ascii: String = written
        .chars()
        .map(|c| match c {
            '.' | '．' | '٫' | '·' => '.',
            ',' | '，' | '٬' => ',',
            _ => ascii_digit(c).unwrap_or(' '),
        })
        .collect();
    let mut readings = Vec::new();
    if let Some(whole) = ungrouped(&ascii) {
        readings.push(Number::new(&whole, ""));
    }
    if let Some(point) = ascii.rfind(['.', ','])
        && let (whole, fraction) = (&ascii[..point], &ascii[point + 1..])
        && !whole.contains(&ascii[point..=point])
        && !fraction.contains(' ')
        // "48.000" is thousands, and 48 only the start of it.
        && (fraction != "000" || readings.is_empty())
        && let Some(whole) = ungrouped(whole)
    {
        readings.push(Number::new(&whole, fraction));
    }
    readings
}

/// The digits alone, if they are grouped as in "1,250,000" or India's "12,50,000", or not at all.
fn ungrouped(whole: &str) -> Option<String> {
    let Some(separator) = whole.chars().find(|c| !c.is_ascii_digit()) else {
        return Some(whole.to_owned());
    };
    let mut groups = whole.split(separator);
    let (first, last) = (groups.next()?, groups.next_back()?);
    let all_have = |length| groups.clone().all(|group| group.len() == length);
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && (all_have(3) || (separator == ',' && all_have(2)))
        && last.len() == 3
        && whole.chars().all(|c| c.is_ascii_digit() || c == separator);
    is_grouped.then(|| whole.replace(separator, ""))
}
