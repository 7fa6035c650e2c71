//! A model at a vendor.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use async_trait::async_trait;
use futures_util::{StreamExt, stream};

use super::exchange::Exchange;
use super::http::Endpoint;
use super::wire::Target;
use super::{Preset, Prices, ProviderBuilder};
use crate::model::{Capabilities, ChatModel, Chunk, ModelError, Reply, ReplyStream, Request};

/// A model at a vendor. Clones are cheap, and share one pool of connections.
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
pub struct Provider(pub(super) Arc<Settings>);

/// All that is worked out once, so that no call has to.
pub(super) struct Settings {
    pub target: Target,
    pub endpoint: Endpoint,
    pub max_retries: usize,
    pub prices: Option<Prices>,
    /// Whether the vendor has rejected a forced tool choice for this model.
    pub rejects_forcing: AtomicBool,
}

impl Provider {
    /// Starts to build the model that this vendor calls `name`.
    pub fn builder(preset: Preset, name: &str) -> ProviderBuilder {
        ProviderBuilder::new(preset, name)
    }
}

#[async_trait]
impl ChatModel for Provider {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        let mut exchange = Exchange::whole(&self.0, request)?;
        loop {
            if let Chunk::Done(reply) = exchange.next().await? {
                return Ok(*reply);
            }
        }
    }

    fn stream<'a>(&'a self, request: &'a Request) -> ReplyStream<'a> {
        let exchange = Exchange::streamed(&self.0, request).map(Box::new);
        let chunks = stream::unfold(Some(exchange), |exchange| async {
            let mut exchange = match exchange? {
                Ok(exchange) => exchange,
                Err(error) => return Some((Err(error), None)),
            };
            let chunk = exchange.next().await;
            let is_last = matches!(chunk, Ok(Chunk::Done(_)) | Err(_));
            Some((chunk, (!is_last).then_some(Ok(exchange))))
        });
        chunks.fuse().boxed()
    }

    fn capabilities(&self) -> Capabilities {
        self.0.target.preset.capabilities.clone()
    }

    fn vendor(&self) -> &str {
        &self.0.target.preset.vendor
    }

    fn name(&self) -> &str {
        &self.0.target.model
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider")
            .field("vendor", &self.vendor())
            .field("name", &self.name())
            .field("api", &self.0.target.preset.api)
            .field("server", &self.0.endpoint.server)
            .finish_non_exhaustive()
    }
}
