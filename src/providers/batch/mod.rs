//! The vendors' batch endpoints, and the lines of OpenAI's batch files, which vLLM reads too.
//!
//! A request reaches a batch through its model's own wrappers: see [`divert`].

mod anthropic;
mod client;
mod diversion;
mod gemini;
mod openai;

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::stream::BoxStream;

pub(crate) use diversion::{Delivery, Diverted, Line, divert};
pub(super) use diversion::{intercept, is_diverted};
pub(crate) use openai::read_result_line;

use self::client::Client;
use super::backend::Backend;
use super::{Api, cost};
use crate::model::{ModelError, Usage};

/// A model at a vendor, as the place that a batch is sent to.
#[derive(Clone)]
pub(crate) struct Destination(Arc<Backend>);

/// The most that one batch may hold.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub requests: usize,
    pub bytes: usize,
}

/// What came of one request of a batch.
pub(crate) enum Outcome {
    /// The body of a reply.
    Reply(String),
    Error {
        status: Option<u16>,
        body: String,
    },
    /// It was never run, for this reason.
    Lost(String),
}

/// Each request's id and outcome, in any order. `None` is a line that could not be read.
pub(crate) type Results = BoxStream<'static, Result<Option<(String, Outcome)>, ModelError>>;

pub(crate) enum Status {
    Running,
    Ended(Ending, Results),
}

pub(crate) enum Ending {
    /// It ran until it was done or had expired.
    Ran,
    Cancelled,
    /// The account's queue had no room for it.
    QueueFull(ModelError),
    Failed(ModelError),
}

/// What is known of a batch whose creation was never confirmed.
pub(crate) struct Sought<'a> {
    /// What its requests' ids begin with. Where it can be, the batch is labelled with it too.
    pub mark: &'a str,
    pub file_id: Option<&'a str>,
    pub requests: usize,
    /// The ids of batches that are known to be others.
    pub others: &'a HashSet<String>,
}

pub(crate) enum Search {
    Found(String),
    Absent,
    /// A batch that is still running may be the one.
    Undecided,
}

/// What [`BatchApi::create`] is given.
pub(crate) enum Prepared {
    Uploaded { file_id: String },
    Inline(Vec<u8>),
}

#[async_trait]
pub(crate) trait BatchApi: Send + Sync {
    fn limits(&self) -> Limits;

    /// Adds a request to those that are to be sent.
    fn write(&self, requests: &mut Vec<u8>, id: &str, body: &[u8]);

    /// Does all that is free of charge and can be repeated.
    async fn prepare(&self, mark: &str, requests: Vec<u8>) -> Result<Prepared, ModelError>;

    /// Starts the batch, and gives its id. No vendor's is idempotent.
    async fn create(&self, mark: &str, prepared: Prepared) -> Result<String, ModelError>;

    async fn find(&self, sought: &Sought<'_>) -> Result<Search, ModelError>;

    async fn status(&self, id: &str) -> Result<Status, ModelError>;

    async fn cancel(&self, id: &str) -> Result<(), ModelError>;
}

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
        cost::fill_in(&mut usage, None, &self.0);
        usage.cost
    }
}

/// Adds a body between two pieces of JSON text.
fn write_request(requests: &mut Vec<u8>, head: &str, body: &[u8], tail: &str) {
    requests.extend_from_slice(head.as_bytes());
    // JSON that a model wrote is passed on as it is. A line break in that can only be white space.
    let on_one_line = body.iter().map(|&byte| match byte {
        b'\n' | b'\r' => b' ',
        byte => byte,
    });
    requests.extend(on_one_line);
    requests.extend_from_slice(tail.as_bytes());
}

/// Puts text around the requests in place, since they may be hundreds of megabytes.
fn enclose(head: &str, mut requests: Vec<u8>, tail: &str) -> Vec<u8> {
    requests.reserve_exact(head.len() + tail.len());
    requests.splice(..0, head.bytes());
    requests.extend_from_slice(tail.as_bytes());
    requests
}
