//! The body of a response, read within a limit on its size.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use reqwest::Response;

use super::errors::{BROKEN_OFF, too_large, transport_error};
use super::idle::IdleTimer;
use crate::model::ModelError;

pub(super) struct ResponseBody {
    response: Response,
    max_bytes: usize,
    received: usize,
}

impl ResponseBody {
    pub fn new(response: Response, max_bytes: usize) -> Self {
        Self {
            response,
            max_bytes,
            received: 0,
        }
    }

    /// The next bytes, or `None` at the end of the body.
    pub fn poll_chunk(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<Result<Option<Bytes>, ModelError>> {
        // The future of `chunk` has no state of its own, so a new one can be made for each poll.
        let read = ready!(pin!(self.response.chunk()).poll(context));
        let chunk = read.map_err(|cause| transport_error(BROKEN_OFF, cause))?;
        if let Some(bytes) = &chunk {
            self.received = self.received.saturating_add(bytes.len());
            if self.received > self.max_bytes {
                return Poll::Ready(Err(too_large(self.max_bytes)));
            }
        }
        Poll::Ready(Ok(chunk))
    }

    /// Reads to the end. Most bodies arrive in one chunk, which is returned without a copy.
    pub async fn read_to_end(&mut self, timer: &mut IdleTimer) -> Result<Bytes, ModelError> {
        let first = self.next_chunk(timer).await?.unwrap_or_default();
        let Some(second) = self.next_chunk(timer).await? else {
            return Ok(first);
        };
        let mut whole = Vec::with_capacity(self.expected_length());
        whole.extend_from_slice(&first);
        whole.extend_from_slice(&second);
        while let Some(more) = self.next_chunk(timer).await? {
            whole.extend_from_slice(&more);
        }
        Ok(whole.into())
    }

    fn next_chunk(
        &mut self,
        timer: &mut IdleTimer,
    ) -> impl Future<Output = Result<Option<Bytes>, ModelError>> {
        poll_fn(|context| {
            let Poll::Ready(chunk) = self.poll_chunk(context)? else {
                return timer.poll_expired(context).map(Err);
            };
            // Gateways keep a connection open with blank lines, which are no sign of a reply.
            if let Some(bytes) = &chunk
                && !bytes.trim_ascii().is_empty()
            {
                timer.note_activity();
            }
            Poll::Ready(Ok(chunk))
        })
    }

    /// What has arrived and what the server says is left. It is trusted for one megabyte at most.
    fn expected_length(&self) -> usize {
        let left = self.response.content_length().unwrap_or(0).min(1 << 20);
        self.received + left as usize
    }
}
