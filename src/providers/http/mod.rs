//! The HTTP layer that every adapter shares: connections, credentials, limits and secrets.

mod body;
mod clients;
mod endpoint;
mod errors;
mod events;
mod hints;
mod idle;
mod incoming;
mod lines;
mod secrets;

pub(super) use endpoint::{Endpoint, HttpOptions, HttpResponse, Outgoing};
pub(super) use errors::{broken_off, not_text};
pub(super) use events::{Events, StreamEvent};
pub(super) use hints::{RetryHints, seconds};
#[cfg(feature = "job")]
pub(super) use incoming::ExpectedBody;
pub(super) use incoming::Incoming;
pub(super) use secrets::Secrets;
