//! What a call cost, where its vendor does not say.

use super::misconfigured;
use super::provider::Settings;
use crate::model::{ModelError, Reply, Usage};

/// What a model's tokens cost, in US dollars for a million.
///
/// ```
/// use formwork::providers::Prices;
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

    pub(super) fn check(&self) -> Result<(), ModelError> {
        let all = [self.input, self.output, self.cache_read, self.cache_write];
        if all.iter().all(|price| price.is_finite() && *price >= 0.0) {
            Ok(())
        } else {
            Err(misconfigured(format!(
                "prices must be finite and not negative, unlike {self:?}"
            )))
        }
    }

    fn of(&self, usage: &Usage) -> f64 {
        let cached = usage.cached_tokens.saturating_add(usage.cache_write_tokens);
        let items = [
            (usage.input_tokens.saturating_sub(cached), self.input),
            (usage.cached_tokens, self.cache_read),
            (usage.cache_write_tokens, self.cache_write),
            (usage.output_tokens, self.output),
        ];
        items
            .iter()
            .map(|&(tokens, price)| tokens as f64 * price)
            .sum::<f64>()
            / 1e6
    }
}

/// The vendor's own figure, else that of the user's prices, else that of the bundled list.
pub(super) fn of(reply: &Reply, settings: &Settings) -> Option<f64> {
    let usage = &reply.usage;
    // A reply that reports no tokens was not free.
    if usage.cost.is_some() || usage.total_tokens() == 0 {
        return usage.cost;
    }
    match settings.prices {
        Some(prices) => Some(prices.of(usage)),
        #[cfg(feature = "genai-prices")]
        None => {
            let model = reply.model.as_ref().unwrap_or(&settings.target.model);
            listed(&settings.target.preset.vendor, model, usage)
        }
        #[cfg(not(feature = "genai-prices"))]
        None => None,
    }
}

#[cfg(feature = "genai-prices")]
fn listed(vendor: &str, model: &str, usage: &Usage) -> Option<f64> {
    use genai_prices::{PriceRequest, UsageKey};

    let tokens = genai_prices::Usage::from([
        (UsageKey::INPUT_TOKENS, usage.input_tokens as f64),
        (UsageKey::CACHE_READ_TOKENS, usage.cached_tokens as f64),
        (
            UsageKey::CACHE_WRITE_TOKENS,
            usage.cache_write_tokens as f64,
        ),
        (UsageKey::OUTPUT_TOKENS, usage.output_tokens as f64),
    ]);
    let request = PriceRequest::new(model, &tokens).with_provider_id(vendor);
    genai_prices::calculate(&request)
        .ok()
        .map(|price| price.total_price)
}
