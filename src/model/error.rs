//! Why a model call failed, and the kinds that runs share with it.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::Usage;

/// Why a run or a model call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// `STRUCTURED_INVALID`: no answer passed, under the `Provider` or `Text` strategy.
    Invalid,
    /// `STRUCTURED_NO_MATCH`: no answer passed under the `Tool` strategy, or the steps ran out.
    NoMatch,
    /// `REFUSED`: the model refused, or a filter stopped it.
    Refused,
    /// `TRUNCATED`: the reply was cut off, by the token cap or by the vendor.
    Truncated,
    /// `BUDGET_EXCEEDED`: the run reached its cost or token ceiling.
    BudgetExceeded,
    /// `DEADLINE_EXCEEDED`: the run's deadline passed.
    DeadlineExceeded,
    /// `TOOL_FAILED`: a tool failed with something other than a `Retry`.
    ToolFailed,
    /// `VALIDATOR_FAILED`: a validator failed with something other than a `Retry`.
    ValidatorFailed,
    /// `CONFIG`: the model, agent or run is set up wrongly.
    Config,
    /// `UNSUPPORTED`: the model cannot take this input, such as a PDF.
    Unsupported,
    /// `AUTH`: the key is wrong, or may not do this.
    Auth,
    /// `QUOTA_EXCEEDED`: the account is out of credit or quota.
    QuotaExceeded,
    /// `CONTEXT_OVERFLOW`: the request is longer than the model's context window.
    ContextOverflow,
    /// `FORMAT_REJECTED`: the vendor does not take this way of asking: a native schema, tools, or
    /// both.
    FormatRejected,
    /// `SCHEMA_REJECTED`: the vendor does not take this particular schema.
    SchemaRejected,
    /// `BAD_REQUEST`: the vendor refused the request for another reason.
    BadRequest,
    /// `BAD_RESPONSE`: what came back is not a reply of this API, or is too large.
    BadResponse,
    /// `RATE_LIMITED`: the vendor asks for fewer requests.
    RateLimited,
    /// `UNAVAILABLE`: the vendor failed or is overloaded.
    Unavailable,
    /// `CONNECTION`: the connection could not be made, or broke.
    Connection,
    /// `TIMEOUT`: the server was silent for too long.
    Timeout,
    /// `RECORDING`: a recording could not be read or written, or lacks this request.
    Recording,
    /// `PAUSED`: a tool call waits for approval.
    Paused,
}

impl ErrorKind {
    /// The stable code that each variant's documentation begins with.
    pub fn code(self) -> &'static str {
        match self {
            Self::Invalid => "STRUCTURED_INVALID",
            Self::NoMatch => "STRUCTURED_NO_MATCH",
            Self::Refused => "REFUSED",
            Self::Truncated => "TRUNCATED",
            Self::BudgetExceeded => "BUDGET_EXCEEDED",
            Self::DeadlineExceeded => "DEADLINE_EXCEEDED",
            Self::ToolFailed => "TOOL_FAILED",
            Self::ValidatorFailed => "VALIDATOR_FAILED",
            Self::Config => "CONFIG",
            Self::Unsupported => "UNSUPPORTED",
            Self::Auth => "AUTH",
            Self::QuotaExceeded => "QUOTA_EXCEEDED",
            Self::ContextOverflow => "CONTEXT_OVERFLOW",
            Self::FormatRejected => "FORMAT_REJECTED",
            Self::SchemaRejected => "SCHEMA_REJECTED",
            Self::BadRequest => "BAD_REQUEST",
            Self::BadResponse => "BAD_RESPONSE",
            Self::RateLimited => "RATE_LIMITED",
            Self::Unavailable => "UNAVAILABLE",
            Self::Connection => "CONNECTION",
            Self::Timeout => "TIMEOUT",
            Self::Recording => "RECORDING",
            Self::Paused => "PAUSED",
        }
    }

    /// Whether the same run, started again later, may succeed.
    pub fn is_retryable(self) -> bool {
        use ErrorKind::*;
        matches!(
            self,
            Invalid | DeadlineExceeded | RateLimited | Unavailable | Connection | Timeout
        )
    }
}

