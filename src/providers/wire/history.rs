//! A conversation, made fit for one vendor: what every API demands of a history is seen to here.

use std::borrow::Cow;
use std::collections::{HashSet, VecDeque};

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use twox_hash::XxHash64;

use super::Call;
use super::body::Under;
use super::echo::{self, Piece, Prefix, Tags};
use crate::model::{Attachment, Message, ToolCall, ToolResult, Turn};
use crate::providers::{Api, CallIds};
use crate::schema::Schema;

pub enum Entry<'a> {
    /// The text is `None` where it is blank and the attachments can stand alone.
    User {
        text: Option<Cow<'a, str>>,
        attachments: &'a [Attachment],
    },
    Assistant {
        turn: &'a Turn,
        parts: Vec<Part<'a>>,
        /// Whether this very model wrote the turn, and left something that it wants back.
        is_own: bool,
    },
    Result {
        id: Cow<'a, str>,
        result: &'a ToolResult,
    },
}

pub enum Part<'a> {
    Opaque(&'a Value),
    Text {
        text: &'a str,
        tags: Tags<'a>,
    },
    /// The arguments are always a JSON object.
    Call {
        id: Cow<'a, str>,
        name: &'a str,
        arguments: Cow<'a, RawValue>,
        tags: Tags<'a>,
    },
}

pub fn entries<'a>(call: &Call<'a>) -> serde_json::Result<Vec<Entry<'a>>> {
    let mut prefix = Prefix::new(call);
    let mut ids = Ids::new(call.quirks().call_ids);
    let mut entries = Vec::with_capacity(call.request.messages.len());
    // Most APIs take only text as a result. Attachments then follow the last result of the turn.
    let results_hold_attachments = matches!(call.target.preset.api, Api::Messages | Api::Responses);
    let mut attached = Vec::new();

    for (index, message) in call.request.messages.iter().enumerate() {
        if !matches!(message, Message::Tool(_)) {
            entries.append(&mut attached);
        }
        match message {
            Message::User { text, attachments } => {
                let is_needed = attachments.is_empty() || !text.trim().is_empty();
                entries.push(Entry::User {
                    text: is_needed.then_some(text.into()),
                    attachments,
                });
            }
            Message::Assistant(turn) if turn.is_empty() => {}
            Message::Assistant(turn) => {
                let echo = prefix.echo(index, turn);
                entries.push(Entry::Assistant {
                    turn,
                    parts: parts(turn, echo, &mut ids)?,
                    is_own: echo.is_some(),
                });
            }
            Message::Tool(result) => {
                let id = ids.of_result(result);
                if !results_hold_attachments && !result.attachments.is_empty() {
                    let name = tool_name(&result.name);
                    let text = format!("This is part of the result of `{name}` (call {id}).");
                    attached.push(Entry::User {
                        text: Some(text.into()),
                        attachments: &result.attachments,
                    });
                }
                entries.push(Entry::Result { id, result });
            }
        }
    }
    entries.append(&mut attached);
    Ok(entries)
}

fn parts<'a>(
    turn: &'a Turn,
    echo: Option<&'a Value>,
    ids: &mut Ids<'a>,
) -> serde_json::Result<Vec<Part<'a>>> {
    ids.unanswered.clear();
    let mut parts = Vec::new();
    for (piece, tags) in echo::pieces(turn, echo) {
        parts.push(match piece {
            Piece::Opaque(block) => Part::Opaque(block),
            Piece::Text(text) => Part::Text { text, tags },
            Piece::Call(index) => {
                let call = &turn.tool_calls[index];
                Part::Call {
                    id: ids.of_call(call),
                    name: tool_name(&call.name),
                    arguments: object(&call.arguments)?,
                    tags,
                }
            }
        });
    }
    Ok(parts)
}

/// Even servers that take arguments as a string parse it for their templates, and fail on all but an object.
fn object(arguments: &str) -> serde_json::Result<Cow<'_, RawValue>> {
    let text = if arguments.trim().is_empty() {
        "{}"
    } else {
        arguments
    };
    match serde_json::from_str::<&RawValue>(text) {
        Ok(json) if json.get().starts_with('{') => Ok(Cow::Borrowed(json)),
        // A call that was mended and run must not look as if its broken form had been taken.
        _ => match Schema::<Value>::of().parse(text) {
            Ok(mended) if mended.value.is_object() => to_raw_value(&mended.value).map(Cow::Owned),
            _ => to_raw_value(&Under("unparsed_arguments", text)).map(Cow::Owned),
        },
    }
}

/// Models make up names that their own vendor refuses in a history.
pub fn tool_name(called: &str) -> &str {
    if (1..=64).contains(&called.len()) && called.bytes().all(is_word) {
        called
    } else {
        "unknown_tool"
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// The ids that calls are sent under. Each depends only on what came before it, so prompt caches still hit.
struct Ids<'a> {
    rule: CallIds,
    taken: HashSet<Cow<'a, str>>,
    /// The stored and the sent id of each call of the latest turn that has had no result yet.
    unanswered: VecDeque<(&'a str, Cow<'a, str>)>,
}

impl<'a> Ids<'a> {
    fn new(rule: CallIds) -> Self {
        Self {
            rule,
            taken: HashSet::new(),
            unanswered: VecDeque::new(),
        }
    }

    fn of_call(&mut self, call: &'a ToolCall) -> Cow<'a, str> {
        let mut id = Cow::Borrowed(call.id.as_str());
        while !self.allows(&id) || !self.taken.insert(id.clone()) {
            let hash = XxHash64::oneshot(self.taken.len() as u64, id.as_bytes());
            // Nine alphanumerics satisfy every rule.
            id = format!("c{:08x}", hash as u32).into();
        }
        self.unanswered.push_back((&call.id, id.clone()));
        id
    }

    fn of_result(&mut self, result: &'a ToolResult) -> Cow<'a, str> {
        let at = self
            .unanswered
            .iter()
            .position(|(stored, _)| *stored == result.call_id);
        match at.and_then(|at| self.unanswered.remove(at)) {
            Some((_, sent)) => sent,
            None => Cow::Borrowed(&result.call_id),
        }
    }

    fn allows(&self, id: &str) -> bool {
        match self.rule {
            CallIds::Any => !id.is_empty(),
            CallIds::Word => (1..=40).contains(&id.len()) && id.bytes().all(is_word),
            CallIds::NineAlphanumerics => {
                id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
            }
        }
    }
}
