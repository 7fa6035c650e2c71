//! How tools and validators say no.

use std::error::Error;
use std::fmt;

pub(super) type BoxError = Box<dyn Error + Send + Sync>;

/// Tells the model what to do differently, so that it can try again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Retry(String);

impl Retry {
    /// The model is sent this hint as it is.
    pub fn new(hint: impl Into<String>) -> Self {
        Self(hint.into())
    }
}

/// Why a tool or a validator failed.
///
/// One made from a [`Retry`] goes back to the model. One made from any error, as by `?`, ends the
/// run, and is the [`source`](Error::source) of its error.
///
/// ```
/// use formwork::{Rejection, Retry};
///
/// fn port(text: &str) -> Result<u16, Rejection> {
///     match text.parse()? {
///         0 => Err(Retry::new("Port 0 is reserved.").into()),
///         port => Ok(port),
///     }
/// }
///
/// assert_eq!(port("0").unwrap_err().hint(), Some("Port 0 is reserved."));
/// assert_eq!(port("none").unwrap_err().hint(), None);
/// ```
#[derive(Debug)]
pub struct Rejection(Result<Retry, BoxError>);

impl Rejection {
    /// What the model is told, if this was made from a [`Retry`].
    pub fn hint(&self) -> Option<&str> {
        self.0.as_ref().ok().map(|retry| retry.0.as_str())
    }

    pub(super) fn into_hint(self) -> Result<String, BoxError> {
        self.0.map(|retry| retry.0)
    }
}

impl From<Retry> for Rejection {
    fn from(retry: Retry) -> Self {
        Self(Ok(retry))
    }
}

impl<E: Into<BoxError>> From<E> for Rejection {
    fn from(error: E) -> Self {
        Self(Err(error.into()))
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Ok(retry) => f.write_str(&retry.0),
            Err(error) => error.fmt(f),
        }
    }
}
