//! The settings for reading a reply.

use crate::json::DEFAULT_MAX_DEPTH;

/// How replies and tool arguments are read.
///
/// ```
/// use formwork::{Parsing, Schema};
///
/// let schema = Schema::<Vec<u8>>::of();
/// assert!(schema.parse(r#"["7"]"#).is_ok());
/// assert!(schema.parse_with(r#"["7"]"#, Parsing::default().coerce(false)).is_err());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Parsing {
    pub(crate) coerce: bool,
    pub(crate) max_bytes: usize,
    pub(crate) max_depth: usize,
}

impl Default for Parsing {
    fn default() -> Self {
        Self {
            coerce: true,
            max_bytes: 16 << 20,
            max_depth: DEFAULT_MAX_DEPTH,
        }
    }
}

impl Parsing {
    /// Whether a value of the wrong type or spelling is converted when it has one reading. It is by
    /// default.
    pub fn coerce(self, coerce: bool) -> Self {
        Self { coerce, ..self }
    }

    /// The longest text that is read: 16 MiB by default, and 256 MiB at most.
    pub fn max_bytes(self, bytes: usize) -> Self {
        Self {
            max_bytes: bytes.min(256 << 20),
            ..self
        }
    }

    /// The deepest nesting that is read: 128 by default, and 256 at most, since checking recurses.
    pub fn max_depth(self, depth: usize) -> Self {
        Self {
            max_depth: depth.min(256),
            ..self
        }
    }
}
