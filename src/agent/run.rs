//! [`Run`]: what belongs to one call of an agent.

use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;

use super::context::SendFn;
use super::receive::Listener;
use super::session::Session;
use super::validator::{Async, Plain};
use super::{Agent, Answer, AnswerStream, Context, Rejection, StructuredError, Validator};
use crate::model::{Attachment, Message};
use crate::schema::Compiled;

/// One call of an agent. Await it, or [`stream`](Self::stream) it.
///
/// It owns all that it needs, so it can be returned from a function, and `into_future()` gives a
/// future that can be spawned. Dropping that future cancels the run.
///
/// ```
/// use formwork::{Agent, MockModel, Retry, Run};
///
/// fn year(agent: &Agent, text: &str) -> Run<u16> {
///     agent.run(text).output_name("year").validate(|_, year| match year {
///         1000.. => Ok(year),
///         _ => Err(Retry::new("Write all four digits.").into()),
///     })
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), formwork::StructuredError> {
/// let agent = Agent::new(MockModel::new().answer(98).answer(1998));
/// assert_eq!(year(&agent, "It opened in '98.").await?.output, 1998);
/// # Ok(()) }
/// ```
#[must_use = "a run does nothing until it is awaited or streamed"]
pub struct Run<T, D = ()> {
    pub(super) agent: Agent<D>,
    pub(super) deps: D,
    /// `None` for plain text.
    pub(super) schema: Option<Arc<Compiled>>,
    pub(super) name: Option<Arc<str>>,
    pub(super) history: Vec<Message>,
    pub(super) prompt: String,
    pub(super) attachments: Vec<Attachment>,
    pub(super) validators: Vec<Box<dyn Validator<T, D>>>,
}

impl<T: DeserializeOwned + Send + 'static, D: Send + Sync + 'static> Run<T, D> {
    pub(super) fn new(
        agent: Agent<D>,
        deps: D,
        schema: Option<Arc<Compiled>>,
        prompt: String,
    ) -> Self {
        Self {
            agent,
            deps,
            schema,
            name: None,
            history: Vec::new(),
            prompt,
            attachments: Vec::new(),
            validators: Vec::new(),
        }
    }

    /// The name of the wire schema and of the answer tool. The default is `structured_response`.
    pub fn output_name(self, name: impl Into<String>) -> Self {
        Self {
            name: Some(name.into().into()),
            ..self
        }
    }

    /// Goes on from an earlier conversation. With an empty prompt, nothing is added to it.
    pub fn history(self, messages: impl IntoIterator<Item = Message>) -> Self {
        Self {
            history: messages.into_iter().collect(),
            ..self
        }
    }

    /// Sends an image or a PDF with the prompt.
    pub fn attach(mut self, attachment: Attachment) -> Self {
        self.attachments.push(attachment);
        self
    }

    /// Adds a rule. Rules run in order, each on what the last returned, until one says [`Retry`](crate::Retry).
    pub fn validate<F>(self, rule: F) -> Self
    where
        F: Fn(&Context<D>, T) -> Result<T, Rejection> + Send + Sync + 'static,
    {
        self.validator(Plain(rule))
    }

    /// Adds a rule that awaits, written as `async |cx, value| { .. }`. It is cloned for each answer.
    pub fn validate_async<F>(self, rule: F) -> Self
    where
        F: AsyncFn(&Context<D>, T) -> Result<T, Rejection> + Clone + Send + Sync + 'static,
        F: for<'a> SendFn<'a, D, T, Result<T, Rejection>>,
    {
        self.validator(Async(rule))
    }

    /// Adds a rule that is a type of its own.
    pub fn validator(mut self, validator: impl Validator<T, D>) -> Self {
        self.validators.push(Box::new(validator));
        self
    }

    /// Runs in the same way, and yields the answer as it fills in.
    pub fn stream(self) -> AnswerStream<T> {
        AnswerStream::new(self)
    }
}

impl<T: DeserializeOwned + Send + 'static, D: Send + Sync + 'static> IntoFuture for Run<T, D> {
    type Output = Result<Answer<T>, StructuredError>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { Session::new(self, Listener::default()).complete().await })
    }
}

impl<T, D> fmt::Debug for Run<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run")
            .field("agent", &self.agent)
            .field("output", &std::any::type_name::<T>())
            .finish_non_exhaustive()
    }
}
