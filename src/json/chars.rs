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

/// The role of a character. Full-width forms such as `，` have that of their ASCII twins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CharClass {
    Space,
    Open(Container),
    Close(Container),
    Colon,
    Comma,
    Quote(Quote),
    /// `/` or `#`, which may begin a comment.
    Comment,
    /// Part of a number, a literal or a bare key.
    Word,
    Other,
}

const ASCII: [CharClass; 256] = {
    let mut classes = [CharClass::Other; 256];
    let mut byte = 0;
    while byte < 128 {
        classes[byte] = match byte as u8 {
            b' ' | b'\n' | b'\r' | b'\t' => CharClass::Space,
            b'{' => CharClass::Open(Container::Object),
            b'[' => CharClass::Open(Container::List),
            b'}' => CharClass::Close(Container::Object),
            b']' => CharClass::Close(Container::List),
            b':' => CharClass::Colon,
            b',' => CharClass::Comma,
            b'"' => CharClass::Quote(Quote::Double),
            b'\'' => CharClass::Quote(Quote::Single),
            b'`' => CharClass::Quote(Quote::Backtick),
            b'/' | b'#' => CharClass::Comment,
            b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | b'+' | b'-' | b'.' => {
                CharClass::Word
            }
            _ => CharClass::Other,
        };
        byte += 1;
    }
    classes
};

impl CharClass {
    /// `Other` for any byte outside ASCII.
    #[inline]
    pub fn of_byte(byte: u8) -> Self {
        ASCII[usize::from(byte)]
    }

    #[inline]
    pub fn of(c: char) -> Self {
        if c.is_ascii() {
            Self::of_byte(c as u8)
        } else {
            Self::of_non_ascii(c)
        }
    }

    fn of_non_ascii(c: char) -> Self {
        match c {
            '｛' => Self::Open(Container::Object),
            '［' => Self::Open(Container::List),
            '｝' => Self::Close(Container::Object),
            '］' => Self::Close(Container::List),
            '：' => Self::Colon,
            '，' => Self::Comma,
            '“' | '”' | '„' => Self::Quote(Quote::CurlyDouble),
            '‘' | '’' => Self::Quote(Quote::CurlySingle),
            '＂' => Self::Quote(Quote::FullWidth),
            // The soft hyphen, zero-width spaces, direction marks and the byte order mark.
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

/// Whether it is whitespace or invisible.
#[inline]
pub(crate) fn is_space(c: char) -> bool {
    CharClass::of(c) == CharClass::Space
}
