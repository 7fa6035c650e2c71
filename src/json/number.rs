//! Numbers as they were written, so that nothing is rounded before its type is known.

use std::borrow::Cow;

use serde_json::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spelling {
    Json,
    /// `+7`, `.5`, `5.` or `1_000`.
    Loose,
}

/// How this word spells a finite number, if it does. `007` does not, since it could be a code.
pub(crate) fn spelling(word: &str) -> Option<Spelling> {
    let unsigned = word.trim_prefix(['-', '+']).as_bytes();
    let (whole, rest) = split_digits(unsigned);
    let (fraction, rest) = match rest {
        [b'.', after_point @ ..] => {
            let (digits, rest) = split_digits(after_point);
            (Some(digits), rest)
        }
        _ => (None, rest),
    };
    let fraction_digits = fraction.unwrap_or_default();
    let has_a_leading_zero = matches!(whole, [b'0', _, ..]);
    if has_a_leading_zero || (whole.is_empty() && fraction_digits.is_empty()) {
        return None;
    }
    let may_be_out_of_range = match rest {
        [] => word.len() > 300,
        [b'e' | b'E', ..] => true,
        _ => return None,
    };
    if may_be_out_of_range {
        let float = without_underscores(word).parse().ok()?;
        if !is_in_range(float, word) {
            return None;
        }
    }
    let is_loose = word.starts_with('+')
        || whole.is_empty()
        || fraction.is_some_and(<[u8]>::is_empty)
        || whole.contains(&b'_')
        || fraction_digits.contains(&b'_');
    Some(if is_loose {
        Spelling::Loose
    } else {
        Spelling::Json
    })
}

/// Splits the bytes after their leading digits, which may have underscores between them.
fn split_digits(bytes: &[u8]) -> (&[u8], &[u8]) {
    let mut end = 0;
    loop {
        match bytes[end..] {
            [b'0'..=b'9', ..] => end += 1,
            [b'_', b'0'..=b'9', ..] if end > 0 => end += 2,
            _ => return bytes.split_at(end),
        }
    }
}

/// A number such as `-12` or `4.25`, which needs no check of its spelling or range.
pub(super) enum Short {
    Integer(i64),
    Fraction,
}

/// The short number that the bytes begin with, and its length. Most numbers take this one pass.
///
/// It gives `None` unless the next byte shows that the number has ended.
#[inline(always)]
pub(super) fn short(bytes: &[u8]) -> Option<(Short, usize)> {
    // So many digits cannot overflow an `i64`.
    const LONGEST_INTEGER: usize = 18;
    const LONGEST_FRACTION: usize = 25;

    let is_negative = bytes.first() == Some(&b'-');
    let start = usize::from(is_negative);
    let mut end = start;
    let mut magnitude = 0;
    while end < LONGEST_INTEGER && bytes.get(end)?.is_ascii_digit() {
        magnitude = magnitude * 10 + i64::from(bytes[end] - b'0');
        end += 1;
    }
    // `007` and `-0` take the long way.
    if end == start || (bytes[start] == b'0' && end > 1) {
        return None;
    }
    let mut number = Short::Integer(if is_negative { -magnitude } else { magnitude });
    if let [b'.', b'0'..=b'9', ..] = bytes[end..] {
        let fraction = bytes[end + 1..].iter().take(LONGEST_FRACTION);
        end += 1 + fraction.take_while(|byte| byte.is_ascii_digit()).count();
        number = Short::Fraction;
    }
    match bytes.get(end)? {
        b',' | b'}' | b']' | b' ' | b'\n' | b'\r' => Some((number, end)),
        _ => None,
    }
}

fn without_underscores(word: &str) -> Cow<'_, str> {
    if word.contains('_') {
        word.replace('_', "").into()
    } else {
        word.into()
    }
}

/// The nearest float to a word that has a [`spelling`].
pub(crate) fn float(word: &str) -> f64 {
    word.parse()
        .or_else(|_| without_underscores(word).parse())
        .unwrap_or_default()
}

/// Whether the word has no point and no exponent. `3.0` [is whole](is_whole), but is not written
/// so.
pub(crate) fn is_written_whole(word: &str) -> bool {
    !word.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'))
}

/// Whether reading the word as this float neither overflowed (`1e999`) nor underflowed (`1e-999`).
pub(crate) fn is_in_range(float: f64, word: &str) -> bool {
    float.is_finite() && (float != 0.0 || Scientific::of(word).digits.is_empty())
}

/// A word that has a [`spelling`], as JSON spells it: `0.5` for `+.5`.
pub(crate) fn as_json(word: &str) -> Cow<'_, str> {
    if spelling(word) != Some(Spelling::Loose) {
        return word.into();
    }
    let word = without_underscores(word);
    let sign = if word.starts_with('-') { "-" } else { "" };
    let unsigned = word.trim_start_matches(['-', '+']);
    let (mantissa, exponent) =
        unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let zero = if mantissa.starts_with('.') { "0" } else { "" };
    let last_zero = if mantissa.ends_with('.') { "0" } else { "" };
    format!("{sign}{zero}{mantissa}{last_zero}{exponent}").into()
}

