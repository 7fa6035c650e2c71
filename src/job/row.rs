//! A row's result, as the user gets it and as it is stored.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::JobError;
use super::store::{Failed, Fingerprint, Finished, Stored};
use crate::json::round_trip::to_faithful_json;
use crate::model::Usage;
use crate::{Answer, Edit, ErrorKind, Evidence, Paused, Problems, StructuredError};

/// The result of one input.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Row<T> {
    /// The input's id.
    pub id: String,
    /// The value, or why there is none.
    pub result: Result<Output<T>, Failure>,
    /// What the row's run used.
    pub usage: Usage,
}

/// What is kept of an [`Answer`]. The conversation is not, so that the store stays small.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output<T> {
    /// The value, which passed the schema and the validators.
    pub value: T,
    /// As [`Answer::attempts`].
    pub attempts: u32,
    /// As [`Answer::evidence`].
    pub evidence: Evidence,
    /// As [`Answer::dropped`].
    pub dropped: Problems,
    /// As [`Answer::changes`].
    pub changes: Vec<Edit>,
}

/// What is kept of a [`StructuredError`].
///
/// `Display` and `Debug` leave out the model's text, but may quote a vendor's error message.
#[derive(Clone)]
#[non_exhaustive]
pub struct Failure {
    /// The code of its [`ErrorKind`], such as `STRUCTURED_INVALID`.
    pub code: String,
    /// The error's message.
    pub message: String,
    /// The model's last reply.
    pub text: String,
    /// Whether the row was only interrupted, by a vendor's error, its deadline or a mistake in the
    /// set-up. The next [`Job::run`](super::Job::run) continues it.
    pub is_transient: bool,
    /// The run, if it waits for approval. Decide on it, and [resume](crate::Agent::resume) it.
    pub paused: Option<Paused>,
}

/// The parts of an answer that most runs lack.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Notes {
    evidence: Evidence,
    dropped: Problems,
    changes: Vec<Edit>,
}

impl Notes {
    /// `None` if they are all empty.
    fn to_json(&self) -> Option<String> {
        if self.evidence.is_empty() && self.dropped.is_empty() && self.changes.is_empty() {
            return None;
        }
        serde_json::to_string(self).ok()
    }
}

impl<T: DeserializeOwned> Row<T> {
    /// `None` for a row that is still under way.
    pub(super) fn from_stored(id: String, stored: Stored) -> Result<Option<Self>, JobError> {
        let (usage, result) = match stored {
            Stored::Finished(row) => (row.usage, Ok(Output::from_stored(&row)?)),
            Stored::Unfinished(row) => match row.failure {
                Some(failed) => (failed.usage, Err(Failure::from_stored(failed)?)),
                None => return Ok(None),
            },
        };
        let usage = usage.into();
        Ok(Some(Self { id, result, usage }))
    }
}

impl<T: DeserializeOwned> Output<T> {
    fn from_stored(row: &Finished) -> Result<Self, JobError> {
        // serde's own message would quote the value.
        let value = serde_json::from_str(&row.value).map_err(|_| {
            JobError::config("a stored value is not of the type that was asked for")
        })?;
        let notes = match &row.notes {
            Some(notes) => serde_json::from_str(notes).map_err(JobError::store)?,
            None => Notes::default(),
        };
        Ok(Self {
            value,
            attempts: row.attempts,
            evidence: notes.evidence,
            dropped: notes.dropped,
            changes: notes.changes,
        })
    }
}

impl Failure {
    fn from_stored(failed: Failed) -> Result<Self, JobError> {
        let paused = failed.paused.as_deref().map(serde_json::from_str);
        Ok(Self {
            code: failed.code,
            message: failed.message,
            text: failed.text,
            is_transient: failed.is_transient,
            paused: paused.transpose().map_err(JobError::store)?,
        })
    }
}

/// The answer as it is stored, or a failure if its value would not come back.
pub(super) fn finished<T: Serialize + DeserializeOwned>(
    fingerprint: Fingerprint,
    answer: Answer<T>,
) -> Result<Finished, Box<Failed>> {
    let Some(value) = to_faithful_json(&answer.output) else {
        return Err(Box::new(Failed {
            code: ErrorKind::Config.code().into(),
            message: "the value does not come back from JSON as it is, so it cannot be stored"
                .into(),
            text: answer.text,
            is_transient: true,
            paused: None,
            usage: answer.usage.into(),
        }));
    };
    let notes = Notes {
        evidence: answer.evidence,
        dropped: answer.dropped,
        changes: answer.changes,
    };
    Ok(Finished {
        fingerprint,
        usage: answer.usage.into(),
        attempts: answer.attempts,
        value,
        notes: notes.to_json(),
    })
}

/// The error as it is stored.
pub(super) fn failed(error: &StructuredError) -> Failed {
    // A run that failed before any call, as on a mistake in its set-up, costs nothing to try again.
    let is_unpaid = error.usage().requests == 0;
    Failed {
        code: error.code().into(),
        message: error.to_string(),
        text: error.text().into(),
        is_transient: is_unpaid
            || error.model_error().is_some()
            || error.kind() == ErrorKind::DeadlineExceeded,
        paused: error
            .paused()
            .and_then(|paused| serde_json::to_string(paused).ok()),
        usage: error.usage().into(),
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Failure")
            .field("code", &self.code)
            .field("message", &self.message)
            .field("is_transient", &self.is_transient)
            .finish_non_exhaustive()
    }
}

impl std::error::Error for Failure {}
