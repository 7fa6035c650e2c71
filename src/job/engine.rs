//! The ways in which a job's requests reach a model.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::JobError;

/// How a job's requests reach the model. It can differ from one run of a store to the next.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Engine {
    /// One call for each request, within the model's own rate limits.
    #[default]
    Live,
    /// The batch API of OpenAI or a compatible server, of Anthropic, or of Gemini, at half the
    /// price.
    Batch,
    /// Files of OpenAI's batch lines, for `vllm run-batch` or the like.
    Files(Files),
}

/// Where [`Engine::Files`] writes its shards, and what runs them.
///
/// The results of `NAME.input.jsonl` are looked for in `NAME.output.jsonl`. Both are removed once
/// the results are stored.
///
/// ```
/// use std::process::Command;
///
/// use formwork::job::{Engine, Files};
///
/// let engine = Engine::Files(Files::new("shards").command(|input, output| {
///     let mut vllm = Command::new("vllm");
///     vllm.args(["run-batch", "--model", "Qwen/Qwen3-8B"]);
///     vllm.arg("-i").arg(input).arg("-o").arg(output);
///     vllm
/// }));
/// ```
#[derive(Clone)]
#[must_use]
pub struct Files {
    pub(super) folder: PathBuf,
    pub(super) shard_size: usize,
    pub(super) command: Option<MakeCommand>,
    pub(super) max_commands: usize,
}

type MakeCommand = Arc<dyn Fn(&Path, &Path) -> Command + Send + Sync>;

impl Files {
    /// Shards in this folder. Without a [`command`](Self::command), a run returns when it has taken
    /// the results that are there and written the next shards.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            shard_size: 50_000,
            command: None,
            max_commands: 1,
        }
    }

    /// The most requests in one shard. The default is 50,000.
    pub fn shard_size(mut self, requests: usize) -> Self {
        self.shard_size = requests;
        self
    }

    /// Runs this command for each shard. It is given the path to read and the path to write.
    pub fn command(
        mut self,
        make: impl Fn(&Path, &Path) -> Command + Send + Sync + 'static,
    ) -> Self {
        self.command = Some(Arc::new(make));
        self
    }

    /// How many commands may run at once. The default is 1.
    pub fn max_commands(mut self, commands: usize) -> Self {
        self.max_commands = commands;
        self
    }

    pub(super) fn check(&self) -> Result<(), JobError> {
        if self.shard_size == 0 || self.max_commands == 0 {
            let message = "`shard_size` and `max_commands` must be at least 1";
            return Err(JobError::config(message));
        }
        Ok(())
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Files")
            .field("folder", &self.folder)
            .field("shard_size", &self.shard_size)
            .field("has_command", &self.command.is_some())
            .field("max_commands", &self.max_commands)
            .finish()
    }
}
