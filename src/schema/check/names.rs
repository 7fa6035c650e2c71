//! The names that say nothing about a value but that it is the answer.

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
    /// The name that the run gave the answer.
    output: Option<&'p str>,
    other_tools: &'p [&'p str],
}

impl<'p> Names<'p> {
    pub fn new(shapes: &'p Shapes, output: Option<&'p str>, other_tools: &'p [&'p str]) -> Self {
        Self {
            shapes,
            output,
            other_tools,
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
        if NEUTRAL.contains(&name.as_str()) {
            return true;
        }
        // `{"ShortNote": {..}}` for a `ShortNote`.
        for shape in [&shapes[id], &shapes[shapes.target(id)]] {
            if shape
                .name
                .iter()
                .chain(&shape.title)
                .any(|own| fold(own) == name)
            {
                return true;
            }
        }
        let is_at_the_root = shapes.target(id) == shapes.target(shapes.root);
        is_at_the_root && fold(self.output.unwrap_or(DEFAULT_NAME)) == name
    }

    /// Whether a call of this name is one of the answer tool.
    pub fn is_the_answer_tool(&self, called: &str) -> bool {
        let called = fold_tool_name(called);
        if self
            .output
            .is_some_and(|output| fold_tool_name(output) == called)
        {
            return true;
        }
        let mut own_names = [DEFAULT_NAME].into_iter().chain(self.title());
        own_names.any(|own| fold_tool_name(own) == called)
            && !self
                .other_tools
                .iter()
                .any(|tool| fold_tool_name(tool) == called)
    }

    fn title(&self) -> Option<&'p str> {
        self.shapes[self.shapes.root].title.as_deref()
    }
}

/// Models leave OpenAI's namespace on, and vendors allow no dots in `math.factorial`.
fn fold_tool_name(name: &str) -> String {
    fold(&name.trim_start_matches("functions.").replace('.', "_"))
}
