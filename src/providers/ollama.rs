//! The context window of a model on Ollama, which each request must size for itself.
//!
//! Ollama loads a model anew whenever the size changes. So sizes are powers of two, and a request
//! never asks for less than one that succeeded before it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::failure::{self, ErrorReport};
use super::http::{Endpoint, Incoming, Outgoing};
use super::wire::{ModelCall, NotAReply};
use super::{Api, routes};
use crate::model::{ErrorKind, Finish, Message, ModelError, Reply, estimated_input_tokens};

/// Ollama's own default on small machines.
const SMALLEST_SIZE: u64 = 4096;
/// The limit of a model that states none. Ollama lowers a size that is too large for it.
const ASSUMED_LIMIT: u64 = 1 << 18;
/// The room that is left for the reply at first.
const FIRST_OUTPUT_ROOM: u64 = 2048;
/// Without `max_tokens` the context grows for a reply until it is this long. Small models can go on
/// for ever.
const DEFAULT_MAX_TOKENS: u64 = 16_384;

#[derive(Default)]
pub(super) struct ContextWindow {
    model: OnceCell<ModelInfo>,
    largest_used: AtomicU64,
}

/// What the server says of the model.
struct ModelInfo {
    /// The size that it is loaded with, or that its Modelfile asks for.
    usual_size: u64,
    limit: u64,
    has_vision: bool,
}

impl ContextWindow {
    /// The size to try first, unless the model cannot take the request at all.
    pub async fn first_size(
        &self,
        call: &ModelCall<'_>,
        endpoint: &Endpoint,
    ) -> Result<u64, ModelError> {
        let model = self
            .model
            .get_or_try_init(|| ModelInfo::describe(call, endpoint))
            .await?;
        // Ollama would show such a model the text `[img-0]`, and it would answer.
        if !model.has_vision && call.attachments().next().is_some() {
            return Err(call
                .target
                .unsupported("an image", "the model has no vision"));
        }
        if let Some(size) = fixed_size(call) {
            return Ok(size);
        }
        // This spares loading the model at its largest, only to be refused. A word is at least one
        // token.
        let texts = call.request.messages.iter().map(Message::text);
        if texts.flat_map(str::split_whitespace).count() as u64 > model.limit {
            return Err(overflow(model.limit));
        }
        let needed = estimated_input_tokens(call.request) + max_output(call).min(FIRST_OUTPUT_ROOM);
        let loaded = model.usual_size.max(self.largest_used.load(Relaxed));
        let size = if needed <= loaded {
            loaded
        } else {
            needed.next_power_of_two()
        };
        Ok(size.min(model.limit))
    }

    /// The next size up from the call's, if it may and can have one.
    pub fn larger_size(&self, call: &ModelCall) -> Option<u64> {
        let (size, limit) = (call.context_size?, self.model.get()?.limit);
        if size >= limit || fixed_size(call).is_some() {
            return None;
        }
        Some((size + 1).next_power_of_two().min(limit))
    }

    /// Fails with an overflow if the context was too small for this reply. Otherwise keeps its
    /// size.
    pub fn check_reply(&self, call: &ModelCall, reply: &Reply) -> Result<(), ModelError> {
        /// Ollama stops a few tokens short of the end.
        const SLACK: u64 = 64;

        let (size, usage) = (call.context_size.unwrap_or(SMALLEST_SIZE), reply.usage);
        // A server too old to know `truncate` cuts the prompt to exactly the size.
        if usage.input_tokens == size {
            return Err(overflow(size));
        }
        let ran_out_of_room = reply.finish == Finish::Length
            && usage.total_tokens().saturating_add(SLACK) >= size
            && usage.output_tokens < max_output(call);
        if ran_out_of_room && self.larger_size(call).is_some() {
            return Err(overflow(size));
        }
        self.largest_used.fetch_max(size, Relaxed);
        Ok(())
    }
}

impl ModelInfo {
    async fn describe(call: &ModelCall<'_>, endpoint: &Endpoint) -> Result<Self, ModelError> {
        let name = &call.target.model;
        let shown = ask(call, endpoint, "show", Some(json!({"model": name}))).await?;
        // Not every server lists its loaded models, and the list only spares a reload.
        let running = ask(call, endpoint, "ps", None).await.unwrap_or_default();

        let facts = &shown["model_info"];
        let architecture = facts["general.architecture"].as_str().unwrap_or_default();
        let limit = facts[format!("{architecture}.context_length")].as_u64();
        let usual_size = loaded_size(&running, name).max(modelfile_size(&shown));
        let capabilities = shown["capabilities"].as_array();
        Ok(Self {
            usual_size: usual_size.unwrap_or_default().max(SMALLEST_SIZE),
            limit: limit
                .filter(|limit| (1..=u32::MAX.into()).contains(limit))
                .unwrap_or(ASSUMED_LIMIT),
            has_vision: capabilities.is_some_and(|all| all.contains(&json!("vision"))),
        })
    }
}

/// Calls one of the endpoints that describe models, such as `/api/show`.
async fn ask(
    call: &ModelCall<'_>,
    endpoint: &Endpoint,
    name: &str,
    body: Option<Value>,
) -> Result<Value, ModelError> {
    let url = routes::ollama(&endpoint.base, name);
    let outgoing = match body {
        Some(body) => Outgoing::post(body.to_string()),
        None => Outgoing::default(),
    };
    let response = endpoint.send(&url, &outgoing).await?;
    match response.incoming {
        Incoming::Whole(body) => serde_json::from_slice(&body)
            .map_err(|error| NotAReply::from(error).into_error(Api::Ollama)),
        Incoming::Events(_) => Err(NotAReply::Foreign.into_error(Api::Ollama)),
        Incoming::Refused {
            status,
            hints,
            text,
        } => {
            let secrets = endpoint.secrets(response.credential.as_ref());
            let report = ErrorReport::of_status(status, &text);
            Err(failure::diagnose(&report, call, hints, &secrets).error)
        }
    }
}

fn loaded_size(running: &Value, name: &str) -> Option<u64> {
    let tagged = format!("{name}:latest");
    let mut models = running["models"].as_array()?.iter();
    let model = models.find(|model| model["name"] == name || model["name"] == tagged)?;
    model["context_length"].as_u64()
}

/// A Modelfile's parameters are shown as lines such as `num_ctx    8192`.
fn modelfile_size(shown: &Value) -> Option<u64> {
    let mut lines = shown["parameters"].as_str()?.lines();
    lines.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok())
}

/// The size that the user set with `body_field`.
fn fixed_size(call: &ModelCall) -> Option<u64> {
    call.target.body_fields.get("options")?["num_ctx"].as_u64()
}

fn max_output(call: &ModelCall) -> u64 {
    call.request
        .max_tokens
        .map_or(DEFAULT_MAX_TOKENS, u64::from)
}

fn overflow(size: u64) -> ModelError {
    let message = format!("the request does not fit the model's context of {size} tokens");
    ModelError::new(ErrorKind::ContextOverflow, message)
}
