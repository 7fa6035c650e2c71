//! One call of a model, from its request to its reply, through any retries.
//!
//! A whole call and a streamed one differ only in whether the draft keeps its chunks.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;

use super::cost;
use super::failure::{Failure, Report};
use super::http::{self, Event, Events, Hints, Incoming, Retries};
use super::provider::Settings;
use super::wire::{Call, Draft, Flow, NotAReply, Reader};
use crate::model::{Chunk, Finish, ModelError, Request};

pub(super) struct Exchange<'a> {
    settings: &'a Settings,
    call: Call<'a>,
    body: Bytes,
    retries: Retries,
    /// What to wait before the request is sent again.
    pause: Option<Duration>,
    attempt: Attempt,
}

/// All that a retry starts afresh.
struct Attempt {
    reader: Box<dyn Reader>,
    draft: Draft,
    /// The response, once it has turned out to be a stream.
    events: Option<Events>,
    has_yielded: bool,
}

impl Attempt {
    fn new(call: &Call) -> Self {
        let reader = call.target.preset.api.reader(call);
        Self {
            reader,
            draft: Draft::new(call.stream),
            events: None,
            has_yielded: false,
        }
    }
}

impl<'a> Exchange<'a> {
    pub fn whole(settings: &'a Settings, request: &'a Request) -> Result<Self, ModelError> {
        Self::new(settings, request, false)
    }

    pub fn streamed(settings: &'a Settings, request: &'a Request) -> Result<Self, ModelError> {
        Self::new(settings, request, true)
    }

    fn new(settings: &'a Settings, request: &'a Request, stream: bool) -> Result<Self, ModelError> {
        let call = Call {
            target: &settings.target,
            request,
            stream,
            may_force: !settings.rejects_forcing.load(Relaxed),
        };
        let (body, retries) = (call.body()?.into(), Retries::new(settings.max_retries));
        Ok(Self {
            settings,
            call,
            body,
            retries,
            pause: None,
            attempt: Attempt::new(&call),
        })
    }

    /// Reads no more than the next chunk takes. It must not be called after `Done` or an error.
    pub async fn next(&mut self) -> Result<Chunk, ModelError> {
        loop {
            if let Some(chunk) = self.attempt.draft.next_chunk() {
                self.attempt.has_yielded = true;
                return Ok(chunk);
            }
            match self.advance().await {
                Ok(Flow::More) => {}
                Ok(Flow::End) => self.conclude(),
                Err(failure) => {
                    if failure.rejects_forcing {
                        self.settings.rejects_forcing.store(true, Relaxed);
                        self.call.may_force = false;
                        self.body = self.call.body()?.into();
                    } else {
                        self.pause = Some(self.retries.pause_after(failure)?);
                    }
                    if mem::replace(&mut self.attempt, Attempt::new(&self.call)).has_yielded {
                        return Ok(Chunk::Restart);
                    }
                }
            }
        }
    }

    async fn advance(&mut self) -> Result<Flow, Failure> {
        let Attempt {
            reader,
            draft,
            events: Some(events),
            ..
        } = &mut self.attempt
        else {
            return self.send().await;
        };
        let Some(Event { is_error, data }) = events.next().await? else {
            return if draft.has_finish() {
                Ok(Flow::End)
            } else {
                Err(http::broken_off().into())
            };
        };
        let flow = if is_error {
            Err(NotAReply::Failed)
        } else {
            reader.event(&data, draft)
        };
        match flow {
            Ok(Flow::More) => Ok(Flow::More),
            Ok(Flow::End) => {
                events.release().await;
                Ok(Flow::End)
            }
            Err(why) => self.explain(&data, why),
        }
    }

    async fn send(&mut self) -> Result<Flow, Failure> {
        if let Some(pause) = self.pause.take() {
            tokio::time::sleep(pause).await;
        }
        match self
            .settings
            .endpoint
            .post(self.body.clone(), self.call.stream)
            .await?
        {
            Incoming::Events(events) => {
                self.attempt.events = Some(events);
                Ok(Flow::More)
            }
            Incoming::Whole(text) => {
                match self.attempt.reader.whole(&text, &mut self.attempt.draft) {
                    Ok(()) => Ok(Flow::End),
                    Err(why) => self.explain(&text, why),
                }
            }
            Incoming::Refused {
                status,
                hints,
                text,
            } => self.judge(&Report::of_status(status, &text), hints),
        }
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
        let secrets = &self.settings.endpoint.secrets;
        match report.bad_output(secrets) {
            Some(output) => {
                output.add_to(&mut self.attempt.draft);
                Ok(Flow::End)
            }
            None => Err(report.failure(&self.call, hints, secrets)),
        }
    }

    fn conclude(&mut self) {
        let Attempt {
            reader,
            draft,
            events,
            ..
        } = &mut self.attempt;
        *events = None;
        reader.end(draft);
        let mut reply = draft.take_reply(&self.call);
        if let Finish::Refusal(why) | Finish::Interrupted(why) = &mut reply.finish {
            *why = self.settings.endpoint.secrets.scrub(why);
        }
        reply.usage.cost = cost::of(&reply, self.settings);
        draft.close(reply);
    }
}
