//! The ways in which a reply can begin in the lowered form and then break it.

use std::fmt;

use crate::schema::wording;

#[derive(Debug)]
pub(in crate::schema) enum LiftError {
    /// `{"value": [1], "note": "hi"}`, or another key in a tuple.
    StrayKey,
    /// `[{"name": "a", "value": 1}]` for a map.
    NotAPair,
    /// `{"json_text": "{]"}`.
    NotJsonText,
    /// `{"item_1": 1, "more_items": 2}`.
    NotMoreItems,
    /// `{"item_2": 1}`, which lacks the item at position 0.
    MissingItem(usize),
    /// `{"item_1": 1 /* and so on */}`.
    CommentInTuple,
}

impl fmt::Display for LiftError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::StrayKey => f.write_str(wording::STRAY_KEY),
            Self::NotAPair => f.write_str(wording::NOT_A_PAIR),
            Self::NotJsonText => f.write_str(wording::NOT_JSON_TEXT),
            Self::NotMoreItems => f.write_str(wording::NOT_MORE_ITEMS),
            Self::MissingItem(position) => f.write_str(&wording::missing_item(position)),
            Self::CommentInTuple => f.write_str(wording::COMMENT),
        }
    }
}
