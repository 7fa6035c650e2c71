//! Ollama's own `/api/chat`.

mod grammar;
mod reply;
mod request;
mod tools;

pub(super) use reply::OllamaReader;
pub(super) use request::write;
