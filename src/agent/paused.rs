//! A run that waits for a decision, in the form that users store.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::Cause;
use super::machine::{Asking, Call, Machine, Phase, State, Status};
use super::settings::Settings;
use super::tool::Output;
use super::wording;
use crate::model::{ChatModel, ToolCall};
use crate::schema::Compiled;

/// A run that has stopped before a tool that [`needs_approval`](crate::Tool::needs_approval).
///
/// Store it with serde, decide on each of its [`calls`](Self::calls), and
/// [`resume`](crate::Agent::resume) it in any process. It holds the conversation and your
/// decisions, so keep it where users can neither read nor change it.
///
/// ```
/// use formwork::{Agent, MockModel, Paused, Tool};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let model = MockModel::new().tool_call("refund", 30).text("It is refunded.");
/// let refund = Tool::new("refund", "Refunds this many euros.", async |euros: u32| Ok(euros));
/// let agent = Agent::new(model).tool(refund.needs_approval());
///
/// let error = agent.run::<String>("Give me my 30 euros back.").await.unwrap_err();
/// let stored = serde_json::to_string(error.paused().unwrap())?;
///
/// let mut paused: Paused = serde_json::from_str(&stored)?;
/// for call in paused.calls() {
///     assert_eq!((&*call.name, &*call.arguments), ("refund", "30"));
///     paused.approve(&call.id);
/// }
/// assert_eq!(agent.resume::<String>(paused).await?.output, "It is refunded.");
/// # Ok(()) }
/// ```
#[derive(Clone, Serialize, Deserialize)]
pub struct Paused {
    formwork_paused: Version,
    /// The fingerprint of the output's schema, or `None` for plain text.
    output: Option<String>,
    /// The model that was being asked, as `vendor:name`.
    pub(super) model: String,
    pub(super) state: Box<State>,
}

/// The version of the stored form, of which there is only one so far.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(into = "u32", try_from = "u32")]
struct Version;

impl From<Version> for u32 {
    fn from(_: Version) -> Self {
        1
    }
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match version {
            1 => Ok(Self),
            _ => Err(format!(
                "this paused run is stored in version {version}, and needs a newer formwork"
            )),
        }
    }
}

impl Paused {
    pub(super) fn new(machine: &Machine, schema: Option<&Compiled>) -> Self {
        Self {
            formwork_paused: Version,
            output: schema.map(fingerprint),
            model: id_of(&**machine.model()),
            state: Box::new(machine.state().clone()),
        }
    }

    /// The calls that the run stopped for, decided or not.
    ///
    /// Their arguments are what the tool will be given: repaired, checked, and in the form of its
    /// type.
    pub fn calls(&self) -> Vec<ToolCall> {
        let calls = self.state.conversation.calls.iter();
        calls
            .filter_map(|call| {
                let arguments = checked_arguments(call)?;
                Some(ToolCall::new(&call.call.id, &call.call.name, arguments))
            })
            .collect()
    }

    /// Lets the call run. Returns whether there is a call with this id.
    pub fn approve(&mut self, id: &str) -> bool {
        self.decide(id, |_, arguments| Status::Approved { arguments })
    }

    /// Tells the model that the call was not run, and why. Returns whether there is such a call.
    pub fn deny(&mut self, id: &str, why: impl AsRef<str>) -> bool {
        self.decide(id, |call, arguments| Status::Decided {
            arguments,
            result: call.error_of(wording::denied(why.as_ref())),
        })
    }

    /// Gives the call this result, as if its tool had returned it. The tool does not run.
    ///
    /// Returns whether there is such a call, and the result could be written as JSON.
    pub fn answer(&mut self, id: &str, result: impl Serialize) -> bool {
        let Ok(output) = Output::new(&result) else {
            return false;
        };
        self.decide(id, |call, arguments| Status::Decided {
            arguments,
            result: call.result_of(output),
        })
    }

    fn decide(&mut self, id: &str, decision: impl FnOnce(&Call, String) -> Status) -> bool {
        let mut calls = self.state.conversation.calls.iter_mut();
        let Some(call) = calls.find(|call| call.call.id == id) else {
            return false;
        };
        let Some(arguments) = checked_arguments(call) else {
            return false;
        };
        call.status = decision(call, arguments.to_owned());
        true
    }

    /// Whether this agent can go on with the run, for this output.
    pub(super) fn check(
        &self,
        settings: &Settings,
        schema: Option<&Compiled>,
    ) -> Result<(), Cause> {
        if self.output != schema.map(fingerprint) {
            return Err(Cause::config(
                "the paused run was asked for another type; resume it with the one that it began with",
            ));
        }
        if !matches!(self.state.phase, Phase::Ask | Phase::Tools) {
            return Err(Cause::config("the stored run is damaged: it is not paused"));
        }
        for Call { call, status, .. } in &self.state.conversation.calls {
            let ToolCall { id, name, .. } = call;
            match status {
                Status::Pending { .. } => {
                    return Err(Cause::config(format!(
                        "the call {id:?} of {name:?} is undecided; `approve`, `deny` or `answer` it"
                    )));
                }
                Status::Approved { .. } if settings.tool(name).is_none() => {
                    return Err(Cause::config(format!(
                        "a call of {name:?} is approved, but this agent has no such tool"
                    )));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether this agent has the model that was being asked, in the same place.
    pub(super) fn has_its_model(&self, settings: &Settings) -> bool {
        let model = settings.models.get(self.state.asking.model);
        model.is_some_and(|model| id_of(&**model) == self.model)
    }

    /// The state for this agent, whose models may no longer be those of the one that paused.
    pub(super) fn into_state(self, settings: &Settings) -> State {
        let has_its_model = self.has_its_model(settings);
        let mut state = *self.state;
        let asking = &mut state.asking;
        asking.side = 0;
        if !has_its_model {
            *asking = Asking {
                model: asking.model.min(settings.models.len() - 1),
                earlier_attempts: asking.earlier_attempts,
                ..Asking::default()
            };
        }
        state
    }
}

fn checked_arguments(call: &Call) -> Option<&str> {
    match &call.status {
        Status::Pending { arguments }
        | Status::Approved { arguments }
        | Status::Decided { arguments, .. } => Some(arguments),
        _ => None,
    }
}

fn id_of(model: &dyn ChatModel) -> String {
    format!("{}:{}", model.vendor(), model.name())
}

/// A hash of the schema that stays the same when its doc comments or the order of its fields
/// change.
fn fingerprint(schema: &Compiled) -> String {
    let mut source = schema.source().clone();
    remove_descriptions(&mut source);
    source.sort_all_objects();
    data_encoding::HEXLOWER.encode(&hmac_sha256::Hash::hash(source.to_string().as_bytes()))
}

fn remove_descriptions(schema: &mut Value) {
    match schema {
        Value::Object(members) => {
            // A field that is named `description` has a schema for its value, not a string.
            members.retain(|key, value| !(key == "description" && value.is_string()));
            if let Some(Value::Array(required)) = members.get_mut("required") {
                required.sort_by_key(Value::to_string);
            }
            members.values_mut().for_each(remove_descriptions);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_descriptions),
        _ => {}
    }
}

impl fmt::Debug for Paused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let calls = self.calls();
        let calls: Vec<_> = calls.iter().map(|call| (&call.id, &call.name)).collect();
        f.debug_struct("Paused")
            .field("calls", &calls)
            .finish_non_exhaustive()
    }
}
