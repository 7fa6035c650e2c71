//! Replies kept in a file, so that no request is paid for twice.

mod file;
mod nearest;

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use futures_util::{FutureExt, StreamExt, future};
use serde_json::Value;
use tokio::sync::OwnedMutexGuard;

use self::file::{Described, Exchange, Line, Log, Outcome};
use super::{Capabilities, ChatModel, Chunk, ErrorKind, ModelError, Reply, ReplyStream, Request};

/// The outcome of one request. It is locked while the request is under way, so equal ones wait for it.
type Slot = Arc<tokio::sync::Mutex<Option<Outcome>>>;

/// Records a model's replies to a file, and replays them when the same request comes again.
///
/// Tests can run offline on real replies, and a bulk job that is killed resumes without repeating a
/// call. Runs, agents and processes can share one file. It holds prompts and replies, but no keys.
///
/// ```
/// use formwork::model::Recording;
/// use formwork::{Agent, MockModel};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("replies.jsonl");
/// # let model = MockModel::new().answer(8);
/// let live = Agent::new(Recording::new(model, &path)?);
/// assert_eq!(live.run::<u8>("How many planets?").await?.output, 8);
///
/// let offline = Agent::new(Recording::replay(&path)?);
/// assert_eq!(offline.run::<u8>("How many planets?").await?.output, 8);
/// assert_eq!(offline.run::<u8>("How many moons?").await.unwrap_err().code(), "RECORDING");
/// # Ok(()) }
/// ```
pub struct Recording {
    described: Described,
    slots: Mutex<HashMap<[u8; 32], Slot>>,
    source: Source,
}

enum Source {
    Live {
        model: Box<dyn ChatModel>,
        log: Log,
    },
    /// The requests are kept to say how a new one differs.
    Replay {
        requests: Vec<Value>,
        rejections: Vec<Exchange>,
    },
}

impl Recording {
    /// Replays what the file has for this model, and asks the model for the rest and appends it.
    ///
    /// The file is created if need be. The model is known by its vendor and name, so use a new file
    /// when you change anything else about it, such as an extra body field. A model without a name is
    /// known by its type alone: give a wrapper [`ChatModel::inner`], so that it has the name of what it wraps.
    pub fn new(model: impl ChatModel, path: impl AsRef<Path>) -> Result<Self, ModelError> {
        let described = Described::of(&model);
        let log = Log::open(path.as_ref())?;
        let (mut slots, mut last_described) = (HashMap::new(), None);
        file::read(path.as_ref(), |line| match line {
            Line::Model(model) => last_described = Some(model),
            Line::Exchange(mut exchange) => {
                described.adopt(&mut exchange);
                remember(&mut slots, &exchange);
            }
        })?;
        if last_described.is_none_or(|last| file::to_value(&last) != file::to_value(&described)) {
            log.describe(&described)?;
        }
        Ok(Self {
            described,
            slots: Mutex::new(slots),
            source: Source::Live {
                model: Box::new(model),
                log,
            },
        })
    }

    /// Only replays, as the model that recorded to the file last. It needs no key and no network.
    ///
    /// A request that is not there fails with `RECORDING`, and shows how it differs from the nearest.
    pub fn replay(path: impl AsRef<Path>) -> Result<Self, ModelError> {
        let (mut exchanges, mut described) = (Vec::new(), None);
        file::read(path.as_ref(), |line| match line {
            Line::Model(model) => described = Some(model),
            Line::Exchange(exchange) => exchanges.push(exchange),
        })?;
        let described: Described = described.ok_or_else(|| {
            file::error(
                path.as_ref(),
                "it is empty; record to it with `Recording::new`",
            )
        })?;
        let mut slots = HashMap::new();
        let (mut requests, mut rejections) = (Vec::new(), Vec::new());
        for mut exchange in exchanges {
            described.adopt(&mut exchange);
            remember(&mut slots, &exchange);
            match exchange.outcome {
                Outcome::Reply(_) => requests.push(exchange.request),
                _ => rejections.push(exchange),
            }
        }
        Ok(Self {
            described,
            slots: Mutex::new(slots),
            source: Source::Replay {
                requests,
                rejections,
            },
        })
    }

