//! The one driver of the loop. It does what the machine asks for, and hands back each result.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use tokio::time::timeout;
use tracing::Instrument;

use super::answer::Outcome;
use super::budget::{self, Budget};
use super::check::{self, Passed};
use super::error::Cause;
use super::machine::{Machine, Next, State, Verdict};
use super::receive::{Listener, Received, Signal};
use super::validator::Validators;
use super::{
    Agent, Answer, Context, Paused, Reset, Run, StructuredError, Tool, calls, extract, trace,
};
use crate::model::{Chunk, ErrorKind, Finish, ModelError, Reply, Usage};
use crate::schema::Compiled;
use crate::source::Extraction;

/// A run that is under way: its machine, and all that cannot be stored with that.
pub(super) struct Driver<T, D> {
    /// Boxed, since a driver is moved several times in a run.
    pub machine: Box<Machine>,
    /// The user's. The machine's is the one that is asked for, which may be another.
    schema: Option<Arc<Compiled>>,
    extraction: Option<Arc<Extraction>>,
    tools: Arc<Vec<Tool<D>>>,
    validators: Validators<T, D>,
    context: Context<D>,
    listener: Listener,
    /// What has arrived of the reply that is being streamed.
    received: Received,
    /// The last answer that passed.
    passed: Option<Passed<T>>,
    is_resumed: bool,
}

/// Does the whole run.
pub(super) async fn complete<T, D>(
    run: Run<T, D>,
    listener: Listener,
) -> Result<Answer<T>, StructuredError>
where
    T: DeserializeOwned + Send + 'static,
    D: Send + Sync + 'static,
{
    let span = trace::run(&run.agent.settings);
    #[cfg(feature = "chunking")]
    if let Some(chunked) = &run.chunked {
        let complete = chunked.complete;
        let chunking = chunked.chunking;
        let result = complete(run, chunking, listener)
            .instrument(span.clone())
            .await;
        trace::run_ended(&span, &result);
        return result;
    }
    let result = match span.in_scope(|| Driver::new(run, listener)) {
        Ok(mut driver) => {
            let result = driver.drive().instrument(span.clone()).await;
            driver.finish(result).into_answer()
        }
        Err(error) => Err(error),
    };
    trace::run_ended(&span, &result);
    result
}

impl<T: DeserializeOwned + Send + 'static, D: Send + Sync + 'static> Driver<T, D> {
    pub fn new(run: Run<T, D>, listener: Listener) -> Result<Self, StructuredError> {
        let Run {
            agent,
            deps,
            schema,
            start,
            validators,
            parent_budget,
            ..
        } = run;
        let is_resumed = start.is_resumed();
        let (state, extraction) = start.into_state::<T>(&agent.settings, schema.as_ref())?;
        let budget = Budget::new(agent.settings.ceilings, state.spending, parent_budget);
        let context = Context::with_budget(deps, budget);
        let mut driver = Self::assemble(agent, context, schema, extraction, state);
        driver.is_resumed = is_resumed;
        if driver.extraction.is_some() {
            driver.machine.set_users_schema(driver.schema.clone());
        }
        if !validators.is_empty() {
            driver.validators = validators.into();
        }
        driver.listener = listener;
        Ok(driver)
    }

    /// A driver for a state whose set-up has been checked.
    pub fn assemble(
        agent: Agent<D>,
        context: Context<D>,
        schema: Option<Arc<Compiled>>,
        extraction: Option<Extraction>,
        state: State,
    ) -> Self {
        let asked = match &extraction {
            Some(extraction) => Some(extraction.asked.clone()),
            None => schema.clone(),
        };
        Self {
            machine: Box::new(Machine::new(agent.settings, asked, state)),
            schema,
            extraction: extraction.map(Arc::new),
            tools: agent.tools,
            validators: Arc::default(),
            context,
            listener: Listener::default(),
            received: Received::default(),
            passed: None,
            is_resumed: false,
        }
    }

    #[cfg(feature = "chunking")]
    pub fn with_validators(self, validators: Validators<T, D>) -> Self {
        Self { validators, ..self }
    }

    #[cfg(feature = "chunking")]
    pub fn with_listener(self, listener: Listener) -> Self {
        Self { listener, ..self }
    }

    /// Goes on from this state of the same run, in place of its first.
    #[cfg(feature = "job")]
    pub fn restore(&mut self, state: State) {
        self.context.budget.restore(state.spending);
        self.machine.restore(state);
    }

    #[cfg(feature = "job")]
    pub fn has_validators(&self) -> bool {
        !self.validators.is_empty()
    }

    #[cfg(feature = "chunking")]
    pub async fn run(mut self) -> Outcome<T> {
        let result = self.drive().await;
        self.finish(result)
    }

    /// Takes steps until the run has an answer, fails, or is out of time.
    async fn drive(&mut self) -> Result<(), Cause> {
        if let Some(extraction) = &self.extraction {
            self.listener
                .tell(|| Signal::Extracting(extraction.clone()))
                .await;
        }
        let Some(deadline) = self.machine.settings().deadline else {
            return self.take_steps().await;
        };
        // The futures of rare paths are boxed, so that every run need not carry their size.
        match Box::pin(timeout(deadline, self.take_steps())).await {
            Ok(result) => result,
            Err(_) => Err(Cause::late(deadline)),
        }
    }

    async fn take_steps(&mut self) -> Result<(), Cause> {
        while self.machine.next() != Next::Finish {
            self.step().await?;
        }
        Ok(())
    }

