//! Why a run gave no answer.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use super::FailedAttempt;
use super::rejection::BoxError;
use crate::json::clip;
use crate::model::{ErrorKind, Message, ModelError, Usage};

/// Why a run gave no answer, with all that it had paid for.
///
/// `Display` and `Debug` give the cause and the problems, and leave out prompts, replies and
/// attachments, so an error is fit for a log.
///
/// ```
/// use formwork::{Agent, MockModel};
///
/// # #[tokio::main] async fn main() {
/// let agent = Agent::new(MockModel::new().answer(300)).max_attempts(1);
/// let error = agent.run::<u8>("Pick a byte.").await.unwrap_err();
///
/// assert_eq!(error.code(), "STRUCTURED_NO_MATCH");
/// assert_eq!(error.to_string(), "no valid answer in 1 attempt: found 300, expected at most 255");
/// assert_eq!((error.text(), error.usage().requests), ("300", 1));
/// # }
/// ```
pub struct StructuredError(Box<Inner>);

struct Inner {
    cause: Cause,
    spent: Spent,
}

/// What a run has to show for its calls.
#[derive(Default)]
pub(super) struct Spent {
    pub messages: Vec<Message>,
    pub usage: Usage,
    pub failed_attempts: Vec<FailedAttempt>,
    pub text: String,
}

/// What ended a run.
#[derive(Debug)]
pub(super) enum Cause {
    Own {
        kind: ErrorKind,
        message: String,
        source: Option<BoxError>,
    },
    Model(ModelError),
}

impl Cause {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::Own {
            kind,
            message: message.into(),
            source: None,
        }
    }

    pub fn failed(kind: ErrorKind, what: &str, source: BoxError) -> Self {
        Self::Own {
            kind,
            message: format!("{what} failed: {source}"),
            source: Some(source),
        }
    }

    pub fn refused(why: &str) -> Self {
        Self::new(
            ErrorKind::Refused,
            format!("the model refused: {}", clip(why, 300)),
        )
    }

    pub fn cut_off(cap: Option<u32>) -> Self {
        let cap = cap.map_or("the model's limit".into(), |cap| {
            format!("the cap of {cap} tokens")
        });
        Self::new(
            ErrorKind::Truncated,
            format!("the reply was cut off at {cap}; raise `max_tokens`, or ask for less"),
        )
    }

    pub fn interrupted(why: &str) -> Self {
        Self::new(
            ErrorKind::Truncated,
            format!(
                "the vendor stopped the reply before its end: {}",
                clip(why, 300)
            ),
        )
    }

    pub fn late(deadline: Duration) -> Self {
        Self::new(
            ErrorKind::DeadlineExceeded,
            format!("the run took longer than its deadline of {deadline:?}"),
        )
    }

    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Own { kind, .. } => *kind,
            Self::Model(error) => error.kind(),
        }
    }
}

impl StructuredError {
    pub(super) fn new(cause: Cause, spent: Spent) -> Self {
        Self(Box::new(Inner { cause, spent }))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.cause.kind()
    }

    /// The kind's stable code, such as `STRUCTURED_INVALID`.
    pub fn code(&self) -> &'static str {
        self.kind().code()
    }

    /// Whether the same run, started again later, may succeed.
    pub fn is_retryable(&self) -> bool {
        self.kind().is_retryable()
    }

    /// The model's own error, with its HTTP status and the wait that the vendor asked for.
    pub fn model_error(&self) -> Option<&ModelError> {
        if let Cause::Model(error) = &self.0.cause {
            Some(error)
        } else {
            None
        }
    }

    /// The conversation up to the failure. Every call in it has a result, so it is valid as history.
    pub fn messages(&self) -> &[Message] {
        &self.0.spent.messages
    }

    /// What the run used.
    pub fn usage(&self) -> Usage {
        self.0.spent.usage
    }

    /// Each answer that did not pass, and why.
    pub fn failed_attempts(&self) -> &[FailedAttempt] {
        &self.0.spent.failed_attempts
    }

    /// The last that the model wrote, such as an answer that was cut off.
    pub fn text(&self) -> &str {
        &self.0.spent.text
    }
}

/// So that one function can both make a model and run it with `?`.
impl From<ModelError> for StructuredError {
    fn from(error: ModelError) -> Self {
        Self::new(Cause::Model(error), Spent::default())
    }
}

impl fmt::Display for StructuredError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.cause {
            Cause::Own { message, .. } => f.write_str(message),
            Cause::Model(error) => error.fmt(f),
        }
    }
}

impl fmt::Debug for StructuredError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut debug = f.debug_struct("StructuredError");
        debug
            .field("code", &self.code())
            .field("message", &self.to_string());
        if !self.failed_attempts().is_empty() {
            let problems: Vec<_> = self
                .failed_attempts()
                .iter()
                .map(|attempt| attempt.problems.to_string())
                .collect();
            debug.field("failed_attempts", &problems);
        }
        if let Some(source) = self.source() {
            debug.field("source", &source);
        }
        debug.finish_non_exhaustive()
    }
}

impl Error for StructuredError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.0.cause {
            Cause::Own { source, .. } => source.as_deref().map(|source| source as _),
            Cause::Model(error) => error.source(),
        }
    }
}
