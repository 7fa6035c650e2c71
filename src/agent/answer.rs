//! What a run gives back.

use serde::{Deserialize, Serialize};

use super::error::{Cause, Spent};
use super::{Strategy, StructuredError};
use crate::json::Repair;
use crate::model::{Message, Usage};
use crate::schema::Problems;

/// A value that passed its schema and the run's validators, and how it was reached.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Answer<T> {
    /// The value.
    pub output: T,
    /// The answer as the model wrote it: its text, or the arguments of its call.
    pub text: String,
    /// The model that gave it, as `vendor:name`.
    pub model: String,
    /// How that model was asked.
    pub strategy: Strategy,
    /// How many attempts it took, by all models. It is 1 when the first passed.
    pub attempts: u32,
    /// What was mended locally in this one.
    pub repairs: Vec<Repair>,
    /// The answers before it, and what was wrong with each.
    pub failed_attempts: Vec<FailedAttempt>,
    /// What the whole run used.
    pub usage: Usage,
    /// The conversation, with any history, and without the system prompt and the examples. Pass it
    /// to [`Run::history`](crate::Run::history) to go on.
    pub messages: Vec<Message>,
}

/// An answer that did not pass.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FailedAttempt {
    /// The answer as the model wrote it.
    pub text: String,
    /// What was wrong with it.
    pub problems: Problems,
}

impl<T> Answer<T> {
    /// An error that keeps all that this answer was paid with.
    pub(super) fn into_error(self, cause: Cause) -> StructuredError {
        let spent = Spent {
            messages: self.messages,
            usage: self.usage,
            failed_attempts: self.failed_attempts,
            text: self.text,
        };
        StructuredError::new(cause, spent).of_model(self.model, self.strategy)
    }
}
