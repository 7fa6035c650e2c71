//! The limit on how long a server may stay silent.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::time::{Instant, Sleep, sleep};

use crate::model::{ErrorKind, ModelError};

/// One timer for a whole request and its response.
///
/// A stream has an event for every token. Moving one timer later costs far less than registering a
/// new one for each, as `tokio::time::timeout` would.
pub(super) struct IdleTimer {
    limit: Duration,
    sleep: Pin<Box<Sleep>>,
    is_running: bool,
}

impl IdleTimer {
    pub fn start(limit: Duration) -> Self {
        /// Adding `Duration::MAX` to the present time would overflow.
        const TEN_YEARS: Duration = Duration::from_hours(10 * 365 * 24);

        let limit = limit.min(TEN_YEARS);
        Self {
            limit,
            sleep: Box::pin(sleep(limit)),
            is_running: true,
        }
    }

    /// Stops the timer, because the server has said something.
    ///
    /// It starts again only when we next have to wait, so a slow consumer cannot cause a timeout.
    pub fn note_activity(&mut self) {
        self.is_running = false;
    }

    /// Waits for the limit to pass. Call it whenever the server has nothing to read.
    pub fn poll_expired(&mut self, context: &mut Context<'_>) -> Poll<ModelError> {
        if !self.is_running {
            self.is_running = true;
            self.sleep.as_mut().reset(Instant::now() + self.limit);
        }
        ready!(self.sleep.as_mut().poll(context));
        let message = format!("the server was silent for {:?}", self.limit);
        Poll::Ready(ModelError::new(ErrorKind::Timeout, message))
    }
}
