//! The names that say nothing about a value but that it is the answer.

use super::Asked;
use crate::schema::DEFAULT_NAME;
use crate::schema::shape::{Id, Shapes, fold};

/// `{"result": true}` is `true`. `{"cannot_determine": true}` is not, and no list of such names
/// could ever be complete, so only these are safe.
const NEUTRAL: [&str; 12] = [
    "value",
    "values",
    "result",
    "results",
    "answer",
    "finalanswer",
    "data",
    "output",
    "response",
    "items",
    "json",
    "properties",
];

#[derive(Clone, Copy)]
pub(super) struct Names<'p> {
    shapes: &'p Shapes,
    output: Option<&'p str>,
    other_tools: &'p [&'p str],
}

impl<'p> Names<'p> {
    pub fn new(asked: Asked<'p>, shapes: &'p Shapes) -> Self {
        Self {
            shapes,
            output: asked.name,
            other_tools: asked.tools,
        }
    }

    /// Whether a wrapper or a tag of this name can be taken off a value of this shape.
    pub fn is_neutral(&self, name: &str, id: Id) -> bool {
        // No name is this long, and folding a huge key at each try would be slow.
        if name.len() > 128 {
            return false;
        }
        let name = fold(name);
        let shapes = self.shapes;
        let own = [id, shapes.target(id)].map(|id| [&shapes[id].name, &shapes[id].title]);
        let is_at_the_root = shapes.target(id) == shapes.target(shapes.root);
        NEUTRAL.contains(&name.as_str())
            || own
                .as_flattened()
                .iter()
                .copied()
                .flatten()
                .any(|own| fold(own) == name)
            || (is_at_the_root && fold(self.output.unwrap_or(DEFAULT_NAME)) == name)
    }

    /// Whether a call of this name is surely one of the answer tool.
    pub fn is_the_answer_tool(&self, called: &str) -> bool {
        // Models leave OpenAI's namespace on, and vendors allow no dots in `math.factorial`.
        let spelling = |name: &str| fold(&name.trim_start_matches("functions.").replace('.', "_"));
        let called = spelling(called);
        if self.output.is_some_and(|output| spelling(output) == called) {
            return true;
        }
        let mut own = [DEFAULT_NAME].into_iter().chain(self.title());
        own.any(|own| spelling(own) == called)
            && !self.other_tools.iter().any(|tool| spelling(tool) == called)
    }

    /// As [`is_the_answer_tool`](Self::is_the_answer_tool), but an answer that has no name goes by any.
    pub fn may_be_the_answer_tool(&self, called: &str) -> bool {
        (self.output.is_none() && self.title().is_none()) || self.is_the_answer_tool(called)
    }

    fn title(&self) -> Option<&'p str> {
        self.shapes[self.shapes.root].title.as_deref()
    }
}
