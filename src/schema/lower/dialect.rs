//! The subsets of JSON Schema that vendors enforce, as data.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::pattern::Patterns;

/// A subset of JSON Schema that some vendor enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Dialect {
    /// No subset: the schema keeps its natural form, and is never marked strict.
    Plain,
    /// OpenAI's strict mode.
    OpenAi,
    /// The structure of OpenAI's strict mode without its constraints, which compatible vendors
    /// differ on.
    OpenAiCompatible,
    /// Anthropic's native output and strict tools.
    Anthropic,
    /// Gemini's `*JsonSchema` fields.
    Gemini,
    /// The grammars of llama.cpp, and of the servers built on it.
    LlamaCpp,
    /// The xgrammar backend of vLLM.
    Vllm,
}

/// What a dialect can say.
pub(in crate::schema) struct Features {
    /// It takes every keyword, and is not enforced.
    pub everything: bool,
    /// A property that is not in `required`.
    pub optional_fields: bool,
    /// A schema under `additionalProperties`.
    pub(super) maps: bool,
    /// `prefixItems`.
    pub(super) tuples: bool,
    /// The schema `{}`.
    pub(super) any_value: bool,
    /// A `$ref` that leads back to itself.
    pub(super) recursion: bool,
    /// A `description` beside a `$ref`.
    pub(super) described_refs: bool,
    /// `"enum": [true]`.
    pub(super) boolean_enums: bool,
    /// A property named `$ref`. llama.cpp takes that key for a reference wherever it is.
    pub(super) ref_as_a_name: bool,
    pub(super) integer_rules: &'static [&'static str],
    pub(super) number_rules: &'static [&'static str],
    /// The rules on lengths, each with the highest count that it may hold.
    count_rules: &'static [(&'static str, u64)],
    /// A bound on a string's length beside a pattern or a format.
    pub(super) mixed_string_rules: bool,
    /// In groups, which the dialects share.
    formats: &'static [&'static [&'static str]],
    pub(super) patterns: Patterns,
}

impl Features {
    pub(super) fn has_format(&self, format: &Value) -> bool {
        let mut formats = self.formats.iter().copied().flatten();
        formats.any(|known| format == known)
    }

    /// Whether it takes a rule such as `"minItems": 2`.
    pub(super) fn has_count(&self, keyword: &str, count: &Value) -> bool {
        let Some(count) = count.as_u64() else {
            return false;
        };
        let mut rules = self.count_rules.iter();
        rules.any(|&(rule, most)| rule == keyword && count <= most)
    }
}

const BOUNDS: &[&str] = &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];
const BOUNDS_AND_STEPS: &[&str] = &[
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
];
const TIME_FORMATS: &[&str] = &["date-time", "time", "date"];
const OTHER_FORMATS: &[&str] = &["duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

const fn counts(most: u64) -> [(&'static str, u64); 4] {
    [
        ("minLength", most),
        ("maxLength", most),
        ("minItems", most),
        ("maxItems", most),
    ]
}

const OPENAI_COMPATIBLE: Features = Features {
    everything: false,
    optional_fields: false,
    maps: false,
    tuples: false,
    any_value: false,
    recursion: true,
    described_refs: false,
    boolean_enums: true,
    ref_as_a_name: true,
    integer_rules: &[],
    number_rules: &[],
    count_rules: &[],
    mixed_string_rules: true,
    formats: &[],
    patterns: Patterns::None,
};

const OPENAI: Features = Features {
    integer_rules: BOUNDS_AND_STEPS,
    number_rules: BOUNDS_AND_STEPS,
    count_rules: &counts(u64::MAX),
    formats: &[TIME_FORMATS, OTHER_FORMATS],
    patterns: Patterns::Regular,
    ..OPENAI_COMPATIBLE
};

const ANTHROPIC: Features = Features {
    optional_fields: true,
    recursion: false,
    described_refs: true,
    count_rules: &[("minItems", 1)],
    formats: &[TIME_FORMATS, OTHER_FORMATS, &["uri"]],
    patterns: Patterns::Regular,
    ..OPENAI_COMPATIBLE
};

// Large counts spend a complexity budget that Gemini does not document.
const GEMINI: Features = Features {
    optional_fields: true,
    maps: true,
    tuples: true,
    recursion: false,
    boolean_enums: false,
    integer_rules: &["minimum", "maximum"],
    number_rules: &["minimum", "maximum"],
    count_rules: &[("minItems", 16)],
    formats: &[TIME_FORMATS],
    ..OPENAI_COMPATIBLE
};

// Counts are low, since a grammar spells one out as that many repetitions. Optional fields stay
// optional: a small model then misses some, but it invents more if made to write them all
// (`docs/ollama.md`).
const LLAMA_CPP: Features = Features {
    optional_fields: true,
    maps: true,
    ref_as_a_name: false,
    integer_rules: BOUNDS,
    count_rules: &counts(256),
    mixed_string_rules: false,
    formats: &[TIME_FORMATS, &["uuid"]],
    patterns: Patterns::Grammar,
    ..OPENAI_COMPATIBLE
};

const VLLM: Features = Features {
    tuples: true,
    any_value: true,
    ref_as_a_name: true,
    number_rules: BOUNDS,
    formats: &[TIME_FORMATS, OTHER_FORMATS],
    ..LLAMA_CPP
};

const PLAIN: Features = Features {
    everything: true,
    described_refs: true,
    ..VLLM
};

impl Dialect {
    pub(in crate::schema) fn features(self) -> &'static Features {
        match self {
            Self::Plain => &PLAIN,
            Self::OpenAi => &OPENAI,
            Self::OpenAiCompatible => &OPENAI_COMPATIBLE,
            Self::Anthropic => &ANTHROPIC,
            Self::Gemini => &GEMINI,
            Self::LlamaCpp => &LLAMA_CPP,
            Self::Vllm => &VLLM,
        }
    }
}

/// A value for each dialect. Unlike an array, it cannot lack one: the match below would not
/// compile.
#[derive(Default)]
pub(in crate::schema) struct PerDialect<T> {
    plain: T,
    open_ai: T,
    open_ai_compatible: T,
    anthropic: T,
    gemini: T,
    llama_cpp: T,
    vllm: T,
}

impl<T> PerDialect<T> {
    pub fn get(&self, dialect: Dialect) -> &T {
        match dialect {
            Dialect::Plain => &self.plain,
            Dialect::OpenAi => &self.open_ai,
            Dialect::OpenAiCompatible => &self.open_ai_compatible,
            Dialect::Anthropic => &self.anthropic,
            Dialect::Gemini => &self.gemini,
            Dialect::LlamaCpp => &self.llama_cpp,
            Dialect::Vllm => &self.vllm,
        }
    }
}
