//! A model at a vendor.

use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::backend::Backend;
use crate::model::{ChatModel, ModelError, RateLimit, Reply, ReplyStream, Request, Retrying};

/// A model at a vendor. Clones are cheap, and share its connections and rate limits.
///
/// ```no_run
/// use formwork::model::{ChatModel, Request};
///
/// # #[tokio::main] async fn main() -> Result<(), formwork::model::ModelError> {
/// let model = formwork::model("ollama:qwen3:8b")?;
/// let reply = model.chat(&Request::new("Name a colour.")).await?;
/// println!("{}", reply.turn.text);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Provider {
    pub(super) backend: Arc<Backend>,
    /// The same backend, behind its retries and rate limits.
    pub(super) model: Arc<Retrying<RateLimit<Arc<Backend>>>>,
}

impl ChatModel for Provider {
    // This is the signature that `async_trait` writes. An `async fn` here would box the model's
    // boxed future once more.
    fn chat<'model, 'request, 'future>(
        &'model self,
        request: &'request Request,
    ) -> BoxFuture<'future, Result<Reply, ModelError>>
    where
        'model: 'future,
        'request: 'future,
    {
        #[cfg(feature = "job")]
        if super::batch::is_diverted() {
            return Box::pin(super::batch::intercept(&self.backend, request));
        }
        self.model.chat(request)
    }

    fn stream<'a>(&'a self, request: &'a Request) -> ReplyStream<'a> {
        // A wrapper may answer a whole call from a stream, which must not go live in a batch job.
        #[cfg(feature = "job")]
        if super::batch::is_diverted() {
            return crate::model::in_pieces(self.chat(request), usize::MAX);
        }
        self.model.stream(request)
    }

    fn inner(&self) -> Option<&dyn ChatModel> {
        Some(&*self.backend)
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider")
            .field("vendor", &self.vendor())
            .field("name", &self.name())
            .field("api", &self.backend.target.preset.api)
            .field("server", &self.backend.endpoint.server)
            .finish_non_exhaustive()
    }
}
