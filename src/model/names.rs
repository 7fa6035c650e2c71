//! The tool names and call ids that every vendor takes.

pub(crate) const MAX_NAME_LENGTH: usize = 64;

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// Whether vendors take this as the name of a call in a history.
pub(crate) fn is_tool_name(name: &str) -> bool {
    (1..=MAX_NAME_LENGTH).contains(&name.len()) && name.chars().all(is_name_character)
}

/// Whether every vendor takes this as the name of a tool on offer. Gemini rejects `3d_view`.
pub(crate) fn is_portable_name(name: &str) -> bool {
    is_tool_name(name)
        && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

/// An id for a call that came without one, such as `m0003c001`. Mistral wants nine alphanumerics.
pub(crate) fn call_id(turn: usize, position: usize) -> String {
    format!("m{turn:04}c{position:03}")
}
