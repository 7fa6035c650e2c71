//! Reading URLs and adding to their paths.

use reqwest::Url;

use super::misconfigured;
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
