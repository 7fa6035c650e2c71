//! The reader's part that reads strings.

use super::RepairKind;
use super::fault::FaultKind;
use super::mark::{Mark, Quote};
use super::quote::{InnerQuotes, Role};
use super::reader::{Expect, Input, Reader, Scalar, Sink, Stop};

/// A string whose end has not been read yet.
#[derive(Clone, Copy)]
pub(super) struct OpenString {
    quote: Quote,
    start: usize,
    /// The text before this place is in the reader's `decoded`, if it is past `start`.
    decoded_to: usize,
    inner: InnerQuotes,
    seen: Escapes,
}

/// Which sorts of escape were seen. Some cannot be read with certainty beside others.
#[derive(Clone, Copy, Default)]
pub(super) struct Escapes(u8);

impl Escapes {
    /// Any of JSON's own, but for `\"`.
    const JSON: u8 = 1;
    /// One of JSON's that runs on into a word, as in `\frac` or `C:\new`.
    const WORDLIKE: u8 = 2;
    /// `\d` or `\(`: the backslash is text, as in a pattern, a path or LaTeX.
    const LITERAL: u8 = 4;
    /// `\$` or `\*`: the backslash is text only if the others are.
    const PUNCTUATION: u8 = 8;
    /// `a\_b`: Markdown's escape.
    const MARKDOWN: u8 = 16;
    /// `\\`: backslashes are among the text.
    const BACKSLASH: u8 = 32;

    fn has(self, sorts: u8) -> bool {
        self.0 & sorts != 0
    }

    fn are_ambiguous_in_a_string(self) -> bool {
        if self.has(Self::LITERAL) {
            self.has(Self::JSON | Self::MARKDOWN)
        } else {
            self.has(Self::PUNCTUATION) || (self.has(Self::MARKDOWN) && self.has(Self::BACKSLASH))
        }
    }

    /// A model that leaves backslashes unescaped in one string does so in the next.
    fn are_ambiguous_in_a_value(self) -> bool {
        self.has(Self::LITERAL) && self.has(Self::WORDLIKE)
    }
}

impl Reader {
    #[inline(always)]
    pub fn begin_string(
        &mut self,
        quote: Quote,
        width: usize,
        input: Input<'_>,
        sink: &mut impl Sink,
    ) -> Result<(), Stop> {
        let start = self.at + width;
        let bytes = input.text.as_bytes();
        self.at = next_special(bytes, start, quote.lead_byte());
        // Most strings have no escape, and a colon or comma straight after them.
        if width == 1
            && let Some(&[closer, next]) = bytes[self.at..].first_chunk()
            && closer == quote.lead_byte()
            && matches!(next, b':' | b',' | b'}' | b']')
            && (next == b':') == self.reads_a_key()
        {
            let text = &input.text[start..self.at];
            self.at += 1;
            self.expect = emit(text, quote, self.reads_a_key(), sink);
            if next == b':' {
                (self.at, self.expect, self.has_member) = (self.at + 1, Expect::Value, true);
            }
            return Ok(());
        }
        self.decoded.clear();
        let (inner, seen) = Default::default();
        self.resume_string(
            OpenString {
                quote,
                start,
                decoded_to: start,
                inner,
                seen,
            },
            input,
            sink,
        )
    }

    pub fn resume_string(
        &mut self,
        mut string: OpenString,
        input: Input<'_>,
        sink: &mut impl Sink,
    ) -> Result<(), Stop> {
        let outcome = self.find_end(&mut string, input, sink);
        let text = if string.decoded_to == string.start {
            &input.text[string.start..self.at]
        } else {
            self.decoded
                .push_str(&input.text[string.decoded_to..self.at]);
            string.decoded_to = self.at;
            &self.decoded
        };
        let outcome = outcome.and_then(|width| {
            self.escapes.0 |= string.seen.0;
            let is_ambiguous =
                string.seen.are_ambiguous_in_a_string() || self.escapes.are_ambiguous_in_a_value();
            // `[“a", "b”]` is one string with quotes inside, or two with quotes that do not match.
            let may_be_two = matches!(string.quote, Quote::CurlyDouble | Quote::FullWidth)
                && ["\", \"", "\",\"", "\":"]
                    .iter()
                    .any(|seam| text.contains(seam));
            if may_be_two {
                Err(FaultKind::Quote.at(string.start).into())
            } else if is_ambiguous {
                Err(FaultKind::Escape.at(string.start).into())
            } else {
                Ok(width)
            }
        });
        match outcome {
            Ok(width) => {
                self.expect = emit(text, string.quote, self.reads_a_key(), sink);
                self.at += width;
                Ok(())
            }
            Err(stop) => {
                if !self.reads_a_key() {
                    sink.unfinished(text);
                }
                self.string = Some(string);
                Err(stop)
            }
        }
    }

    fn reads_a_key(&self) -> bool {
        matches!(self.expect, Expect::FirstKey | Expect::Key)
    }

