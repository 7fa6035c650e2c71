//! What tools and validators know of their run.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::budget::{Budget, Ceilings, Spending};
use crate::model::Usage;

/// What a tool or a validator knows of the run that called it.
///
/// `cx.deps` is the state given to [`Agent::with`](crate::Agent::with). Each tool call has a
/// context of its own, and they all share that state.
#[non_exhaustive]
pub struct Context<D = ()> {
    /// Which model call this follows, counted from 1.
    pub step: u32,
    /// Which answer the run is working on, counted from 1.
    pub attempt: u32,
    /// What the run has used so far.
    pub usage: Usage,
    /// The id of the call that a tool is serving. A validator has none.
    ///
    /// It stays the same however often a [`Paused`](crate::Paused) run is resumed. Other runs may
    /// have the same id, so an idempotency key needs your own id for the run too.
    pub call_id: Option<String>,
    shared: Arc<RunDeps<D>>,
    pub(super) budget: Arc<Budget>,
}

/// What all the [`Context`]s of a run share, and deref to.
#[derive(Debug)]
#[non_exhaustive]
pub struct RunDeps<D> {
    /// The state given to [`Agent::with`](crate::Agent::with).
    pub deps: D,
}

impl<D> Context<D> {
    /// The context of a run's first step, for calling a [`Validator`](crate::Validator) in a test.
    pub fn new(deps: D) -> Self {
        let budget = Budget::new(Ceilings::default(), Spending::default(), None);
        Self::with_budget(deps, budget)
    }

    pub(super) fn with_budget(deps: D, budget: Arc<Budget>) -> Self {
        Self {
            step: 1,
            attempt: 1,
            usage: Usage::default(),
            call_id: None,
            shared: Arc::new(RunDeps { deps }),
            budget,
        }
    }

    pub(super) fn without_deps(&self) -> Context {
        self.sharing(Arc::new(RunDeps { deps: () }))
    }

    fn sharing<E>(&self, shared: Arc<RunDeps<E>>) -> Context<E> {
        Context {
            step: self.step,
            attempt: self.attempt,
            usage: self.usage,
            call_id: self.call_id.clone(),
            shared,
            budget: self.budget.clone(),
        }
    }
}

impl<D> Deref for Context<D> {
    type Target = RunDeps<D>;

    fn deref(&self) -> &RunDeps<D> {
        &self.shared
    }
}

impl<D> Clone for Context<D> {
    fn clone(&self) -> Self {
        self.sharing(self.shared.clone())
    }
}

impl<D: fmt::Debug> fmt::Debug for Context<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("deps", &self.deps)
            .field("step", &self.step)
            .field("attempt", &self.attempt)
            .field("usage", &self.usage)
            .field("call_id", &self.call_id)
            .finish_non_exhaustive()
    }
}

/// A function of a borrowed context whose future is `Send`, which `AsyncFn` cannot yet say.
#[diagnostic::on_unimplemented(
    message = "this is not an async function of a `&Context<{D}>` and a `{A}` whose future is `Send`",
    note = "write `async |cx, value| {{ .. }}`, and hold no `Rc`, `RefCell` or `MutexGuard` across an `.await`"
)]
pub trait SendFn<'a, D: 'a, A, R> {
    type Future: Future<Output = R> + Send + 'a;

    fn start(self, context: &'a Context<D>, argument: A) -> Self::Future;
}

impl<'a, D: 'a, A, R, F, Fut> SendFn<'a, D, A, R> for F
where
    F: FnOnce(&'a Context<D>, A) -> Fut,
    Fut: Future<Output = R> + Send + 'a,
{
    type Future = Fut;

    fn start(self, context: &'a Context<D>, argument: A) -> Fut {
        self(context, argument)
    }
}
