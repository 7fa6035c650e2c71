//! [`Agent`] and its settings.

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::{ResponseFormat, Run, Tool};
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

#[derive(Clone)]
pub(super) struct Settings {
    pub model: Arc<dyn ChatModel>,
    pub name: Option<String>,
    pub instructions: Option<String>,
    pub response_format: ResponseFormat,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub reasoning_effort: Option<Effort>,
    pub max_attempts: u32,
    pub max_steps: u32,
    pub max_concurrent_tools: usize,
    pub max_total_tokens: Option<u64>,
    pub max_cost: Option<f64>,
    pub deadline: Option<Duration>,
    pub parsing: Parsing,
    pub trace_content: bool,
    /// The first mistake among the tools.
    pub tool_mistake: Option<String>,
}

impl Agent {
    /// An agent with no instructions and no tools.
    pub fn new(model: impl ChatModel) -> Self {
        let settings = Settings {
            model: Arc::new(model),
            name: None,
            instructions: None,
            response_format: ResponseFormat::Auto,
            temperature: None,
            max_tokens: None,
            reasoning_effort: None,
            max_attempts: 3,
            max_steps: 20,
            max_concurrent_tools: 8,
            max_total_tokens: None,
            max_cost: None,
            deadline: None,
            parsing: Parsing::default(),
            trace_content: false,
            tool_mistake: None,
        };
        Self {
            settings: Arc::new(settings),
            tools: Arc::default(),
        }
    }

    /// Declares the state that each run brings, which tools and validators find in their [`Context`](crate::Context).
    ///
    /// The agent then runs only through [`with`](Agent::with), so forgetting the state does not compile:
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

    /// Asks for a `T`. A `String` is the model's plain text, less any reasoning block that it begins with.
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
        let is_taken = self.tools.iter().any(|other| other.name == tool.name);
        let mistake = is_taken.then(|| {
            format!(
                "two tools are named {:?}; give each its own name",
                tool.name
            )
        });
        let mistake = mistake.or_else(|| tool.mistake());
        Arc::make_mut(&mut self.tools).push(tool);
        self.set(|settings| settings.tool_mistake = settings.tool_mistake.take().or(mistake))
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

    /// The sampling temperature. Unset, none is sent, which is all that some reasoning models accept.
    pub fn temperature(self, temperature: f64) -> Self {
        self.set(|settings| settings.temperature = Some(temperature))
    }

    /// The most tokens of one reply, reasoning included. A reply that it cuts off gives `TRUNCATED`.
    pub fn max_tokens(self, tokens: u32) -> Self {
        self.set(|settings| settings.max_tokens = Some(tokens))
    }

    /// How hard a reasoning model thinks.
    pub fn reasoning_effort(self, effort: Effort) -> Self {
        self.set(|settings| settings.reasoning_effort = Some(effort))
    }

    /// The most answers in one run, prose in place of one included. The default is 3.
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

    /// A ceiling on one run's input and output tokens.
    ///
    /// A run that has reached it makes no further call, and fails with `BUDGET_EXCEEDED` unless the
    /// reply that reached it was a good answer. With a model that reports no tokens, it gives `CONFIG`.
    pub fn max_total_tokens(self, tokens: u64) -> Self {
        self.set(|settings| settings.max_total_tokens = Some(tokens))
    }

    /// A ceiling on one run's cost in US dollars, which works as [`max_total_tokens`](Self::max_total_tokens) does.
    pub fn max_cost(self, dollars: f64) -> Self {
        self.set(|settings| settings.max_cost = Some(dollars))
    }

    /// The longest that one run may take, with its retries and tools. It needs tokio's timer.
    pub fn deadline(self, deadline: Duration) -> Self {
        self.set(|settings| settings.deadline = Some(deadline))
    }

    /// How answers and tool arguments are read.
    pub fn parsing(self, parsing: Parsing) -> Self {
        self.set(|settings| settings.parsing = parsing)
    }

    /// Whether traces hold prompts, replies, and tools' arguments and results. By default they do not.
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
            model,
            name,
            response_format,
            ..
        } = &*self.settings;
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
        let schema = (TypeId::of::<T>() != TypeId::of::<String>()).then(Compiled::of::<T>);
        Run::new(self.agent, self.deps, schema, prompt.into())
    }

    /// As [`Agent::run_as`].
    pub fn run_as<T: DeserializeOwned + Send + 'static>(
        self,
        schema: &Schema<T>,
        prompt: impl Into<String>,
    ) -> Run<T, D> {
        Run::new(
            self.agent,
            self.deps,
            Some(schema.compiled.clone()),
            prompt.into(),
        )
    }
}
