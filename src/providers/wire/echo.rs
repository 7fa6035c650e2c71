//! What a vendor must be sent back with a turn: signed reasoning, and where in the turn it stood.
//!
//! A turn's text and calls are not stored twice. Its native data lists the pieces that it came in:
//!
//! ```json
//! {"pieces": [{"opaque": {"type": "thinking"}}, {"text": 12}, {"call": 0, "with": {"id": "fc_1"}}]}
//! ```
//!
//! `text` counts bytes of the turn's text, `call` is a position among its calls, and `with` holds fields
//! that go back on that piece. Claude's reasoning also has `bound_to`, the [`Prefix`] that it followed.
//! `model` names the model that wrote the turn, since no other can read its signatures.

use std::hash::Hasher;

use serde::Serialize;
use serde_json::{Map, Value, json};
use twox_hash::XxHash64;

use super::Call;
use crate::model::{Attachment, Message, Native, Source, Turn};
use crate::providers::ReasoningEcho;

/// Fields that go back on a text or a call.
pub type Tags<'a> = Option<&'a Map<String, Value>>;

/// The pieces of a turn, as it is read.
#[derive(Default)]
pub struct Layout {
    pieces: Vec<Tagged>,
    /// Whether the vendor takes the opaque pieces back only after the very same conversation.
    pub is_bound: bool,
}

#[derive(Serialize)]
struct Tagged {
    #[serde(flatten)]
    piece: Piece<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    with: Option<Map<String, Value>>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Piece<Opaque, Text = usize> {
    Opaque(Opaque),
    Text(Text),
    Call(usize),
}

impl Layout {
    pub fn push_opaque(&mut self, block: Value) {
        self.push(Piece::Opaque(block));
    }

    pub fn push_call(&mut self, index: usize) {
        self.push(Piece::Call(index));
    }

    /// Keeps the text that follows apart from the text before.
    pub fn begin_text(&mut self) {
        self.push(Piece::Text(0));
    }

    pub fn extend_text(&mut self, bytes: usize) {
        match self.pieces.last_mut() {
            Some(Tagged {
                piece: Piece::Text(length),
                ..
            }) => *length += bytes,
            _ => self.push(Piece::Text(bytes)),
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

    pub fn make_text_opaque(&mut self, mut text: &str, block: impl Fn(&str) -> Value) {
        for tagged in self.pieces.iter_mut().rev() {
            if text.is_empty() {
                break;
            }
            if let Piece::Text(length @ 1..) = tagged.piece
                && let Some((before, piece)) =
                    text.split_at_checked(text.len().saturating_sub(length))
            {
                // Vendors refuse blank text.
                tagged.piece = if piece.trim().is_empty() {
                    Piece::Text(0)
                } else {
                    Piece::Opaque(block(piece))
                };
                text = before;
            }
        }
    }

    /// Drops each call whose position holds `false`.
    pub fn retain_calls(&mut self, is_kept: &[bool]) {
        self.pieces.retain(|tagged| match tagged.piece {
            Piece::Call(index) => is_kept.get(index) != Some(&false),
            _ => true,
        });
    }

    pub fn into_native(self, call: &Call, turn: &Turn) -> Option<Native> {
        let has_vendor_data = self
            .pieces
            .iter()
            .any(|tagged| tagged.with.is_some() || matches!(tagged.piece, Piece::Opaque(_)));
        let echoes_reasoning =
            call.quirks().reasoning_echo != ReasoningEcho::Never && !turn.reasoning.is_empty();
        if !has_vendor_data && !echoes_reasoning {
            return None;
        }
        let mut data = json!({"pieces": self.pieces, "model": call.target.model});
        if self.is_bound {
            data["bound_to"] = Prefix::new(call)
                .digest_before(call.request.messages.len())
                .into();
        }
        Some(Native::new(&call.target.origin, data))
    }

    fn push(&mut self, piece: Piece<Value>) {
        self.pieces.push(Tagged { piece, with: None });
    }
}

/// A turn in the pieces that it came in. Any text or call that `data` does not place comes last, so that a
/// turn which was edited since, or has no native data, is still sent in full.
pub fn pieces<'a>(
    turn: &'a Turn,
    data: Option<&'a Value>,
) -> Vec<(Piece<&'a Value, &'a str>, Tags<'a>)> {
    let number = |value: &Value| usize::try_from(value.as_u64()?).ok();
    let stored = data
        .and_then(|data| data["pieces"].as_array())
        .map_or(&[][..], Vec::as_slice);
    let (mut text, mut calls) = (turn.text.as_str(), 0..turn.tool_calls.len());
    let mut pieces = Vec::new();
    for entry in stored {
        let piece = if let Some(block) = entry.get("opaque") {
            Some(Piece::Opaque(block))
        } else if let Some(length) = number(&entry["text"]) {
            let (piece, rest) = text.split_at_checked(length).unwrap_or((text, ""));
            text = rest;
            Some(Piece::Text(piece))
        } else {
            entry
                .get("call")
                .and_then(|_| calls.next())
                .map(Piece::Call)
        };
        if let Some(piece) = piece {
            pieces.push((piece, entry["with"].as_object()));
        }
    }
    if !text.is_empty() {
        pieces.push((Piece::Text(text), None));
    }
    pieces.extend(calls.map(|index| (Piece::Call(index), None)));
    pieces
}

/// A running hash of all that Claude's reasoning is bound to: system prompt, tools and earlier messages.
///
/// It is stored with messages, so it must not vary between builds or machines. It is worked out only as far
/// as it is asked for, and never twice.
pub struct Prefix<'a> {
    call: Call<'a>,
    hasher: Option<XxHash64>,
    hashed: usize,
}

impl<'a> Prefix<'a> {
    pub fn new(call: &Call<'a>) -> Self {
        Self {
            call: *call,
            hasher: None,
            hashed: 0,
        }
    }

