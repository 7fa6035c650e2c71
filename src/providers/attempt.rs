//! One attempt at a call, from its request to its reply.
//!
//! It sends the request again only in another form: adjusted to the model, or with a larger context.
//! A whole call and a streamed one differ only in whether the draft keeps its chunks.

use std::mem;

use reqwest::Url;

use super::backend::Backend;
use super::credentials::Credential;
use super::failure::{Failure, Report};
use super::http::{self, Event, Events, Hints, Incoming, Received, Secrets};
use super::wire::{Call, Draft, Flow, NotAReply, Reader};
use super::{Api, cost};
use crate::model::{Chunk, Effort, ErrorKind, Finish, ModelError, Reply, Request, Source, Usage};

pub(super) struct Attempt<'a> {
    backend: &'a Backend,
    call: Call<'a>,
    response: Response,
    /// What the responses that were given up on were billed.
    billed: Usage,
    /// The share of the listed prices that is charged.
    price_factor: f64,
}

/// A response as it is read.
struct Response {
    reader: Box<dyn Reader>,
    draft: Draft,
    /// Its events, once it has turned out to be a stream.
    events: Option<Events>,
    credential: Option<Credential>,
    has_yielded: bool,
}

impl Response {
    fn new(call: &Call) -> Self {
        Self {
            reader: call.target.preset.api.reader(call),
            draft: Draft::new(call.stream),
            events: None,
            credential: None,
            has_yielded: false,
        }
    }
}

impl<'a> Attempt<'a> {
    pub fn whole(backend: &'a Backend, request: &'a Request) -> Result<Self, ModelError> {
        Ok(Self::new(
            backend,
            Call::new(&backend.target, request, false)?,
        ))
    }

    pub fn streamed(backend: &'a Backend, request: &'a Request) -> Result<Self, ModelError> {
        Ok(Self::new(
            backend,
            Call::new(&backend.target, request, true)?,
        ))
    }

    fn new(backend: &'a Backend, mut call: Call<'a>) -> Self {
        call.adjustments = *backend.adjustments();
        Self {
            backend,
            call,
            response: Response::new(&call),
            billed: Usage::default(),
            price_factor: 1.0,
        }
    }

    /// Reads no more than the next chunk takes. It must not be called after `Done` or an error.
    pub async fn next(&mut self) -> Result<Chunk, ModelError> {
        loop {
            if let Some(chunk) = self.response.draft.next_chunk() {
                self.response.has_yielded = true;
                return Ok(chunk);
            }
            let outcome = match self.advance().await {
                Ok(Flow::More | Flow::Unknown) => Ok(()),
                Ok(Flow::End) => self.conclude(),
                Err(failure) => {
                    self.bill(self.response.draft.billed(), None);
                    Err(failure)
                }
            };
            if let Err(failure) = outcome {
                self.adjust_to(failure)?;
                let given_up = mem::replace(&mut self.response, Response::new(&self.call));
                if given_up.has_yielded {
                    return Ok(Chunk::Restart);
                }
            }
        }
    }

    /// Changes the call so that it may succeed, or else gives the error.
    fn adjust_to(&mut self, failure: Failure) -> Result<(), ModelError> {
        if let Some(adjustment) = failure.adjustment {
            tracing::debug!(?adjustment, "sending the request in another form");
            self.call.adjustments.add(adjustment);
            return Ok(());
        }
        if let Some(context) = &self.backend.context
            && failure.error.kind() == ErrorKind::ContextOverflow
            && let Some(size) = context.larger_size(&self.call)
        {
            tracing::debug!(size, "sending the request with a larger context");
            self.call.context_size = Some(size);
            return Ok(());
        }
        Err(failure.error.with_usage(self.billed))
    }

    async fn advance(&mut self) -> Result<Flow, Failure> {
        let Response {
            reader,
            draft,
            events,
            ..
        } = &mut self.response;
        let Some(events) = events else {
            return self.send().await;
        };
        let Some(Event { is_error, data }) = events.next().await? else {
            if draft.has_finish() {
                return Ok(Flow::End);
            }
            return Err(http::broken_off().into());
        };
        if is_error {
            return self.judge(&Report::of_error_event(&data), Hints::default());
        }
        match reader.event(&data, draft) {
            Ok(Flow::More) => Ok(Flow::More),
            Ok(Flow::End) => {
                events.release().await;
                Ok(Flow::End)
            }
            Ok(Flow::Unknown) => match Report::within(&data) {
                Some(report) => self.judge(&report, Hints::default()),
                None => {
                    draft.skip_event();
                    Ok(Flow::More)
                }
            },
            // A proxy that loses bytes glues two events into `{"id": "cdata: {"id": ..`.
            Err(NotAReply::Foreign) if !is_json(&data) => Err(http::broken_off().into()),
            Err(why) => self.explain(&data, why),
        }
    }

