//! Backslashes in strings: JSON's own escapes, and those of a model that forgot to double them.
//!
//! `"C:\Users"` can only mean a backslash, since JSON has no `\U`. `"C:\new\dir"` is refused, since
//! its `\d` shows that the model does not double backslashes, so `\n` may or may not be a line
//! break.

use super::error::SyntaxErrorKind;
use super::input::{Input, Stop};

/// One decoded escape.
pub(super) struct Escape {
    pub char: char,
    /// How many bytes of the text it takes.
    pub length: usize,
    pub kind: EscapeKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EscapeKind {
    /// `\"`, which models write whether or not they double their backslashes.
    DoubleQuote,
    /// `\'` or ``\` ``, as Python and JavaScript have them.
    OtherQuote,
    /// `\\`
    Backslash,
    /// One of JSON's that runs on into a word, as in `\frac` or `C:\new`.
    JsonBeforeLetter,
    /// Any other of JSON's.
    Json,
    /// `\d` or `\(`, where the backslash is text, as in a pattern, a path or LaTeX.
    Literal,
    /// `\$` or `\*`, where the backslash may be text, or may be Markdown's.
    Punctuation,
    /// `a\_b`, which is Markdown's.
    Markdown,
}

impl EscapeKind {
    pub fn is_valid_json(self) -> bool {
        matches!(
            self,
            Self::DoubleQuote | Self::Backslash | Self::JsonBeforeLetter | Self::Json
        )
    }
}

impl Escape {
    /// Reads the escape whose backslash is at this place in a string.
    #[inline(always)]
    pub fn read(input: Input<'_>, at: usize) -> Result<Self, Stop> {
        use EscapeKind::*;
        let (char, kind) = match input.byte(at + 1)? {
            b'"' => ('"', DoubleQuote),
            b'\\' => ('\\', Backslash),
            b'/' => ('/', Json),
            b'n' => ('\n', control_kind(input, at)?),
            b't' => ('\t', control_kind(input, at)?),
            b'r' => ('\r', control_kind(input, at)?),
            b'b' => ('\u{8}', control_kind(input, at)?),
            b'f' => ('\u{c}', control_kind(input, at)?),
            b'u' => return Self::unicode(input, at),
            quote @ (b'\'' | b'`') => (char::from(quote), OtherQuote),
            other => return Self::outside_json(other, input, at),
        };
        Ok(Self {
            char,
            length: 2,
            kind,
        })
    }

    /// `\u00e9`, or a surrogate pair such as `\ud83d\ude00`.
    fn unicode(input: Input<'_>, at: usize) -> Result<Self, Stop> {
        let Some(unit) = hex(input, at + 2, 4)? else {
            // A word such as `\users` is text, but `\u00e` and `\u{e9}` are escapes gone wrong.
            if input.byte(at + 2)?.is_ascii_alphabetic() {
                return Ok(Self::backslash(EscapeKind::Literal));
            }
            return Err(ambiguous(at));
        };
        let is_a_pair = (0xD800..=0xDBFF).contains(&unit)
            && input.byte(at + 6)? == b'\\'
            && input.byte(at + 7)? == b'u';
        let (decoded, length) = if is_a_pair {
            let low = hex(input, at + 8, 4)?.ok_or_else(|| ambiguous(at))?;
            (
                char::decode_utf16([unit, low]).next().and_then(Result::ok),
                12,
            )
        } else {
            (char::from_u32(unit.into()), 6)
        };
        Ok(Self {
            char: decoded.ok_or_else(|| ambiguous(at))?,
            length,
            kind: EscapeKind::Json,
        })
    }

    /// A backslash before a byte that JSON has no escape for.
    fn outside_json(next: u8, input: Input<'_>, at: usize) -> Result<Self, Stop> {
        let previous = input.byte(at - 1)?;
        match next {
            // `\x41` and `\U0001F600` are escapes in other languages, and text in a pattern.
            b'x' if hex(input, at + 2, 2)?.is_some() => Err(ambiguous(at)),
            b'U' if hex(input, at + 2, 4)?.is_some() => Err(ambiguous(at)),
            // At the end of a line, it may join two lines.
            b'\n' | b'\r' => Err(ambiguous(at)),
            b'_' if previous.is_ascii_alphanumeric()
                && input.byte(at + 2)?.is_ascii_alphanumeric() =>
            {
                Ok(Self {
                    char: '_',
                    length: 2,
                    kind: EscapeKind::Markdown,
                })
            }
            // Markdown escapes a full stop only after a number, as in `1\.`.
            b'.' if !previous.is_ascii_digit() => Ok(Self::backslash(EscapeKind::Literal)),
            b'a'..=b'z' | b'A'..=b'Z' | b'(' | b'?' | b'^' => {
                Ok(Self::backslash(EscapeKind::Literal))
            }
            _ => Ok(Self::backslash(EscapeKind::Punctuation)),
        }
    }

    /// A backslash that stands for itself.
    fn backslash(kind: EscapeKind) -> Self {
        Self {
            char: '\\',
            length: 1,
            kind,
        }
    }
}

#[inline]
fn control_kind(input: Input<'_>, at: usize) -> Result<EscapeKind, Stop> {
    if input.byte(at + 2)?.is_ascii_lowercase() {
        Ok(EscapeKind::JsonBeforeLetter)
    } else {
        Ok(EscapeKind::Json)
    }
}

/// The value of up to four hexadecimal digits, or `None` if something else stands there.
fn hex(input: Input<'_>, start: usize, count: usize) -> Result<Option<u16>, Stop> {
    let mut value = 0;
    for at in start..start + count {
        let Some(digit) = char::from(input.byte(at)?).to_digit(16) else {
            return Ok(None);
        };
        value = value * 16 + digit as u16;
    }
    Ok(Some(value))
}

fn ambiguous(at: usize) -> Stop {
    SyntaxErrorKind::AmbiguousEscape.at(at).into()
}

/// The kinds of escape that have been seen, one bit for each.
#[derive(Clone, Copy, Default)]
pub(super) struct EscapeSet(u8);

impl EscapeSet {
    pub fn insert(&mut self, kind: EscapeKind) {
        self.0 |= 1 << kind as u8;
    }

    pub fn extend(&mut self, other: Self) {
        self.0 |= other.0;
    }

    fn has(self, kind: EscapeKind) -> bool {
        self.0 & (1 << kind as u8) != 0
    }

    pub fn is_ambiguous_in_one_string(self) -> bool {
        use EscapeKind::*;
        if self.has(Literal) {
            // In `"\\d \w"` one backslash is text and the other an escape, unless both are text.
            self.has(Json)
                || self.has(JsonBeforeLetter)
                || self.has(Backslash)
                || self.has(Markdown)
        } else {
            // `"costs \$5"` and `"\\bf{a\_b}"` may each be Markdown or LaTeX.
            self.has(Punctuation) || (self.has(Markdown) && self.has(Backslash))
        }
    }

    /// A model that leaves backslashes single in one string does so in the next:
    /// `["\sqrt2", "\frac12"]`.
    pub fn is_ambiguous_across_strings(self) -> bool {
        self.has(EscapeKind::Literal) && self.has(EscapeKind::JsonBeforeLetter)
    }
}
