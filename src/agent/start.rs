//! What a run starts from, and how that becomes its first state.

use std::sync::{Arc, LazyLock};

use serde::de::DeserializeOwned;

use super::error::Cause;
use super::machine::{Example, State, Task};
use super::settings::Settings;
use super::{Paused, StructuredError, extract, setup, wording};
use crate::model::{Attachment, Message};
use crate::schema::{Asked, Compiled, DEFAULT_NAME, Sent};
use crate::source::{Extraction, with_citations};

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
    /// The record to update, as JSON.
    pub record: Option<String>,
    pub salvages: bool,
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

    /// The first state, and the extraction that checks its answers if it needs one.
    pub fn into_state<T: DeserializeOwned>(
        mut self,
        settings: &Settings,
        schema: Option<&Arc<Compiled>>,
    ) -> Result<(State, Option<Extraction>), StructuredError> {
        if let Some(paused) = self.paused.take() {
            return self.resume(paused, settings, schema);
        }
        let mistake = self.mistake.take();
        let mut state = self.begin();
        let prepared = match mistake {
            Some(mistake) => Err(Cause::config(mistake)),
            None => prepare::<T>(&mut state, settings, schema),
        };
        match prepared {
            Ok(extraction) => Ok((state, extraction)),
            Err(cause) => Err(StructuredError::new(cause, state.into_log())),
        }
    }

    fn begin(self) -> State {
        static NAME: LazyLock<Arc<str>> = LazyLock::new(|| DEFAULT_NAME.into());
        let mut messages = self.history;
        // Room for the prompt and the answer.
        messages.reserve(2);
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
            prompt_offset: 0,
            record: self.record,
            record_type: None,
            salvages: self.salvages,
            guidance: None,
        };
        State::new(task, messages)
    }

    /// An error gives the paused run back as it was.
    fn resume(
        self,
        mut paused: Paused,
        settings: &Settings,
        schema: Option<&Arc<Compiled>>,
    ) -> Result<(State, Option<Extraction>), StructuredError> {
        paused.state.task.salvages |= self.salvages;
        let compiled = schema.map(Arc::as_ref);
        let checked = if self.history.is_empty() && self.attachments.is_empty() {
            paused
                .check(settings, compiled)
                .and_then(|()| setup::check(settings, compiled, &paused.state))
                .and_then(|()| extract::of(schema, &paused.state))
        } else {
            Err(Cause::config(
                "a resumed run has its conversation already, and takes no `history` or `attach`",
            ))
        };
        match checked {
            Ok(extraction) => Ok((paused.into_state(settings), extraction)),
            Err(cause) => {
                let log = paused.state.clone().into_log();
                Err(StructuredError::new(cause, log).with_paused(Some(paused)))
            }
        }
    }
}

/// Checks the set-up, and adds to the state what marks or an update need said.
fn prepare<T: DeserializeOwned>(
    state: &mut State,
    settings: &Settings,
    schema: Option<&Arc<Compiled>>,
) -> Result<Option<Extraction>, Cause> {
    setup::check(settings, schema.map(Arc::as_ref), state)?;
    check_examples::<T>(&state.task.examples, settings, schema.map(Arc::as_ref))?;
    let Some(extraction) = extract::of(schema, state)? else {
        return Ok(None);
    };
    let task = &mut state.task;
    task.guidance.clone_from(&extraction.guidance);
    add_citations(&mut task.examples, &extraction.schema);
    if let Some(introduction) = extraction.introduce_record() {
        if !task.examples.is_empty() {
            return Err(Cause::config(
                "an update takes no `example`, since that has no record to start from",
            ));
        }
        let prompt = task
            .prompt
            .and_then(|index| state.conversation.messages.get_mut(index));
        let Some(Message::User { text, .. }) = prompt else {
            return Err(Cause::config(
                "an update needs a prompt that says what to change",
            ));
        };
        text.insert_str(0, &introduction);
        task.prompt_offset = introduction.len();
        task.record_type = Some(wording::record_type(&extraction.schema.notation()));
    }
    Ok(Some(extraction))
}

pub(super) fn add_citations(examples: &mut [Example], schema: &Compiled) {
    for example in examples {
        if let Some(answer) = with_citations(&example.answer, &example.prompt, schema) {
            example.answer = answer;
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
