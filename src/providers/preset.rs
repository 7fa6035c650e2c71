//! What differs between vendors, as data.

use std::fmt;

use crate::model::Capabilities;

/// All that is known about a vendor. Take a built-in one with [`named`](Self::named), or describe your own.
///
/// ```
/// use formwork::providers::{Api, Auth, Preset};
///
/// let mut acme = Preset::new("acme", Api::Chat, "https://llm.acme.example/v1");
/// acme.auth = Auth::Header("x-acme-key".into());
/// acme.capabilities.pdfs = false;
/// assert_eq!(acme.key_variables, ["ACME_API_KEY"]);
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Preset {
    /// The vendor's name, for errors, traces and price lists.
    pub vendor: String,
    /// The API that it speaks.
    pub api: Api,
    /// Where it is served. Empty if each user has an address of their own.
    pub base_url: String,
    /// The environment variable that replaces `base_url`.
    pub base_url_variable: String,
    /// The environment variables that may hold the key. The first that is set wins.
    pub key_variables: Vec<String>,
    /// Whether a missing key is a mistake.
    pub needs_key: bool,
    /// How the key is sent.
    pub auth: Auth,
    /// What its models can do.
    pub capabilities: Capabilities,
    /// How it departs from its API.
    pub quirks: Quirks,
}

impl Preset {
    /// A vendor of which nothing else is known. It is assumed to take a native schema, but neither to show
    /// it to the model nor to honour it beside tools, since both would fail silently.
    pub fn new(vendor: &str, api: Api, base_url: &str) -> Self {
        let prefix = vendor
            .to_ascii_uppercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        Self {
            vendor: vendor.to_owned(),
            api,
            base_url: base_url.to_owned(),
            base_url_variable: format!("{prefix}_BASE_URL"),
            key_variables: vec![format!("{prefix}_API_KEY")],
            needs_key: false,
            auth: api.auth(),
            capabilities: Capabilities {
                native_schema: true,
                dialect: api.dialect(),
                ..Capabilities::default()
            },
            quirks: Quirks::default(),
        }
    }
}

/// Leaves out the base URL, which may hold credentials.
impl fmt::Debug for Preset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Preset")
            .field("vendor", &self.vendor)
            .field("api", &self.api)
            .field("capabilities", &self.capabilities)
            .field("quirks", &self.quirks)
            .finish_non_exhaustive()
    }
}

/// A wire API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// OpenAI's Chat Completions, which most servers speak.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Messages,
    /// Google's `generateContent`.
    Gemini,
}

/// How a key is sent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Auth {
    /// As `Authorization: Bearer KEY`.
    Bearer,
    /// As the value of the header with this name.
    Header(String),
}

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
    /// It may report a normal finish at the token cap, so a reply that uses up the cap counts as cut off.
    pub hides_truncation: bool,
    /// Chat: the token cap is called `max_completion_tokens`, not `max_tokens`.
    pub max_completion_tokens: bool,
    /// Chat: a stream reports usage unasked, so `stream_options` is left out.
    pub streams_usage_unasked: bool,
    /// Chat: beside tools, it wants `reasoning_content` on every assistant message.
    pub wants_reasoning_back: bool,
    /// Chat: it may refuse a user message after another or after a tool result, so an `OK` of the model's goes between.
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
