//! A schema: compiling it, showing it to a model, and checking a reply against it.
//!
//! | module | its job |
//! |---|---|
//! | [`compiled`] | works out all of the following once, and keeps it |
//! | [`validator`] | has the `jsonschema` crate decide whether a value is valid |
//! | [`shape`] | reduces the schema to a simple graph, which the rest walk |
//! | [`notation`] | writes that graph as text for a prompt |
//! | [`lower`] | writes it as JSON Schema in the subset that a vendor enforces |
//! | [`lift`] | undoes in a reply what lowering changed |
//! | [`check`] | takes a reply from text to a checked value |

mod check;
mod compiled;
mod error;
mod lift;
mod lower;
mod newtypes;
mod notation;
mod parsing;
mod problem;
pub(crate) mod shape;
mod validator;
mod wording;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) use check::{Asked, Checked, Sent};
pub(crate) use compiled::Compiled;
pub use error::SchemaError;
pub(crate) use lift::LiftedSteps;
pub(crate) use lower::Allowance;
pub use lower::{Dialect, WireSchema};
pub use parsing::Parsing;
pub use problem::{Problem, Problems};

use crate::json::Repair;

/// The name of the answer on the wire, unless a run gives another.
pub(crate) const DEFAULT_NAME: &str = "structured_response";

/// A compiled JSON Schema whose values are read as `T`.
///
/// It needs no agent and no runtime, and is cheap to clone.
///
/// ```
/// use formwork::Schema;
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Booking {
///     guests: u32,
/// }
///
/// let schema = Schema::<Booking>::of();
/// assert!(schema.prompt().contains("guests"));
///
/// let parsed = schema.parse("Here you are: {guests: '6',}")?;
/// assert_eq!(parsed.value.guests, 6);
/// assert_eq!(parsed.repairs.last().unwrap().to_string(), "guests: read a string as a number");
///
/// let problems = schema.parse(r#"{"guests": 2.5}"#).err().unwrap();
/// assert_eq!(problems.to_string(), "guests: found 2.5, expected an integer (>= 0)");
/// # Ok::<(), formwork::Problems>(())
/// ```
pub struct Schema<T = Value> {
    pub(crate) compiled: Arc<Compiled>,
    output: PhantomData<fn() -> T>,
}

/// A reply that fits its schema.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parsed<T> {
    /// The checked value.
    pub value: T,
    /// What was repaired. It is empty for clean JSON that fits.
    pub repairs: Vec<Repair>,
}

impl<T: DeserializeOwned + JsonSchema + 'static> Schema<T> {
    /// The schema of `T`, which is compiled once for each type.
    ///
    /// If `T` describes itself with an invalid schema, such as a broken `pattern`, each run and
    /// each [`parse`](Self::parse) with it fails and says why.
    pub fn of() -> Self {
        Self {
            compiled: Compiled::of::<T>(),
            output: PhantomData,
        }
    }
}

impl Schema<Value> {
    /// Compiles a JSON Schema of any draft from 4 to 2020-12. A `$ref` never reads a file or the
    /// network.
    pub fn from_value(schema: Value) -> Result<Self, SchemaError> {
        let is_typed = false;
        Self::if_valid(Compiled::new(schema, is_typed))
    }
}

impl<T> Schema<T> {
    /// The JSON Schema that every value is checked against.
    pub fn as_value(&self) -> &Value {
        &self.compiled.source
    }

    /// A schema for the same type, with changes that are known only at run time.
    ///
    /// The closure edits the JSON Schema. Only add constraints: a value that `T` cannot hold is
    /// still rejected. Keep the result and clone it, since compiling is slow beside a call's own
    /// work.
    ///
    /// ```
    /// use formwork::Schema;
    /// use serde_json::json;
    ///
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Ticket {
    ///     team: String,
    /// }
    ///
    /// let teams = ["billing", "shipping"];
    /// let schema = Schema::<Ticket>::of().refine(|json| json["properties"]["team"]["enum"] = json!(teams))?;
    ///
    /// assert_eq!(schema.parse(r#"{"team": "Billing"}"#)?.value.team, "billing");
    /// assert!(schema.parse(r#"{"team": "legal"}"#).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn refine(&self, edit: impl FnOnce(&mut Value)) -> Result<Self, SchemaError> {
        let mut source = self.as_value().clone();
        edit(&mut source);
        Self::if_valid(self.compiled.with_source(source))
    }

    fn if_valid(compiled: Compiled) -> Result<Self, SchemaError> {
        compiled.validator()?;
        Ok(Self {
            compiled: Arc::new(compiled),
            output: PhantomData,
        })
    }

    /// Text for a prompt that asks for this shape, with every description and constraint.
    pub fn prompt(&self) -> String {
        self.compiled.prompt().to_owned()
    }

    /// The `response_format` that asks Chat Completions for this shape in strict mode.
    pub fn response_format(&self) -> Value {
        let wire = self.lowered(Dialect::OpenAi);
        let format = json!({"name": DEFAULT_NAME, "schema": wire, "strict": wire.is_strict()});
        json!({"type": "json_schema", "json_schema": format})
    }

    /// What a vendor of this dialect is sent. It is made once for each dialect.
    pub fn lowered(&self, dialect: Dialect) -> WireSchema {
        let mut allowance = Allowance::default();
        self.compiled.lowered(dialect, &mut allowance).clone()
    }
}

impl<T: DeserializeOwned> Schema<T> {
    /// Reads a reply to [`prompt`](Self::prompt) or to [`response_format`](Self::response_format).
    ///
    /// It repairs the reply where that is unambiguous. The error lists what the model must correct.
    /// A value that fits but looks like an accident, such as the schema echoed back, is rejected
    /// too, since there is no model to confirm it.
    pub fn parse(&self, reply: &str) -> Result<Parsed<T>, Problems> {
        self.parse_with(reply, Parsing::default())
    }

    /// [`parse`](Self::parse) with other limits, or without coercion.
    pub fn parse_with(&self, reply: &str, parsing: Parsing) -> Result<Parsed<T>, Problems> {
        if self.compiled.shapes.has_marks() {
            return Err(Problems::setup_mistake(
                "the schema has `quoted` or `cited` values, but `parse` has no text to look in; use an agent",
            ));
        }
        let asked = Asked {
            parsing,
            sent: Sent::Unknown,
            name: None,
            tools: &[],
            keeps_json: false,
        };
        let checked = self.compiled.check(reply, asked)?;
        match checked.doubt {
            Some(doubt) => Err(doubt),
            None => Ok(Parsed {
                value: checked.value,
                repairs: checked.repairs,
            }),
        }
    }
}

impl<T> Clone for Schema<T> {
    fn clone(&self) -> Self {
        Self {
            compiled: self.compiled.clone(),
            output: PhantomData,
        }
    }
}

impl<T> fmt::Debug for Schema<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Schema({})", self.as_value())
    }
}
