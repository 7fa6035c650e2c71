//! All that depends on the user's types. The rest of the runner sees a value only as stored JSON.

use std::marker::PhantomData;

use async_trait::async_trait;
use futures_util::FutureExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::task::{RunResult, Stepwise, Work};
use crate::agent::steps::{Account, Checkpoint, Ended, Steps};
use crate::job::store::Fingerprint;
use crate::{Run, StructuredError};

/// The function that [`Job::run`](crate::job::Job::run) is given, with the bounds on its types.
pub(in crate::job) trait MakeRun {
    type Input: Serialize + DeserializeOwned;
    type Output: Serialize + DeserializeOwned + Send + 'static;
    type Deps: Send + Sync + 'static;

    fn make_run(&self, input: &Self::Input) -> Run<Self::Output, Self::Deps>;
}

/// A closure as a [`MakeRun`]. It needs a wrapper, since `Fn(&I)` alone does not fix an `I`.
pub(in crate::job) struct RunMaker<I, F> {
    make_run: F,
    input: PhantomData<fn(&I)>,
}

impl<I, F> RunMaker<I, F> {
    pub fn new(make_run: F) -> Self {
        Self {
            make_run,
            input: PhantomData,
        }
    }
}

impl<I, T, D, F> MakeRun for RunMaker<I, F>
where
    I: Serialize + DeserializeOwned,
    T: Serialize + DeserializeOwned + Send + 'static,
    D: Send + Sync + 'static,
    F: Fn(&I) -> Run<T, D>,
{
    type Input = I;
    type Output = T;
    type Deps = D;

    fn make_run(&self, input: &I) -> Run<T, D> {
        (self.make_run)(input)
    }
}

/// Starts the run, or goes on with it from the checkpoint.
pub(super) fn start<M: MakeRun>(
    run: Run<M::Output, M::Deps>,
    fingerprint: Fingerprint,
    checkpoint: Option<Checkpoint>,
    account: &Account,
) -> Result<Work, StructuredError> {
    if run.is_chunked() {
        let whole = account.run_whole(run);
        let stored = whole.map(move |result| RunResult::new(fingerprint, result));
        return Ok(Work::Whole(stored.boxed()));
    }
    let steps = Steps::new(run, checkpoint, account)?;
    Ok(Work::Stepwise(Box::new(steps)))
}

#[async_trait]
impl<T, D> Stepwise for Steps<T, D>
where
    T: Serialize + DeserializeOwned + Send + 'static,
    D: Send + Sync + 'static,
{
    fn needs_model(&self) -> bool {
        Steps::needs_model(self)
    }

    fn may_wait(&self) -> bool {
        Steps::may_wait(self)
    }

    fn is_finished(&self) -> bool {
        Steps::is_finished(self)
    }

    fn checkpoint(&self) -> String {
        Steps::checkpoint(self)
    }

    async fn step(&mut self) -> Result<(), Ended> {
        Steps::step(self).await
    }

    fn finish(
        self: Box<Self>,
        fingerprint: Fingerprint,
        last_step: Result<(), Ended>,
    ) -> RunResult {
        RunResult::new(fingerprint, Steps::finish(*self, last_step))
    }
}
