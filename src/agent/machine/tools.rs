//! The moves around tool calls: which may run, which must wait for approval, and their results.

use super::answers::count;
use super::{Call, Machine, Phase, Status};
use crate::agent::error::Cause;
use crate::agent::tool::Output;
use crate::agent::wording;
use crate::json::ExactJson;
use crate::model::ErrorKind;
use crate::schema::Problems;

/// What checking the arguments of a call came to.
pub(in crate::agent) enum Arguments {
    UnknownTool,
    Misfit(Problems),
    Fit {
        value: ExactJson,
        doubt: Option<Problems>,
    },
}

/// What becomes of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::agent) enum Admission {
    /// Its tool is to be run.
    Run,
    /// It has its result without that.
    Answered,
    /// It waits for a decision.
    Pending,
}

impl Machine {
    /// The calls of the open turn.
    pub fn calls(&self) -> &[Call] {
        &self.state.conversation.calls
    }

    /// Decides what becomes of the call at this position.
    pub fn admit(&mut self, index: usize, arguments: Arguments) -> Result<Admission, Cause> {
        let call = &mut self.state.conversation.calls[index];
        if let Status::Decided { result, .. } = &call.status {
            call.status = Status::Returned(result.clone());
            return Ok(Admission::Answered);
        }
        let name = call.call.name.clone();
        let feedback = match arguments {
            Arguments::UnknownTool => {
                let offered = self.plan.request.tools.iter();
                wording::unknown_tool(&name, offered.map(|tool| &*tool.name))
            }
            Arguments::Misfit(problems) if problems.is_setup_mistake() => {
                return Err(Cause::config(format!("the tool {name:?}: {problems}")));
            }
            Arguments::Misfit(problems) => wording::invalid_arguments(&name, &problems.to_string()),
            Arguments::Fit { value, doubt } => match doubt {
                Some(doubt) if !self.state.is_confirmed(&name, &value) => {
                    self.state.doubt(&name, value);
                    wording::invalid_arguments(&name, &wording::doubt(&doubt))
                }
                _ => return Ok(self.admit_fitting(index, &value)),
            },
        };
        self.state.conversation.calls[index].refuse(feedback);
        Ok(Admission::Answered)
    }

    pub fn on_tool_started(&mut self, index: usize) {
        self.state.conversation.calls[index].status = Status::Started;
    }

    pub fn on_tool_output(&mut self, index: usize, output: Output) {
        let call = &mut self.state.conversation.calls[index];
        call.status = Status::Returned(call.result_of(output));
    }

    pub fn on_tool_hint(&mut self, index: usize, hint: String) {
        let call = &mut self.state.conversation.calls[index];
        call.status = Status::Returned(call.error_of(hint));
    }

    /// The tool's error is the user's own, and no model is told it.
    pub fn on_tool_failed(&mut self, index: usize) {
        self.state.conversation.calls[index].refuse(wording::FAILED);
    }

    /// Goes on to the next request, unless a call still lacks its result.
    pub fn on_tools_done(&mut self) -> Result<(), Cause> {
        if self.calls().iter().all(|call| call.result().is_some()) {
            return self.start_next_turn();
        }
        Ok(())
    }

    /// Tools are run only if the model can then be told what came of them.
    pub(super) fn go_to_tools(&mut self) -> Result<(), Cause> {
        if !self.has_steps_left() {
            let steps = count(self.state.steps as usize, "step");
            let message =
                format!("the model was still calling tools after {steps}; raise `max_steps`");
            return Err(Cause::new(ErrorKind::NoMatch, message));
        }
        self.settings.ceilings.check(&self.state.spending)?;
        self.state.phase = Phase::Tools;
        self.on_tools_done()
    }

    fn admit_fitting(&mut self, index: usize, value: &ExactJson) -> Admission {
        let call = &mut self.state.conversation.calls[index];
        let checked = value.to_string();
        let is_allowed = match &call.status {
            // A tool that has changed since may read them otherwise than the approver did.
            Status::Approved { arguments } => *arguments == checked,
            Status::Started => true,
            _ => {
                let tool = self.settings.tool(&call.call.name);
                tool.is_some_and(|tool| !tool.needs_approval)
            }
        };
        if is_allowed {
            return Admission::Run;
        }
        call.status = Status::Pending { arguments: checked };
        Admission::Pending
    }
}
