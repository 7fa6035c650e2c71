//! Gemini's Batch API: the requests go inline, and so do the results.

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use reqwest::Url;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::api::{
    BatchApi, BatchStatus, Ending, Limits, Prepared, RequestOutcome, SearchResult, UnconfirmedBatch,
};
use super::body::{enclose, write_request};
use super::client::{Client, not_of_this_api};
use crate::model::ModelError;
use crate::providers::http::{ExpectedBody, Outgoing};

pub(super) struct Gemini(pub Client);

#[derive(Deserialize)]
struct Operation {
    /// `batches/ID`.
    name: String,
    #[serde(default)]
    metadata: Metadata,
    response: Option<Output>,
    #[serde(default)]
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    display_name: String,
    state: String,
    output: Option<Output>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Output {
    inlined_responses: Option<InlinedResponses>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct InlinedResponses {
    inlined_responses: Vec<InlinedResponse>,
}

#[derive(Deserialize)]
struct InlinedResponse {
    #[serde(default)]
    metadata: Value,
    response: Option<Box<RawValue>>,
    #[serde(default)]
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Page {
    operations: Vec<Operation>,
    next_page_token: String,
}

impl Gemini {
    /// The URL of a live call ends in `models/MODEL:generateContent`.
    fn url(&self, segments: &[&str]) -> Url {
        self.0.url(2, segments)
    }

    /// A batch that has ended holds all its replies, so the limit for one reply does not suit it.
    async fn get<T: serde::de::DeserializeOwned>(&self, url: &Url) -> Result<T, ModelError> {
        let outgoing = Outgoing {
            expected: ExpectedBody::ManyReplies,
            ..Outgoing::default()
        };
        self.0.json(url, outgoing).await
    }
}

#[async_trait]
impl BatchApi for Gemini {
    fn limits(&self) -> Limits {
        Limits {
            requests: usize::MAX,
            bytes: 20_000_000,
        }
    }

    fn write(&self, requests: &mut Vec<u8>, id: &str, body: &[u8]) {
        let comma = if requests.is_empty() { "" } else { "," };
        let head = format!(r#"{comma}{{"metadata":{{"key":"{id}"}},"request":"#);
        write_request(requests, &head, body, "}");
    }

    async fn prepare(&self, mark: &str, requests: Vec<u8>) -> Result<Prepared, ModelError> {
        let head = format!(
            r#"{{"batch":{{"displayName":"{mark}","inputConfig":{{"requests":{{"requests":["#
        );
        Ok(Prepared::Inline(enclose(&head, requests, "]}}}}")))
    }

    async fn create(&self, _mark: &str, prepared: Prepared) -> Result<String, ModelError> {
        let Prepared::Inline(body) = prepared else {
            return Err(not_of_this_api());
        };
        let model = &self.0.backend.target.model;
        let model = model.trim_prefix("models/");
        let url = self.url(&["models", &format!("{model}:batchGenerateContent")]);
        let operation: Operation = self.0.post(&url, body).await?;
        Ok(operation.id())
    }

    async fn find(&self, sought: &UnconfirmedBatch<'_>) -> Result<SearchResult, ModelError> {
        let mut token = String::new();
        loop {
            let mut url = self.url(&["batches"]);
            url.query_pairs_mut().append_pair("pageSize", "100");
            if !token.is_empty() {
                url.query_pairs_mut().append_pair("pageToken", &token);
            }
            let page: Page = self.get(&url).await?;
            let mut operations = page.operations.iter();
            if let Some(found) = operations.find(|one| one.metadata.display_name == sought.mark) {
                return Ok(SearchResult::Found(found.id()));
            }
            if page.next_page_token.is_empty() || page.next_page_token == token {
                return Ok(SearchResult::Absent);
            }
            token = page.next_page_token;
        }
    }

    async fn status(&self, id: &str) -> Result<BatchStatus, ModelError> {
        let operation: Operation = self.get(&self.url(&["batches", id])).await?;
        // The wire says `BATCH_STATE_FAILED`, and Google's guide `JOB_STATE_FAILED`.
        let state = operation.metadata.state.rsplit('_').next();
        let ending = match state.unwrap_or_default() {
            "SUCCEEDED" | "EXPIRED" => Ending::Ran,
            "CANCELLED" => Ending::Cancelled,
            "FAILED" => Ending::Failed(self.0.error_in(&with_http_status(operation.error).1)),
            _ => return Ok(BatchStatus::Running),
        };
        let outputs = [operation.metadata.output, operation.response]
            .into_iter()
            .flatten();
        let inlined = outputs.filter_map(|output| output.inlined_responses).next();
        if inlined.is_none() && state == Some("SUCCEEDED") {
            // The replies are paid for, and somewhere: sending them again would pay twice.
            return Err(not_of_this_api());
        }
        let responses = inlined.unwrap_or_default().inlined_responses;
        let results = stream::iter(responses).map(|response| Ok(response.read()));
        Ok(BatchStatus::Ended(ending, results.boxed()))
    }

    async fn cancel(&self, id: &str) -> Result<(), ModelError> {
        let url = self.url(&["batches", &format!("{id}:cancel")]);
        self.0.post::<IgnoredAny>(&url, b"{}".into()).await?;
        Ok(())
    }
}

impl Operation {
    fn id(&self) -> String {
        self.name.trim_start_matches("batches/").to_owned()
    }
}

impl InlinedResponse {
    fn read(self) -> Option<(String, RequestOutcome)> {
        let key = self.metadata["key"].as_str()?.to_owned();
        let outcome = match self.response {
            Some(response) => RequestOutcome::Reply(response.get().into()),
            None => {
                let (status, body) = with_http_status(self.error);
                RequestOutcome::Error {
                    status: Some(status),
                    body,
                }
            }
        };
        Some((key, outcome))
    }
}

/// An error in a batch has a gRPC code. This gives the status and the body of a live call's.
fn with_http_status(error: Value) -> (u16, String) {
    let code = error["code"]
        .as_u64()
        .and_then(|code| u16::try_from(code).ok());
    let status = match code.unwrap_or_default() {
        3 | 9 | 11 => 400,
        4 => 504,
        5 => 404,
        7 => 403,
        8 => 429,
        16 => 401,
        status @ 400..600 => status,
        _ => 500,
    };
    let error = json!({"code": status, "message": error["message"], "details": error["details"]});
    (status, json!({"error": error}).to_string())
}
