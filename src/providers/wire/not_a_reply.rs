//! Why a response could not be read as a reply.

use crate::model::{ErrorKind, ModelError};
use crate::providers::{Api, http};

/// Why a body or an event is not part of a reply. It may still hold an error that says more.
pub enum NotAReply {
    /// It says that the call failed.
    Failed,
    /// It ends before the reply does, or a part of it was lost on the way.
    CutShort,
    /// It has some other shape, as a web page has. serde's own message is not kept, since it quotes
    /// the reply.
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
                    format!("the response is not a reply of the {api:?} API: check the base URL");
                ModelError::new(ErrorKind::BadResponse, message)
            }
        }
    }
}