    async fn send(&mut self) -> Result<Flow, Failure> {
        let backend = self.backend;
        if let Some(context) = &backend.context
            && self.call.context_size.is_none()
        {
            // Boxed, so that other APIs' calls do not carry its size.
            let size = Box::pin(context.first_size(&self.call, &backend.endpoint)).await?;
            self.call.context_size = Some(size);
        }
        let (url, body) = (backend.url(self.call.stream), self.call.body()?);
        let Received {
            incoming,
            credential,
        } = backend.endpoint.send(url, Some(body.into())).await?;
        let response = &mut self.response;
        response.credential = credential;
        match incoming {
            Incoming::Events(events) => {
                response.events = Some(events);
                Ok(Flow::More)
            }
            Incoming::Whole(text) => self.read_whole(&text),
            Incoming::Refused {
                status,
                hints,
                text,
            } => self.judge(&Report::of_status(status, &text), hints),
        }
    }

    fn read_whole(&mut self, text: &str) -> Result<Flow, Failure> {
        let response = &mut self.response;
        match response.reader.whole(text, &mut response.draft) {
            Ok(()) => Ok(Flow::End),
            Err(why) => self.explain(text, why),
        }
    }

    /// Reads what a batch has brought for this request, as if it were the response to a call.
    #[cfg(feature = "job")]
    pub fn read_result(
        backend: &'a Backend,
        request: &'a Request,
        delivery: &super::batch::Delivery,
    ) -> Result<Reply, Failure> {
        use super::batch::Outcome;

        let mut attempt = Self::whole(backend, request)?;
        attempt.price_factor = delivery.price_factor;
        // Another result may have brought an adjustment since this request was written.
        attempt.call.adjustments = Default::default();
        match &delivery.outcome {
            Outcome::Reply(text) => attempt.read_whole(text)?,
            Outcome::Error { status, body } => {
                let report = match status.and_then(|status| status.try_into().ok()) {
                    Some(status) => Report::of_status(status, body),
                    None => Report::of_error_event(body),
                };
                attempt.judge(&report, Hints::default())?
            }
            Outcome::Lost(why) => return Err(ModelError::new(ErrorKind::Unavailable, why).into()),
        };
        attempt.conclude()?;
        while let Some(chunk) = attempt.response.draft.next_chunk() {
            if let Chunk::Done(reply) = chunk {
                return Ok(*reply);
            }
        }
        Err(http::broken_off().into())
    }

    /// Finds out what came under a status of success, if not a reply.
    fn explain(&mut self, text: &str, why: NotAReply) -> Result<Flow, Failure> {
        match Report::within(text) {
            Some(report) => self.judge(&report, Hints::default()),
            None => Err(why.into_error(self.call.target.preset.api).into()),
        }
    }

    /// An error that carries the model's own bad output is a reply. Any other is a failure.
    fn judge(&mut self, report: &Report, hints: Hints) -> Result<Flow, Failure> {
        let secrets = self.secrets();
        match report.bad_output(&secrets) {
            Some(output) => {
                output.add_to(&mut self.response.draft);
                Ok(Flow::End)
            }
            None => Err(report.failure(&self.call, hints, &secrets)),
        }
    }

    fn conclude(&mut self) -> Result<(), Failure> {
        let Response {
            reader,
            draft,
            events,
            ..
        } = &mut self.response;
        *events = None;
        reader.end(draft);
        let mut reply = draft.take_reply(&self.call);
        self.bill(reply.usage, reply.model.as_deref());

        if let Some(context) = &self.backend.context {
            context.check_reply(&self.call, &reply)?;
        }
        self.check_effort(&reply)?;
        // Adjustments are guessed from an error's wording, so only those that worked are remembered.
        self.backend.adjustments().merge(self.call.adjustments);

        if let Finish::Refusal(why) | Finish::Interrupted(why) | Finish::Other(why) =
            &mut reply.finish
        {
            *why = self.secrets().scrub(why);
        }
        reply.usage = self.billed;
        reply.usage.requests = 1;
        self.response.draft.close(reply);
        Ok(())
    }

    /// Compatible servers ignore a setting that they or the model lack.
    fn check_effort(&self, reply: &Reply) -> Result<(), ModelError> {
        let target = self.call.target;
        if self.call.effort() == Some(Effort::None)
            && matches!(target.preset.api, Api::Chat | Api::Ollama)
            && !reply.turn.reasoning.trim().is_empty()
        {
            let why =
                "it reasoned all the same; ask for `Effort::Minimal`, or leave the effort unset";
            return Err(target.unsupported("a reasoning effort of `None`", why));
        }
        Ok(())
    }

    fn bill(&mut self, mut usage: Usage, model: Option<&str>) {
        usage.requests = 0;
        if usage.cost.is_none() {
            cost::fill_in(&mut usage, model, self.backend);
            usage.cost = usage.cost.map(|cost| cost * self.price_factor);
        }
        self.billed += usage;
    }

    fn secrets(&self) -> Secrets {
        let mut secrets = self
            .backend
            .endpoint
            .secrets(self.response.credential.as_ref());
        // A vendor quotes a link that it cannot fetch.
        for attachment in self.call.attachments() {
            if let Source::Url(link) = &attachment.source
                && let Ok(link) = Url::parse(link)
            {
                secrets.add_url(&link);
            }
        }
        secrets
    }
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}
