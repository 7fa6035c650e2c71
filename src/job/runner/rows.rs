//! Takes many rows along at once, and stores all that are ready in one transaction.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, Stream, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Runner;
use super::admitting::Item;
use super::task::{Mode, Stop, Task};
use crate::job::store::{Change, Snapshot, Unfinished};
use crate::job::{JobError, row};
use crate::{Answer, ErrorKind, Run, StructuredError};

/// The most items, and bytes of their inputs, that are taken between two commits.
const ROUND_ITEMS: usize = 4096;
const ROUND_BYTES: usize = 16 << 20;

/// After this many live calls in a row have found the vendor down, the rest are not tried.
const MOST_OUTAGES: u32 = 100;

/// The rows that are under way.
struct Flight<T, D> {
    mode: Mode,
    running: FuturesUnordered<BoxFuture<'static, Stop<T, D>>>,
    /// Those that wait for the next commit.
    stopped: Vec<Stop<T, D>>,
    /// Those that have been stored, and go on.
    ready: VecDeque<Task<T, D>>,
    has_read_all: bool,
    /// What ended the items early.
    error: Option<JobError>,
    /// What has been taken since the last commit.
    items: usize,
    bytes: usize,
}

impl<T: DeserializeOwned + Send + 'static, D: Send + Sync + 'static> Flight<T, D> {
    fn has_room(&self, concurrency: usize) -> bool {
        // A live row keeps its place until it is stored, so a full disk or a kill costs no more
        // calls than run at once.
        let unstored = if self.mode == Mode::Live {
            self.stopped.len()
        } else {
            0
        };
        self.running.len() + unstored < concurrency
            && self.items < ROUND_ITEMS
            && self.bytes < ROUND_BYTES
    }

    fn launch(&mut self, task: Task<T, D>) {
        self.bytes += task.row.input.len();
        self.running.push(task.advance(self.mode).boxed());
    }
}

