//! A digest of what came before a turn. Claude takes its reasoning back only if none of that
//! changed.

use std::hash::Hasher;

use serde_json::Value;
use twox_hash::XxHash64;

use super::call::ModelCall;
use crate::model::{Attachment, Message, Native, Turn};

/// A running hash of all that Claude's reasoning is bound to: system prompt, tools and earlier
/// messages.
///
/// It is stored with messages, so it must not vary between builds or machines. It is worked out
/// only as far as it is asked for, and never twice.
pub struct PrefixDigest<'a> {
    call: ModelCall<'a>,
    hasher: Option<XxHash64>,
    /// How many messages the hasher has been fed.
    hashed: usize,
}

impl<'a> PrefixDigest<'a> {
    pub fn new(call: &ModelCall<'a>) -> Self {
        Self {
            call: *call,
            hasher: None,
            hashed: 0,
        }
    }

    /// The native data of the turn at `index`, if this model wrote it and will still take it.
    pub fn native_data(&mut self, index: usize, turn: &'a Turn) -> Option<&'a Value> {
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

    /// The digest of all before the message at `index`, which must not decrease from call to call.
    pub fn digest_before(&mut self, index: usize) -> String {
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
        feed(hasher, [&attachment.media_type, attachment.source.as_str()]);
    }
}

fn feed<const N: usize>(hasher: &mut XxHash64, texts: [&str; N]) {
    for text in texts {
        hasher.write(text.as_bytes());
        // No UTF-8 holds this byte, so it keeps the texts apart.
        hasher.write(&[0xff]);
    }
}
