//! The allowances of requests and tokens a minute.

use std::num::NonZeroU32;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use governor::RateLimiter;
use governor::clock::Clock;
use governor::middleware::NoOpMiddleware;
use governor::state::{InMemoryState, NotKeyed};

use super::estimate::estimated_input_tokens;
use crate::model::{ModelError, Reply, Request};

const MINUTE: Duration = Duration::from_mins(1);

#[derive(Debug, Default)]
pub(super) struct Quotas {
    requests: Option<Quota>,
    tokens: Option<Quota>,
    /// The tokens that calls used beyond what was taken for them. It is negative if they used
    /// fewer.
    token_debt: Mutex<i64>,
}

impl Quotas {
    pub fn limit_requests(&mut self, per_minute: u32) {
        self.requests = Some(Quota::of_requests(per_minute));
    }

    pub fn limit_tokens(&mut self, per_minute: u32) {
        self.tokens = Some(Quota::of_tokens(per_minute));
    }

    pub fn is_empty(&self) -> bool {
        self.requests.is_none() && self.tokens.is_none()
    }

    pub async fn take_request(&self) {
        if let Some(requests) = &self.requests {
            requests.take(1).await;
        }
    }

    /// Takes an estimate of the request's tokens, plus what earlier calls owe. Returns the
    /// estimate.
    pub async fn take_tokens(&self, request: &Request) -> i64 {
        let Some(tokens) = &self.tokens else {
            return 0;
        };
        let burst = i64::from(tokens.burst());
        // A larger call could never leave. Later calls make up for what it really uses.
        let estimate = estimate_tokens(request).min(burst);
        let due = self.token_debt().saturating_add(estimate).clamp(0, burst);
        tokens.take(due as u32).await;
        // The debt changes only now, since the call may be dropped while it waits.
        self.add_token_debt(estimate - due);
        estimate
    }

    /// Charges later calls with the difference between a call's estimate and what it used.
    pub fn correct_estimate(&self, estimate: i64, outcome: Result<&Reply, &ModelError>) {
        let used = match outcome {
            // The estimate stands for a reply that reports no tokens.
            Ok(reply) if reply.usage.total_tokens() == 0 => return,
            Ok(reply) => reply.usage.total_tokens(),
            Err(error) => error.usage().total_tokens(),
        };
        self.add_token_debt(i64::try_from(used).unwrap_or(i64::MAX) - estimate);
    }

    fn add_token_debt(&self, change: i64) {
        /// One absurd report of usage must not stall the model for good.
        const MAX_MINUTES_OWED: i64 = 10;

        if let Some(tokens) = &self.tokens {
            let minute = i64::from(tokens.burst());
            let mut debt = self.token_debt();
            *debt = debt
                .saturating_add(change)
                .clamp(-minute, MAX_MINUTES_OWED * minute);
        }
    }

    fn token_debt(&self) -> MutexGuard<'_, i64> {
        self.token_debt
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

/// The input, and the most output that the request allows, as vendors count a call before it runs.
fn estimate_tokens(request: &Request) -> i64 {
    let output = request.max_tokens.unwrap_or_default();
    i64::try_from(estimated_input_tokens(request) + u64::from(output)).unwrap_or(i64::MAX)
}

#[derive(Debug)]
struct Quota {
    limiter: RateLimiter<NotKeyed, InMemoryState, TokioClock, NoOpMiddleware<Instant>>,
    burst: NonZeroU32,
}

impl Quota {
    /// Requests are spread evenly, since vendors enforce a minute's limit second by second.
    ///
    /// A burst of 2% of a second's share makes up for timers that wake late. The pace is 97% of
    /// the limit, so that no second holds more than its share, burst and all.
    fn of_requests(per_minute: u32) -> Self {
        let interval = (MINUTE / per_minute.max(1)).div_f64(0.97);
        Self::new(interval, per_minute / 60 / 50)
    }

    /// A whole minute's tokens may go at once, since one prompt can need most of them.
    fn of_tokens(per_minute: u32) -> Self {
        Self::new(MINUTE / per_minute.max(1), per_minute)
    }

    fn new(interval: Duration, burst: u32) -> Self {
        let burst = NonZeroU32::new(burst).unwrap_or(NonZeroU32::MIN);
        let quota = governor::Quota::with_period(interval)
            .expect("a minute has more nanoseconds than a u32 can count")
            .allow_burst(burst);
        Self {
            limiter: RateLimiter::direct_with_clock(quota, TokioClock),
            burst,
        }
    }

    /// The most that can be taken at once.
    fn burst(&self) -> u32 {
        self.burst.get()
    }

    /// Waits until this much is there, but for no more than a burst, and takes it.
    async fn take(&self, amount: u32) {
        let Some(amount) = NonZeroU32::new(amount.min(self.burst())) else {
            return;
        };
        while let Ok(Err(not_until)) = self.limiter.check_n(amount) {
            tokio::time::sleep_until(not_until.earliest_possible().into()).await;
        }
    }
}

/// The clock that we sleep by, which a test can pause.
#[derive(Debug)]
struct TokioClock;

impl Clock for TokioClock {
    type Instant = Instant;

    fn now(&self) -> Instant {
        tokio::time::Instant::now().into_std()
    }
}
