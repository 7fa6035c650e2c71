//! [`Run`]: what belongs to one call of an agent.

use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::budget::Budget;
use super::context::SendFn;
use super::machine::Example;
use super::receive::Listener;
use super::start::Start;
use super::validator::{Async, Plain};
use super::{Agent, Answer, AnswerStream, Context, Rejection, StructuredError, Validator, driver};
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
    pub(super) start: Start,
    pub(super) validators: Vec<Box<dyn Validator<T, D>>>,
    /// That of the run which this one is charged to.
    pub(super) parent_budget: Option<Arc<Budget>>,
    #[cfg(feature = "chunking")]
    pub(super) chunked: Option<super::chunked::Chunked<T, D>>,
}

impl<T: DeserializeOwned + Send + 'static, D: Send + Sync + 'static> Run<T, D> {
    pub(super) fn new(
        agent: Agent<D>,
        deps: D,
        schema: Option<Arc<Compiled>>,
        start: Start,
    ) -> Self {
        Self {
            agent,
            deps,
            schema,
            start,
            validators: Vec::new(),
            parent_budget: None,
            #[cfg(feature = "chunking")]
            chunked: None,
        }
    }

    /// The name of the native schema or of the answer tool. The default is `structured_response`.
    pub fn output_name(mut self, name: impl Into<String>) -> Self {
        self.start.output_name = Some(name.into().into());
        self
    }

    /// Instructions for this run alone. They end the system prompt, so that a vendor can still
    /// cache the agent's own.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.start.instructions = Some(instructions.into()).filter(|text| !text.trim().is_empty());
        self
    }

    /// Adds a worked example: a prompt, and the right answer to it.
    ///
    /// The model sees it before the conversation, in the very form that it must answer in. It is
    /// no part of [`Answer::messages`]. One that breaks the schema fails the run with `CONFIG`.
    ///
    /// ```
    /// use formwork::{Agent, MockModel};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), formwork::StructuredError> {
    /// # let agent = Agent::new(MockModel::new().answer(1998));
    /// let answer = agent.run::<u16>("It opened in '98.").example("Built in '07.", &2007).await?;
    /// assert_eq!(answer.messages[0].text(), "It opened in '98.");
    /// # Ok(()) }
    /// ```
    pub fn example<A>(mut self, prompt: impl Into<String>, answer: &A) -> Self
    where
        T: Borrow<A>,
        A: Serialize + ?Sized,
    {
        let mut text = serde_json::to_string(answer);
        if self.schema.is_none() {
            text = text.and_then(|json| serde_json::from_str(&json));
        }
        match text {
            Ok(answer) => self.start.examples.push(Example {
                prompt: prompt.into(),
                answer,
            }),
            Err(_) => {
                let number = self.start.examples.len() + 1;
                let mistake = format!("example {number} cannot be written as JSON");
                self.start.mistake.get_or_insert(mistake);
            }
        }
        self
    }

    /// Goes on from an earlier conversation. With an empty prompt, nothing is added to it.
    ///
    /// Each call in it must have its result straight after its turn, or the run fails with
    /// `CONFIG`.
    pub fn history(mut self, messages: impl IntoIterator<Item = Message>) -> Self {
        self.start.history = messages.into_iter().collect();
        self
    }

    /// Sends an image or a PDF with the prompt.
    pub fn attach(mut self, attachment: Attachment) -> Self {
        self.start.attachments.push(attachment);
        self
    }

    /// Keeps the good part of the last attempt. Optional values and list items that still have a
    /// problem are left out and listed in [`Answer::dropped`], and the rest is checked again in
    /// full.
    ///
    /// It costs no call, so with `max_attempts(1)` the first answer is the only one. The run still
    /// fails if a required value has a problem, or a validator rejects it without
    /// [`Retry::at`](crate::Retry::at).
    ///
    /// ```
    /// use formwork::{Agent, MockModel};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), formwork::StructuredError> {
    /// let agent = Agent::new(MockModel::new().answer([7, -1, 3])).max_attempts(1);
    /// let answer = agent.run::<Vec<u32>>("Count the crates.").salvage().await?;
    /// assert_eq!(answer.output, [7, 3]);
    /// assert_eq!(answer.dropped[0].path.to_string(), "[1]");
    /// # Ok(()) }
    /// ```
    pub fn salvage(mut self) -> Self {
        self.start.salvages = true;
        self
    }

    /// Reads a prompt of any length in overlapping parts, and merges their answers into one.
    ///
    /// The whole prompt is the document, so say what to do with it in `instructions`. The
    /// [manual](crate::manual) has the rules of merging.
    ///
    /// ```
    /// use formwork::{Agent, Chunking, MockModel};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), formwork::StructuredError> {
    /// # let agent = Agent::new(MockModel::new().answer(["Tagus"]).answer(["Douro"]));
    /// let book = "The Tagus ends in Lisbon.\n\nThe Douro ends in Porto.";
    /// let run = agent.run::<Vec<String>>(book).instructions("List the rivers.");
    /// assert_eq!(run.chunked(Chunking::Bytes(30)).await?.output, ["Tagus", "Douro"]);
    /// # Ok(()) }
    /// ```
    #[cfg(feature = "chunking")]
    pub fn chunked(mut self, chunking: super::Chunking) -> Self {
        self.chunked = Some(super::chunked::Chunked::new(chunking));
        self
    }

    /// Counts this run in the usage and budget of the run whose tool or validator started it.
    ///
    /// Each of its calls is added to that run's usage as it is made, whether or not this run goes
    /// on to succeed, and none is made past that run's budget.
    ///
    /// ```
    /// use formwork::{Agent, Context, MockModel, Tool};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), formwork::StructuredError> {
    /// # let model = MockModel::new().tool_call("translate", "Merci").text("It means thanks.");
    /// # let translator = Agent::new(MockModel::new().text("Thanks"));
    /// let translate = async move |cx: &Context, text: String| {
    ///     Ok(translator.run::<String>(text).charge_to(cx).await?.output)
    /// };
    /// let agent = Agent::new(model).tool(Tool::new("translate", "Translates to English.", translate));
    /// assert_eq!(agent.run::<String>("What is merci?").await?.usage.requests, 3);
    /// # Ok(()) }
    /// ```
    pub fn charge_to<P>(mut self, parent: &Context<P>) -> Self {
        self.parent_budget = Some(parent.budget.clone());
        self
    }

    /// Adds a rule. Rules run in order, each on what the last returned, until one says
    /// [`Retry`](crate::Retry).
    pub fn validate<F>(self, rule: F) -> Self
    where
        F: Fn(&Context<D>, T) -> Result<T, Rejection> + Send + Sync + 'static,
    {
        self.validator(Plain(rule))
    }

    /// Adds a rule that awaits, written as `async |cx, value| { .. }`. It is cloned for each
    /// answer.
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
        Box::pin(driver::complete(self, Listener::default()))
    }
}

impl<T, D> Run<T, D> {
    /// Whether `T` would lose a field on its way through JSON.
    pub(crate) fn has_unwritten_field(&self) -> bool {
        self.schema
            .as_ref()
            .is_some_and(|schema| schema.has_unwritten_field())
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
