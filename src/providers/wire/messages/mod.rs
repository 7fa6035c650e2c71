//! Anthropic's Messages API.

mod reply;
mod request;
mod usage;

pub(super) use reply::MessagesReader;
pub(super) use request::write;