    /// The recorded outcome, or else the right to ask the model.
    async fn look_up(&self, request: &Request) -> Result<Lookup<'_>, ModelError> {
        let (model, request) = (self.described.label(), file::stored_form(request));
        let slot = self
            .slots
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key(&model, &request))
            .or_default()
            .clone();
        let slot = slot.lock_owned().await;
        match (&*slot, &self.source) {
            (Some(outcome), _) => outcome.replayed().map(Lookup::Known),
            (None, Source::Live { model: live, log }) => Ok(Lookup::New(
                &**live,
                Unrecorded {
                    slot,
                    model,
                    request,
                    log,
                },
            )),
            // A model is rejected only once, on whichever request came first, and a test may begin with another.
            (
                None,
                Source::Replay {
                    requests,
                    rejections,
                },
            ) => match rejections.iter().find(|one| one.rejects(&request)) {
                Some(rejection) => rejection.outcome.replayed().map(Lookup::Known),
                None => Err(ModelError::new(
                    ErrorKind::Recording,
                    nearest::explain(&request, requests),
                )),
            },
        }
    }
}

#[allow(clippy::large_enum_variant)] // It never outlives one call.
enum Lookup<'a> {
    Known(Reply),
    New(&'a dyn ChatModel, Unrecorded<'a>),
}

struct Unrecorded<'a> {
    slot: OwnedMutexGuard<Option<Outcome>>,
    model: String,
    request: Value,
    log: &'a Log,
}

impl Unrecorded<'_> {
    fn record(mut self, result: Result<&Reply, &ModelError>) -> Result<(), ModelError> {
        let Some(outcome) = Outcome::worth_keeping(result) else {
            return Ok(());
        };
        *self.slot = Some(outcome.clone());
        self.log.append(&Exchange {
            model: self.model,
            request: self.request,
            outcome,
        })
    }
}

fn key(model: &str, request: &Value) -> [u8; 32] {
    hmac_sha256::Hash::hash(format!("{model}\n{request}").as_bytes())
}

fn remember(slots: &mut HashMap<[u8; 32], Slot>, exchange: &Exchange) {
    let slot = || Arc::new(Some(exchange.outcome.clone()).into());
    slots
        .entry(key(&exchange.model, &exchange.request))
        .or_insert_with(slot);
}

#[async_trait]
impl ChatModel for Recording {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        match self.look_up(request).await? {
            Lookup::Known(reply) => Ok(reply),
            Lookup::New(model, unrecorded) => {
                let result = model.chat(request).await;
                unrecorded.record(result.as_ref())?;
                result
            }
        }
    }

    fn stream<'a>(&'a self, request: &'a Request) -> ReplyStream<'a> {
        let chunks = self.look_up(request).map(move |lookup| match lookup {
            Err(error) => super::in_pieces(future::err(error), 16),
            Ok(Lookup::Known(reply)) => super::in_pieces(future::ok(reply), 16),
            Ok(Lookup::New(model, unrecorded)) => {
                let mut unrecorded = Some(unrecorded);
                let record_the_last = move |chunk: Result<Chunk, ModelError>| {
                    let result = match &chunk {
                        Ok(Chunk::Done(reply)) => Ok(&**reply),
                        Err(error) => Err(error),
                        Ok(_) => return chunk,
                    };
                    unrecorded
                        .take()
                        .map_or(Ok(()), |unrecorded| unrecorded.record(result))
                        .and(chunk)
                };
                model.stream(request).map(record_the_last).boxed()
            }
        });
        chunks.flatten_stream().boxed()
    }

    fn capabilities(&self) -> Capabilities {
        self.described.capabilities.clone()
    }

    fn vendor(&self) -> &str {
        &self.described.vendor
    }

    fn name(&self) -> &str {
        &self.described.name
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_live = matches!(self.source, Source::Live { .. });
        f.debug_struct("Recording")
            .field("name", &self.name())
            .field("is_live", &is_live)
            .finish_non_exhaustive()
    }
}
