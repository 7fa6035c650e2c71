//! [`Agent`] and its settings.

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::settings::Settings;
use super::start::Start;
use super::{Paused, ResponseFormat, Run, Tool, setup};
use crate::model::{ChatModel, Effort};
use crate::schema::{Compiled, Parsing, Schema};

/// A model with its instructions, tools and limits. It is cheap to clone and can be shared.
///
/// `D` is the state that each run brings for tools and validators: see [`needs`](Self::needs).
/// A mistake in the settings, such as two tools with one name, fails each run with `CONFIG`.
///
/// ```
/// use formwork::{Agent, MockModel};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct City {
///     name: String,
///     /// In millions.
///     population: f64,
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), formwork::StructuredError> {
/// # let model = MockModel::new().answer(serde_json::json!({"name": "Lima", "population": 10.1}));
/// let agent = Agent::new(model).instructions("Extract the city.").temperature(0.0);
/// let city = agent.run::<City>("Lima is home to 10.1 million people.").await?.output;
/// assert_eq!(city.name, "Lima");
/// # Ok(()) }
/// ```
#[must_use]
pub struct Agent<D = ()> {
    pub(super) settings: Arc<Settings>,
    pub(super) tools: Arc<Vec<Tool<D>>>,
}

impl Agent {
    /// An agent with no instructions and no tools.
    pub fn new(model: impl ChatModel) -> Self {
        Self {
            settings: Arc::new(Settings::new(Arc::new(model))),
            tools: Arc::default(),
        }
    }

    /// Declares the state that each run brings, which tools and validators find in their
    /// [`Context`](crate::Context).
    ///
    /// The agent then runs only through [`with`](Agent::with), so forgetting the state does not
    /// compile:
    ///
    /// ```compile_fail,E0599
    /// # use formwork::{Agent, MockModel};
    /// Agent::new(MockModel::new()).needs::<u32>().run::<String>("Hello.");
    /// ```
    pub fn needs<D: Send + Sync + 'static>(self) -> Agent<D> {
        Agent {
            settings: self.settings,
            tools: Arc::new(self.tools.iter().map(Tool::ignoring_deps).collect()),
        }
    }

    /// Asks for a `T`. A `String` is the model's plain text, less any reasoning block that it
    /// begins with.
    pub fn run<T: DeserializeOwned + JsonSchema + Send + 'static>(
        &self,
        prompt: impl Into<String>,
    ) -> Run<T> {
        self.with(()).run(prompt)
    }

    /// Asks for a value of this schema, which may be known only at run time.
    pub fn run_as<T: DeserializeOwned + Send + 'static>(
        &self,
        schema: &Schema<T>,
        prompt: impl Into<String>,
    ) -> Run<T> {
        self.with(()).run_as(schema, prompt)
    }

    /// Goes on with a run that was [`Paused`], once each of its calls has been decided on.
    ///
    /// `T` must be the type that the run began with. It keeps its conversation, counters, usage,
    /// output name, instructions and examples. Validators cannot be stored, so add them again.
    pub fn resume<T: DeserializeOwned + JsonSchema + Send + 'static>(
        &self,
        paused: Paused,
    ) -> Run<T> {
        self.with(()).resume(paused)
    }

    /// As [`resume`](Self::resume), for a run that began with [`run_as`](Self::run_as).
    pub fn resume_as<T: DeserializeOwned + Send + 'static>(
        &self,
        schema: &Schema<T>,
        paused: Paused,
    ) -> Run<T> {
        self.with(()).resume_as(schema, paused)
    }
}

