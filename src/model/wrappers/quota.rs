//! An allowance of requests or tokens a minute.

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use governor::RateLimiter;
use governor::clock::Clock;
use governor::middleware::NoOpMiddleware;
use governor::state::{InMemoryState, NotKeyed};

const MINUTE: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub struct Quota {
    limiter: RateLimiter<NotKeyed, InMemoryState, TokioClock, NoOpMiddleware<Instant>>,
    burst: NonZeroU32,
}

impl Quota {
    /// Requests are spread evenly, since vendors enforce a minute's limit second by second.
    ///
    /// A burst of 2% of a second's share makes up for timers that wake late. The pace is 97% of
    /// the limit, so that no second holds more than its share, burst and all.
    pub fn of_requests(per_minute: u32) -> Self {
        let interval = (MINUTE / per_minute.max(1)).div_f64(0.97);
        Self::new(interval, per_minute / 60 / 50)
    }

    /// A whole minute's tokens may go at once, since one prompt can need most of them.
    pub fn of_tokens(per_minute: u32) -> Self {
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
    pub fn burst(&self) -> u32 {
        self.burst.get()
    }

    /// Waits until this much is there, but for no more than a burst, and takes it.
    pub async fn take(&self, amount: u32) {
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
