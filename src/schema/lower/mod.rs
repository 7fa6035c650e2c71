//! Lowering: a schema rewritten into the subset that a vendor enforces.
//!
//! A [`Dialect`] says what the vendor can enforce, a [`Form`] decides how each shape is written
//! within that, and [`mod@write`] writes the JSON Schema that asks for the form.

mod dialect;
mod encode;
mod form;
mod keys;
mod limits;
mod pattern;
mod write;

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, OnceLock};

use jsonschema::Draft;
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

pub use dialect::Dialect;
pub(super) use dialect::PerDialect;
pub(super) use form::{Absence, Carrier, Form};
pub(super) use keys::{
    ABSENT, ENTRIES, JSON_TEXT, KEY, MORE_ITEMS, NO_VALUE, NULL, VALUE, is_item_key, is_our_key,
    item_key, item_position,
};
pub(crate) use limits::Allowance;
use limits::Size;
pub(super) use limits::is_past_limits;

use super::notation;
use super::shape::Shapes;

/// A schema as a vendor is sent it, from [`Schema::lowered`](crate::Schema::lowered).
///
/// It prints and serializes as JSON Schema, and is cheap to clone.
///
/// ```
/// use formwork::{Dialect, Schema};
///
/// let wire = Schema::<Vec<bool>>::of().lowered(Dialect::OpenAi);
/// assert!(wire.is_strict());
/// assert_eq!(wire.as_value()["properties"]["value"]["type"], "array");
/// ```
#[derive(Clone)]
pub struct WireSchema(Arc<Inner>);

// It never changes once it is built, which the compiler cannot see inside a validator.
impl UnwindSafe for WireSchema {}
impl RefUnwindSafe for WireSchema {}

struct Inner {
    value: Value,
    /// Serialized once, so that a request only copies it.
    text: Box<RawValue>,
    form: Arc<Form>,
    size: Size,
    prompt: OnceLock<String>,
}

impl WireSchema {
    pub(super) fn new(form: Arc<Form>) -> Self {
        let value = write::lower(&form);
        let text = serde_json::value::to_raw_value(&value).unwrap_or_default();
        let size = match form.dialect {
            // It is not enforced, so no limit applies.
            Dialect::Plain => Size::default(),
            _ => Size::of(&value),
        };
        Self(Arc::new(Inner {
            size,
            value,
            text,
            form,
            prompt: OnceLock::new(),
        }))
    }

    /// The JSON Schema. Its root is always an object.
    pub fn as_value(&self) -> &Value {
        &self.0.value
    }

    /// Whether the vendor is asked to enforce it. A schema past the vendor's limits is only shown.
    pub fn is_strict(&self) -> bool {
        self.0.form.dialect != Dialect::Plain
    }

    pub(crate) fn dialect(&self) -> Dialect {
        self.0.form.dialect
    }

    /// JSON text in the user's shape, as a model would write it in the form that this schema asks
    /// for.
    pub(crate) fn encode(&self, json: &str) -> String {
        encode::encode(&self.0.form, json)
    }

    pub(crate) fn text(&self) -> &str {
        self.0.text.get()
    }

    /// Asks for this very form, for a server that enforces a schema without showing it.
    pub(crate) fn prompt(&self) -> &str {
        self.0.prompt.get_or_init(|| {
            let is_typed = false;
            let shapes = Shapes::new(self.as_value(), Draft::Draft202012, is_typed);
            if self.is_strict() {
                notation::reminder(&shapes)
            } else {
                notation::prompt(&shapes)
            }
        })
    }
}

impl Serialize for WireSchema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.text.serialize(serializer)
    }
}

impl fmt::Display for WireSchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0.value, f)
    }
}

impl fmt::Debug for WireSchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WireSchema({:?}, {})", self.0.form.dialect, self.text())
    }
}

fn is_container(value: &Value) -> bool {
    value.is_array() || value.is_object()
}
