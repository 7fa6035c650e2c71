//! All that an agent holds apart from its tools' functions.

use std::sync::Arc;
use std::time::Duration;

use super::ResponseFormat;
use super::budget::Ceilings;
use super::tool::Definition;
use crate::model::{ChatModel, Effort};
use crate::schema::Parsing;

#[derive(Clone)]
pub(super) struct Settings {
    /// The model that is asked first, and then those to escalate to. It is never empty.
    pub models: Vec<Arc<dyn ChatModel>>,
    pub tools: Vec<Definition>,
    /// The first mistake among the tools, found once so that no run need look.
    pub tool_mistake: Option<String>,
    pub name: Option<String>,
    pub instructions: Option<String>,
    pub response_format: ResponseFormat,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub seed: Option<u64>,
    pub stop: Vec<String>,
    pub max_tokens: Option<u32>,
    pub reasoning_effort: Option<Effort>,
    pub max_attempts: u32,
    pub max_steps: u32,
    pub max_concurrent_tools: usize,
    #[cfg(feature = "chunking")]
    pub max_concurrent_parts: usize,
    #[cfg(feature = "chunking")]
    pub known_sizes: Arc<super::chunked::KnownSizes>,
    pub ceilings: Ceilings,
    pub deadline: Option<Duration>,
    pub parsing: Parsing,
    pub trace_content: bool,
}

impl Settings {
    pub fn new(model: Arc<dyn ChatModel>) -> Self {
        Self {
            models: vec![model],
            tools: Vec::new(),
            tool_mistake: None,
            name: None,
            instructions: None,
            response_format: ResponseFormat::Auto,
            temperature: None,
            top_p: None,
            seed: None,
            stop: Vec::new(),
            max_tokens: None,
            reasoning_effort: None,
            max_attempts: 3,
            max_steps: 20,
            max_concurrent_tools: 8,
            #[cfg(feature = "chunking")]
            max_concurrent_parts: 4,
            #[cfg(feature = "chunking")]
            known_sizes: Arc::default(),
            ceilings: Ceilings::default(),
            deadline: None,
            parsing: Parsing::default(),
            trace_content: false,
        }
    }

    pub fn tool(&self, name: &str) -> Option<&Definition> {
        self.tools.iter().find(|tool| *tool.name == *name)
    }
}
