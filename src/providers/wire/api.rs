//! What each API is, apart from its requests and replies.

use super::body::Body;
use super::{Call, Reader, chat, gemini, messages, ollama, responses};
use crate::providers::{Api, Auth};
use crate::schema::Dialect;

impl Api {
    pub(in crate::providers) fn auth(self) -> Auth {
        match self {
            Self::Chat | Self::Responses | Self::Ollama => Auth::Bearer,
            Self::Messages => Auth::Header("x-api-key".into()),
            Self::Gemini => Auth::Header("x-goog-api-key".into()),
        }
    }

    pub(in crate::providers) fn dialect(self) -> Dialect {
        match self {
            Self::Chat | Self::Responses => Dialect::OpenAiCompatible,
            Self::Messages => Dialect::Anthropic,
            Self::Gemini => Dialect::Gemini,
            Self::Ollama => Dialect::LlamaCpp,
        }
    }

    /// The name in a stored turn's origin, which must never change.
    pub(super) fn stored_name(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Responses => "responses",
            Self::Messages => "messages",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
        }
    }

    pub(super) fn write(self, call: &Call, body: &mut Body) -> serde_json::Result<()> {
        match self {
            Self::Chat => chat::write(call, body),
            Self::Responses => responses::write(call, body),
            Self::Messages => messages::write(call, body),
            Self::Gemini => gemini::write(call, body),
            Self::Ollama => ollama::write(call, body),
        }
    }

    pub(in crate::providers) fn reader(self, call: &Call) -> Box<dyn Reader> {
        match self {
            Self::Chat => Box::<chat::ChatReader>::default(),
            Self::Responses => Box::<responses::ResponsesReader>::default(),
            Self::Messages => Box::new(messages::MessagesReader::new(call)),
            Self::Gemini => Box::<gemini::GeminiReader>::default(),
            Self::Ollama => Box::new(ollama::OllamaReader),
        }
    }
}