impl<D: Send + Sync + 'static> Agent<D> {
    /// Gives the next run its state.
    pub fn with(&self, deps: D) -> WithDeps<D> {
        WithDeps {
            agent: self.clone(),
            deps,
        }
    }

    /// Adds a tool that the model may call before it answers.
    pub fn tool(mut self, tool: Tool<D>) -> Self {
        let definition = tool.definition.clone();
        Arc::make_mut(&mut self.tools).push(tool);
        self.set(|settings| {
            if let Err(mistake) = setup::check_tool(settings, &definition) {
                settings.tool_mistake.get_or_insert(mistake);
            }
            settings.tools.push(definition);
        })
    }

    /// Adds several tools.
    pub fn tools(self, tools: impl IntoIterator<Item = Tool<D>>) -> Self {
        tools.into_iter().fold(self, Self::tool)
    }

    /// Replaces the model that is asked first. All else stays, so a clone can serve another tenant.
    pub fn model(self, model: impl ChatModel) -> Self {
        self.set(|settings| {
            settings.models[0] = Arc::new(model);
            #[cfg(feature = "chunking")]
            {
                settings.known_sizes = Arc::default();
            }
        })
    }

    /// Adds a stronger model, which takes over a run when the one before it has used up its
    /// attempts or is cut off.
    ///
    /// It sees the conversation so far and what went wrong, is asked in the way that suits it best,
    /// and has [`max_attempts`](Self::max_attempts) of its own. The other limits span the whole
    /// run.
    ///
    /// ```
    /// use formwork::{Agent, MockModel};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), formwork::StructuredError> {
    /// # let (small, large) = (MockModel::new().text("Many."), MockModel::new().answer(8));
    /// let agent = Agent::new(small).escalate_to(large).max_attempts(1);
    /// let answer = agent.run::<u8>("How many planets?").await?;
    /// assert_eq!((answer.output, answer.attempts), (8, 2));
    /// # Ok(()) }
    /// ```
    pub fn escalate_to(self, model: impl ChatModel) -> Self {
        self.set(|settings| settings.models.push(Arc::new(model)))
    }

    /// The agent's name in traces.
    pub fn name(self, name: impl Into<String>) -> Self {
        self.set(|settings| settings.name = Some(name.into()))
    }

    /// The system prompt.
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        self.set(|settings| {
            settings.instructions = Some(instructions.into()).filter(|text| !text.trim().is_empty())
        })
    }

    /// How the model is asked for the answer. The default is [`ResponseFormat::Auto`].
    pub fn response_format(self, format: ResponseFormat) -> Self {
        self.set(|settings| settings.response_format = format)
    }

    /// The sampling temperature. Unset, none is sent, which is all that some reasoning models
    /// accept.
    pub fn temperature(self, temperature: f64) -> Self {
        self.set(|settings| settings.temperature = Some(temperature))
    }

    /// The share of probability that tokens are sampled from, from 0 to 1.
    pub fn top_p(self, top_p: f64) -> Self {
        self.set(|settings| settings.top_p = Some(top_p))
    }

    /// The seed of the sampling. An API that has none gives `UNSUPPORTED`.
    pub fn seed(self, seed: u64) -> Self {
        self.set(|settings| settings.seed = Some(seed))
    }

    /// Texts at which the model stops writing. An API that has none gives `UNSUPPORTED`.
    pub fn stop(self, texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.set(|settings| settings.stop = texts.into_iter().map(Into::into).collect())
    }

    /// The most tokens of one reply, reasoning included. A reply that it cuts off gives
    /// `TRUNCATED`.
    pub fn max_tokens(self, tokens: u32) -> Self {
        self.set(|settings| settings.max_tokens = Some(tokens))
    }

    /// How hard a reasoning model thinks.
    pub fn reasoning_effort(self, effort: Effort) -> Self {
        self.set(|settings| settings.reasoning_effort = Some(effort))
    }

    /// The most answers that one model may give in a run. Prose in place of an answer counts too.
    /// The default is 3.
    pub fn max_attempts(self, attempts: u32) -> Self {
        self.set(|settings| settings.max_attempts = attempts)
    }

    /// The most model calls in one run. The default is 20.
    pub fn max_steps(self, steps: u32) -> Self {
        self.set(|settings| settings.max_steps = steps)
    }

    /// The most tool calls of one turn that run at once. The default is 8.
    pub fn max_concurrent_tools(self, calls: usize) -> Self {
        self.set(|settings| settings.max_concurrent_tools = calls)
    }

    /// The most parts of a [`chunked`](Run::chunked) run that are asked for at once. The default is
    /// 4.
    #[cfg(feature = "chunking")]
    pub fn max_concurrent_parts(self, parts: usize) -> Self {
        self.set(|settings| settings.max_concurrent_parts = parts)
    }

    /// A ceiling on one run's input and output tokens.
    ///
    /// A run that has reached it makes no further call, and fails with `BUDGET_EXCEEDED` unless the
    /// reply that reached it was a good answer. With a model that reports no tokens, it gives
    /// `CONFIG`.
    pub fn max_total_tokens(self, tokens: u64) -> Self {
        self.set(|settings| settings.ceilings.tokens = Some(tokens))
    }

    /// A ceiling on one run's cost in US dollars, which works as
    /// [`max_total_tokens`](Self::max_total_tokens) does.
    pub fn max_cost(self, dollars: f64) -> Self {
        self.set(|settings| settings.ceilings.cost = Some(dollars))
    }

    /// The longest that one run may take, with its retries and tools. It needs tokio's timer.
    ///
    /// It starts afresh when a paused run is resumed.
    pub fn deadline(self, deadline: Duration) -> Self {
        self.set(|settings| settings.deadline = Some(deadline))
    }

    /// How answers and tool arguments are read.
    pub fn parsing(self, parsing: Parsing) -> Self {
        self.set(|settings| settings.parsing = parsing)
    }

    /// Whether traces hold prompts, replies, and tools' arguments and results. By default they do
    /// not.
    pub fn trace_content(self, is_traced: bool) -> Self {
        self.set(|settings| settings.trace_content = is_traced)
    }

    fn set(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(Arc::make_mut(&mut self.settings));
        self
    }
}

