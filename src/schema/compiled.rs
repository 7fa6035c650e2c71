//! All that is worked out once for a schema, and the cache of it for each type.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use jsonschema::Draft;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::lower::{self, Allowance, Dialect, Form, PerDialect, WireSchema};
use super::shape::{Cost, Kind, Probe, Shapes};
use super::validator::Validator;
use super::{SchemaError, Sent, check, newtypes, notation};

/// A schema without its Rust type. An invalid one keeps its error, for each use to report.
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
    /// `None` for a dialect that is sure not to enforce the schema.
    strict_wires: PerDialect<OnceLock<Option<WireSchema>>>,
    plain_wire: OnceLock<WireSchema>,
    extension: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Compiled {
    pub fn of<T: DeserializeOwned + JsonSchema + 'static>() -> Arc<Self> {
        Self::cached(TypeId::of::<T>(), || {
            let source = newtypes::schema_of::<T>();
            let is_typed = true;
            Self::build(source, is_typed, Some(check::probe::<T>))
        })
    }

    fn cached(id: TypeId, build: fn() -> Self) -> Arc<Self> {
        static CACHE: RwLock<BTreeMap<TypeId, Arc<Compiled>>> = RwLock::new(BTreeMap::new());
        let cache = CACHE.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cache.get(&id) {
            return known.clone();
        }
        // Building runs the user's `JsonSchema`, which may ask for the schema of another type.
        drop(cache);
        let compiled = Arc::new(build());
        let mut cache = CACHE.write().unwrap_or_else(PoisonError::into_inner);
        cache.entry(id).or_insert(compiled).clone()
    }

    /// The schema `is_typed` if a Rust type stands behind it, which has no place for undeclared
    /// keys.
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
            strict_wires: Default::default(),
            plain_wire: OnceLock::new(),
            extension: OnceLock::new(),
        }
    }

    pub(super) fn validator(&self) -> Result<&Validator, SchemaError> {
        self.validator.as_ref().map_err(Clone::clone)
    }

    /// What `source` derives from this schema, and keeps with it. This module cannot name that
    /// type.
    pub fn extension<E: Default + Send + Sync + 'static>(&self) -> &E {
        let extension = self.extension.get_or_init(|| Box::new(E::default()));
        extension
            .downcast_ref()
            .expect("a schema has one type of extension")
    }

    /// Whether a reply is read as the Rust type itself. That is not so for a schema that `source`
    /// has derived from the type's, such as that of an update's changes.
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
            let mut next = BTreeSet::new();
            for leaf in here.into_iter().flat_map(|id| shapes.leaves(id)) {
                match &shapes[leaf].kind {
                    Kind::Object(object) => next.extend(object.member(step)),
                    Kind::List(list) => next.extend(step.parse().map(|index| list.item(index))),
                    Kind::Any => return true,
                    _ => {}
                }
            }
            here = next;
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
        match self.strict_wire(dialect) {
            Some(wire) if allowance.admits(wire) => wire,
            _ => self
                .plain_wire
                .get_or_init(|| WireSchema::new(self.form(Dialect::Plain).clone())),
        }
    }

    fn strict_wire(&self, dialect: Dialect) -> Option<&WireSchema> {
        let wire = self.strict_wires.get(dialect).get_or_init(|| {
            if dialect == Dialect::Plain || lower::is_past_limits(&self.shapes, dialect) {
                return None;
            }
            Some(WireSchema::new(self.form(dialect).clone()))
        });
        wire.as_ref()
    }
}

fn compile(source: &Value, is_typed: bool) -> Result<(Validator, Shapes, Cost), SchemaError> {
    if let Some(uri) = source["$schema"].as_str()
        && let draft = Draft::from_schema_uri(uri)
        && draft != Draft::Unknown
    {
        return compile_as(source, draft, is_typed);
    }
    // A schema that names no draft is often written in an older one, with `"items": [a, b]` or
    // `"exclusiveMinimum": true`. If it fits none, the error is that of the latest draft.
    compile_as(source, Draft::Draft202012, is_typed).or_else(|error| {
        compile_as(source, Draft::Draft7, is_typed)
            .or_else(|_| compile_as(source, Draft::Draft4, is_typed))
            .map_err(|_| error)
    })
}

fn compile_as(
    source: &Value,
    draft: Draft,
    is_typed: bool,
) -> Result<(Validator, Shapes, Cost), SchemaError> {
    // This comes first, since compiling a schema that is past a limit could overflow the stack.
    let cost = Cost::of(source, draft).map_err(SchemaError::past_limit)?;
    let validator = Validator::new(source, draft, is_typed)
        .map_err(|error| SchemaError::invalid(source, &error))?;
    let shapes = Shapes::new(source, draft, is_typed);
    if shapes.has_a_misspelt_mark() {
        return Err(SchemaError::misspelt_mark());
    }
    if let Some(path) = shapes.impossible_value() {
        return Err(SchemaError::impossible_value(&path));
    }
    Ok((validator, shapes, cost))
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
