//! The URLs that a model's requests go to.

use reqwest::Url;

use super::Api;
use super::cloud::Cloud;
use super::urls::{append, segments};
use super::wire::TargetModel;

/// Where a call of the model goes.
pub fn chat(target: &TargetModel, base: &Url, stream: bool) -> Url {
    let is_vertex = target.preset.cloud == Some(Cloud::Vertex);
    let mut url = base.clone();
    // Anthropic's and Google's own SDKs take a base URL without the version, so both forms are in
    // use.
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
    let root = path.strip_suffix("/v1").or(path.strip_suffix("/api"));
    url.set_path(root.unwrap_or(path));
    append(&mut url, &["api", endpoint]);
    url
}
