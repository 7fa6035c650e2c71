//! Runs many tasks at once, in rounds. A round ends with one transaction for all that is ready,
//! so that many rows share each wait for the disk.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, Stream, StreamExt};

use super::admitting::Item;
use super::task::{Mode, Stopped, Task};
use super::{MakeRun, Runner};
use crate::job::JobError;
use crate::job::store::{Snapshot, StoreChange};

/// The most items, and bytes of their inputs, that one round takes. They bound its memory.
const MAX_ROUND_ITEMS: usize = 4096;
const MAX_ROUND_BYTES: usize = 16 << 20;

/// The tasks that are under way.
struct Tasks {
    mode: Mode,
    running: FuturesUnordered<BoxFuture<'static, Stopped>>,
    /// Those that wait for the next commit.
    stopped: Vec<Stopped>,
    /// Those whose checkpoint is stored, and that can go on.
    ready: VecDeque<Task>,
    reading: Reading,
    round_items: usize,
    round_bytes: usize,
}

/// How far the stream of items has been read.
enum Reading {
    Open,
    Complete,
    Failed(JobError),
}

impl Tasks {
    fn new(mode: Mode) -> Self {
        Self {
            mode,
            running: FuturesUnordered::new(),
            stopped: Vec::new(),
            ready: VecDeque::new(),
            reading: Reading::Open,
            round_items: 0,
            round_bytes: 0,
        }
    }

    fn has_room(&self, concurrency: usize) -> bool {
        let mut busy = self.running.len();
        // A live row counts until it is stored, so that a full disk or a kill wastes no more calls
        // than run at once.
        if self.mode == Mode::Live {
            busy += self.stopped.len();
        }
        busy < concurrency
            && self.round_items < MAX_ROUND_ITEMS
            && self.round_bytes < MAX_ROUND_BYTES
    }

    fn push(&mut self, task: Task) {
        self.round_bytes += task.row.input.len();
        self.running.push(task.advance(self.mode).boxed());
    }

    /// Returns whether any task has stopped.
    fn poll_running(&mut self, context: &mut Context<'_>) -> bool {
        let stopped_before = self.stopped.len();
        while let Poll::Ready(Some(stopped)) = self.running.poll_next_unpin(context) {
            self.stopped.push(stopped);
        }
        self.stopped.len() > stopped_before
    }
}

