//! The wire APIs, and what a vendor that speaks one is assumed to want.

use crate::schema::Dialect;

/// A wire API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// OpenAI's Chat Completions, which most servers speak.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Messages,
    /// Google's `generateContent`.
    Gemini,
    /// Ollama's own `/api/chat`.
    Ollama,
}

impl Api {
    pub(super) fn auth(self) -> Auth {
        match self {
            Self::Chat | Self::Responses | Self::Ollama => Auth::Bearer,
            Self::Messages => Auth::Header("x-api-key".into()),
            Self::Gemini => Auth::Header("x-goog-api-key".into()),
        }
    }

    pub(super) fn dialect(self) -> Dialect {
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
}

/// How a key is sent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Auth {
    /// As `Authorization: Bearer KEY`.
    Bearer,
    /// As the value of the header with this name.
    Header(String),
}
