//! The wire APIs. Each has a module that writes its requests and one that reads its replies.

mod adjustments;
mod api;
mod body;
mod call;
mod chat;
mod draft;
mod echo;
mod field;
mod finish;
mod gemini;
mod history;
mod messages;
mod ollama;
mod responses;
mod usage;

pub(super) use adjustments::{Adjustment, Adjustments};
pub(super) use call::{Call, Target};
pub(super) use draft::Draft;
pub(super) use field::Verbatim;

use super::{Api, http};
use crate::model::{ErrorKind, ModelError};

/// Reads one reply of one API into a draft.
pub(super) trait Reader: Send {
    /// Reads a body that holds the whole reply.
    fn whole(&mut self, json: &str, draft: &mut Draft) -> Result<(), NotAReply>;

    /// Reads the data of one server-sent event.
    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, NotAReply>;

    /// Adds what could not be added until the reply was over.
    fn end(&mut self, _draft: &mut Draft) {}
}

/// Whether more of a reply is to come.
pub(super) enum Flow {
    More,
    End,
    /// The event is of no shape that the API has. It may be an error, as `{"message": "Died."}` is.
    Unknown,
}

/// Why a body or an event is no part of a reply. It may still hold an error that says more.
pub(super) enum NotAReply {
    /// It says that the call failed.
    Failed,
    /// It ends before the reply does, or a part of it was lost on the way.
    CutShort,
    /// It is of some other shape. serde's own message is not kept, since it quotes the reply.
    Foreign,
}

impl From<serde_json::Error> for NotAReply {
    fn from(error: serde_json::Error) -> Self {
        if error.is_eof() {
            Self::CutShort
        } else {
            Self::Foreign
        }
    }
}

impl NotAReply {
    pub fn into_error(self, api: Api) -> ModelError {
        match self {
            Self::Failed => ModelError::new(
                ErrorKind::Unavailable,
                "the vendor failed, and did not say why",
            ),
            Self::CutShort => http::broken_off(),
            Self::Foreign => {
                let message =
                    format!("the response is no reply of the {api:?} API: check the base URL");
                ModelError::new(ErrorKind::BadResponse, message)
            }
        }
    }
}