impl<I, T, D, F> Runner<'_, I, F>
where
    I: Serialize + DeserializeOwned,
    T: Serialize + DeserializeOwned + Send + 'static,
    D: Send + Sync + 'static,
    F: Fn(&I) -> Run<T, D>,
{
    /// Takes the row of each item as far as it goes in this mode. Returns whether it read them all.
    pub(super) async fn work_on(
        &mut self,
        items: impl Stream<Item = Result<Item<I>, JobError>>,
        mode: Mode,
    ) -> Result<bool, JobError> {
        let mut items = pin!(items);
        let mut is_cancelled = self.job.is_cancelled.subscribe();
        let mut cancellation = pin!(is_cancelled.changed().fuse());
        let mut flight = Flight {
            mode,
            running: FuturesUnordered::new(),
            stopped: Vec::new(),
            ready: VecDeque::new(),
            has_read_all: false,
            error: None,
            items: 0,
            bytes: 0,
        };
        while !self.is_over(&flight) {
            poll_fn(|context| {
                // It only wakes the task, which may be waiting for an input.
                let _ = cancellation.as_mut().poll(context);
                self.poll_round(&mut flight, items.as_mut(), context)
            })
            .await;
            self.store_round(&mut flight).await?;
        }
        match flight.error {
            Some(error) => Err(error),
            None => Ok(flight.has_read_all),
        }
    }

    fn is_over(&self, flight: &Flight<T, D>) -> bool {
        !self.takes_items(flight) && flight.running.is_empty() && flight.ready.is_empty()
    }

    fn takes_items(&self, flight: &Flight<T, D>) -> bool {
        // Results are paid for, so they are taken whatever has happened.
        let is_wanted = flight.mode == Mode::Collect || self.may_ask(flight.mode);
        is_wanted && !flight.has_read_all && flight.error.is_none()
    }

    /// Whether a row may go on to a new request.
    fn may_ask(&self, mode: Mode) -> bool {
        mode != Mode::Collect && self.stop.is_none() && !self.is_cancelled() && !self.outbox.is_held
    }

    /// Starts rows and polls them, until there is something to store and no more can be done at once.
    fn poll_round(
        &mut self,
        flight: &mut Flight<T, D>,
        mut items: Pin<&mut impl Stream<Item = Result<Item<I>, JobError>>>,
        context: &mut Context<'_>,
    ) -> Poll<()> {
        let mut snapshot = None;
        loop {
            if let Err(error) = self.fill(flight, items.as_mut(), &mut snapshot, context) {
                flight.error = Some(error);
            }
            let stopped_before = flight.stopped.len();
            while let Poll::Ready(Some(stop)) = flight.running.poll_next_unpin(context) {
                flight.stopped.push(stop);
            }
            if flight.stopped.len() == stopped_before || flight.mode == Mode::Live {
                break;
            }
        }
        if flight.items > 0 || !flight.stopped.is_empty() || self.is_over(flight) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }

    fn fill(
        &mut self,
        flight: &mut Flight<T, D>,
        mut items: Pin<&mut impl Stream<Item = Result<Item<I>, JobError>>>,
        snapshot: &mut Option<Snapshot>,
        context: &mut Context<'_>,
    ) -> Result<(), JobError> {
        while flight.has_room(self.job.settings.concurrency) {
            if let Some(task) = flight.ready.pop_front() {
                flight.items += 1;
                self.launch(flight, task);
                continue;
            }
            if !self.takes_items(flight) {
                break;
            }
            let Poll::Ready(item) = items.as_mut().poll_next(context) else {
                break;
            };
            let Some(item) = item.transpose()? else {
                flight.has_read_all = true;
                break;
            };
            flight.items += 1;
            let snapshot = match snapshot {
                Some(snapshot) => snapshot,
                None => snapshot.insert(self.job.store.read()?),
            };
            let changes_before = self.changes.len();
            if let Some(task) = self.admit(item, snapshot)? {
                self.launch(flight, task);
            } else if let Some(Change::Keep(_, row)) = self.changes.get(changes_before) {
                flight.bytes += row.input.len();
            }
        }
        Ok(())
    }

    /// A row that may not go on to its request stays due in the store.
    fn launch(&mut self, flight: &mut Flight<T, D>, task: Task<T, D>) {
        if task.needs_model() {
            if flight.mode == Mode::Live
                && let Err(error) = self.check_cost()
            {
                self.stop_with(error);
                // A stale result must not outlast the run that found it so.
                self.changes.push(Change::Keep(task.id, task.row));
                return;
            }
            if !self.may_ask(flight.mode) {
                return;
            }
        }
        flight.launch(task);
    }

    fn check_cost(&self) -> Result<(), JobError> {
        let Some(ceiling) = self.job.settings.max_cost else {
            return Ok(());
        };
        if self.account.is_mostly_unpriced() {
            return Err(JobError::unknown_cost());
        }
        let spent = self.totals_now().cost;
        if spent >= ceiling {
            return Err(JobError::CostCeiling { spent, ceiling });
        }
        Ok(())
    }

    async fn store_round(&mut self, flight: &mut Flight<T, D>) -> Result<(), JobError> {
        let mut lines = Vec::new();
        for stop in std::mem::take(&mut flight.stopped) {
            match stop {
                Stop::Checkpoint(task) => {
                    self.changes
                        .push(Change::Keep(task.id.clone(), task.row.clone()));
                    flight.ready.push_back(task);
                }
                Stop::Captured(id, row, line) => {
                    if flight.mode == Mode::Capture {
                        lines.push((id.clone(), line));
                    }
                    self.changes.push(Change::Keep(id, row));
                }
                Stop::Ended(id, row, result) => match *result {
                    Ok(answer) => self.on_answer(id, row, answer),
                    Err(error) => self.on_error(id, row, &error, flight.mode),
                },
            }
        }
        flight.items = 0;
        flight.bytes = 0;
        self.commit().await?;
        for (id, line) in lines {
            if !self.may_ask(flight.mode) {
                break;
            }
            match self.add_to_draft(id, line).await {
                Ok(()) => {}
                Err(error @ JobError::Store(_)) => return Err(error),
                Err(error) => self.stop_with(error),
            }
        }
        Ok(())
    }

    fn on_answer(&mut self, id: String, mut row: Unfinished, answer: Answer<T>) {
        self.outages = 0;
        match row::finished(row.fingerprint, answer) {
            Ok(finished) => {
                self.progress.done += u64::from(self.given.contains(&id));
                self.rows_finished += 1;
                self.changes.push(Change::Finish(id, finished));
            }
            Err(failed) => {
                self.stop_with(JobError::Config(failed.message.clone()));
                row.failure = Some(*failed);
                self.keep_failed(id, row);
            }
        }
    }

    fn on_error(&mut self, id: String, mut row: Unfinished, error: &StructuredError, mode: Mode) {
        let Some(cause) = error.model_error() else {
            self.outages = 0;
            // A mistake that only a reply can show, as in a type, would be paid for with every row.
            if error.kind() == ErrorKind::Config && error.usage().requests > 0 {
                self.stop_with(JobError::Config(error.to_string()));
            }
            row.failure = Some(row::failed(error));
            return self.keep_failed(id, row);
        };

        let stops_all = match cause.kind() {
            ErrorKind::QuotaExceeded | ErrorKind::Recording => true,
            // The key has fetched this result, so it is the one request that is not allowed.
            ErrorKind::Auth => mode != Mode::Collect,
            _ => false,
        };
        if stops_all {
            self.stop_with(cause.clone().into());
            self.changes.push(Change::Keep(id, row));
            return;
        }
        if mode == Mode::Live && (cause.kind().is_retryable() || cause.status() == Some(404)) {
            self.outages += 1;
            if self.outages >= MOST_OUTAGES {
                self.stop_with(cause.clone().into());
            }
        }
        let mut failed = row::failed(error);
        // A live call is refused again at once and for nothing. A batch may take a day to say so.
        failed.is_transient = mode != Mode::Collect || cause.kind().is_retryable();
        row.failure = Some(failed);
        self.keep_failed(id, row);
    }

    pub(super) fn keep_failed(&mut self, id: String, row: Unfinished) {
        self.progress.failed += u64::from(self.given.contains(&id));
        self.changes.push(Change::Keep(id, row));
    }
}
