//! Keeping credentials out of what a server says back.

use std::cmp::Reverse;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::HeaderMap;

/// Whatever a request carries that may be a credential.
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Anything shorter is a placeholder, and striking it out would garble messages.
    const SHORTEST: usize = 4;

    pub(super) fn among(url: &Url, headers: &HeaderMap) -> Self {
        let mut secrets = Vec::new();
        for value in headers.values().filter(|value| value.is_sensitive()) {
            let value = String::from_utf8_lossy(value.as_bytes());
            secrets.extend(
                value
                    .split_once(' ')
                    .map(|(_scheme, token)| token.to_owned()),
            );
            secrets.push(value.into_owned());
        }
        let query = url
            .query()
            .unwrap_or_default()
            .split('&')
            .filter_map(|pair| Some(pair.split_once('=')?.1));
        for encoded in query.chain([url.username()]).chain(url.password()) {
            secrets.extend([
                encoded.to_owned(),
                percent_decode_str(encoded).decode_utf8_lossy().into_owned(),
            ]);
        }
        secrets.retain(|secret| secret.len() >= Self::SHORTEST);
        // One secret may be a part of another.
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self(secrets)
    }

    pub fn scrub(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| {
            text.replace(secret, "[redacted]")
        })
    }
}
