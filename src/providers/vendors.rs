//! The built-in presets.

use super::cloud::Cloud;
use super::{
    Api, Auth, CallIds, Preset, ReasoningEcho, ReasoningSwitch, StrictTools, misconfigured,
};
use crate::model::ModelError;
use crate::schema::Dialect;

const OPENAI: &str = "https://api.openai.com/v1";

/// A name, an API, a base URL, and what sets the vendor apart from [`Preset::new`].
type VendorRow = (&'static str, Api, &'static str, &'static [Property]);

#[rustfmt::skip]
const ROWS: &[VendorRow] = {
    use Api::*;
    use ReasoningSwitch::*;
    use Property::*;
    &[
        ("anthropic", Messages, "https://api.anthropic.com/v1",
            &[LikeAnthropic]),
        ("azure", Chat, "",
            &[LikeOpenAi, OnAzure]),
        ("azure-responses", Responses, "",
            &[LikeOpenAi, OnAzure, Pdfs]),
        ("bedrock", Chat, "",
            &[OnBedrock, MaxCompletionTokens]),
        ("bedrock-anthropic", Messages, "",
            &[LikeAnthropic, OnBedrock]),
        ("bedrock-responses", Responses, "",
            &[OnBedrock]),
        ("cerebras", Chat, "https://api.cerebras.ai/v1",
            &[VersionPath("/v1"), Strict(StrictTools::Never), MaxCompletionTokens, UsageUnasked, NoMinimalEffort]),
        ("deepseek", Chat, "https://api.deepseek.com",
            &[NoNativeSchema, SchemaDialect(Dialect::Plain), UnenforcedTools, ReasoningBack, Switch(Thinking)]),
        ("fireworks", Chat, "https://api.fireworks.ai/inference/v1",
            &[VersionPath("/v1"), Strict(StrictTools::Never), NoMinimalEffort, Echo(ReasoningEcho::Field)]),
        ("gemini", Gemini, "https://generativelanguage.googleapis.com/v1beta",
            &[LikeGemini, KeyVariable("GOOGLE_API_KEY")]),
        ("groq", Chat, "https://api.groq.com/openai/v1",
            &[VersionPath("/openai/v1"), ForcesTools, MaxCompletionTokens, UsageUnasked, NoMinimalEffort]),
        ("llama.cpp", Chat, "http://localhost:8080/v1",
            &[Local(Dialect::LlamaCpp), ForcesFirstCall, AlternateRoles, Switch(ChatTemplate)]),
        ("lmstudio", Chat, "http://localhost:1234/v1",
            &[Local(Dialect::LlamaCpp), ForcesFirstCall, InlineOnly, AlternateRoles]),
        ("mistral", Chat, "https://api.mistral.ai/v1",
            &[ForcesTools, Ids(CallIds::NineAlphanumerics), UsageUnasked, AlternateRoles, RandomSeed,
              Echo(ReasoningEcho::ContentPart)]),
        ("ollama", Ollama, "http://localhost:11434",
            &[Local(Dialect::LlamaCpp), InlineOnly, Echo(ReasoningEcho::Field)]),
        ("openai", Responses, OPENAI,
            &[LikeOpenAi, Pdfs]),
        ("openai-chat", Chat, OPENAI,
            &[LikeOpenAi, Pdfs]),
        ("openai-responses", Responses, OPENAI,
            &[LikeOpenAi, Pdfs]),
        ("openrouter", Chat, "https://openrouter.ai/api/v1",
            &[Pdfs, UsageUnasked, Switch(NestedEffort)]),
        ("together", Chat, "https://api.together.xyz/v1",
            &[VersionPath("/v1"), UnenforcedTools, NoMinimalEffort, Switch(Enabled)]),
        ("vertex", Gemini, "",
            &[LikeGemini, OnVertex]),
        ("vertex-anthropic", Messages, "",
            &[LikeAnthropic, OnVertex, InlineOnly, TokenOnly]),
        ("vllm", Chat, "http://localhost:8000/v1",
            &[Local(Dialect::Vllm), AlternateRoles, Switch(ChatTemplate)]),
        ("xai", Chat, "https://api.x.ai/v1",
            &[ForcesTools, MaxCompletionTokens]),
    ]
};

/// One thing that sets a vendor apart. [`Preset::apply`] shows the fields that each one sets.
#[derive(Clone, Copy)]
enum Property {
    LikeOpenAi,
    LikeAnthropic,
    LikeGemini,
    Local(Dialect),
    OnAzure,
    OnBedrock,
    OnVertex,
    /// It takes an access token, and no API key.
    TokenOnly,
    /// It neither enforces a tool's schema nor refuses any part of one.
    UnenforcedTools,
    KeyVariable(&'static str),
    SchemaDialect(Dialect),
    NoNativeSchema,
    ShowsSchema,
    SchemaWithTools,
    /// It takes `tool_choice: "required"`.
    ForcesTools,
    /// The same, but only until a tool has given a result.
    ForcesFirstCall,
    Pdfs,
    Ids(CallIds),
    Strict(StrictTools),
    InlineOnly,
    MaxCompletionTokens,
    UsageUnasked,
    ReasoningBack,
    AlternateRoles,
    VersionPath(&'static str),
    NoMinimalEffort,
    RandomSeed,
    Echo(ReasoningEcho),
    Switch(ReasoningSwitch),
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
        let Some(&(name, api, base_url, properties)) =
            ROWS.iter().find(|row| row.0.eq_ignore_ascii_case(name))
        else {
            return Err(misconfigured(format!(
                "unknown vendor `{name}`: use one of {}",
                Self::known_names()
            )));
        };
        // `openai-chat` is the vendor `openai`.
        let vendor = name.split_once('-').map_or(name, |(vendor, _api)| vendor);
        let mut preset = Self::new(vendor, api, base_url);
        preset.needs_key = true;
        preset.capabilities.pdfs = false;
        preset.apply(properties);
        Ok(preset)
    }

    pub(super) fn known_names() -> String {
        ROWS.iter().map(|row| row.0).collect::<Vec<_>>().join(", ")
    }

    /// Whether this is OpenAI's preset pointed at some other server, which merely speaks the same
    /// API.
    pub(super) fn is_openai_at_other_host(&self, host: &str) -> bool {
        self.base_url == OPENAI && host != "api.openai.com" && !host.ends_with(".api.openai.com")
    }

    /// Resets the settings that hold for OpenAI alone. The rest stay, with the user's edits to
    /// them.
    pub(super) fn assume_unknown_server(&mut self) {
        if self.vendor == "openai" {
            self.vendor = "compatible".into();
        }
        self.base_url.clear();
        self.needs_key = false;
        self.capabilities.shows_schema = false;
        self.capabilities.native_schema_with_tools = false;
        self.capabilities.required_tool_choice = false;
        self.quirks.max_completion_tokens = false;
        if self.quirks.call_ids == CallIds::Word {
            self.quirks.call_ids = CallIds::Any;
        }
        // llama.cpp calls every response `completed`.
        self.quirks.hides_truncation |= self.api == Api::Responses;
    }

    fn apply(&mut self, properties: &[Property]) {
        use Property::*;
        for &property in properties {
            match property {
                LikeOpenAi => {
                    self.apply(&[
                        SchemaDialect(Dialect::OpenAi),
                        ShowsSchema,
                        SchemaWithTools,
                        ForcesTools,
                    ]);
                    self.apply(&[Ids(CallIds::Word), MaxCompletionTokens]);
                }
                LikeAnthropic => {
                    self.apply(&[
                        ShowsSchema,
                        SchemaWithTools,
                        Pdfs,
                        Ids(CallIds::Word),
                        Strict(StrictTools::Answer),
                    ]);
                    self.capabilities.enforces_tools = false;
                    self.quirks.cache_markers = true;
                }
                LikeGemini => self.apply(&[ShowsSchema, SchemaWithTools, ForcesTools, Pdfs]),
                Local(dialect) => {
                    self.apply(&[
                        SchemaDialect(dialect),
                        Strict(StrictTools::Never),
                        NoMinimalEffort,
                    ]);
                    self.needs_key = false;
                }
                OnAzure => {
                    self.apply(&[KeyVariable("AZURE_OPENAI_API_KEY")]);
                    self.cloud = Some(Cloud::Azure);
                    self.auth = Auth::Header("api-key".into());
                    self.token_variables.push("AZURE_OPENAI_AD_TOKEN".into());
                }
                OnBedrock => {
                    self.apply(&[KeyVariable("AWS_BEARER_TOKEN_BEDROCK"), InlineOnly]);
                    self.cloud = Some(Cloud::Bedrock);
                    self.auth = Auth::Bearer;
                }
                OnVertex => {
                    self.cloud = Some(Cloud::Vertex);
                    self.token_variables.push("VERTEX_ACCESS_TOKEN".into());
                }
                UnenforcedTools => {
                    self.apply(&[Strict(StrictTools::Never)]);
                    self.capabilities.enforces_tools = false;
                    self.capabilities.enforces_answer_tool = false;
                }
                TokenOnly => {
                    self.key_variables.clear();
                    self.auth = Auth::Bearer;
                }
                KeyVariable(name) => self.key_variables.push(name.into()),
                SchemaDialect(dialect) => self.capabilities.dialect = dialect,
                NoNativeSchema => self.capabilities.native_schema = false,
                ShowsSchema => self.capabilities.shows_schema = true,
                SchemaWithTools => self.capabilities.native_schema_with_tools = true,
                ForcesTools => self.capabilities.required_tool_choice = true,
                ForcesFirstCall => {
                    self.apply(&[ForcesTools]);
                    self.quirks.forcing_forbids_ending = true;
                }
                Pdfs => self.capabilities.pdfs = true,
                Ids(rule) => self.quirks.call_ids = rule,
                Strict(tools) => self.quirks.strict_tools = tools,
                InlineOnly => self.quirks.inline_attachments_only = true,
                MaxCompletionTokens => self.quirks.max_completion_tokens = true,
                UsageUnasked => self.quirks.streams_usage_unasked = true,
                ReasoningBack => self.quirks.wants_reasoning_back = true,
                AlternateRoles => self.quirks.roles_must_alternate = true,
                VersionPath(path) => self.quirks.version_path = path.into(),
                NoMinimalEffort => self.quirks.no_minimal_effort = true,
                RandomSeed => self.quirks.random_seed = true,
                Echo(place) => self.quirks.reasoning_echo = place,
                Switch(switch) => self.quirks.reasoning_switch = switch,
            }
        }
    }
}
