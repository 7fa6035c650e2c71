//! A number's exact value, whatever its spelling.

use std::fmt;

/// A decimal number of any size. 12.5, 12.50 and 1.25e1 are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Number {
    is_negative: bool,
    /// Without zeros at either end, so it is empty for 0.
    digits: String,
    /// The power of ten that the digits are multiplied by.
    exponent: i64,
}

impl Number {
    /// The number with these ASCII digits before and after its point.
    pub fn new(whole: &str, fraction: &str) -> Self {
        let mut digits = [whole, fraction].concat();
        digits.truncate(digits.trim_end_matches('0').len());
        let exponent = if digits.is_empty() {
            0
        } else {
            whole.len() as i64 - digits.len() as i64
        };
        digits.drain(..digits.len() - digits.trim_start_matches('0').len());
        Self {
            is_negative: false,
            digits,
            exponent,
        }
    }

    /// Reads a number as JSON writes it.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.trim_prefix('-');
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
        if whole.is_empty() || !is_digits(whole) || !is_digits(fraction) {
            return None;
        }
        let exponent: i32 = exponent.parse().ok()?;
        let mut number = Self::new(whole, fraction);
        if !number.digits.is_empty() {
            number.exponent += i64::from(exponent);
        }
        if text.starts_with('-') {
            return Some(number.negated());
        }
        Some(number)
    }

    /// The number times a power of ten.
    pub fn shifted(mut self, zeros: i64) -> Self {
        if !self.digits.is_empty() {
            self.exponent += zeros;
        }
        self
    }

    pub fn negated(&self) -> Self {
        Self {
            is_negative: !self.is_negative && !self.digits.is_empty(),
            ..self.clone()
        }
    }

    /// The number as a position in a list, if it is one. Some models write 2 as 2.0.
    pub fn to_index(&self) -> Option<usize> {
        if self.digits.is_empty() {
            return Some(0);
        }
        let digits: usize = self.digits.parse().ok().filter(|_| !self.is_negative)?;
        digits.checked_mul(10_usize.checked_pow(self.exponent.try_into().ok()?)?)
    }

    /// The significant digits, which say how alike two numbers look.
    pub fn digits(&self) -> &str {
        &self.digits
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_negative { "-" } else { "" };
        write!(f, "{sign}0{}e{}", self.digits, self.exponent)
    }
}
