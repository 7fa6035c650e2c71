//! What a provider's call cost.

use super::backend::Backend;
use crate::model::Usage;

/// Keeps the vendor's own figure, else uses the user's prices, else the bundled list.
///
/// `model` is the model that the vendor says answered, if it said.
pub(super) fn fill_in(usage: &mut Usage, model: Option<&str>, backend: &Backend) {
    let target = &backend.target;
    if let Some(prices) = &backend.prices {
        prices.apply(usage);
    } else if usage.cost.is_none() && usage.total_tokens() > 0 {
        usage.cost = listed(&target.preset.vendor, model.unwrap_or(&target.model), usage);
    }
}

#[cfg(not(feature = "genai-prices"))]
fn listed(_vendor: &str, _model: &str, _usage: &Usage) -> Option<f64> {
    None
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
    let vendor = match vendor {
        "bedrock" => "aws",
        "vertex" => "google",
        other => other,
    };
    let request = PriceRequest::new(model, &tokens).with_provider_id(vendor);
    genai_prices::calculate(&request)
        .ok()
        .map(|price| price.total_price)
}
