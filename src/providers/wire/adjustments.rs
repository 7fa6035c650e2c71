//! What one model takes differently from the other models of its vendor.

use crate::model::Rejected;

/// A change to a request after which the vendor may take it.
#[derive(Clone, Copy, Debug)]
pub enum Adjustment {
    /// Leave the choice of a tool to the model.
    NeverForceTools,
    /// Say how hard to think as a number of tokens, as older Claude and Gemini models want.
    ThinkingBudget,
    /// Ask for `low` effort in place of `minimal`.
    NoMinimalEffort,
}

impl Adjustment {
    /// Its key in a model's [`Rejected`]. The agent's keys there are hashes, so the two do not
    /// clash.
    fn key(self) -> u64 {
        self as u64
    }
}

/// The adjustments that a model has turned out to need. A list of models' names would go stale.
#[derive(Clone, Copy, Default)]
pub struct Adjustments {
    pub never_force_tools: bool,
    pub thinking_budget: bool,
    pub no_minimal_effort: bool,
}

impl Adjustments {
    pub fn add(&mut self, adjustment: Adjustment) {
        match adjustment {
            Adjustment::NeverForceTools => self.never_force_tools = true,
            Adjustment::ThinkingBudget => self.thinking_budget = true,
            Adjustment::NoMinimalEffort => self.no_minimal_effort = true,
        }
    }

    /// Those that the model's earlier calls needed.
    pub fn recall(memory: &Rejected) -> Self {
        Self {
            never_force_tools: memory.contains(|| Adjustment::NeverForceTools.key()),
            thinking_budget: memory.contains(|| Adjustment::ThinkingBudget.key()),
            no_minimal_effort: memory.contains(|| Adjustment::NoMinimalEffort.key()),
        }
    }

    /// Makes the model's later calls start with these adjustments.
    pub fn remember(self, memory: &Rejected) {
        for (is_needed, adjustment) in [
            (self.never_force_tools, Adjustment::NeverForceTools),
            (self.thinking_budget, Adjustment::ThinkingBudget),
            (self.no_minimal_effort, Adjustment::NoMinimalEffort),
        ] {
            if is_needed {
                memory.insert(adjustment.key());
            }
        }
    }
}
