//! Why a type refused a value, and the record of the errors that serde swallows.
//!
//! Inside `#[serde(untagged)]` and `#[serde(flatten)] Option<_>`, serde swallows an error and
//! goes on with another variant or with `None`. It still builds that error through our type, which
//! is the only moment at which it can be seen. serde passes no state there, so the record is
//! thread-local.

use std::cell::RefCell;
use std::fmt::Display;
use std::ops::AddAssign;

use serde::de::{self, Expected, Unexpected};

use crate::json::{Path, Segment, clip};

/// Why a type refused a value.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub(crate) struct SerdeError(Box<Detail>);

#[derive(Debug)]
struct Detail {
    kind: SerdeErrorKind,
    message: String,
    /// Innermost first, since it is gathered on the way out.
    segments: Vec<Segment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SerdeErrorKind {
    /// The value has the right structure, and its content is refused: a bad IBAN, 300 for a `u8`.
    Content,
    MissingField(&'static str),
    DuplicateField(&'static str),
    /// It has another structure than the type, as is usual for all variants but one.
    Structure,
    /// An untagged enum has tried all of its variants.
    NoVariant,
    /// serde cannot read this type out of its buffer, whatever the value.
    Unbufferable,
}

/// The errors that were swallowed while one value was read.
#[derive(Debug, Default)]
pub(crate) struct Swallowed {
    pub counts: ErrorCounts,
    pub missing_fields: Vec<&'static str>,
    pub duplicate_field: Option<&'static str>,
    /// The message of the latest error about a value's content, such as a bad IBAN.
    pub content_error: Option<String>,
}

/// How many errors there were: in all, and of some kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ErrorCounts {
    pub total: usize,
    pub content: usize,
    pub missing_field: usize,
    pub no_variant: usize,
}

impl AddAssign for ErrorCounts {
    fn add_assign(&mut self, other: Self) {
        self.total += other.total;
        self.content += other.content;
        self.missing_field += other.missing_field;
        self.no_variant += other.no_variant;
    }
}

thread_local! {
    static RECORD: RefCell<Swallowed> = RefCell::default();
}

impl Swallowed {
    /// Takes the record so far, and leaves another in its place.
    pub(super) fn replace(with: Self) -> Self {
        RECORD.replace(with)
    }

    #[inline]
    pub(super) fn is_empty() -> bool {
        RECORD.with_borrow(|record| record.counts.total == 0)
    }

    fn note(&mut self, kind: SerdeErrorKind, message: &str) {
        self.counts.total += 1;
        match kind {
            SerdeErrorKind::Content | SerdeErrorKind::Unbufferable => {
                self.counts.content += 1;
                self.content_error = Some(shorten(message));
            }
            SerdeErrorKind::MissingField(name) => {
                self.counts.missing_field += 1;
                if !self.missing_fields.contains(&name) {
                    self.missing_fields.push(name);
                }
            }
            SerdeErrorKind::DuplicateField(name) => self.duplicate_field = Some(name),
            SerdeErrorKind::NoVariant => self.counts.no_variant += 1,
            SerdeErrorKind::Structure => {}
        }
    }
}

impl SerdeError {
    #[cold]
    fn new(kind: SerdeErrorKind, message: String) -> Self {
        RECORD.with_borrow_mut(|record| record.note(kind, &message));
        Self(Box::new(Detail {
            kind,
            message,
            segments: Vec::new(),
        }))
    }

    pub fn kind(&self) -> SerdeErrorKind {
        self.0.kind
    }

    pub fn path(&self) -> Path {
        self.0.segments.iter().rev().cloned().collect()
    }

    pub fn message(&self) -> String {
        shorten(&self.0.message)
    }

    #[cold]
    pub(super) fn within(mut self, segment: Segment) -> Self {
        self.0.segments.push(segment);
        self
    }
}

/// Leaves out the middle of a message that quotes a long value: what is wanted comes last.
fn shorten(message: &str) -> String {
    match message.char_indices().nth_back(200) {
        Some((tail, _)) if tail > 400 => format!("{}{}", clip(message, 100), &message[tail..]),
        _ => message.into(),
    }
}

/// serde describes an integer type by its name, such as `u32` or `isize`.
fn is_an_integer_type(expected: &dyn Expected) -> bool {
    let name = expected.to_string();
    let bits = name.strip_prefix(['u', 'i']).unwrap_or_default();
    bits == "size" || bits.parse::<u8>().is_ok()
}

impl de::Error for SerdeError {
    fn custom<T: Display>(message: T) -> Self {
        let message = message.to_string();
        // serde reports these three as custom errors, so only their text tells them apart.
        if message.starts_with("data did not match any variant") {
            // That says nothing of why, but the error of the variant that came closest does.
            let reason = RECORD.with_borrow(|record| record.content_error.clone());
            Self::new(SerdeErrorKind::NoVariant, reason.unwrap_or(message))
        } else if message.starts_with("no variant of enum") {
            Self::new(SerdeErrorKind::Structure, message)
        } else if message.ends_with("128 is not supported") {
            Self::new(SerdeErrorKind::Unbufferable, message)
        } else {
            Self::new(SerdeErrorKind::Content, message)
        }
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let message = format!("invalid type: {found}, expected {expected}");
        let kind = match found {
            // The schema has passed, so this is the key of a `BTreeMap<u32, _>`.
            Unexpected::Str(key) if key.parse::<i128>().is_ok() && is_an_integer_type(expected) => {
                SerdeErrorKind::Unbufferable
            }
            // An integer that is too large for 64 bits.
            Unexpected::Float(float) if float.fract() == 0.0 && is_an_integer_type(expected) => {
                SerdeErrorKind::Content
            }
            _ => SerdeErrorKind::Structure,
        };
        Self::new(kind, message)
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let kind = match found {
            // Only `Node::Poison` is given as bytes, and it has no content.
            Unexpected::Bytes(_) => SerdeErrorKind::Structure,
            _ => SerdeErrorKind::Content,
        };
        Self::new(kind, format!("invalid value: {found}, expected {expected}"))
    }

    fn unknown_variant(variant: &str, _: &[&str]) -> Self {
        Self::new(
            SerdeErrorKind::Structure,
            format!("unknown variant `{variant}`"),
        )
    }

    fn unknown_field(field: &str, _: &[&str]) -> Self {
        Self::new(
            SerdeErrorKind::Structure,
            format!("unknown field `{field}`"),
        )
    }

    fn duplicate_field(field: &'static str) -> Self {
        let message = format!("duplicate field `{field}`");
        Self::new(SerdeErrorKind::DuplicateField(field), message)
    }

    fn missing_field(field: &'static str) -> Self {
        let message = format!("missing field `{field}`");
        Self::new(SerdeErrorKind::MissingField(field), message)
    }
}
