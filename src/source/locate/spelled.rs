//! Whole numbers that a text spells out in English, as in "a table for five".

use std::ops::Range;

use super::context::without_last_word;
use super::script::is_word_boundary;
use crate::source::number::Number;

const BELOW_TWENTY: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const TENS: [&str; 8] = [
    "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety",
];
const SCALES: [(&str, u64); 3] = [
    ("billion", 1_000_000_000),
    ("million", 1_000_000),
    ("thousand", 1_000),
];

/// Calls `found` with each number. "Twenty-five" is one number, which is neither 20 nor 5.
pub(super) fn read(text: &str, mut found: impl FnMut(Number, Range<usize>)) {
    let mut offset = 0;
    while let Some(skipped) = text[offset..].find(|c: char| c.is_ascii_alphabetic()) {
        let start = offset + skipped;
        let mut words = Words { text, end: start };
        let first = words.peek();
        offset = first.end;
        if !may_start_a_number(&text[first]) || !is_word_boundary(text, start) {
            continue;
        }
        if let Some(value) = words.number() {
            offset = words.end;
            if words.is_only_a_part(start) {
                continue;
            }
            let number = Number::new(&value.to_string(), "");
            match without_last_word(&text[..start], &["minus", "negative"]) {
                Some(before) => found(number.negated(), before.len()..words.end),
                None => found(number, start..words.end),
            }
        }
    }
}

/// A quick test that most words fail. It lets through "a", "Twelve" and also "tea".
fn may_start_a_number(word: &str) -> bool {
    match word.as_bytes() {
        [first, second, ..] => matches!(
            &[first.to_ascii_lowercase(), second.to_ascii_lowercase()],
            b"ze"
                | b"on"
                | b"tw"
                | b"th"
                | b"fo"
                | b"fi"
                | b"si"
                | b"se"
                | b"ei"
                | b"ni"
                | b"te"
                | b"el"
        ),
        _ => word.eq_ignore_ascii_case("a"),
    }
}

#[derive(Clone, Copy)]
struct Words<'t> {
    text: &'t str,
    /// Where the words that were taken end.
    end: usize,
}

impl Words<'_> {
    /// "two million three hundred and five thousand" and the like.
    fn number(&mut self) -> Option<u64> {
        let mut group = self.below_thousand()?;
        let mut total = 0;
        for (name, scale) in SCALES {
            if self.take(name) {
                total += group * scale;
                group = self.remainder(Self::below_thousand);
            }
        }
        Some(total + group)
    }

    /// Whether the words from `start` are only a part of a number, as in "half a million",
    /// "three point five", "two and a half", "two dozen", "two-thirds" and "twenty-first".
    fn is_only_a_part(mut self, start: usize) -> bool {
        let next = self.peek();
        let is_hyphenated = !self.text[self.end..next.start].trim().is_empty();
        let word = self.text[next].to_ascii_lowercase();
        let singular = word.trim_end_matches('s');
        let is_ordinal = ["first", "second", "third", "quarter", "half"].contains(&singular)
            || (singular.ends_with("th") && singular != "month");
        without_last_word(&self.text[..start], &["point", "half"]).is_some()
            || ["point", "dozen", "thirds", "quarters", "trillion"].contains(&word.as_str())
            || (is_hyphenated && is_ordinal)
            || (self.take("and")
                && self.take("a")
                && self.take_one_of(&["half", "quarter"]).is_some())
    }

    fn below_thousand(&mut self) -> Option<u64> {
        let count = self.below_hundred().or_else(|| self.article())?;
        if self.take("hundred") {
            return Some(count * 100 + self.remainder(Self::below_hundred));
        }
        Some(count)
    }

    /// The "a" of "a hundred", which is 1.
    fn article(&mut self) -> Option<u64> {
        let mut ahead = *self;
        if !ahead.take("a") {
            return None;
        }
        let after_article = ahead;
        if !ahead.take("hundred") && !SCALES.iter().any(|(name, _)| ahead.take(name)) {
            return None;
        }
        *self = after_article;
        Some(1)
    }

    fn below_hundred(&mut self) -> Option<u64> {
        match self.take_one_of(&TENS) {
            Some(tens) => {
                let units = self.take_one_of(&BELOW_TWENTY[1..10]);
                Some((tens + 2) * 10 + units.map_or(0, |position| position + 1))
            }
            None => self.take_one_of(&BELOW_TWENTY),
        }
    }

    /// What follows "hundred" or a scale, with or without "and". It is 0 if nothing does.
    fn remainder(&mut self, read: fn(&mut Self) -> Option<u64>) -> u64 {
        let mut ahead = *self;
        ahead.take("and");
        let Some(value) = read(&mut ahead) else {
            return 0;
        };
        *self = ahead;
        value
    }

    fn take(&mut self, word: &str) -> bool {
        self.take_one_of(&[word]).is_some()
    }

    /// Takes the next word if it is one of these, and returns its position among them.
    fn take_one_of(&mut self, names: &[&str]) -> Option<u64> {
        let next = self.peek();
        let word = &self.text[next.clone()];
        let (position, _) = (0..)
            .zip(names)
            .find(|(_, name)| name.eq_ignore_ascii_case(word))?;
        if !is_word_boundary(self.text, next.end) {
            return None;
        }
        self.end = next.end;
        Some(position)
    }

    fn peek(&self) -> Range<usize> {
        let rest = &self.text[self.end..];
        let word = rest
            .strip_prefix([' ', '\n', '-', '\u{2010}', '\u{2011}'])
            .unwrap_or(rest);
        let start = self.text.len() - word.len();
        let letters = self.text.as_bytes()[start..]
            .iter()
            .take_while(|byte| byte.is_ascii_alphabetic());
        start..start + letters.count()
    }
}