/// What serde_json holds for a word that has a [`spelling`].
pub(crate) fn value(word: &str) -> Number {
    word.parse()
        .or_else(|_| as_json(word).parse())
        .unwrap_or_else(|_| 0.into())
}

/// Whether the word is short enough for any float to keep its digits.
pub(crate) fn is_short(word: &str) -> bool {
    word.len() <= f64::DIGITS as usize && !word.bytes().any(|byte| matches!(byte, b'e' | b'E'))
}

/// Whether the nearest float prints as the same number. `0.1` does, and `12345678901234567.89` does
/// not.
pub(crate) fn fits_a_float(word: &str) -> bool {
    is_short(word) || equal(word, &format!("{:e}", float(word)))
}

/// Whether a `serde_json::Value` holds the same number. With `arbitrary_precision`, it holds any.
pub(crate) fn fits_a_value(word: &str) -> bool {
    is_short(word) || equal(word, &value(word).to_string())
}

/// Whether two words mean exactly the same number, as `1.50` and `15e-1` do.
pub(crate) fn equal(left: &str, right: &str) -> bool {
    // Reading a very long number again for each comparison would take quadratic time.
    const LONGEST: usize = 400;
    left == right
        || (left.len().max(right.len()) <= LONGEST && Scientific::of(left) == Scientific::of(right))
}

/// The word as a float that is to be compared with a bound.
///
/// `100.00000000000000000001` would round onto a maximum of 100 and pass. It becomes the float
/// next to 100 instead, on the side where it really lies.
pub(crate) fn comparable_float(word: &str) -> f64 {
    let nearest = float(word);
    if is_short(word) {
        return nearest;
    }
    let exact = Scientific::of(word);
    let rounded = Scientific::of(&format!("{nearest:e}"));
    if exact == rounded || rounded.digits.len() > f64::DIGITS as usize {
        return nearest;
    }
    let is_larger = (exact.magnitude(), &exact.digits) > (rounded.magnitude(), &rounded.digits);
    if is_larger == exact.is_negative {
        nearest.next_down()
    } else {
        nearest.next_up()
    }
}

/// A number as its significant digits, and the power of ten that they are multiplied by.
#[derive(Default, PartialEq, Eq)]
struct Scientific {
    is_negative: bool,
    /// Zero has none.
    digits: String,
    power: i64,
}

impl Scientific {
    fn of(word: &str) -> Self {
        let word = without_underscores(word);
        let (mantissa, exponent) = word.split_once(['e', 'E']).unwrap_or((&word, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole.trim_start_matches(['-', '+']), fraction].concat();
        let digits = all.trim_matches('0');
        if digits.is_empty() {
            return Self::default();
        }
        let trailing_zeros = all.len() - all.trim_end_matches('0').len();
        let exponent: i64 = exponent.parse().unwrap_or(i64::MIN);
        Self {
            is_negative: word.starts_with('-'),
            digits: digits.into(),
            power: exponent.saturating_add(trailing_zeros as i64 - fraction.len() as i64),
        }
    }

    /// How many digits stand before the point.
    fn magnitude(&self) -> i64 {
        self.power.saturating_add(self.digits.len() as i64)
    }
}

/// The same text for all words that mean the same number.
pub(crate) fn canonical(word: &str) -> String {
    let number = Scientific::of(word);
    let sign = if number.is_negative { "-" } else { "" };
    format!("{sign}{}e{}", number.digits, number.power)
}

/// `rust_decimal` rounds away the digits past this [`width`].
pub(crate) const DECIMAL_DIGITS: i64 = 28;

/// How many digits the word needs without an exponent: 4 for `1e3`, and 3 for `0.0120`.
pub(crate) fn width(word: &str) -> i64 {
    let number = Scientific::of(word);
    number
        .magnitude()
        .max(0)
        .saturating_sub(number.power.min(0))
}

/// Whether the word has no fraction, judged on its digits: a float would hide a small one.
pub(crate) fn is_whole(word: &str) -> bool {
    is_written_whole(word) || Scientific::of(word).power >= 0
}

/// A whole number in plain digits: `1000` for `1e3`. `None` if it has a fraction.
pub(crate) fn as_integer(word: &str) -> Option<String> {
    let number = Scientific::of(word);
    if number.digits.is_empty() {
        return Some("0".into());
    }
    let sign = if number.is_negative { "-" } else { "" };
    // A number that has a spelling is finite, so it has about 300 zeros at most.
    let zeros = "0".repeat(number.power.try_into().ok()?);
    Some(format!("{sign}{}{zeros}", number.digits))
}
