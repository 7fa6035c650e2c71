//! What a call costs by the price list that the `genai-prices` feature bundles.

use crate::model::Usage;

#[cfg(not(feature = "genai-prices"))]
pub(super) fn listed(_vendor: &str, _model: &str, _usage: &Usage) -> Option<f64> {
    None
}

#[cfg(feature = "genai-prices")]
pub(super) fn listed(vendor: &str, model: &str, usage: &Usage) -> Option<f64> {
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
