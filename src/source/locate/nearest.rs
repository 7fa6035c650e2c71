//! The passage that is most like a value with no place, for its correction.

use super::{Needle, Source, Span};
use crate::source::number::Number;

/// How much of the text is shown on each side of a span, in bytes.
const CONTEXT: usize = 30;

impl Source {
    /// The passage that the model may have meant, if any is alike enough.
    pub(in crate::source) fn nearest(&self, needle: &Needle) -> Option<String> {
        let passage = self.widened(self.nearest_span(needle)?, CONTEXT);
        let words: Vec<&str> = self.text[passage].split_whitespace().collect();
        Some(words.join(" "))
    }

    /// About where that is. The offsets may be inside characters until the span is widened.
    pub(in crate::source) fn nearest_span(&self, needle: &Needle) -> Option<Span> {
        match needle {
            Needle::Text(text) => self.nearest_text(text),
            Needle::Number(number) => self.nearest_number(number),
        }
    }

    /// The span with about `context` bytes on each side, in whole words.
    pub(in crate::source) fn widened(&self, span: Span, context: usize) -> Span {
        let text = self.text();
        let earliest = span.start.saturating_sub(context).min(text.len());
        let latest = (span.end + context).min(text.len());
        let start = self.boundary_among((0..=earliest).rev());
        let end = self.boundary_among(latest..=text.len());
        start..end
    }

    /// The first of these offsets that is between two words or, in a very long word, two
    /// characters.
    fn boundary_among(&self, mut offsets: impl Iterator<Item = usize> + Clone) -> usize {
        let between_words = offsets.clone().take(40).find(|&at| self.is_boundary(at));
        between_words
            .or_else(|| offsets.find(|&at| self.text.is_char_boundary(at)))
            .unwrap_or(0)
    }

    /// The stretch of the needle's length that has the most of its three-byte sequences.
    fn nearest_text(&self, needle: &str) -> Option<Span> {
        let width = needle.len().checked_sub(2).filter(|&width| width > 0)?;
        let mut is_wanted = vec![false; 1 << 16];
        for trigram in needle.as_bytes().windows(3) {
            is_wanted[hash(trigram)] = true;
        }
        let folded = self.folded();
        let trigrams = folded.text.as_bytes().windows(3);
        let hits: Vec<bool> = trigrams.map(|trigram| is_wanted[hash(trigram)]).collect();

        let mut score = 0;
        let mut best_score = 0;
        let mut best_end = 0;
        for (position, &hit) in hits.iter().enumerate() {
            score += usize::from(hit);
            if position >= width {
                score -= usize::from(hits[position - width]);
            }
            if score > best_score {
                best_score = score;
                best_end = position + 3;
            }
        }
        // One wrong letter spoils three sequences, so "Jonson" shares only half with "Johnson".
        if best_score * 3 < width {
            return None;
        }
        Some(folded.near(best_end.saturating_sub(needle.len()))..folded.near(best_end))
    }

    /// The first number that differs in the fewest digits, if that is at most half of them.
    ///
    /// A number that goes on counts as one digit off. A grammar for integers makes "18.182" 18.
    fn nearest_number(&self, number: &Number) -> Option<Span> {
        let wanted = number.digits();
        let most_edits = wanted.len().div_ceil(2).min(3);
        self.numbers()
            .iter()
            .filter_map(|(other, spans)| Some((edits(wanted, other.digits())?, spans.first()?)))
            .filter(|(edits, _)| *edits <= most_edits)
            .min_by_key(|(edits, span)| (*edits, span.start, span.end))
            .map(|(_, span)| span.clone())
    }
}

fn edits(wanted: &str, other: &str) -> Option<usize> {
    if other.len() > wanted.len() && other.starts_with(wanted) {
        return Some(1);
    }
    let is_comparable = other.len().abs_diff(wanted.len()) <= 1 && other.len() <= 100;
    is_comparable.then(|| strsim::levenshtein(wanted, other))
}

fn hash(trigram: &[u8]) -> usize {
    let packed = u32::from_le_bytes([trigram[0], trigram[1], trigram[2], 0]);
    (packed.wrapping_mul(0x9e37_79b1) >> 16) as usize
}
