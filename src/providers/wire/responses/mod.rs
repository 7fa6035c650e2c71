//! OpenAI's Responses API, used without its server-side state.

mod output;
mod reply;
mod request;

pub(super) use reply::ResponsesReader;
pub(super) use request::write;
