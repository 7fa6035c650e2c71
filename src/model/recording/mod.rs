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

use self::contents::{OpenMode, RecordingContents};
use self::entry::{RecordedEntry, RecordedOutcome};
use self::file::{Appender, Exchange};
use self::identity::ModelIdentity;
use self::question::{RecordedQuestion, RequestFormat, to_value};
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
    identity: ModelIdentity,
    contents: RecordingContents,
    /// `None` for a recording that only replays.
    live: Option<Live>,
}

struct Live {
    model: Box<dyn ChatModel>,
    log: Appender,
}

impl Recording {
    /// Replays what the file has for this model, and asks the model for the rest and appends it.
    ///
    /// The file is created if need be. The model is known by its vendor, its name and its
    /// [`variant`](Capabilities::variant), which for a provider covers its server and body fields.
    /// A model without a name is known by its type alone: give a wrapper [`ChatModel::inner`], so
    /// that it has the name of what it wraps.
    ///
    /// A reply that cannot be written, as on a full disk, is still returned. From then on each new
    /// request fails with `RECORDING` before it is sent, until the file can be written again.
    pub fn new(model: impl ChatModel, path: impl AsRef<Path>) -> Result<Self, ModelError> {
        let identity = ModelIdentity::of(&model);
        let log = Appender::open(path.as_ref())?;
        let mut contents = RecordingContents::read(path.as_ref(), OpenMode::Record)?;
        log.note_stored_setups(std::mem::take(&mut contents.setups).into_keys());
        match &contents.last_model {
            Some((1, last)) if last.version_1_label() == identity.version_1_label() => {
                log.describe_lazily(&identity);
            }
            Some((file::VERSION, last)) if to_value(last) == to_value(&identity) => {}
            _ => log.describe(&identity)?,
        }
        let model = Box::new(model);
        Ok(Self {
            identity,
            contents,
            live: Some(Live { model, log }),
        })
    }

    /// Only replays, as the model that recorded to the file last. It needs no key and no network.
    ///
    /// A request that is not there fails with `RECORDING`, and shows how it differs from the
    /// nearest.
    pub fn replay(path: impl AsRef<Path>) -> Result<Self, ModelError> {
        let mut contents = RecordingContents::read(path.as_ref(), OpenMode::Replay)?;
        let Some((_, identity)) = contents.last_model.take() else {
            let why = "it is empty; record to it with `Recording::new`";
            return Err(file::error(path.as_ref(), why));
        };
        Ok(Self {
            identity,
            contents,
            live: None,
        })
    }

    /// The recorded outcome, or else the model to ask and the place to record its reply.
    async fn look_up(&self, request: &Request) -> Result<Lookup<'_>, ModelError> {
        let sent = to_value(request);
        let question = RecordedQuestion::of(request, &sent);
        let setup_id = contents::setup_id(&question.setup);
        let key = |label: &str| contents::key(label, &setup_id, &question.messages);
        let mut later_labels = self.identity.labels(request);
        let label = later_labels.remove(0);
        let way = RequestFormat::of(request);

        let slot = self.contents.slot(key(&label)).lock_owned().await;
        if let Some(entry) = entry::choose(&slot, &self.contents.rejections(&label), way) {
            return entry.outcome.replayed().map(Lookup::Known);
        }
        let version_1_label = self.identity.version_1_label();
        let entries = self
            .contents
            .version_1
            .find(&version_1_label, request, &sent, &question);
        if let Some(entry) =
            entry::choose(&entries, &self.contents.rejections(&version_1_label), way)
        {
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

/// A question that the model is being asked. Equal requests wait until this is dropped.
struct Unrecorded<'a> {
    contents: &'a RecordingContents,
    log: &'a Appender,
    slot: OwnedMutexGuard<Vec<RecordedEntry>>,
    label: String,
    setup_id: String,
    question: RecordedQuestion,
    way: RequestFormat,
}

impl<'a> Unrecorded<'a> {
    /// Passes the chunks on, and records how they end.
    fn record_stream(self, chunks: ReplyStream<'a>) -> ReplyStream<'a> {
        let mut unrecorded = Some(self);
        let chunks = chunks.inspect(move |chunk| {
            let result = match chunk {
                Ok(Chunk::Done(reply)) => Ok(&**reply),
                Err(error) => Err(error),
                Ok(_) => return,
            };
            if let Some(unrecorded) = unrecorded.take() {
                unrecorded.record(result);
            }
        });
        chunks.boxed()
    }

    fn record(mut self, result: Result<&Reply, &ModelError>) {
        let Some(outcome) = RecordedOutcome::of(result).filter(|outcome| !outcome.was_aborted())
        else {
            return;
        };
        let entry = RecordedEntry {
            way: self.way,
            outcome,
        };
        let is_first_rejection = self.contents.note_rejection(&self.label, &entry);
        if matches!(entry.outcome, RecordedOutcome::BadRequest(_)) && !is_first_rejection {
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
            Ok(Lookup::New(model, unrecorded)) => unrecorded.record_stream(model.stream(request)),
        });
        chunks.flatten_stream().boxed()
    }

    fn capabilities(&self) -> Capabilities {
        self.identity.capabilities.clone()
    }

    fn vendor(&self) -> &str {
        &self.identity.vendor
    }

    fn name(&self) -> &str {
        &self.identity.name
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
