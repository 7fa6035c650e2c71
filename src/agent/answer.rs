//! What a run gives back.

use crate::json::Repair;
use crate::model::{Message, Usage};
use crate::schema::Problems;

/// A value that passed its schema and the run's validators, and how it was reached.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer<T> {
    /// The value.
    pub output: T,
    /// The answer as the model wrote it: its text, or the arguments of its call.
    pub text: String,
    /// How many answers the model gave. It is 1 when the first passed.
    pub attempts: u32,
    /// What was mended locally in this one.
    pub repairs: Vec<Repair>,
    /// The answers before it, and what was wrong with each.
    pub failed_attempts: Vec<FailedAttempt>,
    /// What the whole run used.
    pub usage: Usage,
    /// The conversation, with any history and without the system prompt. Pass it to
    /// [`Run::history`](crate::Run::history) to go on.
    pub messages: Vec<Message>,
}

/// An answer that did not pass.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FailedAttempt {
    /// The answer as the model wrote it.
    pub text: String,
    /// What was wrong with it.
    pub problems: Problems,
}
