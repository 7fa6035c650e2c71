//! What a run gives back.

use serde::{Deserialize, Serialize};

use super::check::Passed;
use super::error::{Cause, RunLog};
use super::{Paused, Strategy, StructuredError};
use crate::json::Repair;
use crate::model::{Message, Usage};
use crate::schema::Problems;
use crate::source::{Edit, Evidence};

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
    /// Where its [`quoted`](crate::quoted) and [`cited`](crate::cited) values stand in the prompt.
    #[serde(default)]
    pub evidence: Evidence,
    /// Each value that [`Run::salvage`](crate::Run::salvage) left out, and why. Paths count items
    /// as the model gave them. Without `salvage` it is empty.
    #[serde(default)]
    pub dropped: Problems,
    /// What [`Agent::update`](crate::Agent::update) changed. In any other run it is empty.
    #[serde(default)]
    pub changes: Vec<Edit>,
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
        let log = RunLog {
            messages: self.messages,
            usage: self.usage,
            failed_attempts: self.failed_attempts,
            text: self.text,
        };
        StructuredError::new(cause, log).of_model(self.model, self.strategy)
    }
}

/// What one conversation came to.
pub(super) struct Outcome<T> {
    pub result: Result<Passed<T>, Cause>,
    pub log: RunLog,
    /// The last model that was asked, and how.
    pub model: String,
    pub strategy: Strategy,
    pub attempts: u32,
    pub paused: Option<Paused>,
}

impl<T> Outcome<T> {
    pub fn into_answer(self) -> Result<Answer<T>, StructuredError> {
        let passed = match self.result {
            Ok(passed) => passed,
            Err(cause) => {
                let error = StructuredError::new(cause, self.log);
                return Err(error
                    .of_model(self.model, self.strategy)
                    .with_paused(self.paused));
            }
        };
        let mut answer = Answer {
            output: passed.value,
            text: self.log.text,
            model: self.model,
            strategy: self.strategy,
            attempts: self.attempts,
            repairs: passed.repairs,
            evidence: Evidence::default(),
            dropped: Problems::default(),
            changes: Vec::new(),
            failed_attempts: self.log.failed_attempts,
            usage: self.log.usage,
            messages: self.log.messages,
        };
        if let Some(extracted) = passed.extracted {
            answer.evidence = extracted.evidence();
            answer.changes = extracted.edits();
            answer.dropped = Problems::all(extracted.dropped);
        }
        Ok(answer)
    }
}
