//! What a run has spent, and the ceilings on that.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::error::Cause;
use crate::model::{ErrorKind, Message, Request, Turn, Usage};

/// A run's usage, and enough beside it to hold a ceiling when the cost of some calls is unknown.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Spending {
    pub usage: Usage,
    /// The cost of the calls that had one.
    known_cost: f64,
    /// The tokens of the other calls.
    unpriced_tokens: u64,
}

impl Spending {
    pub fn add(&mut self, usage: Usage) {
        self.usage += usage;
        match usage.cost {
            Some(cost) => self.known_cost += cost,
            None => {
                self.unpriced_tokens = self.unpriced_tokens.saturating_add(usage.total_tokens());
            }
        }
    }

    /// Whether too little has had a price for [`cost`](Self::cost) to mean much.
    #[cfg(feature = "job")]
    pub fn is_mostly_unpriced(&self) -> bool {
        let lacks_a_cost = self.usage.requests > 0 && self.usage.cost.is_none();
        lacks_a_cost && self.unpriced_tokens >= self.usage.total_tokens() / 2
    }

    /// The cost, with unpriced tokens at the average price of the others.
    pub fn cost(&self) -> f64 {
        let tokens = self.usage.total_tokens();
        match tokens.saturating_sub(self.unpriced_tokens) {
            0 => self.known_cost,
            priced => self.known_cost * (tokens as f64 / priced as f64),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Ceilings {
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
}

impl Ceilings {
    /// Whether another call may be made.
    pub fn check(&self, spending: &Spending) -> Result<(), Cause> {
        let tokens = spending.usage.total_tokens();
        let cost = spending.cost();
        let message = match (self.tokens, self.cost) {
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

    /// Whether a reply says enough of what it used for the ceilings to hold.
    fn check_enforceable(&self, reply: Usage) -> Result<(), Cause> {
        let lacks_a_cost = self.cost.is_some() && reply.cost.is_none();
        if (self.tokens.is_some() || lacks_a_cost) && reply.total_tokens() == 0 {
            return Err(Cause::config(
                "the run's ceiling cannot be enforced: the model reported no tokens for a reply",
            ));
        }
        if lacks_a_cost {
            return Err(Cause::config(
                "`max_cost` cannot be enforced: the cost of a reply is unknown; \
                 give the model its prices, or turn on the `genai-prices` feature",
            ));
        }
        Ok(())
    }
}

/// The live account of a run, which the runs that it starts are charged to as well.
pub(super) struct Budget {
    ceilings: Ceilings,
    spending: Mutex<Spending>,
    parent: Option<Arc<Budget>>,
}

impl Budget {
    pub fn new(ceilings: Ceilings, spending: Spending, parent: Option<Arc<Budget>>) -> Arc<Self> {
        Arc::new(Self {
            ceilings,
            spending: Mutex::new(spending),
            parent,
        })
    }

    pub fn spending(&self) -> Spending {
        *self.lock()
    }

    /// Takes what an earlier process has spent, and already charged to any parent.
    #[cfg(feature = "job")]
    pub fn restore(&self, spending: Spending) {
        *self.lock() = spending;
    }

    pub fn charge(&self, usage: Usage) {
        for budget in self.and_parents() {
            budget.lock().add(usage);
        }
    }

    /// Whether every ceiling over this run allows another call.
    pub fn check(&self) -> Result<(), Cause> {
        self.and_parents()
            .try_for_each(|budget| budget.ceilings.check(&budget.spending()))
    }

    pub fn check_enforceable(&self, reply: Usage) -> Result<(), Cause> {
        self.and_parents()
            .try_for_each(|budget| budget.ceilings.check_enforceable(reply))
    }

    fn and_parents(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |budget| budget.parent.as_deref())
    }

    fn lock(&self) -> MutexGuard<'_, Spending> {
        self.spending.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What a call used that broke off before its usage was reported, at four bytes to a token.
pub(super) fn estimate(request: &Request, written_bytes: usize) -> Usage {
    let mut sent_bytes = request.system.as_ref().map_or(0, String::len);
    for tool in &request.tools {
        sent_bytes += tool.description.len() + tool.parameters.text().len();
    }
    for message in &request.messages {
        sent_bytes += match message {
            Message::Assistant(turn) => bytes_of(turn),
            other => other.text().len(),
        };
    }
    Usage::new(
        sent_bytes.div_ceil(4) as u64,
        written_bytes.div_ceil(4) as u64,
    )
}

pub(super) fn bytes_of(turn: &Turn) -> usize {
    let arguments = turn.tool_calls.iter().map(|call| call.arguments.len());
    turn.text.len() + turn.reasoning.len() + arguments.sum::<usize>()
}
