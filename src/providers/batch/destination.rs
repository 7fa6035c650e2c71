//! The model that a batch is sent to.

use std::sync::Arc;

use super::api::BatchApi;
use super::client::Client;
use super::{anthropic, gemini, openai};
use crate::model::{ModelError, Usage};
use crate::providers::Api;
use crate::providers::backend::Backend;

/// A model at a vendor, as the place that a batch is sent to.
#[derive(Clone)]
pub(crate) struct Destination(pub(super) Arc<Backend>);

impl Destination {
    /// The model and its API, as in `openai:gpt-5 (Responses)`.
    pub fn name(&self) -> String {
        let target = &self.0.target;
        let (vendor, api) = (&target.preset.vendor, target.preset.api);
        format!("{vendor}:{} ({api:?})", target.model)
    }

    /// Whether requests for the two can share a batch.
    pub fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.name() == other.name() && self.0.endpoint.is_same_as(&other.0.endpoint))
    }

    pub fn batch_api(&self) -> Result<Box<dyn BatchApi>, ModelError> {
        let target = &self.0.target;
        let client = Client::new(self.0.clone());
        match (target.preset.api, target.preset.cloud) {
            (Api::Chat | Api::Responses, _) => Ok(Box::new(openai::OpenAi(client))),
            (Api::Messages, None) => Ok(Box::new(anthropic::Anthropic(client))),
            (Api::Gemini, None) => Ok(Box::new(gemini::Gemini(client))),
            _ => Err(target.unsupported("a batch", "use `Engine::Live`")),
        }
    }

    /// The API whose lines are written to files.
    pub fn file_format(&self) -> Result<Box<dyn BatchApi>, ModelError> {
        let target = &self.0.target;
        if matches!(target.preset.api, Api::Chat | Api::Responses) {
            return self.batch_api();
        }
        let why = "they hold OpenAI's lines, so use a preset such as `vllm`";
        Err(target.unsupported("batch files", why))
    }

    /// What a live call of this size would cost, if the model's prices are known.
    pub fn cost_of(&self, mut usage: Usage) -> Option<f64> {
        self.0.fill_in_cost(&mut usage, None);
        usage.cost
    }
}
