//! What tools and validators know of their run.

use crate::model::Usage;

/// What a tool or a validator knows of the run that called it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Context<D = ()> {
    /// The state given to [`Agent::with`](crate::Agent::with).
    pub deps: D,
    /// Which model call this follows, counted from 1.
    pub step: u32,
    /// Which answer the run is working on, counted from 1.
    pub attempt: u32,
    /// What the run has used so far.
    pub usage: Usage,
}

impl<D> Context<D> {
    /// The context of a run's first step, for calling a [`Validator`](crate::Validator) in a test.
    pub fn new(deps: D) -> Self {
        Self {
            deps,
            step: 1,
            attempt: 1,
            usage: Usage::default(),
        }
    }

    pub(super) fn without_deps(&self) -> Context {
        Context {
            deps: (),
            step: self.step,
            attempt: self.attempt,
            usage: self.usage,
        }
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
