//! The moves around a model call: the request, its reply, and falling back or over after an error.

use std::collections::HashSet;
use std::ops::Deref;
use std::sync::Arc;

use super::plan::{Inputs, Plan};
use super::state::{BadRequest, Correction, Phase, State};
use super::way::{RejectionScope, Way};
use super::{Machine, Strategy, authorship};
use crate::agent::error::{Cause, Refusal};
use crate::agent::settings::Settings;
use crate::agent::{FailedAttempt, trace, wording};
use crate::json::clip;
use crate::model::{
    Capabilities, ErrorKind, Finish, Message, ModelError, Reply, Request, Turn, failover,
};
use crate::schema::{Compiled, Problems};

/// The request that is due. It borrows the conversation, so that no call need copy that.
pub(in crate::agent) struct LentRequest<'a> {
    request: &'a mut Request,
    conversation: &'a mut Vec<Message>,
    examples: usize,
    has_correction: bool,
}

impl Deref for LentRequest<'_> {
    type Target = Request;

    fn deref(&self) -> &Request {
        self.request
    }
}

impl Drop for LentRequest<'_> {
    fn drop(&mut self) {
        if self.has_correction {
            self.request.messages.pop();
        }
        if self.examples == 0 {
            std::mem::swap(self.conversation, &mut self.request.messages);
        } else {
            let lent = self.request.messages.drain(self.examples..);
            self.conversation.extend(lent);
        }
    }
}

impl Machine {
    pub fn request(&mut self) -> LentRequest<'_> {
        let correction = self.correction();
        let has_correction = correction.is_some();
        let request = &mut self.plan.request;
        let conversation = &mut self.state.conversation.messages;
        let examples = request.messages.len();
        if examples == 0 {
            std::mem::swap(&mut request.messages, conversation);
        } else {
            request.messages.append(conversation);
        }
        request.messages.extend(correction);
        if let Some(authorship) = &mut request.authorship {
            if self.users_schema.is_some() {
                authorship.schema.clone_from(&self.users_schema);
            }
            let own = &mut authorship.own_messages;
            own.clone_from(&self.state.conversation.own_messages);
            authorship.message_count = request.messages.len();
            if has_correction {
                own.push(request.messages.len() - examples - 1);
            }
        }
        LentRequest {
            request,
            conversation,
            examples,
            has_correction,
        }
    }

    pub fn on_reply(&mut self, reply: Reply) -> Result<(), Cause> {
        self.believe_rejections();
        self.commit_correction();
        self.state.steps = self.state.steps.saturating_add(1);
        self.open_turn(reply.turn);
        let answer_call = self.answer_calls().next();
        self.state.text = match answer_call {
            Some(call) => call.arguments.clone(),
            None => self.state.conversation.turn.text.clone(),
        };
        self.state.unknown_ending = None;
        match reply.finish {
            Finish::Stop => {}
            Finish::Other(reason) => self.state.unknown_ending = Some(reason),
            Finish::Refusal(why) => return Err(Cause::Refused(Refusal(why))),
            Finish::Length => return self.on_cut_off(Cause::cut_off(self.settings.max_tokens)),
            Finish::Interrupted(why) => return self.on_cut_off(Cause::interrupted(&why)),
            Finish::Malformed(why) => return self.on_malformed(unreadable(&why)),
            Finish::Voided(why) => return self.on_voided(unreadable(&why)),
        }
        if self.state.conversation.calls.is_empty() || self.answer_calls().next().is_some() {
            self.state.phase = Phase::Check;
            return Ok(());
        }
        self.go_to_tools()
    }

    /// Tries another way of asking or another side of a failover, if this error calls for one.
    pub fn on_model_error(&mut self, error: ModelError) -> Result<(), Cause> {
        if self.fall_back(&error) {
            trace::fell_back(error.kind());
            return Ok(());
        }

        let mut setbacks = std::mem::take(&mut self.state.asking.setbacks);
        let next_side = self.state.asking.side + 1;
        let has_next_side = self.capabilities.sides.get(next_side).is_some();
        let fails_over = has_next_side && failover::another_may_succeed(&error);
        // No other way has worked, so nothing says that this side's best is wrong.
        if !setbacks.rejections.is_empty() {
            *self.way_mut() = self.best_way();
        }
        if fails_over {
            let (vendor, name) = self.model_name();
            setbacks
                .outages
                .push(failover::pass_on(vendor, name, &error));
            self.state.asking.setbacks.outages = setbacks.outages;
            self.state.asking.side = next_side;
            self.replan();
            return Ok(());
        }

        let mut error = match setbacks.bad_request {
            Some(first) => {
                ModelError::new(ErrorKind::BadRequest, first.message).with_status(first.status)
            }
            None => error,
        };
        if !setbacks.outages.is_empty() {
            error = failover::after_outage(&setbacks.outages.join("; "), error);
        }
        Err(Cause::Model(error))
    }

    /// Gives the run to a stronger model, which starts its answer afresh.
    pub(super) fn on_cut_off(&mut self, cause: Cause) -> Result<(), Cause> {
        if !self.can_escalate() || !self.has_steps_left() {
            return Err(cause);
        }
        self.settings.ceilings.check(&self.state.spending)?;
        self.state.conversation.discard_turn();
        self.state.failed_attempts.push(FailedAttempt {
            text: self.state.text.clone(),
            problems: Problems::whole(wording::CUT_OFF),
        });
        self.state.correction = Some(Correction {
            problems: wording::CUT_OFF.into(),
            told_under: None,
        });
        self.escalate();
        self.ask_again()
    }

    fn open_turn(&mut self, mut turn: Turn) {
        let conversation = &mut self.state.conversation;
        let mut ids = HashSet::new();
        for mut call in std::mem::take(&mut turn.tool_calls) {
            // Some servers call every first call `call_0`. A decision on one must not fit the next.
            let tool = self.settings.tool(&call.name);
            if tool.is_some_and(|tool| tool.needs_approval) && conversation.has_answered(&call.id) {
                call.id.clear();
            }
            let dialect = self.plan.dialect_of(&call.name);
            conversation.push_call(call, dialect, &mut ids);
        }
        conversation.turn = turn;
    }

    /// Moves on to the next way of asking, if the error may be about this one and there is one.
    fn fall_back(&mut self, error: &ModelError) -> bool {
        let rejection = match error.kind() {
            ErrorKind::FormatRejected => RejectionScope::Format,
            ErrorKind::SchemaRejected => RejectionScope::Schema,
            // Gemini says only "Request contains an invalid argument" of a schema that it cannot
            // compile.
            _ if error.may_be_the_format() => RejectionScope::Schema,
            _ => return false,
        };
        let way = *self.way_mut();
        if self.plan.strategy != way.strategy {
            // It was the native schema from the reserve. The way before it is known to work.
            self.way_mut().has_native_in_reserve = false;
            self.replan();
            return true;
        }
        let capabilities = side_capabilities(&self.capabilities, &self.state);
        let Some(next) = way.after(rejection, capabilities, self.plan.sends_strict_tools()) else {
            return false;
        };
        let setbacks = &mut self.state.asking.setbacks;
        setbacks.rejections.push(self.plan.key(rejection));
        if let (ErrorKind::BadRequest, Some(status)) = (error.kind(), error.status()) {
            setbacks.bad_request.get_or_insert_with(|| BadRequest {
                status,
                message: error.message().to_owned(),
            });
        }
        *self.way_mut() = next;
        self.replan();
        true
    }

    /// The vendor has taken a request, so the model may remember what it rejected before.
    fn believe_rejections(&mut self) {
        self.way_mut().may_fall_back = false;
        let setbacks = std::mem::take(&mut self.state.asking.setbacks);
        let capabilities = side_capabilities(&self.capabilities, &self.state);
        for key in setbacks.rejections {
            capabilities.rejected.insert(key);
        }
    }

    fn best_way(&self) -> Way {
        let capabilities = side_capabilities(&self.capabilities, &self.state);
        Way::best(&self.settings, capabilities, self.schema.is_some())
    }

    /// Whether an answer that does not fit will be asked for again with the native schema.
    pub fn has_native_in_reserve(&self) -> bool {
        let asking = &self.state.asking;
        asking.ways[asking.side].has_native_in_reserve
    }

    fn way_mut(&mut self) -> &mut Way {
        let asking = &mut self.state.asking;
        &mut asking.ways[asking.side]
    }
}

