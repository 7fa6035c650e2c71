//! One attempt at a call, from its request to its reply.
//!
//! An attempt sends its request again only in another form: adjusted to the model, or with a larger
//! context window. Sending the same request again is the job of `Retrying`.

use async_trait::async_trait;
use futures_util::{StreamExt, future, stream};

use super::backend::Backend;
use super::failure::RequestFailure;
use super::http::Outgoing;
use super::response::ResponseReader;
use super::wire::{self, Flow, ModelCall};
use crate::model::{
    Capabilities, ChatModel, Chunk, ErrorKind, ModelError, Reply, ReplyStream, Request, Usage,
};

#[async_trait]
impl ChatModel for Backend {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        let mut attempt = CallAttempt::new(self, ModelCall::new(&self.target, request, false)?);
        while !attempt.is_finished {
            attempt.advance().await?;
        }
        Ok(attempt.take_reply())
    }

    fn stream<'a>(&'a self, request: &'a Request) -> ReplyStream<'a> {
        let attempt = match ModelCall::new(&self.target, request, true) {
            Ok(call) => Box::new(CallAttempt::new(self, call)),
            Err(error) => return stream::once(future::err(error)).boxed(),
        };
        let chunks = stream::unfold(Some(attempt), |attempt| async {
            let mut attempt = attempt?;
            match attempt.next_chunk().await {
                last @ (Ok(Chunk::Done(_)) | Err(_)) => Some((last, None)),
                chunk => Some((chunk, Some(attempt))),
            }
        });
        chunks.boxed()
    }

    fn capabilities(&self) -> Capabilities {
        self.target.preset.capabilities.clone()
    }

    fn vendor(&self) -> &str {
        &self.target.preset.vendor
    }

    fn name(&self) -> &str {
        &self.target.model
    }
}

struct CallAttempt<'a> {
    backend: &'a Backend,
    /// The latest form of the request, and the response to it.
    response: ResponseReader<'a>,
    /// What the earlier forms were billed.
    billed: Usage,
    /// Whether the reply is whole.
    is_finished: bool,
    /// Whether chunks of this response have been yielded.
    has_yielded: bool,
    /// Whether the chunks that were yielded are of a response that has been given up.
    must_restart: bool,
}

impl<'a> CallAttempt<'a> {
    fn new(backend: &'a Backend, call: ModelCall<'a>) -> Self {
        Self {
            backend,
            response: ResponseReader::new(backend, call),
            billed: Usage::default(),
            is_finished: false,
            has_yielded: false,
            must_restart: false,
        }
    }

    /// Reads no more than the next chunk takes. It must not be called after `Done` or an error.
    async fn next_chunk(&mut self) -> Result<Chunk, ModelError> {
        loop {
            if self.must_restart {
                self.must_restart = false;
                return Ok(Chunk::Restart);
            }
            if let Some(chunk) = self.response.next_chunk() {
                self.has_yielded = true;
                return Ok(chunk);
            }
            if self.is_finished {
                return Ok(Chunk::Done(Box::new(self.take_reply())));
            }
            self.advance().await?;
        }
    }

    /// Sends the request or, once its response has turned out to be a stream, reads one event.
    async fn advance(&mut self) -> Result<(), ModelError> {
        let flow = if self.response.is_streaming() {
            self.response.read_event().await
        } else {
            // Boxed, because this future is large and is not needed for each event of a stream.
            Box::pin(self.send()).await
        };
        let outcome = match flow {
            Ok(Flow::More | Flow::Unknown) => return Ok(()),
            Ok(Flow::End) => self.response.finish(),
            Err(failure) => Err(failure),
        };
        match outcome {
            Ok(()) => self.is_finished = true,
            Err(failure) => self.recover(failure)?,
        }
        Ok(())
    }

    async fn send(&mut self) -> Result<Flow, RequestFailure> {
        let endpoint = &self.backend.endpoint;
        let call = &mut self.response.call;
        if let Some(window) = &self.backend.context_window
            && call.context_size.is_none()
        {
            // Boxed, so that other APIs' calls do not carry the size of this future.
            call.context_size = Some(Box::pin(window.first_size(call, endpoint)).await?);
        }
        let outgoing = Outgoing::post(wire::write_request(call)?);
        let url = self.backend.url(call.stream);
        let response = endpoint.send(url, &outgoing).await?;
        self.response.begin(response)
    }

    /// Starts over with a request that may succeed, or else returns the error.
    fn recover(&mut self, failure: RequestFailure) -> Result<(), ModelError> {
        self.billed += self.response.billed();
        let mut call = self.response.call;
        if let Some(adjustment) = failure.adjustment {
            tracing::debug!(?adjustment, "sending the request in another form");
            call.adjustments.add(adjustment);
        } else if let Some(window) = &self.backend.context_window
            && failure.error.kind() == ErrorKind::ContextOverflow
            && let Some(size) = window.larger_size(&call)
        {
            tracing::debug!(size, "sending the request with a larger context");
            call.context_size = Some(size);
        } else {
            return Err(failure.error.with_usage(self.billed));
        }
        self.response = ResponseReader::new(self.backend, call);
        self.must_restart = self.has_yielded;
        self.has_yielded = false;
        Ok(())
    }

    fn take_reply(&mut self) -> Reply {
        self.billed += self.response.billed();
        let mut reply = self.response.take_reply();
        reply.usage = self.billed;
        reply.usage.requests = 1;
        reply
    }
}
