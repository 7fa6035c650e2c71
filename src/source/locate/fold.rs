//! Text with its harmless differences taken out: case, spacing, Unicode forms, quotation marks.

use std::ops::Range;

use super::script::{ascii_digit, is_invisible, is_unspaced};
use super::unicode::{decomposed, is_combining_mark};

/// A folded text, and the way back to the original's offsets.
pub(super) struct Folded {
    pub text: String,
    /// The stretches whose length changed, in order. Between them, offsets move in step.
    resized: Vec<Resized>,
}

struct Resized {
    folded: Range<usize>,
    original: Range<usize>,
}

impl Folded {
    pub fn new(original: &str) -> Self {
        let mut folded = Self {
            text: String::with_capacity(original.len()),
            resized: Vec::new(),
        };
        let mut start = 0;
        while let Some(first) = original[start..].chars().next() {
            let rest = &original[start..];
            let folded_start = folded.text.len();
            let length = if is_blank(first) {
                folded.push_blanks(rest)
            } else if first.is_ascii() {
                folded.push_char(first);
                1
            } else {
                folded.push_cluster(first, rest)
            };
            if folded.text.len() - folded_start != length {
                folded.resized.push(Resized {
                    folded: folded_start..folded.text.len(),
                    original: start..start + length,
                });
            }
            start += length;
        }
        folded
    }

    /// Folds the white space that `rest` starts with, and returns its length.
    fn push_blanks(&mut self, rest: &str) -> usize {
        let after = rest.trim_start_matches(is_blank);
        let length = rest.len() - after.len();
        if let (Some(before), Some(next)) = (self.text.chars().next_back(), after.chars().next())
            && rest[..length].contains(char::is_whitespace)
            && space_matters(before, next)
        {
            self.text.push(' ');
        }
        length
    }

    /// Folds the first character of `rest` with its accents, and returns their length.
    fn push_cluster(&mut self, first: char, rest: &str) -> usize {
        let after = rest[first.len_utf8()..].trim_start_matches(is_combining_mark);
        let cluster = &rest[..rest.len() - after.len()];
        if let Some(digit) = ascii_digit(first) {
            self.text.push(digit);
        } else if first.is_numeric() {
            // Decomposed, "10²" would be 102, and "1½" would start with 11.
            self.text.push_str(cluster);
        } else {
            for c in decomposed(cluster) {
                self.push_char(c);
            }
        }
        cluster.len()
    }

    fn push_char(&mut self, c: char) {
        match c {
            // After a digit the two kinds differ: 5" is not 5'.
            '"' | '“' | '”' if self.text.ends_with(|c: char| c.is_ascii_digit()) => {
                self.text.push('"');
            }
            '"' | '“' | '”' | '„' | '‟' | '«' | '»' | '「' | '」' | '『' | '』' | '‘' | '’'
            | '‚' | '‛' | '‹' | '›' | 'ʼ' => self.text.push('\''),
            _ if c.is_ascii() => self.text.push(c.to_ascii_lowercase()),
            '\u{2010}' | '\u{2212}' => self.text.push('-'),
            // These select how an emoji is drawn.
            '\u{fe0e}' | '\u{fe0f}' => {}
            // The capitals of these two do not lead back to them.
            'ß' | 'ẞ' => self.text.push_str("ss"),
            'ς' => self.text.push('σ'),
            _ => self.text.extend(c.to_lowercase()),
        }
    }

    /// The original's range for a folded one, unless that takes only a part of one character.
    pub fn original(&self, folded: Range<usize>) -> Option<Range<usize>> {
        let up_to_start = self
            .resized
            .partition_point(|stretch| stretch.folded.end <= folded.start);
        let before_end = self
            .resized
            .partition_point(|stretch| stretch.folded.start < folded.end);
        if let Some(next) = self.resized.get(up_to_start)
            && next.folded.start < folded.start
        {
            return None;
        }
        Some(self.shifted(up_to_start, folded.start)?..self.shifted(before_end, folded.end)?)
    }

    /// An offset of the original that is near this folded one. It may be inside a character.
    pub fn near(&self, folded: usize) -> usize {
        let passed = self
            .resized
            .partition_point(|stretch| stretch.folded.end <= folded);
        self.shifted(passed, folded).unwrap_or(folded)
    }

    /// Where a folded offset lies that follows the first `passed` resized.
    fn shifted(&self, passed: usize, folded: usize) -> Option<usize> {
        match self.resized[..passed].last() {
            Some(stretch) => Some(stretch.original.end + folded.checked_sub(stretch.folded.end)?),
            None => Some(folded),
        }
    }
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || is_invisible(c)
}

/// Whether white space between these two tells one text from another.
///
/// It does in "the rapist" and in "1. 5". It does not in "Mr. Gray", in "well-\nknown", or where
/// a line of Japanese was wrapped.
fn space_matters(before: char, after: char) -> bool {
    if is_unspaced(before) || is_unspaced(after) {
        return false;
    }
    let is_letter = |c: char| c.is_alphabetic() || is_combining_mark(c);
    let may_join_digits = |c: char| c.is_alphanumeric() || ".,-−．，".contains(c);
    (is_letter(before) && is_letter(after))
        || (before.is_numeric() && (may_join_digits(after) || "\"“”".contains(after)))
        || (after.is_numeric() && (may_join_digits(before) || is_letter(before)))
}
