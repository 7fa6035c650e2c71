//! Replies kept in a file, so that no request is paid for twice.

mod contents;
mod entry;
mod file;
mod identity;
mod nearest;
mod question;
mod version_1;

use std::fmt;
use std::path::Path;

use async_trait::async_trait;
use futures_util::{FutureExt, StreamExt, future};
use tokio::sync::OwnedMutexGuard;

use self::contents::{Contents, Mode};
use self::entry::{Entry, Outcome};
use self::file::{Exchange, Log};
use self::identity::Described;
use self::question::{Question, Way};
use super::{Capabilities, ChatModel, Chunk, ErrorKind, ModelError, Reply, ReplyStream, Request};

/// Records a model's replies to a file, and replays them when the same request comes again.
///
/// Tests can then run offline on real replies. A request is known by what you and the model wrote,
/// not by this crate's wording, so a recording outlasts an upgrade. Runs, agents and processes can
/// share one file. It holds prompts and replies, but no keys.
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
    contents: Contents,
    /// `None` for a recording that only replays.
    live: Option<Live>,
}

struct Live {
    model: Box<dyn ChatModel>,
    log: Log,
}

impl Recording {
    /// Replays what the file has for this model, and asks the model for the rest and appends it.
    ///
    /// The file is created if need be. The model is known by its vendor, its name and its
    /// [`variant`](Capabilities::variant), which for a provider covers its server and body fields. A
    /// model without a name is known by its type alone: give a wrapper [`ChatModel::inner`], so that
    /// it has the name of what it wraps.
    ///
    /// A reply that cannot be written, as on a full disk, is still returned. From then on each new
    /// request fails with `RECORDING` before it is sent, until the file can be written again.
    pub fn new(model: impl ChatModel, path: impl AsRef<Path>) -> Result<Self, ModelError> {
        let described = Described::of(&model);
        let log = Log::open(path.as_ref())?;
        let mut contents = Contents::read(path.as_ref(), Mode::Record)?;
        log.has_setups(std::mem::take(&mut contents.setups).into_keys());
        match &contents.last_model {
            Some((1, last)) if last.first_label() == described.first_label() => {
                log.describe_with_the_first_exchange(&described);
            }
            Some((file::VERSION, last)) if file::to_value(last) == file::to_value(&described) => {}
            _ => log.describe(&described)?,
        }
        let model = Box::new(model);
        Ok(Self {
            described,
            contents,
            live: Some(Live { model, log }),
        })
    }

    /// Only replays, as the model that recorded to the file last. It needs no key and no network.
    ///
    /// A request that is not there fails with `RECORDING`, and shows how it differs from the nearest.
    pub fn replay(path: impl AsRef<Path>) -> Result<Self, ModelError> {
        let mut contents = Contents::read(path.as_ref(), Mode::Replay)?;
        let Some((_, described)) = contents.last_model.take() else {
            let why = "it is empty; record to it with `Recording::new`";
            return Err(file::error(path.as_ref(), why));
        };
        Ok(Self {
            described,
            contents,
            live: None,
        })
    }

    /// The recorded outcome, or else the right to ask the model.
    async fn look_up(&self, request: &Request) -> Result<Lookup<'_>, ModelError> {
        let sent = file::to_value(request);
        let question = Question::of(request, &sent);
        let setup_id = contents::setup_id(&question.setup);
        let key = |label: &str| contents::key(label, &setup_id, &question.messages);
        let mut later_labels = self.described.labels(request);
        let label = later_labels.remove(0);
        let way = Way::of(request);

        let slot = self.contents.slot(key(&label)).lock_owned().await;
        if let Some(entry) = entry::choose(&slot, &self.contents.rejections(&label), way) {
            return entry.outcome.replayed().map(Lookup::Known);
        }
        let first_label = self.described.first_label();
        let entries = self
            .contents
            .version_1
            .find(&first_label, request, &sent, &question);
        if let Some(entry) = entry::choose(&entries, &self.contents.rejections(&first_label), way) {
            return entry.outcome.replayed().map(Lookup::Known);
        }
        // The run then fails over, as it did when this was recorded.
        if later_labels
            .iter()
            .any(|label| self.contents.has_reply(key(label)))
        {
            let message = "a later model of the failover answered this request";
            return Err(ModelError::new(ErrorKind::Recording, message));
        }

        let Some(Live { model, log }) = &self.live else {
            let message = self.contents.explain(&question);
            return Err(ModelError::new(ErrorKind::Recording, message));
        };
        // No more is paid for while replies cannot be kept.
        log.flush()?;
        let unrecorded = Unrecorded {
            contents: &self.contents,
            log,
            slot,
            label,
            setup_id,
            question,
            way,
        };
        Ok(Lookup::New(&**model, unrecorded))
    }
}

#[allow(clippy::large_enum_variant)] // It never outlives one call.
enum Lookup<'a> {
    Known(Reply),
    New(&'a dyn ChatModel, Unrecorded<'a>),
}

struct Unrecorded<'a> {
    contents: &'a Contents,
    log: &'a Log,
    slot: OwnedMutexGuard<Vec<Entry>>,
    label: String,
    setup_id: String,
    question: Question,
    way: Way,
}

impl Unrecorded<'_> {
    fn record(mut self, result: Result<&Reply, &ModelError>) {
        let Some(outcome) = Outcome::of(result).filter(|outcome| !outcome.is_mishap()) else {
            return;
        };
        let entry = Entry {
            way: self.way,
            outcome,
        };
        let is_first_rejection = self.contents.note_rejection(&self.label, &entry);
        if matches!(entry.outcome, Outcome::BadRequest(_)) && !is_first_rejection {
            return;
        }
        self.slot.push(entry.clone());
        let exchange = Exchange {
            model: self.label,
            setup: self.setup_id,
            messages: self.question.messages,
            entry,
        };
        if let Err(error) = self.log.append(&self.question.setup, &exchange) {
            tracing::warn!(%error, "a reply could not be recorded");
        }
    }
}

#[async_trait]
impl ChatModel for Recording {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        match self.look_up(request).await? {
            Lookup::Known(reply) => Ok(reply),
            Lookup::New(model, unrecorded) => {
                let result = model.chat(request).await;
                unrecorded.record(result.as_ref());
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
                    if let Some(unrecorded) = unrecorded.take() {
                        unrecorded.record(result);
                    }
                    chunk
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
        let is_live = self.live.is_some();
        f.debug_struct("Recording")
            .field("name", &self.name())
            .field("is_live", &is_live)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use super::*;
    use crate::MockModel;

    #[tokio::test]
    async fn nothing_more_is_paid_for_while_the_file_cannot_be_written() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mock = MockModel::new().text("A").text("B");
        let recording = Recording::new(mock.clone(), file.path()).unwrap();
        let log = &recording.live.as_ref().unwrap().log;
        let ask = async |recording: &Recording, prompt| {
            let reply = recording.chat(&Request::new(prompt)).await;
            reply
                .map(|reply| reply.turn.text)
                .map_err(|error| error.kind())
        };

        log.write_to(File::open(file.path()).unwrap());
        assert_eq!(ask(&recording, "a").await.unwrap(), "A");
        assert_eq!(ask(&recording, "b").await, Err(ErrorKind::Recording));
        assert_eq!(mock.requests().len(), 1);

        log.write_to(
            File::options()
                .read(true)
                .append(true)
                .open(file.path())
                .unwrap(),
        );
        assert_eq!(ask(&recording, "b").await.unwrap(), "B");
        let replay = Recording::replay(file.path()).unwrap();
        assert_eq!(ask(&replay, "a").await.unwrap(), "A");
    }
}
