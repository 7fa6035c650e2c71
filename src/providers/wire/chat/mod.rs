//! OpenAI's Chat Completions API, and the many servers that speak it.

mod calls;
mod completion;
mod reply;
mod request;
mod signed;
mod verbatim;

pub(super) use reply::ChatReader;
pub(super) use request::write;
