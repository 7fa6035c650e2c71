//! What a vendor must be sent back with a turn: signed reasoning, and where in the turn it stood.
//!
//! A turn's text and calls are not stored twice. Its native data lists the pieces that it came in:
//!
//! ```json
//! {"pieces": [{"opaque": {"type": "thinking"}}, {"text": 12}, {"call": 0, "with": {"id": "fc_1"}}]}
//! ```
//!
//! `text` counts bytes of the turn's text, `call` is a position among its calls, and `with` holds
//! fields that go back on that piece. Claude's reasoning also has `bound_to`, the [`PrefixDigest`]
//! that it followed. `model` names the model that wrote the turn, since no other can read its
//! signatures.

use serde::Serialize;
use serde_json::{Map, Value, json};
use smallvec::SmallVec;

use super::call::ModelCall;
use super::prefix::PrefixDigest;
use crate::model::{Native, ToolCall, Turn};
use crate::providers::ReasoningEcho;

/// Fields that go back on a text or a call.
pub type Tags<'a> = Option<&'a Map<String, Value>>;

/// The pieces of a turn, as it is read.
#[derive(Default)]
pub struct TurnPieces {
    /// Most turns are one text.
    pieces: SmallVec<TaggedPiece, 1>,
    /// Whether the vendor takes the opaque pieces back only after the very same conversation.
    pub is_bound: bool,
}

#[derive(Serialize)]
struct TaggedPiece {
    #[serde(flatten)]
    piece: StoredPiece,
    #[serde(skip_serializing_if = "Option::is_none")]
    with: Option<Box<Map<String, Value>>>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum StoredPiece {
    /// A block that only the vendor can read.
    Opaque(Box<Value>),
    /// So many bytes of the turn's text.
    Text(usize),
    /// The call at this position.
    Call(usize),
}

impl TurnPieces {
    pub fn push_opaque(&mut self, block: Value) {
        self.push(StoredPiece::Opaque(Box::new(block)));
    }

    pub fn push_call(&mut self, index: usize) {
        self.push(StoredPiece::Call(index));
    }

    /// Keeps the text that follows apart from the text before.
    pub fn begin_text(&mut self) {
        self.push(StoredPiece::Text(0));
    }

    pub fn extend_text(&mut self, bytes: usize) {
        match self.pieces.last_mut() {
            Some(TaggedPiece {
                piece: StoredPiece::Text(length),
                ..
            }) => *length += bytes,
            _ => self.push(StoredPiece::Text(bytes)),
        }
    }

    /// Adds a field to the latest piece.
    pub fn tag(&mut self, name: &str, value: Value) {
        if let Some(last) = self.pieces.last_mut() {
            last.with
                .get_or_insert_default()
                .insert(name.to_owned(), value);
        }
    }

    pub fn tag_unless_empty(&mut self, name: &str, text: &str) {
        if !text.is_empty() {
            self.tag(name, text.into());
        }
    }

    /// Turns the pieces of `text`, which are the latest, into the blocks that `block` makes of
    /// them.
    pub fn make_text_opaque(&mut self, mut text: &str, block: impl Fn(&str) -> Value) {
        for tagged in self.pieces.iter_mut().rev() {
            if text.is_empty() {
                break;
            }
            if let StoredPiece::Text(length @ 1..) = tagged.piece
                && let Some((before, piece)) =
                    text.split_at_checked(text.len().saturating_sub(length))
            {
                // Vendors refuse blank text.
                tagged.piece = if piece.trim().is_empty() {
                    StoredPiece::Text(0)
                } else {
                    StoredPiece::Opaque(Box::new(block(piece)))
                };
                text = before;
            }
        }
    }

    /// Drops each call whose position holds `false`.
    pub fn retain_calls(&mut self, is_kept: &[bool]) {
        self.pieces.retain(|tagged| match tagged.piece {
            StoredPiece::Call(index) => is_kept.get(index) != Some(&false),
            _ => true,
        });
    }

    /// What to store with the turn, if the vendor wants anything back.
    pub fn to_native(&self, call: &ModelCall, turn: &Turn) -> Option<Native> {
        let has_vendor_data = self
            .pieces
            .iter()
            .any(|tagged| tagged.with.is_some() || matches!(tagged.piece, StoredPiece::Opaque(_)));
        let echoes_reasoning =
            call.quirks().reasoning_echo != ReasoningEcho::Never && !turn.reasoning.is_empty();
        if !has_vendor_data && !echoes_reasoning {
            return None;
        }
        let mut data = json!({"pieces": self.pieces[..], "model": call.target.model});
        if self.is_bound {
            data["bound_to"] = PrefixDigest::new(call)
                .digest_before(call.request.messages.len())
                .into();
        }
        Some(Native::new(&call.target.origin, data))
    }

    fn push(&mut self, piece: StoredPiece) {
        self.pieces.push(TaggedPiece { piece, with: None });
    }
}

/// A piece of a turn that is sent back.
pub enum Piece<'a> {
    Opaque(&'a Value),
    Text(&'a str),
    Call(&'a ToolCall),
}

/// Hands over a turn in the pieces that it came in, as its native `data` lists them.
///
/// Any text or call that `data` does not place comes last, so that a turn which was edited since,
/// or has no native data, is still sent in full.
pub fn for_each_piece<'a>(
    turn: &'a Turn,
    data: Option<&'a Value>,
    mut visit: impl FnMut(Piece<'a>, Tags<'a>) -> serde_json::Result<()>,
) -> serde_json::Result<()> {
    let mut text = turn.text.as_str();
    let mut calls = turn.tool_calls.iter();
    let stored = data.and_then(|data| data["pieces"].as_array());
    for entry in stored.into_iter().flatten() {
        let tags = entry["with"].as_object();
        if let Some(block) = entry.get("opaque") {
            visit(Piece::Opaque(block), tags)?;
        } else if let Some(length) = entry["text"].as_u64() {
            let length = usize::try_from(length).unwrap_or(usize::MAX);
            let (piece, rest) = text.split_at_checked(length).unwrap_or((text, ""));
            text = rest;
            visit(Piece::Text(piece), tags)?;
        } else if entry.get("call").is_some()
            && let Some(call) = calls.next()
        {
            visit(Piece::Call(call), tags)?;
        }
    }
    if !text.is_empty() {
        visit(Piece::Text(text), None)?;
    }
    calls.try_for_each(|call| visit(Piece::Call(call), None))
}
