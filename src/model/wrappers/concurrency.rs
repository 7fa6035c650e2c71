//! A limit on how many calls of a model are under way at once.

use async_trait::async_trait;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::Semaphore;

use crate::model::{ChatModel, ModelError, Reply, ReplyStream, Request};

/// Makes calls wait their turn, in order. A stream keeps its place until it ends or is dropped.
///
/// ```
/// use formwork::model::ConcurrencyLimit;
/// use formwork::{Agent, MockModel};
///
/// let agent = Agent::new(ConcurrencyLimit::new(MockModel::new(), 8));
/// ```
#[derive(Debug)]
pub struct ConcurrencyLimit<M> {
    model: M,
    permits: Semaphore,
}

impl<M: ChatModel> ConcurrencyLimit<M> {
    /// Allows `most` calls at once, and always at least one. To share the limit between agents, put
    /// it in an `Arc`.
    pub fn new(model: M, most: usize) -> Self {
        Self {
            model,
            permits: Semaphore::new(most.clamp(1, Semaphore::MAX_PERMITS)),
        }
    }
}

#[async_trait]
impl<M: ChatModel> ChatModel for ConcurrencyLimit<M> {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        let _permit = self.permits.acquire().await;
        self.model.chat(request).await
    }

    fn stream<'a>(&'a self, request: &'a Request) -> ReplyStream<'a> {
        let chunks = self.permits.acquire().map(|permit| {
            // The closure owns the permit, so that it is held for as long as the stream lives.
            self.model.stream(request).inspect(move |_| {
                let _held = &permit;
            })
        });
        chunks.flatten_stream().boxed()
    }

    fn inner(&self) -> Option<&dyn ChatModel> {
        Some(&self.model)
    }
}
