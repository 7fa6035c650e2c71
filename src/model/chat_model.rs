//! The trait that every model implements.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryFutureExt};

use super::{Capabilities, Chunk, ModelError, Reply, Request};

/// A reply as it arrives. It ends with [`Chunk::Done`] or with an error.
pub type ReplyStream<'a> = BoxStream<'a, Result<Chunk, ModelError>>;

/// Anything that continues a conversation. Only [`chat`](Self::chat) must be written.
///
/// A model that wraps another writes [`inner`](Self::inner) too.
///
/// ```
/// use formwork::model::{ChatModel, ModelError, Reply, Request};
///
/// struct Counter;
///
/// #[formwork::async_trait]
/// impl ChatModel for Counter {
///     async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
///         Ok(Reply::text(format!("{} message", request.messages.len())))
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), ModelError> {
/// let reply = Counter.chat(&Request::new("Hello.")).await?;
/// assert_eq!(reply.turn.text, "1 message");
/// # Ok(()) }
/// ```
#[async_trait]
pub trait ChatModel: Send + Sync + 'static {
    /// Sends the request and waits for the whole reply.
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError>;

    /// Sends the request and yields the reply as it arrives. By default it arrives all at once.
    fn stream<'a>(&'a self, request: &'a Request) -> ReplyStream<'a> {
        in_pieces(self.chat(request), usize::MAX)
    }

    /// The model that this one wraps, whose capabilities, vendor and name it then has.
    fn inner(&self) -> Option<&dyn ChatModel> {
        None
    }

    /// What the model can do. The default says that it calls tools, reads images and PDFs, and
    /// takes no native schema. A model that only writes text must set `tools: false`.
    fn capabilities(&self) -> Capabilities {
        self.inner()
            .map_or_else(Capabilities::default, ChatModel::capabilities)
    }

    /// Who serves the model, for traces and recordings.
    fn vendor(&self) -> &str {
        self.inner().map_or("custom", ChatModel::vendor)
    }

    /// The model's name at its vendor, for traces and recordings.
    fn name(&self) -> &str {
        self.inner().map_or("unnamed", ChatModel::name)
    }
}

/// A whole reply as a stream, in pieces of at most `size` characters.
pub(crate) fn in_pieces<'a>(
    reply: impl Future<Output = Result<Reply, ModelError>> + Send + 'a,
    size: usize,
) -> ReplyStream<'a> {
    reply
        .map_ok(move |reply| stream::iter(reply.into_chunks(size).map(Ok)))
        .try_flatten_stream()
        .boxed()
}

/// Makes a smart pointer to a model a model.
macro_rules! forward {
    ($pointer:ident) => {
        impl<M: ChatModel + ?Sized> ChatModel for $pointer<M> {
            // This is the signature that `async_trait` writes. An `async fn` here would box the
            // model's boxed future once more.
            fn chat<'model, 'request, 'future>(
                &'model self,
                request: &'request Request,
            ) -> BoxFuture<'future, Result<Reply, ModelError>>
            where
                'model: 'future,
                'request: 'future,
            {
                M::chat(self, request)
            }

            fn stream<'a>(&'a self, request: &'a Request) -> ReplyStream<'a> {
                M::stream(self, request)
            }

            fn inner(&self) -> Option<&dyn ChatModel> {
                M::inner(self)
            }

            fn capabilities(&self) -> Capabilities {
                M::capabilities(self)
            }

            fn vendor(&self) -> &str {
                M::vendor(self)
            }

            fn name(&self) -> &str {
                M::name(self)
            }
        }
    };
}

forward!(Arc);
forward!(Box);
