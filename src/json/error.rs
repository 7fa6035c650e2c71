//! Why text cannot be read as JSON, even tolerantly.

use std::borrow::Cow;

use super::clip;

/// The most separate values in one reply. Each costs far more memory than the two bytes of `[]`.
pub(super) const MOST_VALUES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SyntaxError {
    /// The byte offset in the text.
    pub at: usize,
    pub kind: SyntaxErrorKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SyntaxErrorKind {
    /// `{"a": yes}`
    ExpectedValue,
    /// `{[1]: 2}`
    ExpectedKey,
    /// `{"a" 1}`
    ExpectedColon,
    /// `[1 000]`
    ExpectedSeparator,
    /// `[1, ...]` or `{"a": <name>}`
    Placeholder,
    /// `[007]` or `[NaN]`
    InvalidNumber,
    /// `["a" + "b"]`
    AmbiguousQuote,
    /// `["C:\new\dir"]`
    AmbiguousEscape,
    /// `["a", "b" // 38 more`
    CommentInList,
    /// `{"a": 1}, "b": 2}`
    Unbalanced,
    CutOff,
    TooDeep,
    TooManyValues,
}

impl SyntaxErrorKind {
    pub fn at(self, at: usize) -> SyntaxError {
        SyntaxError { at, kind: self }
    }

    pub fn is_a_limit(self) -> bool {
        matches!(self, Self::TooDeep | Self::TooManyValues)
    }
}

impl SyntaxError {
    /// The text at the error, if there is a place to point to.
    pub fn excerpt(self, text: &str) -> Option<Cow<'_, str>> {
        if self.kind == SyntaxErrorKind::CutOff || self.kind.is_a_limit() {
            return None;
        }
        Some(clip(text.get(self.at..)?, 24))
    }
}
