//! A conversation, made fit for one vendor: what every API demands of a history is seen to here.

use std::borrow::Cow;

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use smallvec::SmallVec;

use super::body::OneField;
use super::call::ModelCall;
use super::call_ids::SentIds;
use super::pieces::{Piece, Tags, for_each_piece};
use super::prefix::PrefixDigest;
use super::wording;
use crate::model::names::is_tool_name;
use crate::model::{Attachment, Message, ToolResult, Turn, or_empty_object};
use crate::providers::Api;
use crate::schema::Schema;

/// A message of the history, ready for an adapter to write.
pub enum HistoryEntry<'a> {
    /// The text is `None` where it is blank and the attachments can stand alone.
    User {
        text: Option<Cow<'a, str>>,
        attachments: &'a [Attachment],
    },
    Assistant {
        turn: &'a Turn,
        parts: TurnParts<'a>,
        /// Whether this very model wrote the turn, and left something that it wants back.
        is_own: bool,
    },
    Result {
        id: Cow<'a, str>,
        result: &'a ToolResult,
    },
}

/// Most turns are one text, which then takes no allocation.
pub type TurnParts<'a> = SmallVec<TurnPart<'a>, 1>;

pub enum TurnPart<'a> {
    /// A block that only the vendor can read, such as signed reasoning.
    Opaque(&'a Value),
    Text {
        text: &'a str,
        tags: Tags<'a>,
    },
    Call(CallPart<'a>),
}

pub struct CallPart<'a> {
    pub id: Cow<'a, str>,
    pub name: &'a str,
    /// Always a JSON object.
    pub arguments: Cow<'a, RawValue>,
    pub tags: Tags<'a>,
}

/// Hands over the messages of the call's request in the order in which they are to be sent.
pub fn for_each_entry<'a>(
    call: &ModelCall<'a>,
    mut visit: impl FnMut(HistoryEntry<'a>),
) -> serde_json::Result<()> {
    let mut prefix = PrefixDigest::new(call);
    let mut ids = SentIds::new(call.quirks().call_ids);
    // Most APIs take only text as a result. Attachments then follow the last result of the turn.
    let results_hold_attachments = matches!(call.target.preset.api, Api::Messages | Api::Responses);
    let mut postponed = Vec::new();

    for (index, message) in call.request.messages.iter().enumerate() {
        if !postponed.is_empty() && !matches!(message, Message::Tool(_)) {
            postponed.drain(..).for_each(&mut visit);
        }
        let entry = match message {
            Message::User { text, attachments } => {
                let is_needed = attachments.is_empty() || !text.trim().is_empty();
                HistoryEntry::User {
                    text: is_needed.then_some(text.into()),
                    attachments,
                }
            }
            Message::Assistant(turn) if turn.is_empty() => continue,
            Message::Assistant(turn) => {
                let native_data = prefix.native_data(index, turn);
                HistoryEntry::Assistant {
                    turn,
                    parts: parts(turn, native_data, &mut ids)?,
                    is_own: native_data.is_some(),
                }
            }
            Message::Tool(result) => {
                let id = ids.of_result(result);
                if !results_hold_attachments && !result.attachments.is_empty() {
                    let text = wording::part_of_result(tool_name(&result.name), &id);
                    postponed.push(HistoryEntry::User {
                        text: Some(text.into()),
                        attachments: &result.attachments,
                    });
                }
                HistoryEntry::Result { id, result }
            }
        };
        visit(entry);
    }
    postponed.into_iter().for_each(visit);
    Ok(())
}

fn parts<'a>(
    turn: &'a Turn,
    native_data: Option<&'a Value>,
    ids: &mut SentIds<'a>,
) -> serde_json::Result<TurnParts<'a>> {
    ids.begin_turn();
    let mut parts = TurnParts::new();
    for_each_piece(turn, native_data, |piece, tags| {
        parts.push(match piece {
            Piece::Opaque(block) => TurnPart::Opaque(block),
            Piece::Text(text) => TurnPart::Text { text, tags },
            Piece::Call(call) => TurnPart::Call(CallPart {
                id: ids.of_call(call),
                name: tool_name(&call.name),
                arguments: as_object(&call.arguments)?,
                tags,
            }),
        });
        Ok(())
    })?;
    Ok(parts)
}

/// Even servers that take arguments as a string parse them for their templates, and fail on
/// anything but an object.
fn as_object(arguments: &str) -> serde_json::Result<Cow<'_, RawValue>> {
    let text = or_empty_object(arguments);
    if let Ok(json) = serde_json::from_str::<&RawValue>(text)
        && json.get().starts_with('{')
    {
        return Ok(Cow::Borrowed(json));
    }
    // Arguments such as `{'city': 'Oslo'}` were repaired before the tool ran, and are shown so.
    let object = match Schema::<Value>::of().parse(text) {
        Ok(repaired) if repaired.value.is_object() => to_raw_value(&repaired.value)?,
        _ => to_raw_value(&OneField(wording::UNPARSED_ARGUMENTS, text))?,
    };
    Ok(Cow::Owned(object))
}

/// Models make up names such as `get weather`, which their own vendor rejects in a history.
pub fn tool_name(called: &str) -> &str {
    if is_tool_name(called) {
        called
    } else {
        wording::UNKNOWN_TOOL
    }
}
