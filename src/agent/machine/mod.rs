//! The loop as a synchronous machine. It says what is [`Next`], and takes each result.
//!
//! ```text
//!  ┌─▶ CallModel ─▶ CheckAnswer ─▶ Finish
//!  │     │   │         │
//!  ├─────┘   └──▶ RunTools ◀─▶ Pause
//!  └───────────────────┘
//! ```
//!
//! Its moves are in three files, one for each thing that it asks for: [`asking`], [`answers`] and
//! [`tools`]. A move that returns an error ends the run. Between any two moves, the [`State`] can
//! be stored, and a new machine made from it goes on in the same way.

mod answers;
mod asking;
mod authorship;
mod conversation;
mod plan;
mod state;
#[cfg(test)]
mod tests;
mod tools;
mod way;

use std::sync::Arc;

pub(super) use answers::Verdict;
pub(super) use conversation::{Call, Status};
use plan::Plan;
pub(super) use state::{Asking, Example, Phase, State, Task};
pub(super) use tools::{Admission, Arguments};

use super::budget::Spending;
use super::error::{Cause, RunLog};
use super::settings::Settings;
use super::{Strategy, wording};
use crate::model::{Capabilities, ChatModel, Message};
use crate::schema::{Compiled, Sent};

/// What a run needs done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Next {
    /// Send [`Machine::request`], and hand back the reply or the error.
    CallModel,
    /// Check the answer in the open turn, and hand back a [`Verdict`].
    CheckAnswer,
    /// Have each call that is due admitted, and run those that may.
    RunTools,
    /// Nothing, until someone has decided on the pending calls.
    Pause,
    /// Nothing: the last answer was accepted.
    Finish,
}

pub(super) struct Machine {
    settings: Arc<Settings>,
    /// `None` for plain text.
    schema: Option<Arc<Compiled>>,
    /// The user's schema, where the one that is asked for is derived from it.
    users_schema: Option<Arc<Compiled>>,
    state: State,
    /// Those of the model that is being asked.
    capabilities: Capabilities,
    plan: Plan,
}

impl Machine {
    /// Starts from a new state, or goes on from a stored one.
    pub fn new(settings: Arc<Settings>, schema: Option<Arc<Compiled>>, mut state: State) -> Self {
        let capabilities = settings.models[state.asking.model].capabilities();
        let plan = asking::plan(&settings, schema.as_ref(), &capabilities, &mut state);
        Self {
            settings,
            schema,
            users_schema: None,
            state,
            capabilities,
            plan,
        }
    }

    /// Goes on from a state whose request may have been sent already.
    ///
    /// So that is asked in the same way, whatever the model has since learnt of its vendor.
    #[cfg(feature = "job")]
    pub fn restore(&mut self, mut state: State) {
        let ways = state.asking.ways.clone();
        for way in &mut state.asking.ways {
            way.may_fall_back = false;
        }
        self.capabilities = self.settings.models[state.asking.model].capabilities();
        self.state = state;
        self.replan();
        for (way, stored) in self.state.asking.ways.iter_mut().zip(ways) {
            *way = stored;
        }
    }

    /// Has recordings know the run by this schema, since a derived one is partly in our words.
    pub fn set_users_schema(&mut self, schema: Option<Arc<Compiled>>) {
        self.users_schema = schema;
    }

