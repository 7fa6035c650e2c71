//! Why a run gave no answer.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use super::rejection::BoxError;
use super::{FailedAttempt, Paused, Strategy};
use crate::json::clip;
use crate::model::{ErrorKind, Message, ModelError, Usage};

/// Why a run gave no answer, with all that it had paid for.
///
/// `Display` and `Debug` leave out the prompt, the model's values and validators' hints, so an
/// error is fit for a log. They do quote a vendor's error message, and `Debug` shows the error that
/// a tool or validator returned. The accessors have the rest.
///
/// ```
/// use formwork::{Agent, MockModel};
///
/// # #[tokio::main] async fn main() {
/// let agent = Agent::new(MockModel::new().answer(300)).max_attempts(1);
/// let error = agent.run::<u8>("Pick a byte.").await.unwrap_err();
///
/// assert_eq!(error.code(), "STRUCTURED_NO_MATCH");
/// assert!(error.to_string().starts_with("no valid answer in 1 attempt"));
/// assert!(error.failed_attempts()[0].problems.to_string().contains("found 300, expected at most 255"));
/// assert_eq!(error.usage().requests, 1);
/// # }
/// ```
pub struct StructuredError(Box<Inner>);

struct Inner {
    cause: Cause,
    log: RunLog,
    /// The model that was asked last, and how.
    asked: Option<(String, Strategy)>,
    paused: Option<Paused>,
    #[cfg(feature = "chunking")]
    finished_parts: Vec<super::FinishedPart>,
}

/// What was said and used in a run, which both an answer and an error carry.
#[derive(Default)]
pub(super) struct RunLog {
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
        /// It holds nothing that a user or a model wrote.
        message: String,
        source: Option<BoxError>,
    },
    Refused(Refusal),
    Model(ModelError),
}

/// A model's words of refusal. They may quote the prompt, so they are only the source of an error.
#[derive(thiserror::Error)]
#[error("{0}")]
pub(super) struct Refusal(pub String);

impl fmt::Debug for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Refusal").finish_non_exhaustive()
    }
}

impl Cause {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::Own {
            kind,
            message: message.into(),
            source: None,
        }
    }

    pub fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    pub fn failed(kind: ErrorKind, what: &str, source: BoxError) -> Self {
        Self::Own {
            kind,
            message: format!("{what} failed"),
            source: Some(source),
        }
    }

    pub fn cut_off(cap: Option<u32>) -> Self {
        let limit = match cap {
            Some(cap) => format!("the cap of {cap} tokens"),
            None => "the model's limit".into(),
        };
        let message =
            format!("the reply was cut off at {limit}; raise `max_tokens`, or ask for less");
        Self::new(ErrorKind::Truncated, message)
    }

    pub fn interrupted(why: &str) -> Self {
        let why = clip(why, 300);
        let message = format!("the vendor stopped the reply before its end: {why}");
        Self::new(ErrorKind::Truncated, message)
    }

    pub fn unknown_ending(reason: &str) -> Self {
        let ending = match reason {
            "" => "with no finish reason".into(),
            _ => format!("for the unknown reason {:?}", clip(reason, 60)),
        };
        let message = format!(
            "the reply ended {ending} and is not a closed object or list, so it may be cut off"
        );
        Self::new(ErrorKind::Truncated, message)
    }

    pub fn late(deadline: Duration) -> Self {
        let message = format!("the run took longer than its deadline of {deadline:?}");
        Self::new(ErrorKind::DeadlineExceeded, message)
    }

    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Own { kind, .. } => *kind,
            Self::Refused(_) => ErrorKind::Refused,
            Self::Model(error) => error.kind(),
        }
    }
}

impl StructuredError {
    pub(super) fn new(cause: Cause, log: RunLog) -> Self {
        Self(Box::new(Inner {
            cause,
            log,
            asked: None,
            paused: None,
            #[cfg(feature = "chunking")]
            finished_parts: Vec::new(),
        }))
    }

    pub(super) fn of_model(mut self, model: String, strategy: Strategy) -> Self {
        self.0.asked = Some((model, strategy));
        self
    }

    pub(super) fn with_paused(mut self, paused: Option<Paused>) -> Self {
        self.0.paused = paused;
        self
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

    /// The run, if it can be [resumed](crate::Agent::resume) from where it stopped.
    ///
    /// A `PAUSED` error always has it. So has the error of a resumed run that could not start, or
    /// was then held up, as by an outage or its deadline: resume that one, and no tool that has
    /// finished runs again.
    pub fn paused(&self) -> Option<&Paused> {
        self.0.paused.as_ref()
    }

    /// The model that was asked last, as `vendor:name`, unless the run could not start.
    pub fn model(&self) -> Option<&str> {
        self.0.asked.as_ref().map(|(model, _)| model.as_str())
    }

    /// How that model was asked.
    pub fn strategy(&self) -> Option<Strategy> {
        self.0.asked.as_ref().map(|(_, strategy)| *strategy)
    }

    /// The model's own error, with its HTTP status and the wait that the vendor asked for.
    pub fn model_error(&self) -> Option<&ModelError> {
        match &self.0.cause {
            Cause::Model(error) => Some(error),
            _ => None,
        }
    }

    /// What the model said, if it refused.
    pub fn refusal(&self) -> Option<&str> {
        match &self.0.cause {
            Cause::Refused(refusal) => Some(&refusal.0),
            _ => None,
        }
    }

    /// The conversation up to the failure, with the last correction. Every call in it has a result,
    /// so it is valid as history.
    pub fn messages(&self) -> &[Message] {
        &self.0.log.messages
    }

    /// What the run used.
    pub fn usage(&self) -> Usage {
        self.0.log.usage
    }

    /// Each answer that did not pass, and why.
    pub fn failed_attempts(&self) -> &[FailedAttempt] {
        &self.0.log.failed_attempts
    }

    /// The model's last reply, such as an answer that was cut off.
    pub fn text(&self) -> &str {
        &self.0.log.text
    }
}

#[cfg(feature = "chunking")]
impl StructuredError {
    pub(super) fn with_parts(mut self, parts: Vec<super::FinishedPart>) -> Self {
        self.0.finished_parts = parts;
        self
    }

    /// The parts of a [`chunked`](crate::Run::chunked) run that had their answers, in order.
    pub fn finished_parts(&self) -> &[super::FinishedPart] {
        &self.0.finished_parts
    }
}

/// So that one function can both make a model and run it with `?`.
impl From<ModelError> for StructuredError {
    fn from(error: ModelError) -> Self {
        Self::new(Cause::Model(error), RunLog::default())
    }
}

impl fmt::Display for StructuredError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.cause {
            Cause::Own { message, .. } => f.write_str(message),
            Cause::Refused(_) => f.write_str("the model refused"),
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
        if let Some(model) = self.model() {
            debug.field("model", &model);
        }
        if !self.failed_attempts().is_empty() {
            let attempts = self.failed_attempts().iter();
            let problems: Vec<_> = attempts.map(|one| one.problems.redacted()).collect();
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
            Cause::Refused(refusal) => Some(refusal),
            Cause::Model(error) => error.source(),
        }
    }
}
