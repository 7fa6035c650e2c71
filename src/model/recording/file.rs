//! A recording's file: JSON Lines that are only ever appended.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Capabilities, ChatModel, ErrorKind, Finish, ModelError, Reply, Request};

const VERSION: u64 = 1;

/// How each line that describes a model begins. The first line of a file is one.
const HEADER: &str = r#"{"formwork_recording":"#;

#[allow(clippy::large_enum_variant)] // One is read at a time.
pub(super) enum Line {
    Model(Described),
    Exchange(Exchange),
}

/// All that replaying needs to know of a model to make the same requests again.
#[derive(Serialize, Deserialize)]
pub(super) struct Described {
    pub vendor: String,
    pub name: String,
    /// The Rust type of a model that has no name, which is all that tells it from others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    pub capabilities: Capabilities,
}

impl Described {
    pub fn of<M: ChatModel>(model: &M) -> Self {
        let is_unnamed = model.name() == "unnamed";
        Self {
            vendor: model.vendor().into(),
            name: model.name().into(),
            type_name: is_unnamed.then(|| std::any::type_name::<M>().into()),
            capabilities: model.capabilities(),
        }
    }

    /// What its exchanges are stored under.
    pub fn label(&self) -> String {
        match &self.type_name {
            Some(type_name) => format!("{}:{} ({type_name})", self.vendor, self.name),
            None => format!("{}:{}", self.vendor, self.name),
        }
    }

