//! What came of a request, and which of the entries for a question is replayed.

use serde::{Deserialize, Serialize};

use super::question::Way;
use crate::model::{ErrorKind, Finish, ModelError, Reply};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    #[serde(default)]
    pub way: Way,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    Reply(Box<Reply>),
    // A run answers these with another request, so a replay must meet them too.
    FormatRejected(String),
    SchemaRejected(String),
    /// A refusal that named no cause. It counts only where another way of asking then worked.
    BadRequest(String),
}

impl Outcome {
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
    pub fn is_mishap(&self) -> bool {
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
    entries: &'a [Entry],
    rejections: &'a [Entry],
    way: Way,
) -> Option<&'a Entry> {
    let is_alike = |entry: &&Entry| entry.way.has_the_strategy_of(way);
    let mut replies = entries.iter().filter(|entry| entry.outcome.is_reply());
    if let Some(reply) = replies.clone().find(is_alike) {
        return Some(reply);
    }
    let rejection = entries.iter().filter(is_alike).find(|entry| {
        entry.way.strict == way.strict && !matches!(entry.outcome, Outcome::BadRequest(_))
    });
    if rejection.is_some() {
        return rejection;
    }
    // A model is rejected only once, on whichever request came first, and a test may begin with
    // another. Without a rejection, it is this crate that has changed its way of asking.
    let reply = replies.next()?;
    Some(rejections.iter().find(is_alike).unwrap_or(reply))
}
