//! What a recording holds, by question.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use super::entry::RecordedEntry;
use super::file::{self, Exchange, FileLine};
use super::identity::ModelIdentity;
use super::question::{Digest, RecordedQuestion, digest};
use super::{nearest, version_1};
use crate::model::ModelError;

/// The entries of one question. It is locked while that is asked, so equal requests wait for it.
pub(super) type QuestionSlot = Arc<tokio::sync::Mutex<Vec<RecordedEntry>>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OpenMode {
    /// There is a model to ask for what is lacking.
    Record,
    Replay,
}

#[derive(Default)]
pub(super) struct RecordingContents {
    /// The model that recorded last, and in which version.
    pub last_model: Option<(u64, ModelIdentity)>,
    pub setups: HashMap<String, Value>,
    pub version_1: version_1::Index,
    slots: Mutex<HashMap<Digest, QuestionSlot>>,
    /// For each model, one rejection for each way of asking that it has rejected.
    rejections: Mutex<HashMap<String, Vec<RecordedEntry>>>,
    /// A replay keeps the questions, to say how a new one differs.
    questions: Vec<Value>,
    version_1_questions: Vec<Value>,
}

impl RecordingContents {
    pub fn read(path: &Path, mode: OpenMode) -> Result<Self, ModelError> {
        let mut contents = Self::default();
        let mut slots: HashMap<Digest, Vec<RecordedEntry>> = HashMap::new();
        file::read(path, |line| match line {
            FileLine::Model { version, model } => contents.last_model = Some((version, model)),
            FileLine::Setup(line) => {
                contents.setups.insert(line.id, line.setup);
            }
            FileLine::Exchange(exchange) => {
                contents.note_rejection(&exchange.model, &exchange.entry);
                if mode == OpenMode::Replay {
                    contents.keep_question(&exchange);
                }
                let key = key(&exchange.model, &exchange.setup, &exchange.messages);
                slots.entry(key).or_default().push(exchange.entry);
            }
            FileLine::Version1(exchange)
                if mode == OpenMode::Record && exchange.outcome.was_aborted() => {}
            FileLine::Version1(exchange) => {
                let (model, request) = (&exchange.model, &exchange.request);
                let entry = contents.version_1.add(model, request, exchange.outcome);
                contents.note_rejection(model, &entry);
                if mode == OpenMode::Replay {
                    let question = version_1::without_schemas(&version_1::question_of(request));
                    contents.version_1_questions.push(question);
                }
            }
        })?;
        let slots = slots
            .into_iter()
            .map(|(key, entries)| (key, Arc::new(entries.into())));
        contents.slots = Mutex::new(slots.collect());
        Ok(contents)
    }

    fn keep_question(&mut self, exchange: &Exchange) {
        let question = RecordedQuestion {
            setup: self
                .setups
                .get(&exchange.setup)
                .cloned()
                .unwrap_or_default(),
            messages: exchange.messages.clone(),
        };
        self.questions.push(question.whole());
    }

    pub fn slot(&self, key: Digest) -> QuestionSlot {
        lock(&self.slots).entry(key).or_default().clone()
    }

    pub fn has_reply(&self, key: Digest) -> bool {
        let Some(slot) = lock(&self.slots).get(&key).cloned() else {
            return false;
        };
        let entries = slot.try_lock();
        entries.is_ok_and(|entries| entries.iter().any(|entry| entry.outcome.is_reply()))
    }

    pub fn rejections(&self, model: &str) -> Vec<RecordedEntry> {
        lock(&self.rejections)
            .get(model)
            .cloned()
            .unwrap_or_default()
    }

    /// Returns whether this entry is the model's first rejection of its way of asking.
    pub fn note_rejection(&self, model: &str, entry: &RecordedEntry) -> bool {
        if entry.outcome.is_reply() {
            return false;
        }
        let mut rejections = lock(&self.rejections);
        let known = rejections.entry(model.to_owned()).or_default();
        let is_new = !known
            .iter()
            .any(|other| other.way.has_same_strategy(entry.way));
        if is_new {
            known.push(entry.clone());
        }
        is_new
    }

    /// How a question that is not here differs from the nearest that is.
    pub fn explain(&self, question: &RecordedQuestion) -> String {
        if self.questions.is_empty() {
            let question = version_1::without_schemas(question);
            let cause = "with another schema, or for another model";
            return nearest::explain(&question, &self.version_1_questions, cause);
        }
        nearest::explain(&question.whole(), &self.questions, "for another model")
    }
}

pub(super) fn setup_id(setup: &Value) -> String {
    data_encoding::HEXLOWER.encode(&digest(&setup.to_string())[..12])
}

pub(super) fn key(model: &str, setup_id: &str, messages: &Value) -> Digest {
    digest(&format!("{model}\n{setup_id}\n{messages}"))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
