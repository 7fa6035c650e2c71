//! Reads a string that has escapes or inner quotes, or that has not all arrived yet.

use super::RepairKind;
use super::chars::{CharClass, Container, Quote};
use super::error::SyntaxErrorKind;
use super::escape::{Escape, EscapeSet};
use super::input::{Input, Stop};
use super::quote::{InnerQuotes, Role};
use super::sink::Sink;

/// A string whose end has not been read yet.
#[derive(Clone, Copy)]
pub(super) struct OpenString {
    pub quote: Quote,
    /// The container that it is a value of. A key or a lone string has none, and ends at its first
    /// quote.
    within: Option<Container>,
    /// Where its content begins.
    start: usize,
    /// How far it has been read.
    pub at: usize,
    /// The content before this place has been copied to the decoder's buffer.
    decoded_to: usize,
    inner_quotes: InnerQuotes,
    escapes: EscapeSet,
}

impl OpenString {
    /// A string whose content begins at `start`, and has nothing to decode before `at`.
    pub fn new(quote: Quote, within: Option<Container>, start: usize, at: usize) -> Self {
        Self {
            quote,
            within,
            start,
            at,
            decoded_to: start,
            inner_quotes: InnerQuotes::default(),
            escapes: EscapeSet::default(),
        }
    }
}

/// What the strings of one value share.
#[derive(Default)]
pub(super) struct StringDecoder {
    /// The content of the open string, once it has had an escape.
    buffer: String,
    /// The escapes of all finished strings.
    escapes: EscapeSet,
}

impl StringDecoder {
    pub fn begin_value(&mut self) {
        self.escapes = EscapeSet::default();
    }

    pub fn begin_string(&mut self) {
        self.buffer.clear();
    }

    /// Reads on to the closing quote, and returns the place after it.
    #[inline]
    pub fn read(
        &mut self,
        string: &mut OpenString,
        input: Input<'_>,
        sink: &mut impl Sink,
    ) -> Result<usize, Stop> {
        let end = self.find_closing_quote(string, input, sink)?;
        if may_be_two_strings(string.quote, self.content(string, input)) {
            return Err(SyntaxErrorKind::AmbiguousQuote.at(string.start).into());
        }
        self.escapes.extend(string.escapes);
        if string.escapes.is_ambiguous_in_one_string() || self.escapes.is_ambiguous_across_strings()
        {
            return Err(SyntaxErrorKind::AmbiguousEscape.at(string.start).into());
        }
        Ok(end)
    }

    /// The decoded content so far. Until the first escape, it is a slice of the input.
    #[inline]
    pub fn content<'a>(&'a mut self, string: &mut OpenString, input: Input<'a>) -> &'a str {
        let undecoded = &input.text[string.decoded_to..string.at];
        if string.decoded_to == string.start {
            return undecoded;
        }
        self.buffer.push_str(undecoded);
        string.decoded_to = string.at;
        &self.buffer
    }

    #[inline]
    fn find_closing_quote(
        &mut self,
        string: &mut OpenString,
        input: Input<'_>,
        sink: &mut impl Sink,
    ) -> Result<usize, Stop> {
        loop {
            string.at = next_special(input.text.as_bytes(), string.at, string.quote.lead_byte());
            let c = input.char(string.at)?;
            if c == '\\' {
                self.decode_escape(string, input, sink)?;
                continue;
            }
            let after = string.at + c.len_utf8();
            if c < ' ' {
                sink.repaired(RepairKind::ControlCharacter);
            } else if CharClass::of(c) == CharClass::Quote(string.quote) {
                let Some(within) = string.within else {
                    return Ok(after);
                };
                let content = string.start..string.at;
                match string
                    .inner_quotes
                    .read_quote(string.quote, content, within, input)?
                {
                    Role::Closing => return Ok(after),
                    Role::Inner => sink.repaired(RepairKind::InnerQuote),
                }
            }
            string.at = after;
        }
    }

    #[inline(always)]
    fn decode_escape(
        &mut self,
        string: &mut OpenString,
        input: Input<'_>,
        sink: &mut impl Sink,
    ) -> Result<(), Stop> {
        let escape = Escape::read(input, string.at)?;
        if !escape.kind.is_valid_json() {
            sink.repaired(RepairKind::Escape);
        }
        self.buffer
            .push_str(&input.text[string.decoded_to..string.at]);
        self.buffer.push(escape.char);
        string.escapes.insert(escape.kind);
        string.at += escape.length;
        string.decoded_to = string.at;
        Ok(())
    }
}

/// `[“a", "b”]` is one string with quotes inside, or two with quotes that do not match.
fn may_be_two_strings(quote: Quote, content: &str) -> bool {
    const JOINTS: [&str; 3] = [r#"", ""#, r#"",""#, r#"":"#];
    matches!(quote, Quote::CurlyDouble | Quote::FullWidth)
        && JOINTS.iter().any(|joint| content.contains(joint))
}

/// The place of the next quote, backslash or control character, or else the end.
///
/// It tests eight bytes at once. `memchr` cannot look for the range of control characters.
#[inline(always)]
pub(super) fn next_special(bytes: &[u8], mut at: usize, quote: u8) -> usize {
    while let Some(&chunk) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(chunk);
        let hits =
            bytes_equal_to(word, quote) | bytes_equal_to(word, b'\\') | bytes_below(word, b' ');
        if hits != 0 {
            return at + hits.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    while let Some(&byte) = bytes.get(at) {
        if byte == quote || byte == b'\\' || byte < b' ' {
            break;
        }
        at += 1;
    }
    at
}

/// A 1 in each of the eight bytes.
const ONES: u64 = 0x0101_0101_0101_0101;

/// Sets the top bit of the first byte that is below the limit. The bits of later bytes mean
/// nothing.
#[inline(always)]
fn bytes_below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7)
}

#[inline(always)]
fn bytes_equal_to(word: u64, byte: u8) -> u64 {
    bytes_below(word ^ (ONES * u64::from(byte)), 1)
}
