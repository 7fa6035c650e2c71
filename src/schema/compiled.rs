//! All that is worked out once for a schema, and the cache of it for each type.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, ValidationError};
use schemars::JsonSchema;
use serde_json::Value;

use super::lower::{Allowance, Dialect, Form, WireSchema};
use super::notation;
use super::shape::{Kind, Shapes};
use super::validator::{self, Validator};
use crate::json::clip;

/// A JSON Schema is not valid.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid schema at #{pointer}: {reason}")]
#[non_exhaustive]
pub struct SchemaError {
    /// Where in the schema, as a JSON Pointer.
    pub pointer: String,
    /// What is wrong there.
    pub reason: String,
}

pub(crate) struct Compiled {
    pub(super) source: Value,
    pub(super) shapes: Shapes,
    validator: Result<Validator, SchemaError>,
    prompt: OnceLock<String>,
    forms: [OnceLock<Form>; Dialect::COUNT],
    wires: [OnceLock<WireSchema>; Dialect::COUNT],
}

impl Compiled {
    pub fn of<T: JsonSchema + 'static>() -> Arc<Self> {
        Self::cached(TypeId::of::<T>(), || schemars::schema_for!(T).to_value())
    }

    fn cached(id: TypeId, source: fn() -> Value) -> Arc<Self> {
        static CACHE: RwLock<BTreeMap<TypeId, Arc<Compiled>>> = RwLock::new(BTreeMap::new());
        if let Some(known) = CACHE
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&id)
        {
            return known.clone();
        }
        let compiled = Arc::new(Self::new(source(), true));
        CACHE
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(id)
            .or_insert(compiled)
            .clone()
    }

    /// The schema `is_typed` if a Rust type stands behind it, which has no place for undeclared keys.
    pub fn new(source: Value, is_typed: bool) -> Self {
        let (shapes, validator) = match compile(&source, is_typed) {
            Ok((validator, draft)) => (Shapes::new(&source, draft, is_typed), Ok(validator)),
            Err(error) => (
                Shapes::new(&Value::Bool(true), Draft::default(), is_typed),
                Err(error),
            ),
        };
        let (prompt, forms, wires) = Default::default();
        Self {
            source,
            shapes,
            validator,
            prompt,
            forms,
            wires,
        }
    }

    pub(super) fn validator(&self) -> Result<&Validator, SchemaError> {
        self.validator.as_ref().map_err(Clone::clone)
    }

    pub fn source(&self) -> &Value {
        &self.source
    }

    pub fn error(&self) -> Option<&SchemaError> {
        self.validator.as_ref().err()
    }

    /// Whether it describes nothing but `null`, as `()` and unit structs do.
    pub fn is_unit(&self) -> bool {
        matches!(self.shapes.kind(self.shapes.root), Kind::Null)
    }

    /// Whether a value can have a list at this place.
    pub fn has_list_at(&self, steps: &[String]) -> bool {
        let shapes = &self.shapes;
        let mut here = BTreeSet::from([shapes.root]);
        for step in steps {
            let within = |leaf| match &shapes[leaf].kind {
                Kind::Object(object) => object.member(step).collect(),
                Kind::List(list) => step.parse().map(|at| list.item(at)).into_iter().collect(),
                Kind::Any => vec![leaf],
                _ => Vec::new(),
            };
            here = here
                .into_iter()
                .flat_map(|id| shapes.leaves(id))
                .flat_map(within)
                .collect();
        }
        here.into_iter()
            .any(|id| shapes.can_be(id, |kind| matches!(kind, Kind::List(_) | Kind::Any)))
    }

    pub fn prompt(&self) -> &str {
        self.prompt.get_or_init(|| notation::prompt(&self.shapes))
    }

    pub(super) fn form(&self, dialect: Dialect) -> &Form {
        self.forms[dialect as usize].get_or_init(|| Form::new(&self.shapes, dialect))
    }

    /// The schema in this dialect or, past what the vendor allows, in its plain form.
    pub fn lowered(&self, dialect: Dialect, allowance: &mut Allowance) -> &WireSchema {
        let wire = |dialect| {
            self.wires[dialect as usize]
                .get_or_init(|| WireSchema::new(&self.shapes, self.form(dialect)))
        };
        if allowance.admits(wire(dialect)) {
            wire(dialect)
        } else {
            wire(Dialect::Plain)
        }
    }
}

fn compile(source: &Value, is_typed: bool) -> Result<(Validator, Draft), SchemaError> {
    let declared = source["$schema"]
        .as_str()
        .map(Draft::from_schema_uri)
        .filter(|draft| *draft != Draft::Unknown);
    let under =
        |draft| validator::compile(source, draft, is_typed).map(|validator| (validator, draft));
    under(declared.unwrap_or(Draft::Draft202012)).or_else(|error| {
        // A schema that names no draft is often written in an older one.
        let older = [Draft::Draft7, Draft::Draft4]
            .into_iter()
            .filter(|_| declared.is_none());
        older
            .flat_map(under)
            .next()
            .ok_or_else(|| SchemaError::new(source, &error))
    })
}

impl SchemaError {
    fn new(source: &Value, error: &ValidationError<'_>) -> Self {
        let mut reason = clip(&error.to_string(), 300).into_owned();
        let mut pointer = error.instance_path().as_str().to_owned();
        if let ValidationErrorKind::Referencing(_) = error.kind() {
            pointer = place_of_reference(source, &reason).unwrap_or(pointer);
            reason += "; a `$ref` must point into this schema, since files and the network are never read";
        }
        Self { pointer, reason }
    }
}

/// The place of the first `$ref` whose target the message names.
fn place_of_reference(schema: &Value, message: &str) -> Option<String> {
    let within = |step: &str, child| {
        Some(format!(
            "/{}{}",
            step.replace('~', "~0").replace('/', "~1"),
            place_of_reference(child, message)?
        ))
    };
    let is_named = |target: &str| {
        let (document, fragment) = target.split_once('#').unwrap_or((target, ""));
        let name = if document.is_empty() {
            fragment
        } else {
            document
        };
        !name.is_empty() && message.contains(&format!("{name}'"))
    };
    match schema {
        Value::Object(_) if schema["$ref"].as_str().is_some_and(is_named) => Some("/$ref".into()),
        Value::Object(members) => members.iter().find_map(|(key, child)| within(key, child)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, child)| within(&index.to_string(), child)),
        _ => None,
    }
}
