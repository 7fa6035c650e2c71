//! The HTTP layer that every adapter shares: sending, limits, retries and secrets.

mod endpoint;
mod incoming;
mod retry;
mod secrets;

pub(super) use endpoint::{Endpoint, Options};
pub(super) use incoming::{Event, Events, Incoming, broken_off};
pub(super) use retry::{Hints, Retries, seconds};
pub(super) use secrets::Secrets;
