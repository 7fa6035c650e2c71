//! Shortens text that is quoted in a message.

use std::borrow::Cow;

/// At most `most` characters of the text, with an ellipsis if it was cut.
#[inline]
pub(crate) fn clip(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most {
        return text.into();
    }
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}