/// The plan for the side that is being asked, in the first way that it is not known to reject.
pub(super) fn plan(
    settings: &Settings,
    schema: Option<&Arc<Compiled>>,
    model: &Capabilities,
    state: &mut State,
) -> Plan {
    let capabilities = side_capabilities(model, state);
    let asking = &mut state.asking;
    if asking.ways.len() <= asking.side {
        let best = Way::best(settings, capabilities, schema.is_some());
        asking.ways.resize(asking.side + 1, best);
    }
    let way = &mut asking.ways[asking.side];
    let uses_reserve = asking.needs_native_schema && way.has_native_in_reserve;
    loop {
        let mut plan = Plan::new(&Inputs {
            settings,
            schema: schema.map(Arc::as_ref),
            task: &state.task,
            capabilities,
            strategy: if uses_reserve {
                Strategy::Provider
            } else {
                way.strategy
            },
            dialect: way.dialect,
            offers_tools: !uses_reserve,
        });
        if !uses_reserve
            && let Some(rejection) = known_rejection(&plan, capabilities)
            && let Some(next) = way.after(rejection, capabilities, plan.sends_strict_tools())
        {
            *way = next;
            continue;
        }
        if let Some(side) = model.sides.get(asking.side) {
            plan.request.route = side.route.clone();
            plan.request.side = Some(asking.side);
        }
        let authorship = authorship::of(settings, schema, &state.task, &plan.request);
        plan.request.authorship = Some(authorship);
        return plan;
    }
}

fn known_rejection(plan: &Plan, capabilities: &Capabilities) -> Option<RejectionScope> {
    [RejectionScope::Format, RejectionScope::Schema]
        .into_iter()
        .find(|&rejection| capabilities.rejected.contains(|| plan.key(rejection)))
}

fn side_capabilities<'a>(model: &'a Capabilities, state: &State) -> &'a Capabilities {
    match model.sides.get(state.asking.side) {
        Some(side) => &side.capabilities,
        None => model,
    }
}

/// The vendor's reason may quote the reply, so it is for the model alone.
fn unreadable(why: &str) -> Problems {
    Problems::whole(clip(why, 600)).with_summary("the reply could not be read")
}
