//! What reading and deserializing say to a model.

use super::clip;
use super::error::{MOST_VALUES, SyntaxErrorKind};

pub(crate) const EXACT_NUMBER: &str =
    "a number that can be held exactly: an integer of up to 64 bits, or 15 digits";
pub(super) const KEY_OF_WRONG_TYPE: &str = "this key is out of range or of the wrong type";
pub(super) const KEY_TOO_PRECISE: &str = "a key has more than 28 digits";
pub(super) const MIXED_DATE_KEYS: &str =
    "write every key in one way, with a four-digit year and one offset";

pub(crate) fn syntax_error(kind: SyntaxErrorKind, max_depth: usize) -> String {
    use SyntaxErrorKind::*;
    let wanted = match kind {
        CutOff => return "the JSON stops before its end; write all of it".into(),
        TooDeep => return format!("the JSON is nested deeper than the limit of {max_depth}"),
        TooManyValues => {
            return format!("found over {MOST_VALUES} separate JSON values, expected one");
        }
        ExpectedValue => "a JSON value, with double quotes if it is text",
        ExpectedKey => "a key in double quotes",
        ExpectedColon => "a colon after the key",
        ExpectedSeparator => "a comma or the matching closing bracket",
        Placeholder => "the real values in full, not a placeholder",
        InvalidNumber => "a finite number in plain digits, with no leading zero",
        AmbiguousQuote => {
            r#"a string to end with " and a comma or bracket, and to have \" for a quote inside it"#
        }
        AmbiguousEscape => r"each backslash inside a string to be written as \\",
        CommentInList => "every item written out, and no comment in a list",
        Unbalanced => "one JSON value with matching brackets",
    };
    format!("expected {wanted}")
}

pub(super) fn inexact_number(digits: &str) -> String {
    format!("found {}, expected {EXACT_NUMBER}", clip(digits, 40))
}

pub(super) fn reserved_key(prefix: &str) -> String {
    format!("no key may begin with {prefix:?}")
}

pub(super) fn colliding_keys([first, second]: [&str; 2]) -> String {
    format!("{first:?} and {second:?} are the same key, and have different values")
}