    /// Does the one thing that the machine asks for.
    pub async fn step(&mut self) -> Result<(), Cause> {
        let failed_before = self.machine.state().failed_attempts.len();
        let result = match self.machine.next() {
            Next::CallModel => self.call_model().await,
            Next::CheckAnswer => self.check_answer().await,
            Next::RunTools => Box::pin(self.run_tools()).await,
            Next::Pause => Err(Cause::new(
                ErrorKind::Paused,
                "the run is paused until its calls are approved; see `paused()`",
            )),
            Next::Finish => Ok(()),
        };
        if let Some(failed) = self.machine.state().failed_attempts.get(failed_before) {
            trace::failed(failed_before + 1, &failed.problems, self.machine.settings());
            if result.is_ok() {
                let reset = || Signal::Reset(Reset::Correction(failed.problems.clone()));
                self.listener.tell(reset).await;
            }
        }
        result
    }

    async fn call_model(&mut self) -> Result<(), Cause> {
        self.context.budget.check()?;
        let machine = &self.machine;
        self.listener
            .tell(|| Signal::Asking(machine.sent(), machine.answer_name()))
            .await;

        let span = trace::model_call(machine, self.listener.is_there());
        let model = machine.model().clone();
        let settings = machine.settings().clone();
        let request = self.machine.request();
        trace::asking(&span, &settings, &request);
        let receiving =
            self.listener
                .receive(&*model, &request, settings.parsing, &mut self.received);
        let result = receiving.instrument(span.clone()).await;
        drop(request);
        trace::replied(&span, &settings, result.as_ref());

        match result {
            Ok(reply) => self.take_reply(reply),
            Err(error) => {
                let has_begun = self.received.has_begun;
                self.take_error(error)?;
                if has_begun {
                    self.listener.tell(|| Signal::Chunk(Chunk::Restart)).await;
                }
                Ok(())
            }
        }
    }

    /// Takes the reply to [`Machine::request`].
    fn take_reply(&mut self, reply: Reply) -> Result<(), Cause> {
        let streamed_bytes = std::mem::take(&mut self.received).text.len();
        let mut usage = reply.usage;
        usage.requests = 1;
        // Groq's `json_validate_failed`, and our own cutting of endless whitespace, come without
        // usage.
        let is_broken = matches!(reply.finish, Finish::Malformed(_) | Finish::Voided(_));
        if is_broken && usage.total_tokens() == 0 {
            let written = budget::bytes_of(&reply.turn).max(streamed_bytes);
            usage = budget::estimate(&self.machine.request(), written);
        }
        self.charge(usage);
        self.machine.on_reply(reply)?;
        if is_broken {
            return Ok(());
        }
        self.context.budget.check_enforceable(usage)
    }

    /// Takes the failure of [`Machine::request`].
    fn take_error(&mut self, error: ModelError) -> Result<(), Cause> {
        self.take_unfinished_reply(error.usage());
        self.machine.on_model_error(error)
    }

    /// Keeps what was streamed of a reply that never ended, and counts its tokens.
    fn take_unfinished_reply(&mut self, mut usage: Usage) {
        let text = std::mem::take(&mut self.received).text;
        if !text.is_empty() {
            if usage.total_tokens() == 0 {
                usage = budget::estimate(&self.machine.request(), text.len());
                usage.requests = 0;
            }
            self.machine.set_text(text);
        }
        self.charge(usage);
    }

    async fn check_answer(&mut self) -> Result<(), Cause> {
        self.update_context();
        let (machine, validators, context) = (&*self.machine, &self.validators, &self.context);
        let judged = match &self.extraction {
            Some(extraction) => {
                Box::pin(extract::judge(machine, extraction, validators, context)).await
            }
            None => check::judge(machine, validators, context, self.listener.is_there()).await,
        };
        self.machine.set_spending(self.context.budget.spending());
        let verdict = match judged {
            Ok(passed) => {
                self.passed = Some(passed);
                Verdict::Passed
            }
            Err(verdict) => verdict,
        };
        self.machine.on_verdict(verdict)?;
        if self.machine.next() == Next::Finish
            && let Some(passed) = &mut self.passed
        {
            trace::repaired(&passed.repairs);
            if self.listener.is_there()
                && let Some(json) = passed.take_json()
            {
                self.listener.tell(|| Signal::Checked(json)).await;
            }
        }
        Ok(())
    }

    async fn run_tools(&mut self) -> Result<(), Cause> {
        self.update_context();
        calls::run(
            &mut self.machine,
            &self.tools,
            &self.context,
            &self.listener,
        )
        .await?;
        self.machine.set_spending(self.context.budget.spending());
        self.machine.on_tools_done()
    }

    fn charge(&mut self, usage: Usage) {
        self.context.budget.charge(usage);
        self.machine.set_spending(self.context.budget.spending());
    }

    fn update_context(&mut self) {
        self.context.step = self.machine.state().steps;
        self.context.attempt = self.machine.attempt();
        self.context.usage = self.machine.state().spending.usage;
    }

    /// What the run comes to, after the steps that ended in this result.
    pub fn finish(mut self, result: Result<(), Cause>) -> Outcome<T> {
        // The deadline may have passed in the middle of a reply, or of a tool's own run.
        self.take_unfinished_reply(Usage::default());
        let can_resume = match &result {
            Err(cause) if cause.kind() == ErrorKind::Paused => true,
            Err(_) => self.is_resumed && self.machine.can_go_on(),
            Ok(()) => false,
        };
        let (vendor, name) = self.machine.model_name();
        let result = match (result, self.passed) {
            (Ok(()), Some(passed)) => Ok(passed),
            (Ok(()), None) => Err(Cause::config("the run had finished before it was taken up")),
            (Err(cause), _) => Err(cause),
        };
        Outcome {
            result,
            paused: can_resume.then(|| Paused::new(&self.machine, self.schema.as_deref())),
            model: [vendor, name].join(":"),
            strategy: self.machine.strategy(),
            attempts: self.machine.attempt(),
            log: self.machine.finish(),
        }
    }
}
