//! What a model can do, and what it has turned out not to.

use std::collections::HashSet;
use std::sync::{Arc, PoisonError, RwLock};

use serde::{Deserialize, Serialize};

use crate::schema::Dialect;

/// What a model can do. It decides what [`ResponseFormat::Auto`](crate::ResponseFormat::Auto)
/// picks.
///
/// ```
/// use formwork::model::Capabilities;
///
/// let capabilities = Capabilities { native_schema: true, ..Capabilities::default() };
/// assert!(capabilities.tools);
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Capabilities {
    /// It takes a schema in the vendor's native field.
    pub native_schema: bool,
    /// It honours a native schema and tools in one request.
    pub native_schema_with_tools: bool,
    /// The server shows the native schema to the model. If not, the system prompt does.
    pub shows_schema: bool,
    /// It calls tools.
    pub tools: bool,
    /// It holds a tool's arguments to a schema in its dialect. If not, it is sent the schema whole.
    pub enforces_tools: bool,
    /// As `enforces_tools`, for the tool whose arguments are the answer.
    pub enforces_answer_tool: bool,
    /// It takes [`ToolChoice::Required`](super::ToolChoice::Required) without an error.
    pub required_tool_choice: bool,
    /// It reads images.
    pub images: bool,
    /// It reads PDFs.
    pub pdfs: bool,
    /// The subset of JSON Schema that it enforces.
    pub dialect: Dialect,
    /// Tells this model from another with the same vendor and name, so that they share no
    /// recorded replies. A provider's is a digest of its base URL and body fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<Arc<str>>,
    /// What its vendor has rejected.
    #[serde(skip)]
    pub rejected: Rejected,
    /// The models behind a [`Failover`](super::Failover). An agent goes by their own capabilities.
    #[serde(skip_serializing_if = "Sides::is_empty")]
    pub sides: Sides,
}

impl Default for Capabilities {
    fn default() -> Self {
        Self {
            native_schema: false,
            native_schema_with_tools: false,
            shows_schema: false,
            tools: true,
            enforces_tools: true,
            enforces_answer_tool: true,
            required_tool_choice: false,
            images: true,
            pdfs: true,
            dialect: Dialect::Plain,
            variant: None,
            rejected: Rejected::default(),
            sides: Sides::default(),
        }
    }
}

/// A model's memory of the strategies, schemas and settings that its vendor rejected, so that no
/// later call tries them.
///
/// Clones share one memory. A model remembers by keeping its [`Capabilities`] and returning clones.
#[derive(Clone, Debug, Default)]
pub struct Rejected(Arc<RwLock<HashSet<u64>>>);

impl Rejected {
    /// Schemas made at run time are endless, and forgetting costs only one rejected request.
    const MAX_KEYS: usize = 4096;

    pub(crate) fn contains(&self, key: impl FnOnce() -> u64) -> bool {
        let keys = self.0.read().unwrap_or_else(PoisonError::into_inner);
        !keys.is_empty() && keys.contains(&key())
    }

    pub(crate) fn insert(&self, key: u64) {
        let mut keys = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if keys.len() >= Self::MAX_KEYS {
            keys.clear();
        }
        keys.insert(key);
    }
}

/// The models behind a [`Failover`](super::Failover), in the order in which they are tried. Any
/// other model has none.
///
/// They are part of [`Capabilities`] so that they reach the agent through any wrapper.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Sides(pub(super) Arc<[Side]>);

/// One model behind a [`Failover`](super::Failover).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Side {
    pub vendor: String,
    pub name: String,
    pub capabilities: Capabilities,
    /// The way to it, through failovers that may be nested.
    #[serde(skip)]
    pub route: Vec<Branch>,
}

/// Which of its models the failover with this id is to ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Branch {
    First(u64),
    Second(u64),
}

impl Sides {
    pub(crate) fn get(&self, index: usize) -> Option<&Side> {
        self.0.get(index)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Side> {
        self.0.iter()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
