//! What came of a request, and which of the entries for a question is replayed.

use serde::{Deserialize, Serialize};

use super::question::RequestFormat;
use crate::model::{ErrorKind, Finish, ModelError, Reply};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RecordedEntry {
    #[serde(default)]
    pub way: RequestFormat,
    #[serde(flatten)]
    pub outcome: RecordedOutcome,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum RecordedOutcome {
    Reply(Box<Reply>),
    // A run answers these with another request, so a replay must meet them too.
    FormatRejected(String),
    SchemaRejected(String),
    /// A refusal that named no cause. It counts only where another way of asking then worked.
    BadRequest(String),
}

impl RecordedOutcome {
    pub fn of(result: Result<&Reply, &ModelError>) -> Option<Self> {
        let error = match result {
            Ok(reply) => return Some(Self::Reply(Box::new(reply.clone()))),
            Err(error) => error,
        };
        match error.kind() {
            ErrorKind::FormatRejected => Some(Self::FormatRejected(error.to_string())),
            ErrorKind::SchemaRejected => Some(Self::SchemaRejected(error.to_string())),
            _ if error.may_be_the_format() => Some(Self::BadRequest(error.to_string())),
            _ => None,
        }
    }

    pub fn is_reply(&self) -> bool {
        matches!(self, Self::Reply(_))
    }

    /// Whether the vendor, not the model, ended the reply, as with `abort`. It may not next time.
    pub fn was_aborted(&self) -> bool {
        match self {
            Self::Reply(reply) => {
                matches!(reply.finish, Finish::Voided(_) | Finish::Interrupted(_))
            }
            _ => false,
        }
    }

    pub fn replayed(&self) -> Result<Reply, ModelError> {
        match self {
            Self::Reply(reply) => Ok(Reply::clone(reply)),
            Self::FormatRejected(message) => {
                Err(ModelError::new(ErrorKind::FormatRejected, message))
            }
            Self::SchemaRejected(message) | Self::BadRequest(message) => {
                Err(ModelError::new(ErrorKind::SchemaRejected, message))
            }
        }
    }
}

/// The entry to replay for a question that is asked in this way, if any.
///
/// `rejections` are those of all the model's questions.
pub(super) fn choose<'a>(
    entries: &'a [RecordedEntry],
    rejections: &'a [RecordedEntry],
    way: RequestFormat,
) -> Option<&'a RecordedEntry> {
    let mut any_reply = None;
    let mut rejection = None;
    for entry in entries {
        let has_same_strategy = entry.way.has_same_strategy(way);
        match entry.outcome {
            RecordedOutcome::Reply(_) if has_same_strategy => return Some(entry),
            RecordedOutcome::Reply(_) => any_reply = any_reply.or(Some(entry)),
            RecordedOutcome::BadRequest(_) => {}
            _ if has_same_strategy && entry.way.strict == way.strict => {
                rejection = rejection.or(Some(entry));
            }
            _ => {}
        }
    }
    if rejection.is_some() {
        return rejection;
    }
    // The question was answered, but under another strategy. Either the vendor had rejected this
    // strategy for an earlier question, and the run must meet that rejection to fall back again,
    // or this crate has changed its choice of strategy, and the reply still serves.
    let reply = any_reply?;
    let earlier_rejection = rejections
        .iter()
        .find(|entry| entry.way.has_same_strategy(way));
    Some(earlier_rejection.unwrap_or(reply))
}
