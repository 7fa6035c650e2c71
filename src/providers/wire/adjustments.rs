//! What one model takes differently from the other models of its vendor.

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

    pub fn merge(&mut self, other: Self) {
        self.never_force_tools |= other.never_force_tools;
        self.thinking_budget |= other.thinking_budget;
        self.no_minimal_effort |= other.no_minimal_effort;
    }
}
