//! Numbers as they were written, so that nothing is rounded before its type is known.

use std::borrow::Cow;

use serde_json::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spelling {
    Json,
    /// `+7`, `.5`, `5.` or `1_000`.
    Loose,
}

/// How this word spells a finite number, if it does. Leading zeros could mean a code, so they do not.
pub(crate) fn spelling(word: &str) -> Option<Spelling> {
    let mut is_loose = word.starts_with('+');
    let mut rest = word.strip_prefix(['-', '+']).unwrap_or(word).as_bytes();
    let starts_with_zero = rest.starts_with(b"0");
    let whole = digits(&mut rest, &mut is_loose);
    let fraction = rest.strip_prefix(b".").map(|after| {
        rest = after;
        digits(&mut rest, &mut is_loose)
    });
    if whole + fraction.unwrap_or(0) == 0 || (starts_with_zero && whole > 1) {
        return None;
    }
    let may_overflow = match rest {
        [] => whole > 300,
        [b'e' | b'E', ..] => true,
        _ => return None,
    };
    if may_overflow && !plain(word).parse().is_ok_and(f64::is_finite) {
        return None;
    }
    Some(if is_loose || whole == 0 || fraction == Some(0) {
        Spelling::Loose
    } else {
        Spelling::Json
    })
}

/// The length of the plain, short number that the bytes begin with, and its value if it has no fraction.
///
/// That is most numbers, and they take one pass. It gives nothing unless the number has surely ended.
#[inline(always)]
pub(super) fn short(bytes: &[u8]) -> Option<(Option<i64>, usize)> {
    let start = usize::from(bytes.first() == Some(&b'-'));
    let (mut end, mut size) = (start, 0);
    while end < 18 && bytes.get(end)?.is_ascii_digit() {
        (end, size) = (end + 1, size * 10 + i64::from(bytes[end] - b'0'));
    }
    if end == start || (bytes[start] == b'0' && end > 1) {
        return None;
    }
    let mut integer = Some(if start == 0 { size } else { -size });
    if let [b'.', b'0'..=b'9', fraction @ ..] = &bytes[end..] {
        (end, integer) = (
            end + 2
                + fraction
                    .iter()
                    .take(24)
                    .take_while(|byte| byte.is_ascii_digit())
                    .count(),
            None,
        );
    }
    matches!(bytes.get(end)?, b',' | b'}' | b']' | b' ' | b'\n' | b'\r').then_some((integer, end))
}

/// Takes digits, and the underscores between them, off the front. Returns how many digits.
fn digits(rest: &mut &[u8], is_loose: &mut bool) -> usize {
    let mut count = 0;
    loop {
        match *rest {
            [b'0'..=b'9', after @ ..] => (*rest, count) = (after, count + 1),
            [b'_', b'0'..=b'9', ..] if count > 0 => (*rest, *is_loose) = (&rest[1..], true),
            _ => return count,
        }
    }
}

fn plain(word: &str) -> Cow<'_, str> {
    if word.contains('_') {
        word.replace('_', "").into()
    } else {
        word.into()
    }
}

/// The nearest float to a word that has a [`spelling`].
pub(crate) fn float(word: &str) -> f64 {
    word.parse()
        .or_else(|_| plain(word).parse())
        .unwrap_or_default()
}

pub(crate) fn is_written_whole(word: &str) -> bool {
    !word.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'))
}

/// What serde_json would hold for a word that has a [`spelling`].
pub(crate) fn value(word: &str) -> Number {
    let integer = if is_written_whole(word) && word != "-0" {
        whole(word).and_then(narrow)
    } else {
        None
    };
    integer
        .or_else(|| Number::from_f64(float(word)))
        .unwrap_or_else(|| 0.into())
}

/// The integer as a number, if it fits in 64 bits.
pub(crate) fn narrow(integer: i128) -> Option<Number> {
    u64::try_from(integer)
        .map(Number::from)
        .or_else(|_| i64::try_from(integer).map(Number::from))
        .ok()
}

/// The word's significant digits, and the power of ten that they are multiplied by.
fn scientific(word: &str) -> (String, i64) {
    let word = plain(word);
    let (mantissa, exponent) = word.split_once(['e', 'E']).unwrap_or((&word, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = [whole.trim_start_matches(['-', '+']), fraction].concat();
    let significant = digits.trim_end_matches('0').len();
    let shift = (digits.len() - significant) as i64 - fraction.len() as i64;
    digits.truncate(significant);
    // Only a negative exponent can be too long to parse, since the number is finite.
    (
        digits,
        exponent.parse().unwrap_or(i64::MIN).saturating_add(shift),
    )
}

/// Whether the word has no fraction, judged on its digits: a float would hide a small one.
pub(crate) fn is_whole(word: &str) -> bool {
    is_written_whole(word) || {
        let (digits, power) = scientific(word);
        digits.is_empty() || power >= 0
    }
}

/// The exact integer that the word means, as `3.0` and `1e3` do.
pub(crate) fn whole(word: &str) -> Option<i128> {
    word.parse().ok().or_else(|| {
        let (digits, power) = scientific(word);
        if digits.is_empty() {
            return Some(0);
        }
        let size = digits
            .parse::<i128>()
            .ok()?
            .checked_mul(10i128.checked_pow(power.try_into().ok()?)?)?;
        Some(if word.starts_with('-') { -size } else { size })
    })
}
