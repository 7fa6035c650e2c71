//! A schema as a vendor is sent it.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// A schema as a vendor is sent it. It serializes as JSON Schema, and is cheap to clone.
#[derive(Clone, Debug)]
pub struct WireSchema {
    text: Arc<RawValue>,
    strict: bool,
}

impl WireSchema {
    /// A JSON Schema that is sent as it is.
    pub fn verbatim(schema: &Value, strict: bool) -> Result<Self, serde_json::Error> {
        Ok(Self { text: serde_json::value::to_raw_value(schema)?.into(), strict })
    }

    /// Whether it lies within its dialect, so that the vendor can be asked to enforce it.
    pub fn is_strict(&self) -> bool {
        self.strict
    }
}

impl Serialize for WireSchema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.text.serialize(serializer)
    }
}
