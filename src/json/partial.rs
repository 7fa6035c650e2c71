//! Partial values from any stream of text.

use std::fmt;

use serde_json::Value;

use super::DEFAULT_MAX_DEPTH;
use super::preview::{Preview, Roots};
use super::tree::Tree;

/// What is certain so far of the object or list in an unfinished text.
///
/// Strings count as far as they go. Numbers, literals, keys and escapes count only when whole.
///
/// ```
/// use formwork::parse_partial;
/// use serde_json::json;
///
/// assert_eq!(parse_partial(r#"{"name": "Al"#), Some(json!({"name": "Al"})));
/// assert_eq!(parse_partial(r#"{"items": [1, 2, 3"#), Some(json!({"items": [1, 2]})));
/// assert_eq!(parse_partial(r#"Sure! Here: {"a": 1}"#), Some(json!({"a": 1})));
/// assert_eq!(parse_partial("Let me see."), None);
/// ```
pub fn parse_partial(text: &str) -> Option<Value> {
    let mut parser = PartialParser::new();
    parser.push(text);
    parser.0.target_mut().take()
}

/// [`parse_partial`] for text that arrives in chunks. No chunk makes it read the earlier ones
/// again.
///
/// The value only grows, until a later one in the text shows that it was a draft and takes its
/// place.
///
/// ```
/// use formwork::PartialParser;
/// use serde_json::json;
///
/// let mut parser = PartialParser::new();
/// parser.push(r#"{"city": "Os"#);
/// assert_eq!(parser.value(), Some(&json!({"city": "Os"})));
/// parser.push(r#"lo"}"#);
/// assert_eq!(parser.value(), Some(&json!({"city": "Oslo"})));
/// ```
pub struct PartialParser(Preview<Tree>);

impl PartialParser {
    /// A parser that has seen no text.
    pub fn new() -> Self {
        let roots = Roots {
            object: true,
            list: true,
        };
        Self(Preview::new(Tree::default(), roots, DEFAULT_MAX_DEPTH))
    }

    /// Reads the next chunk.
    pub fn push(&mut self, chunk: &str) {
        self.0.push(chunk);
    }

    /// The value so far.
    pub fn value(&self) -> Option<&Value> {
        self.0.target().value()
    }
}

impl Default for PartialParser {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for PartialParser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PartialParser")
            .field("value", &self.value())
            .finish_non_exhaustive()
    }
}