    pub fn next(&self) -> Next {
        let calls = &self.state.conversation.calls;
        match self.state.phase {
            Phase::Ask => Next::CallModel,
            Phase::Check => Next::CheckAnswer,
            Phase::Tools if calls.iter().any(Call::is_due) => Next::RunTools,
            Phase::Tools if calls.iter().any(Call::is_pending) => Next::Pause,
            Phase::Tools => Next::RunTools,
            Phase::Finished => Next::Finish,
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    pub fn schema(&self) -> Option<&Compiled> {
        self.schema.as_deref()
    }

    /// The name of the answer tool, unless the answer is plain text.
    pub fn answer_name(&self) -> Option<Arc<str>> {
        self.schema.as_ref()?;
        Some(self.state.task.output_name.clone())
    }

    pub fn strategy(&self) -> Strategy {
        self.plan.strategy
    }

    /// The form that the model is given the answer's schema in.
    pub fn sent(&self) -> Sent {
        self.plan.sent
    }

    /// The model that the request goes to.
    pub fn model(&self) -> &Arc<dyn ChatModel> {
        &self.settings.models[self.state.asking.model]
    }

    /// The vendor and name of that model or, if it is a failover, of the side that is asked.
    pub fn model_name(&self) -> (&str, &str) {
        match self.capabilities.sides.get(self.state.asking.side) {
            Some(side) => (&side.vendor, &side.name),
            None => (self.model().vendor(), self.model().name()),
        }
    }

    /// Which answer the run is working on, counted from 1.
    pub fn attempt(&self) -> u32 {
        u32::try_from(self.state.failed_attempts.len() + 1).unwrap_or(u32::MAX)
    }

    /// Whether a run that has failed here was only held up, so that its state is worth resuming.
    pub fn can_go_on(&self) -> bool {
        match self.state.phase {
            Phase::Tools => true,
            Phase::Ask => {
                self.state.conversation.is_turn_empty()
                    && self.has_steps_left()
                    && !self.has_spent_its_attempts()
            }
            Phase::Check | Phase::Finished => false,
        }
    }

    /// Whether the run ends if the answer in the open turn fails.
    pub fn is_last_attempt(&self) -> bool {
        let attempts = self.state.own_attempts().len() + 1;
        let has_more = attempts < self.settings.max_attempts as usize || self.can_escalate();
        !has_more || !self.has_steps_left()
    }

    /// Takes note of all that the run has spent, its tools' own runs included.
    pub fn set_spending(&mut self, spending: Spending) {
        self.state.spending = spending;
    }

    /// Keeps what the model wrote of a reply that never ended.
    pub fn set_text(&mut self, text: String) {
        self.state.text = text;
    }

    /// Ends the run, with a conversation that is valid as a history.
    pub fn finish(mut self) -> RunLog {
        self.state.conversation.close_turn();
        self.commit_correction();
        self.state.into_log()
    }

    /// Closes the open turn, whose calls all have their results, and gets the next request ready.
    fn start_next_turn(&mut self) -> Result<(), Cause> {
        self.state.conversation.close_turn();
        if self.has_spent_its_attempts() && self.can_escalate() {
            self.escalate();
        }
        self.ask_again()
    }

    fn ask_again(&mut self) -> Result<(), Cause> {
        self.state.phase = Phase::Ask;
        self.settings.ceilings.check(&self.state.spending)?;
        self.state.asking.side = 0;
        self.replan();
        Ok(())
    }

    fn has_spent_its_attempts(&self) -> bool {
        self.state.own_attempts().len() >= self.settings.max_attempts as usize
    }

    fn has_steps_left(&self) -> bool {
        self.state.steps < self.settings.max_steps
    }

    fn can_escalate(&self) -> bool {
        self.state.asking.model + 1 < self.settings.models.len()
    }

    fn escalate(&mut self) {
        self.state.asking = Asking {
            model: self.state.asking.model + 1,
            earlier_attempts: self.state.failed_attempts.len(),
            ..Asking::default()
        };
        self.capabilities = self.model().capabilities();
        super::trace::escalated(self.model().name());
    }

    fn replan(&mut self) {
        let schema = self.schema.as_ref();
        self.plan = asking::plan(&self.settings, schema, &self.capabilities, &mut self.state);
    }

    /// The message that asks for a better answer, in the words that suit the present plan.
    fn correction(&self) -> Option<Message> {
        let correction = self.state.correction.as_ref()?;
        if correction.told_under == Some(self.plan.strategy) {
            return None;
        }
        let name = &self.state.task.output_name;
        let text = wording::correction(self.plan.strategy, name, &correction.problems);
        Some(Message::user(text))
    }

    fn commit_correction(&mut self) {
        if let Some(message) = self.correction() {
            self.state.conversation.push_own(message);
        }
        self.state.correction = None;
    }
}
