//! The answer so far, as it grows from the chunks of a reply.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::agent::draft::Draft;
use crate::agent::receive::Signal;
use crate::json::{Change, Step, Tree};
use crate::model::Chunk;
use crate::schema::Compiled;
use crate::schema::shape::Mark;
use crate::source::{Extraction, WithoutQuotes};

/// Signals go in through [`observe`](Self::observe). The steps that they lead to come out of
/// [`next_step`](Self::next_step), and are applied one by one, so that each can be an event.
pub(in crate::agent) struct PartialAnswer {
    draft: Draft,
    pub tree: Tree,
    /// The depth of the string that is still being written, if there is one.
    open_string: Option<usize>,
    /// What locates the answer's values in the prompt, if its schema asks for that.
    pub extraction: Option<Arc<Extraction>>,
    /// Whether the quotes that support `cited` values stay in the partial answer.
    pub keeps_quotes: bool,
    quote_filter: Option<WithoutQuotes>,
}

impl PartialAnswer {
    pub fn new(schema: Option<Arc<Compiled>>, max_depth: usize) -> Self {
        Self {
            draft: Draft::new(schema, max_depth),
            tree: Tree::default(),
            open_string: None,
            extraction: None,
            keeps_quotes: false,
            quote_filter: None,
        }
    }

    pub fn observe(&mut self, signal: &Signal) {
        match signal {
            Signal::Chunk(Chunk::Restart) => {
                self.discard_steps();
                self.clear();
            }
            Signal::Chunk(chunk) => self.draft.read(chunk),
            Signal::Reset(_) => self.clear(),
            Signal::Asking(sent, answer_tool) => self.draft.expect(*sent, answer_tool.clone()),
            Signal::Extracting(extraction) => {
                let asked = &extraction.asked;
                self.draft.set_schema(asked.clone());
                if !self.keeps_quotes && asked.shapes.has_mark(Mark::Cited) {
                    self.quote_filter = Some(WithoutQuotes::new(asked.clone()));
                }
                self.extraction = Some(extraction.clone());
            }
            _ => {}
        }
    }

    pub fn next_step(&mut self) -> Option<Step<'static>> {
        loop {
            let step = self.draft.next_step()?;
            if let Some(filter) = &mut self.quote_filter
                && !filter.passes(&step)
            {
                continue;
            }
            return Some(step);
        }
    }

    /// Forgets the reply that is being read, with the steps of it that have not been taken.
    pub fn discard_steps(&mut self) {
        self.draft.restart();
    }

    /// Applies a [`Step::Reset`], and returns whether there was anything to withdraw.
    pub fn withdraw(&mut self) -> bool {
        let has_value = self.tree.value().is_some();
        if has_value {
            self.clear();
        }
        has_value
    }

    fn clear(&mut self) {
        self.tree = Tree::default();
        self.open_string = None;
        if let Some(filter) = &mut self.quote_filter {
            filter.passes(&Step::Reset);
        }
    }

    /// Applies any other step, and returns the change that a copy of the value needs, if any.
    pub fn apply(&mut self, step: Step<'_>) -> Option<Change> {
        let appended = match &step {
            Step::Text {
                piece,
                is_first: false,
                ..
            } => Some(String::from(&**piece)),
            _ => None,
        };
        let is_text = matches!(step, Step::Text { .. });
        let growth = self.tree.apply(step);
        if !is_text || growth.finished.is_some() {
            self.open_string = None;
        } else if growth.changed.is_some() {
            self.open_string = growth.changed;
        }

        let (path, value) = self.tree.newest(growth.changed?)?;
        Some(match appended {
            Some(text) => Change::Append { path, text },
            None => Change::Set {
                path,
                value: value.clone(),
            },
        })
    }

    /// The value as a `P`. An unfinished string that `P` rejects, such as `"2026-0"`, is left out.
    pub fn deserialize<P: DeserializeOwned>(&self) -> Result<Option<P>, serde_json::Error> {
        let Some(value) = self.tree.value() else {
            return Ok(None);
        };
        match (P::deserialize(value), self.open_string) {
            (Ok(partial), _) => Ok(Some(partial)),
            (Err(error), None) => Err(error),
            (Err(_), Some(depth)) => match self.tree.without_newest(depth) {
                Some(shorter) => P::deserialize(&shorter).map(Some),
                None => Ok(None),
            },
        }
    }
}
