//! How much schema a vendor will enforce.

use serde_json::{Map, Value};

use super::{Dialect, WireSchema};
use crate::schema::shape::{Kind, Shapes};

/// What a lowered schema counts for against vendors' limits.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    properties: usize,
    optional_properties: usize,
    union_properties: usize,
    enum_values: usize,
    /// Of property names, definition names and enum values.
    characters: usize,
    has_oversize_enum: bool,
}

impl Size {
    pub fn of(lowered: &Value) -> Self {
        let mut size = Self::default();
        let mut waiting = vec![lowered];
        while let Some(schema) = waiting.pop() {
            for (keyword, value) in schema.as_object().into_iter().flatten() {
                match (keyword.as_str(), value) {
                    ("properties", Value::Object(properties)) => {
                        let required = schema["required"].as_array().map_or(0, Vec::len);
                        size.add_properties(properties, required);
                        waiting.extend(properties.values());
                    }
                    ("$defs", Value::Object(definitions)) => {
                        size.characters += definitions.keys().map(String::len).sum::<usize>();
                        waiting.extend(definitions.values());
                    }
                    ("enum", Value::Array(values)) => size.add_enum(values),
                    ("anyOf", Value::Array(branches)) => waiting.extend(branches),
                    ("items", items) => waiting.push(items),
                    _ => {}
                }
            }
        }
        size
    }

    fn add_properties(&mut self, properties: &Map<String, Value>, required: usize) {
        self.properties += properties.len();
        self.optional_properties += properties.len().saturating_sub(required);
        for (name, schema) in properties {
            self.characters += name.len();
            if schema["anyOf"].is_array() || schema["type"].is_array() {
                self.union_properties += 1;
            }
        }
    }

    fn add_enum(&mut self, values: &[Value]) {
        let characters: usize = values.iter().map(|value| value.to_string().len()).sum();
        self.enum_values += values.len();
        self.characters += characters;
        self.has_oversize_enum |= values.len() > 250 && characters > 15_000;
    }

    /// The least that these shapes can come to, which is when none is written twice.
    ///
    /// `optional_properties` holds only for a dialect that has optional fields.
    fn at_least(shapes: &Shapes) -> Self {
        let mut size = Self::default();
        for id in shapes.graph().reached() {
            let kind = &shapes[id].kind;
            size.enum_values += kind.values().iter().filter(|one| one.is_string()).count();
            for field in kind.fields() {
                if !matches!(shapes.kind(field.shape), Kind::Never) {
                    size.properties += 1;
                    size.optional_properties += usize::from(!field.is_expected);
                    size.characters += field.name.len();
                }
            }
        }
        size
    }
}

/// Whether the vendor surely would not enforce these shapes, so that lowering them would be wasted.
pub(in crate::schema) fn is_past_limits(shapes: &Shapes, dialect: Dialect) -> bool {
    !Allowance::default().admits_size(&Size::at_least(shapes), dialect)
}

/// What the strict schemas of one request have used of the limits that they share.
#[derive(Default)]
pub(crate) struct Allowance {
    schemas: usize,
    optional_properties: usize,
    union_properties: usize,
}

impl Allowance {
    /// Whether the vendor will enforce this schema too. If so, it is counted.
    pub(in crate::schema) fn admits(&mut self, wire: &WireSchema) -> bool {
        self.admits_size(&wire.0.size, wire.dialect())
    }

    fn admits_size(&mut self, size: &Size, dialect: Dialect) -> bool {
        match dialect {
            // OpenAI's limits are for each schema alone.
            Dialect::OpenAi | Dialect::OpenAiCompatible => {
                size.properties <= 5000
                    && size.enum_values <= 1000
                    && size.characters <= 120_000
                    && !size.has_oversize_enum
            }
            // Anthropic's are for all the schemas of a request together.
            Dialect::Anthropic => {
                let total = Self {
                    schemas: self.schemas + 1,
                    optional_properties: self.optional_properties + size.optional_properties,
                    union_properties: self.union_properties + size.union_properties,
                };
                let fits = total.schemas <= 20
                    && total.optional_properties <= 24
                    && total.union_properties <= 16;
                if fits {
                    *self = total;
                }
                fits
            }
            Dialect::Plain | Dialect::Gemini | Dialect::LlamaCpp | Dialect::Vllm => true,
        }
    }
}