    /// The first release stored the exchanges of a model that has no name without its type.
    pub fn adopt(&self, exchange: &mut Exchange) {
        if exchange.model.split_once(':') == Some((&self.vendor, &self.name)) {
            exchange.model = self.label();
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Exchange {
    pub model: String,
    pub request: Value,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    Reply(Box<Reply>),
    // A run answers these two with another request, so a replay must meet them too.
    FormatRejected(String),
    SchemaRejected(String),
}

impl Exchange {
    /// Whether this was a rejection that would befall the other request too.
    pub fn rejects(&self, other: &Value) -> bool {
        let mut ways = ["response_format", "tools"]
            .into_iter()
            .map(|way| (&self.request[way], &other[way]));
        match self.outcome {
            Outcome::Reply(_) => false,
            Outcome::FormatRejected(_) => {
                ways.all(|(ours, theirs)| ours.is_null() == theirs.is_null())
            }
            Outcome::SchemaRejected(_) => ways.all(|(ours, theirs)| ours == theirs),
        }
    }
}

impl Outcome {
    /// What may go otherwise next time is not kept.
    pub fn worth_keeping(result: Result<&Reply, &ModelError>) -> Option<Self> {
        match result {
            Ok(Reply {
                finish: Finish::Voided(_),
                ..
            }) => None,
            Ok(reply) => Some(Self::Reply(Box::new(reply.clone()))),
            Err(error) if error.kind() == ErrorKind::FormatRejected => {
                Some(Self::FormatRejected(error.to_string()))
            }
            Err(error) if error.kind() == ErrorKind::SchemaRejected => {
                Some(Self::SchemaRejected(error.to_string()))
            }
            Err(_) => None,
        }
    }

    pub fn replayed(&self) -> Result<Reply, ModelError> {
        match self {
            Self::Reply(reply) => Ok(Reply::clone(reply)),
            Self::FormatRejected(message) => {
                Err(ModelError::new(ErrorKind::FormatRejected, message))
            }
            Self::SchemaRejected(message) => {
                Err(ModelError::new(ErrorKind::SchemaRejected, message))
            }
        }
    }
}

/// These types have no map with other keys than strings, which is all that could fail.
pub(super) fn to_value(item: &impl Serialize) -> Value {
    serde_json::to_value(item).unwrap_or_default()
}

pub(super) fn stored_form(request: &Request) -> Value {
    let mut stored = to_value(request);
    digest_attachments(&mut stored);
    stored
}

/// Puts a digest in place of each attachment. Its content is large, and its URL may hold a password or
/// a signature.
fn digest_attachments(request: &mut Value) {
    let messages = request.get_mut("messages").and_then(Value::as_array_mut);
    for message in messages.into_iter().flatten() {
        let attachments = message.get_mut("attachments").and_then(Value::as_array_mut);
        for attachment in attachments
            .into_iter()
            .flatten()
            .filter_map(Value::as_object_mut)
        {
            for field in ["base64", "url"] {
                if let Some(Value::String(content)) = attachment.shift_remove(field) {
                    let digest = hmac_sha256::Hash::hash(content.as_bytes());
                    let digest = data_encoding::HEXLOWER.encode(&digest);
                    attachment.insert(format!("{field}_sha256"), digest.into());
                }
            }
        }
    }
}

pub(super) fn error(path: &Path, why: impl Display) -> ModelError {
    ModelError::new(
        ErrorKind::Recording,
        format!("cannot use the recording {}: {why}", path.display()),
    )
}

/// Hands over each whole line. One that was torn as it was written is passed over.
pub(super) fn read(path: &Path, mut take: impl FnMut(Line)) -> Result<(), ModelError> {
    let file = File::open(path).map_err(|why| error(path, why))?;
    let mut is_first = true;
    for (index, bytes) in BufReader::new(file).split(b'\n').enumerate() {
        let bytes = bytes.map_err(|why| error(path, why))?;
        let bytes = bytes
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&bytes)
            .trim_ascii();
        let line = serde_json::from_slice::<Value>(bytes);
        let version = line
            .as_ref()
            .ok()
            .and_then(|line| line["formwork_recording"].as_u64());
        let is_a_torn_header =
            bytes.starts_with(HEADER.as_bytes()) || HEADER.as_bytes().starts_with(bytes);
        if is_first && version.is_none() && !is_a_torn_header {
            return Err(error(path, "it is some other kind of file"));
        }
        is_first &= version.is_none();
        let line = match (line, version) {
            (Err(_), _) => continue,
            (_, Some(version)) if version > VERSION => {
                return Err(error(path, "a later version of formwork wrote it"));
            }
            (Ok(line), Some(_)) => serde_json::from_value(line).map(Line::Model),
            (Ok(mut line), None) => {
                // The first release stored URLs whole.
                if let Some(request) = line.get_mut("request") {
                    digest_attachments(request);
                }
                serde_json::from_value(line).map(Line::Exchange)
            }
        };
        take(line.map_err(|why| error(path, format_args!("line {}: {why}", index + 1)))?);
    }
    Ok(())
}

pub(super) struct Log {
    path: PathBuf,
    file: Mutex<File>,
}

impl Log {
    pub fn open(path: &Path) -> Result<Self, ModelError> {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).map_err(|why| error(path, why))?;
        }
        let mut options = File::options();
        options.read(true).append(true).create(true);
        // It holds prompts and replies, so a new file is for its owner alone.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        Ok(Self {
            path: path.into(),
            file: Mutex::new(options.open(path).map_err(|why| error(path, why))?),
        })
    }

    pub fn describe(&self, model: &Described) -> Result<(), ModelError> {
        #[derive(Serialize)]
        struct Header<'a> {
            formwork_recording: u64,
            #[serde(flatten)]
            model: &'a Described,
        }
        self.append(&Header {
            formwork_recording: VERSION,
            model,
        })
    }

    /// Writes the line in one piece, so that other processes' lines fall before or after it.
    pub fn append(&self, line: &impl Serialize) -> Result<(), ModelError> {
        let write = || -> io::Result<()> {
            let mut bytes = vec![b'\n'];
            serde_json::to_writer(&mut bytes, line)?;
            bytes.push(b'\n');
            let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
            let mut last = [b'\n'];
            if file.seek(SeekFrom::End(-1)).is_ok() {
                file.read_exact(&mut last)?;
            }
            // A torn line is ended first, so that it does not take this one with it.
            file.write_all(&bytes[usize::from(last == [b'\n'])..])
        };
        write().map_err(|why| error(&self.path, why))
    }
}
