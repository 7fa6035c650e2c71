//! Whether to send a request again, and when.

use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use reqwest::header::HeaderMap;

use crate::model::ModelError;
use crate::providers::failure::Failure;

/// A longer wait is the caller's to decide on.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// The retries that one call has left.
pub struct Retries(ExponentialBackoff);

impl Retries {
    pub fn new(most: usize) -> Self {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(400))
            .with_max_delay(Duration::from_secs(8))
            .with_jitter()
            .with_max_times(most);
        Self(backoff.build())
    }

    /// How long to wait before the next attempt, or the error if there is to be none.
    pub fn pause_after(&mut self, failure: Failure) -> Result<Duration, ModelError> {
        let Failure {
            error, is_passing, ..
        } = failure;
        let backoff = self.0.next().filter(|_| is_passing);
        let pause = backoff.map(|backoff| error.retry_after().unwrap_or(backoff));
        let Some(pause) = pause.filter(|pause| *pause <= LONGEST_PAUSE) else {
            return Err(error);
        };
        tracing::debug!(error.type = error.kind().code(), ?pause, "sending the request again");
        Ok(pause)
    }
}

/// What a response's headers say about trying again.
#[derive(Clone, Copy, Default)]
pub struct Hints {
    pub should_retry: Option<bool>,
    pub wait: Option<Duration>,
}

impl Hints {
    pub(super) fn of(headers: &HeaderMap) -> Self {
        let header = |name| headers.get(name)?.to_str().ok();
        let until = |date| {
            let then = httpdate::parse_http_date(date).ok()?;
            Some(then.duration_since(SystemTime::now()).unwrap_or_default())
        };
        let precise = header("retry-after-ms")
            .and_then(seconds)
            .map(|thousandfold| thousandfold / 1000);
        Self {
            should_retry: header("x-should-retry").and_then(|text| text.parse().ok()),
            wait: precise.or_else(|| {
                header("retry-after").and_then(|text| seconds(text).or_else(|| until(text)))
            }),
        }
    }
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
