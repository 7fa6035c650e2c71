//! The report of what was mended locally.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Path;

/// Something that was mended locally, without asking the model again. It prints as one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Repair {
    /// What was mended.
    pub kind: RepairKind,
    /// Where. A slip of syntax that recurs is reported once, at its first place.
    pub path: Path,
    /// How often it occurred. A change to a value has a report of its own and counts 1, until the
    /// reports fill 4 MB. Later changes add to the count of the last report of their kind.
    pub count: usize,
}

impl Repair {
    pub(crate) fn new(kind: RepairKind, path: Path) -> Self {
        Self {
            kind,
            path,
            count: 1,
        }
    }

    pub(crate) fn at_root(kind: RepairKind) -> Self {
        Self::new(kind, Path::default())
    }
}

impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.kind)?;
        if self.count > 1 {
            write!(f, " ({} times)", self.count)
        } else {
            Ok(())
        }
    }
}

/// Declares each kind with one sentence, which is both its documentation and how it prints.
macro_rules! kinds {
    ($($kind:ident => $text:literal,)*) => {
        /// What a [`Repair`] did.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum RepairKind {
            $(#[doc = concat!("It ", $text, ".")] $kind,)*
        }

        impl fmt::Display for RepairKind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$kind => $text,)* })
            }
        }
    };
}

kinds! {
    Fence => "took the answer out of a code fence",
    SurroundingText => "left out the text around the answer",
    Reasoning => "left out a reasoning block",
    RepeatedAnswer => "took one of several equal answers",
    JsonLines => "read a run of values as a list",
    BareValue => "read bare text as a string",
    ToolCallText => "took the arguments of a tool call written as text",
    StrayComma => "dropped a stray comma",
    MissingComma => "supplied a missing comma",
    OtherQuotes => "read other quotes as double quotes",
    BareKey => "read a key without quotes",
    Literal => "read another spelling of true, false or null",
    Comment => "dropped a comment",
    ControlCharacter => "read a raw line break or tab in a string",
    Escape => "read an escape that JSON lacks",
    InnerQuote => "kept an unescaped quote inside a string",
    OddCharacter => "read an invisible or full-width character as plain",
    DoubledBraces => "read doubled braces as single",
    NumberSpelling => "read another spelling of a number",
    DuplicateKey => "dropped a repeated key with the same value",
    StringToNumber => "read a string as a number",
    StringToBoolean => "read a string as a boolean",
    StringToNull => "read the string \"null\" as null",
    NumberToString => "read a number as a string",
    WholeNumber => "read a number with no fraction as an integer",
    EnumSpelling => "matched an allowed value written in another case",
    KeySpelling => "matched a key written in another case",
    ItemToList => "read one object as a list",
    ListToItem => "took the only item of a list",
    JsonInString => "read the JSON inside a string",
    Wrapper => "took the value out of a wrapper",
    NullAsAbsent => "read null as an absent field",
    ExtraKey => "left out a key that the type has no place for",
    Lifted => "read the form that `response_format` asks for",
}
