//! The loop: ask, run the tools that were called, check the answer, correct it, and go round.

use std::sync::{Arc, LazyLock};

use serde::de::DeserializeOwned;
use tokio::time::timeout;
use tracing::Instrument;

use super::conversation::Conversation;
use super::error::{Cause, Spent};
use super::receive::{Listener, Signal};
use super::strategy::{Plan, Strategy};
use super::{
    Agent, Answer, Context, FailedAttempt, Reset, Run, StructuredError, Validator, calls, limits,
    trace, wording,
};
use crate::json::{Repair, clip};
use crate::model::{ErrorKind, Finish, Message, Reply, Request, ToolCall};
use crate::schema::{Checked, DEFAULT_NAME, Problems};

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
    pub fn new(run: Run<T, D>, listener: Listener) -> Self {
        static NAME: LazyLock<Arc<str>> = LazyLock::new(|| DEFAULT_NAME.into());
        let Run {
            agent,
            deps,
            schema,
            name,
            history: mut messages,
            prompt,
            attachments,
            validators,
        } = run;
        if messages.is_empty() || !prompt.is_empty() || !attachments.is_empty() {
            messages.push(Message::user_with(prompt, attachments));
        }
        let settings = &agent.settings;
        let (temperature, max_tokens, reasoning_effort) = (
            settings.temperature,
            settings.max_tokens,
            settings.reasoning_effort,
        );
        let conversation = Conversation::new(Request {
            messages,
            temperature,
            max_tokens,
            reasoning_effort,
            ..Request::default()
        });
        let plan = Plan::new(
            settings,
            schema,
            name.unwrap_or_else(|| NAME.clone()),
            !agent.tools.is_empty(),
        );
        Self {
            agent,
            context: Context::new(deps),
            validators,
            plan,
            conversation,
            listener,
        }
    }

    pub async fn complete(mut self) -> Result<Answer<T>, StructuredError> {
        let (span, deadline) = (
            trace::run(&self.agent.settings),
            self.agent.settings.deadline,
        );
        let result = {
            let work = std::pin::pin!(self.go_round().instrument(span.clone()));
            match deadline {
                None => work.await,
                Some(deadline) => timeout(deadline, work)
                    .await
                    .unwrap_or_else(|_| Err(Cause::late(deadline))),
            }
        };
        trace::ended(
            &span,
            self.context.usage,
            result.as_ref().err().map(Cause::kind),
        );
        match (result, self.conversation.finish(self.context.usage)) {
            (
                Ok((output, repairs)),
                Spent {
                    messages,
                    usage,
                    failed_attempts,
                    text,
                },
            ) => Ok(Answer {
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
        limits::check_the_setup(&self.agent, &self.plan)?;
        self.agent.settings.check_the_budget(self.context.usage)?;
        self.plan.prepare(
            &mut self.conversation.request,
            &self.agent.settings,
            &self.agent.tools,
        );
        loop {
            let reply = self.ask().await?;
            let is_voided = matches!(reply.finish, Finish::Voided(_));
            let problems = match self.weigh(reply).await? {
                Outcome::Accepted(output, repairs) => {
                    self.conversation.settle_all(
                        |_| Ok(wording::ACCEPTED.into()),
                        |call| self.plan.is_answer(&call.name),
                    );
                    self.conversation
                        .settle_all(|_| Err(wording::NOT_RUN_BESIDE_THE_ANSWER.into()), |_| true);
                    trace::repaired(&repairs);
                    return Ok((output, repairs));
                }
                Outcome::Failed(problems) => Some(self.note_failure(problems)),
                Outcome::Calls => None,
            };
            self.agent.settings.check_the_counts(
                &self.context,
                self.plan.strategy,
                problems.as_ref(),
            )?;
            self.agent.settings.check_the_budget(self.context.usage)?;

            // An answer that came as a call has had its correction as that call's result.
            let needs_a_message = !is_voided && self.conversation.turn.tool_calls.is_empty();
            if let Some(problems) = &problems {
                self.listener
                    .tell(|| Signal::Reset(Reset::Correction(problems.clone())))
                    .await;
            }
            calls::run(
                &self.agent,
                &self.context,
                &mut self.conversation,
                &self.listener,
            )
            .await?;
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
            let (plan, listener, Conversation { request, text, .. }) =
                (&mut self.plan, &self.listener, &mut self.conversation);
            let answer_tool = || (plan.strategy == Strategy::Tool).then(|| plan.name.clone());
            listener
                .tell(|| Signal::Asking(plan.sent, answer_tool()))
                .await;
            let span = trace::model_call(
                settings,
                request,
                plan.schema.is_some(),
                listener.is_there(),
            );
            let result = listener
                .receive(settings, request, text)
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
    async fn weigh(
        &mut self,
        Reply {
            turn,
            finish,
            mut usage,
            ..
        }: Reply,
    ) -> Result<Outcome<T>, Cause> {
        let settings = &self.agent.settings;
        usage.requests = 1;
        self.context.usage += usage;
        self.conversation.text = self
            .plan
            .answers(&turn)
            .next()
            .unwrap_or(&turn.text)
            .to_owned();
        if !matches!(finish, Finish::Voided(_)) {
            self.conversation.open_turn(turn);
        }
        settings.check_enforceable(usage)?;
        match finish {
            Finish::Stop | Finish::Other(_) => {}
            Finish::Refusal(why) => return Err(Cause::refused(&why)),
            Finish::Length => return Err(Cause::cut_off(settings.max_tokens)),
            Finish::Interrupted(why) => return Err(Cause::interrupted(&why)),
            Finish::Malformed(why) | Finish::Voided(why) => {
                let problems = Problems::whole(clip(&why, 600));
                self.reject_calls(&problems, |_, _| true);
                return Ok(Outcome::Failed(problems));
            }
        }
        match self.plan.verdict(
            &self.conversation.turn,
            settings.parsing,
            self.listener.is_there(),
        ) {
            None => Ok(Outcome::Calls),
            Some(Err(problems)) => Ok(Outcome::Failed(problems)),
            Some(Ok(checked)) => self.validate(checked).await,
        }
    }

    async fn validate(
        &self,
        Checked {
            mut value,
            repairs,
            json,
            ..
        }: Checked<T>,
    ) -> Result<Outcome<T>, Cause> {
        for validator in &self.validators {
            value = match validator
                .validate(&self.context, value)
                .await
                .map_err(|rejection| rejection.into_hint())
            {
                Ok(value) => value,
                Err(Ok(hint)) => return Ok(Outcome::Failed(Problems::whole(hint))),
                Err(Err(error)) => {
                    return Err(Cause::failed(
                        ErrorKind::ValidatorFailed,
                        "a validator",
                        error,
                    ));
                }
            };
        }
        self.listener
            .tell(|| Signal::Checked(json.unwrap_or_default()))
            .await;
        Ok(Outcome::Accepted(value, repairs))
    }

    fn note_failure(&mut self, problems: Problems) -> Problems {
        trace::failed(self.context.attempt, &problems, &self.agent.settings);
        self.reject_calls(&problems, |plan, call| plan.is_answer(&call.name));
        let text = self.conversation.text.clone();
        self.conversation.failed_attempts.push(FailedAttempt {
            text,
            problems: problems.clone(),
        });
        problems
    }

    fn reject_calls(&mut self, problems: &Problems, is_meant: impl Fn(&Plan, &ToolCall) -> bool) {
        let feedback = |call: &ToolCall| Err(wording::invalid_arguments(&call.name, problems));
        self.conversation
            .settle_all(feedback, |call| is_meant(&self.plan, call));
    }

    fn correction(&self, problems: &Problems) -> String {
        match self.plan.strategy {
            Strategy::Provider | Strategy::Text => wording::correct_json(problems),
            Strategy::Tool => wording::call_the_tool(&self.plan.name, problems),
            Strategy::Plain => wording::correct_text(problems),
        }
    }
}
