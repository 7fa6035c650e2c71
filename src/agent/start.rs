//! What a run starts from, and how that becomes its first state.

use std::sync::{Arc, LazyLock};

use serde::de::DeserializeOwned;

use super::error::Cause;
use super::machine::{Example, State, Task};
use super::settings::Settings;
use super::{Paused, StructuredError, setup};
use crate::model::{Attachment, Message};
use crate::schema::{Asked, Compiled, DEFAULT_NAME, Sent};

#[derive(Default)]
pub(super) struct Start {
    /// A run to go on with, which has its own of all the rest.
    pub paused: Option<Paused>,
    pub prompt: String,
    pub attachments: Vec<Attachment>,
    pub history: Vec<Message>,
    pub output_name: Option<Arc<str>>,
    pub instructions: Option<String>,
    pub examples: Vec<Example>,
    /// The first mistake among the run's settings.
    pub mistake: Option<String>,
}

impl Start {
    pub fn prompt(prompt: String) -> Self {
        Self {
            prompt,
            ..Self::default()
        }
    }

    pub fn paused(paused: Paused) -> Self {
        Self {
            paused: Some(paused),
            ..Self::default()
        }
    }

    pub fn is_resumed(&self) -> bool {
        self.paused.is_some()
    }

    pub fn into_state<T: DeserializeOwned>(
        mut self,
        settings: &Settings,
        schema: Option<&Compiled>,
    ) -> Result<State, StructuredError> {
        if let Some(paused) = self.paused.take() {
            return self.resume(paused, settings, schema);
        }
        let mistake = self.mistake.take();
        let state = self.begin();
        let checked = match mistake {
            Some(mistake) => Err(Cause::config(mistake)),
            None => setup::check(settings, schema, &state)
                .and_then(|()| check_examples::<T>(&state.task.examples, settings, schema)),
        };
        match checked {
            Ok(()) => Ok(state),
            Err(cause) => Err(StructuredError::new(cause, state.into_spent())),
        }
    }

    fn begin(self) -> State {
        static NAME: LazyLock<Arc<str>> = LazyLock::new(|| DEFAULT_NAME.into());
        let mut messages = self.history;
        let mut prompt = None;
        if messages.is_empty() || !self.prompt.is_empty() || !self.attachments.is_empty() {
            prompt = Some(messages.len());
            messages.push(Message::user_with(self.prompt, self.attachments));
        }
        let task = Task {
            output_name: self.output_name.unwrap_or_else(|| NAME.clone()),
            instructions: self.instructions,
            examples: self.examples,
            prompt,
        };
        State::new(task, messages)
    }

    /// An error gives the paused run back as it was.
    fn resume(
        self,
        paused: Paused,
        settings: &Settings,
        schema: Option<&Compiled>,
    ) -> Result<State, StructuredError> {
        let checked = if self.history.is_empty() && self.attachments.is_empty() {
            paused
                .check(settings, schema)
                .and_then(|()| setup::check(settings, schema, &paused.state))
        } else {
            Err(Cause::config(
                "a resumed run has its conversation already, and takes no `history` or `attach`",
            ))
        };
        match checked {
            Ok(()) => Ok(paused.into_state(settings)),
            Err(cause) => {
                let spent = paused.state.clone().into_spent();
                Err(StructuredError::new(cause, spent).with_paused(Some(paused)))
            }
        }
    }
}

/// An example that breaks the schema would teach the model to do the same.
fn check_examples<T: DeserializeOwned>(
    examples: &[Example],
    settings: &Settings,
    schema: Option<&Compiled>,
) -> Result<(), Cause> {
    let Some(schema) = schema else {
        return Ok(());
    };
    let asked = Asked {
        parsing: settings.parsing,
        sent: Sent::Natural,
        name: None,
        tools: &[],
        keeps_json: false,
    };
    for (index, example) in examples.iter().enumerate() {
        if let Err(problems) = schema.check::<T>(&example.answer, asked) {
            let number = index + 1;
            let problems = problems.redacted();
            return Err(Cause::config(format!(
                "example {number} does not fit the output's schema: {problems}"
            )));
        }
    }
    Ok(())
}