    /// The native data of the turn at `index`, if this model wrote it and will still take it.
    pub fn echo(&mut self, index: usize, turn: &'a Turn) -> Option<&'a Value> {
        let Native { origin, data, .. } = turn.native.as_ref()?;
        let target = self.call.target;
        if *origin != target.origin {
            return None;
        }
        // The first release stored no model.
        if data
            .get("model")
            .is_some_and(|model| *model != target.model)
        {
            return None;
        }
        if data
            .get("bound_to")
            .is_some_and(|digest| *digest != self.digest_before(index))
        {
            return None;
        }
        Some(data)
    }

    fn digest_before(&mut self, index: usize) -> String {
        let request = self.call.request;
        let hasher = self.hasher.get_or_insert_with(|| {
            let mut hasher = XxHash64::with_seed(0);
            let tools = serde_json::to_string(&request.tools).unwrap_or_default();
            feed(
                &mut hasher,
                [self.call.system().unwrap_or_default(), &tools],
            );
            hasher
        });
        for message in &request.messages[self.hashed..index] {
            feed_message(hasher, message);
        }
        self.hashed = index;
        format!("{:016x}", hasher.finish())
    }
}

fn feed_message(hasher: &mut XxHash64, message: &Message) {
    match message {
        Message::User { text, attachments } => {
            feed(hasher, ["user", text]);
            feed_attachments(hasher, attachments);
        }
        // It is never sent.
        Message::Assistant(turn) if turn.is_empty() => {}
        Message::Assistant(turn) => {
            let bound_to = turn
                .native
                .as_ref()
                .and_then(|native| native.data["bound_to"].as_str());
            feed(
                hasher,
                ["assistant", &turn.text, bound_to.unwrap_or_default()],
            );
            for call in &turn.tool_calls {
                feed(hasher, [&call.id, &call.name, &call.arguments]);
            }
        }
        Message::Tool(result) => {
            let outcome = if result.is_error { "error" } else { "result" };
            feed(hasher, [outcome, &result.call_id, &result.content]);
            feed_attachments(hasher, &result.attachments);
        }
    }
}

fn feed_attachments(hasher: &mut XxHash64, attachments: &[Attachment]) {
    for attachment in attachments {
        let content = match &attachment.source {
            Source::Base64(data) => data.as_str(),
            Source::Url(url) => url,
        };
        feed(hasher, [&attachment.media_type, content]);
    }
}

fn feed<const N: usize>(hasher: &mut XxHash64, texts: [&str; N]) {
    for text in texts {
        hasher.write(text.as_bytes());
        // No UTF-8 holds this byte, so it keeps the texts apart.
        hasher.write(&[0xff]);
    }
}
