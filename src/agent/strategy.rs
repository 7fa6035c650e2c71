//! The ways of asking for an answer.

use serde::{Deserialize, Serialize};

/// How the model is asked for the answer. Whichever it is, the answer is checked locally in full.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ResponseFormat {
    /// `Provider` where the model's capabilities allow it, else `Tool`, else `Text`.
    ///
    /// If the vendor rejects one, the next is tried at no cost in attempts, and the model
    /// remembers.
    #[default]
    Auto,
    /// The vendor's native schema field.
    Provider,
    /// A tool whose arguments are the answer.
    Tool,
    /// The schema in the system prompt.
    Text,
}

/// How a model was in fact asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Strategy {
    /// By the vendor's native schema field.
    Provider,
    /// By a tool whose arguments are the answer.
    Tool,
    /// By the schema in the system prompt.
    Text,
    /// With no format at all, since the answer is the model's text.
    Plain,
}
