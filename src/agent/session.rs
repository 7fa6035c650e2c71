//! The loop: ask, run the tools that were called, check the answer, correct it, and go round.

use std::sync::{Arc, LazyLock};

use futures_util::StreamExt;
use futures_util::stream;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc;
use tracing::Instrument;

use super::conversation::Conversation;
use super::error::{Cause, Spent};
use super::receive::{Listener, Signal};
use super::strategy::{Plan, Strategy};
use super::tool::name_mistake;
use super::{Agent, Answer, Context, FailedAttempt, Reset, Run, StructuredError, Validator, trace, wording};
use crate::json::{Repair, clip};
use crate::model::{ErrorKind, Finish, Message, Reply, Request, ToolCall};
use crate::schema::{Asked, Checked, DEFAULT_NAME, Problems, Sent};

/// A run that is under way.
pub(super) struct Session<T, D> {
    agent: Agent<D>,
    context: Context<D>,
    validators: Vec<Box<dyn Validator<T, D>>>,
    plan: Plan,
    conversation: Conversation,
    listener: Listener,
}

/// What one reply comes to.
enum Outcome<T> {
    Accepted(T, Vec<Repair>),
    Failed(Problems),
    /// It only calls tools.
    Calls,
}

impl<T: DeserializeOwned + Send + 'static, D: Send + Sync + 'static> Session<T, D> {
    pub fn new(run: Run<T, D>, stream: Option<mpsc::Sender<Signal>>) -> Self {
        static NAME: LazyLock<Arc<str>> = LazyLock::new(|| DEFAULT_NAME.into());
        let Run { agent, deps, schema, name, history: mut messages, prompt, attachments, validators } = run;
        if messages.is_empty() || !prompt.is_empty() || !attachments.is_empty() {
            messages.push(Message::user_with(prompt, attachments));
        }
        let settings = &agent.settings;
        let (temperature, max_tokens, reasoning_effort) =
            (settings.temperature, settings.max_tokens, settings.reasoning_effort);
        let conversation = Conversation::new(Request {
            messages,
            temperature,
            max_tokens,
            reasoning_effort,
            ..Request::default()
        });
        let plan = Plan::new(settings, schema, name.unwrap_or_else(|| NAME.clone()), !agent.tools.is_empty());
        Self {
            agent,
            context: Context::new(deps),
            validators,
            plan,
            conversation,
            listener: Listener(stream),
        }
    }

    pub async fn complete(mut self) -> Result<Answer<T>, StructuredError> {
        let (span, deadline) = (trace::run(&self.agent.settings), self.agent.settings.deadline);
        let result = {
            let work = std::pin::pin!(self.go_round().instrument(span.clone()));
            match deadline {
                None => work.await,
                Some(deadline) => tokio::time::timeout(deadline, work).await.unwrap_or_else(|_| {
                    Err(Cause::new(
                        ErrorKind::DeadlineExceeded,
                        format!("the run took longer than its deadline of {deadline:?}"),
                    ))
                }),
            }
        };
        trace::ended(&span, self.context.usage, result.as_ref().err().map(Cause::kind));
        match (result, self.conversation.finish(self.context.usage)) {
            (Ok((output, repairs)), Spent { messages, usage, failed_attempts, text }) => Ok(Answer {
                output,
                text,
                attempts: self.context.attempt,
                repairs,
                failed_attempts,
                usage,
                messages,
            }),
            (Err(cause), spent) => Err(StructuredError::new(cause, spent)),
        }
    }

    async fn go_round(&mut self) -> Result<(T, Vec<Repair>), Cause> {
        self.check_the_setup()?;
        self.check_the_budget()?;
        self.plan.prepare(&mut self.conversation.request, &self.agent.settings, &self.agent.tools);
        loop {
            let reply = self.ask().await?;
            let is_voided = matches!(reply.finish, Finish::Voided(_));
            let problems = match self.weigh(reply).await? {
                Outcome::Accepted(output, repairs) => {
                    self.conversation
                        .settle_all(Ok(wording::ACCEPTED), |call| self.plan.is_answer(&call.name));
                    self.conversation.settle_all(Err(wording::NOT_RUN_BESIDE_THE_ANSWER), |_| true);
                    trace::repaired(&repairs);
                    return Ok((output, repairs));
                }
                Outcome::Failed(problems) => Some(self.note_failure(problems)),
                Outcome::Calls => None,
            };
            self.check_the_limits(problems.as_ref())?;
            self.check_the_budget()?;

            // An answer that came as a call has had its correction as that call's result.
            let needs_a_message = !is_voided && self.conversation.turn.tool_calls.is_empty();
            if let Some(problems) = &problems {
                self.listener.tell(|| Signal::Reset(Reset::Correction(problems.clone()))).await;
            }
            self.run_tools().await?;
            self.conversation.close_turn();
            if let Some(problems) = problems {
                let correction = needs_a_message.then(|| Message::user(self.correction(&problems)));
                self.conversation.request.messages.extend(correction);
                self.context.attempt += 1;
            }
            self.context.step += 1;
        }
    }

