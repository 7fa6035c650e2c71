//! Finds where a value stands in a text.
//!
//! Like repair, it forgives only what has one reading. A text that differs in a letter or a digit
//! has no place, however near it is.

mod context;
mod fold;
mod nearest;
mod numerals;
mod rank;
mod script;
mod spelled;
mod unicode;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use aho_corasick::AhoCorasick;

use self::fold::Folded;
pub(super) use self::rank::{Claim, likeliest};
use self::script::is_word_boundary;
use super::number::Number;

/// Bytes of the prompt.
pub(crate) type Span = Range<usize>;

/// All the places of one value, in the text's order.
pub(super) type Spans = Arc<[Span]>;

/// How many places are kept for all the texts of one search. A thousand values such as "a a a"
/// could otherwise each stand at every word.
const MOST_PLACES: usize = 8_000_000;

/// What is looked for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Needle {
    /// A folded text.
    Text(String),
    Number(Number),
}

impl Needle {
    pub fn text(text: &str) -> Self {
        Self::Text(Folded::new(text).text)
    }
}

/// A text to look in. Its indexes are built when they are first needed.
pub(crate) struct Source {
    text: Arc<str>,
    folded: OnceLock<Folded>,
    numerals: OnceLock<Vec<Span>>,
    numbers: OnceLock<HashMap<Number, Vec<Span>>>,
}

impl Source {
    pub fn new(text: impl Into<Arc<str>>) -> Self {
        Self {
            text: text.into(),
            folded: OnceLock::new(),
            numerals: OnceLock::new(),
            numbers: OnceLock::new(),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The places of each needle. However many there are, the text is read once.
    pub(super) fn find_all(&self, needles: &[Needle]) -> Vec<Spans> {
        let mut texts: Vec<&str> = needles
            .iter()
            .filter_map(|needle| match needle {
                Needle::Text(text) if !text.is_empty() => Some(text.as_str()),
                _ => None,
            })
            .collect();
        texts.sort_unstable();
        texts.dedup();
        let texts = self.find_texts(&texts);
        // Equal needles share one list of places.
        let mut numbers = HashMap::new();
        let mut found = Vec::with_capacity(needles.len());
        for needle in needles {
            found.push(match needle {
                Needle::Text(text) => texts.get(text.as_str()).cloned().unwrap_or_default(),
                Needle::Number(number) => {
                    let spans = numbers
                        .entry(number)
                        .or_insert_with(|| self.find_number(number));
                    Spans::clone(spans)
                }
            });
        }
        found
    }

    fn find_number(&self, number: &Number) -> Spans {
        let mut spans = self.numbers().get(number).cloned().unwrap_or_default();
        spans.sort_by_key(|span| span.start);
        spans.into()
    }

    fn find_texts<'n>(&self, texts: &[&'n str]) -> HashMap<&'n str, Spans> {
        if texts.is_empty() {
            return HashMap::new();
        }
        // It fails only past 2 GB of texts, which then have no place.
        let Ok(searcher) = AhoCorasick::builder()
            .kind(Some(aho_corasick::AhoCorasickKind::ContiguousNFA))
            .build(texts)
        else {
            return HashMap::new();
        };
        let folded = self.folded();
        let most_each = MOST_PLACES.div_ceil(texts.len());
        let mut found = vec![Vec::new(); texts.len()];
        for hit in searcher.find_overlapping_iter(&folded.text) {
            let spans = &mut found[hit.pattern().as_usize()];
            if spans.len() < most_each
                && let Some(span) = folded.original(hit.range())
                && self.is_boundary(span.start)
                && self.is_boundary(span.end)
            {
                spans.push(span);
            }
        }
        let found = found.into_iter().map(Spans::from);
        texts.iter().copied().zip(found).collect()
    }

    /// Whether a match may start or end here, which it may not inside a word or a number.
    fn is_boundary(&self, offset: usize) -> bool {
        if !is_word_boundary(&self.text, offset) {
            return false;
        }
        let (before, after) = self.text.split_at(offset);
        let is_near_a_number = before.ends_with(char::is_numeric)
            || after.starts_with(char::is_numeric)
            || before.ends_with(context::DASHES);
        if !is_near_a_number {
            return true;
        }
        let numerals = self.numerals();
        let next = numerals.partition_point(|numeral| numeral.end <= offset);
        let Some(numeral) = numerals.get(next) else {
            return true;
        };
        // A sign is a part of its number: "$50" does not stand in "-$50".
        let signs = context::signs(&self.text, numeral.clone());
        match signs.negative {
            Some(signed) if !signs.may_be_positive => signed.start >= offset,
            _ => numeral.start >= offset,
        }
    }

    /// Whether the words before a span name the field with this key.
    pub(super) fn names_the_field(&self, span: &Span, key: &str) -> bool {
        rank::letters_beside_key(rank::line_before(&self.text, span), key).is_some()
    }

    fn folded(&self) -> &Folded {
        self.folded.get_or_init(|| Folded::new(&self.text))
    }

    fn numerals(&self) -> &[Span] {
        self.numerals.get_or_init(|| numerals::find(&self.text))
    }

    fn numbers(&self) -> &HashMap<Number, Vec<Span>> {
        self.numbers.get_or_init(|| {
            let mut places: HashMap<Number, Vec<Span>> =
                HashMap::with_capacity(self.numerals().len());
            let mut add = |number, span| {
                // Most numbers stand once, and a `Vec` would make room for four.
                places
                    .entry(number)
                    .or_insert_with(|| Vec::with_capacity(1))
                    .push(span);
            };
            numerals::read(&self.text, self.numerals(), &mut add);
            spelled::read(&self.text, &mut add);
            places
        })
    }
}
