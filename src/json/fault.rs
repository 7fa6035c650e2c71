//! Why text has no single reading.

use std::borrow::Cow;

/// Where reading stopped for good, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    pub at: usize,
    pub kind: FaultKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FaultKind {
    NoValue,
    NoKey,
    NoColon,
    NoSeparator,
    Placeholder,
    Number,
    Quote,
    Escape,
    CutOff,
    Unbalanced,
    TooDeep,
    TooMany,
    /// A comment in a list.
    Comment,
}

impl FaultKind {
    pub fn at(self, at: usize) -> Fault {
        Fault { at, kind: self }
    }
}

impl Fault {
    /// The text at the fault, if it lies at one place.
    pub fn excerpt(self, text: &str) -> Option<Cow<'_, str>> {
        use FaultKind::{CutOff, TooDeep, TooMany};
        if matches!(self.kind, CutOff | TooDeep | TooMany) {
            return None;
        }
        Some(clip(text.get(self.at..)?, 24))
    }

    /// What to tell the model about this fault.
    pub fn explain(self, max_depth: usize) -> String {
        let wanted = match self.kind {
            FaultKind::CutOff => return "the JSON stops before its end; write all of it".into(),
            FaultKind::TooDeep => {
                return format!("the JSON is nested deeper than the limit of {max_depth}");
            }
            FaultKind::TooMany => {
                let most = super::Found::MOST_VALUES;
                return format!("found over {most} separate JSON values, expected one");
            }
            FaultKind::Comment => "every item written out, and no comment in a list",
            FaultKind::NoValue => "a JSON value, with double quotes if it is text",
            FaultKind::NoKey => "a key in double quotes",
            FaultKind::NoColon => "a colon after the key",
            FaultKind::NoSeparator => "a comma or the matching closing bracket",
            FaultKind::Placeholder => "the real values in full, not a placeholder",
            FaultKind::Number => "a finite number in plain digits, with no leading zero",
            FaultKind::Quote => {
                r#"a string to end with " and a comma or bracket, and to have \" for a quote inside it"#
            }
            FaultKind::Escape => r"each backslash inside a string to be written as \\",
            FaultKind::Unbalanced => "one JSON value with matching brackets",
        };
        format!("expected {wanted}")
    }
}

/// At most `most` characters of the text, with a sign where it was cut.
pub(crate) fn clip(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}
