//! How all calls of a model give way after a 429.
//!
//! They wait out the time that the vendor named. Then they leave one by one, a little below the
//! pace at which it had been accepting them. The pace rises, gently at first, until the slowdown is
//! over.

use std::time::Duration;

use tokio::time::Instant;

/// The longest wait that a vendor may ask for. A longer one is the caller's to decide on.
pub(super) const LONGEST_WAIT: Duration = Duration::from_mins(1);
/// The wait after a 429 that names none. No vendor counts over a shorter time.
const DEFAULT_WAIT: Duration = Duration::from_secs(1);
/// The share of the accepted pace at which calls resume.
const MARGIN: f64 = 0.9;
/// The interval between calls when the vendor has accepted none, so that its pace is unknown.
const FALLBACK_INTERVAL: Duration = Duration::from_millis(50);
const LONGEST_INTERVAL: Duration = Duration::from_secs(1);
/// After this long the pace has doubled. After twice as long it is 256 times as high.
const DOUBLING_TIME: Duration = Duration::from_secs(6);
const LONGEST_SLOWDOWN: Duration = Duration::from_secs(15);
/// A few refusals lower the pace no more often than this, or stray ones would bring it to a halt.
const SHORTEST_PERIOD: Duration = Duration::from_secs(4);
/// Timers wake late, so calls may catch up on this much.
const SLACK: Duration = Duration::from_millis(10);

#[derive(Debug)]
pub struct Slowdown {
    /// No call leaves before this.
    next_call: Instant,
    /// The time between calls at the start of the period, if they are being paced.
    interval: Option<Duration>,
    period: Period,
}

/// A stretch of time over which the vendor's pace is measured.
#[derive(Debug)]
struct Period {
    start: Instant,
    sent: u32,
    refused: u32,
    /// The time within which the vendor would accept no more than it did.
    length: Duration,
}

impl Period {
    fn starting(start: Instant) -> Self {
        Self {
            start,
            sent: 0,
            refused: 0,
            length: Duration::ZERO,
        }
    }

    fn accepted_interval(&self) -> Duration {
        match self
            .length
            .checked_div(self.sent.saturating_sub(self.refused))
        {
            Some(interval) => interval.div_f64(MARGIN).min(LONGEST_INTERVAL),
            None => FALLBACK_INTERVAL,
        }
    }
}

impl Slowdown {
    pub fn new(now: Instant) -> Self {
        Self {
            next_call: now,
            interval: None,
            period: Period::starting(now),
        }
    }

    /// When the next call may leave.
    pub fn next_call(&self) -> Instant {
        self.next_call
    }

    /// Whether calls are being held back or paced.
    pub fn is_in_force(&self, now: Instant) -> bool {
        self.next_call > now || self.interval.is_some() || self.period.refused > 0
    }

    /// Notes that a call leaves now.
    pub fn note_call(&mut self, now: Instant) {
        let age = now - self.period.start;
        if self.should_measure(age) {
            self.interval = Some(self.period.accepted_interval());
            self.period = Period::starting(now);
        } else if age > LONGEST_SLOWDOWN {
            self.interval = None;
            self.period = Period::starting(now);
        }
        if self.period.sent == 0 {
            self.period.start = now;
        }
        self.period.sent = self.period.sent.saturating_add(1);

        if let Some(interval) = self.interval {
            let doublings = (now - self.period.start)
                .div_duration_f64(DOUBLING_TIME)
                .powi(3);
            let on_time = self.next_call.max(now.checked_sub(SLACK).unwrap_or(now));
            self.next_call = on_time + interval.div_f64(doublings.exp2());
        }
    }

    /// Whether the refusals in this period call for a new, slower pace.
    fn should_measure(&self, age: Duration) -> bool {
        let Period { sent, refused, .. } = self.period;
        // A refusal from long ago says nothing about the vendor's pace now.
        let is_recent = age.saturating_sub(self.period.length) <= LONGEST_SLOWDOWN;
        let are_many = refused > 1 && refused > sent / 5;
        refused > 0 && is_recent && (self.interval.is_none() || are_many || age >= SHORTEST_PERIOD)
    }

    /// Notes a 429 for the call that left at `sent`, and the wait that the vendor named.
    pub fn note_refusal(&mut self, sent: Instant, now: Instant, wait: Option<Duration>) {
        let wait = match wait {
            Some(wait) if wait > LONGEST_WAIT => Duration::ZERO,
            Some(wait) => wait,
            None => DEFAULT_WAIT,
        };
        if now + wait > self.next_call {
            // Other processes were told the same time.
            self.next_call = now + wait.mul_f64(1.0 + fastrand::f64() / 10.0);
        }
        let period = &mut self.period;
        if sent >= period.start {
            period.refused = period.refused.saturating_add(1);
            period.length = period.length.max(now - period.start).max(wait);
        }
    }
}
