//! Anthropic's Message Batches: the requests go inline, and one file of results comes back.

use std::collections::HashMap;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use reqwest::Url;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::api::{
    BatchApi, BatchStatus, Ending, Limits, Prepared, RequestOutcome, Results, SearchResult,
    UnconfirmedBatch,
};
use super::body::{enclose, write_request};
use super::client::{Client, not_of_this_api};
use crate::model::ModelError;

pub(super) struct Anthropic(pub Client);

#[derive(Deserialize)]
struct Batch {
    id: String,
    processing_status: String,
    #[serde(default)]
    request_counts: HashMap<String, usize>,
    cancel_initiated_at: Option<IgnoredAny>,
    archived_at: Option<IgnoredAny>,
    results_url: Option<String>,
}

#[derive(Deserialize)]
struct Page {
    data: Vec<Batch>,
    #[serde(default)]
    has_more: bool,
}

impl Batch {
    fn has_ended(&self) -> bool {
        self.processing_status == "ended"
    }

    /// A batch has no label, so until its results are there, only its size can tell it from others.
    fn may_be(&self, sought: &UnconfirmedBatch<'_>) -> bool {
        let size = self
            .request_counts
            .values()
            .copied()
            .fold(0, usize::saturating_add);
        // The counts of one that has ended are not relied on, since its results tell for sure.
        (size == sought.requests || (self.has_ended() && size < sought.requests))
            && self.archived_at.is_none()
            && !sought.others.contains(&self.id)
    }
}

impl Anthropic {
    fn results(&self, batch: &Batch) -> Results {
        // A gateway may pass on a `results_url` at another server, which must not be sent the key.
        let own = self.0.url(0, &["batches", &batch.id, "results"]);
        let named = batch
            .results_url
            .as_deref()
            .and_then(|url| Url::parse(url).ok());
        let url = named
            .filter(|url| url.origin() == own.origin())
            .unwrap_or(own);
        self.0.results(url, read_result_line)
    }

    async fn has_mark(&self, batch: &Batch, mark: &str) -> Result<bool, ModelError> {
        let mut results = self.results(batch);
        loop {
            match results.try_next().await {
                Ok(Some(Some((id, _)))) => return Ok(id.starts_with(mark)),
                Ok(Some(None)) => {}
                Ok(None) => return Ok(false),
                Err(error) if error.status() == Some(404) => return Ok(false),
                Err(error) => return Err(error),
            }
        }
    }
}

#[async_trait]
impl BatchApi for Anthropic {
    fn limits(&self) -> Limits {
        Limits {
            requests: 100_000,
            bytes: 256_000_000,
        }
    }

    fn write(&self, requests: &mut Vec<u8>, id: &str, body: &[u8]) {
        let comma = if requests.is_empty() { "" } else { "," };
        let head = format!(r#"{comma}{{"custom_id":"{id}","params":"#);
        write_request(requests, &head, body, "}");
    }

    async fn prepare(&self, _mark: &str, requests: Vec<u8>) -> Result<Prepared, ModelError> {
        Ok(Prepared::Inline(enclose(
            r#"{"requests":["#,
            requests,
            "]}",
        )))
    }

    async fn create(&self, _mark: &str, prepared: Prepared) -> Result<String, ModelError> {
        let Prepared::Inline(body) = prepared else {
            return Err(not_of_this_api());
        };
        let batch: Batch = self.0.post(&self.0.url(0, &["batches"]), body).await?;
        Ok(batch.id)
    }

    async fn find(&self, sought: &UnconfirmedBatch<'_>) -> Result<SearchResult, ModelError> {
        let mut search = SearchResult::Absent;
        let mut after: Option<String> = None;
        loop {
            let mut url = self.0.url(0, &["batches"]);
            url.query_pairs_mut()
                .append_pair("limit", "100")
                .extend_pairs(after.iter().map(|id| ("after_id", id)));
            let page: Page = self.0.get(&url).await?;
            for batch in page.data.iter().filter(|batch| batch.may_be(sought)) {
                if !batch.has_ended() {
                    search = SearchResult::Undecided;
                } else if self.has_mark(batch, sought.mark).await? {
                    return Ok(SearchResult::Found(batch.id.clone()));
                }
            }
            let last = page.data.last().map(|batch| batch.id.clone());
            if !page.has_more || last.is_none() || last == after {
                return Ok(search);
            }
            after = last;
        }
    }

    async fn status(&self, id: &str) -> Result<BatchStatus, ModelError> {
        let batch: Batch = self.0.get(&self.0.url(0, &["batches", id])).await?;
        if !batch.has_ended() {
            return Ok(BatchStatus::Running);
        }
        let ending = match batch.cancel_initiated_at {
            Some(_) => Ending::Cancelled,
            None => Ending::Ran,
        };
        Ok(BatchStatus::Ended(ending, self.results(&batch)))
    }

    async fn cancel(&self, id: &str) -> Result<(), ModelError> {
        let url = self.0.url(0, &["batches", id, "cancel"]);
        self.0.post::<IgnoredAny>(&url, b"{}".into()).await?;
        Ok(())
    }
}

#[derive(Deserialize)]
struct ResultLine<'a> {
    custom_id: String,
    #[serde(borrow)]
    result: RequestResult<'a>,
}

#[derive(Deserialize)]
struct RequestResult<'a> {
    #[serde(rename = "type")]
    kind: String,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    #[serde(default)]
    error: Value,
}

fn read_result_line(line: &str) -> Option<(String, RequestOutcome)> {
    let ResultLine { custom_id, result } = serde_json::from_str(line).ok()?;
    let outcome = match result.kind.as_str() {
        "succeeded" => RequestOutcome::Reply(result.message?.get().into()),
        "expired" => RequestOutcome::Lost("the batch expired before it ran".into()),
        "canceled" => RequestOutcome::Lost("the batch was cancelled before it ran".into()),
        _ => RequestOutcome::Error {
            status: (result.error["error"]["type"] == "invalid_request_error").then_some(400),
            body: result.error.to_string(),
        },
    };
    Some((custom_id, outcome))
}
