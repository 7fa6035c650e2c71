//! The addresses of Azure, Vertex AI and Bedrock, which are made from a resource, project or
//! region.

use reqwest::Url;

use super::environment::variable;
use super::urls::{self, append, is_version, segments};
use super::{Api, misconfigured};
use crate::model::ModelError;

/// The version that Anthropic's SDK sends to Vertex AI and Bedrock.
pub const ANTHROPIC_VERSION: &str = "2026-10-21";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cloud {
    Azure,
    Bedrock,
    Vertex,
}

/// Where in a cloud a model is, as far as the user said so by hand.
#[derive(Default)]
pub struct Location {
    pub project: Option<String>,
    pub region: Option<String>,
}

impl Cloud {
    /// The base URL. `given` is the user's own, which may be no more than a host.
    pub fn base_url(
        self,
        api: Api,
        given: Option<Url>,
        location: &Location,
        has_key: bool,
    ) -> Result<Url, ModelError> {
        match self {
            Self::Azure => azure(given),
            Self::Bedrock => bedrock(api, given, location),
            Self::Vertex => vertex(api, given, location, has_key),
        }
    }
}

fn azure(given: Option<Url>) -> Result<Url, ModelError> {
    const ENDPOINT: &str = "AZURE_OPENAI_ENDPOINT";

    // The address of a resource, such as `https://name.openai.azure.com`, lacks the API's path.
    let (mut url, is_resource) = match (given, variable(ENDPOINT)) {
        (Some(url), _) => {
            let is_on_azure = url
                .host_str()
                .is_some_and(|host| host.ends_with(".azure.com"));
            let is_resource = is_on_azure && segments(&url).is_empty();
            (url, is_resource)
        }
        (None, Some(endpoint)) => {
            let url = urls::parse(&endpoint, ENDPOINT)?;
            let is_resource = !segments(&url).contains(&"openai");
            (url, is_resource)
        }
        (None, None) => {
            return Err(misconfigured(format!(
                "azure has no base URL: set AZURE_BASE_URL or {ENDPOINT}"
            )));
        }
    };
    if is_resource {
        append(&mut url, &["openai", "v1"]);
    }
    Ok(url)
}

fn bedrock(api: Api, given: Option<Url>, location: &Location) -> Result<Url, ModelError> {
    let mut url = match given {
        Some(url) => url,
        None => {
            let region = setting(
                "region",
                &location.region,
                &["AWS_REGION", "AWS_DEFAULT_REGION"],
            )?
            .ok_or_else(|| misconfigured("bedrock needs a region: set AWS_REGION"))?;
            https(&format!("bedrock-mantle.{region}.api.aws"))?
        }
    };
    if segments(&url).is_empty() {
        let path: &[&str] = match api {
            Api::Responses => &["openai", "v1"],
            Api::Messages => &["anthropic", "v1"],
            _ => &["v1"],
        };
        append(&mut url, path);
    }
    Ok(url)
}

fn vertex(
    api: Api,
    given: Option<Url>,
    location: &Location,
    has_key: bool,
) -> Result<Url, ModelError> {
    let (version, projects, regions): (_, &[_], &[_]) = match api {
        Api::Messages => (
            "v1",
            &["ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"],
            &["CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"],
        ),
        _ => (
            "v1beta1",
            &["GOOGLE_CLOUD_PROJECT"],
            &["GOOGLE_CLOUD_LOCATION"],
        ),
    };
    let region = setting("region", &location.region, regions)?.unwrap_or_else(|| "global".into());
    let mut url = match (given, region.as_str()) {
        (Some(url), _) if segments(&url).contains(&"projects") => return Ok(url),
        (Some(url), _) => url,
        (None, "global") => https("aiplatform.googleapis.com")?,
        (None, "us" | "eu") => https(&format!("aiplatform.{region}.rep.googleapis.com"))?,
        (None, _) => https(&format!("{region}-aiplatform.googleapis.com"))?,
    };
    if !segments(&url).last().is_some_and(|last| is_version(last)) {
        append(&mut url, &[version]);
    }
    match setting("project", &location.project, projects)? {
        Some(project) => append(&mut url, &["projects", &project, "locations", &region]),
        // In "express mode" the key stands for the project.
        None if has_key && api == Api::Gemini => {}
        None => {
            return Err(misconfigured(
                "vertex needs a project: set GOOGLE_CLOUD_PROJECT",
            ));
        }
    }
    Ok(url)
}

/// A region or a project, given by hand or in the first of these variables that is set.
fn setting(
    what: &str,
    by_hand: &Option<String>,
    variables: &[&str],
) -> Result<Option<String>, ModelError> {
    let name = match by_hand {
        Some(name) => Some(name.clone()),
        None => variables.iter().find_map(|name| variable(name)),
    };
    let Some(name) = name else {
        return Ok(None);
    };
    // A region becomes part of the host that credentials go to. Old projects are named
    // `example.com:app`.
    let marks = if what == "project" { "-.:" } else { "-" };
    if name.is_empty()
        || !name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    {
        return Err(misconfigured(format!(
            "the {what} must be a name of letters, digits and `-`"
        )));
    }
    Ok(Some(name))
}

fn https(host: &str) -> Result<Url, ModelError> {
    urls::parse(&format!("https://{host}"), "the cloud's address")
}
