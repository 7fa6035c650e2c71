//! Which parts of a run's request the user wrote, and which are this crate's wording.

use std::fmt;
use std::ops::Range;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use crate::schema::Compiled;

/// What a recording needs to know a request again after our wording or lowering has changed.
#[derive(Clone)]
pub(crate) struct Authorship {
    /// The user's choice of `ResponseFormat`, whatever came of it.
    pub response_format: &'static str,
    pub output_name: Arc<str>,
    /// The output's schema before it was lowered, or `None` for plain text.
    pub schema: Option<Arc<Compiled>>,
    /// The agent's tools, also where this request holds them back.
    pub tools: Vec<UserTool>,
    /// The prompt and the answer of each worked example.
    pub examples: Vec<(String, String)>,
    pub update: Option<Update>,
    /// The bytes of the system prompt that are in our words.
    pub own_system: Range<usize>,
    /// The positions of the messages that are in our words, not counting those of the examples.
    pub own_messages: Vec<usize>,
    /// How many messages show the examples.
    pub example_messages: usize,
    /// The length of the system prompt and the number of messages. If a wrapper has changed one,
    /// the positions above no longer hold.
    pub system_length: usize,
    pub message_count: usize,
}

// Its schemas never change once they are compiled, so a `Request` can cross `catch_unwind`.
impl UnwindSafe for Authorship {}
impl RefUnwindSafe for Authorship {}

#[derive(Clone)]
pub(crate) struct UserTool {
    pub name: Arc<str>,
    pub description: Arc<str>,
    pub parameters: Arc<Compiled>,
}

/// The record that a run is to change, which our words introduce at the start of its prompt.
#[derive(Clone)]
pub(crate) struct Update {
    pub record: String,
    /// The prompt's position among the messages, and where the user's words begin in it.
    pub prompt: usize,
    pub offset: usize,
}

impl fmt::Debug for Authorship {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Authorship").finish_non_exhaustive()
    }
}
