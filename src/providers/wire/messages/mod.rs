//! Anthropic's Messages API.

mod reply;
mod request;

pub(super) use reply::MessagesReader;
pub(super) use request::write;
