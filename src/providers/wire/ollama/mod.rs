//! Ollama's own `/api/chat`.

mod reply;
mod request;

pub(super) use reply::OllamaReader;
pub(super) use request::write;
