//! The HTTP calls that the batch APIs have in common.

use std::sync::Arc;

use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use reqwest::Url;
use serde::de::DeserializeOwned;

use super::{Outcome, Results};
use crate::model::{ErrorKind, ModelError, Request};
use crate::providers::backend::Backend;
use crate::providers::failure::Report;
use crate::providers::http::{Events, Hints, Incoming, Outgoing, Reading, Received, Secrets};
use crate::providers::routes;
use crate::providers::wire::Call;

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
        routes::append(&mut url, segments);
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
        let outgoing = Outgoing {
            body: Some(body.into()),
            ..Outgoing::default()
        };
        self.json(url, outgoing).await
    }

    pub async fn json<T: DeserializeOwned>(
        &self,
        url: &Url,
        outgoing: Outgoing,
    ) -> Result<T, ModelError> {
        match self.send(url, outgoing).await? {
            // serde's own message would quote the response.
            Incoming::Whole(text) => serde_json::from_str(&text).map_err(|_| not_of_this_api()),
            _ => Err(not_of_this_api()),
        }
    }

    /// The lines of a file of results. Nothing is fetched until they are asked for.
    pub fn results(&self, url: Url, read: fn(&str) -> Option<(String, Outcome)>) -> Results {
        let client = self.clone();
        let opened = async move {
            let outgoing = Outgoing {
                reading: Reading::Lines,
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
        self.error_of(&Report::of_error_event(json), Hints::default(), &secrets)
    }

    async fn send(&self, url: &Url, outgoing: Outgoing) -> Result<Incoming, ModelError> {
        let endpoint = &self.backend.endpoint;
        let Received {
            incoming,
            credential,
        } = endpoint.send_any(url, outgoing).await?;
        let Incoming::Refused {
            status,
            hints,
            text,
        } = incoming
        else {
            return Ok(incoming);
        };
        let secrets = endpoint.secrets(credential.as_ref());
        Err(self.error_of(&Report::of_status(status, &text), hints, &secrets))
    }

    fn error_of(&self, report: &Report, hints: Hints, secrets: &Secrets) -> ModelError {
        match Call::new(&self.backend.target, &Request::default(), false) {
            Ok(call) => report.failure(&call, hints, secrets).error,
            Err(error) => error,
        }
    }
}

async fn next_line(mut lines: Events) -> Result<Option<(String, Events)>, ModelError> {
    Ok(lines.next().await?.map(|line| (line.data, lines)))
}

pub(super) fn not_of_this_api() -> ModelError {
    let message = "the response is none of the batch API: check that the server has one";
    ModelError::new(ErrorKind::BadResponse, message)
}