    /// Moves to the closing quote, and returns its width.
    #[inline]
    fn find_end(
        &mut self,
        string: &mut OpenString,
        input: Input<'_>,
        sink: &mut impl Sink,
    ) -> Result<usize, Stop> {
        loop {
            self.at = next_special(input.text.as_bytes(), self.at, string.quote.lead_byte());
            let c = input.text[self.at..]
                .chars()
                .next()
                .ok_or_else(|| input.ran_out())?;
            if c == '\\' {
                self.escape(string, input, sink)?;
                continue;
            } else if c < ' ' {
                sink.repaired(RepairKind::ControlCharacter);
            } else if Mark::of(c) == Mark::Quote(string.quote) {
                let Some(container) = self.container().filter(|_| !self.reads_a_key()) else {
                    return Ok(c.len_utf8());
                };
                match string
                    .inner
                    .judge(string.quote, string.start..self.at, container, input)?
                {
                    Role::End => return Ok(c.len_utf8()),
                    Role::Inner => sink.repaired(RepairKind::InnerQuote),
                }
            }
            self.at += c.len_utf8();
        }
    }

    /// Reads the escape at the current place.
    fn escape(
        &mut self,
        string: &mut OpenString,
        input: Input<'_>,
        sink: &mut impl Sink,
    ) -> Result<(), Stop> {
        let bytes = input.text.as_bytes();
        let byte = |offset: usize| {
            bytes
                .get(self.at + offset)
                .copied()
                .ok_or_else(|| input.ran_out())
        };
        let hex = |from: usize, count: usize| -> Result<Option<u16>, Stop> {
            let mut unit = 0;
            for offset in from..from + count {
                let Some(digit) = char::from(byte(offset)?).to_digit(16) else {
                    return Ok(None);
                };
                unit = unit << 4 | digit as u16;
            }
            Ok(Some(unit))
        };
        let ambiguous = || Stop::from(FaultKind::Escape.at(self.at));
        let control = |c| {
            Ok::<_, Stop>((
                c,
                2,
                Escapes::JSON
                    | if byte(2)?.is_ascii_lowercase() {
                        Escapes::WORDLIKE
                    } else {
                        0
                    },
            ))
        };
        let (c, length, sorts) = match byte(1)? {
            b'"' => ('"', 2, 0),
            b'n' => control('\n')?,
            b't' => control('\t')?,
            b'r' => control('\r')?,
            b'b' => control('\u{8}')?,
            b'f' => control('\u{c}')?,
            b'/' => ('/', 2, Escapes::JSON),
            b'\\' => ('\\', 2, Escapes::JSON | Escapes::BACKSLASH),
            b'u' => match hex(2, 4)? {
                Some(high @ 0xD800..=0xDBFF) if byte(6)? == b'\\' && byte(7)? == b'u' => {
                    let pair = char::decode_utf16([high, hex(8, 4)?.ok_or_else(ambiguous)?]).next();
                    (
                        pair.and_then(Result::ok).ok_or_else(ambiguous)?,
                        12,
                        Escapes::JSON,
                    )
                }
                Some(unit) => (
                    char::from_u32(unit.into()).ok_or_else(ambiguous)?,
                    6,
                    Escapes::JSON,
                ),
                // A word such as `\users` is text; `\u00e` and `\u{e9}` are escapes gone wrong.
                None if byte(2)?.is_ascii_alphabetic() => ('\\', 1, Escapes::LITERAL),
                None => return Err(ambiguous()),
            },
            b'x' if hex(2, 2)?.is_some() => return Err(ambiguous()),
            b'U' if hex(2, 4)?.is_some() => return Err(ambiguous()),
            b'\n' | b'\r' => return Err(ambiguous()),
            quote @ (b'\'' | b'`') => {
                sink.repaired(RepairKind::Escape);
                (char::from(quote), 2, 0)
            }
            b'_' if bytes[self.at - 1].is_ascii_alphanumeric()
                && byte(2)?.is_ascii_alphanumeric() =>
            {
                ('_', 2, Escapes::MARKDOWN)
            }
            // Markdown escapes a full stop only after a number.
            b'.' if !bytes[self.at - 1].is_ascii_digit() => ('\\', 1, Escapes::LITERAL),
            other if other.is_ascii_alphabetic() || matches!(other, b'(' | b'?' | b'^') => {
                ('\\', 1, Escapes::LITERAL)
            }
            _ => ('\\', 1, Escapes::PUNCTUATION),
        };
        if Escapes(sorts).has(Escapes::LITERAL | Escapes::PUNCTUATION | Escapes::MARKDOWN) {
            sink.repaired(RepairKind::Escape);
        }
        self.decoded
            .push_str(&input.text[string.decoded_to..self.at]);
        self.decoded.push(c);
        self.at += length;
        string.decoded_to = self.at;
        string.seen.0 |= sorts;
        Ok(())
    }
}

/// Hands a finished string to the sink, and returns what must come next.
#[inline(always)]
fn emit(text: &str, quote: Quote, is_key: bool, sink: &mut impl Sink) -> Expect {
    if is_key {
        sink.key(text);
    }
    if quote != Quote::Double {
        sink.repaired(RepairKind::OtherQuotes);
    }
    if is_key {
        return Expect::Colon;
    }
    sink.scalar(Scalar::String(text));
    Expect::Separator
}

/// The next quote, backslash or control character, or else the end. It looks at eight bytes at once.
#[inline(always)]
fn next_special(bytes: &[u8], mut at: usize, quote: u8) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
    while let Some(&chunk) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(chunk);
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let hits = equal(quote) | equal(b'\\') | below(word, 0x20);
        if hits != 0 {
            return at + hits.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    let is_special = |&byte: &u8| byte == quote || byte == b'\\' || byte < 0x20;
    bytes[at..]
        .iter()
        .position(is_special)
        .map_or(bytes.len(), |more| at + more)
}
