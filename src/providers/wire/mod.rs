//! The wire APIs. Each has a module that writes its requests and one that reads its replies.

mod adjustments;
mod body;
mod call;
mod call_ids;
mod chat;
mod finish;
mod gemini;
mod history;
mod loose;
mod messages;
mod not_a_reply;
mod ollama;
mod pieces;
mod prefix;
mod reader;
mod reply_builder;
mod responses;
mod tool_calls;
mod usage;
pub(super) mod wording;

pub(super) use adjustments::Adjustment;
#[cfg(feature = "job")]
pub(super) use adjustments::Adjustments;
pub(super) use call::{ModelCall, TargetModel};
pub(super) use loose::Verbatim;
pub(super) use not_a_reply::NotAReply;
pub(super) use reader::{Flow, ReplyReader};
pub(super) use reply_builder::ReplyBuilder;

use self::body::BodyWriter;
use super::{Api, misconfigured};
use crate::model::ModelError;

/// The request's JSON, in the API that the model speaks.
pub(super) fn write_request(call: &ModelCall) -> Result<Vec<u8>, ModelError> {
    let write_fields = match call.target.preset.api {
        Api::Chat => chat::write,
        Api::Responses => responses::write,
        Api::Messages => messages::write,
        Api::Gemini => gemini::write,
        Api::Ollama => ollama::write,
    };
    BodyWriter::write(call, write_fields)
        .map_err(|cause| misconfigured("the request cannot be written as JSON").with_source(cause))
}

/// A reader for the reply to this call.
pub(super) fn reader(call: &ModelCall) -> Box<dyn ReplyReader> {
    match call.target.preset.api {
        Api::Chat => Box::<chat::ChatReader>::default(),
        Api::Responses => Box::<responses::ResponsesReader>::default(),
        Api::Messages => Box::new(messages::MessagesReader::new(call)),
        Api::Gemini => Box::<gemini::GeminiReader>::default(),
        Api::Ollama => Box::new(ollama::OllamaReader),
    }
}
