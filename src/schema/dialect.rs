//! The subsets of JSON Schema that vendors enforce.

/// A subset of JSON Schema that some vendor enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// No subset: the schema keeps its natural form, and is never marked strict.
    Plain,
    /// OpenAI's strict mode.
    OpenAi,
    /// OpenAI's strict structure with no constraints, which every compatible vendor takes.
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
