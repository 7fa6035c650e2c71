//! OpenAI's Batch API: a file of requests goes up, and two files of results come back.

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
use crate::providers::http::Outgoing;
use crate::providers::{Api, urls};

pub(super) struct OpenAi(pub Client);

#[derive(Deserialize)]
struct Created {
    id: String,
}

#[derive(Deserialize)]
struct Batch {
    id: String,
    status: String,
    input_file_id: Option<String>,
    output_file_id: Option<String>,
    error_file_id: Option<String>,
    #[serde(default)]
    errors: Value,
    #[serde(default)]
    metadata: Value,
}

#[derive(Deserialize)]
struct Page {
    data: Vec<Batch>,
    #[serde(default)]
    has_more: bool,
}

impl OpenAi {
    fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.0.backend.endpoint.base.clone();
        urls::append(&mut url, segments);
        url
    }

    fn endpoint(&self) -> &'static str {
        match self.0.backend.target.preset.api {
            Api::Responses => "/v1/responses",
            _ => "/v1/chat/completions",
        }
    }

    fn failure(&self, batch: &Batch) -> Ending {
        let error = &batch.errors["data"][0];
        let failure = self.0.error_in(&json!({"error": error}).to_string());
        if error["code"] == "token_limit_exceeded" {
            Ending::QueueFull(failure)
        } else {
            Ending::Failed(failure)
        }
    }
}

#[async_trait]
impl BatchApi for OpenAi {
    fn limits(&self) -> Limits {
        Limits {
            requests: 50_000,
            bytes: 200_000_000,
        }
    }

    fn write(&self, requests: &mut Vec<u8>, id: &str, body: &[u8]) {
        let url = self.endpoint();
        let head = format!(r#"{{"custom_id":"{id}","method":"POST","url":"{url}","body":"#);
        write_request(requests, &head, body, "}\n");
    }

    async fn prepare(&self, mark: &str, requests: Vec<u8>) -> Result<Prepared, ModelError> {
        // No request holds a line break, so none can pass for the boundary.
        let head = format!(
            "--formwork\r\nContent-Disposition: form-data; name=\"purpose\"\r\n\r\nbatch\r\n\
             --formwork\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{mark}.jsonl\"\r\n\
             Content-Type: application/jsonl\r\n\r\n"
        );
        let outgoing = Outgoing {
            body: Some(enclose(&head, requests, "\r\n--formwork--\r\n").into()),
            content_type: Some("multipart/form-data; boundary=formwork"),
            ..Outgoing::default()
        };
        let file: Created = self.0.json(&self.url(&["files"]), outgoing).await?;
        Ok(Prepared::Uploaded { file_id: file.id })
    }

    async fn create(&self, mark: &str, prepared: Prepared) -> Result<String, ModelError> {
        let Prepared::Uploaded { file_id } = prepared else {
            return Err(not_of_this_api());
        };
        let body = json!({
            "input_file_id": file_id,
            "endpoint": self.endpoint(),
            "completion_window": "24h",
            "metadata": {"formwork": mark},
        });
        let url = self.url(&["batches"]);
        let batch: Created = self.0.post(&url, body.to_string().into()).await?;
        Ok(batch.id)
    }

    async fn find(&self, sought: &UnconfirmedBatch<'_>) -> Result<SearchResult, ModelError> {
        let mut after: Option<String> = None;
        loop {
            let mut url = self.url(&["batches"]);
            url.query_pairs_mut()
                .append_pair("limit", "100")
                .extend_pairs(after.iter().map(|id| ("after", id)));
            let page: Page = self.0.get(&url).await?;
            for batch in &page.data {
                // Compatible servers may drop the metadata.
                let has_the_file =
                    sought.file_id.is_some() && batch.input_file_id.as_deref() == sought.file_id;
                let is_ours = has_the_file || batch.metadata["formwork"] == sought.mark;
                if is_ours && !sought.others.contains(&batch.id) {
                    return Ok(SearchResult::Found(batch.id.clone()));
                }
            }
            let last = page.data.last().map(|batch| batch.id.clone());
            if !page.has_more || last.is_none() || last == after {
                return Ok(SearchResult::Absent);
            }
            after = last;
        }
    }

    async fn status(&self, id: &str) -> Result<BatchStatus, ModelError> {
        let batch: Batch = self.0.get(&self.url(&["batches", id])).await?;
        let ending = match batch.status.to_ascii_lowercase().as_str() {
            "completed" | "expired" => Ending::Ran,
            "cancelled" => Ending::Cancelled,
            "failed" => self.failure(&batch),
            _ => return Ok(BatchStatus::Running),
        };
        let mut files = Vec::new();
        for file_id in [batch.output_file_id, batch.error_file_id]
            .into_iter()
            .flatten()
        {
            if !file_id.is_empty() {
                let url = self.url(&["files", &file_id, "content"]);
                files.push(self.0.results(url, read_result_line));
            }
        }
        Ok(BatchStatus::Ended(
            ending,
            stream::iter(files).flatten().boxed(),
        ))
    }

    async fn cancel(&self, id: &str) -> Result<(), ModelError> {
        let url = self.url(&["batches", id, "cancel"]);
        self.0.post::<IgnoredAny>(&url, b"{}".into()).await?;
        Ok(())
    }
}

#[derive(Deserialize)]
struct ResultLine<'a> {
    custom_id: String,
    #[serde(borrow)]
    response: Option<Response<'a>>,
    #[serde(default)]
    error: Value,
}

#[derive(Default, Deserialize)]
struct Response<'a> {
    status_code: Option<u16>,
    #[serde(borrow)]
    body: Option<&'a RawValue>,
}

/// The id and the outcome in a line of a file of results.
pub(crate) fn read_result_line(line: &str) -> Option<(String, RequestOutcome)> {
    let ResultLine {
        custom_id,
        response,
        error,
    } = serde_json::from_str(line).ok()?;
    let Response { status_code, body } = response.unwrap_or_default();
    let status = status_code.filter(|status| !(200..300).contains(status));
    let outcome = match (body, error["code"].as_str()) {
        (Some(body), _) if status.is_none() && error.is_null() => {
            RequestOutcome::Reply(body.get().into())
        }
        (_, Some("batch_expired")) => {
            RequestOutcome::Lost("the batch expired before it ran".into())
        }
        (_, Some("batch_cancelled")) => {
            RequestOutcome::Lost("the batch was cancelled before it ran".into())
        }
        (Some(body), _) if error.is_null() => RequestOutcome::Error {
            status,
            body: body.get().into(),
        },
        // vLLM gives a string, or a whole error response.
        _ => RequestOutcome::Error {
            status,
            body: json!({"error": error.get("error").unwrap_or(&error)}).to_string(),
        },
    };
    Some((custom_id, outcome))
}
