//! All that a run has to remember between two moves.
//!
//! This is the body of the stored format of [`Paused`](crate::Paused). A field that is added needs
//! `#[serde(default)]`, and any other change needs a new version and a migration.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::conversation::Conversation;
use super::way::Way;
use crate::agent::budget::Spending;
use crate::agent::error::RunLog;
use crate::agent::{FailedAttempt, Strategy};
use crate::json::ExactJson;
use crate::model::Message;

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::agent) struct State {
    pub task: Task,
    pub conversation: Conversation,
    pub phase: Phase,
    pub asking: Asking,
    /// How many replies there have been.
    pub steps: u32,
    pub spending: Spending,
    pub failed_attempts: Vec<FailedAttempt>,
    /// The values that the model was told look like accidents.
    pub doubted: Vec<Doubted>,
    /// What is wrong with the last answer. It is put into words for whichever model is asked next.
    pub correction: Option<Correction>,
    /// The last that the model wrote.
    pub text: String,
    /// The reason that the latest reply gave for its end, if that may mean that it was cut off.
    pub unknown_ending: Option<String>,
}

/// What the user gave for this run, apart from its messages.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::agent) struct Task {
    pub output_name: Arc<str>,
    pub instructions: Option<String>,
    pub examples: Vec<Example>,
    /// The position of the run's own prompt among the messages, unless it has only a history.
    pub prompt: Option<usize>,
    /// Where the user's own text starts in that message. In an update, the record is before it.
    #[serde(default)]
    pub prompt_offset: usize,
    /// The record to update, as JSON.
    #[serde(default)]
    pub record: Option<String>,
    /// Its type, in words for the system prompt.
    #[serde(default)]
    pub record_type: Option<String>,
    #[serde(default)]
    pub salvages: bool,
    /// What the system prompt says about marks and changes.
    #[serde(default)]
    pub guidance: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::agent) struct Example {
    pub prompt: String,
    /// JSON text in the natural form of the output, or the text itself if the output is plain.
    pub answer: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::agent) enum Phase {
    /// A request is due.
    Ask,
    /// The open turn holds an answer that has not been checked.
    Check,
    /// The open turn has calls without a result.
    Tools,
    /// An answer has been accepted.
    Finished,
}

/// Which model is asked, and how.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::agent) struct Asking {
    /// Its position among the agent's models, which escalation moves on.
    pub model: usize,
    /// How many of the failed attempts were those of earlier models.
    pub earlier_attempts: usize,
    /// Its side, if it is a failover.
    pub side: usize,
    /// The way of asking each side that has been asked.
    pub ways: Vec<Way>,
    /// Whether it has stopped calling tools without a fitting answer.
    pub needs_native_schema: bool,
    /// What has gone wrong with the request that is due.
    pub setbacks: Setbacks,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::agent) struct Setbacks {
    /// The ways that this side has rejected. They are believed once another has worked.
    pub rejections: Vec<u64>,
    /// An error that was only guessed to be about the way of asking.
    pub bad_request: Option<BadRequest>,
    /// Why the earlier sides failed.
    pub outages: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::agent) struct BadRequest {
    pub status: u16,
    pub message: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::agent) struct Doubted {
    /// The tool whose arguments these were, or the output's name.
    pub name: String,
    pub value: ExactJson,
    /// The reply that gave it. Only a later one can confirm it.
    pub step: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::agent) struct Correction {
    pub problems: String,
    /// The strategy that was in force, if the model has been told in the result of its call.
    pub told_under: Option<Strategy>,
}

impl State {
    pub fn new(task: Task, messages: Vec<Message>) -> Self {
        Self {
            task,
            conversation: Conversation::new(messages),
            phase: Phase::Ask,
            asking: Asking::default(),
            steps: 0,
            spending: Spending::default(),
            failed_attempts: Vec::new(),
            doubted: Vec::new(),
            correction: None,
            text: String::new(),
            unknown_ending: None,
        }
    }

    /// The failed attempts of the model that is being asked.
    pub fn own_attempts(&self) -> &[FailedAttempt] {
        let own = self.failed_attempts.get(self.asking.earlier_attempts..);
        own.unwrap_or_default()
    }

    /// Whether the model gave this value before and was told of a doubt, so that it stands by it.
    pub fn is_confirmed(&self, name: &str, value: &ExactJson) -> bool {
        self.doubted.iter().any(|doubted| {
            doubted.step < self.steps && doubted.name == name && doubted.value == *value
        })
    }

    pub fn doubt(&mut self, name: &str, value: ExactJson) {
        self.doubted.push(Doubted {
            name: name.to_owned(),
            value,
            step: self.steps,
        });
    }

    pub fn into_log(mut self) -> RunLog {
        self.conversation.close_turn();
        RunLog {
            messages: self.conversation.messages,
            usage: self.spending.usage,
            failed_attempts: self.failed_attempts,
            text: self.text,
        }
    }
}