/// A model could not be set up, or a call of it failed.
#[derive(Clone)]
pub struct ModelError(Box<ErrorDetails>);

#[derive(Clone)]
struct ErrorDetails {
    kind: ErrorKind,
    message: String,
    status: Option<u16>,
    retry_after: Option<Duration>,
    usage: Usage,
    /// The vendor's own word on whether to send the request again.
    #[cfg(feature = "limits")]
    should_retry: Option<bool>,
    /// Whether the vendor named a cause that has nothing to do with the way of asking.
    has_other_cause: bool,
    source: Option<Arc<dyn Error + Send + Sync>>,
}

impl ModelError {
    /// An error of this kind. The message ends up in logs, so keep keys and prompts out of it.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(ErrorDetails {
            kind,
            message: message.into(),
            status: None,
            retry_after: None,
            usage: Usage::default(),
            #[cfg(feature = "limits")]
            should_retry: None,
            has_other_cause: false,
            source: None,
        }))
    }

    /// Adds the HTTP status.
    #[must_use]
    pub fn with_status(mut self, status: u16) -> Self {
        self.0.status = Some(status);
        self
    }

    /// Adds how long the vendor asked to wait.
    #[must_use]
    pub fn with_retry_after(mut self, wait: Duration) -> Self {
        self.0.retry_after = Some(wait);
        self
    }

    /// Sets what the call was billed before it failed, as when a stream breaks off.
    #[must_use]
    pub fn with_usage(mut self, usage: Usage) -> Self {
        self.0.usage = Usage {
            requests: 0,
            ..usage
        };
        self
    }

    #[cfg(feature = "providers")]
    pub(crate) fn with_should_retry(mut self, should_retry: Option<bool>) -> Self {
        self.0.should_retry = should_retry;
        self
    }

    /// Notes that the vendor blamed something other than the format, such as the temperature.
    #[cfg(feature = "providers")]
    pub(crate) fn with_other_cause(mut self) -> Self {
        self.0.has_other_cause = true;
        self
    }

    /// Adds the underlying error. The message should not repeat it.
    #[must_use]
    pub fn with_source(self, source: impl Error + Send + Sync + 'static) -> Self {
        self.with_boxed_source(Box::new(source))
    }

    pub(crate) fn with_boxed_source(mut self, source: Box<dyn Error + Send + Sync>) -> Self {
        self.0.source = Some(source.into());
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The message, without the HTTP status.
    pub(crate) fn message(&self) -> &str {
        &self.0.message
    }

    pub(crate) fn with_message(mut self, message: String) -> Self {
        self.0.message = message;
        self
    }

    /// The HTTP status, if there was one.
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// How long the vendor asked to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// What the call is known to have been billed. Its `requests` is 0, since there was no reply.
    pub fn usage(&self) -> Usage {
        self.0.usage
    }

    /// Whether sending the same request again may help.
    #[cfg(feature = "limits")]
    pub(crate) fn should_retry(&self) -> bool {
        let kind = self.kind();
        match self.0.should_retry {
            // No header makes a wrong key or an empty account worth another try.
            Some(true) => kind.is_retryable() || kind == ErrorKind::BadRequest,
            Some(false) => false,
            None => kind.is_retryable(),
        }
    }

    /// Whether this is a 400 or a 422 that names no cause, so that another way of asking may work.
    pub(crate) fn may_be_the_format(&self) -> bool {
        self.kind() == ErrorKind::BadRequest
            && matches!(self.status(), Some(400 | 422))
            && !self.0.has_other_cause
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        if let Some(status) = self.0.status {
            write!(f, " (HTTP {status})")?;
        }
        Ok(())
    }
}

impl fmt::Debug for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut debug = f.debug_struct("ModelError");
        debug
            .field("code", &self.kind().code())
            .field("message", &self.to_string());
        if let Some(source) = self.source() {
            debug.field("source", &source);
        }
        debug.finish_non_exhaustive()
    }
}

impl Error for ModelError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}
