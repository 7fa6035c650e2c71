//! What a response's headers say about trying again.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

#[derive(Clone, Copy, Default)]
pub struct RetryHints {
    pub should_retry: Option<bool>,
    pub wait: Option<Duration>,
}

impl RetryHints {
    pub(super) fn of(headers: &HeaderMap) -> Self {
        let milliseconds = header(headers, "retry-after-ms").and_then(seconds);
        let wait = match (milliseconds, header(headers, "retry-after")) {
            (Some(milliseconds), _) => Some(milliseconds / 1000),
            (None, Some(text)) => seconds(text).or_else(|| time_until(text)),
            (None, None) => None,
        };
        let should_retry = header(headers, "x-should-retry").and_then(|text| text.parse().ok());
        Self { should_retry, wait }
    }
}

fn header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

fn time_until(date: &str) -> Option<Duration> {
    let then = httpdate::parse_http_date(date).ok()?;
    Some(then.duration_since(SystemTime::now()).unwrap_or_default())
}

/// A number of seconds, which may be fractional or absurdly large.
pub fn seconds(text: &str) -> Option<Duration> {
    let seconds = text
        .trim()
        .parse()
        .ok()
        .filter(|seconds: &f64| *seconds >= 0.0)?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}
