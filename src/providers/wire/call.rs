//! A request, together with the model that it is for.

use serde_json::{Map, Value};

use super::adjustments::Adjustments;
use crate::model::{
    Attachment, Effort, ErrorKind, Format, Message, ModelError, Request, Source, ToolChoice,
    ToolSpec,
};
use crate::providers::{Api, Preset, Quirks, StrictTools, misconfigured};

/// A model as the adapters know it.
pub struct TargetModel {
    pub preset: Preset,
    pub model: String,
    /// The vendor and API, as in `openai/responses`. Only native data of this origin is sent back.
    pub(super) origin: String,
    pub body_fields: Map<String, Value>,
}

impl TargetModel {
    pub fn new(preset: Preset, model: String, host: &str, body_fields: Map<String, Value>) -> Self {
        // With a preset such as `azure`, each user has their own server, and one server cannot
        // read what another has encrypted.
        let vendor = if preset.base_url.is_empty() {
            host
        } else {
            &preset.vendor
        };
        let origin = format!("{vendor}/{}", preset.api.stored_name());
        Self {
            preset,
            model,
            origin,
            body_fields,
        }
    }

    /// The error for an input or a setting that this model cannot take.
    pub fn unsupported(&self, what: &str, why: &str) -> ModelError {
        let (vendor, model) = (&self.preset.vendor, &self.model);
        let message = format!("{vendor}:{model} cannot take {what}: {why}");
        ModelError::new(ErrorKind::Unsupported, message)
    }
}

/// One request to one model, and the form in which it is sent.
#[derive(Clone, Copy)]
pub struct ModelCall<'a> {
    pub target: &'a TargetModel,
    pub request: &'a Request,
    pub stream: bool,
    pub adjustments: Adjustments,
    /// The size of the context window to ask for, which only Ollama takes.
    pub context_size: Option<u64>,
}

impl<'a> ModelCall<'a> {
    /// Fails if the preset says that the model cannot take the request.
    pub fn new(
        target: &'a TargetModel,
        request: &'a Request,
        stream: bool,
    ) -> Result<Self, ModelError> {
        let call = Self {
            target,
            request,
            stream,
            adjustments: Adjustments::recall(&target.preset.capabilities.rejected),
            context_size: None,
        };
        call.check_sampling()?;
        for attachment in call.attachments() {
            call.check_attachment(attachment)?;
        }
        Ok(call)
    }

    /// Makes the model's later calls start with this call's adjustments.
    pub fn remember_adjustments(&self) {
        let memory = &self.target.preset.capabilities.rejected;
        self.adjustments.remember(memory);
    }

    /// The format that is sent. Messages cannot take a schema without enforcing it.
    pub fn format(&self) -> Option<&'a Format> {
        let format = self.request.response_format.as_ref()?;
        let is_lax = matches!(format, Format::Schema { schema, .. } if !schema.is_strict());
        if is_lax && self.target.preset.api == Api::Messages {
            return None;
        }
        Some(format)
    }

    pub(super) fn quirks(&self) -> &'a Quirks {
        &self.target.preset.quirks
    }

    pub(super) fn system(&self) -> Option<&'a str> {
        self.request
            .system
            .as_deref()
            .filter(|system| !system.trim().is_empty())
    }

    /// The tools in an API's own form, if there are any.
    pub(super) fn tools<T>(&self, convert: impl FnMut(&'a ToolSpec) -> T) -> Option<Vec<T>> {
        if self.request.tools.is_empty() {
            return None;
        }
        Some(self.request.tools.iter().map(convert).collect())
    }

    /// The stop sequences, if there are any.
    pub(super) fn stop(&self) -> Option<&'a [String]> {
        if self.request.stop.is_empty() {
            return None;
        }
        Some(&self.request.stop)
    }

    /// The effort that is sent. `Minimal` is the least that a model can do, which for some is
    /// `Low`.
    pub fn effort(&self) -> Option<Effort> {
        let lacks_minimal = self.quirks().no_minimal_effort || self.adjustments.no_minimal_effort;
        match self.request.reasoning_effort {
            Some(Effort::Minimal) if lacks_minimal => Some(Effort::Low),
            effort => effort,
        }
    }

    /// The effort as a number of tokens, for a model that takes no levels.
    pub(super) fn thinking_budget(&self) -> Option<u32> {
        /// Anthropic takes no less.
        const MIN_BUDGET: u32 = 1024;

        if !self.adjustments.thinking_budget {
            return None;
        }
        let budget = match self.request.reasoning_effort? {
            Effort::None => return None,
            Effort::Minimal => MIN_BUDGET,
            Effort::Low => 2048,
            Effort::Medium => 6144,
            Effort::High => 12_288,
        };
        // Thinking counts against the cap, and must leave room for the answer.
        match self.request.max_tokens {
            Some(cap) => Some(budget.min(cap / 4 * 3).max(MIN_BUDGET)),
            None => Some(budget),
        }
    }

    /// Whether the request tells the vendor that the model must call a tool.
    pub fn requires_tool(&self) -> bool {
        let mut messages = self.request.messages.iter();
        if self.quirks().forcing_forbids_ending
            && messages.any(|message| matches!(message, Message::Tool(_)))
        {
            return false;
        }
        !self.adjustments.never_force_tools
            && self.request.tool_choice == ToolChoice::Required
            && !self.request.tools.is_empty()
    }

    /// What to send as a tool's `strict`, if anything.
    pub(super) fn strict(&self, tool: &ToolSpec) -> Option<bool> {
        match self.quirks().strict_tools {
            StrictTools::All => Some(tool.parameters.is_strict()),
            StrictTools::Answer => Some(tool.parameters.is_strict() && tool.is_answer),
            StrictTools::Never => None,
        }
    }

    pub fn attachments(&self) -> impl Iterator<Item = &'a Attachment> + use<'a> {
        self.request.messages.iter().flat_map(Message::attachments)
    }

    fn check_sampling(&self) -> Result<(), ModelError> {
        let request = self.request;
        for (name, number) in [
            ("the temperature", request.temperature),
            ("`top_p`", request.top_p),
        ] {
            if number.is_some_and(|number| !number.is_finite()) {
                return Err(misconfigured(format!("{name} must be a finite number")));
            }
        }
        let api = self.target.preset.api;
        let setting = match api {
            Api::Responses | Api::Messages if request.seed.is_some() => "`seed`",
            Api::Responses if !request.stop.is_empty() => "`stop`",
            _ => return Ok(()),
        };
        let why = format!("the {api:?} API has no such setting");
        Err(self.target.unsupported(setting, &why))
    }

    fn check_attachment(&self, attachment: &Attachment) -> Result<(), ModelError> {
        let preset = &self.target.preset;
        let (is_image, is_pdf) = (attachment.is_image(), attachment.is_pdf());
        let is_url = matches!(attachment.source, Source::Url(_));
        let must_be_inline = preset.quirks.inline_attachments_only
            || preset.api == Api::Ollama
            || (is_pdf && preset.api == Api::Chat);

        let why = if !is_image && !is_pdf {
            "only images and PDFs can be attached"
        } else if is_image && !preset.capabilities.images {
            "it reads no images"
        } else if is_pdf && (!preset.capabilities.pdfs || preset.api == Api::Ollama) {
            "it reads no PDFs; send the text, or the pages as images"
        } else if is_url && must_be_inline {
            "it cannot fetch this from a URL; attach the bytes"
        } else {
            return Ok(());
        };
        let what = format!("an attachment of type `{}`", attachment.media_type);
        Err(self.target.unsupported(&what, why))
    }
}
