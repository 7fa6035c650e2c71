//! What differs between vendors, as data.

use std::fmt;

use super::cloud::{ANTHROPIC_VERSION, Cloud};
use super::{Api, Auth, Quirks};
use crate::model::Capabilities;

/// All that is known about a vendor. Take a built-in one with [`named`](Self::named), or describe
/// your own.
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
    /// Where it is served. Empty if each user has an address of their own, as in a cloud.
    pub base_url: String,
    /// The environment variable that replaces `base_url`.
    pub base_url_variable: String,
    /// The environment variables that may hold the key. The first that is set wins.
    pub key_variables: Vec<String>,
    /// The environment variables that may hold an access token, for when there is no key.
    pub token_variables: Vec<String>,
    /// Whether a missing key is a mistake.
    pub needs_key: bool,
    /// How the key is sent.
    pub auth: Auth,
    /// What its models can do.
    pub capabilities: Capabilities,
    /// How it departs from its API.
    pub quirks: Quirks,
    pub(super) cloud: Option<Cloud>,
}

impl Preset {
    /// A vendor of which nothing else is known. It is assumed to take a native schema, but neither
    /// to show it to the model nor to honour it beside tools, since both would fail silently.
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
            token_variables: Vec::new(),
            needs_key: false,
            auth: api.auth(),
            capabilities: Capabilities {
                native_schema: true,
                dialect: api.dialect(),
                ..Capabilities::default()
            },
            quirks: Quirks::default(),
            cloud: None,
        }
    }

    /// The value of the header `anthropic-version`, where one is sent.
    pub(super) fn anthropic_version(&self) -> Option<&'static str> {
        match (self.api, self.cloud) {
            // Later versions refuse a temperature on every model.
            (Api::Messages, None) => Some("2023-06-01"),
            (Api::Messages, Some(Cloud::Bedrock)) => Some(ANTHROPIC_VERSION),
            _ => None,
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
