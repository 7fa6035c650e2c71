//! Keeping credentials out of what a server says back.

use std::cmp::Reverse;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::HeaderMap;

use crate::providers::urls::is_version;

/// Whatever a request carries that may be a credential, longest first.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Anything shorter is a placeholder, and redacting it would garble messages.
    const MIN_LENGTH: usize = 4;

    pub(super) fn of_request(base: &Url, headers: &HeaderMap) -> Self {
        let mut secrets = Self::default();
        for value in headers.values().filter(|value| value.is_sensitive()) {
            let value = String::from_utf8_lossy(value.as_bytes());
            secrets.add(&value);
            if let Some((_scheme, token)) = value.split_once(' ') {
                secrets.add(token);
            }
        }
        secrets.add_url(base);
        for segment in base
            .path()
            .split('/')
            .filter(|segment| !is_plain_name(segment))
        {
            secrets.add_encoded(segment);
        }
        secrets
    }

    pub fn add(&mut self, secret: &str) {
        if secret.len() >= Self::MIN_LENGTH {
            self.0.push(secret.to_owned());
            // One secret may be a part of another.
            self.0.sort_by_key(|secret| Reverse(secret.len()));
        }
    }

    /// Adds a URL's user name, password and query values, such as the signature of a link.
    pub fn add_url(&mut self, url: &Url) {
        self.add_encoded(url.username());
        self.add_encoded(url.password().unwrap_or_default());
        for pair in url.query().unwrap_or_default().split('&') {
            self.add_encoded(pair.split_once('=').map_or(pair, |(_name, value)| value));
        }
    }

    fn add_encoded(&mut self, encoded: &str) {
        self.add(encoded);
        self.add(&percent_decode_str(encoded).decode_utf8_lossy());
    }

    /// The start of the text, fit for a log: each secret is redacted, however it is escaped.
    pub fn redact(&self, mut text: &str) -> String {
        const MAX_CHARACTERS: usize = 1000;

        let mut redacted = String::new();
        for _ in 0..MAX_CHARACTERS {
            if let Some(rest) = self.0.iter().find_map(|secret| strip_secret(text, secret)) {
                redacted.push_str("[redacted]");
                text = rest;
            } else if let Some(character) = text.chars().next() {
                redacted.push(character);
                text = &text[character.len_utf8()..];
            } else {
                break;
            }
        }
        redacted
    }
}

/// Whether a segment of a path is a short word or a version, such as `openai` or `v1beta1`.
/// Gateways take a token as a segment, as in `/4f9a-77c1/v1`.
fn is_plain_name(segment: &str) -> bool {
    let is_word = segment.len() <= 11 && segment.bytes().all(|byte| byte.is_ascii_lowercase());
    is_word || is_version(segment)
}

/// What follows the secret, if the text begins with it.
fn strip_secret<'t>(mut text: &'t str, secret: &str) -> Option<&'t str> {
    for character in secret.chars() {
        text = match text.strip_prefix(character) {
            Some(rest) => rest,
            // A form decoder reads the `+` of a base64 key as a space.
            None if character == '+' && text.starts_with(' ') => &text[1..],
            None => strip_escaped(text, character)?,
        };
    }
    Some(text)
}

/// What follows the character, if the text begins with it as `\/`, `\u002f`, `%2F` or `%252F` spell
/// `/`.
fn strip_escaped(text: &str, character: char) -> Option<&str> {
    let (digits, length) = if text.starts_with('\\') {
        let unescaped = text.trim_start_matches('\\');
        if let Some(rest) = unescaped.strip_prefix(character) {
            return Some(rest);
        }
        (unescaped.strip_prefix('u')?, 4)
    } else {
        (text.strip_prefix("%25").or(text.strip_prefix('%'))?, 2)
    };
    let (code, rest) = digits.split_at_checked(length)?;
    (u32::from_str_radix(code, 16) == Ok(character.into())).then_some(rest)
}
