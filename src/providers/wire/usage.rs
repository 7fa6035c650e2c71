//! Usage as both of OpenAI's APIs report it, under different names.

use serde::Deserialize;
use serde_json::Value;

use super::loose::TokenCount;
use crate::model::Usage;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct OpenAiUsage {
    prompt_tokens: TokenCount,
    input_tokens: TokenCount,
    completion_tokens: TokenCount,
    output_tokens: TokenCount,
    total_tokens: TokenCount,
    prompt_tokens_details: Option<Details>,
    input_tokens_details: Option<Details>,
    completion_tokens_details: Option<Details>,
    output_tokens_details: Option<Details>,
    /// Where SGLang counts reasoning.
    reasoning_tokens: TokenCount,
    /// Mistral's name for cached tokens.
    num_cached_tokens: TokenCount,
    /// DeepSeek's name for cached tokens.
    prompt_cache_hit_tokens: TokenCount,
    // Few servers send these, and a `Value` is large.
    cost: Option<Box<Value>>,
    cost_details: Option<Box<Value>>,
    is_byok: Option<bool>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Details {
    cached_tokens: TokenCount,
    cache_write_tokens: TokenCount,
    reasoning_tokens: TokenCount,
}

impl OpenAiUsage {
    fn cost(&self) -> Option<f64> {
        let mut cost = self.cost.as_ref()?.as_f64()?;
        // With the user's own upstream key, OpenRouter's `cost` is only its fee.
        if self.is_byok == Some(true) {
            cost += self.cost_details.as_ref()?["upstream_inference_cost"].as_f64()?;
        }
        (cost >= 0.0).then_some(cost)
    }
}

impl From<&OpenAiUsage> for Usage {
    fn from(wire: &OpenAiUsage) -> Self {
        let input = wire.prompt_tokens_details.or(wire.input_tokens_details);
        let input = input.unwrap_or_default();
        let output = wire
            .completion_tokens_details
            .or(wire.output_tokens_details);
        let output = output.unwrap_or_default();

        let mut usage = Self::new(
            wire.prompt_tokens.0.max(wire.input_tokens.0),
            wire.completion_tokens.0.max(wire.output_tokens.0),
        );
        let cached = wire.num_cached_tokens.0.max(wire.prompt_cache_hit_tokens.0);
        usage.cached_tokens = input.cached_tokens.0.max(cached);
        usage.cache_write_tokens = input.cache_write_tokens.0;
        usage.reasoning_tokens = output.reasoning_tokens.0.max(wire.reasoning_tokens.0);
        usage.cost = wire.cost();
        add_tokens_counted_apart(&mut usage, wire.total_tokens.0);
        usage
    }
}

/// Some servers bill tokens that neither count includes. xAI reports 12 in, 20 out, 5,000 of
/// reasoning and a total of 5,032; Google's compatible endpoint shows them in the total alone.
fn add_tokens_counted_apart(usage: &mut Usage, total: u64) {
    let missing = total.saturating_sub(usage.total_tokens());
    if missing == 0 {
        if usage.reasoning_tokens > usage.output_tokens {
            usage.output_tokens = usage.output_tokens.saturating_add(usage.reasoning_tokens);
        }
    } else if missing == usage.cached_tokens.saturating_add(usage.cache_write_tokens) {
        usage.input_tokens += missing;
    } else {
        usage.output_tokens += missing;
    }
}