impl<M: MakeRun> Runner<'_, M> {
    /// Takes the row of each item as far as it goes in this mode. Returns whether it read them all.
    pub(super) async fn process(
        &mut self,
        items: impl Stream<Item = Result<Item<M::Input>, JobError>>,
        mode: Mode,
    ) -> Result<bool, JobError> {
        let mut items = pin!(items);
        let mut is_cancelled = self.job.is_cancelled.subscribe();
        let mut cancellation = pin!(is_cancelled.changed().fuse());
        let mut tasks = Tasks::new(mode);
        while !self.is_done(&tasks) {
            poll_fn(|context| {
                // Polled only so that cancelling wakes a job that waits for its next input.
                let _ = cancellation.as_mut().poll(context);
                self.poll_round(&mut tasks, items.as_mut(), context)
            })
            .await;
            self.end_round(&mut tasks).await?;
        }
        match tasks.reading {
            Reading::Open => Ok(false),
            Reading::Complete => Ok(true),
            Reading::Failed(error) => Err(error),
        }
    }

    fn is_done(&self, tasks: &Tasks) -> bool {
        !self.takes_items(tasks) && tasks.running.is_empty() && tasks.ready.is_empty()
    }

    fn takes_items(&self, tasks: &Tasks) -> bool {
        // A batch's results are paid for, so they are taken even if the job is stopping.
        let wants_items = tasks.mode == Mode::Collect || self.may_send_requests(tasks.mode);
        wants_items && matches!(tasks.reading, Reading::Open)
    }

    fn may_send_requests(&self, mode: Mode) -> bool {
        mode != Mode::Collect && !self.is_stopping() && !self.outbox.is_blocked
    }

    /// Starts tasks and polls them. It is ready when there is something to store or to report, and
    /// nothing more can be done without waiting.
    fn poll_round(
        &mut self,
        tasks: &mut Tasks,
        mut items: Pin<&mut impl Stream<Item = Result<Item<M::Input>, JobError>>>,
        context: &mut Context<'_>,
    ) -> Poll<()> {
        let mut snapshot = None;
        loop {
            if let Err(error) = self.start_tasks(tasks, items.as_mut(), &mut snapshot, context) {
                tasks.reading = Reading::Failed(error);
            }
            let has_any_stopped = tasks.poll_running(context);
            // A live task that has stopped makes no room for another until it is stored.
            if !has_any_stopped || tasks.mode == Mode::Live {
                break;
            }
        }
        if tasks.round_items > 0 || !tasks.stopped.is_empty() || self.is_done(tasks) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }

    /// Starts as many as there is room for. The snapshot is taken when the first item needs it.
    fn start_tasks(
        &mut self,
        tasks: &mut Tasks,
        mut items: Pin<&mut impl Stream<Item = Result<Item<M::Input>, JobError>>>,
        snapshot: &mut Option<Snapshot>,
        context: &mut Context<'_>,
    ) -> Result<(), JobError> {
        while tasks.has_room(self.job.settings.concurrency) {
            if let Some(task) = tasks.ready.pop_front() {
                tasks.round_items += 1;
                self.launch(tasks, task);
                continue;
            }
            if !self.takes_items(tasks) {
                break;
            }
            let item = match items.as_mut().poll_next(context) {
                Poll::Ready(Some(item)) => item?,
                Poll::Ready(None) => {
                    tasks.reading = Reading::Complete;
                    break;
                }
                Poll::Pending => break,
            };
            tasks.round_items += 1;
            let snapshot = match snapshot {
                Some(snapshot) => snapshot,
                None => snapshot.insert(self.job.store.read()?),
            };
            let changes_before = self.changes.len();
            if let Some(task) = self.admit(item, snapshot)? {
                self.launch(tasks, task);
            } else if let Some(StoreChange::PutUnfinished(_, row)) =
                self.changes.get(changes_before)
            {
                // An input that goes straight to the store takes memory until the commit too.
                tasks.round_bytes += row.input.len();
            }
        }
        Ok(())
    }

    /// A task that may not send its request is dropped, and its row stays due in the store.
    fn launch(&mut self, tasks: &mut Tasks, task: Task) {
        if task.needs_model() {
            if tasks.mode == Mode::Live
                && let Err(error) = self.check_ceiling()
            {
                self.stop_with(error);
                // If the input has changed, this replaces the result of the old one.
                self.changes
                    .push(StoreChange::PutUnfinished(task.id, task.row));
                return;
            }
            if !self.may_send_requests(tasks.mode) {
                return;
            }
        }
        tasks.push(task);
    }

    /// Stores what the stopped tasks have, and then puts their requests in batches.
    async fn end_round(&mut self, tasks: &mut Tasks) -> Result<(), JobError> {
        let mut requests = Vec::new();
        for stopped in std::mem::take(&mut tasks.stopped) {
            match stopped {
                Stopped::AtCheckpoint(task) => {
                    let change = StoreChange::PutUnfinished(task.id.clone(), task.row.clone());
                    self.changes.push(change);
                    tasks.ready.push_back(task);
                }
                Stopped::Captured { id, row, line } => {
                    if tasks.mode == Mode::Capture {
                        requests.push((id.clone(), line));
                    }
                    self.changes.push(StoreChange::PutUnfinished(id, row));
                }
                Stopped::Ended { id, row, result } => {
                    self.handle_result(id, row, result, tasks.mode)
                }
            }
        }
        tasks.round_items = 0;
        tasks.round_bytes = 0;
        self.commit().await?;

        for (id, line) in requests {
            if !self.may_send_requests(tasks.mode) {
                break;
            }
            match self.add_to_batch(id, line).await {
                Ok(()) => {}
                // Other rows' work can still be stored after any error but this.
                Err(error @ JobError::Store(_)) => return Err(error),
                Err(error) => self.stop_with(error),
            }
        }
        Ok(())
    }
}
