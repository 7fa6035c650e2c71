//! A folder of files, which stands in for a vendor's batch API.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use futures_util::{StreamExt, stream};

use super::{Files, JobError};
use crate::ErrorKind;
use crate::model::ModelError;
use crate::providers::batch::{
    BatchApi, Ending, Limits, Prepared, Search, Sought, Status, read_result_line,
};

pub(super) struct Shards {
    pub files: Files,
    /// The API whose lines they hold.
    pub format: Box<dyn BatchApi>,
}

impl Files {
    fn input(&self, mark: &str) -> PathBuf {
        self.folder.join(format!("{mark}.input.jsonl"))
    }

    fn output(&self, mark: &str) -> PathBuf {
        self.folder.join(format!("{mark}.output.jsonl"))
    }

    /// Runs the command for a shard, unless there is none or the results are there.
    pub(super) async fn run_command(&self, mark: String) -> Result<(), JobError> {
        let input = self.input(&mark);
        let output = self.output(&mark);
        let Some(make) = &self.command else {
            return Ok(());
        };
        if output.exists() {
            return Ok(());
        }
        // Each try writes to a new name, so half an output from a command that died is never read,
        // and a command that outlived its job does not write to the same file as this one.
        let unfinished = self
            .folder
            .join(format!("{mark}.{:08x}.part", fastrand::u32(..)));
        let mut command = tokio::process::Command::from(make(&input, &unfinished));
        let outcome = match command.kill_on_drop(true).status().await {
            Ok(status) if status.success() => fs::rename(&unfinished, &output),
            Ok(status) => Err(io::Error::other(status.to_string())),
            Err(error) => Err(error),
        };
        outcome.map_err(|source| JobError::Command {
            shard: input,
            source,
        })
    }

    /// Removes the files of a shard whose results are stored. One that stays does no harm.
    pub(super) fn remove(&self, mark: &str) {
        let Ok(entries) = self.folder.read_dir() else {
            return;
        };
        for entry in entries.flatten() {
            if entry.file_name().to_string_lossy().starts_with(mark) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

#[async_trait]
impl BatchApi for Shards {
    fn limits(&self) -> Limits {
        Limits {
            requests: self.files.shard_size,
            ..self.format.limits()
        }
    }

    fn write(&self, requests: &mut Vec<u8>, id: &str, body: &[u8]) {
        self.format.write(requests, id, body);
    }

    async fn prepare(&self, _mark: &str, requests: Vec<u8>) -> Result<Prepared, ModelError> {
        Ok(Prepared::Inline(requests))
    }

    async fn create(&self, mark: &str, prepared: Prepared) -> Result<String, ModelError> {
        let path = self.files.input(mark);
        if let Prepared::Inline(lines) = prepared {
            let target = path.clone();
            let written = tokio::task::spawn_blocking(move || write_whole(&target, &lines)).await;
            match written {
                Ok(result) => result.map_err(|cause| shard_error(&path, cause))?,
                Err(panic) => return Err(shard_error(&path, panic.into())),
            }
        }
        Ok(mark.to_owned())
    }

    async fn find(&self, sought: &Sought<'_>) -> Result<Search, ModelError> {
        if self.files.input(sought.mark).exists() || self.files.output(sought.mark).exists() {
            return Ok(Search::Found(sought.mark.to_owned()));
        }
        Ok(Search::Absent)
    }

    async fn status(&self, mark: &str) -> Result<Status, ModelError> {
        let path = self.files.output(mark);
        let file = match File::open(&path) {
            Ok(file) => file,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Status::Running),
            Err(cause) => return Err(shard_error(&path, cause)),
        };
        let results = BufReader::new(file).split(b'\n').map(move |line| {
            let line = line.map_err(|cause| shard_error(&path, cause))?;
            let line = str::from_utf8(&line).unwrap_or_default();
            // Some tools on Windows start a file with a byte order mark.
            Ok(read_result_line(line.trim_start_matches('\u{feff}')))
        });
        Ok(Status::Ended(Ending::Ran, stream::iter(results).boxed()))
    }

    async fn cancel(&self, _mark: &str) -> Result<(), ModelError> {
        Ok(())
    }
}

/// The file gets its name only when it is whole, so that nothing starts on half of it.
fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let unfinished = path.with_extension("part");
    let mut file = File::create(&unfinished)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    fs::rename(unfinished, path)
}

fn shard_error(path: &Path, cause: io::Error) -> ModelError {
    let message = format!("cannot use the shard {}", path.display());
    ModelError::new(ErrorKind::Config, message).with_source(cause)
}
