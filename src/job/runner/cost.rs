//! What a job has spent, and whether its ceiling leaves room for more.

use super::{MakeRun, Runner};
use crate::job::JobError;
use crate::job::store::Totals;
use crate::model::Usage;
use crate::providers::batch::Line;

/// Fewer than in most text, so that the estimate errs on the high side.
const BYTES_PER_TOKEN: usize = 3;

/// What is expected of a reply while none has been seen, unless the request sets `max_tokens`.
const DEFAULT_REPLY_TOKENS: u64 = 4096;

/// Whether a request fits under the ceiling.
pub(super) enum Reservation {
    /// It does, and this many dollars are set aside for it.
    Granted(f64),
    /// It does not yet, but those before it may cost less than was set aside.
    Wait,
}

/// The share of a live call's price. All three vendors charge half for a batch.
pub(super) fn price_factor(is_shard: bool) -> f64 {
    if is_shard { 1.0 } else { 0.5 }
}

impl<M: MakeRun> Runner<'_, M> {
    /// Those of earlier runs and of this one together.
    pub(super) fn current_totals(&self) -> Totals {
        let mut usage = Usage::from(self.totals.usage);
        usage += self.account.usage();
        Totals {
            usage: usage.into(),
            cost: self.totals.cost + self.account.cost(),
            ..self.totals
        }
    }

    /// Fails if no further live call may be made.
    pub(super) fn check_ceiling(&self) -> Result<(), JobError> {
        let Some(ceiling) = self.job.settings.max_cost else {
            return Ok(());
        };
        if self.account.is_mostly_unpriced() {
            return Err(JobError::unknown_cost());
        }
        let spent = self.current_totals().cost;
        if spent >= ceiling {
            return Err(JobError::CostCeiling { spent, ceiling });
        }
        Ok(())
    }

    /// A batch's cost is known only when it is back, so each request counts at its expected cost.
    pub(super) fn reserve(&self, line: &Line) -> Result<Reservation, JobError> {
        let Some(ceiling) = self.job.settings.max_cost else {
            return Ok(Reservation::Granted(0.0));
        };
        let totals = self.current_totals();
        let usage = expected_usage(line, totals.usage.into());
        let Some(live_cost) = line.destination.cost_of(usage) else {
            return Err(JobError::unknown_cost());
        };
        let cost = live_cost * price_factor(self.writes_shards());

        let spent = totals.cost;
        if spent + self.outbox.reserved() + cost <= ceiling {
            Ok(Reservation::Granted(cost))
        } else if self.outbox.is_empty() {
            Err(JobError::CostCeiling { spent, ceiling })
        } else {
            Ok(Reservation::Wait)
        }
    }
}

fn expected_usage(line: &Line, so_far: Usage) -> Usage {
    let max_tokens = line.max_tokens.map(u64::from);
    let reply_tokens = match so_far.output_tokens.checked_div(so_far.requests) {
        Some(average) => average
            .saturating_mul(2)
            .min(max_tokens.unwrap_or(u64::MAX)),
        None => max_tokens.unwrap_or(DEFAULT_REPLY_TOKENS),
    };
    let request_tokens = line.body.len().div_ceil(BYTES_PER_TOKEN) as u64;
    Usage::new(request_tokens, reply_tokens)
}
