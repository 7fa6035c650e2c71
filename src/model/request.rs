//! What a model is asked.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::Message;
use super::authorship::Authorship;
use super::capabilities::Branch;
use crate::schema::WireSchema;

/// One call of a model. Whatever is left unset is not sent.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Request {
    /// The system prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    /// The tools on offer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolSpec>,
    /// Whether the model is urged to call one. It means nothing without tools.
    #[serde(skip_serializing_if = "ToolChoice::is_auto")]
    pub tool_choice: ToolChoice,
    /// The format of the reply, for the vendor's native field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_format: Option<Format>,
    /// The sampling temperature.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    /// The share of probability that tokens are sampled from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_p: Option<f64>,
    /// The seed of the sampling. An API that has none gives `UNSUPPORTED`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// Texts at which the model stops writing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stop: Vec<String>,
    /// The most tokens of one reply, reasoning included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u32>,
    /// How hard a reasoning model thinks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<Effort>,
    /// The conversation so far.
    pub messages: Vec<Message>,
    /// The way to the side of a failover that the request is written for.
    #[serde(skip)]
    pub(crate) route: Vec<Branch>,
    /// That side's position, so that a recording tells their replies apart.
    #[serde(skip)]
    pub(crate) side: Option<usize>,
    /// Which parts are the user's words, if a run wrote this.
    #[serde(skip)]
    pub(crate) authorship: Option<Authorship>,
}

impl Request {
    /// A request with one user message.
    pub fn new(prompt: impl Into<String>) -> Self {
        Self {
            messages: vec![Message::user(prompt)],
            ..Self::default()
        }
    }
}

/// A tool as the model sees it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ToolSpec {
    /// The name that the model calls it by.
    pub name: Arc<str>,
    /// What it does.
    pub description: Arc<str>,
    /// Its arguments, in the model's dialect.
    pub parameters: WireSchema,
    /// Whether calling it gives the run's answer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_answer: bool,
}

impl ToolSpec {
    /// Describes a tool for a direct call of a model.
    pub fn new(
        name: impl Into<Arc<str>>,
        description: impl Into<Arc<str>>,
        parameters: WireSchema,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            parameters,
            is_answer: false,
        }
    }
}

/// Whether the model must call a tool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It must call one. Some vendors ignore this, and one that rejects it is asked again without.
    Required,
}

impl ToolChoice {
    fn is_auto(&self) -> bool {
        *self == Self::Auto
    }
}

/// The format that a reply is held to.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Format {
    /// A schema, which each adapter spells in its own way. Anthropic takes only a strict one, so
    /// say any other in the prompt too, as a run does.
    Schema {
        /// The schema's name on the wire.
        name: Arc<str>,
        /// The schema, in the model's dialect.
        schema: WireSchema,
    },
    /// The caller's own value for the vendor's format field, sent as it is.
    Raw(Value),
}

/// How hard a reasoning model thinks. Vendors refuse the levels that a model lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effort {
    /// No reasoning.
    None,
    /// The least that the model can do.
    Minimal,
    /// A little.
    Low,
    /// A fair amount.
    Medium,
    /// A lot.
    High,
}
