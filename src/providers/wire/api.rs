//! What each API is, apart from its requests and replies.

use reqwest::Url;

use super::body::Body;
use super::{Call, Reader, chat, gemini, messages, responses};
use crate::providers::{Api, Auth};
use crate::schema::Dialect;

impl Api {
    pub(in crate::providers) fn auth(self) -> Auth {
        match self {
            Self::Chat | Self::Responses => Auth::Bearer,
            Self::Messages => Auth::Header("x-api-key".into()),
            Self::Gemini => Auth::Header("x-goog-api-key".into()),
        }
    }

    pub(in crate::providers) fn dialect(self) -> Dialect {
        match self {
            Self::Chat | Self::Responses => Dialect::OpenAiCompatible,
            Self::Messages => Dialect::Anthropic,
            Self::Gemini => Dialect::Gemini,
        }
    }

    pub(in crate::providers) fn headers(self) -> &'static [(&'static str, &'static str)] {
        match self {
            // Later versions refuse a temperature on every model.
            Self::Messages => &[("anthropic-version", "2023-06-01")],
            Self::Chat | Self::Responses | Self::Gemini => &[],
        }
    }

    /// Anthropic's and Google's own SDKs take a base URL without the version, so both forms are in use.
    pub(in crate::providers) fn url(self, base: &Url, model: &str, stream: bool) -> Url {
        let path = base.path().trim_end_matches('/');
        let mut url = base.clone();
        url.set_path(path);
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty();
            match self {
                Self::Chat => segments.extend(["chat", "completions"]),
                Self::Responses => segments.push("responses"),
                Self::Messages => segments
                    .extend((!path.ends_with("/v1")).then_some("v1"))
                    .push("messages"),
                Self::Gemini => {
                    let model = model.strip_prefix("models/").unwrap_or(model);
                    let method = if stream {
                        "streamGenerateContent"
                    } else {
                        "generateContent"
                    };
                    segments.extend(path.is_empty().then_some("v1beta"));
                    segments.push("models").push(&format!("{model}:{method}"))
                }
            };
        }
        if self == Self::Gemini && stream {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        url
    }

    /// The name in a stored turn's origin, which must never change.
    pub(super) fn stored_name(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Responses => "responses",
            Self::Messages => "messages",
            Self::Gemini => "gemini",
        }
    }

    pub(super) fn write(self, call: &Call, body: &mut Body) -> serde_json::Result<()> {
        match self {
            Self::Chat => chat::write(call, body),
            Self::Responses => responses::write(call, body),
            Self::Messages => messages::write(call, body),
            Self::Gemini => gemini::write(call, body),
        }
    }

    pub(in crate::providers) fn reader(self, call: &Call) -> Box<dyn Reader> {
        match self {
            Self::Chat => Box::<chat::ChatReader>::default(),
            Self::Responses => Box::<responses::ResponsesReader>::default(),
            Self::Messages => Box::new(messages::MessagesReader::new(call)),
            Self::Gemini => Box::<gemini::GeminiReader>::default(),
        }
    }
}
