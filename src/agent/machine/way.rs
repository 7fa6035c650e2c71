//! The way in which one model is asked, and what to try next when its vendor rejects that.

use serde::{Deserialize, Serialize};

use crate::agent::settings::Settings;
use crate::agent::{ResponseFormat, Strategy};
use crate::model::Capabilities;
use crate::schema::Dialect;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::agent) struct Way {
    pub strategy: Strategy,
    /// The dialect that schemas are sent in.
    pub dialect: Dialect,
    /// Whether a native schema is kept back, to be sent in place of the tools if need be.
    pub has_native_in_reserve: bool,
    /// Whether another way may be tried. None may once this one has worked.
    pub may_fall_back: bool,
}

/// What a vendor's rejection holds for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum RejectionScope {
    /// The way of asking, with any schema.
    Format,
    /// Only the schemas of this request.
    Schema,
}

impl Way {
    /// The best way that the settings and the model allow.
    pub fn best(settings: &Settings, capabilities: &Capabilities, has_schema: bool) -> Self {
        // Sent both, such a model never calls the tools, and makes up what they would have said.
        let tools_bar_native = !settings.tools.is_empty() && !capabilities.native_schema_with_tools;
        let wants_native = match settings.response_format {
            ResponseFormat::Auto => capabilities.native_schema,
            ResponseFormat::Provider => true,
            ResponseFormat::Tool | ResponseFormat::Text => false,
        };
        let strategy = match settings.response_format {
            _ if !has_schema => Strategy::Plain,
            _ if wants_native && !tools_bar_native => Strategy::Provider,
            ResponseFormat::Auto if capabilities.tools => Strategy::Tool,
            ResponseFormat::Tool => Strategy::Tool,
            _ => Strategy::Text,
        };
        Self {
            strategy,
            dialect: capabilities.dialect,
            has_native_in_reserve: has_schema && wants_native && tools_bar_native,
            may_fall_back: settings.response_format == ResponseFormat::Auto,
        }
    }

    /// The way to try after this one was rejected. `sends_strict_tools` is about that request.
    pub(super) fn after(
        self,
        rejection: RejectionScope,
        capabilities: &Capabilities,
        sends_strict_tools: bool,
    ) -> Option<Self> {
        if !self.may_fall_back {
            return None;
        }
        let strategy = match self.strategy {
            Strategy::Provider if capabilities.tools => Strategy::Tool,
            Strategy::Provider | Strategy::Tool => Strategy::Text,
            // Only the tools' schemas are left to be the cause.
            last if rejection == RejectionScope::Schema && sends_strict_tools => last,
            _ => return None,
        };
        let dialect = match rejection {
            RejectionScope::Format => self.dialect,
            // Enforced as a tool, the schema would only be rejected again.
            RejectionScope::Schema => Dialect::Plain,
        };
        Some(Self {
            strategy,
            dialect,
            ..self
        })
    }
}
