//! All that is worked out once for a schema, and the cache of it for each type.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, ValidationError};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::lower::{Allowance, Dialect, Form, PerDialect, WireSchema};
use super::shape::{Cost, Kind, Probe, Shapes};
use super::validator::Validator;
use super::{Sent, check, newtypes, notation};
use crate::json::clip;

/// A JSON Schema is not valid, is past a limit, or has no value that fits it.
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
    pub shapes: Arc<Shapes>,
    pub(super) cost: Cost,
    /// Reads a value as the Rust type that stands behind the schema, if one does.
    probe: Option<Probe>,
    validator: Result<Validator, SchemaError>,
    has_unwritten_field: OnceLock<bool>,
    prompt: OnceLock<String>,
    forms: PerDialect<OnceLock<Arc<Form>>>,
    wires: PerDialect<OnceLock<WireSchema>>,
    extension: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Compiled {
    pub fn of<T: DeserializeOwned + JsonSchema + 'static>() -> Arc<Self> {
        Self::cached(TypeId::of::<T>(), || {
            let source = newtypes::schema_of::<T>();
            Self::build(source, true, Some(check::probe::<T>))
        })
    }

    fn cached(id: TypeId, build: fn() -> Self) -> Arc<Self> {
        static CACHE: RwLock<BTreeMap<TypeId, Arc<Compiled>>> = RwLock::new(BTreeMap::new());
        if let Some(known) = CACHE
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&id)
        {
            return known.clone();
        }
        let compiled = Arc::new(build());
        let mut cache = CACHE.write().unwrap_or_else(PoisonError::into_inner);
        cache.entry(id).or_insert(compiled).clone()
    }

    /// The schema `is_typed` if a Rust type stands behind it, which has no place for undeclared keys.
    pub fn new(source: Value, is_typed: bool) -> Self {
        Self::build(source, is_typed, None)
    }

    /// Another schema for the same Rust type.
    pub fn with_source(&self, source: Value) -> Self {
        Self::build(source, self.shapes.is_typed, self.probe)
    }

    fn build(source: Value, is_typed: bool, probe: Option<Probe>) -> Self {
        let (validator, mut shapes, cost) = match compile(&source, is_typed) {
            Ok((validator, shapes, cost)) => (Ok(validator), shapes, cost),
            Err(error) => {
                let anything = Shapes::new(&Value::Bool(true), Draft::default(), is_typed);
                (Err(error), anything, Cost::default())
            }
        };
        if let Some(probe) = probe {
            shapes.probe(probe);
        }
        Self {
            source,
            shapes: Arc::new(shapes),
            cost,
            probe,
            validator,
            has_unwritten_field: OnceLock::new(),
            prompt: OnceLock::new(),
            forms: Default::default(),
            wires: Default::default(),
            extension: OnceLock::new(),
        }
    }

    pub(super) fn validator(&self) -> Result<&Validator, SchemaError> {
        self.validator.as_ref().map_err(Clone::clone)
    }

    /// What the `source` room derives from this schema, and keeps with it. There is one such type.
    pub fn extension<E: Default + Send + Sync + 'static>(&self) -> &E {
        let extension = self.extension.get_or_init(|| Box::new(E::default()));
        extension
            .downcast_ref()
            .expect("a schema has one type of extension")
    }

    /// Whether a reply is read as the Rust type itself. One to a derived schema is not.
    pub(super) fn has_a_type(&self) -> bool {
        self.probe.is_some()
    }

    /// Whether the Rust type has a field that is read and never written, as by `skip_serializing`.
    pub fn has_unwritten_field(&self) -> bool {
        *self
            .has_unwritten_field
            .get_or_init(|| self.shapes.is_typed && has_write_only(&self.source))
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

    /// The type alone, without the words that ask for it.
    pub fn notation(&self) -> String {
        notation::notation(&self.shapes)
    }

    pub fn prompt(&self) -> &str {
        self.prompt.get_or_init(|| notation::prompt(&self.shapes))
    }

    /// The lowered form that a reply may be in.
    pub(super) fn form_for(&self, sent: Sent) -> Option<&Arc<Form>> {
        match sent {
            Sent::Natural => None,
            Sent::Lowered(dialect) => Some(self.form(dialect)),
            Sent::Unknown => Some(self.form(Dialect::OpenAi)),
        }
    }

    fn form(&self, dialect: Dialect) -> &Arc<Form> {
        self.forms
            .get(dialect)
            .get_or_init(|| Arc::new(Form::new(&self.shapes, dialect)))
    }

    /// The schema in this dialect or, past what the vendor allows, in its plain form.
    pub fn lowered(&self, dialect: Dialect, allowance: &mut Allowance) -> &WireSchema {
        if allowance.admits(self.wire(dialect)) {
            self.wire(dialect)
        } else {
            self.wire(Dialect::Plain)
        }
    }

    fn wire(&self, dialect: Dialect) -> &WireSchema {
        self.wires
            .get(dialect)
            .get_or_init(|| WireSchema::new(self.form(dialect).clone()))
    }
}

fn compile(source: &Value, is_typed: bool) -> Result<(Validator, Shapes, Cost), SchemaError> {
    let declared = source["$schema"]
        .as_str()
        .map(Draft::from_schema_uri)
        .filter(|draft| *draft != Draft::Unknown);
    let mut result = compile_as(source, declared.unwrap_or(Draft::Draft202012), is_typed);
    // A schema that names no draft is often written in an older one.
    for older in [Draft::Draft7, Draft::Draft4] {
        if result.is_err() && declared.is_none() {
            result = compile_as(source, older, is_typed).or(result);
        }
    }
    result
}

fn compile_as(
    source: &Value,
    draft: Draft,
    is_typed: bool,
) -> Result<(Validator, Shapes, Cost), SchemaError> {
    let cost = Cost::of(source, draft).map_err(|reason| SchemaError {
        pointer: String::new(),
        reason,
    })?;
    let validator = Validator::new(source, draft, is_typed)
        .map_err(|error| SchemaError::new(source, &error))?;
    let shapes = Shapes::new(source, draft, is_typed);
    if shapes.has_a_misspelt_mark() {
        return Err(SchemaError {
            pointer: String::new(),
            reason: r#"an `x-source` is misspelt; write "quoted" or "cited""#.into(),
        });
    }
    if let Some(path) = shapes.impossible_value() {
        let steps = path
            .iter()
            .map(|name| format!("/properties/{}", escape(name)));
        return Err(SchemaError {
            pointer: steps.collect(),
            reason: "no value can fit here, as where an `enum` is empty, so no answer could pass"
                .into(),
        });
    }
    Ok((validator, shapes, cost))
}

/// A key as a step of a JSON Pointer.
fn escape(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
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
            escape(step),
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

fn has_write_only(schema: &Value) -> bool {
    match schema {
        Value::Object(keywords) => {
            keywords.get("writeOnly") == Some(&Value::Bool(true))
                || keywords.values().any(has_write_only)
        }
        Value::Array(schemas) => schemas.iter().any(has_write_only),
        _ => false,
    }
}