    /// Calls the model. The first call of a run may have to be put another way.
    async fn ask(&mut self) -> Result<Reply, Cause> {
        let settings = &self.agent.settings;
        loop {
            let (plan, request) = (&mut self.plan, &mut self.conversation.request);
            self.listener
                .tell(|| {
                    Signal::Asking(plan.sent, (plan.strategy == Strategy::Tool).then(|| plan.name.clone()))
                })
                .await;
            let span = trace::model_call(settings, request, plan.schema.is_some(), self.listener.is_there());
            let result = self
                .listener
                .receive(&*settings.model, request, settings.parsing.max_bytes)
                .instrument(span.clone())
                .await;
            trace::replied(&span, settings, result.as_ref());
            match result {
                Ok(reply) => {
                    plan.worked();
                    return Ok(reply);
                }
                Err(error) if plan.fall_back(error.kind(), request) => {
                    trace::fell_back(error.kind());
                    plan.prepare(request, settings, &self.agent.tools);
                }
                Err(error) => return Err(Cause::Model(error)),
            }
        }
    }

    /// Takes a reply into the conversation, and judges it.
    async fn weigh(&mut self, Reply { turn, finish, mut usage, .. }: Reply) -> Result<Outcome<T>, Cause> {
        let settings = &self.agent.settings;
        usage.requests = 1;
        self.context.usage += usage;
        self.conversation.text = self.plan.answers(&turn).next().unwrap_or(&turn.text).to_owned();
        if !matches!(finish, Finish::Voided(_)) {
            self.conversation.open_turn(turn);
        }
        if settings.max_total_tokens.is_some() && usage.total_tokens() == 0 {
            return Err(Cause::new(
                ErrorKind::Config,
                "`max_total_tokens` cannot be enforced: the model reported no tokens for a reply",
            ));
        } else if settings.max_cost.is_some() && usage.cost.is_none() {
            let cure = "give the model its prices, or turn on the `genai-prices` feature";
            return Err(Cause::new(
                ErrorKind::Config,
                format!("`max_cost` cannot be enforced: the cost of a reply is unknown; {cure}"),
            ));
        }
        match finish {
            Finish::Refusal(why) => {
                return Err(Cause::new(
                    ErrorKind::Refused,
                    format!("the model refused: {}", clip(&why, 300)),
                ));
            }
            Finish::Length => {
                let cap = settings
                    .max_tokens
                    .map_or("the model's limit".into(), |cap| format!("the cap of {cap} tokens"));
                return Err(Cause::new(
                    ErrorKind::Truncated,
                    format!("the reply was cut off at {cap}; raise `max_tokens`, or ask for less"),
                ));
            }
            Finish::Malformed(why) | Finish::Voided(why) => {
                let problems = Problems::whole(clip(&why, 600));
                self.reject_calls(&problems, |_, _| true);
                return Ok(Outcome::Failed(problems));
            }
            Finish::Stop | Finish::Other(_) => {}
        }
        match self.plan.verdict(&self.conversation.turn, settings.parsing, self.listener.is_there()) {
            None => Ok(Outcome::Calls),
            Some(Err(problems)) => Ok(Outcome::Failed(problems)),
            Some(Ok(checked)) => self.validate(checked).await,
        }
    }

    async fn validate(&self, Checked { mut value, repairs, json }: Checked<T>) -> Result<Outcome<T>, Cause> {
        for validator in &self.validators {
            value = match validator
                .validate(&self.context, value)
                .await
                .map_err(|rejection| rejection.into_hint())
            {
                Ok(value) => value,
                Err(Ok(hint)) => return Ok(Outcome::Failed(Problems::whole(hint))),
                Err(Err(error)) => {
                    return Err(Cause::failed(ErrorKind::ValidatorFailed, "a validator", error));
                }
            };
        }
        self.listener.tell(|| Signal::Checked(json.unwrap_or_default())).await;
        Ok(Outcome::Accepted(value, repairs))
    }

    fn note_failure(&mut self, problems: Problems) -> Problems {
        trace::failed(self.context.attempt, &problems, &self.agent.settings);
        self.reject_calls(&problems, |plan, call| plan.is_answer(&call.name));
        let text = self.conversation.text.clone();
        self.conversation.failed_attempts.push(FailedAttempt { text, problems: problems.clone() });
        problems
    }

    fn reject_calls(&mut self, problems: &Problems, is_meant: impl Fn(&Plan, &ToolCall) -> bool) {
        let meant = self.conversation.waiting_calls().filter(|(_, call)| is_meant(&self.plan, call));
        let feedback: Vec<_> =
            meant.map(|(index, call)| (index, wording::invalid_arguments(&call.name, problems))).collect();
        feedback.into_iter().for_each(|(index, feedback)| _ = self.conversation.settle(index, Err(feedback)));
    }

