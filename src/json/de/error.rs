//! Why a type refused a value, and the record of the refusals that serde keeps to itself.
//!
//! Inside `#[serde(untagged)]` and `#[serde(flatten)] Option<_>`, serde drops an error and carries
//! on with another variant or with `None`. It still builds that error through our type, which is
//! the only moment at which it can be seen. serde passes no state there, so the record is
//! thread-local.

use std::cell::RefCell;
use std::fmt::Display;

use serde::de::{self, Expected, Unexpected};

use crate::json::{Path, Segment, clip};

/// Why a type refused a value.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub(crate) struct Refusal(Box<Detail>);

#[derive(Debug)]
struct Detail {
    kind: RefusalKind,
    message: String,
    /// Innermost first, since it is gathered on the way out.
    segments: Vec<Segment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RefusalKind {
    /// The value has the right structure, and its content is refused: a bad IBAN, 300 for a `u8`.
    Content,
    MissingField(&'static str),
    DuplicateField(&'static str),
    /// It has another structure than the type, as is usual for all variants but one.
    Structure,
    /// serde cannot read this type out of its buffer, whatever the value.
    Unbufferable,
}

/// The errors that were made and dropped while one value was read.
#[derive(Debug, Default)]
pub(crate) struct Swallowed {
    pub count: usize,
    pub missing_fields: Vec<&'static str>,
    pub duplicate_field: Option<&'static str>,
    /// The latest refusal of a value's content.
    pub refusal: Option<String>,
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
        RECORD.with_borrow(|record| record.count == 0)
    }

    fn note(&mut self, kind: RefusalKind, message: &str) {
        self.count += 1;
        match kind {
            RefusalKind::Content | RefusalKind::Unbufferable => {
                self.refusal = Some(shorten(message));
            }
            RefusalKind::MissingField(name) if !self.missing_fields.contains(&name) => {
                self.missing_fields.push(name);
            }
            RefusalKind::DuplicateField(name) => self.duplicate_field = Some(name),
            _ => {}
        }
    }
}

impl Refusal {
    #[cold]
    fn new(kind: RefusalKind, message: String) -> Self {
        RECORD.with_borrow_mut(|record| record.note(kind, &message));
        Self(Box::new(Detail {
            kind,
            message,
            segments: Vec::new(),
        }))
    }

    pub fn kind(&self) -> RefusalKind {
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

impl de::Error for Refusal {
    fn custom<T: Display>(message: T) -> Self {
        let message = message.to_string();
        // serde has no method of their own for these three.
        if message.starts_with("data did not match any variant") {
            let reason = RECORD.with_borrow(|record| record.refusal.clone());
            Self::new(RefusalKind::Structure, reason.unwrap_or(message))
        } else if message.starts_with("no variant of enum") {
            Self::new(RefusalKind::Structure, message)
        } else if message.ends_with("128 is not supported") {
            Self::new(RefusalKind::Unbufferable, message)
        } else {
            Self::new(RefusalKind::Content, message)
        }
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let message = format!("invalid type: {found}, expected {expected}");
        let wants_an_integer = || {
            let name = expected.to_string();
            let bits = name.strip_prefix(['u', 'i']).unwrap_or_default();
            bits == "size" || bits.parse::<u8>().is_ok()
        };
        let kind = match found {
            // The schema has passed, so this is the key of a `BTreeMap<u32, _>`.
            Unexpected::Str(key) if key.parse::<i128>().is_ok() && wants_an_integer() => {
                RefusalKind::Unbufferable
            }
            // An integer that is too large for 64 bits.
            Unexpected::Float(float) if float.fract() == 0.0 && wants_an_integer() => {
                RefusalKind::Content
            }
            _ => RefusalKind::Structure,
        };
        Self::new(kind, message)
    }

    fn unknown_variant(variant: &str, _: &[&str]) -> Self {
        Self::new(
            RefusalKind::Structure,
            format!("unknown variant `{variant}`"),
        )
    }

    fn unknown_field(field: &str, _: &[&str]) -> Self {
        Self::new(RefusalKind::Structure, format!("unknown field `{field}`"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        let message = format!("duplicate field `{field}`");
        Self::new(RefusalKind::DuplicateField(field), message)
    }

    fn missing_field(field: &'static str) -> Self {
        let message = format!("missing field `{field}`");
        Self::new(RefusalKind::MissingField(field), message)
    }
}
