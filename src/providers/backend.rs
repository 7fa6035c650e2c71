//! A model at a vendor, without the retries and rate limits that a `Provider` adds.

use reqwest::Url;

use super::http::Endpoint;
use super::ollama::ContextWindow;
use super::wire::TargetModel;
use super::{Api, cost, routes};
use crate::model::{Prices, Usage};

/// What all calls of a model share. It is worked out once, when the model is built.
pub(super) struct Backend {
    pub target: TargetModel,
    pub endpoint: Endpoint,
    /// Only for Ollama's own API.
    pub context_window: Option<ContextWindow>,
    prices: Option<Prices>,
    whole_url: Url,
    stream_url: Url,
}

impl Backend {
    pub fn new(target: TargetModel, endpoint: Endpoint, prices: Option<Prices>) -> Self {
        Self {
            whole_url: routes::chat(&target, &endpoint.base, false),
            stream_url: routes::chat(&target, &endpoint.base, true),
            context_window: (target.preset.api == Api::Ollama).then(ContextWindow::default),
            target,
            endpoint,
            prices,
        }
    }

    pub fn url(&self, stream: bool) -> &Url {
        if stream {
            &self.stream_url
        } else {
            &self.whole_url
        }
    }

    /// Keeps the vendor's own figure, else uses the user's prices, else the bundled list.
    ///
    /// `answered_by` is the model that the vendor says answered, if it said.
    pub fn fill_in_cost(&self, usage: &mut Usage, answered_by: Option<&str>) {
        if let Some(prices) = &self.prices {
            prices.apply(usage);
        } else if usage.cost.is_none() && usage.total_tokens() > 0 {
            let model = answered_by.unwrap_or(&self.target.model);
            usage.cost = cost::listed(&self.target.preset.vendor, model, usage);
        }
    }
}
