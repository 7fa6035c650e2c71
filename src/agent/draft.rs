//! Which part of a reply that is still arriving looks like the answer.

use std::sync::Arc;

use crate::json::{PastReasoning, Preview, Step};
use crate::model::Chunk;
use crate::schema::{Compiled, LiftedSteps, Sent};

/// Where in the reply the answer is being written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AnswerSource {
    Text,
    /// The arguments of the call at this position.
    Call(usize),
    /// The model is calling other tools, so its text was no answer.
    Nothing,
}

/// Turns the chunks of a reply into the steps by which its answer grows.
pub(super) struct Draft {
    /// `None` for plain text, which is its own partial answer.
    schema: Option<Arc<Compiled>>,
    max_depth: usize,
    sent: Sent,
    answer_tool: Option<Arc<str>>,
    source: AnswerSource,
    preview: Option<Preview<LiftedSteps>>,
    /// For plain text: skips a leading `<think>..</think>`.
    plain: PastReasoning,
    /// For plain text: whether any of it has been given as a step.
    has_text: bool,
    /// A step that comes before those of the preview.
    first: Option<Step<'static>>,
}

impl Draft {
    pub fn new(schema: Option<Arc<Compiled>>, max_depth: usize) -> Self {
        Self {
            schema,
            max_depth,
            sent: Sent::Natural,
            answer_tool: None,
            source: AnswerSource::Text,
            preview: None,
            plain: PastReasoning::default(),
            has_text: false,
            first: None,
        }
    }

    /// Gets ready for the reply to a request that asked in this way.
    pub fn expect(&mut self, sent: Sent, answer_tool: Option<Arc<str>>) {
        self.sent = sent;
        self.answer_tool = answer_tool;
        self.restart();
        self.first = Some(Step::Reset);
    }

    /// The schema that replies follow from now on.
    pub fn set_schema(&mut self, schema: Arc<Compiled>) {
        self.schema = Some(schema);
    }

    pub fn restart(&mut self) {
        self.source = AnswerSource::Text;
        self.preview = None;
        self.plain = PastReasoning::default();
        self.has_text = false;
        self.first = None;
    }

    pub fn read(&mut self, chunk: &Chunk) {
        match (chunk, self.source) {
            (Chunk::Text(text), AnswerSource::Text) => self.push(text),
            (Chunk::ToolArguments { index, text }, AnswerSource::Call(answer))
                if *index == answer =>
            {
                self.push(text)
            }
            (Chunk::ToolCall { index, name }, AnswerSource::Text | AnswerSource::Nothing) => {
                self.restart();
                self.source = if self.answer_tool.as_deref() == Some(name) {
                    AnswerSource::Call(*index)
                } else {
                    AnswerSource::Nothing
                };
                self.first = Some(Step::Reset);
            }
            _ => {}
        }
    }

    fn push(&mut self, text: &str) {
        let Some(schema) = &self.schema else {
            let piece = self.plain.push(text);
            if !piece.is_empty() {
                let is_first = !std::mem::replace(&mut self.has_text, true);
                self.first = Some(Step::Text {
                    piece: piece.into(),
                    is_first,
                    is_last: false,
                });
            }
            return;
        };
        self.preview
            .get_or_insert_with(|| LiftedSteps::preview(schema.clone(), self.sent, self.max_depth))
            .push(text);
    }

    pub fn next_step(&mut self) -> Option<Step<'static>> {
        self.first
            .take()
            .or_else(|| self.preview.as_mut()?.target_mut().steps.pop_front())
    }
}
