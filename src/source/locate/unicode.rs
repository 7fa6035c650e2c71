//! What needs Unicode's tables, which the `evidence` feature brings.
//!
//! Without that feature none of this is called, since a schema with marks is refused at set-up.

pub(super) use tables::{decomposed, is_combining_mark, is_grapheme_boundary};

#[cfg(feature = "evidence")]
mod tables {
    use unicode_normalization::UnicodeNormalization;
    pub use unicode_normalization::char::is_combining_mark;
    use unicode_segmentation::GraphemeCursor;

    pub fn decomposed(text: &str) -> impl Iterator<Item = char> {
        text.nfkd()
    }

    pub fn is_grapheme_boundary(text: &str, offset: usize) -> bool {
        GraphemeCursor::new(offset, text.len(), true).is_boundary(text, 0) == Ok(true)
    }
}

#[cfg(not(feature = "evidence"))]
mod tables {
    pub fn is_combining_mark(_: char) -> bool {
        false
    }

    pub fn decomposed(text: &str) -> impl Iterator<Item = char> {
        text.chars()
    }

    pub fn is_grapheme_boundary(text: &str, offset: usize) -> bool {
        text.is_char_boundary(offset)
    }
}
