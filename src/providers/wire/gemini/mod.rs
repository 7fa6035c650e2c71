//! Google's `generateContent` API.

mod reply;
mod request;

pub(super) use reply::GeminiReader;
pub(super) use request::write;
