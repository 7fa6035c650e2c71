//! Reads the response to one request, whole or event by event, into a reply or a failure.

use reqwest::Url;
use serde::de::IgnoredAny;

use super::Api;
use super::backend::Backend;
use super::credentials::Credential;
use super::failure::{self, BadOutput, ErrorReport, RequestFailure};
use super::http::{self, Events, HttpResponse, Incoming, RetryHints, Secrets, StreamEvent};
use super::wire::{self, Flow, ModelCall, NotAReply, ReplyBuilder, ReplyReader};
use crate::model::{Chunk, Effort, Finish, ModelError, Reply, Source, Usage};

pub(super) struct ResponseReader<'a> {
    pub call: ModelCall<'a>,
    backend: &'a Backend,
    reader: Box<dyn ReplyReader>,
    builder: ReplyBuilder,
    /// The response's events, if it has turned out to be a stream.
    events: Option<Box<Events>>,
    /// The rotating credential that the request carried.
    credential: Option<Credential>,
}

impl<'a> ResponseReader<'a> {
    pub fn new(backend: &'a Backend, call: ModelCall<'a>) -> Self {
        Self {
            call,
            backend,
            reader: wire::reader(&call),
            builder: ReplyBuilder::new(call.stream),
            events: None,
            credential: None,
        }
    }

    pub fn begin(&mut self, response: HttpResponse) -> Result<Flow, RequestFailure> {
        self.credential = response.credential;
        match response.incoming {
            Incoming::Events(events) => {
                self.events = Some(events);
                Ok(Flow::More)
            }
            Incoming::Whole(body) => {
                self.read_whole(str::from_utf8(&body).map_err(|_| http::not_text())?)
            }
            Incoming::Refused {
                status,
                hints,
                text,
            } => self.handle_error(&ErrorReport::of_status(status, &text), hints),
        }
    }

    pub fn read_whole(&mut self, body: &str) -> Result<Flow, RequestFailure> {
        match self.reader.whole(body, &mut self.builder) {
            Ok(()) => Ok(Flow::End),
            Err(why) => self.handle_non_reply(body, why),
        }
    }

    pub fn is_streaming(&self) -> bool {
        self.events.is_some()
    }

    pub async fn read_event(&mut self) -> Result<Flow, RequestFailure> {
        let Some(events) = &mut self.events else {
            return Ok(Flow::End);
        };
        let Some(StreamEvent { is_error, data }) = events.next().await? else {
            if self.builder.has_finish() {
                return Ok(Flow::End);
            }
            return Err(http::broken_off().into());
        };
        if is_error {
            return self.handle_error(&ErrorReport::of_error_event(&data), RetryHints::default());
        }
        match self.reader.event(&data, &mut self.builder) {
            Ok(Flow::More) => return Ok(Flow::More),
            Ok(Flow::End) => {}
            Ok(Flow::Unknown) => return self.handle_unknown_event(&data),
            // A proxy that loses bytes glues two events into `{"id": "cdata: {"id": ..`.
            Err(NotAReply::Foreign) if !is_json(&data) => return Err(http::broken_off().into()),
            Err(why) => return self.handle_non_reply(&data, why),
        }
        // Boxed, so that the future for each event does not carry the size of a timer.
        Box::pin(events.release()).await;
        Ok(Flow::End)
    }

    fn handle_unknown_event(&mut self, data: &str) -> Result<Flow, RequestFailure> {
        if let Some(report) = ErrorReport::within(data) {
            return self.handle_error(&report, RetryHints::default());
        }
        self.builder.skip_event();
        Ok(Flow::More)
    }

    /// Some servers send an error under status 200, so the text is searched for one.
    fn handle_non_reply(&mut self, text: &str, why: NotAReply) -> Result<Flow, RequestFailure> {
        match ErrorReport::within(text) {
            Some(report) => self.handle_error(&report, RetryHints::default()),
            None => Err(why.into_error(self.call.target.preset.api).into()),
        }
    }

    /// An error that carries the model's own bad output becomes a reply. Any other is a failure.
    pub fn handle_error(
        &mut self,
        report: &ErrorReport,
        hints: RetryHints,
    ) -> Result<Flow, RequestFailure> {
        let secrets = self.secrets();
        let Some(output) = BadOutput::find(report, &secrets) else {
            return Err(failure::diagnose(report, &self.call, hints, &secrets));
        };
        output.add_to(&mut self.builder);
        Ok(Flow::End)
    }

    /// Completes and checks the reply, once the response has ended.
    pub fn finish(&mut self) -> Result<(), RequestFailure> {
        self.events = None;
        self.reader.end(&mut self.builder);
        self.builder.complete(&self.call);

        if let Some(window) = &self.backend.context_window {
            window.check_reply(&self.call, self.builder.so_far())?;
        }
        self.check_effort()?;
        // Adjustments are guessed from an error's wording, so only those that worked are
        // remembered.
        self.call.remember_adjustments();
        Ok(())
    }

    /// Compatible servers silently ignore a setting that they or the model lack.
    fn check_effort(&self) -> Result<(), ModelError> {
        let target = self.call.target;
        if self.call.effort() == Some(Effort::None)
            && matches!(target.preset.api, Api::Chat | Api::Ollama)
            && !self.builder.turn().reasoning.trim().is_empty()
        {
            let why =
                "it reasoned all the same; ask for `Effort::Minimal`, or leave the effort unset";
            return Err(target.unsupported("a reasoning effort of `None`", why));
        }
        Ok(())
    }

    /// The next of the chunks that have been read, if the call is streamed.
    pub fn next_chunk(&mut self) -> Option<Chunk> {
        self.builder.next_chunk()
    }

    /// The reply, after [`finish`](Self::finish) has succeeded.
    pub fn take_reply(&mut self) -> Reply {
        let mut reply = self.builder.take();
        // These hold the vendor's own words, which may quote a key.
        if let Finish::Refusal(why) | Finish::Interrupted(why) | Finish::Other(why) =
            &mut reply.finish
        {
            *why = self.secrets().redact(why);
        }
        reply
    }

    /// The tokens that the vendor has reported, which it bills even if the reply breaks off.
    pub fn billed(&self) -> Usage {
        let reply = self.builder.so_far();
        let mut usage = reply.usage;
        usage.requests = 0;
        self.backend
            .fill_in_cost(&mut usage, reply.model.as_deref());
        usage
    }

    fn secrets(&self) -> Secrets {
        let mut secrets = self.backend.endpoint.secrets(self.credential.as_ref());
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
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}
