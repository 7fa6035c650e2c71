//! How much schema a vendor will enforce.

use serde_json::Value;

use super::{Dialect, WireSchema};

/// What a lowered schema counts for against vendors' limits.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    properties: usize,
    enum_values: usize,
    /// Of property names, definition names and enum values.
    characters: usize,
    has_oversize_enum: bool,
    optional_properties: usize,
    union_properties: usize,
}

impl Load {
    pub fn of(schema: &Value) -> Self {
        let (mut load, mut waiting) = (Self::default(), vec![schema]);
        while let Some(schema) = waiting.pop() {
            let list = |keyword| schema[keyword].as_array().map_or(&[][..], Vec::as_slice);
            let named = |keyword| schema[keyword].as_object().into_iter().flatten();
            let enum_characters: usize = list("enum")
                .iter()
                .map(|value| value.to_string().len())
                .sum();
            let properties = named("properties").count();
            load.properties += properties;
            load.enum_values += list("enum").len();
            load.has_oversize_enum |= list("enum").len() > 250 && enum_characters > 15_000;
            load.characters += enum_characters;
            load.optional_properties += properties.saturating_sub(list("required").len());
            load.union_properties += named("properties")
                .filter(|(_, of)| of["anyOf"].is_array() || of["type"].is_array())
                .count();
            for (name, child) in named("properties").chain(named("$defs")) {
                load.characters += name.len();
                waiting.push(child);
            }
            waiting.extend(list("anyOf").iter().chain(schema.get("items")));
        }
        load
    }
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
        let load = &wire.0.load;
        match wire.dialect() {
            Dialect::OpenAi | Dialect::OpenAiCompatible => {
                load.properties <= 5000
                    && load.enum_values <= 1000
                    && load.characters <= 120_000
                    && !load.has_oversize_enum
            }
            Dialect::Anthropic => {
                let with_it = Self {
                    schemas: self.schemas + 1,
                    optional_properties: self.optional_properties + load.optional_properties,
                    union_properties: self.union_properties + load.union_properties,
                };
                let fits = with_it.schemas <= 20
                    && with_it.optional_properties <= 24
                    && with_it.union_properties <= 16;
                if fits {
                    *self = with_it;
                }
                fits
            }
            _ => true,
        }
    }
}
