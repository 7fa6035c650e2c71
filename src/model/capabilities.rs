//! What a model can do, and what it has turned out not to.

use std::collections::HashSet;
use std::sync::{Arc, PoisonError, RwLock};

use serde::{Deserialize, Serialize};

use super::Sides;
use crate::schema::Dialect;

/// What a model can do. It decides what [`ResponseFormat::Auto`](crate::ResponseFormat::Auto) picks.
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
    /// What tells it from another model with the same vendor and name, so that they share no
    /// recorded replies. A provider's is a digest of its base URL and body fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<Arc<str>>,
    /// The formats that its vendor has rejected.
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

/// A model's memory of the ways of asking that its vendor rejected, so that no later run tries them.
///
/// Clones share one memory. A model remembers by keeping its [`Capabilities`] and returning clones.
#[derive(Clone, Debug, Default)]
pub struct Rejected(Arc<RwLock<HashSet<u64>>>);

impl Rejected {
    /// Schemas made at run time are endless, and forgetting costs only one rejected request.
    const MOST: usize = 4096;

    pub(crate) fn contains(&self, key: impl FnOnce() -> u64) -> bool {
        let keys = self.0.read().unwrap_or_else(PoisonError::into_inner);
        !keys.is_empty() && keys.contains(&key())
    }

    pub(crate) fn insert(&self, key: u64) {
        let mut keys = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if keys.len() >= Self::MOST {
            keys.clear();
        }
        keys.insert(key);
    }
}
