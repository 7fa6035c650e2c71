//! The text that is being read, which may still be growing.

use super::error::{SyntaxError, SyntaxErrorKind};

/// All the text so far.
#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub text: &'a str,
    /// Whether no more of it will come.
    pub is_whole: bool,
}

/// Why reading has stopped before the end of a value.
pub(super) enum Stop {
    /// It can go on once there is more text.
    NeedsMore,
    Error(SyntaxError),
}

impl<'a> Input<'a> {
    pub fn whole(text: &'a str) -> Self {
        Self {
            text,
            is_whole: true,
        }
    }

    pub fn unfinished(text: &'a str) -> Self {
        Self {
            text,
            is_whole: false,
        }
    }

    #[inline]
    pub fn byte(self, at: usize) -> Result<u8, Stop> {
        match self.text.as_bytes().get(at) {
            Some(&byte) => Ok(byte),
            None => Err(self.ran_out()),
        }
    }

    #[inline]
    pub fn char(self, at: usize) -> Result<char, Stop> {
        self.text[at..].chars().next().ok_or_else(|| self.ran_out())
    }

    /// Why reading stops at the end of the text.
    pub fn ran_out(self) -> Stop {
        if self.is_whole {
            SyntaxErrorKind::CutOff.at(self.text.len()).into()
        } else {
            Stop::NeedsMore
        }
    }
}

impl From<SyntaxError> for Stop {
    fn from(error: SyntaxError) -> Self {
        Self::Error(error)
    }
}
