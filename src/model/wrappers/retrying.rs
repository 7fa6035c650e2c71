//! Sending a request again after a failure that may pass.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use async_trait::async_trait;
use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures_util::{FutureExt, Stream, StreamExt};
use tokio::time::sleep;

use super::slowdown::LONGEST_WAIT;
use crate::model::{ChatModel, Chunk, ModelError, Reply, ReplyStream, Request, Usage};

const FIRST_BACKOFF: Duration = Duration::from_millis(400);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);

/// Gives a model of your own the retries that a `Provider` has.
///
/// A call is made again if its error's [kind is retryable](crate::ErrorKind::is_retryable). The
/// pause grows with each retry, or is the error's [`retry_after`](ModelError::retry_after), and has
/// jitter either way. What failed calls were billed is added to the usage of the reply, or of the
/// last error.
///
/// ```
/// use formwork::model::Retrying;
/// use formwork::{Agent, ErrorKind, MockModel};
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), formwork::StructuredError> {
/// let own = MockModel::new().error(ErrorKind::Unavailable, "Overloaded.").text("Hello.");
/// let answer = Agent::new(Retrying::new(own, 2)).run::<String>("Hi.").await?;
/// assert_eq!(answer.output, "Hello.");
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Retrying<M> {
    model: M,
    max_retries: usize,
}

impl<M: ChatModel> Retrying<M> {
    /// Makes each call again up to `max_retries` times.
    pub fn new(model: M, max_retries: usize) -> Self {
        Self { model, max_retries }
    }
}

#[async_trait]
impl<M: ChatModel> ChatModel for Retrying<M> {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        let mut retries = Retries::new(self.max_retries);
        loop {
            match self.model.chat(request).await {
                Ok(mut reply) => {
                    reply.usage += retries.billed;
                    return Ok(reply);
                }
                Err(error) => sleep(retries.pause_after(error)?).await,
            }
        }
    }

    fn stream<'a>(&'a self, request: &'a Request) -> ReplyStream<'a> {
        Box::pin(RetryingStream {
            model: &self.model,
            request,
            retries: Retries::new(self.max_retries),
            chunks: Some(self.model.stream(request)),
            has_yielded: false,
        })
    }

    fn inner(&self) -> Option<&dyn ChatModel> {
        Some(&self.model)
    }
}

struct RetryingStream<'a> {
    model: &'a dyn ChatModel,
    request: &'a Request,
    retries: Retries,
    /// The latest attempt, or `None` once the stream has ended.
    chunks: Option<ReplyStream<'a>>,
    /// Whether the latest attempt has yielded chunks, which a retry must tell the caller to
    /// discard.
    has_yielded: bool,
}

impl RetryingStream<'_> {
    /// Starts the next attempt after its pause, or returns the error if there is to be none.
    fn retry(&mut self, error: ModelError) -> Result<(), ModelError> {
        self.chunks = None;
        let pause = sleep(self.retries.pause_after(error)?);
        let (model, request) = (self.model, self.request);
        let chunks = pause.map(|()| model.stream(request)).flatten_stream();
        self.chunks = Some(chunks.boxed());
        Ok(())
    }
}

impl Stream for RetryingStream<'_> {
    type Item = Result<Chunk, ModelError>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        while let Some(chunks) = &mut self.chunks {
            match ready!(chunks.poll_next_unpin(context)) {
                Some(Ok(mut chunk)) => {
                    if let Chunk::Done(reply) = &mut chunk {
                        reply.usage += self.retries.billed;
                    }
                    self.has_yielded = true;
                    return Poll::Ready(Some(Ok(chunk)));
                }
                Some(Err(error)) => {
                    self.retry(error)?;
                    if mem::take(&mut self.has_yielded) {
                        return Poll::Ready(Some(Ok(Chunk::Restart)));
                    }
                }
                None => self.chunks = None,
            }
        }
        Poll::Ready(None)
    }
}

/// The retries that one call has left, and what its failures were billed.
struct Retries {
    backoff: ExponentialBackoff,
    billed: Usage,
}

impl Retries {
    fn new(max_retries: usize) -> Self {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_BACKOFF)
            .with_max_delay(LONGEST_BACKOFF)
            .with_jitter()
            .with_max_times(max_retries);
        Self {
            backoff: backoff.build(),
            billed: Usage::default(),
        }
    }

    /// How long to wait before the next attempt, or the error if there is to be none.
    fn pause_after(&mut self, error: ModelError) -> Result<Duration, ModelError> {
        self.billed += error.usage();
        let backoff = self.backoff.next().filter(|_| error.should_retry());
        let pause = match (backoff, error.retry_after()) {
            (Some(backoff), None) => backoff,
            // Calls that were all told the same time must not all come back at it.
            (Some(_), Some(wait)) if wait <= LONGEST_WAIT => {
                wait + wait.min(LONGEST_BACKOFF).mul_f64(fastrand::f64())
            }
            _ => return Err(error.with_usage(self.billed)),
        };
        tracing::debug!(error.type = error.kind().code(), ?pause, "sending the request again");
        Ok(pause)
    }
}
