//! How the answer is asked for, and what to try next when a vendor rejects that.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::builder::Settings;
use super::{Tool, wording};
use crate::model::{Capabilities, ErrorKind, Format, Request, ToolChoice, ToolSpec};
use crate::schema::{Allowance, Compiled, Dialect, Sent};

/// How the model is asked for the answer. Whichever it is, the answer is checked locally in full.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ResponseFormat {
    /// `Provider` where the model's capabilities allow it, else `Tool`, else `Text`.
    ///
    /// If the vendor rejects one, the next is tried at no cost in attempts, and the model remembers.
    #[default]
    Auto,
    /// The vendor's native schema field.
    Provider,
    /// A tool whose arguments are the answer.
    Tool,
    /// The schema in the system prompt.
    Text,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Strategy {
    Provider,
    Tool,
    Text,
    /// No format at all: the answer is the model's text.
    Plain,
}

/// The way in which one run asks.
pub(super) struct Plan {
    pub strategy: Strategy,
    pub name: Arc<str>,
    pub schema: Option<Arc<Compiled>>,
    /// The form that the model is given the answer's schema in.
    pub sent: Sent,
    capabilities: Capabilities,
    may_fall_back: bool,
    /// The rejections that this run has met. They are believed once another way has worked.
    rejections: Vec<u64>,
}

impl Plan {
    pub fn new(
        settings: &Settings,
        schema: Option<Arc<Compiled>>,
        name: Arc<str>,
        has_tools: bool,
    ) -> Self {
        let capabilities = settings.model.capabilities();
        let is_native =
            capabilities.native_schema && (!has_tools || capabilities.native_schema_with_tools);
        let strategy = match settings.response_format {
            _ if schema.is_none() => Strategy::Plain,
            ResponseFormat::Provider => Strategy::Provider,
            ResponseFormat::Tool => Strategy::Tool,
            ResponseFormat::Auto if is_native => Strategy::Provider,
            ResponseFormat::Auto if capabilities.tools => Strategy::Tool,
            ResponseFormat::Auto | ResponseFormat::Text => Strategy::Text,
        };
        let may_fall_back = settings.response_format == ResponseFormat::Auto;
        Self {
            strategy,
            name,
            schema,
            sent: Sent::Natural,
            capabilities,
            may_fall_back,
            rejections: Vec::new(),
        }
    }

    pub fn allows_tools(&self) -> bool {
        self.capabilities.tools
    }

    /// Writes the system prompt, tools and format, in the first way that is not known to be rejected.
    pub fn prepare<D>(&mut self, request: &mut Request, settings: &Settings, tools: &[Tool<D>]) {
        loop {
            self.write(request, settings, tools);
            let is_known = |&kind: &ErrorKind| {
                self.capabilities
                    .rejected
                    .contains(|| self.key(kind, request))
            };
            let known = [ErrorKind::FormatRejected, ErrorKind::SchemaRejected]
                .into_iter()
                .find(is_known);
            if !known.is_some_and(|kind| self.step_down(kind)) {
                return;
            }
        }
    }

    /// Moves on to the next way of asking, if this error calls for one and there is one.
    pub fn fall_back(&mut self, kind: ErrorKind, request: &Request) -> bool {
        let is_rejection = matches!(kind, ErrorKind::FormatRejected | ErrorKind::SchemaRejected);
        self.rejections
            .extend(is_rejection.then(|| self.key(kind, request)));
        is_rejection && self.step_down(kind)
    }

    /// The vendor has taken the request, so the model may remember what it rejected before.
    pub fn worked(&mut self) {
        self.may_fall_back = false;
        self.rejections
            .drain(..)
            .for_each(|key| self.capabilities.rejected.insert(key));
    }

    fn step_down(&mut self, why: ErrorKind) -> bool {
        self.strategy = match self.strategy {
            Strategy::Provider if self.may_fall_back && self.capabilities.tools => Strategy::Tool,
            Strategy::Provider | Strategy::Tool if self.may_fall_back => Strategy::Text,
            _ => return false,
        };
        if why == ErrorKind::SchemaRejected {
            // Enforced as a tool, it would only be rejected again.
            self.capabilities.dialect = Dialect::Plain;
        }
        true
    }

    /// What a rejection of this kind holds for: the way of asking, or only these very schemas.
    fn key(&self, kind: ErrorKind, request: &Request) -> u64 {
        let mut hasher = DefaultHasher::new();
        (kind, self.strategy, request.tools.is_empty()).hash(&mut hasher);
        if kind == ErrorKind::SchemaRejected {
            request
                .tools
                .iter()
                .for_each(|tool| tool.parameters.text().hash(&mut hasher));
            if let Some(Format::Schema { schema, .. }) = &request.response_format {
                schema.text().hash(&mut hasher);
            }
        }
        hasher.finish()
    }

    fn write<D>(&mut self, request: &mut Request, settings: &Settings, tools: &[Tool<D>]) {
        let (capabilities, mut allowance) = (&self.capabilities, Allowance::default());
        // The answer has the first claim on what the vendor will enforce.
        let enforced = self
            .schema
            .as_deref()
            .filter(|_| self.strategy != Strategy::Text);
        let wire = enforced.map(|schema| schema.lowered(capabilities.dialect, &mut allowance));
        self.sent = wire.map_or(Sent::Natural, |wire| Sent::Lowered(wire.dialect()));
        let spec = |tool: &Tool<D>| {
            let parameters = tool
                .parameters
                .lowered(capabilities.dialect, &mut allowance)
                .clone();
            ToolSpec::new(tool.name.clone(), tool.description.clone(), parameters)
        };
        request.tools = tools.iter().map(spec).collect();
        (request.tool_choice, request.response_format) = (ToolChoice::Auto, None);
        let shown = match (self.strategy, wire) {
            (Strategy::Provider, Some(wire)) => {
                request.response_format = Some(Format::Schema {
                    name: self.name.clone(),
                    schema: wire.clone(),
                });
                (!capabilities.shows_schema || !wire.is_strict()).then(|| wire.prompt())
            }
            (Strategy::Tool, Some(wire)) => {
                request.tools.push(ToolSpec {
                    is_answer: true,
                    ..ToolSpec::new(self.name.clone(), wording::ANSWER_TOOL, wire.clone())
                });
                request.tool_choice = if capabilities.required_tool_choice {
                    ToolChoice::Required
                } else {
                    ToolChoice::Auto
                };
                None
            }
            _ => self.schema.as_deref().map(Compiled::prompt),
        };
        request.system = wording::system(settings.instructions.as_deref(), shown);
    }

    /// Whether a call of this tool is an answer.
    pub fn is_answer(&self, tool: &str) -> bool {
        self.strategy == Strategy::Tool && *self.name == *tool
    }
}
