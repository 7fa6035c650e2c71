//! The HTTP layer that every adapter shares: connections, credentials, limits and secrets.

mod clients;
mod endpoint;
mod events;
mod hints;
mod incoming;
mod secrets;

pub(super) use endpoint::{Endpoint, Options, Received};
pub(super) use events::{Event, Events};
pub(super) use hints::{Hints, seconds};
pub(super) use incoming::{Incoming, broken_off};
pub(super) use secrets::Secrets;
#[cfg(feature = "job")]
pub(super) use {endpoint::Outgoing, incoming::Reading};
