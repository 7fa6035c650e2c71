//! JSON Schema's keywords that say something about a value, grouped by how shapes use them.

use jsonschema::JsonType;

/// The keywords that bring in other subschemas for the same value.
pub(super) const COMBINATORS: [&str; 4] = ["$ref", "allOf", "anyOf", "oneOf"];

/// The keywords that apply to a value of any type.
pub(super) const FOR_ANY_TYPE: Keywords = Keywords {
    structural: &["type", "enum", "const"],
    simple: &[],
    complex: &["not", "if", "then", "else"],
};

/// The keywords that apply to values of one type.
pub(super) struct Keywords {
    /// These decide the shape's [`Kind`](super::Kind).
    pub structural: &'static [&'static str],
    /// These judge one value alone, and some vendors enforce them.
    pub simple: &'static [&'static str],
    /// These are only shown to the model, and left to the validator.
    pub complex: &'static [&'static str],
}

const FOR_STRINGS: Keywords = Keywords {
    structural: &[],
    simple: &["minLength", "maxLength", "pattern", "format"],
    complex: &["contentEncoding", "contentMediaType"],
};

const FOR_NUMBERS: Keywords = Keywords {
    structural: &[],
    simple: &[
        "minimum",
        "exclusiveMinimum",
        "maximum",
        "exclusiveMaximum",
        "multipleOf",
    ],
    complex: &[],
};

const FOR_ARRAYS: Keywords = Keywords {
    structural: &["items", "prefixItems"],
    simple: &["minItems", "maxItems", "uniqueItems"],
    complex: &["contains", "minContains", "maxContains"],
};

const FOR_OBJECTS: Keywords = Keywords {
    structural: &[
        "properties",
        "required",
        "additionalProperties",
        "patternProperties",
        "propertyNames",
        "unevaluatedProperties",
    ],
    simple: &["minProperties", "maxProperties"],
    complex: &["dependencies", "dependentRequired", "dependentSchemas"],
};

impl Keywords {
    pub const NONE: Self = Self {
        structural: &[],
        simple: &[],
        complex: &[],
    };

    pub fn of(json_type: JsonType) -> Self {
        match json_type {
            JsonType::String => FOR_STRINGS,
            JsonType::Number | JsonType::Integer => FOR_NUMBERS,
            JsonType::Array => FOR_ARRAYS,
            JsonType::Object => FOR_OBJECTS,
            JsonType::Boolean | JsonType::Null => Self::NONE,
        }
    }

    fn contains(&self, keyword: &str) -> bool {
        self.structural.contains(&keyword)
            || self.simple.contains(&keyword)
            || self.complex.contains(&keyword)
    }
}

/// Whether the keyword can make a value invalid, as `minimum` can and `description` cannot.
pub(super) fn is_constraint(keyword: &str) -> bool {
    const ALL: [Keywords; 5] = [
        FOR_ANY_TYPE,
        FOR_OBJECTS,
        FOR_ARRAYS,
        FOR_STRINGS,
        FOR_NUMBERS,
    ];
    COMBINATORS.contains(&keyword) || ALL.iter().any(|keywords| keywords.contains(keyword))
}
