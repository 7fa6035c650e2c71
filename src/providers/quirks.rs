//! How vendors depart from the API that they speak.

/// How a vendor departs from its API.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Quirks {
    /// The tool-call ids that it takes in a history.
    pub call_ids: CallIds,
    /// The tools whose schemas it is asked to enforce.
    pub strict_tools: StrictTools,
    /// It cannot fetch an attachment from a URL.
    pub inline_attachments_only: bool,
    /// It may report a normal finish at the token cap, so a reply that uses up the cap counts as
    /// cut off.
    pub hides_truncation: bool,
    /// Requiring a call only forbids the model to end without one, so none is required once a tool
    /// has given a result: a model that then answers in prose would go on until the token cap.
    pub forcing_forbids_ending: bool,
    /// It lacks the effort `minimal`, so `low` is sent for it.
    pub no_minimal_effort: bool,
    /// Where it wants a model's own unsigned reasoning when a turn is sent back.
    pub reasoning_echo: ReasoningEcho,
    /// What its own SDK adds to the address in its base URL variable, such as `/openai/v1`.
    pub version_path: String,
    /// Chat: how it is told whether and how hard to reason.
    pub reasoning_switch: ReasoningSwitch,
    /// Chat: the seed is called `random_seed`.
    pub random_seed: bool,
    /// Chat: the token cap is called `max_completion_tokens`, not `max_tokens`.
    pub max_completion_tokens: bool,
    /// Chat: a stream reports usage unasked, so `stream_options` is left out.
    pub streams_usage_unasked: bool,
    /// Chat: beside tools, it wants `reasoning_content` on every assistant message.
    pub wants_reasoning_back: bool,
    /// Chat: it may reject a user message that follows a user message or a tool result, so an
    /// assistant message `OK` is put between.
    pub roles_must_alternate: bool,
    /// Messages: it caches a prompt only where `cache_control` asks it to.
    pub cache_markers: bool,
}

/// The tool-call ids that a vendor takes. Any other, like an empty or repeated one, is sent under a
/// substitute that is the same on every request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallIds {
    /// Any text.
    #[default]
    Any,
    /// Up to 40 letters, digits, `_` and `-`.
    Word,
    /// Exactly nine letters and digits.
    NineAlphanumerics,
}

/// The tools whose schemas a vendor is asked to enforce, where they lie within its dialect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum StrictTools {
    /// Every tool.
    #[default]
    All,
    /// The answer's tool alone, for a vendor whose limits are summed over all strict tools.
    Answer,
    /// None: `strict` is left out wherever the API allows.
    Never,
}

/// Where a vendor wants reasoning that has no signature. Only the model that wrote it is sent it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReasoningEcho {
    /// Nowhere. Some vendors refuse the field.
    #[default]
    Never,
    /// In a field of the message: `reasoning_content`, or Ollama's `thinking`.
    Field,
    /// As a `thinking` part of the message's content.
    ContentPart,
}

/// How a Chat server is told whether and how hard to reason.
///
/// The switches that only say whether are sent together with `reasoning_effort`, unless it is
/// `none`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReasoningSwitch {
    /// `"reasoning_effort": "none"`.
    #[default]
    Effort,
    /// `"reasoning": {"effort": "none"}`.
    NestedEffort,
    /// `"reasoning": {"enabled": false}`.
    Enabled,
    /// `"thinking": {"type": "disabled"}`.
    Thinking,
    /// `"chat_template_kwargs": {"enable_thinking": false}`, which the model's own template reads.
    ChatTemplate,
}
