//! How tools and validators say no.

use std::any::TypeId;
use std::borrow::Cow;
use std::error::Error;
use std::fmt;

use crate::json::{Path, pointer};
use crate::schema::Problems;

pub(super) type BoxError = Box<dyn Error + Send + Sync>;

/// Tells the model what to do differently, so that it can try again.
///
/// Collect several to tell it of all at once, which saves an attempt for each.
///
/// ```
/// use formwork::{Rejection, Retry};
///
/// let problems = [Retry::at("/total", "The lines add up to 90"), Retry::at("/lines/0/sku", "Unknown")];
/// let rejection = Rejection::from(Retry::from_iter(problems));
/// assert_eq!(rejection.hint(), Some("total: The lines add up to 90; lines[0].sku: Unknown"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Retry(Vec<(Path, String)>);

impl Retry {
    /// The model is sent this hint as it is.
    pub fn new(hint: impl Into<String>) -> Self {
        Self(vec![(Path::default(), hint.into())])
    }

    /// A hint about one part of the value, whose place is a JSON Pointer such as `/lines/0/price`.
    pub fn at(pointer: &str, hint: impl Into<String>) -> Self {
        Self(vec![(pointer::to_path(pointer), hint.into())])
    }

    /// Adds another hint.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }
}

impl FromIterator<Self> for Retry {
    fn from_iter<I: IntoIterator<Item = Self>>(retries: I) -> Self {
        Self(retries.into_iter().flat_map(|retry| retry.0).collect())
    }
}

/// Why a tool or a validator failed.
///
/// One made from a [`Retry`] or from a string goes back to the model. One made from any error, as
/// by `?`, ends the run, and is the [`source`](Error::source) of its error.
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
pub struct Rejection(pub(super) Reason);

#[derive(Debug)]
pub(super) enum Reason {
    Retry { hint: String, problems: Problems },
    Error(BoxError),
}

impl Rejection {
    /// What the model is told, if this goes back to it.
    pub fn hint(&self) -> Option<&str> {
        match &self.0 {
            Reason::Retry { hint, .. } => Some(hint),
            Reason::Error(_) => None,
        }
    }
}

impl From<Retry> for Rejection {
    fn from(mut retry: Retry) -> Self {
        if retry.0.is_empty() {
            retry = Retry::new(super::wording::NO_HINT);
        }
        let problems = Problems::hints(retry.0);
        Self(Reason::Retry {
            hint: problems.to_string(),
            problems,
        })
    }
}

impl<E: Into<BoxError> + 'static> From<E> for Rejection {
    fn from(error: E) -> Self {
        // `Err("Use a date.".into())` is meant as a hint. No bound can leave strings out while it
        // lets `anyhow::Error` in, so they are told apart here.
        let strings = [
            TypeId::of::<&str>(),
            TypeId::of::<String>(),
            TypeId::of::<Cow<'_, str>>(),
        ];
        if strings.contains(&TypeId::of::<E>()) {
            return Retry::new(error.into().to_string()).into();
        }
        Self(Reason::Error(error.into()))
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Reason::Retry { hint, .. } => f.write_str(hint),
            Reason::Error(error) => error.fmt(f),
        }
    }
}