impl<D> Clone for Agent<D> {
    fn clone(&self) -> Self {
        Self {
            settings: self.settings.clone(),
            tools: self.tools.clone(),
        }
    }
}

impl<D> fmt::Debug for Agent<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings {
            models,
            name,
            response_format,
            ..
        } = &*self.settings;
        let model = &models[0];
        f.debug_struct("Agent")
            .field("name", name)
            .field(
                "model",
                &format_args!("{}:{}", model.vendor(), model.name()),
            )
            .field("response_format", response_format)
            .field("tools", &self.tools)
            .finish_non_exhaustive()
    }
}

/// An agent with the state for one run, from [`Agent::with`].
#[derive(Debug)]
#[must_use]
pub struct WithDeps<D> {
    agent: Agent<D>,
    deps: D,
}

impl<D: Send + Sync + 'static> WithDeps<D> {
    /// As [`Agent::run`].
    pub fn run<T: DeserializeOwned + JsonSchema + Send + 'static>(
        self,
        prompt: impl Into<String>,
    ) -> Run<T, D> {
        Run::new(
            self.agent,
            self.deps,
            schema_of::<T>(),
            Start::prompt(prompt.into()),
        )
    }

    /// As [`Agent::run_as`].
    pub fn run_as<T: DeserializeOwned + Send + 'static>(
        self,
        schema: &Schema<T>,
        prompt: impl Into<String>,
    ) -> Run<T, D> {
        let schema = Some(schema.compiled.clone());
        Run::new(self.agent, self.deps, schema, Start::prompt(prompt.into()))
    }

    /// As [`Agent::resume`].
    pub fn resume<T: DeserializeOwned + JsonSchema + Send + 'static>(
        self,
        paused: Paused,
    ) -> Run<T, D> {
        Run::new(
            self.agent,
            self.deps,
            schema_of::<T>(),
            Start::paused(paused),
        )
    }

    /// As [`Agent::resume_as`].
    pub fn resume_as<T: DeserializeOwned + Send + 'static>(
        self,
        schema: &Schema<T>,
        paused: Paused,
    ) -> Run<T, D> {
        let schema = Some(schema.compiled.clone());
        Run::new(self.agent, self.deps, schema, Start::paused(paused))
    }
}

/// A `String` is the model's plain text, and has no schema.
fn schema_of<T: DeserializeOwned + JsonSchema + 'static>() -> Option<Arc<Compiled>> {
    if TypeId::of::<T>() == TypeId::of::<String>() {
        return None;
    }
    Some(Compiled::of::<T>())
}
