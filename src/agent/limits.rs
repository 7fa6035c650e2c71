//! Whether a run may start, and whether it may go on.

use super::builder::Settings;
use super::error::Cause;
use super::strategy::{Plan, Strategy};
use super::tool::name_mistake;
use super::{Agent, Context};
use crate::model::{ErrorKind, Usage};
use crate::schema::Problems;

pub(super) fn check_the_setup<D>(agent: &Agent<D>, plan: &Plan) -> Result<(), Cause> {
    let is_taken = plan.schema.is_some() && agent.tools.iter().any(|tool| tool.name == plan.name);
    let mistake = (agent.settings.mistake())
        .or_else(|| name_mistake("output", &plan.name))
        .or_else(|| {
            is_taken.then(|| {
                format!(
                    "a tool and the output are both named {:?}; rename one",
                    plan.name
                )
            })
        })
        .or_else(|| {
            plan.schema
                .as_ref()?
                .error()
                .map(|error| format!("the output has an {error}"))
        });
    if let Some(mistake) = mistake {
        return Err(Cause::new(ErrorKind::Config, mistake));
    } else if !agent.tools.is_empty() && !plan.allows_tools() {
        return Err(Cause::new(
            ErrorKind::Unsupported,
            "the agent has tools, but its model cannot call any",
        ));
    }
    Ok(())
}

impl Settings {
    fn mistake(&self) -> Option<String> {
        let is_usable =
            |number: Option<f64>| number.is_none_or(|number| number.is_finite() && number >= 0.0);
        let rules = [
            (self.max_attempts > 0, "`max_attempts` must be at least 1"),
            (self.max_steps > 0, "`max_steps` must be at least 1"),
            (
                self.max_concurrent_tools > 0,
                "`max_concurrent_tools` must be at least 1",
            ),
            (
                self.max_tokens != Some(0),
                "`max_tokens` must be at least 1",
            ),
            (
                is_usable(self.temperature),
                "`temperature` must be a finite number, and not negative",
            ),
            (
                is_usable(self.max_cost),
                "`max_cost` must be a finite number, and not negative",
            ),
        ];
        let broken = || {
            rules
                .iter()
                .find(|(holds, _)| !holds)
                .map(|(_, rule)| (*rule).into())
        };
        self.tool_mistake.clone().or_else(broken)
    }

    /// Whether attempts and steps are left, after a step that failed with these problems or only called tools.
    pub fn check_the_counts<D>(
        &self,
        context: &Context<D>,
        strategy: Strategy,
        problems: Option<&Problems>,
    ) -> Result<(), Cause> {
        let count = |number: u32, what: &str| {
            format!("{number} {what}{}", if number == 1 { "" } else { "s" })
        };
        let spent = if problems.is_some() && context.attempt >= self.max_attempts {
            count(context.attempt, "attempt")
        } else if context.step >= self.max_steps {
            count(context.step, "step")
        } else {
            return Ok(());
        };
        let kind = if problems.is_none() || strategy == Strategy::Tool {
            ErrorKind::NoMatch
        } else {
            ErrorKind::Invalid
        };
        Err(match problems {
            Some(problems) => Cause::new(kind, format!("no valid answer in {spent}: {problems}")),
            None => Cause::new(
                kind,
                format!("the model was still calling tools after {spent}; raise `max_steps`"),
            ),
        })
    }

    pub fn check_the_budget(&self, used: Usage) -> Result<(), Cause> {
        let (tokens, cost) = (used.total_tokens(), used.cost.unwrap_or(0.0));
        let message = match (self.max_total_tokens, self.max_cost) {
            (Some(most), _) if tokens >= most => {
                format!("the run has used {tokens} tokens, and `max_total_tokens` is {most}")
            }
            (_, Some(most)) if cost >= most => {
                format!("the run has cost ${cost:.4}, and `max_cost` is ${most}")
            }
            _ => return Ok(()),
        };
        Err(Cause::new(ErrorKind::BudgetExceeded, message))
    }

    /// Whether one reply says enough of what it used for the ceilings to hold.
    pub fn check_enforceable(&self, reply: Usage) -> Result<(), Cause> {
        let lacks_a_cost = self.max_cost.is_some() && reply.cost.is_none();
        let message = if (self.max_total_tokens.is_some() || lacks_a_cost)
            && reply.total_tokens() == 0
        {
            "the run's ceiling cannot be enforced: the model reported no tokens for a reply"
        } else if lacks_a_cost {
            "`max_cost` cannot be enforced: the cost of a reply is unknown; give the model its prices, \
             or turn on the `genai-prices` feature"
        } else {
            return Ok(());
        };
        Err(Cause::new(ErrorKind::Config, message))
    }
}
