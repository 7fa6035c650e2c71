//! The built-in presets.

use super::{Api, Auth, CallIds, Preset, StrictTools, misconfigured};
use crate::model::ModelError;
use crate::schema::Dialect;

const OPENAI: &str = "https://api.openai.com/v1";

/// A name, an API, a base URL, and what sets the vendor apart from [`Preset::new`].
type Row = (&'static str, Api, &'static str, &'static [Trait]);

#[rustfmt::skip]
const ROWS: &[Row] = {
    use Api::*;
    use Trait::*;
    &[
        ("anthropic", Messages, "https://api.anthropic.com/v1",
            &[Shows, WithTools, Pdfs, Ids(CallIds::Word), Strict(StrictTools::Answer), CacheMarkers]),
        ("azure", Chat, "",
            &[LikeOpenAi, KeyHeader("api-key"), KeyVariable("AZURE_OPENAI_API_KEY")]),
        ("cerebras", Chat, "https://api.cerebras.ai/v1",
            &[Strict(StrictTools::Never), MaxCompletionTokens, UsageUnasked]),
        ("deepseek", Chat, "https://api.deepseek.com",
            &[NoNativeSchema, NoImages, Speaks(Dialect::Plain), Strict(StrictTools::Never), ReasoningBack]),
        ("fireworks", Chat, "https://api.fireworks.ai/inference/v1",
            &[Strict(StrictTools::Never)]),
        ("gemini", Gemini, "https://generativelanguage.googleapis.com/v1beta",
            &[Shows, WithTools, Required, Pdfs, KeyVariable("GOOGLE_API_KEY")]),
        ("groq", Chat, "https://api.groq.com/openai/v1",
            &[Required, MaxCompletionTokens, UsageUnasked]),
        ("llama.cpp", Chat, "http://localhost:8080/v1",
            &[Keyless, Required, Speaks(Dialect::LlamaCpp), Strict(StrictTools::Never), Alternates]),
        ("lmstudio", Chat, "http://localhost:1234/v1",
            &[Keyless, Required, Speaks(Dialect::LlamaCpp), Strict(StrictTools::Never), InlineOnly, Alternates]),
        ("mistral", Chat, "https://api.mistral.ai/v1",
            &[Required, Ids(CallIds::NineAlphanumerics), UsageUnasked, Alternates]),
        ("ollama", Chat, "http://localhost:11434/v1",
            &[Keyless, Speaks(Dialect::LlamaCpp), Strict(StrictTools::Never), InlineOnly]),
        ("openai", Responses, OPENAI,
            &[LikeOpenAi, Pdfs]),
        ("openai-chat", Chat, OPENAI,
            &[LikeOpenAi, Pdfs]),
        ("openai-responses", Responses, OPENAI,
            &[LikeOpenAi, Pdfs]),
        ("openrouter", Chat, "https://openrouter.ai/api/v1",
            &[Pdfs, UsageUnasked]),
        ("together", Chat, "https://api.together.xyz/v1",
            &[Strict(StrictTools::Never)]),
        ("vllm", Chat, "http://localhost:8000/v1",
            &[Keyless, Speaks(Dialect::Vllm), Strict(StrictTools::Never), Alternates]),
        ("xai", Chat, "https://api.x.ai/v1",
            &[Required, MaxCompletionTokens]),
    ]
};

/// One cell of a row. Each sets the field of [`Preset`] that it is named after.
#[derive(Clone, Copy)]
enum Trait {
    LikeOpenAi,
    Keyless,
    KeyHeader(&'static str),
    KeyVariable(&'static str),
    Speaks(Dialect),
    NoNativeSchema,
    Shows,
    WithTools,
    Required,
    NoImages,
    Pdfs,
    Ids(CallIds),
    Strict(StrictTools),
    InlineOnly,
    MaxCompletionTokens,
    UsageUnasked,
    ReasoningBack,
    Alternates,
    CacheMarkers,
}

impl Preset {
    /// The built-in preset of this name, in any letter case. The [module](super) lists them.
    ///
    /// ```
    /// use formwork::providers::{Api, Preset};
    ///
    /// assert_eq!(Preset::named("anthropic")?.api, Api::Messages);
    /// # Ok::<(), formwork::model::ModelError>(())
    /// ```
    pub fn named(name: &str) -> Result<Self, ModelError> {
        let name = name.trim();
        let Some(&(name, api, base_url, traits)) =
            ROWS.iter().find(|row| row.0.eq_ignore_ascii_case(name))
        else {
            return Err(misconfigured(format!(
                "unknown vendor `{name}`: use one of {}",
                Self::known_names()
            )));
        };
        let vendor = name.split_once('-').map_or(name, |(vendor, _api)| vendor);
        let mut preset = Self::new(vendor, api, base_url);
        preset.needs_key = true;
        preset.capabilities.pdfs = false;
        preset.apply(traits);
        Ok(preset)
    }

    pub(super) fn known_names() -> String {
        ROWS.iter().map(|row| row.0).collect::<Vec<_>>().join(", ")
    }

    /// Whether this is OpenAI's preset pointed at some other server, which merely speaks the same API.
    pub(super) fn is_borrowed_by(&self, host: &str) -> bool {
        self.base_url == OPENAI && host != "api.openai.com" && !host.ends_with(".api.openai.com")
    }

    /// What may be assumed of a server that borrows this preset.
    pub(super) fn for_unknown_server(self) -> Self {
        let mut unknown = Self::new("compatible", self.api, "");
        unknown.capabilities.dialect = self.capabilities.dialect;
        // llama.cpp calls every response `completed`.
        unknown.quirks.hides_truncation = self.api == Api::Responses;
        Self {
            auth: self.auth,
            key_variables: self.key_variables,
            ..unknown
        }
    }

    fn apply(&mut self, traits: &[Trait]) {
        use Trait::*;
        for &cell in traits {
            match cell {
                LikeOpenAi => {
                    self.apply(&[Speaks(Dialect::OpenAi), Shows, WithTools, Required]);
                    self.apply(&[Ids(CallIds::Word), MaxCompletionTokens]);
                }
                Keyless => self.needs_key = false,
                KeyHeader(name) => self.auth = Auth::Header(name.into()),
                KeyVariable(name) => self.key_variables.push(name.into()),
                Speaks(dialect) => self.capabilities.dialect = dialect,
                NoNativeSchema => self.capabilities.native_schema = false,
                Shows => self.capabilities.shows_schema = true,
                WithTools => self.capabilities.native_schema_with_tools = true,
                Required => self.capabilities.required_tool_choice = true,
                NoImages => self.capabilities.images = false,
                Pdfs => self.capabilities.pdfs = true,
                Ids(rule) => self.quirks.call_ids = rule,
                Strict(tools) => self.quirks.strict_tools = tools,
                InlineOnly => self.quirks.inline_attachments_only = true,
                MaxCompletionTokens => self.quirks.max_completion_tokens = true,
                UsageUnasked => self.quirks.streams_usage_unasked = true,
                ReasoningBack => self.quirks.wants_reasoning_back = true,
                Alternates => self.quirks.roles_must_alternate = true,
                CacheMarkers => self.quirks.cache_markers = true,
            }
        }
    }
}
