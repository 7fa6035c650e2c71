//! The HTTP calls that the batch APIs have in common.

use std::sync::Arc;

use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use reqwest::Url;
use serde::de::DeserializeOwned;

use super::api::{RequestOutcome, Results};
use crate::model::{ErrorKind, ModelError, Request};
use crate::providers::backend::Backend;
use crate::providers::failure::{self, ErrorReport};
use crate::providers::http::{Events, ExpectedBody, Incoming, Outgoing, RetryHints, Secrets};
use crate::providers::urls;
use crate::providers::wire::ModelCall;

#[derive(Clone)]
pub(super) struct Client {
    pub backend: Arc<Backend>,
}

impl Client {
    pub fn new(backend: Arc<Backend>) -> Self {
        Self { backend }
    }

    /// The URL of a live call, with so many segments taken off its end, and these added.
    pub fn url(&self, dropped: usize, segments: &[&str]) -> Url {
        let mut url = self.backend.url(false).clone();
        if let Ok(mut path) = url.path_segments_mut() {
            for _ in 0..dropped {
                path.pop();
            }
        }
        urls::append(&mut url, segments);
        url
    }

    pub async fn get<T: DeserializeOwned>(&self, url: &Url) -> Result<T, ModelError> {
        self.json(url, Outgoing::default()).await
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        url: &Url,
        body: Vec<u8>,
    ) -> Result<T, ModelError> {
        self.json(url, Outgoing::post(body)).await
    }

    pub async fn json<T: DeserializeOwned>(
        &self,
        url: &Url,
        outgoing: Outgoing,
    ) -> Result<T, ModelError> {
        match self.send(url, outgoing).await? {
            // serde's own message would quote the response.
            Incoming::Whole(body) => serde_json::from_slice(&body).map_err(|_| not_of_this_api()),
            _ => Err(not_of_this_api()),
        }
    }

    /// The lines of a file of results. Nothing is fetched until they are asked for.
    pub fn results(&self, url: Url, read: fn(&str) -> Option<(String, RequestOutcome)>) -> Results {
        let client = self.clone();
        let opened = async move {
            let outgoing = Outgoing {
                expected: ExpectedBody::Lines,
                ..Outgoing::default()
            };
            match client.send(&url, outgoing).await? {
                Incoming::Events(lines) => Ok(stream::try_unfold(lines, next_line)),
                _ => Err(not_of_this_api()),
            }
        };
        let lines = opened.try_flatten_stream();
        lines.map_ok(move |line| read(&line)).boxed()
    }

    /// The error that a vendor gives for a whole batch.
    pub fn error_in(&self, json: &str) -> ModelError {
        let secrets = self.backend.endpoint.secrets(None);
        self.error_of(
            &ErrorReport::of_error_event(json),
            RetryHints::default(),
            &secrets,
        )
    }

    async fn send(&self, url: &Url, outgoing: Outgoing) -> Result<Incoming, ModelError> {
        let endpoint = &self.backend.endpoint;
        let response = endpoint.send(url, &outgoing).await?;
        let Incoming::Refused {
            status,
            hints,
            text,
        } = response.incoming
        else {
            return Ok(response.incoming);
        };
        let secrets = endpoint.secrets(response.credential.as_ref());
        Err(self.error_of(&ErrorReport::of_status(status, &text), hints, &secrets))
    }

    fn error_of(&self, report: &ErrorReport, hints: RetryHints, secrets: &Secrets) -> ModelError {
        match ModelCall::new(&self.backend.target, &Request::default(), false) {
            Ok(call) => failure::diagnose(report, &call, hints, secrets).error,
            Err(error) => error,
        }
    }
}

async fn next_line(mut lines: Box<Events>) -> Result<Option<(String, Box<Events>)>, ModelError> {
    Ok(lines.next().await?.map(|line| (line.data, lines)))
}

pub(super) fn not_of_this_api() -> ModelError {
    let message = "the response is not from the batch API: check that the server has one";
    ModelError::new(ErrorKind::BadResponse, message)
}