    fn correction(&self, problems: &Problems) -> String {
        match self.plan.strategy {
            Strategy::Provider | Strategy::Text => wording::correct_json(problems),
            Strategy::Tool => wording::call_the_tool(&self.plan.name, problems),
            Strategy::Plain => wording::correct_text(problems),
        }
    }

    /// Runs the waiting calls together. Each result is kept as it comes, so a failure loses none.
    async fn run_tools(&mut self) -> Result<(), Cause> {
        let Self { agent, context, conversation, listener, .. } = self;
        let calls: Vec<_> = conversation.waiting_calls().map(|(index, call)| (index, call.clone())).collect();
        for (_, call) in &calls {
            listener.tell(|| Signal::ToolCall(call.clone())).await;
        }
        let (offered, context, agent) = (conversation.request.tools.clone(), &*context, &*agent);
        let offered = &offered;
        let run = |(index, call): (usize, ToolCall)| async move {
            let Some((tool, spec)) =
                agent.tools.iter().zip(offered).find(|(tool, _)| *tool.name == call.name)
            else {
                return Ok((
                    index,
                    Err(wording::unknown_tool(&call.name, offered.iter().map(|tool| &*tool.name))),
                ));
            };
            let sent = Sent::Lowered(spec.parameters.dialect());
            let asked =
                Asked { parsing: agent.settings.parsing, sent, name: Some(&tool.name), keeps_json: false };
            let span = trace::tool_call(&agent.settings, &call, &tool.description);
            let result =
                span.in_scope(|| (tool.call)(context, &call.arguments, asked)).instrument(span.clone()).await;
            trace::tool_ended(&span, &agent.settings, result.as_ref());
            let failed =
                |error| Cause::failed(ErrorKind::ToolFailed, &format!("the tool {:?}", call.name), error);
            match result {
                Ok(content) => Ok((index, Ok(content))),
                Err(rejection) => rejection.into_hint().map(|hint| (index, Err(hint))).map_err(failed),
            }
        };
        let mut running = stream::iter(calls).map(run).buffer_unordered(agent.settings.max_concurrent_tools);
        while let Some(finished) = running.next().await {
            let (index, outcome) = finished?;
            let result = conversation.settle(index, outcome);
            listener.tell(|| Signal::ToolResult(result.clone())).await;
        }
        Ok(())
    }

    fn check_the_setup(&self) -> Result<(), Cause> {
        let (plan, tools) = (&self.plan, &self.agent.tools);
        let is_taken = plan.schema.is_some() && tools.iter().any(|tool| tool.name == plan.name);
        let mistake = (self.agent.settings.mistake())
            .or_else(|| name_mistake("output", &plan.name))
            .or_else(|| {
                is_taken.then(|| format!("a tool and the output are both named {:?}; rename one", plan.name))
            })
            .or_else(|| plan.schema.as_ref()?.error().map(|error| format!("the output has an {error}")));
        match mistake {
            Some(mistake) => Err(Cause::new(ErrorKind::Config, mistake)),
            None if !tools.is_empty() && !plan.allows_tools() => {
                Err(Cause::new(ErrorKind::Unsupported, "the agent has tools, but its model cannot call any"))
            }
            None => Ok(()),
        }
    }

    /// Whether attempts and steps are left, after a step that failed with these problems or only called tools.
    fn check_the_limits(&self, problems: Option<&Problems>) -> Result<(), Cause> {
        let (settings, Context { step, attempt, .. }) = (&self.agent.settings, &self.context);
        let count =
            |number: u32, what: &str| format!("{number} {what}{}", if number == 1 { "" } else { "s" });
        let kind = if self.plan.strategy == Strategy::Tool { ErrorKind::NoMatch } else { ErrorKind::Invalid };
        let (kind, message) = match problems {
            Some(problems) if *attempt >= settings.max_attempts => {
                (kind, format!("no valid answer in {}: {problems}", count(*attempt, "attempt")))
            }
            _ if *step < settings.max_steps => return Ok(()),
            Some(problems) => (kind, format!("no valid answer in {}: {problems}", count(*step, "step"))),
            None => (
                ErrorKind::NoMatch,
                format!(
                    "the model was still calling tools after {}; raise `max_steps`",
                    count(*step, "step")
                ),
            ),
        };
        Err(Cause::new(kind, message))
    }

    fn check_the_budget(&self) -> Result<(), Cause> {
        let (settings, tokens, cost) =
            (&self.agent.settings, self.context.usage.total_tokens(), self.context.usage.cost.unwrap_or(0.0));
        let message = match (settings.max_total_tokens, settings.max_cost) {
            (Some(most), _) if tokens >= most => {
                format!("the run has used {tokens} tokens, and `max_total_tokens` is {most}")
            }
            (_, Some(most)) if cost >= most => {
                format!("the run has cost ${cost:.4}, and `max_cost` is ${most}")
            }
            _ => return Ok(()),
        };
        Err(Cause::new(ErrorKind::BudgetExceeded, message))
    }
}
