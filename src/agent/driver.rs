//! The one driver of the loop. It does what the machine asks for, and hands back each result.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use tokio::time::timeout;
use tracing::Instrument;

use super::budget::{self, Budget};
use super::check::{self, Fitting};
use super::error::Cause;
use super::machine::{Machine, Next, Verdict};
use super::receive::{Listener, Received, Signal};
use super::rejection::Reason;
use super::{
    Answer, Context, Paused, Rejection, Reset, Run, StructuredError, Tool, Validator, calls, trace,
};
use crate::model::{Chunk, ErrorKind, Finish, ModelError, Reply, Usage};

/// A run that is under way: its machine, and all that cannot be stored with that.
pub(super) struct Driver<T, D> {
    pub machine: Machine,
    tools: Arc<Vec<Tool<D>>>,
    validators: Vec<Box<dyn Validator<T, D>>>,
    context: Context<D>,
    listener: Listener,
    /// What has arrived of the reply that is being streamed.
    received: Received,
    /// The last answer that passed.
    passed: Option<Fitting<T>>,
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
    let result = match Driver::new(run, listener) {
        Ok(mut driver) => {
            let result = driver.drive().instrument(span.clone()).await;
            driver.finish(result)
        }
        Err(error) => Err(error),
    };
    match &result {
        Ok(answer) => trace::ended(&span, answer.usage, None),
        Err(error) => trace::ended(&span, error.usage(), Some(error.kind())),
    }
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
        } = run;
        let is_resumed = start.is_resumed();
        let state = start.into_state::<T>(&agent.settings, schema.as_deref())?;
        let budget = Budget::new(agent.settings.ceilings, state.spending, parent_budget);
        Ok(Self {
            machine: Machine::new(agent.settings, schema, state),
            tools: agent.tools,
            validators,
            context: Context::with_budget(deps, budget),
            listener,
            received: Received::default(),
            passed: None,
            is_resumed,
        })
    }

    /// Takes steps until the run has an answer, fails, or is out of time.
    async fn drive(&mut self) -> Result<(), Cause> {
        let deadline = self.machine.settings().deadline;
        let steps = std::pin::pin!(async {
            while self.machine.next() != Next::Finish {
                self.step().await?;
            }
            Ok(())
        });
        match deadline {
            Some(deadline) => match timeout(deadline, steps).await {
                Ok(result) => result,
                Err(_) => Err(Cause::late(deadline)),
            },
            None => steps.await,
        }
    }

    /// Does the one thing that the machine asks for.
    pub async fn step(&mut self) -> Result<(), Cause> {
        let failed_before = self.machine.state().failed_attempts.len();
        let result = match self.machine.next() {
            Next::CallModel => self.call_model().await,
            Next::CheckAnswer => self.check_answer().await,
            Next::RunTools => self.run_tools().await,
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
        let answer_tool = || {
            machine
                .schema()
                .and(Some(machine.state().task.output_name.clone()))
        };
        self.listener
            .tell(|| Signal::Asking(machine.sent(), answer_tool()))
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

    /// Takes the reply to [`Machine::request`], however that was sent.
    pub fn take_reply(&mut self, reply: Reply) -> Result<(), Cause> {
        let streamed_bytes = std::mem::take(&mut self.received).text.len();
        let mut usage = reply.usage;
        usage.requests = 1;
        // Groq's `json_validate_failed`, and our own cutting of endless whitespace, come without usage.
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

    /// Takes the failure of [`Machine::request`], however that was sent.
    pub fn take_error(&mut self, error: ModelError) -> Result<(), Cause> {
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
        let verdict = match check::answer(&self.machine, self.listener.is_there()) {
            Ok(fitting) => self.validate(fitting).await?,
            Err(verdict) => verdict,
        };
        self.machine.on_verdict(verdict)?;
        if self.machine.next() == Next::Finish
            && let Some(passed) = &mut self.passed
        {
            trace::repaired(&passed.repairs);
            let json = passed.json.take();
            self.listener
                .tell(|| Signal::Checked(json.unwrap_or_default()))
                .await;
        }
        Ok(())
    }

    async fn validate(&mut self, mut fitting: Fitting<T>) -> Result<Verdict, Cause> {
        self.update_context();
        for validator in &self.validators {
            let result = validator.validate(&self.context, fitting.value).await;
            self.machine.set_spending(self.context.budget.spending());
            fitting.value = match result {
                Ok(value) => value,
                Err(Rejection(Reason::Retry { problems, .. })) => {
                    return Ok(Verdict::Rejected(problems));
                }
                Err(Rejection(Reason::Error(error))) => {
                    let kind = ErrorKind::ValidatorFailed;
                    return Err(Cause::failed(kind, "a validator", error));
                }
            };
        }
        self.passed = Some(fitting);
        Ok(Verdict::Passed)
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
    pub fn finish(mut self, result: Result<(), Cause>) -> Result<Answer<T>, StructuredError> {
        // The deadline may have passed in the middle of a reply, or of a tool's own run.
        self.take_unfinished_reply(Usage::default());
        let can_resume = match &result {
            Err(cause) if cause.kind() == ErrorKind::Paused => true,
            Err(_) => self.is_resumed && self.machine.can_go_on(),
            Ok(()) => false,
        };
        let paused = can_resume.then(|| Paused::new(&self.machine));
        let (vendor, name) = self.machine.model_name();
        let model = [vendor, name].join(":");
        let strategy = self.machine.strategy();
        let attempts = self.machine.attempt();
        let spent = self.machine.finish();

        let cause = match (result, self.passed) {
            (Ok(()), Some(passed)) => {
                return Ok(Answer {
                    output: passed.value,
                    text: spent.text,
                    model,
                    strategy,
                    attempts,
                    repairs: passed.repairs,
                    failed_attempts: spent.failed_attempts,
                    usage: spent.usage,
                    messages: spent.messages,
                });
            }
            (Ok(()), None) => Cause::config("the run had finished before it was taken up"),
            (Err(cause), _) => cause,
        };
        let error = StructuredError::new(cause, spent);
        Err(error.of_model(model, strategy).with_paused(paused))
    }
}
