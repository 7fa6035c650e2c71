//! The model that a recording's lines belong to.

use serde::{Deserialize, Serialize};

use crate::model::{Capabilities, ChatModel, Request};

/// All that replaying needs to know of a model to make the same requests again.
#[derive(Serialize, Deserialize)]
pub(super) struct ModelIdentity {
    pub vendor: String,
    pub name: String,
    /// The Rust type of a model that has no name, which is all that tells it from others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    pub capabilities: Capabilities,
}

impl ModelIdentity {
    pub fn of<M: ChatModel>(model: &M) -> Self {
        let is_unnamed = model.name() == "unnamed";
        Self {
            vendor: model.vendor().into(),
            name: model.name().into(),
            type_name: is_unnamed.then(|| std::any::type_name::<M>().into()),
            capabilities: model.capabilities(),
        }
    }

    /// What version 1 stored its exchanges under.
    pub fn version_1_label(&self) -> String {
        format!("{}:{}", self.vendor, self.name)
    }

    /// What the exchange for this request is stored under, and then the same for each model of a
    /// failover that would be asked after it.
    pub fn labels(&self, request: &Request) -> Vec<String> {
        let sides = &self.capabilities.sides;
        if sides.is_empty() {
            return vec![self.label(&self.vendor, &self.name, &self.capabilities)];
        }
        let mut labels = Vec::new();
        for side in sides.iter() {
            labels.push(self.label(&side.vendor, &side.name, &side.capabilities));
        }
        match request.side {
            Some(side) if side < labels.len() => labels.split_off(side),
            // The failover is left to choose, and does not say who answered.
            _ => vec![labels.join(" or ")],
        }
    }

    fn label(&self, vendor: &str, name: &str, capabilities: &Capabilities) -> String {
        match (&capabilities.variant, &self.type_name) {
            (Some(variant), _) => format!("{vendor}:{name} ({variant})"),
            (None, Some(type_name)) => format!("{vendor}:{name} ({type_name})"),
            (None, None) => format!("{vendor}:{name}"),
        }
    }
}
