//! A recording's file: JSON Lines that are only ever appended.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::entry::{RecordedEntry, RecordedOutcome};
use super::identity::ModelIdentity;
use super::question::to_value;
use crate::model::{ErrorKind, ModelError};

pub(super) const VERSION: u64 = 2;

/// How each line that describes a model begins. The first line of a file is one.
const HEADER: &str = r#"{"formwork_recording":"#;

pub(super) enum FileLine {
    Model { version: u64, model: ModelIdentity },
    Setup(Setup),
    Exchange(Exchange),
    Version1(Version1Line),
}

/// All of a question but its messages.
#[derive(Deserialize)]
pub(super) struct Setup {
    pub id: String,
    pub setup: Value,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Exchange {
    pub model: String,
    /// The id of a [`Setup`].
    pub setup: String,
    pub messages: Value,
    #[serde(flatten)]
    pub entry: RecordedEntry,
}

#[derive(Deserialize)]
pub(super) struct Version1Line {
    pub model: String,
    pub request: Value,
    #[serde(flatten)]
    pub outcome: RecordedOutcome,
}

pub(super) fn error(path: &Path, why: impl Display) -> ModelError {
    ModelError::new(
        ErrorKind::Recording,
        format!("cannot use the recording {}: {why}", path.display()),
    )
}

/// Hands over each whole line. One that was torn as it was written is passed over.
pub(super) fn read(path: &Path, mut take: impl FnMut(FileLine)) -> Result<(), ModelError> {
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
        let Ok(line) = line else {
            continue;
        };
        let line = match version {
            Some(version) if version > VERSION => {
                return Err(error(path, "a later version of formwork wrote it"));
            }
            Some(version) => {
                serde_json::from_value(line).map(|model| FileLine::Model { version, model })
            }
            None if line.get("request").is_some() => {
                serde_json::from_value(line).map(FileLine::Version1)
            }
            None if line.get("id").is_some() => serde_json::from_value(line).map(FileLine::Setup),
            None => serde_json::from_value(line).map(FileLine::Exchange),
        };
        take(line.map_err(|why| error(path, format_args!("line {}: {why}", index + 1)))?);
    }
    Ok(())
}

pub(super) struct Appender {
    path: PathBuf,
    writer: Mutex<AppenderState>,
}

struct AppenderState {
    file: File,
    /// Whole lines that are still to be written, as after a full disk.
    unwritten: String,
    /// The line that describes the model, until the first exchange takes it along.
    header: Option<String>,
    /// The ids of the setups in the file.
    setups: HashSet<String>,
}

impl Appender {
    pub fn open(path: &Path) -> Result<Self, ModelError> {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).map_err(|why| error(path, why))?;
        }
        let mut options = File::options();
        options.read(true).append(true).create(true);
        // It holds prompts and replies, so a new file is for its owner alone.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let writer = AppenderState {
            file: options.open(path).map_err(|why| error(path, why))?,
            unwritten: String::new(),
            header: None,
            setups: HashSet::new(),
        };
        Ok(Self {
            path: path.into(),
            writer: Mutex::new(writer),
        })
    }

    pub fn note_stored_setups(&self, ids: impl Iterator<Item = String>) {
        self.writer().setups.extend(ids);
    }

    pub fn describe(&self, model: &ModelIdentity) -> Result<(), ModelError> {
        self.writer().unwritten += &header(model);
        self.flush()
    }

    /// Leaves the file as it is for as long as it has all that is asked for.
    pub fn describe_lazily(&self, model: &ModelIdentity) {
        self.writer().header = Some(header(model));
    }

    /// After an error the lines are kept, and the next [`flush`](Self::flush) tries them again.
    pub fn append(&self, setup: &Value, exchange: &Exchange) -> Result<(), ModelError> {
        {
            let mut writer = self.writer();
            if let Some(header) = writer.header.take() {
                writer.unwritten += &header;
            }
            if writer.setups.insert(exchange.setup.clone()) {
                writer.unwritten += &line(&json!({"id": exchange.setup, "setup": setup}));
            }
            writer.unwritten += &line(exchange);
        }
        self.flush()
    }

    pub fn flush(&self) -> Result<(), ModelError> {
        self.writer().flush().map_err(|why| error(&self.path, why))
    }

    fn writer(&self) -> MutexGuard<'_, AppenderState> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl AppenderState {
    /// Writes the lines in one piece, so that other processes' lines fall before or after them.
    fn flush(&mut self) -> io::Result<()> {
        if self.unwritten.is_empty() {
            return Ok(());
        }
        let mut last = *b"\n";
        if self.file.seek(SeekFrom::End(-1)).is_ok() {
            self.file.read_exact(&mut last)?;
        }
        // A torn line is ended first, so that it does not take the next with it.
        let ending = if last == *b"\n" { "" } else { "\n" };
        self.file
            .write_all([ending, &self.unwritten].concat().as_bytes())?;
        self.unwritten.clear();
        Ok(())
    }
}

fn header(model: &ModelIdentity) -> String {
    #[derive(Serialize)]
    struct Header<'a> {
        formwork_recording: u64,
        #[serde(flatten)]
        model: &'a ModelIdentity,
    }
    line(&Header {
        formwork_recording: VERSION,
        model,
    })
}

fn line(item: &impl Serialize) -> String {
    format!("{}\n", to_value(item))
}

#[cfg(test)]
impl Appender {
    /// Puts another file in place of the one that is written to.
    pub fn write_to(&self, file: File) {
        self.writer().file = file;
    }
}
