//! The moves that follow from an answer: accepting it, or having it corrected.

use super::state::{Correction, Phase};
use super::{Call, Machine, Status};
use crate::agent::error::Cause;
use crate::agent::validator::Declined;
use crate::agent::{FailedAttempt, Strategy, wording};
use crate::json::ExactJson;
use crate::model::{ErrorKind, ToolCall, ToolResult};
use crate::schema::Problems;

/// What checking an answer came to.
pub(in crate::agent) enum Verdict {
    /// It passed its schema and the validators.
    Passed,
    /// It does not fit its schema.
    Misfit(Problems),
    /// It fits, but looks like an accident, and the model has not yet been told so.
    Doubtful {
        problems: Problems,
        value: ExactJson,
    },
    /// It fits, but a validator said no.
    Rejected(Problems),
    /// It fits, but nothing shows that it is whole.
    MayBeCutOff,
    /// A validator failed, which ends the run.
    Failure(Cause),
}

impl From<Declined> for Verdict {
    fn from(declined: Declined) -> Self {
        match declined {
            Declined::Problems(problems) if problems.is_setup_mistake() => Self::Misfit(problems),
            Declined::Problems(problems) => Self::Rejected(problems),
            Declined::Failure(cause) => Self::Failure(cause),
        }
    }
}

impl Machine {
    /// The calls of the open turn that give an answer.
    ///
    /// A model may make one under any strategy, as after it has seen another model do so.
    pub fn answer_calls(&self) -> impl Iterator<Item = &ToolCall> {
        let calls = self.state.conversation.calls.iter();
        calls
            .map(|call| &call.call)
            .filter(|call| self.schema.is_some() && *call.name == *self.state.task.output_name)
    }

    pub fn on_verdict(&mut self, verdict: Verdict) -> Result<(), Cause> {
        match verdict {
            Verdict::Passed => self.on_passed(),
            Verdict::Misfit(problems) if problems.is_setup_mistake() => {
                Err(Cause::config(problems.to_string()))
            }
            Verdict::Misfit(problems) => {
                if self.has_stopped_calling() {
                    self.state.asking.needs_native_schema = true;
                }
                self.correct(problems.to_string(), problems)
            }
            Verdict::Doubtful { problems, value } => {
                let name = self.state.task.output_name.clone();
                self.state.doubt(&name, value);
                self.correct(wording::doubt(&problems), problems)
            }
            Verdict::Rejected(problems) => {
                // What the validator wants may take a tool to find out.
                self.state.asking.needs_native_schema = false;
                self.correct(problems.to_string(), problems)
            }
            Verdict::MayBeCutOff => {
                let reason = self.state.unknown_ending.as_deref().unwrap_or_default();
                self.on_cut_off(Cause::unknown_ending(reason))
            }
            Verdict::Failure(cause) => Err(cause),
        }
    }

    /// The vendor could not read the reply, so none of its calls can be trusted.
    pub(super) fn on_malformed(&mut self, problems: Problems) -> Result<(), Cause> {
        let text = problems.to_string();
        for call in &mut self.state.conversation.calls {
            call.refuse(wording::invalid_arguments(&call.call.name, &text));
        }
        self.correct(text, problems)
    }

    /// None of the reply may be used, so the same request is sent again.
    pub(super) fn on_voided(&mut self, problems: Problems) -> Result<(), Cause> {
        self.state.conversation.discard_turn();
        self.fail_attempt(problems)
    }

    fn on_passed(&mut self) -> Result<(), Cause> {
        // "I have refunded you", beside a call of `refund`, is not yet true.
        if self.answer_calls().count() < self.state.conversation.calls.len() {
            self.settle_answer_calls(|call| call.error_of(wording::ANSWERED_TOO_SOON));
            return self.go_to_tools();
        }
        self.settle_answer_calls(|call| ToolResult::new(&call.call, wording::ACCEPTED));
        self.state.phase = Phase::Finished;
        Ok(())
    }

    /// Tells the model what is wrong: in the result of its call if it made one, else in a message.
    fn correct(&mut self, text: String, problems: Problems) -> Result<(), Cause> {
        self.settle_answer_calls(|call| {
            call.error_of(wording::invalid_arguments(&call.call.name, &text))
        });
        let has_calls = !self.state.conversation.calls.is_empty();
        self.state.correction = Some(Correction {
            problems: text,
            told_under: has_calls.then_some(self.plan.strategy),
        });
        self.fail_attempt(problems)
    }

    fn fail_attempt(&mut self, problems: Problems) -> Result<(), Cause> {
        let summary = problems.redacted();
        self.state.failed_attempts.push(FailedAttempt {
            text: self.state.text.clone(),
            problems,
        });
        let spent = if self.has_spent_its_attempts() && !self.can_escalate() {
            count(self.state.failed_attempts.len(), "attempt")
        } else if !self.has_steps_left() {
            count(self.state.steps as usize, "step")
        } else {
            return self.go_to_tools();
        };
        let kind = match self.plan.strategy {
            Strategy::Tool => ErrorKind::NoMatch,
            Strategy::Provider | Strategy::Text | Strategy::Plain => ErrorKind::Invalid,
        };
        let message = format!("no valid answer in {spent}: {summary}");
        Err(Cause::new(kind, message))
    }

    fn settle_answer_calls(&mut self, result: impl Fn(&Call) -> ToolResult) {
        for call in &mut self.state.conversation.calls {
            if *call.call.name == *self.state.task.output_name {
                call.status = Status::Settled(result(call));
            }
        }
    }

    /// Whether the open turn neither calls a tool nor tries to, as by
    /// `<tool_call>{"name": "find"..`.
    fn has_stopped_calling(&self) -> bool {
        let conversation = &self.state.conversation;
        let text = &conversation.turn.text;
        let names_a_tool = self
            .settings
            .tools
            .iter()
            .any(|tool| text.contains(&*tool.name));
        conversation.calls.is_empty() && !(names_a_tool && text.contains(['{', '<']))
    }
}

pub(super) fn count(number: usize, noun: &str) -> String {
    match number {
        1 => format!("1 {noun}"),
        _ => format!("{number} {noun}s"),
    }
}
