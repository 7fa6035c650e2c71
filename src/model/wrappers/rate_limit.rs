//! Limits on the requests and tokens of a minute, which all calls of a model share.

use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep_until};

#[cfg(feature = "quotas")]
use super::quota::Quotas;
use super::slowdown::Slowdown;
use crate::model::{ChatModel, Chunk, ErrorKind, ModelError, Reply, ReplyStream, Request};

/// Gives a model of your own the rate limits that a `Provider` has.
///
/// Calls wait their turn, in order. With or without limits, a call that fails with `RATE_LIMITED`
/// slows all the others. Put it inside [`Retrying`](super::Retrying), so that retries count too.
///
/// ```
/// use formwork::model::{RateLimit, Retrying};
/// use formwork::{Agent, MockModel};
///
/// # let own = MockModel::new();
/// let limited = RateLimit::new(own).requests_per_minute(500).tokens_per_minute(200_000);
/// let agent = Agent::new(Retrying::new(limited, 2));
/// ```
#[derive(Debug)]
pub struct RateLimit<M> {
    model: M,
    #[cfg(feature = "quotas")]
    quotas: Quotas,
    /// Held by the call that is next. The others wait for it in order, so that no crowd wakes at
    /// once.
    queue: tokio::sync::Mutex<()>,
    slowdown: Mutex<Slowdown>,
}

/// A call that has been let through.
#[derive(Clone, Copy)]
struct Permit {
    time: Instant,
    #[cfg(feature = "quotas")]
    estimated_tokens: i64,
}

impl<M: ChatModel> RateLimit<M> {
    /// Sets no limits yet.
    pub fn new(model: M) -> Self {
        Self {
            model,
            #[cfg(feature = "quotas")]
            quotas: Quotas::default(),
            queue: tokio::sync::Mutex::new(()),
            slowdown: Mutex::new(Slowdown::new(Instant::now())),
        }
    }

    /// Spreads calls evenly, at no more than this many a minute, and always at least one.
    #[cfg(feature = "quotas")]
    #[must_use]
    pub fn requests_per_minute(mut self, requests: u32) -> Self {
        self.quotas.limit_requests(requests);
        self
    }

    /// Allows this many input and output tokens a minute, and always at least one.
    ///
    /// A call is charged an estimate as it leaves, which its usage then corrects.
    #[cfg(feature = "quotas")]
    #[must_use]
    pub fn tokens_per_minute(mut self, tokens: u32) -> Self {
        self.quotas.limit_tokens(tokens);
        self
    }

    async fn acquire(&self, request: &Request) -> Permit {
        match self.acquire_at_once() {
            Some(permit) => permit,
            None => self.wait_in_queue(request).await,
        }
    }

    /// Most models have no quota and meet no 429. Their calls need not queue.
    fn acquire_at_once(&self) -> Option<Permit> {
        #[cfg(feature = "quotas")]
        if !self.quotas.is_empty() {
            return None;
        }
        let time = Instant::now();
        let mut slowdown = self.slowdown();
        if slowdown.is_in_force(time) {
            return None;
        }
        slowdown.note_call(time);
        Some(Permit {
            time,
            #[cfg(feature = "quotas")]
            estimated_tokens: 0,
        })
    }

    #[cfg_attr(not(feature = "quotas"), allow(unused_variables))]
    async fn wait_in_queue(&self, request: &Request) -> Permit {
        let _turn = self.queue.lock().await;
        #[cfg(feature = "quotas")]
        let estimated_tokens = self.quotas.take_tokens(request).await;
        self.wait_out_slowdown().await;
        #[cfg(feature = "quotas")]
        {
            self.quotas.take_request().await;
            // A 429 may have come meanwhile.
            self.wait_out_slowdown().await;
        }
        let time = Instant::now();
        self.slowdown().note_call(time);
        Permit {
            time,
            #[cfg(feature = "quotas")]
            estimated_tokens,
        }
    }

    async fn wait_out_slowdown(&self) {
        loop {
            let next_call = self.slowdown().next_call();
            if next_call <= Instant::now() {
                return;
            }
            sleep_until(next_call).await;
        }
    }

    fn note_outcome(&self, permit: Permit, outcome: Result<&Reply, &ModelError>) {
        #[cfg(feature = "quotas")]
        self.quotas
            .correct_estimate(permit.estimated_tokens, outcome);
        if let Err(error) = outcome
            && error.kind() == ErrorKind::RateLimited
        {
            self.slowdown()
                .note_refusal(permit.time, Instant::now(), error.retry_after());
        }
    }

    fn slowdown(&self) -> MutexGuard<'_, Slowdown> {
        self.slowdown.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl<M: ChatModel> ChatModel for RateLimit<M> {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        let permit = self.acquire(request).await;
        let outcome = self.model.chat(request).await;
        self.note_outcome(permit, outcome.as_ref());
        outcome
    }

    fn stream<'a>(&'a self, request: &'a Request) -> ReplyStream<'a> {
        let chunks = self.acquire(request).map(move |permit| {
            self.model
                .stream(request)
                .inspect(move |chunk| match chunk {
                    Ok(Chunk::Done(reply)) => self.note_outcome(permit, Ok(reply)),
                    Err(error) => self.note_outcome(permit, Err(error)),
                    Ok(_) => {}
                })
        });
        chunks.flatten_stream().boxed()
    }

    fn inner(&self) -> Option<&dyn ChatModel> {
        Some(&self.model)
    }
}
