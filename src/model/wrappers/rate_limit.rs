//! Limits on the requests and tokens of a minute, which all calls of a model share.

use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep_until};

use super::quota::Quota;
use super::slowdown::Slowdown;
use crate::model::{ChatModel, Chunk, ErrorKind, Message, ModelError, Reply, ReplyStream, Request};

/// Gives a model of your own the rate limits that a `Provider` has.
///
/// Calls wait their turn, in order. With or without limits, a call that fails with `RATE_LIMITED` slows
/// all the others. Put it inside [`Retrying`](super::Retrying), so that retries count too.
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
    requests: Option<Quota>,
    tokens: Option<Quota>,
    /// Held by the call that is next. The others wait for it in order, so that no crowd wakes at once.
    queue: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    slowdown: Slowdown,
    /// The tokens that calls used beyond what was taken for them. It is negative if they used fewer.
    token_debt: i64,
}

/// A call that has been let through.
#[derive(Clone, Copy)]
struct Admission {
    time: Instant,
    estimated_tokens: i64,
}

impl<M: ChatModel> RateLimit<M> {
    /// Sets no limits yet.
    pub fn new(model: M) -> Self {
        let state = State {
            slowdown: Slowdown::new(Instant::now()),
            token_debt: 0,
        };
        Self {
            model,
            requests: None,
            tokens: None,
            queue: tokio::sync::Mutex::new(()),
            state: Mutex::new(state),
        }
    }

    /// Spreads calls evenly, at no more than this many a minute, and always at least one.
    #[must_use]
    pub fn requests_per_minute(mut self, requests: u32) -> Self {
        self.requests = Some(Quota::of_requests(requests));
        self
    }

    /// Allows this many input and output tokens a minute, and always at least one.
    ///
    /// A call is charged an estimate as it leaves, which its usage then corrects.
    #[must_use]
    pub fn tokens_per_minute(mut self, tokens: u32) -> Self {
        self.tokens = Some(Quota::of_tokens(tokens));
        self
    }

    async fn admit(&self, request: &Request) -> Admission {
        let _turn = self.queue.lock().await;
        let mut estimated_tokens = 0;
        if let Some(tokens) = &self.tokens {
            // A larger call could never leave. Later calls make up for what it really uses.
            estimated_tokens = estimate_tokens(request).min(tokens.burst().into());
            self.take_tokens(tokens, estimated_tokens).await;
        }
        self.wait_out_slowdown().await;
        if let Some(requests) = &self.requests {
            requests.take(1).await;
            // A 429 may have come meanwhile.
            self.wait_out_slowdown().await;
        }
        let time = Instant::now();
        self.state().slowdown.note_call(time);
        Admission {
            time,
            estimated_tokens,
        }
    }

    /// Takes the estimate together with what earlier calls owe, or less what they left over.
    async fn take_tokens(&self, tokens: &Quota, estimate: i64) {
        let burst = i64::from(tokens.burst());
        let due = self
            .state()
            .token_debt
            .saturating_add(estimate)
            .clamp(0, burst);
        tokens.take(due as u32).await;
        // Only now, since the call may be dropped while it waits.
        self.add_token_debt(estimate - due);
    }

    async fn wait_out_slowdown(&self) {
        loop {
            let next_call = self.state().slowdown.next_call();
            if next_call <= Instant::now() {
                return;
            }
            sleep_until(next_call).await;
        }
    }

    fn settle(&self, admission: Admission, outcome: Result<&Reply, &ModelError>) {
        let used = match outcome {
            // The estimate stands for a reply that reports no tokens.
            Ok(reply) if reply.usage.total_tokens() == 0 => return,
            Ok(reply) => reply.usage.total_tokens(),
            Err(error) => error.usage().total_tokens(),
        };
        let used = i64::try_from(used).unwrap_or(i64::MAX);
        self.add_token_debt(used - admission.estimated_tokens);

        if let Err(error) = outcome
            && error.kind() == ErrorKind::RateLimited
        {
            let slowdown = &mut self.state().slowdown;
            slowdown.note_refusal(admission.time, Instant::now(), error.retry_after());
        }
    }

    fn add_token_debt(&self, change: i64) {
        /// One absurd report of usage must not stall the model for good.
        const MOST_MINUTES_OWED: i64 = 10;

        if let Some(tokens) = &self.tokens {
            let minute = i64::from(tokens.burst());
            let debt = &mut self.state().token_debt;
            *debt = debt
                .saturating_add(change)
                .clamp(-minute, MOST_MINUTES_OWED * minute);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The input, and the most output that the request allows, as vendors count a call before it runs.
fn estimate_tokens(request: &Request) -> i64 {
    let output = request.max_tokens.unwrap_or_default();
    i64::try_from(estimated_input_tokens(request) + u64::from(output)).unwrap_or(i64::MAX)
}

/// A guess that needs no tokenizer: four bytes to a token, and a thousand tokens to an attachment.
pub(crate) fn estimated_input_tokens(request: &Request) -> u64 {
    const BYTES_PER_TOKEN: usize = 4;
    const TOKENS_PER_ATTACHMENT: usize = 1000;

    let mut bytes = request.system.as_ref().map_or(0, String::len);
    if !request.tools.is_empty() {
        bytes += serde_json::to_vec(&request.tools).map_or(0, |json| json.len());
    }
    let mut attachments = 0;
    for message in &request.messages {
        bytes += message.text().len();
        attachments += message.attachments().len();
        if let Message::Assistant(turn) = message {
            bytes += turn
                .tool_calls
                .iter()
                .map(|call| call.arguments.len())
                .sum::<usize>();
        }
    }
    (bytes.div_ceil(BYTES_PER_TOKEN) + attachments * TOKENS_PER_ATTACHMENT) as u64
}

#[async_trait]
impl<M: ChatModel> ChatModel for RateLimit<M> {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        let admission = self.admit(request).await;
        let outcome = self.model.chat(request).await;
        self.settle(admission, outcome.as_ref());
        outcome
    }

    fn stream<'a>(&'a self, request: &'a Request) -> ReplyStream<'a> {
        let chunks = self.admit(request).map(move |admission| {
            self.model
                .stream(request)
                .inspect(move |chunk| match chunk {
                    Ok(Chunk::Done(reply)) => self.settle(admission, Ok(reply)),
                    Err(error) => self.settle(admission, Err(error)),
                    Ok(_) => {}
                })
        });
        chunks.flatten_stream().boxed()
    }

    fn inner(&self) -> Option<&dyn ChatModel> {
        Some(&self.model)
    }
}
