//! A model at a vendor, called once: what a `Provider` adds its retries and rate limits to.

use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use futures_util::{StreamExt, future, stream};
use reqwest::Url;

use super::attempt::Attempt;
use super::http::Endpoint;
use super::wire::{Adjustments, Target};
use super::{Api, ollama, routes};
use crate::model::{
    Capabilities, ChatModel, Chunk, ModelError, Prices, Reply, ReplyStream, Request,
};

/// All that is worked out once, so that no call has to.
pub(super) struct Backend {
    pub target: Target,
    pub endpoint: Endpoint,
    pub prices: Option<Prices>,
    /// Only for Ollama's own API.
    pub context: Option<ollama::Context>,
    whole_url: Url,
    stream_url: Url,
    adjustments: Mutex<Adjustments>,
}

impl Backend {
    pub fn new(target: Target, endpoint: Endpoint, prices: Option<Prices>) -> Self {
        Self {
            whole_url: routes::chat(&target, &endpoint.base, false),
            stream_url: routes::chat(&target, &endpoint.base, true),
            context: (target.preset.api == Api::Ollama).then(ollama::Context::default),
            adjustments: Mutex::default(),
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

    /// What the model has turned out to need so far.
    pub fn adjustments(&self) -> MutexGuard<'_, Adjustments> {
        self.adjustments
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl ChatModel for Backend {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        let mut attempt = Attempt::whole(self, request)?;
        loop {
            if let Chunk::Done(reply) = attempt.next().await? {
                return Ok(*reply);
            }
        }
    }

    fn stream<'a>(&'a self, request: &'a Request) -> ReplyStream<'a> {
        let attempt = match Attempt::streamed(self, request) {
            Ok(attempt) => Box::new(attempt),
            Err(error) => return stream::once(future::err(error)).boxed(),
        };
        let chunks = stream::unfold(Some(attempt), |attempt| async {
            let mut attempt = attempt?;
            let chunk = attempt.next().await;
            let is_last = matches!(chunk, Ok(Chunk::Done(_)) | Err(_));
            Some((chunk, if is_last { None } else { Some(attempt) }))
        });
        chunks.boxed()
    }

    fn capabilities(&self) -> Capabilities {
        self.target.preset.capabilities.clone()
    }

    fn vendor(&self) -> &str {
        &self.target.preset.vendor
    }

    fn name(&self) -> &str {
        &self.target.model
    }
}
