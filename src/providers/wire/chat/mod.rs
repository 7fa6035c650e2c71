//! OpenAI's Chat Completions API, and the many servers that speak it.

mod calls;
mod reply;
mod request;

pub(super) use reply::ChatReader;
pub(super) use request::write;
