//! What calls cost, where their vendor does not say.

use async_trait::async_trait;
use futures_util::StreamExt;

use crate::model::{ChatModel, Chunk, ErrorKind, ModelError, Reply, ReplyStream, Request, Usage};

/// What a model's tokens cost, in US dollars for a million.
///
/// ```
/// use formwork::model::Prices;
///
/// let prices = Prices { cache_read: 0.30, cache_write: 3.75, ..Prices::per_million(3.0, 15.0) };
/// assert_eq!(prices.output, 15.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prices {
    /// Input that no cache was involved in.
    pub input: f64,
    /// Output, reasoning included.
    pub output: f64,
    /// Input that was read from a prompt cache.
    pub cache_read: f64,
    /// Input that was written to a prompt cache.
    pub cache_write: f64,
}

impl Prices {
    /// Prices under which cached input costs what other input does.
    pub fn per_million(input: f64, output: f64) -> Self {
        Self {
            input,
            output,
            cache_read: input,
            cache_write: input,
        }
    }

    pub(crate) fn check(&self) -> Result<(), ModelError> {
        let all = [self.input, self.output, self.cache_read, self.cache_write];
        if all.iter().all(|price| price.is_finite() && *price >= 0.0) {
            return Ok(());
        }
        let message = format!("prices must be finite and not negative, unlike {self:?}");
        Err(ModelError::new(ErrorKind::Config, message))
    }

    /// Fills in a cost that is missing. That of a call which reports no tokens stays unknown.
    pub(crate) fn apply(&self, usage: &mut Usage) {
        if usage.cost.is_some() || usage.total_tokens() == 0 {
            return;
        }
        let cached = usage.cached_tokens.saturating_add(usage.cache_write_tokens);
        let uncached = usage.input_tokens.saturating_sub(cached);
        let millionths = uncached as f64 * self.input
            + usage.cached_tokens as f64 * self.cache_read
            + usage.cache_write_tokens as f64 * self.cache_write
            + usage.output_tokens as f64 * self.output;
        usage.cost = Some(millionths / 1e6);
    }
}

/// Gives a cost to the calls of a model of your own, so that a run can have a ceiling in dollars.
///
/// A cost that the model reports itself is kept.
///
/// ```
/// use formwork::MockModel;
/// use formwork::model::{ChatModel, Priced, Prices, Reply, Request, Usage};
///
/// # #[tokio::main] async fn main() -> Result<(), formwork::model::ModelError> {
/// let own = MockModel::new().respond(|_| Ok(Reply::text("Hello.").with_usage(Usage::new(500_000, 0))));
/// let model = Priced::new(own, Prices::per_million(3.0, 15.0))?;
/// assert_eq!(model.chat(&Request::new("Hi.")).await?.usage.cost, Some(1.5));
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Priced<M> {
    model: M,
    prices: Prices,
}

impl<M: ChatModel> Priced<M> {
    /// Fails with `CONFIG` if a price is negative or not finite.
    pub fn new(model: M, prices: Prices) -> Result<Self, ModelError> {
        prices.check()?;
        Ok(Self { model, prices })
    }

    fn priced_error(&self, error: ModelError) -> ModelError {
        let mut usage = error.usage();
        self.prices.apply(&mut usage);
        error.with_usage(usage)
    }
}

#[async_trait]
impl<M: ChatModel> ChatModel for Priced<M> {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        let outcome = self.model.chat(request).await;
        let mut reply = outcome.map_err(|error| self.priced_error(error))?;
        self.prices.apply(&mut reply.usage);
        Ok(reply)
    }

    fn stream<'a>(&'a self, request: &'a Request) -> ReplyStream<'a> {
        let chunks = self.model.stream(request).map(|chunk| {
            let mut chunk = chunk.map_err(|error| self.priced_error(error))?;
            if let Chunk::Done(reply) = &mut chunk {
                self.prices.apply(&mut reply.usage);
            }
            Ok(chunk)
        });
        chunks.boxed()
    }

    fn inner(&self) -> Option<&dyn ChatModel> {
        Some(&self.model)
    }
}
