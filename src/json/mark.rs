//! What a character means outside a string.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Container {
    Object,
    List,
}

/// A family of quotation marks. A string ends with a mark of the family that began it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quote {
    Double,
    Single,
    Backtick,
    CurlyDouble,
    CurlySingle,
    FullWidth,
}

impl Quote {
    /// The first byte of each mark of the family.
    pub fn lead_byte(self) -> u8 {
        match self {
            Self::Double => b'"',
            Self::Single => b'\'',
            Self::Backtick => b'`',
            Self::CurlyDouble | Self::CurlySingle => 0xE2,
            Self::FullWidth => 0xEF,
        }
    }

    pub fn doubles_as_apostrophe(self) -> bool {
        matches!(self, Self::Single | Self::CurlySingle)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    Space,
    Open(Container),
    Close(Container),
    Colon,
    Comma,
    Quote(Quote),
    Comment,
    /// Part of a number, a literal or a bare key.
    Word,
    Other,
}

const ASCII: [Mark; 256] = {
    let mut marks = [Mark::Other; 256];
    let mut byte = 0;
    while byte < 128 {
        marks[byte] = match byte as u8 {
            b' ' | b'\n' | b'\r' | b'\t' => Mark::Space,
            b'{' => Mark::Open(Container::Object),
            b'[' => Mark::Open(Container::List),
            b'}' => Mark::Close(Container::Object),
            b']' => Mark::Close(Container::List),
            b':' => Mark::Colon,
            b',' => Mark::Comma,
            b'"' => Mark::Quote(Quote::Double),
            b'\'' => Mark::Quote(Quote::Single),
            b'`' => Mark::Quote(Quote::Backtick),
            b'/' | b'#' => Mark::Comment,
            b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | b'+' | b'-' | b'.' => {
                Mark::Word
            }
            _ => Mark::Other,
        };
        byte += 1;
    }
    marks
};

impl Mark {
    /// `Other` for any byte outside ASCII.
    #[inline]
    pub fn of_byte(byte: u8) -> Self {
        ASCII[usize::from(byte)]
    }

    pub fn of(c: char) -> Self {
        match c {
            _ if c.is_ascii() => Self::of_byte(c as u8),
            '｛' => Self::Open(Container::Object),
            '［' => Self::Open(Container::List),
            '｝' => Self::Close(Container::Object),
            '］' => Self::Close(Container::List),
            '：' => Self::Colon,
            '，' => Self::Comma,
            '“' | '”' | '„' => Self::Quote(Quote::CurlyDouble),
            '‘' | '’' => Self::Quote(Quote::CurlySingle),
            '＂' => Self::Quote(Quote::FullWidth),
            '\u{ad}'
            | '\u{200b}'..='\u{200f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2060}'
            | '\u{feff}' => Self::Space,
            _ if c.is_whitespace() => Self::Space,
            _ if c.is_alphanumeric() => Self::Word,
            _ => Self::Other,
        }
    }
}

pub(crate) fn is_space(c: char) -> bool {
    Mark::of(c) == Mark::Space
}
