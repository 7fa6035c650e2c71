//! Tokens, calls and money.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// What one or more model calls used. Add them up with `+=`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// Model calls that gave a reply. HTTP retries are not counted.
    pub requests: u64,
    /// Tokens sent, cached ones included.
    pub input_tokens: u64,
    /// Tokens received, reasoning included.
    pub output_tokens: u64,
    /// The part of `input_tokens` that was read from a prompt cache.
    pub cached_tokens: u64,
    /// The part of `input_tokens` that was written to a prompt cache.
    pub cache_write_tokens: u64,
    /// The part of `output_tokens` that was reasoning.
    pub reasoning_tokens: u64,
    /// US dollars, or `None` if the cost of any call is unknown.
    pub cost: Option<f64>,
}

impl Usage {
    /// The usage of one call.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self {
            requests: 1,
            input_tokens,
            output_tokens,
            ..Self::default()
        }
    }

    /// Input and output tokens together.
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// Whether this stands for no call at all, whose lack of a cost leaves a sum's cost known.
    fn is_nothing(&self) -> bool {
        self.requests == 0 && self.total_tokens() == 0 && self.cost.is_none()
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        if self.is_nothing() {
            self.cost = other.cost;
        } else if !other.is_nothing() {
            self.cost = match (self.cost, other.cost) {
                (Some(ours), Some(theirs)) => Some(ours + theirs),
                _ => None,
            };
        }
        for (sum, more) in [
            (&mut self.requests, other.requests),
            (&mut self.input_tokens, other.input_tokens),
            (&mut self.output_tokens, other.output_tokens),
            (&mut self.cached_tokens, other.cached_tokens),
            (&mut self.cache_write_tokens, other.cache_write_tokens),
            (&mut self.reasoning_tokens, other.reasoning_tokens),
        ] {
            *sum = sum.saturating_add(more);
        }
    }
}
