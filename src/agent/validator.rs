//! The user's own rules for an answer.

use std::sync::Arc;

use async_trait::async_trait;

use super::context::SendFn;
use super::error::Cause;
use super::rejection::Reason;
use super::{Context, Rejection};
use crate::model::ErrorKind;
use crate::schema::Problems;

/// A rule that an answer must pass after its schema. It may also change the answer.
///
/// For most rules a closure will do: see [`Run::validate`](crate::Run::validate).
///
/// ```
/// use formwork::{Agent, Context, MockModel, Rejection, Retry, Validator};
///
/// struct AtMost(usize);
///
/// #[formwork::async_trait]
/// impl Validator<Vec<String>> for AtMost {
///     async fn validate(&self, _: &Context, tags: Vec<String>) -> Result<Vec<String>, Rejection> {
///         if tags.len() <= self.0 { Ok(tags) } else { Err(Retry::new(format!("Give {} at most.", self.0)).into()) }
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), formwork::StructuredError> {
/// let agent = Agent::new(MockModel::new().answer(["a", "b"]).answer(["a"]));
/// let answer = agent.run::<Vec<String>>("Tag this.").validator(AtMost(1)).await?;
/// assert_eq!(answer.attempts, 2);
/// # Ok(()) }
/// ```
#[async_trait]
pub trait Validator<T, D = ()>: Send + Sync + 'static {
    /// Returns the value to go on with, or says why not.
    async fn validate(&self, context: &Context<D>, value: T) -> Result<T, Rejection>;
}

pub(super) type Validators<T, D> = Arc<[Box<dyn Validator<T, D>>]>;

/// Why a value was not accepted.
pub(super) enum Declined {
    /// The model can be told of these.
    Problems(Problems),
    /// A validator failed, which ends the run.
    Failure(Cause),
}

/// Runs each on what the last returned, until one has problems with the value.
pub(super) async fn run_all<T: 'static, D: 'static>(
    validators: &[Box<dyn Validator<T, D>>],
    context: &Context<D>,
    mut value: T,
) -> Result<T, Declined> {
    for validator in validators {
        value = match validator.validate(context, value).await {
            Ok(value) => value,
            Err(Rejection(Reason::Retry { problems, .. })) => {
                return Err(Declined::Problems(problems));
            }
            Err(Rejection(Reason::Error(error))) => {
                let cause = Cause::failed(ErrorKind::ValidatorFailed, "a validator", error);
                return Err(Declined::Failure(cause));
            }
        };
    }
    Ok(value)
}

pub(super) struct Plain<F>(pub F);

#[async_trait]
impl<T: Send + 'static, D: Send + Sync, F> Validator<T, D> for Plain<F>
where
    F: Fn(&Context<D>, T) -> Result<T, Rejection> + Send + Sync + 'static,
{
    async fn validate(&self, context: &Context<D>, value: T) -> Result<T, Rejection> {
        self.0(context, value)
    }
}

pub(super) struct Async<F>(pub F);

#[async_trait]
impl<T: Send + 'static, D: Send + Sync + 'static, F> Validator<T, D> for Async<F>
where
    F: for<'a> SendFn<'a, D, T, Result<T, Rejection>> + Clone + Send + Sync + 'static,
{
    async fn validate(&self, context: &Context<D>, value: T) -> Result<T, Rejection> {
        self.0.clone().start(context, value).await
    }
}
