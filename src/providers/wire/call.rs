//! A request, together with the model that it is for.

use serde_json::{Map, Value};

use super::body::Body;
use crate::model::{
    Attachment, ErrorKind, Format, Message, ModelError, Request, Source, ToolChoice, ToolSpec,
};
use crate::providers::{Api, Preset, Quirks, StrictTools, misconfigured};

/// A model as the adapters know it.
pub struct Target {
    pub preset: Preset,
    pub model: String,
    /// What marks the native data that this vendor wrote, and may be sent back.
    pub(super) origin: String,
    body_fields: Map<String, Value>,
}

impl Target {
    pub fn new(preset: Preset, model: String, host: &str, body_fields: Map<String, Value>) -> Self {
        // Where a preset has no address, two addresses are two vendors.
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
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub target: &'a Target,
    pub request: &'a Request,
    pub stream: bool,
    /// False once the vendor has rejected being made to call a tool.
    pub may_force: bool,
}

impl<'a> Call<'a> {
    /// The request's JSON, unless it asks for what the model cannot take.
    pub fn body(&self) -> Result<Vec<u8>, ModelError> {
        if self
            .request
            .temperature
            .is_some_and(|temperature| !temperature.is_finite())
        {
            return Err(misconfigured("the temperature must be a finite number"));
        }
        self.attachments()
            .try_for_each(|attachment| self.check(attachment))?;
        Body::write(self.size(), &self.target.body_fields, |body| {
            self.target.preset.api.write(self, body)
        })
        .map_err(|cause| misconfigured("the request cannot be written as JSON").with_source(cause))
    }

    /// The format that is sent. Messages cannot take a schema without enforcing it.
    pub fn format(&self) -> Option<&'a Format> {
        self.request
            .response_format
            .as_ref()
            .filter(|format| match format {
                Format::Schema { schema, .. } => {
                    schema.is_strict() || self.target.preset.api != Api::Messages
                }
                Format::Raw(_) => true,
            })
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
    pub(super) fn tools<T>(&self, spell: impl FnMut(&'a ToolSpec) -> T) -> Option<Vec<T>> {
        (!self.request.tools.is_empty()).then(|| self.request.tools.iter().map(spell).collect())
    }

    pub fn requires_tool(&self) -> bool {
        self.may_force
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

    fn attachments(&self) -> impl Iterator<Item = &'a Attachment> {
        self.request
            .messages
            .iter()
            .flat_map(|message| match message {
                Message::User { attachments, .. } => attachments.as_slice(),
                Message::Assistant(_) | Message::Tool(_) => &[],
            })
    }

    fn check(&self, attachment: &Attachment) -> Result<(), ModelError> {
        let Preset {
            vendor,
            api,
            capabilities,
            quirks,
            ..
        } = &self.target.preset;
        let (is_image, is_pdf) = (attachment.is_image(), attachment.is_pdf());
        let fetches = !(quirks.inline_attachments_only || (is_pdf && *api == Api::Chat));
        let trouble = match attachment.source {
            _ if !is_image && !is_pdf => "only images and PDFs can be attached",
            _ if is_image && !capabilities.images => "it reads no images",
            _ if is_pdf && !capabilities.pdfs => {
                "it reads no PDFs; send the text, or the pages as images"
            }
            Source::Url(_) if !fetches => "it cannot fetch this from a URL; attach the bytes",
            _ => return Ok(()),
        };
        let (model, media_type) = (&self.target.model, &attachment.media_type);
        let message =
            format!("{vendor}:{model} cannot take an attachment of type `{media_type}`: {trouble}");
        Err(ModelError::new(ErrorKind::Unsupported, message))
    }

    /// Roughly how long the body will be, so that a large one is not moved as it grows.
    fn size(&self) -> usize {
        let texts = self
            .request
            .messages
            .iter()
            .map(Message::text)
            .chain(self.system());
        let inline = self
            .attachments()
            .map(|attachment| match &attachment.source {
                Source::Base64(data) => data.len(),
                Source::Url(url) => url.len(),
            });
        texts
            .map(|text| text.len() + text.len() / 8)
            .chain(inline)
            .map(|size| size + 128)
            .sum::<usize>()
            + 2048
    }
}
