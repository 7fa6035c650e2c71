//! All that the adapters themselves say to a model.

/// The model's turn between two of the user's, for servers that insist that roles alternate.
pub const FILLER_TURN: &str = "OK";

/// What a call is named in a history if the vendor would reject the name that the model made up.
pub const UNKNOWN_TOOL: &str = "unknown_tool";

/// The key under which a history shows a call's arguments that are not a JSON object.
pub const UNPARSED_ARGUMENTS: &str = "unparsed_arguments";

/// OpenAI wants a name for a PDF that is sent inline.
pub const PDF_NAME: &str = "document.pdf";

/// Introduces a tool's attachments, where they have to follow its result as a user's message.
pub fn part_of_result(tool: &str, call_id: &str) -> String {
    format!("This is part of the result of `{tool}` (call {call_id}).")
}

/// The description of a `$ref` to the root of a tool's schema, which Ollama would drop.
pub const LIKE_THE_ROOT: &str = "Like the arguments as a whole.";

/// The description of any other `$ref` that cannot be inlined for Ollama.
pub fn like_definition(reference: &str) -> String {
    format!("As in {reference}.")
}

// The reasons for `Finish::Malformed`, which a run passes on to the model in its correction.

pub const LOST_CALL: &str = "the reply ended in a tool call that did not arrive";
pub const UNPARSED_OUTPUT: &str = "the server could not parse the model's output";
pub const UNPARSED_CALL: &str = "the server could not parse the model's tool call";

pub fn unreadable_output(finish_reason: &str) -> String {
    format!("the vendor could not read the model's output ({finish_reason})")
}
