//! The URLs that a model's requests go to.

use reqwest::Url;

use super::cloud::{ANTHROPIC_VERSION, Cloud};
use super::wire::Target;
use super::{Api, Preset, misconfigured};
use crate::model::ModelError;

/// Reads a base URL. `source` says where it came from, since its text may hold credentials.
pub fn parse(text: &str, source: &str) -> Result<Url, ModelError> {
    let mistake = misconfigured(format!(
        "{source} must be a URL that starts with http:// or https://"
    ));
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) => Err(mistake),
        Err(cause) => Err(mistake.with_source(cause)),
    }
}

/// Where a call of the model goes.
pub fn chat(target: &Target, base: &Url, stream: bool) -> Url {
    let is_vertex = target.preset.cloud == Some(Cloud::Vertex);
    let mut url = base.clone();
    // Anthropic's and Google's own SDKs take a base URL without the version, so both forms are in use.
    match target.preset.api {
        Api::Chat => append(&mut url, &["chat", "completions"]),
        Api::Responses => append(&mut url, &["responses"]),
        Api::Ollama => return ollama(base, "chat"),
        Api::Messages if is_vertex => {
            let method = if stream {
                "streamRawPredict"
            } else {
                "rawPredict"
            };
            let call = format!("{}:{method}", target.model);
            append(&mut url, &["publishers", "anthropic", "models", &call]);
        }
        Api::Messages if segments(base).ends_with(&["v1"]) => append(&mut url, &["messages"]),
        Api::Messages => append(&mut url, &["v1", "messages"]),
        Api::Gemini => {
            if is_vertex {
                append(&mut url, &["publishers", "google"]);
            } else if segments(base).is_empty() {
                append(&mut url, &["v1beta"]);
            }
            let model = target
                .model
                .strip_prefix("models/")
                .unwrap_or(&target.model);
            let method = if stream {
                "streamGenerateContent"
            } else {
                "generateContent"
            };
            append(&mut url, &["models", &format!("{model}:{method}")]);
            if stream {
                url.query_pairs_mut().append_pair("alt", "sse");
            }
        }
    }
    url
}

/// One of Ollama's own endpoints. The base may end in `/v1`, as that of its compatible API does.
pub fn ollama(base: &Url, endpoint: &str) -> Url {
    let mut url = base.clone();
    let path = base.path().trim_end_matches('/');
    url.set_path(
        path.strip_suffix("/v1")
            .or(path.strip_suffix("/api"))
            .unwrap_or(path),
    );
    append(&mut url, &["api", endpoint]);
    url
}

/// The value of the header `anthropic-version`, where one is sent.
pub fn anthropic_version(preset: &Preset) -> Option<&'static str> {
    match (preset.api, preset.cloud) {
        // Later versions refuse a temperature on every model.
        (Api::Messages, None) => Some("2023-06-01"),
        (Api::Messages, Some(Cloud::Bedrock)) => Some(ANTHROPIC_VERSION),
        _ => None,
    }
}

/// The segments of the path that are not empty.
pub fn segments(url: &Url) -> Vec<&str> {
    url.path()
        .split('/')
        .filter(|segment| !segment.is_empty())
        .collect()
}

/// Adds segments to the path. They are escaped, so that a model's name stays one segment.
pub fn append(url: &mut Url, segments: &[&str]) {
    let path = url.path().trim_end_matches('/').to_owned();
    url.set_path(&path);
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
}

/// Whether a segment is like `v1` or `v1beta1`.
pub fn is_version(segment: &str) -> bool {
    matches!(segment.as_bytes(), [b'v', b'0'..=b'9', rest @ ..] if rest.len() <= 6)
}
