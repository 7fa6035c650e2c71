//! Usage as the Messages API reports it.

use serde::Deserialize;

use crate::model::Usage;
use crate::providers::wire::loose::TokenCount;

#[derive(Default, Deserialize)]
pub(super) struct MessagesUsage {
    input_tokens: Option<TokenCount>,
    output_tokens: Option<TokenCount>,
    cache_read_input_tokens: Option<TokenCount>,
    cache_creation_input_tokens: Option<TokenCount>,
    output_tokens_details: Option<OutputDetails>,
    /// The steps that the server took. The counts above leave out compaction and advisors.
    iterations: Option<Vec<MessagesUsage>>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
struct OutputDetails {
    thinking_tokens: Option<TokenCount>,
}

impl MessagesUsage {
    /// A later report leaves out the counts that have not changed.
    pub fn update(&mut self, later: Self) {
        fn keep_latest<T>(known: &mut Option<T>, later: Option<T>) {
            if later.is_some() {
                *known = later;
            }
        }
        keep_latest(&mut self.input_tokens, later.input_tokens);
        keep_latest(&mut self.output_tokens, later.output_tokens);
        keep_latest(
            &mut self.cache_read_input_tokens,
            later.cache_read_input_tokens,
        );
        keep_latest(
            &mut self.cache_creation_input_tokens,
            later.cache_creation_input_tokens,
        );
        keep_latest(&mut self.output_tokens_details, later.output_tokens_details);
        keep_latest(&mut self.iterations, later.iterations);
    }
}

impl From<&MessagesUsage> for Usage {
    fn from(wire: &MessagesUsage) -> Self {
        let read = count(wire.cache_read_input_tokens);
        let written = count(wire.cache_creation_input_tokens);
        let input = count(wire.input_tokens)
            .saturating_add(read)
            .saturating_add(written);
        let thinking = wire
            .output_tokens_details
            .and_then(|details| details.thinking_tokens);
        let mut usage = Self {
            cached_tokens: read,
            cache_write_tokens: written,
            reasoning_tokens: count(thinking),
            ..Self::new(input, count(wire.output_tokens))
        };
        for step in wire.iterations.iter().flatten() {
            if matches!(step.kind.as_deref(), Some("compaction" | "advisor_message")) {
                usage += Self::from(step);
            }
        }
        usage
    }
}

fn count(count: Option<TokenCount>) -> u64 {
    count.unwrap_or_default().0
}
